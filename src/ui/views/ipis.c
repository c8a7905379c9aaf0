/* The IPI view: a heat map of senders by targets that can be zoomed, and the tables below it. */
#include "model/sum.h"
#include "report/ipis.h"
#include "report/findings/noise.h"
#include "ui/requests.h"
#include "ui/view.h"
#include "ui/widgets/graph.h"

#define FLOWS_WIDTH 27
#define LABEL_WIDTH 11

struct ipi_state {
	struct area zoom[8]; /* each within the one before */
	int depth;
	int row, column;    /* of the cursor, in cells */
	struct area cursor; /* the CPUs of that cell */
	struct box map;	    /* where the cells were drawn */
	int cell_width;
	int pane;	       /* the table that comes first */
	struct scroll scroll;  /* of that one */
	struct frame_sum hits; /* those on isolated CPUs alone; they stay until they are cleared */
};

static const struct term terms[] = {
	{ "from to", "the map has IPIs a second, senders down and targets across, from the send "
		     "tracepoints; shades go by the logarithm" },
	{ "IPI/s", "a raise counts at its sender, once for each target" },
	{ "reason",
	  "resched, call, irq_work, broadcast or other; under CPU, each has those sent (raises), "
	  "taken (entries) and done (exits)" },
	{ "broadcast",
	  "another CPU's wake-up for one whose own timer has stopped; --reason and JSON call "
	  "it timer. A CPU's own timer interrupts are in the Noise view" },
	{ "TID task", "the sender; (interrupt) sent from interrupt context, so no task is to "
		      "blame, and (own) is sampletop" },
	{ "function", "what a call IPI was asked to run; a dash before Linux 6.5" },
	{ "call site", "the kernel code that asked" },
	{ "merged", "raises that shared one interrupt; no loss" },
	{ "avoided", "wake-ups of a polling CPU, which took no IPI; no loss" },
	{ "time%", "of the CPU, from handler entry to exit, where timer samples cannot see" },
	{ "p50 p99 max",
	  "of that time, for one IPI; the strip is its histogram, from 64ns to 1ms" },
	{ "time", "of a hit on an isolated CPU, in seconds since the start" },
	{ "filters", "they run in the kernel, and the CPUs table stays whole" },
	{ 0 },
};

static uint64_t hit_count(const struct ipi_state *state)
{
	const struct ipi *sum = &state->hits.frame.ipi;

	return count_sum(sum->isolated_hits.n, sum->isolated_hits_rest);
}

static void take(void *self, const struct ui *ui, struct message *message)
{
	const struct frame *frame = &message->frame;
	struct ipi_state *state = self;

	if (message->type != MSG_FRAME || !frame->ipi.isolated_hits.n)
		return;

	struct frame part = { .seconds = frame->seconds,
			      .ipi.isolated_hits = frame->ipi.isolated_hits,
			      .ipi.isolated_hits_rest = frame->ipi.isolated_hits_rest };

	frame_merge(&state->hits, &part);
	frame_sum_thin(&state->hits, &(struct thinning){ .latest = &part });
}

static void forget(void *self)
{
	frame_sum_clear(&((struct ipi_state *)self)->hits);
}

static void alert(const void *self, struct line *alerts)
{
	if (hit_count(self))
		say(*alerts, "   %s IPIs hit isolated CPUs (%d)",
		    brief_count(real(hit_count(self))).s, VIEW_IPI + 1);
}

/* "8" or "8-15", cut off at the last CPU. */
static struct brief range(int first, int extent, const struct frame *frame)
{
	struct brief text = brief_id(first);
	int last = MIN(first + extent, heat_whole(frame).extent) - 1;

	if (last > first)
		text_append(text.s, sizeof(text.s), "-%d", last);
	return text;
}

/* A wide cell has its rate, and a narrow one a shade. Both go by the logarithm. */
static void draw_cell(struct pen *pen, const struct heat *heat, const struct frame *frame,
		      uint64_t count, int width, bool cursor)
{
	double level = log1p(real(count)) / log1p(fmax(real(heat->most), 100 * frame->seconds));
	enum role role = cursor		? ROLE_SELECTED
			 : !count	? ROLE_FAINT
			 : level > 0.75 ? ROLE_HOT
			 : level > 0.4	? ROLE_WARM
					: ROLE_COOL;

	if (width >= 6)
		pen_printf(pen, role, "%*s", width,
			   count ? brief_count(frame_rate(frame, count)).s : ".");
	else
		for (int i = 0; i < width; i++)
			pen_text(pen, role, count || !i ? glyph_shade(level) : " ");
}

