#include "ui/screen.h"

#include "base/clock.h"
#include "base/date.h"
#include "report/status.h"
#include "ui/requests.h"
#include "ui/transport.h"
#include "ui/triggers.h"
#include "ui/views.h"
#include "ui/widgets/tab_bar.h"

#define LINES_MIN 8
#define COLUMNS_MIN 36

/* The header keeps room for what changes in length, so that nothing in it comes, goes or moves. */
#define SOURCE_ROOM ((int)sizeof(" jitter 4999 Hz") - 1)
#define RATES_ROOM ((int)sizeof(" jitter 111-499 Hz") - 1)
#define MISSED_ROOM ((int)sizeof(" (missed 1234)") - 1)
#define COST_ROOM ((int)sizeof("  overhead 10.9%") - 1)
#define COST_PARTS_ROOM ((int)sizeof(" of a CPU (10.7 in the kernel)") - 1)
#define CLOCK_ROOM ((int)sizeof(" 14:02:11 ") - 1)
#define HOST_ROOM_MIN 12

/* Whether there is room for a part of the header, which then takes it. */
static bool takes(int *spare, int room)
{
	*spare -= room;
	return *spare >= 0;
}

/*
 * The host and the source always show. Another machine's name is not even cut for anything else, as
 * it is all that tells its figures from this one's.
 */
static void draw_header(const struct ui *ui, struct pen pen)
{
	const struct frame *frame = &ui->shown->frame;
	struct source source = ui->paused ? frame->source : ui->requests.actual;
	int source_room = frame->settings.budget > 0 ? RATES_ROOM : SOURCE_ROOM;
	int spare = pen.end - source_room - 2,
	    others = (int)strlen(" source") + MISSED_ROOM + COST_ROOM + CLOCK_ROOM;
	struct line missed = report_missed(frame, source);
	char host[256], cpus[32];

	snprintf(cpus, sizeof(cpus), " %zu CPUs ", frame->cpus.n);
	spare -= text_fit_marked(
		host, sizeof(host), ui->header->header.host,
		ui->show.origin == ORIGIN_SSH ? spare : MAX(spare - others, HOST_ROOM_MIN));

	bool has_label = takes(&spare, (int)strlen(" source")), has_cost = takes(&spare, COST_ROOM);
	bool has_gap = takes(&spare, MISSED_ROOM), has_clock = takes(&spare, CLOCK_ROOM);

	if (takes(&spare, (int)strlen(" sampletop ")))
		pen_text(&pen, ROLE_TITLE, " sampletop ");
	pen_printf(&pen, ui->show.origin == ORIGIN_SSH ? ROLE_TITLE : ROLE_PLAIN, " %s ", host);
	if (takes(&spare, (int)strlen(cpus)))
		pen_text(&pen, ROLE_PLAIN, cpus);
	pen_text(&pen, ROLE_PLAIN, has_label ? " source" : "");

	int cost_x = pen.x + source_room + (has_gap ? MISSED_ROOM : 0);

	pen_printf(&pen, ROLE_TITLE, " %s", report_rates(frame, source).s);
	pen_text(&pen, ROLE_PLAIN, has_gap ? missed.s : "");
	pen_fill(&pen, ROLE_PLAIN, cost_x);
	if (has_cost)
		pen_printf(&pen, ROLE_PLAIN, "  %s",
			   report_overhead(frame, takes(&spare, COST_PARTS_ROOM)).s);
	pen_text(&pen, ROLE_PLAIN, has_gap ? "" : missed.s);
	if (has_clock)
		pen_right(&pen, ROLE_PLAIN, date_local(frame->time, "%H:%M:%S").s);
}

/* What the user must know to read the figures rightly, beside the tabs. */
static struct line states_in_words(const struct ui *ui)
{
	struct line state = { "" };

	if (ui->recording)
		say(state, "  REC");
	if (ui->paused)
		say(state, "  PAUSED");
	if (ui->shown->frame.late)
		say(state, "  LATE");
	if (ui->skipped.frames)
		say(state, "  %s frames skipped", brief_count(real(ui->skipped.frames)).s);
	if (ui->totals && !isnan(views_totals_seconds(ui)))
		say(state, "  totals of %.0f s", views_totals_seconds(ui));
	say(state, "%s", report_settings(&ui->requests.settings).s);
	return state;
}

