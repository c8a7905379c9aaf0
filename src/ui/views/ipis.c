#include "ui/state.h"

#define FLOWS_WIDTH 27
#define LABEL_WIDTH 11

void ipi_clear_hits(struct ipi_state *state)
{
	arena_free(&state->strings);
	state->hits_kept = state->hit_count = 0;
}

void ipi_take_hits(struct ipi_state *state, const struct frame *frame)
{
	size_t added = MIN(frame->ipi.isolated_hits.n, HITS_MAX);
	size_t kept = MIN(state->hits_kept, HITS_MAX - added);
	struct arena strings = { 0 };

	if (!added)
		return;
	memmove(state->hits, state->hits + state->hits_kept - kept, kept * sizeof(struct sender));
	memcpy(state->hits + kept, frame->ipi.isolated_hits.v, added * sizeof(struct sender));
	state->hits_kept = kept + added;
	state->hit_count += added + frame->ipi.isolated_hits_rest;
	for (struct sender *hit = state->hits; hit < state->hits + state->hits_kept; hit++) {
		hit->comm = arena_strdup(&strings, hit->comm);
		hit->function = arena_strdup(&strings, hit->function);
		hit->callsite = arena_strdup(&strings, hit->callsite);
	}
	arena_free(&state->strings);
	state->strings = strings;
}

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

static void draw_heat(struct ui *ui, struct box box, const struct heat *heat, int width)
{
	const struct frame *frame = &ui->frame;
	struct ipi_state *state = &ui->ipi;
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

static void draw_top(struct ui *ui, struct box *box)
{
	const struct frame *frame = &ui->frame;
	struct heat *heat = arena_alloc(&ui->scratch, sizeof(*heat));
	int side = box->width >= 60 ? FLOWS_WIDTH : 0, across = box->width - side - LABEL_WIDTH - 1;
	struct table flows = ipi_report_flows(frame);
	struct ipi_state *state = &ui->ipi;

	heat_build(heat, frame, state->depth ? state->zoom[state->depth - 1] : heat_whole(frame),
		   MIN(box->height * 3 / 5, across / 2));
	state->row = CLAMP(state->row, 0, heat->cells - 1);
	state->column = CLAMP(state->column, 0, heat->cells - 1);
	state->cursor = heat_cell(heat, state->row, state->column);

	struct box top = box_take(box, 1 + MAX(heat->cells, MIN(box->height / 6, 8)));

	draw_heat(ui, box_take_left(&top, top.width - side - 1), heat,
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
	if (state->hit_count)
		pen_printf(&pen, ROLE_WARNING, "   %llu hits on isolated CPUs",
			   (unsigned long long)state->hit_count);
}

/* As many tables as fit, from the chosen one on. Each leaves some room for those after it. */
static void draw_tables(struct ui *ui, struct box box)
{
	const struct frame *frame = &ui->frame;
	struct table tables[] = {
		ipi_report_hits(ui->ipi.hits, ui->ipi.hits_kept),
		ipi_report_senders(frame),
		ipi_report_cpus(frame),
		ipi_report_handlers(frame, &ui->scratch),
		ipi_report_receivers(frame, &ui->scratch),
	};
	int first = !ui->ipi.hits_kept, count = (int)COUNT_OF(tables) - first;

	for (int i = 0; i < count && box.height >= (i ? 4 : 2); i++) {
		const struct table *table = &tables[first + (ui->ipi.pane + i) % count];
		int fair = MAX(i ? 5 : 7, box.height / (count - i));
		struct box part =
			box_take(&box, box.height - fair < 4 ? MIN((int)table->rows + 2, box.height)
							     : MIN((int)table->rows + 2, fair));
		struct pen title = box_line(&part);
		int more = draw_table(&part, table, i ? NULL : &ui->lower);

		pen_printf(&title, ROLE_TITLE, " %s", table->title);
		if (more)
			pen_printf(&title, ROLE_FAINT, "  (%d more%s)", more, i ? "" : ": PgDn");
	}
}

static void draw(struct ui *ui, struct box box)
{
	const char *why = ui->header->header.features[FEATURE_IPI_RAISE].why;

	if (ui->frame.ipi.flows.unknown)
		box_paragraph(&box, ROLE_NOTICE, 3,
			      " No senders: ", why ? why : "they were not measured");
	else
		draw_top(ui, &box);
	draw_tables(ui, box);
}

static void zoom_in(struct ipi_state *state)
{
	if (state->cursor.extent > 1 && state->depth < (int)COUNT_OF(state->zoom)) {
		state->zoom[state->depth++] = state->cursor;
		state->row = state->column = 0;
	}
}

static bool act(struct ui *ui, enum action_id action)
{
	const struct frame *frame = &ui->shown->frame;
	struct ipi_state *state = &ui->ipi;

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
		state->depth -= state->depth > 0;
		break;
	case DO_ENTER:
		measuring_filter(ui, range(state->cursor.from, state->cursor.extent, frame).s,
				 range(state->cursor.to, state->cursor.extent, frame).s,
				 ui->requests.settings.reasons);
		break;
	case DO_CLEAR:
	case DO_BACK:
		measuring_clear_filter(ui);
		break;
	case DO_CLEAR_HITS:
		ipi_clear_hits(state);
		break;
	case DO_PANE:
		state->pane = (state->pane + 1) % 20; /* a multiple of both numbers of tables */
		ui->lower.top = 0;
		break;
	default:
		scroll_by(&ui->lower, screen_movement(action, &ui->lower));
		return screen_movement(action, &ui->lower);
	}
	return true;
}

const struct view ipi_view = {
	"IPI",	   "F1 Help  Enter Narrow  I Filter  = Clear  i/o Zoom  v Next table  q Quit  ",
	ipi_terms, draw,
	act,
};
