/* For a process that takes its signals through a descriptor. */
#pragma once

#include <signal.h>

/* What Ctrl-Z would have done, had SIGTSTP not been blocked. Returns when we are continued. */
static inline void signals_stop(void)
{
	sigset_t stop;

	sigemptyset(&stop);
	sigaddset(&stop, SIGTSTP);
	raise(SIGTSTP);
	pthread_sigmask(SIG_UNBLOCK, &stop, NULL);
	pthread_sigmask(SIG_BLOCK, &stop, NULL);
}
