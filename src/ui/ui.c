#include "ui/ui.h"

#include <poll.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "base/clock.h"
#include "ui/state.h"
#include "ui/terminal.h"

#define WAITING_NS NS_PER_SEC /* for the first frame, before the screen says so */
#define MESSAGES_PER_TURN 64  /* then keys get a look */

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
				      .sought = NAN };
	ui->selected = ui->watched = ui->opened = NO_SUBJECT;
	ui->lower.selected = ui->events.selected = ui->help_scroll.selected = NONE;
	ui->requests.refused = ui->requests.suspended.name = NONE;
	ui->requests.suspend_by = NEVER;
	return ui;
}

struct ui *ui_open(const struct presentation *presentation, ui_saver *save, void *context,
		   struct error *error)
{
	struct ui *ui = ui_new(presentation, error);
	struct error notice = { "", false };

	if (!ui || !terminal_open(!presentation->no_mouse, &notice, error)) {
		free(ui);
		return NULL;
	}
	theme_apply(&ui->theme, presentation->no_color);
	ui->save = save;
	ui->save_context = context;
	if (notice.text[0])
		screen_note(ui, ROLE_NOTICE, "%s", notice.text);
	return ui;
}

void ui_close(struct ui *ui)
{
	if (!ui)
		return;
	intake_forget(ui);
	message_drop(ui->header);
	message_drop(ui->latest);
	message_drop(ui->shown);
	message_drop(ui->recording);
	message_drop(ui->requests.holder);
	message_drop(ui->spans.catalog);
	arena_free(&ui->scratch);
	free(ui);
}

static void next_theme(struct ui *ui)
{
	name_list names = theme_names(&ui->scratch);
	struct theme theme;
	struct error error;
	size_t next = 0;

	for (size_t i = 0; i < names.n; i++)
		if (!strcasecmp(names.v[i], ui->show.theme))
			next = (i + 1) % names.n;
	text_copy(ui->theme_name, sizeof(ui->theme_name), names.v[next]);
	ui->show.theme = ui->theme_name;
	if (!theme_load(&theme, ui->theme_name, &error)) {
		screen_note(ui, ROLE_WARNING, "%s", error.text);
		return;
	}
	ui->theme = theme;
	theme_apply(&ui->theme, ui->show.no_color);
	screen_note(ui, ROLE_NOTICE, "Theme %s; y goes on to the next, and W saves it",
		    ui->theme_name);
}

static void save_settings(struct ui *ui)
{
	struct error said;
	bool ok = ui_check_theme(ui->show.theme, &said) &&
		  ui->save(ui->save_context, &ui->show, ui->requests.actual.name,
			   &ui->requests.settings, &said);

	screen_note(ui, ok ? ROLE_NOTICE : ROLE_WARNING, "%s", said.text);
}

static void act(struct ui *ui, enum action_id action, int key)
{
	switch (action) {
	case DO_VIEW:
		measuring_set_view(ui, key - '1');
		break;
	case DO_NEXT_VIEW:
	case DO_PREVIOUS_VIEW:
		measuring_set_view(ui,
				   (ui->show.view + (action == DO_NEXT_VIEW ? 1 : VIEW_COUNT - 1)) %
					   VIEW_COUNT);
		break;
	case DO_HELP:
		ui->help = !ui->help;
		ui->help_scroll.top = 0;
		break;
	case DO_THEME:
		next_theme(ui);
		break;
	case DO_SAVE:
		save_settings(ui);
		break;
	case DO_QUIT:
		ui->quit = true;
		break;
	case DO_PAUSE:
		ui->paused = !ui->paused;
		message_keep(&ui->shown, ui->paused ? ui->shown : ui->latest);
		break;
	case DO_TOTALS:
		ui->totals = !ui->totals;
		break;
	case DO_ZERO:
		history_zero_totals(&ui->history);
		ui->skipped = (struct traffic){ 0 };
		span_totals_free(&ui->spans.totals);
		screen_note(ui, ROLE_NOTICE, "The totals start again from here");
		break;
	case DO_REDRAW:
		clearok(curscr, TRUE);
		break;
	default:
		break;
	}
}

void ui_take_key(struct ui *ui, int key)
{
	key = key == KEY_MOUSE ? mouse_take(ui) : key;

	enum action_id action = keymap_find(key);

	if (key == KEY_RESIZE || key == ERR)
		return;
	if (ui->prompt.label) {
		prompt_key(ui, key);
		return;
	}
	ui->note.text[0] = 0;
	/* In a replay, a search in Events keeps n to itself, and no view gets to measure. */
	if (ui->show.origin == ORIGIN_REPLAY &&
	    !(action == DO_NEXT && ui->show.view == VIEW_EVENTS && ui->search[0]) &&
	    transport_act(ui, action))
		return;
	if (!screen_view(ui, false)->act(ui, action) && !transport_act(ui, action) &&
	    !measuring_act(ui, action))
		act(ui, action, key);
}

/* A terminal can go away without SIGHUP. */
static bool terminal_is_gone(short events)
{
	int waiting;

	return events & (POLLHUP | POLLERR | POLLNVAL) || ioctl(STDIN_FILENO, FIONREAD, &waiting);
}

/* One key a turn, so that the frames that a flood of keys causes are taken as they come. */
static bool take_one_key(struct ui *ui)
{
	int key = getch();

	if (key != ERR)
		ui_take_key(ui, key);
	return key != ERR;
}

static void take_signal(struct ui *ui, int fd)
{
	struct signalfd_siginfo signal;

	while (read(fd, &signal, sizeof(signal)) == sizeof(signal)) {
		if (signal.ssi_signo == SIGTSTP)
			measuring_suspend(ui);
		else
			terminal_resize();
	}
}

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
			measuring_stop_process(ui);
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
			measuring_watch(ui);
			measuring_prefer(ui);
		}
	}
	close(waits[1].fd);
	terminal_close();
}
