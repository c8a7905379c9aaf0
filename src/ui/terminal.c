#include "ui/terminal.h"

#include <curses.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/signals.h"
#include "base/text.h"
#include "ui/ui.h"

/* Global because a crash handler needs it. */
static struct {
	SCREEN *screen;
	struct termios modes;
	char reset[256];
} saved;

bool ui_possible(bool input_is_data)
{
	const char *term = getenv("TERM");
	int keys = input_is_data ? open("/dev/tty", O_RDWR | O_CLOEXEC) : dup(STDIN_FILENO);
	bool possible =
		isatty(keys) && isatty(STDOUT_FILENO) && term && *term && strcmp(term, "dumb") != 0;

	close(keys);
	return possible;
}

/*
 * It may run in a signal handler, or with the screen's thread stuck, so it uses no curses and never
 * blocks.
 */
void ui_rescue(void)
{
	struct pollfd output = { STDOUT_FILENO, POLLOUT, 0 };
	int flags = fcntl(STDOUT_FILENO, F_GETFL);

	tcsetattr(STDIN_FILENO, TCSANOW, &saved.modes);
	if (poll(&output, 1, 0) <= 0)
		return;
	fcntl(STDOUT_FILENO, F_SETFL, flags | O_NONBLOCK);
	(void)!write(STDOUT_FILENO, saved.reset, strlen(saved.reset));
	fcntl(STDOUT_FILENO, F_SETFL, flags);
}

static void on_crash(int number)
{
	ui_rescue();
	raise(number);
}

/* Every other signal that would end us where we stand, and that can be caught. */
static void prepare_rescue(void)
{
	static const char *const capabilities[] = { "sgr0", "cnorm", "rmkx", "rmcup" };
	static const int fatal[] = { SIGABRT, SIGSEGV, SIGBUS,	SIGFPE, SIGILL,
				     SIGUSR1, SIGUSR2, SIGALRM, SIGXCPU };
	struct sigaction action = { .sa_handler = on_crash, .sa_flags = (int)SA_RESETHAND }, old;

	for (size_t i = 0; i < COUNT_OF(capabilities); i++) {
		const char *sequence = tigetstr(capabilities[i]);

		text_append(saved.reset, sizeof(saved.reset), "%s", sequence ? sequence : "");
	}
	for (size_t i = 0; i < COUNT_OF(fatal); i++)
		if (!sigaction(fatal[i], NULL, &old) && old.sa_handler == SIG_DFL)
			sigaction(fatal[i], &action, NULL);
}

/* The static build falls back on the entries that it carries. */
static bool open_as(const char *type)
{
	saved.screen = newterm(type, stdout, stdin);
	for (size_t i = 0; builtin_terminals && !saved.screen && builtin_terminals[i].name; i++)
		if (!strcmp(builtin_terminals[i].name, type) &&
		    !setenv("TERMINFO", builtin_terminals[i].entry, 1))
			saved.screen = newterm(type, stdout, stdin);
	return saved.screen;
}

/* ssh passes on a TERM that this machine may not know, so common ones are tried after it. */
static bool open_screen(const char *type, struct sentence *notice)
{
	const char *common[] = { strncmp(type, "screen", 6) != 0 && strncmp(type, "tmux", 4) != 0
					 ? "xterm-256color"
					 : "screen-256color",
				 "xterm", "vt100" };

	if (open_as(type))
		return true;
	for (size_t i = 0; i < COUNT_OF(common); i++) {
		if (open_as(common[i])) {
			*notice = text_sentence("The terminal type %.40s is unknown here; using %s",
						type, common[i]);
			return true;
		}
	}
	return false;
}

/* Terminals send these whatever their terminfo entry says. */
static void define_keys(void)
{
	static const struct {
		const char *sequence;
		int key;
	} keys[] = { { "\033[H", KEY_HOME }, { "\033OH", KEY_HOME }, { "\033[1~", KEY_HOME },
		     { "\033[F", KEY_END },  { "\033OF", KEY_END },  { "\033[4~", KEY_END } };

	for (size_t i = 0; i < COUNT_OF(keys); i++)
		if (!key_defined(keys[i].sequence))
			define_key(keys[i].sequence, keys[i].key);
}

bool terminal_open(bool mouse, struct sentence *notice, struct error *error)
{
	const char *type = getenv("TERM");

	if (!isatty(STDIN_FILENO) && !freopen("/dev/tty", "r", stdin))
		return fail(error, "cannot open /dev/tty for the keys; use -b");
	tcgetattr(STDIN_FILENO, &saved.modes);
	if (!type || !open_screen(type, notice))
		return fail(error, "there is no terminfo entry for TERM or for xterm; install "
				   "ncurses-base, or use -b");
	signal(SIGTSTP, SIG_DFL); /* curses has put its own there */
	prepare_rescue();
	cbreak();
	noecho();
	nonl();
	curs_set(0);
	keypad(stdscr, TRUE);
	nodelay(stdscr, TRUE);
	set_escdelay(25);
	typeahead(-1);
	define_keys();
	mouseinterval(0);
	if (mouse && mousemask(BUTTON1_PRESSED | BUTTON4_PRESSED | BUTTON5_PRESSED, NULL))
		text_append(saved.reset, sizeof(saved.reset), "\033[?1006;1000l");
	return true;
}

void terminal_close(void)
{
	tcflush(STDIN_FILENO, TCIFLUSH);
	endwin();
	delscreen(saved.screen);
}

/* A terminal can go away without SIGHUP. */
bool terminal_is_gone(short events)
{
	int waiting;

	return events & (POLLHUP | POLLERR | POLLNVAL) || ioctl(STDIN_FILENO, FIONREAD, &waiting);
}

void terminal_resize(void)
{
	struct winsize size;

	if (!ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) && size.ws_row && size.ws_col)
		resize_term(size.ws_row, size.ws_col);
	clearok(curscr, TRUE);
}

void terminal_lend(void)
{
	endwin();
}

void terminal_reclaim(void)
{
	refresh();
	terminal_resize();
}

void terminal_suspend(void)
{
	terminal_lend();
	signals_stop();
	terminal_reclaim();
}
