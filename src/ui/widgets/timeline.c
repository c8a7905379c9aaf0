#include "ui/widgets/timeline.h"

#include "ui/widgets/graph.h"

#define SCALE_WIDTH 10 /* " CPUs busy" */

struct run_part timeline_part_at(struct box strip, int x)
{
	return (struct run_part){ (double)(x - strip.x) / strip.width,
				  (double)(x - strip.x + 1) / strip.width };
}

static int column_of(struct box strip, double share)
{
	return strip.x + (int)CLAMP(share * strip.width, 0, strip.width - 1);
}

/* One column, as it is drawn. */
struct timeline_cell {
	const char *load, *mark; /* the second may be NULL */
	enum role load_role, mark_role;
	double level;
};

/* A frame that is wider than a column has its mark in the middle one alone. */
static void choose_mark(struct timeline_cell *cell, struct box strip, int x,
			const struct timeline *timeline, const struct spot *spot)
{
	double middle =
		timeline->known * ((double)spot->marked_frame + 0.5) / (double)timeline->frames;
	bool is_wide = (double)timeline->frames < timeline->known * strip.width;

	if (!spot->marks || (is_wide && column_of(strip, middle) != x))
		return;
	cell->mark = spot->marks & SPOT_TRIGGER ? "!" : spot->marks & SPOT_DROP ? "d" : "s";
	cell->mark_role = spot->marks == SPOT_SWITCH ? ROLE_NOTICE : ROLE_WARNING;
}

static struct timeline_cell cell_at(struct box strip, int x, const struct timeline *timeline,
				    const struct status *status, double top)
{
	struct run_part part = timeline_part_at(strip, x);
	struct timeline_cell cell = { .load = "?", .load_role = ROLE_FAINT };
	struct spot spot;

	if (timeline_part(timeline, part.from, part.to, &spot)) {
		cell.load = isnan(spot.load) ? "-" : NULL;
		cell.load_role = isnan(spot.load) ? ROLE_FAINT : ROLE_COOL;
		cell.level = spot.load / top;
		choose_mark(&cell, strip, x, timeline, &spot);
	}
	for (int i = 0; i < status->marked; i++) {
		if (column_of(strip, status->ends[i].at) == x) {
			cell.mark = i ? "]" : "[";
			cell.mark_role = ROLE_KEY;
		}
	}
	if (status->marked == 2 && x > column_of(strip, status->ends[0].at) &&
	    x < column_of(strip, status->ends[1].at))
		cell.load_role = ROLE_WARM;
	if (column_of(strip, status->at) == x) {
		cell.mark = cell.mark ? cell.mark : strip.height > 1 ? "^" : "|";
		cell.mark_role = ROLE_SELECTED;
	}
	return cell;
}

/* The lowest line always shows something, so that an idle time differs from none. */
static void draw_column(struct box strip, int x, const struct timeline_cell *cell)
{
	int levels = MAX(1, strip.height - 1);

	for (int line = 0; line < strip.height; line++) {
		struct pen pen = { strip.theme, strip.y + line, x, x + 1 };
		int above_lowest = levels - 1 - line;
		double share = cell->level * levels - above_lowest;

		if (cell->mark && line == strip.height - 1)
			pen_text(&pen, cell->mark_role, cell->mark);
		else if (cell->load && !above_lowest)
			pen_text(&pen, cell->load_role, cell->load);
		else if (!cell->load && above_lowest >= 0)
			pen_text(&pen, cell->load_role,
				 glyph_level(above_lowest ? share : fmax(share, 1 / 8.0)));
	}
}

struct box timeline_draw(struct box box, const struct timeline *timeline,
			 const struct status *status)
{
	double top = fmax(timeline_top(timeline), 0.1);

	box_take_left(&box, 1);

	struct box strip = box_take_left(&box, box.width - SCALE_WIDTH - 1);
	struct pen scale = box_line(&box), legend = box_line(&box);

	for (int x = strip.x; x < strip.x + strip.width; x++) {
		struct timeline_cell cell = cell_at(strip, x, timeline, status, top);

		draw_column(strip, x, &cell);
	}
	if (!isnan(timeline_top(timeline)))
		pen_printf(&scale, ROLE_FAINT, " peak %s", brief_percent(top).s);
	pen_text(&legend, ROLE_FAINT, " CPUs busy");
	return strip;
}
