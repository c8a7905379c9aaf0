/* What stands around every view: the header, the tabs, notes and the function bar. */
#include <stdarg.h>

#include "base/clock.h"
#include "base/date.h"
#include "ui/state.h"

#define NOTE_NS (8 * NS_PER_SEC)
#define LINES_MIN 8
#define COLUMNS_MIN 36

static const struct view *const views[VIEW_COUNT] = { &tasks_view,  &compare_view, &ipi_view,
						      &events_view, &drops_view,   &spans_view };

const struct view *screen_view(const struct ui *ui, bool under_help)
{
	if (ui->help && !under_help)
		return &help_view;
	if (ui->choosing)
		return &columns_view;
	return subject_equal(ui->opened, NO_SUBJECT) ? views[ui->show.view] : &detail_view;
}

void screen_note(struct ui *ui, enum role role, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	text_format(ui->note.text, sizeof(ui->note.text), format, args);
	va_end(args);
	ui->note_role = role;
	ui->note_ends = clock_now() + NOTE_NS;
}

int screen_movement(enum action_id action, const struct scroll *scroll)
{
	switch (action) {
	case DO_UP:
		return -1;
	case DO_DOWN:
		return 1;
	case DO_WHEEL_UP:
		return -3;
	case DO_WHEEL_DOWN:
		return 3;
	case DO_POINT:
		return scroll->pointed;
	case DO_PAGE_UP:
		return -scroll->page;
	case DO_PAGE_DOWN:
		return scroll->page;
	case DO_HOME:
		return -INT32_MAX / 4;
	case DO_END:
		return INT32_MAX / 4;
	default:
		return 0;
	}
}

/* The source and its rate always show; the rest gives way, the number of CPUs first. */
static void draw_header(const struct ui *ui, struct pen pen)
{
	const struct frame *frame = &ui->shown->frame;
	struct source source = ui->paused ? frame->source : ui->requests.actual;
	struct line name = report_source(source), got = report_achieved(frame, source);
	struct line cost = report_cost(frame);
	int spare = pen.end - text_width(name.s) - text_width(got.s) - text_width(cost.s) - 22;
	char host[256];

	if (spare >= 0)
		pen_text(&pen, ROLE_TITLE, " sampletop ");
	spare -= 10; /* the clock */
	if (spare - 2 >= MIN(text_width(ui->header->header.host), 8)) {
		spare -=
			2 + text_fit_marked(host, sizeof(host), ui->header->header.host, spare - 2);
		pen_printf(&pen, ROLE_PLAIN, " %s ", host);
	}
	if (spare >= (int)strlen(brief_id((long)frame->cpus.n).s) + 7)
		pen_printf(&pen, ROLE_PLAIN, " %zu CPUs ", frame->cpus.n);
	pen_text(&pen, ROLE_PLAIN, " source ");
	pen_text(&pen, ROLE_TITLE, name.s);
	pen_printf(&pen, ROLE_PLAIN, "%s  %s", got.s, cost.s);
	pen_right(&pen, ROLE_PLAIN, date_local(frame->time, "%H:%M:%S").s);
}

/* Spans are summed whatever the source, each since it was added. */
static double totals_seconds(const struct ui *ui)
{
	const span_list *spans = &ui->spans.totals.spans;
	double longest = 0;

	if (ui->show.view != VIEW_SPANS || !spans->n)
		return ui->frame.seconds;
	list_each(span, spans)
		longest = fmax(longest, span->seconds);
	return longest;
}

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
	if (ui->totals && ui->show.view != VIEW_EVENTS)
		say(state, "  totals of %.0f s", totals_seconds(ui));
	say(state, "%s", report_settings(&ui->requests.settings).s);
	return state;
}