/* The states have their room before the titles of far tabs, and those before the load. */
static void draw_tabs(struct ui *ui, struct pen pen)
{
	struct line state = states_in_words(ui), load = { "" };
	const double *averages = ui->shown->frame.system.load;
	struct tab tabs[VIEW_COUNT];
	int room = pen.end - text_width(state.s) - 1;

	for (int i = 0; i < VIEW_COUNT; i++)
		tabs[view_place(i)] = (struct tab){ views[i]->key, views[i]->title, i };
	tab_bar_draw(tabs, VIEW_COUNT, view_place(ui->show.view), room, &ui->buttons, &pen);
	pen_text(&pen, ROLE_NOTICE, state.s);
	if (!isnan(averages[0]))
		say(load, "load %.2f %.2f %.2f", averages[0], averages[1], averages[2]);
	if (load.s[0] && pen.x + text_width(load.s) + 1 >= pen.end)
		load.s[strlen("load ") + strcspn(load.s + strlen("load "), " ")] = 0;
	ui->load_left_out = load.s[0] && pen.x + text_width(load.s) + 1 >= pen.end;
	if (!ui->load_left_out)
		pen_right(&pen, ROLE_PLAIN, load.s);
}

/* Of the common actions that go two ways, the way that is next. */
static const char *common_label(struct ui *ui, enum action_id action)
{
	if (action == DO_GATHER && !requests_gathers(ui, views[ui->show.view]->gathers))
		return "Start";
	if (action == DO_PLAY && ui->status.playing && !ui->status.ended)
		return "Pause";
	if (action == DO_PAUSE && ui->paused)
		return "Go on";
	return action == DO_TOTALS && ui->totals ? "Last frame" : NULL;
}

/* The view's own choice, and then for a wide screen what is of use in all. */
static void draw_key_bar(struct ui *ui, struct pen pen, const struct view *view)
{
	struct keymap keymap = keymap_of_view(view->keys, (int)ui->show.origin);
	struct key_bar bar = { 0 };

	if (!view->modal)
		key_bar_add(&bar, &keymap, ACTIONS(DO_HELP, DO_MENU));
	key_bar_add(&bar, &keymap, view->bar);
	if (!view->modal)
		key_bar_add(&bar, &keymap,
			    ACTIONS(PLAYING_ACTIONS, DO_NEXT_PEAK, DO_FIND_CONDITION, DO_FIND_AGAIN,
				    DO_MARK, DO_PLAY_SLOWER, DO_PLAY_FASTER, DO_LEAP_BACK, DO_LEAP,
				    DO_PAUSE, DO_DELAY, DO_RECORD, DO_ARM, DO_THEME, DO_SAVE,
				    DO_QUIT));
	for (struct binding *item = bar.v; item < bar.v + bar.n; item++) {
		const char *label = views_label(ui, item->action);

		label = label ? label : common_label(ui, item->action);
		item->label = label ? label : item->label;
	}
	list_keep(item, &bar, item->label[0]);
	key_bar_draw(&bar, &ui->buttons, pen);
}

/* Takes its lines off the bottom of the box: up to three of a note, and the keys or the prompt. */
static void draw_foot(struct ui *ui, struct box *box, const struct view *view)
{
	const char *note = prompt_is_open(&ui->prompt) ? ui->prompt.error.text : ui->note.text;
	struct box measure = { .theme = box->theme, .width = box->width };
	int lines = MIN(3, box_paragraph(&measure, ROLE_PLAIN, 3, " ", note));
	struct box foot = *box;

	*box = box_take(&foot, foot.height - lines - 1);
	box_paragraph(&foot, prompt_is_open(&ui->prompt) ? ROLE_WARNING : ui->note_role, lines, " ",
		      note);
	if (prompt_is_open(&ui->prompt))
		prompt_draw(&ui->prompt, box_line(&foot));
	else
		draw_key_bar(ui, box_line(&foot), view);
}

void screen_draw(struct ui *ui)
{
	struct box box = { &ui->theme, 0, 0, LINES, COLS };

	ui_update_note(ui);
	erase();
	ui->buttons.n = 0;
	ui->timeline_box = (struct box){ 0 };
	ui->view_drawn = false;
	if (!ui->shown) {
		box_paragraph(&box, ROLE_PLAIN, 2, " ",
			      "Waiting for the first frame; Ctrl-C quits");
		return;
	}
	if (LINES < LINES_MIN || COLS < COLUMNS_MIN) {
		box_paragraph(&box, ROLE_PLAIN, LINES, "", "Too small: needs 36x8");
		return;
	}
	ui->frame = ui->totals ? history_totals(&ui->history, &ui->shown->frame, &ui->scratch)
			       : ui->shown->frame;
	draw_header(ui, box_line(&box));
	draw_tabs(ui, box_line(&box));
	transport_draw(ui, &box);
	triggers_draw(ui, &box);
	draw_foot(ui, &box, views_front(ui));
	views_draw(ui, box);
	ui->view_drawn = true;
	arena_free(&ui->scratch);
}