/* `width` is of one cell. Narrow cells share a title. */
static void draw_heat(struct ipi_state *state, struct ui *ui, struct box box,
		      const struct heat *heat, int width)
{
	const struct frame *frame = &ui->frame;
	struct pen pen = box_line(&box);

	pen_printf(&pen, ROLE_HEADING, "%*s ", LABEL_WIDTH - 1, "from\\to");
	for (int column = 0, step = howmany(heat->area.to + heat->area.extent > 99 ? 5 : 3, width);
	     column < heat->cells; column += step)
		pen_printf(&pen, ROLE_HEADING, width >= 6 ? "%*d" : "%-*d", width * step,
			   heat_cell(heat, 0, column).to);
	pen_fill(&pen, ROLE_HEADING, pen.end);
	state->map = (struct box){ .y = box.y,
				   .x = box.x + LABEL_WIDTH,
				   .height = MIN(heat->cells, box.height),
				   .width = heat->cells * width };
	state->cell_width = width;
	for (int row = 0; row < heat->cells; row++) {
		pen = box_line(&box);
		pen_printf(&pen, ROLE_PLAIN, "%*s ", LABEL_WIDTH - 1,
			   range(heat_cell(heat, row, 0).from, heat->span, frame).s);
		for (int column = 0; column < heat->cells; column++)
			draw_cell(&pen, heat, frame, heat->count[row][column], width,
				  row == state->row && column == state->column);
	}
}

/* The map, the flows beside it if there is room, and a line on the cell under the cursor. */
static void draw_top(struct ipi_state *state, struct ui *ui, struct box *box)
{
	const struct frame *frame = &ui->frame;
	struct heat *heat = arena_alloc(&ui->scratch, sizeof(*heat));
	int side = box->width >= 60 ? FLOWS_WIDTH : 0, across = box->width - side - LABEL_WIDTH - 1;
	struct table flows = ipi_report_flows(frame);

	heat_build(heat, frame, state->depth ? state->zoom[state->depth - 1] : heat_whole(frame),
		   MIN(box->height * 3 / 5, across / 2));
	state->row = CLAMP(state->row, 0, heat->cells - 1);
	state->column = CLAMP(state->column, 0, heat->cells - 1);
	state->cursor = heat_cell(heat, state->row, state->column);

	struct box top = box_take(box, 1 + MAX(heat->cells, MIN(box->height / 6, 8)));

	draw_heat(state, ui, box_take_left(&top, top.width - side - 1), heat,
		  CLAMP(across / heat->cells, 1, 8));
	box_take_left(&top, 1);
	if (side)
		draw_table(&top, &flows, NULL);

	struct pen pen = box_line(box);

	pen_printf(&pen, ROLE_FAINT, " cell: from %s to %s, %s/s%s",
		   range(state->cursor.from, heat->span, frame).s,
		   range(state->cursor.to, heat->span, frame).s,
		   brief_count(frame_rate(frame, heat->count[state->row][state->column])).s,
		   heat->complete ? "" : " or more (Enter counts all)");
	if (hit_count(state))
		pen_printf(&pen, ROLE_WARNING, "   %llu hits on isolated CPUs",
			   (unsigned long long)hit_count(state));
}

/* As many tables as fit, from the chosen one on. Each leaves some room for those after it. */
static void draw_tables(struct ipi_state *state, struct ui *ui, struct box box)
{
	const struct frame *frame = &ui->frame;
	const sender_list *hits = &state->hits.frame.ipi.isolated_hits;
	struct table tables[] = {
		ipi_report_hits(hits->v, hits->n),
		ipi_report_senders(frame),
		ipi_report_cpus(frame),
		ipi_report_handlers(frame, &ui->scratch),
		ipi_report_receivers(frame, &ui->scratch),
	};
	int first = !hits->n, count = (int)COUNT_OF(tables) - first;

	for (int i = 0; i < count && box.height >= (i ? 4 : 2); i++) {
		const struct table *table = &tables[first + (state->pane + i) % count];
		int fair = MAX(i ? 5 : 7, box.height / (count - i));
		struct box part =
			box_take(&box, box.height - fair < 4 ? MIN((int)table->rows + 2, box.height)
							     : MIN((int)table->rows + 2, fair));
		struct pen title = box_line(&part);
		int more = draw_table(&part, table, i ? NULL : &state->scroll);

		pen_printf(&title, ROLE_TITLE, " %s", table->title);
		if (more)
			pen_printf(&title, ROLE_FAINT, "  (%d more%s)", more, i ? "" : ": PgDn");
	}
}

/* Only the senders of the row of noise that the user has come from. */
static void draw_sought(struct ipi_state *state, struct ui *ui, struct box box)
{
	struct noise_cause cause = NOISE_CAUSE(NOISE_IPI, ui->sought.name);
	struct frame frame = ui->frame;
	struct pen title = box_line(&box);

	cause.reason = ui->sought.reason;
	frame.ipi.senders_rest = 0;
	list_detach(&ui->scratch, &frame.ipi.senders);
	list_keep(sender, &frame.ipi.senders, noise_was_sent_by(&cause, ui->sought.to, sender));

	struct table table = ipi_report_senders(&frame);

	pen_printf(&title, ROLE_TITLE, " Senders of %s", noise_cause_in_words(&cause).s);
	if (ui->sought.to != NONE)
		pen_printf(&title, ROLE_TITLE, " to cpu%d", ui->sought.to);
	pen_text(&title, ROLE_FAINT, "  (Esc: back to Noise; =: all tables)");
	draw_table(&box, &table, &state->scroll);
	if (!table.rows)
		box_paragraph(&box, ROLE_PLAIN, 2, " ",
			      "None is listed in this frame; a shows the totals");
}

