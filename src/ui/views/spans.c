#include "report/spans.h"
#include "ui/state.h"

#define HIST_WIDTH 38

static const span_list *shown_spans(const struct ui *ui)
{
	return ui->totals ? &ui->spans.totals.spans : &ui->shown->frame.spans;
}

static const struct span *selected_span(const struct ui *ui)
{
	const span_list *spans = shown_spans(ui);

	return (size_t)ui->spans.scroll.selected < spans->n ? &spans->v[ui->spans.scroll.selected]
							    : NULL;
}

static bool picking(const struct ui *ui)
{
	return ui->prompt.label && ui->prompt.lists;
}

static name_list matches(const struct ui *ui, struct arena *arena)
{
	name_list found = { 0 };

	if (!ui->spans.catalog)
		return found;
	list_each(name, &ui->spans.catalog->reply.names) {
		if (!strcasestr(*name, text_skip_space(ui->prompt.text)))
			continue;
		*list_add(arena, &found) = *name;
		/* What was typed in full comes first. */
		if (!strcasecmp(*name, ui->prompt.text) ||
		    !strcasecmp(span_spec_bare(*name), ui->prompt.text)) {
			found.v[found.n - 1] = found.v[0];
			found.v[0] = *name;
		}
	}
	return found;
}

static void match_row(const struct table *table, size_t index, struct cells *out)
{
	cell_text(out, ((const char *const *)table->data)[index]);
}

static void draw_picker(struct ui *ui, struct box box)
{
	static const struct column columns[] = { { "Pairs and system calls of this kernel", -1,
						   0 } };
	name_list found = matches(ui, &ui->scratch);
	struct table table = TABLE("", columns, found.n, match_row, NULL, found.v);

	draw_table(&box, &table, &ui->spans.picker);
	if (!found.n)
		box_paragraph(
			&box, ROLE_FAINT, 2, " ",
			"None match. Enter takes it as typed: ENTRY,EXIT[,key=FIELD], func:NAME or "
			"count:TRACEPOINT");
}

static void draw_span(struct ui *ui, struct box box, const struct span *span)
{
	const struct span *recent = span_find(&ui->spans.totals.spans, span->name);
	size_t which = ui->spans.histogram % (span->counters.n + 1);
	const struct span_counter *counter = which ? &span->counters.v[which - 1] : NULL;
	struct table hist =
		span_report_hist(counter ? &counter->hist : &span->ns,
				 !counter || span_report_counts_time(counter), &ui->scratch);
	struct table tasks = span_report_tasks(span);
	struct table slowest = span_report_slowest(recent && !ui->paused ? recent : span);

	box_paragraph(&box, ROLE_TITLE, 2, " ", span->name);
	box_paragraph(&box, ROLE_PLAIN, 3, " ", span_report_notes(span, &ui->scratch));
	list_each(each, &span->counters)
		box_paragraph(&box, each == counter ? ROLE_TITLE : ROLE_PLAIN, 1,
			      each == counter ? " > " : " ", span_report_counter(each).s);
	if (span->kind == SPAN_COUNT)
		return;

	struct box left = box_take_left(&box, HIST_WIDTH);

	box_take_left(&box, 1);

	struct box top = box_take(&box, MIN((int)tasks.rows + 1, box.height / 2));

	draw_table(&left, &hist, &ui->lower);
	draw_table(&top, &tasks, NULL);
	draw_table(&box, &slowest, NULL);
}

static void draw(struct ui *ui, struct box box)
{
	struct table spans = span_report_spans(shown_spans(ui));

	if (picking(ui)) {
		draw_picker(ui, box);
		return;
	}

	struct box top = box_take(&box, MIN((int)spans.rows + 2, MAX(3, box.height / 3)));

	draw_table(&top, &spans, &ui->spans.scroll);
	if (selected_span(ui))
		draw_span(ui, box, selected_span(ui));
	else
		box_paragraph(&box, ROLE_PLAIN, 2, " ",
			      ui->show.origin == ORIGIN_REPLAY
				      ? "Nothing was being timed in this frame."
				      : "Nothing is being timed. Press A to choose a system call "
					"or a pair "
					"of tracepoints.");
}

static bool accept_span(struct ui *ui, const char *text, struct error *error)
{
	struct arena arena = { 0 };
	name_list found = matches(ui, &arena);
	struct span_spec spec;

	if (found.v && (size_t)ui->spans.picker.selected < found.n)
		text = found.v[ui->spans.picker.selected];

	bool ok = span_spec_parse(&spec, text, error);

	if (ok)
		measuring_span(ui, OP_SPAN_ADD, text);
	arena_free(&arena);
	return ok;
}

static bool act(struct ui *ui, enum action_id action)
{
	bool pages = !picking(ui) && (action == DO_PAGE_UP || action == DO_PAGE_DOWN);
	struct scroll *scroll = picking(ui) ? &ui->spans.picker
				: pages	    ? &ui->lower
					    : &ui->spans.scroll;
	int rows = screen_movement(action, scroll);

	scroll_by(scroll, rows);
	if (action == DO_ADD_SPAN) {
		prompt_open(ui, "Add a span", NULL, accept_span);
		ui->prompt.lists = true;
		ui->spans.picker.selected = 0;
		measuring_span(ui, OP_CATALOG, NULL);
	} else if (action == DO_DELETE_SPAN && selected_span(ui)) {
		measuring_span(ui, OP_SPAN_DELETE, selected_span(ui)->name);
	} else if (action == DO_PANE) {
		ui->spans.histogram++;
	} else {
		return rows;
	}
	return true;
}

const struct view spans_view = {
	"Spans",     "F1 Help  A Add  D Delete  a Totals  z Zero  v Next histogram  q Quit  ",
	spans_terms, draw,
	act,
};
