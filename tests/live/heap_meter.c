/*
 * Preloaded into a program, it tells whoever reads the FIFO "heap" how many kB that has allocated.
 * Resident memory cannot tell a leak from a new peak, as sampletop keeps what it frees.
 */
#include <malloc.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

static void *answer(void *unused)
{
	for (FILE *fifo; (fifo = fopen("heap", "w"));) {
		struct mallinfo2 heap = mallinfo2();

		fprintf(fifo, "%zu\n", (heap.uordblks + heap.hblkhd) >> 10);
		/* The next reader gets a new one, so that none reads two answers. */
		unlink("heap");
		mkfifo("heap", 0600);
		fclose(fifo);
	}
	return NULL;
}

/* The thread must take none of the program's signals. */
__attribute__((constructor)) static void start(void)
{
	sigset_t all, before;
	pthread_t thread;

	mkfifo("heap", 0600);
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	pthread_create(&thread, NULL, answer, NULL);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
}
