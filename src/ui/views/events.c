#include "ui/state.h"

/* The log follows new events until it is paused or scrolled back. */
static void update_hold(struct ui *ui)
{
	event_log_hold(&ui->log, ui->paused || ui->events.selected != NONE);
}

static void event_row(const struct table *table, size_t index, struct cells *out)
{
	const struct event *event = event_log_at(table->data, index);

	cell_text(out, report_event(event).s);
	cell_tone(out, event->kind == EVENT_GAP ? TONE_WARNING : TONE_PLAIN);
}

static void draw(struct ui *ui, struct box box)
{
	static const struct column columns[] = {
		{ "      SECONDS  CPU  EVENT  WHAT         TID TASK", -1, 0 }
	};
	struct pen pen = box_line(&box);
	bool losing;
	struct line rings = ring_report_brief(&ui->latest->frame, &losing);

	update_hold(ui);

	struct table table = TABLE("Events", columns, ui->log.count, event_row, NULL, &ui->log);

	pen_printf(&pen, losing ? ROLE_WARNING : ROLE_PLAIN, " %s", rings.s);
	pen_right(&pen, ROLE_NOTICE,
		  !ui->log.held ? "following"
		  : ui->paused	? "paused"
				: "held; End follows");
	if (ui->events.selected == NONE)
		ui->events.top = (int)table.rows;
	draw_table(&box, &table, &ui->events);
	if (!table.rows && ui->show.origin == ORIGIN_REPLAY)
		box_paragraph(&box, ROLE_FAINT, 2, " ",
			      "No events here: they are recorded only while the stream is on "
			      "(--stream, or E)");
}

/* Back from the selection, or from the end. */
static bool find(struct ui *ui, struct error *error)
{
	int from = ui->events.selected == NONE ? (int)ui->log.count : ui->events.selected;

	while (--from >= 0) {
		if (strcasestr(report_event(event_log_at(&ui->log, (size_t)from)).s, ui->search)) {
			ui->events.selected = from;
			update_hold(ui);
			return true;
		}
	}
	return fail(error, "No earlier event has '%s'", ui->search);
}

static bool accept_search(struct ui *ui, const char *text, struct error *error)
{
	text_copy(ui->search, sizeof(ui->search), text);
	return !*text || find(ui, error);
}

static bool act(struct ui *ui, enum action_id action)
{
	int rows = screen_movement(action, &ui->events);
	struct error error;

	if (action == DO_END || action == DO_BACK) {
		ui->events.selected = NONE;
		if (action == DO_BACK)
			ui->search[0] = 0;
	} else if (rows) {
		if (ui->events.selected == NONE)
			ui->events.selected = (int)ui->log.count;
		scroll_by(&ui->events, rows);
	} else if (action == DO_FILTER || (action == DO_NEXT && !ui->search[0])) {
		prompt_open(ui, "Search back for", NULL, accept_search);
	} else if (action == DO_NEXT) {
		if (!find(ui, &error))
			screen_note(ui, ROLE_NOTICE, "%s", error.text);
	} else if (action == DO_CLEAR) {
		measuring_clear_filter(ui);
	} else {
		return false;
	}
	return true;
}

const struct view events_view = {
	"Events",     "F1 Help  Z Pause  / Search  n Next  End Follow  I Filter  C CPUs  q Quit  ",
	events_terms, draw,
	act,
};