static void draw(void *self, struct ui *ui, struct box box)
{
	const char *why = ui->header->header.features[FEATURE_IPI_RAISE].why;
	struct ipi_state *state = self;

	state->map.height = 0;
	if (ui->frame.ipi.flows.unknown)
		box_paragraph(&box, ROLE_NOTICE, 3,
			      " No senders: ", why ? why : "they were not measured");
	else
		draw_top(state, ui, &box);
	if (ui->sought.set)
		draw_sought(state, ui, box);
	else
		draw_tables(state, ui, box);
}

static void zoom_in(struct ipi_state *state)
{
	if (state->cursor.extent > 1 && state->depth < (int)COUNT_OF(state->zoom)) {
		state->zoom[state->depth++] = state->cursor;
		state->row = state->column = 0;
	}
}

static bool act(void *self, struct ui *ui, enum action_id action)
{
	const struct frame *frame = &ui->shown->frame;
	struct ipi_state *state = self;

	if (ui->sought.set && (action == DO_BACK || action == DO_CLEAR || action == DO_NEXT_PANE)) {
		ui->sought.set = false;
		if (action == DO_BACK)
			ui_go_to_tab(ui, VIEW_NOISE);
		return true;
	}
	switch (action) {
	case DO_UP:
	case DO_DOWN:
		state->row += action == DO_UP ? -1 : 1;
		break;
	case DO_LEFT:
	case DO_RIGHT:
		state->column += action == DO_LEFT ? -1 : 1;
		break;
	case DO_ZOOM_IN:
		zoom_in(state);
		break;
	case DO_ZOOM_OUT:
		if (!state->depth)
			return false;
		state->depth--;
		break;
	case DO_ENTER:
		requests_ipi_filter(ui, range(state->cursor.from, state->cursor.extent, frame).s,
				    range(state->cursor.to, state->cursor.extent, frame).s,
				    ui->requests.settings.reasons);
		break;
	case DO_CLEAR:
	case DO_BACK:
		return requests_clear_ipi_filter(ui);
	case DO_STACKS: /* those of all the senders that are listed here */
		ui->subject = NO_SUBJECT;
		return false;
	case DO_CLEAR_HITS:
		forget(state);
		break;
	case DO_NEXT_PANE:
		state->pane = (state->pane + 1) % 20; /* a multiple of both numbers of tables */
		state->scroll.top = 0;
		break;
	default:
		return scroll_act(&state->scroll, action);
	}
	return true;
}

/* A second click on a cell narrows the IPI filter to it. */
static enum action_id click(void *self, struct ui *ui, int y, int x)
{
	struct ipi_state *state = self;

	if (!box_has(state->map, y, x))
		return DO_NOTHING;

	int row = y - state->map.y, column = (x - state->map.x) / state->cell_width;
	bool again = row == state->row && column == state->column;

	state->row = row;
	state->column = column;
	return again ? DO_ENTER : DO_NOTHING;
}

static void open_view(void *self)
{
	((struct ipi_state *)self)->scroll.selected = NONE;
}

static void show(void *self, struct ui *ui, bool in_sight)
{
	((struct ipi_state *)self)->scroll.top = 0;
	ui->sought.set &= in_sight;
}

static const struct binding keys[] = {
	{ DO_ENTER, { ENTER_KEYS }, "narrow to the selected cell", "Narrow" },
	{ DO_CLEAR, { '=' }, "clear the IPI filter", "Clear" },
	{ DO_ZOOM_IN, { 'i' }, "zoom into the map", "Zoom" },
	{ DO_ZOOM_OUT, { 'o' }, "zoom out of the map", "Zoom" },
	{ DO_NEXT_PANE, { 'v' }, "next table to the top", "Next table" },
	{ DO_CLEAR_HITS, { 'x' }, "clear hits on isolated CPUs" },
	{ 0 },
};

const struct view ipis_view = {
	.title = "IPI",
	.key = '3',
	.question = "Who sends the IPIs?",
	.stacks_of = STACKS_OF_IPI,
	.keys = keys,
	.bar = ACTIONS(DO_ENTER, DO_ZOOM_IN, DO_ZOOM_OUT, DO_NEXT_PANE, DO_STACKS, DO_IPI_FILTER,
		       DO_CLEAR),
	.terms = terms,
	.size = sizeof(struct ipi_state),
	.open = open_view,
	.take = take,
	.forget = forget,
	.show = show,
	.draw = draw,
	.act = act,
	.click = click,
	.alert = alert,
};
