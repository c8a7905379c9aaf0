#include "ui/diff/screen.h"

#include <poll.h>
#include <signal.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "ui/diff/draw.h"
#include "ui/diff/keys.h"
#include "ui/terminal.h"

static int take_over_signals(void)
{
	static const int numbers[] = {
		SIGWINCH, SIGTSTP, SIGCONT, SIGINT, SIGTERM, SIGQUIT, SIGHUP
	};
	sigset_t set;

	sigemptyset(&set);
	for (size_t i = 0; i < COUNT_OF(numbers); i++)
		sigaddset(&set, numbers[i]);
	sigprocmask(SIG_BLOCK, &set, NULL);
	return signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK);
}

static void take_signals(struct diff_screen *screen, int fd)
{
	struct signalfd_siginfo signal;

	while (read(fd, &signal, sizeof(signal)) == sizeof(signal)) {
		if (signal.ssi_signo == SIGTSTP)
			terminal_suspend();
		else if (signal.ssi_signo == SIGWINCH || signal.ssi_signo == SIGCONT)
			terminal_resize();
		else
			screen->quit = true;
	}
}

/* Each key is drawn before the next is taken, as what a key does may depend on the drawing. */
static void run(struct diff_screen *screen, int signals)
{
	struct pollfd waits[] = { { STDIN_FILENO, POLLIN, 0 }, { signals, POLLIN, 0 } };

	for (int key = ERR; !screen->quit;) {
		diff_screen_draw(screen);
		refresh();
		poll(waits, COUNT_OF(waits), key == ERR ? -1 : 0); /* curses may hold more keys */
		if (terminal_is_gone(waits[0].revents))
			return;
		take_signals(screen, signals);
		key = getch();
		if (key != ERR)
			diff_screen_key(screen, key);
	}
}

bool diff_screen_run(const struct diff *diff, const struct presentation *presentation,
		     struct error *error)
{
	struct diff_screen *screen = xcalloc(1, sizeof(*screen));
	struct sentence notice = { "" };
	int signals = take_over_signals();
	bool ok = theme_load(&screen->theme, presentation->theme, error) &&
		  terminal_open(!presentation->no_mouse, &notice, error);

	if (ok) {
		theme_apply(&screen->theme, presentation->no_color);
		diff_screen_open(screen, diff);
		screen->hint = notice.text[0] ? notice.text : NULL;
		run(screen, signals);
		terminal_close();
		diff_screen_close(screen);
	}
	close(signals);
	free(screen);
	return ok;
}
