/* The Drops view: every trace buffer and what it has lost, or after Enter one of them in detail. */
#include "report/rings.h"
#include "ui/requests.h"
#include "ui/view.h"

struct drops_state {
	struct strips strips;
	struct scroll scroll; /* of the rings */
	bool open;
	struct scroll parts; /* of the open ring's CPUs and events, which move together */
};

static const struct term terms[] = {
	{ "KIND",
	  "every trace buffer on the machine: our own, perf's by process, ftrace's and BPF's" },
	{ "PID NAME", "who holds it" },
	{ "SIZE FILL%", "of all its buffers; the fullest of them" },
	{ "BYTE/s EVENT/s", "offered to it" },
	{ "DROP/s DROPPED",
	  "refused for lack of room, by the ring's own counter: now, and in all" },
	{ "OVER/s OVERWRITTEN", "normal for a flight recorder, and a hole for a live reader" },
	{ "LOST%", "dropped and overwritten, of those offered" },
	{ "NOW<",
	  "a mark a frame, the latest first: . none, : some, + 100/s, * 10k/s, # 1M/s, - unknown" },
	{ "EVENT HIT/s",
	  "after Enter: how often a perf event fired, whether or not it was recorded" },
	{ "SILENCE", "the longest time with no hit" },
	{ "dash in a row",
	  "that kind of ring does not count this; the line below the table says more" },
	{ 0 },
};

static void draw_note(struct box *box, const struct ring *ring)
{
	box_paragraph(box, ring->advice ? ROLE_WARNING : ROLE_PLAIN, 2, " ",
		      ring_report_note(ring).s);
}

/* Both tables scroll with one position, which goes as far as the longer one allows. */
static void draw_ring(struct drops_state *state, struct ui *ui, struct box box,
		      const struct ring *ring)
{
	const struct frame *frame = &ui->frame;
	struct table events = ring_report_events(frame, ring, &state->strips, &ui->scratch);
	struct table cpus = ring_report_cpus(frame, ring);
	struct scroll follower = state->parts;

	draw_note(&box, ring);
	if (events.rows) {
		struct box top =
			box_take(&box, MIN((int)events.rows + 1,
					   MAX(box.height / 2, box.height - (int)cpus.rows - 1)));

		draw_table(&top, &events, &follower);
	}
	if (cpus.rows)
		draw_table(&box, &cpus, &state->parts);
	else
		box_paragraph(&box, ROLE_FAINT, 1, " ", "All CPUs share this one buffer");
	state->parts.top = MAX(state->parts.top, events.rows ? follower.top : 0);
}

/* Below the table come the selected ring's note, and those of any others that are losing. */
static void draw(void *self, struct ui *ui, struct box box)
{
	const struct frame *frame = &ui->frame;
	struct drops_state *state = self;
	struct table rings = ring_report_rings(frame, &state->strips);
	uint64_t before = state->scroll.kept;
	bool losing;

	scroll_follow(&state->scroll, &rings);

	const struct ring *selected = rings.rows ? &frame->rings.v[state->scroll.selected] : NULL;

	state->open &= selected && state->scroll.kept == before; /* or that ring has gone */
	if (selected && state->open) {
		draw_ring(state, ui, box, selected);
		return;
	}

	struct box top = box_take(&box, MIN((int)rings.rows + 2, MAX(3, box.height - 9)));
	struct line loss = ring_report_loss(frame, &losing);

	draw_table(&top, &rings, &state->scroll);
	if (selected)
		draw_note(&box, selected);
	list_each(ring, &frame->rings)
		if (ring != selected && ring->advice && box.height > 6)
			draw_note(&box, ring);
	box_line(&box);
	box_paragraph(&box, losing ? ROLE_WARNING : ROLE_PLAIN, 3, " ", loss.s);
	box_paragraph(&box, ROLE_NOTICE, 4, " ", ring_report_limits(&ui->header->header).s);
}

static bool act(void *self, struct ui *ui, enum action_id action)
{
	struct drops_state *state = self;

	if (action == DO_ENTER || (action == DO_BACK && state->open)) {
		state->open = action == DO_ENTER && !state->open;
		state->parts.top = 0;
		return true;
	}
	return scroll_act(state->open ? &state->parts : &state->scroll, action);
}

static enum action_id click(void *self, struct ui *ui, int y, int x)
{
	struct drops_state *state = self;

	return state->open ? DO_NOTHING : scroll_click(&state->scroll, y, x);
}

static void open_view(void *self)
{
	struct drops_state *state = self;

	state->scroll.keeps_first = true;
	state->parts.selected = NONE;
}

static void take(void *self, const struct ui *ui, struct message *message)
{
	if (message->type == MSG_FRAME)
		strips_add(&((struct drops_state *)self)->strips, &message->frame);
}

static void forget(void *self)
{
	strips_free(&((struct drops_state *)self)->strips);
}

/* Only this view shows the IPIs that /proc/interrupts has and we lack, so only it pays for that. */
static void show(void *self, struct ui *ui, bool in_sight)
{
	struct settings *settings = &ui->requests.settings;

	((struct drops_state *)self)->open = false;
	if (ui_is_replay(ui) || settings->audit == in_sight)
		return;
	settings->audit = in_sight;
	requests_send(ui, (struct request){ .op = OP_AUDIT, .settings = *settings }, NULL);
}

static const char *label(const void *self, const struct ui *ui, enum action_id action)
{
	return action == DO_ENTER && ((const struct drops_state *)self)->open ? "Back" : NULL;
}

static const struct binding keys[] = {
	{ DO_ENTER, { ENTER_KEYS }, "details of the selected ring", "Details" },
	{ 0 },
};

const struct view drops_view = {
	.title = "Drops",
	.key = '5',
	.question = "Is a trace losing events?",
	.keys = keys,
	.bar = ACTIONS(DO_ENTER, DO_STREAM, DO_RING_SIZE, DO_TOTALS),
	.terms = terms,
	.size = sizeof(struct drops_state),
	.open = open_view,
	.take = take,
	.forget = forget,
	.show = show,
	.draw = draw,
	.act = act,
	.label = label,
	.click = click,
};