static void draw_tabs(struct ui *ui, struct pen pen)
{
	struct line state = states_in_words(ui), load = { "" };
	const double *averages = ui->shown->frame.system.load;

	for (int i = 0; i < VIEW_COUNT; i++) {
		bool current = i == ui->show.view, roomy = text_width(state.s) + 56 <= pen.end;
		int start = pen.x;

		pen_printf(&pen, current ? ROLE_TAB : ROLE_PLAIN, " %d%s%s ", i + 1,
			   current || roomy ? " " : "", current || roomy ? views[i]->title : "");
		mouse_button(ui, &pen, start, '1' + i);
	}
	pen_text(&pen, ROLE_NOTICE, state.s);
	if (!isnan(averages[0]))
		say(load, "load %.2f %.2f %.2f", averages[0], averages[1], averages[2]);
	pen_right(&pen, ROLE_PLAIN, load.s);
}

static int key_named(const char *name, int length)
{
	static const struct {
		const char *name;
		int key;
	} keys[] = { { "F1", KEY_F(1) }, { "Enter", '\r' },	{ "Esc", CONTROL('[') },
		     { "End", KEY_END }, { "PgDn", KEY_NPAGE }, { "PgUp", KEY_PPAGE },
		     { "Space", ' ' } };

	for (size_t i = 0; length > 1 && i < COUNT_OF(keys); i++)
		if (!strncmp(name, keys[i].name, (size_t)length))
			return keys[i].key;
	return name[0];
}

/* Of a pair like "+/-", the second has its own character, and the first has all the rest. */
static void draw_keys(struct ui *ui, struct pen pen, const char *keys)
{
	for (const char *end; (end = strstr(keys, "  ")) && end - keys < pen.end - pen.x;
	     keys = end + 2) {
		int length = (int)strcspn(keys, " "), start = pen.x;

		pen_printf(&pen, ROLE_KEY, " %.*s", length, keys);
		if (length == 3 && keys[1] == '/')
			mouse_button(ui, &pen, pen.x - 1, keys[2]);
		pen_printf(&pen, ROLE_PLAIN, "%.*s ", (int)(end - keys) - length, keys + length);
		mouse_button(ui, &pen, start, key_named(keys, length));
	}
}

/* The view's own keys, then for a wide screen those that work in all. */
static const char *keys_of(struct ui *ui, const struct view *view)
{
	if (ui->help || ui->choosing)
		return view->keys;
	if (ui->show.origin == ORIGIN_REPLAY)
		return "F1 Help  Z Play  ,/. Step  [/] Speed  g Go to  n Switch  m Drop  q Quit  "
		       "Enter Details  y Theme  ";
	return arena_printf(&ui->scratch, "%s%sd Delay  w Record  y Theme  W Save  ", view->keys,
			    view == &tasks_view
				    ? "f Columns  c Command line  u User  a Totals  Z Pause  "
				    : "");
}

static void draw_foot(struct ui *ui, struct box *box, const struct view *view)
{
	const char *note = ui->prompt.label ? ui->prompt.error.text : ui->note.text;
	struct box measure = { .theme = box->theme, .width = box->width };
	int lines = MIN(3, box_paragraph(&measure, ROLE_PLAIN, 3, " ", note));
	struct box foot = *box;

	*box = box_take(&foot, foot.height - lines - 1);
	box_paragraph(&foot, ui->prompt.label ? ROLE_WARNING : ui->note_role, lines, " ", note);
	if (ui->prompt.label)
		prompt_draw(ui, box_line(&foot));
	else
		draw_keys(ui, box_line(&foot), keys_of(ui, view));
}

void screen_draw(struct ui *ui)
{
	struct box box = { &ui->theme, 0, 0, LINES, COLS };
	const struct view *view = screen_view(ui, false);

	if (ui->shown && clock_now() >= ui->note_ends)
		ui->note.text[0] = 0;
	erase();
	mouse_forget(ui);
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
	draw_foot(ui, &box, view);
	view->draw(ui, box);
	arena_free(&ui->scratch);
}
