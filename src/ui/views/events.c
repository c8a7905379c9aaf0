/* The Events view: the stream as a log, which can be held and searched. */
#include "report/events.h"
#include "report/rings.h"
#include "stats/event_log.h"
#include "ui/requests.h"
#include "ui/view.h"

struct events_state {
	struct event_log log;
	struct scroll scroll; /* with nothing selected while it follows */
	char search[64];
};

static const struct term terms[] = {
	{ "SECONDS", "since the start, on CLOCK_MONOTONIC; all CPUs are merged in time order" },
	{ "CPU", "where it happened" },
	{ "EVENT", "sample, or an IPI's raise, entry or exit, from the ring buffer; the stream "
		   "runs while this view is open" },
	{ "WHAT", "the class of a sample, or the reason of an IPI" },
	{ "TID TASK", "what was running; then a raise's targets, or the time since the raise if "
		      "only one can be the cause" },
	{ "gap", "the ring dropped events here, and the producer counted them" },
	{ "held", "the log keeps the last 32,768, and stands still while paused or scrolled back" },
	{ 0 },
};

/* The log follows new events until it is paused or scrolled back. */
static void update_hold(struct events_state *state, const struct ui *ui)
{
	event_log_hold(&state->log, ui->paused || state->scroll.selected != NONE);
}

static void event_row(const struct table *table, size_t index, struct cells *out)
{
	const struct event *event = event_log_at(table->data, index);

	cell_text(out, report_event(event).s);
	cell_tone(out, event->kind == EVENT_GAP ? TONE_WARNING : TONE_PLAIN);
}

/* While it follows, the table is scrolled to its end. */
static void draw(void *self, struct ui *ui, struct box box)
{
	static const struct column columns[] = {
		{ "      SECONDS  CPU  EVENT  WHAT         TID TASK", -1, 0 }
	};
	struct events_state *state = self;
	struct pen pen = box_line(&box);
	bool losing;
	struct line rings = ring_report_brief(&ui->latest->frame, &losing);

	update_hold(state, ui);

	struct table table =
		TABLE("Events", columns, state->log.count, event_row, NULL, &state->log);

	pen_printf(&pen, losing ? ROLE_WARNING : ROLE_PLAIN, " %s", rings.s);
	pen_right(&pen, ROLE_NOTICE,
		  !state->log.held ? "following"
		  : ui->paused	   ? "paused"
				   : "held; End follows");
	if (state->scroll.selected == NONE)
		state->scroll.top = (int)table.rows;
	draw_table(&box, &table, &state->scroll);
	if (!table.rows && ui_is_replay(ui))
		box_paragraph(&box, ROLE_FAINT, 2, " ",
			      "No events here: they are recorded only while the stream is on "
			      "(--stream, or E)");
}

/* Back from the selection, or from the end. */
static bool find(struct events_state *state, const struct ui *ui, struct error *error)
{
	int from = state->scroll.selected == NONE ? (int)state->log.count : state->scroll.selected;

	while (--from >= 0) {
		if (strcasestr(report_event(event_log_at(&state->log, (size_t)from)).s,
			       state->search)) {
			state->scroll.selected = from;
			update_hold(state, ui);
			return true;
		}
	}
	return fail(error, "No earlier event has '%s'", state->search);
}

static bool accept_search(void *self, struct ui *ui, const char *text, struct error *error)
{
	struct events_state *state = self;

	text_copy(state->search, sizeof(state->search), text);
	return !*text || find(state, ui, error);
}

static bool act(void *self, struct ui *ui, enum action_id action)
{
	struct events_state *state = self;
	struct error error;

	if (action == DO_END || action == DO_BACK) {
		state->scroll.selected = NONE;
		if (action == DO_BACK)
			state->search[0] = 0;
	} else if (scroll_movement(&state->scroll, action)) {
		if (state->scroll.selected == NONE)
			state->scroll.selected = (int)state->log.count;
		scroll_act(&state->scroll, action);
	} else if (action == DO_NEXT_MATCH && state->search[0]) {
		if (!find(state, ui, &error))
			ui_note(ui, ROLE_NOTICE, "%s", error.text);
	} else if (action == DO_SEARCH || (action == DO_NEXT_MATCH && !ui_is_replay(ui))) {
		/* In a replay, n with no search is the next switch. */
		prompt_open(&ui->prompt,
			    (struct question){ .label = "Search back for",
					       .accept = accept_search,
					       .self = state },
			    NULL);
	} else if (action == DO_CLEAR) {
		return requests_clear_ipi_filter(ui);
	} else {
		return false;
	}
	return true;
}

static enum action_id click(void *self, struct ui *ui, int y, int x)
{
	return scroll_click(&((struct events_state *)self)->scroll, y, x);
}

static void take(void *self, const struct ui *ui, struct message *message)
{
	struct events_state *state = self;

	if (message->type == MSG_EVENTS)
		event_log_add(&state->log, &message->events);
	else if (message->type == MSG_SKIPPED)
		event_log_skip(&state->log, message->skipped.events);
	/* A new run's instants count from its own start, and would not sort among the old. */
	else if (message->type == MSG_HEADER && ui->header &&
		 message->header.start != ui->header->header.start)
		event_log_free(&state->log);
}

static void forget(void *self)
{
	struct events_state *state = self;

	event_log_free(&state->log);
	state->scroll.selected = NONE;
}

static void show(void *self, struct ui *ui, bool in_sight)
{
	if (!ui_is_replay(ui))
		requests_borrow_stream(ui, in_sight);
}

static double totals_seconds(const void *self, const struct ui *ui)
{
	return NAN;
}

static const struct binding keys[] = {
	{ DO_SEARCH, { '/', KEY_F(3), KEY_F(4) }, "search back through events", "Search" },
	{ DO_NEXT_MATCH, { 'n' }, "next match", "Next match" },
	{ DO_END, { KEY_END }, "follow new events", "Follow" },
	{ DO_CLEAR, { '=' }, "clear the IPI filter" },
	{ 0 },
};

const struct view events_view = {
	.title = "Events",
	.key = '4',
	.question = "What happened, and when?",
	.keys = keys,
	.bar = ACTIONS(DO_PAUSE, DO_PLAY, DO_SEARCH, DO_END, DO_NEXT_MATCH, DO_IPI_FILTER, DO_CPUS),
	.terms = terms,
	.shows_events = true,
	.size = sizeof(struct events_state),
	.open = forget,
	.take = take,
	.forget = forget,
	.show = show,
	.draw = draw,
	.act = act,
	.click = click,
	.totals_seconds = totals_seconds,
};
