#include "ui/state.h"

static const struct ring *selected_ring(const struct ui *ui)
{
	list_each(ring, &ui->frame.rings)
		if (!strcmp(ring->id, ui->drops.id))
			return ring;
	return NULL;
}

static void draw_note(struct box *box, const struct ring *ring)
{
	box_paragraph(box, ring->advice ? ROLE_WARNING : ROLE_PLAIN, 2, " ",
		      ring_report_note(ring).s);
}

static void draw_ring(struct ui *ui, struct box box, const struct ring *ring)
{
	const struct frame *frame = &ui->frame;
	struct table events = ring_report_events(frame, ring, &ui->drops.strips, &ui->scratch);
	struct table cpus = ring_report_cpus(frame, ring);
	struct scroll follower = ui->lower;

	draw_note(&box, ring);
	if (events.rows) {
		struct box top =
			box_take(&box, MIN((int)events.rows + 1,
					   MAX(box.height / 2, box.height - (int)cpus.rows - 1)));

		draw_table(&top, &events, &follower);
	}
	if (cpus.rows)
		draw_table(&box, &cpus, &ui->lower);
	else
		box_paragraph(&box, ROLE_FAINT, 1, " ", "All CPUs share this one buffer");
	ui->lower.top = MAX(ui->lower.top, events.rows ? follower.top : 0);
}

static void draw(struct ui *ui, struct box box)
{
	const struct frame *frame = &ui->frame;
	const struct ring *selected = selected_ring(ui);
	struct table rings = ring_report_rings(frame, &ui->drops.strips);
	struct drops_state *state = &ui->drops;
	bool losing;

	state->open &= selected != NULL;
	if (selected && state->open) {
		draw_ring(ui, box, selected);
		return;
	}
	if (selected)
		state->scroll.selected = (int)(selected - frame->rings.v);

	struct box top = box_take(&box, MIN((int)rings.rows + 2, MAX(3, box.height - 9)));
	struct line loss = ring_report_loss(frame, &losing);

	draw_table(&top, &rings, &state->scroll);
	selected = rings.rows ? &frame->rings.v[state->scroll.selected] : NULL;
	text_copy(state->id, sizeof(state->id), selected ? selected->id : "");
	if (selected)
		draw_note(&box, selected);
	list_each(ring, &frame->rings)
		if (ring != selected && ring->advice && box.height > 6)
			draw_note(&box, ring);
	box_line(&box);
	box_paragraph(&box, losing ? ROLE_WARNING : ROLE_PLAIN, 3, " ", loss.s);
	box_paragraph(&box, ROLE_NOTICE, 4, " ", ring_report_limits(&ui->header->header).s);
}

static bool act(struct ui *ui, enum action_id action)
{
	struct drops_state *state = &ui->drops;
	struct scroll *scroll = state->open ? &ui->lower : &state->scroll;
	int rows = screen_movement(action, scroll);

	scroll_by(scroll, rows);
	if (rows && !state->open)
		state->id[0] = 0;
	if (action == DO_ENTER || action == DO_BACK) {
		state->open = action == DO_ENTER && !state->open;
		ui->lower.top = 0;
	}
	return rows || action == DO_ENTER || action == DO_BACK;
}

const struct view drops_view = {
	"Drops",     "F1 Help  Enter Details  Esc Back  E Stream  b Ring size  q Quit  ",
	drops_terms, draw,
	act,
};
