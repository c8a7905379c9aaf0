#include "ui/ui.h"

#include <poll.h>
#include <signal.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "base/clock.h"
#include "ui/intake.h"
#include "ui/keys.h"
#include "ui/requests.h"
#include "ui/screen.h"
#include "ui/terminal.h"
#include "ui/triggers.h"
#include "ui/views.h"

#define WAITING_NS NS_PER_SEC /* for the first frame, before the screen says so */
#define MESSAGES_PER_TURN 64  /* then keys get a look */

/* These are the screen's own; the loop takes those that end the program. */
static sigset_t terminal_signals(void)
{
	sigset_t set;

	sigemptyset(&set);
	sigaddset(&set, SIGWINCH);
	sigaddset(&set, SIGTSTP);
	sigaddset(&set, SIGCONT);
	return set;
}

void ui_block_signals(void)
{
	sigset_t set = terminal_signals();

	pthread_sigmask(SIG_BLOCK, &set, NULL);
}

bool ui_check_theme(const char *name, struct error *error)
{
	return theme_load(&(struct theme){ 0 }, name, error);
}

struct ui *ui_new(const struct presentation *presentation, struct error *error)
{
	struct ui *ui = xcalloc(1, sizeof(*ui));

	if (!theme_load(&ui->theme, presentation->theme, error)) {
		free(ui);
		return NULL;
	}
	ui->show = *presentation;
	ui->status = (struct status){ .playing = true,
				      .speed = 1,
				      .frame = 1,
				      .frames = UNKNOWN,
				      .indexed = NAN,
				      .sought = NAN,
				      .at = NAN };
	ui->subject = ui->requests.watched = NO_SUBJECT;
	ui->requests.refused = ui->requests.suspended.name = NONE;
	ui->requests.suspend_by = NEVER;
	views_open(ui);
	return ui;
}

struct ui *ui_open(const struct presentation *presentation, ui_saver *save, void *context,
		   struct error *error)
{
	struct ui *ui = ui_new(presentation, error);
	struct sentence notice = { "" };

	if (!ui || !terminal_open(!presentation->no_mouse, &notice, error)) {
		ui_close(ui);
		return NULL;
	}
	theme_apply(&ui->theme, presentation->no_color);
	ui->save = save;
	ui->save_context = context;
	if (notice.text[0])
		ui_note(ui, ROLE_NOTICE, "%s", notice.text);
	return ui;
}

void ui_close(struct ui *ui)
{
	if (!ui)
		return;
	views_close(ui);
	history_free(&ui->history);
	message_drop(ui->header);
	message_drop(ui->latest);
	message_drop(ui->shown);
	message_drop(ui->recording);
	message_drop(ui->timeline);
	triggers_free(ui);
	message_drop(ui->requests.holder);
	arena_free(&ui->scratch);
	free(ui);
}

/* One key a turn, so that the frames that a flood of keys causes are taken as they come. */
static bool take_one_key(struct ui *ui)
{
	int key = getch();

	if (key != ERR)
		keys_take(ui, key);
	return key != ERR;
}

static void take_signal(struct ui *ui, int fd)
{
	struct signalfd_siginfo signal;

	while (read(fd, &signal, sizeof(signal)) == sizeof(signal)) {
		if (signal.ssi_signo == SIGTSTP)
			requests_suspend(ui);
		else
			terminal_resize();
	}
}

/* Returns by when the screen should be drawn again. */
static uint64_t take_messages(struct ui *ui, uint64_t redraw)
{
	struct message *message;

	for (int i = 0;
	     i < MESSAGES_PER_TURN && !ui->quit && (message = queue_pop(&ui->port->messages));
	     i++) {
		uint64_t due = intake_message(ui, message);

		redraw = MIN(redraw, due);
		message_drop(message);
	}
	return redraw;
}

/* Each turn waits for a key, a signal, a message or a deadline, and draws if a drawing is due. */
void ui_run(struct ui *ui, struct port *port)
{
	sigset_t signals = terminal_signals();
	struct pollfd waits[] = { { STDIN_FILENO, 0, 0 },
				  { signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK), POLLIN, 0 },
				  { port->messages.fd, POLLIN, 0 } };
	uint64_t blank_until = clock_now() + WAITING_NS, redraw = blank_until;
	bool typing = false;

	ui->port = port;
	while (!ui->quit) {
		uint64_t wake =
			MIN(ui->note.text[0] && ui->shown && !ui->lent ? MIN(redraw, ui->note_ends)
								       : redraw,
			    ui->requests.suspend_by);

		/* curses may hold more keys than poll() can see. */
		poll(waits, COUNT_OF(waits), typing ? 0 : clock_ms_until(wake));
		if (waits[0].revents && terminal_is_gone(waits[0].revents))
			break;
		typing = (typing || waits[0].revents) && waits[0].events && take_one_key(ui);
		if (waits[1].revents)
			take_signal(ui, waits[1].fd);
		if (clock_now() >= ui->requests.suspend_by)
			requests_stop_process(ui);
		redraw = take_messages(
			ui, typing || waits[1].revents || clock_now() >= wake ? 0 : redraw);
		/* Until the first frame there is nothing for a key to act on, so keys wait. */
		waits[0].events = ui->shown && !ui->lent ? POLLIN : 0;
		if (!ui->shown && redraw < blank_until)
			redraw = blank_until;
		if (clock_now() < redraw)
			continue;
		redraw = NEVER;
		if (!ui->lent && (!ui->rewinding || typing)) {
			screen_draw(ui);
			refresh();
			requests_follow_user(ui);
		}
	}
	close(waits[1].fd);
	terminal_close();
}
