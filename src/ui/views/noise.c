/* The Noise view: what takes each CPU from its task, the worst moments, and who suffers them. */
#include "base/cpuset.h"
#include "model/sum.h"
#include "report/noise.h"
#include "ui/requests.h"
#include "ui/view.h"
#include "ui/widgets/noise_map.h"

#define HIST_WIDTH 38
#define TABLE_WIDTH 100 /* with as much beside the histogram, both show */

/* What has the keys, below the CPUs. */
enum { PANE_CAUSES, PANE_HISTOGRAM, PANE_WORST, PANE_VICTIMS, PANE_COUNT };

struct noise_state {
	struct subject subject;
	char comm[COMM_SIZE];	 /* of a subject that is a task */
	struct frame_sum totals; /* of the noise alone; the worst moments always come from here */
	int pane;
	struct scroll scrolls[PANE_COUNT], cpus;
	struct noise_map map; /* in place of the table of CPUs, if it has cells */
	uint64_t row;	 /* the identity of the selected cause, or 0 for the one that is there */
	int pointed_cpu; /* by a click */
	struct thread victim; /* of the selected moment or victim, as it was last drawn */
};

static const struct term terms[] = {
	{ "LOST%",
	  "of one CPU's time, from a handler's entry to its exit, net of whatever nested in "
	  "it; so the rows add up" },
	{ "IDLE", "the part of LOST% in which no task was running or had been preempted" },
	{ "PER SEC MAX", "how often it came, and the longest; the strip is its histogram" },
	{ "irq nmi", "a device's interrupt; an NMI, by its handler. A threaded handler is a task" },
	{ "timer", "a timer interrupt, under the function that ran longest in it" },
	{ "ipi", "likewise an IPI; Enter goes to its senders" },
	{ "softirq work", "a softirq by its kind, and a kworker's work item by its function" },
	{ "task", "it had the CPU while a task that was preempted there could have run. The delay "
		  "after a wake-up is in the Waits view" },
	{ "steal",
	  "the hypervisor's, from /proc/stat, in steps of 10 ms. It has no victim, and can "
	  "lie within other rows" },
	{ "worst moments",
	  "from when a task lost its CPU until it had it back, since the start or z; "
	  "steps are in the order in which they began" },
	{ "not seen", "the cost of entering and leaving an interrupt, which on a virtual machine "
		      "is most of it; firmware, such as an SMI; a hypervisor's own interrupts, "
		      "such as Hyper-V's timer; and cold caches afterwards" },
	{ 0 },
};

static struct subject subject(const void *self, const struct ui *ui)
{
	return ((const struct noise_state *)self)->subject;
}

static void choose(struct noise_state *state, struct ui *ui, struct subject chosen,
		   const char *comm)
{
	if (chosen.pid != NONE || state->subject.pid != NONE) {
		ui->follow = chosen.pid != NONE;
		ui->selected = ui->follow ? chosen : NO_SUBJECT;
	}
	state->subject = chosen;
	text_copy(state->comm, sizeof(state->comm), comm);
	state->row = 0;
	for (int pane = 0; pane < PANE_COUNT; pane++)
		state->scrolls[pane] =
			(struct scroll){ .selected = pane == PANE_HISTOGRAM ? NONE : 0 };
}

static void choose_cpu(struct noise_state *state, struct ui *ui, int cpu)
{
	choose(state, ui, (struct subject){ NONE, NONE, cpu }, "");
}

/* It is good until the next drawing is done. */
static const struct noise_picture *picture_of(const struct noise_state *state, struct ui *ui)
{
	struct frame *frame = arena_copy(&ui->scratch, &ui->shown->frame, sizeof(*frame));
	const struct frame *totals = &state->totals.frame;

	if (ui->totals && state->totals.has_parts) {
		frame->noise = totals->noise;
		frame->seconds = totals->seconds;
		frame->loss = totals->loss;
		frame->ipi.senders = totals->ipi.senders;
	} else if (frame->noise.known) {
		frame->noise.worst = totals->noise.worst;
	}
	return noise_picture_of(frame, state->subject, &ui->show.listing.filter, &ui->scratch);
}

static const char *why_empty(const struct ui *ui)
{
	const char *missing = ui->header->header.features[FEATURE_NOISE].why;

	if (ui_is_replay(ui))
		return "This part of the recording has no noise. That is recorded with --noise, or "
		       "once "
		       "this view has been opened";
	if (missing)
		return missing;
	return ui->requests.settings.noise ? "The first noise comes with the next frame"
					   : "Noise is not being gathered; X starts that";
}

/* The sentence is of the chosen CPU, or else of the isolated one that has lost the most. */
static const char *advice_of(struct ui *ui, const struct noise_picture *picture)
{
	const struct header *header = &ui->header->header;
	struct cpuset isolated = { 0 };
	const struct cpu_noise *worst = NULL;

	list_each(info, &header->cpus)
		if (info->isolated || info->nohz_full)
			cpuset_add(&isolated, info->cpu);
	list_each(cpu, &picture->cpus)
		if (cpuset_has(&isolated, cpu->cpu) && (!worst || cpu->ns > worst->ns))
			worst = cpu;
	if (picture->subject.cpu != NONE)
		worst = picture->worst_cpu;
	return worst && !picture->of_tasks ? noise_advice(picture, header, worst->cpu, &ui->scratch)
					   : NULL;
}

static void draw_head(const struct noise_state *state, struct ui *ui, struct box *box,
		      const struct noise_picture *picture)
{
	struct thread task = { .tid = state->subject.tid == NONE ? state->subject.pid
								 : state->subject.tid };
	const char *advice = advice_of(ui, picture);

	text_copy(task.comm, sizeof(task.comm), state->comm);
	box_paragraph(box, ROLE_TITLE, 1, " ",
		      noise_headline(picture, task.tid == NONE ? "The listed tasks"
							       : noise_thread_in_words(&task).s)
			      .s);
	if (advice && box->height > 8)
		box_paragraph(box, ROLE_NOTICE, box->height > 14 ? 4 : 2, " ", advice);
}

/* Takes its lines off the bottom of the box. */
static void draw_foot(struct box *box, const struct noise_picture *picture)
{
	struct line losses = noise_losses(picture);
	int loss_lines = !losses.s[0] ? 0 : text_width(losses.s) + 3 <= box->width ? 1 : 2;
	struct box foot = *box;

	if (box->height < 8)
		return;
	*box = box_take(&foot, foot.height - 1 - loss_lines);
	box_paragraph(&foot, ROLE_WARNING, loss_lines, " ! ", losses.s);
	box_paragraph(&foot, ROLE_FAINT, 1, " ", NOISE_BLIND_SPOTS);
}

/* A row for each CPU while they fit in a third of the room, and else the map. */
static void draw_cpus(struct noise_state *state, struct ui *ui, struct box *box,
		      const struct noise_picture *picture)
{
	struct table table = noise_report_cpus(picture, &ui->header->header, &ui->scratch);
	int room = box->height / 3;

	state->map = (struct noise_map){ .span = 1 };
	state->cpus = (struct scroll){ .selected = NONE };
	if (picture->subject.pid != NONE || room < 3)
		return;
	if ((int)table.rows >= room) {
		noise_map_draw(&state->map, picture, box_take(box, MIN(room + 1, 14)),
			       &ui->scratch);
		return;
	}

	struct box part = box_take(box, (int)table.rows + 1);

	state->cpus.selected = noise_map_cell(&state->map, picture, picture->subject.cpu);
	draw_table(&part, &table, &state->cpus);
}

static uint64_t identity_of(const struct noise_row *row)
{
	return (noise_cause_key(&row->cause) * 31 + (uint64_t)row->cpu) | 1;
}

/* Rows change places, so the selection is found again by its cause each time. */
static const struct noise_row *selected_row(struct noise_state *state,
					    const struct noise_picture *picture)
{
	struct scroll *scroll = &state->scrolls[PANE_CAUSES];

	if (!picture->rows.n)
		return NULL;
	list_each(row, &picture->rows)
		if (identity_of(row) == state->row)
			scroll->selected = (int)(row - picture->rows.v);
	scroll->selected = CLAMP(scroll->selected, 0, (int)picture->rows.n - 1);

	const struct noise_row *row = &picture->rows.v[scroll->selected];

	state->row = scroll->selected || state->pane == PANE_HISTOGRAM ? identity_of(row) : 0;
	return row;
}

static void draw_histogram(struct noise_state *state, struct ui *ui, struct box box,
			   const struct noise_row *row)
{
	struct table table = noise_report_histogram(row, &ui->scratch);

	if (row)
		box_paragraph(&box, ROLE_TITLE, 1,
			      " Lengths: ", noise_cause_in_words(&row->cause).s);
	draw_table(&box, &table, &state->scrolls[PANE_HISTOGRAM]);
}

static void draw_worst_title(const struct noise_state *state, struct box *box, const char *hint)
{
	struct pen pen = box_line(box);

	pen_printf(&pen, ROLE_TITLE, " Worst moments of %.0f s", state->totals.frame.seconds);
	pen_text(&pen, ROLE_FAINT, hint);
}

static void draw_causes(struct noise_state *state, struct ui *ui, struct box box,
			const struct noise_picture *picture)
{
	const struct noise_row *row = selected_row(state, picture);
	struct table causes = noise_report_causes(picture);
	struct table worst = noise_report_worst(picture, box.width, &ui->scratch);
	struct box top =
		box_take(&box, box.height < 10 ? box.height : box.height - 2 - box.height / 5);

	if (top.width > TABLE_WIDTH + HIST_WIDTH) {
		struct box left = box_take_left(&top, top.width - HIST_WIDTH - 1);

		box_take_left(&top, 1);
		draw_histogram(state, ui, top, row);
		top = left;
	}
	draw_table(&top, &causes, &state->scrolls[PANE_CAUSES]);
	draw_worst_title(state, &box, "  (v v: all of them)");
	draw_table(&box, &worst, NULL);
}

/* The selected moment is told in full below the table. */
static void draw_worst(struct noise_state *state, struct ui *ui, struct box box,
		       const struct noise_picture *picture)
{
	struct table table = noise_report_worst(picture, box.width, &ui->scratch);
	struct scroll *scroll = &state->scrolls[PANE_WORST];
	struct box top = box_take(&box, box.height < 9 ? box.height : box.height - 4);

	draw_worst_title(state, &top, "");
	draw_table(&top, &table, scroll);
	if (!picture->worst.n) {
		box_paragraph(&top, ROLE_PLAIN, 1, " ", "None has been kept");
		return;
	}

	const struct disturbance *selected =
		&picture->worst.v[CLAMP(scroll->selected, 0, (int)picture->worst.n - 1)];

	state->victim = selected->victim;
	box_paragraph(&box, ROLE_NOTICE, 4, " ",
		      arena_printf(&ui->scratch, "At %s, from %s: %s",
				   noise_time_of(selected, picture->frame, true).s,
				   noise_thread_in_words(&selected->victim).s,
				   noise_chain(selected, CELL_SIZE - 1).s));
}

static void draw_victims(struct noise_state *state, struct box box,
			 const struct noise_picture *picture)
{
	struct table table = noise_report_victims(picture);
	struct scroll *scroll = &state->scrolls[PANE_VICTIMS];

	box_paragraph(&box, ROLE_TITLE, 1, " ", table.title);
	draw_table(&box, &table, scroll);
	if (picture->victims.n)
		state->victim =
			picture->victims.v[CLAMP(scroll->selected, 0, (int)picture->victims.n - 1)]
				.victim;
}

static void draw(void *self, struct ui *ui, struct box box)
{
	struct noise_state *state = self;
	const struct noise_picture *picture = picture_of(state, ui);

	state->victim = (struct thread){ NONE, NONE };
	if (!picture->frame->noise.known) {
		box_paragraph(&box, ROLE_PLAIN, 3, " ", why_empty(ui));
		return;
	}
	draw_head(state, ui, &box, picture);
	draw_foot(&box, picture);
	draw_cpus(state, ui, &box, picture);
	if (state->pane == PANE_CAUSES)
		draw_causes(state, ui, box, picture);
	else if (state->pane == PANE_HISTOGRAM)
		draw_histogram(state, ui, box, selected_row(state, picture));
	else if (state->pane == PANE_WORST)
		draw_worst(state, ui, box, picture);
	else
		draw_victims(state, box, picture);
}

/* From an IPI to its senders, from a moment or a victim to that task, and else to the row's CPU. */
static void go_on(struct noise_state *state, struct ui *ui)
{
	const struct noise_row *row = selected_row(state, picture_of(state, ui));
	struct thread victim = state->victim;

	if (state->pane >= PANE_WORST && (victim.pid == NONE || victim.tid == NONE)) {
		ui_note(ui, ROLE_NOTICE, "That row is no single task's, so there is none to go to");
	} else if (state->pane >= PANE_WORST) {
		choose(state, ui, (struct subject){ victim.pid, victim.tid, NONE }, victim.comm);
		state->pane = PANE_CAUSES;
	} else if (row && row->cause.kind == NOISE_IPI) {
		ui->sought = (struct sought_ipi){ .set = true,
						  .to = row->cpu,
						  .reason = row->cause.reason };
		text_copy(ui->sought.name, sizeof(ui->sought.name), row->cause.name);
		ui_go_to_tab(ui, VIEW_IPI);
	} else if (row && row->cpu != state->subject.cpu) {
		choose_cpu(state, ui, row->cpu);
	} else {
		state->pane = state->pane == PANE_CAUSES ? PANE_HISTOGRAM : PANE_CAUSES;
	}
}

/* All CPUs together lie before the first and after the last. */
static void move_cpu(struct noise_state *state, struct ui *ui, int step)
{
	const struct noise_picture *picture = picture_of(state, ui);
	int cell = noise_map_cell(&state->map, picture, state->subject.cpu);

	if (cell == NONE && step < 0)
		cell = howmany((int)picture->cpus.n, state->map.span);
	choose_cpu(state, ui, noise_map_cpu(&state->map, picture, cell + step));
}

static bool accept_cpu(void *self, struct ui *ui, const char *text, struct error *error)
{
	struct cpuset set;

	if (!cpuset_parse(&set, text, error))
		return false;

	int cpu = cpuset_next(&set, 0);

	if (cpuset_count(&set) > 1 || (cpu >= 0 && !frame_cpu(&ui->shown->frame, cpu)))
		return fail(error,
			    "Give the number of one of this machine's CPUs, or nothing for all");
	choose_cpu(self, ui, cpu);
	return true;
}

static void gather(struct ui *ui, bool on, const char *undo)
{
	ui->requests.settings.noise = on;
	requests_send(ui, (struct request){ .op = OP_NOISE, .settings = ui->requests.settings },
		      undo);
}

static bool act(void *self, struct ui *ui, enum action_id action)
{
	struct noise_state *state = self;

	if (action == DO_POINT && state->pointed_cpu != NONE) {
		choose_cpu(state, ui, state->pointed_cpu);
		return true;
	}
	if (scroll_act(&state->scrolls[state->pane], action)) {
		state->row = state->pane == PANE_CAUSES ? 0 : state->row;
		return true;
	}
	switch (action) {
	case DO_LEFT:
	case DO_RIGHT:
		move_cpu(state, ui, action == DO_LEFT ? -1 : 1);
		break;
	case DO_ENTER:
		go_on(state, ui);
		break;
	case DO_BACK:
		if (state->pane == PANE_CAUSES && subject_equal(state->subject, NO_SUBJECT))
			return false;
		if (state->pane == PANE_CAUSES)
			choose_cpu(state, ui, NONE);
		state->pane = PANE_CAUSES;
		break;
	case DO_FILTER:
		prompt_open(
			&ui->prompt,
			(struct question){ .label = "CPU", .accept = accept_cpu, .self = state },
			NULL);
		break;
	case DO_CLEAR:
		ui->show.listing.filter = (struct task_filter){ .uid = NONE };
		choose_cpu(state, ui, NONE);
		break;
	case DO_PANE:
		state->pane = (state->pane + 1) % PANE_COUNT;
		break;
	case DO_GATHER:
		gather(ui, !ui->requests.settings.noise, "X changes that back");
		break;
	default:
		return false;
	}
	return true;
}

static enum action_id click(void *self, struct ui *ui, int y, int x)
{
	struct noise_state *state = self;
	struct box rows = state->cpus.drawn;
	int cell = box_has(state->map.cells, y, x) ? x - state->map.cells.x
		   : box_has(rows, y, x)	   ? y - rows.y - 1
						   : NONE;

	state->pointed_cpu = noise_map_cpu(&state->map, picture_of(state, ui), cell);
	if (state->pointed_cpu != NONE)
		return DO_POINT;
	return state->pane == PANE_HISTOGRAM ? DO_NOTHING
					     : scroll_click(&state->scrolls[state->pane], y, x);
}

/* Noise does not depend on the source, so it is summed here, with those who sent its IPIs. */
static void take(void *self, const struct ui *ui, struct message *message)
{
	struct noise_state *state = self;

	if (message->type != MSG_FRAME || !message->frame.noise.known)
		return;

	const struct frame *frame = &message->frame;
	struct frame part = { .seconds = frame->seconds,
			      .noise = frame->noise,
			      .ipi.senders = frame->ipi.senders,
			      .loss = frame->loss };

	frame_merge(&state->totals, &part);
	frame_sum_thin(&state->totals, &(struct thinning){ .latest = frame });
}

static void forget(void *self)
{
	frame_sum_clear(&((struct noise_state *)self)->totals);
}

static void open_view(void *self)
{
	struct noise_state *state = self;

	state->subject = NO_SUBJECT;
	state->map.span = 1;
	state->scrolls[PANE_HISTOGRAM].selected = state->pointed_cpu = NONE;
}

/* Noise stays on when the view is left, so that no worst moment goes by unseen. */
static void show(void *self, struct ui *ui, bool in_sight)
{
	struct noise_state *state = self;
	struct subject picked = ui->follow && !ui->selected.group.kind ? ui->selected : NO_SUBJECT;
	struct task task = { .comm = "task" };

	if (!in_sight)
		return;
	if (ui->brings_subject && ui->brought.cpu != NONE)
		picked = ui->brought;
	else if (picked.pid == NONE)
		picked.cpu = state->subject.cpu;
	if (!subject_equal(state->subject, picked)) {
		if (ui->shown && picked.pid != NONE)
			subject_sum(picked, &ui->shown->frame, &task);
		choose(state, ui, picked, task.comm);
	}
	if (!ui_is_replay(ui) && !ui->requests.settings.noise)
		gather(ui, true, "X in this view stops that");
}

static double totals_seconds(const void *self, const struct ui *ui)
{
	return ((const struct noise_state *)self)->totals.frame.seconds;
}

const struct view noise_view = {
	.title = "Noise",
	.keys = "F1 Help  Enter Go to  Esc Back  / CPU  v Next table  a Totals  ",
	.more_keys = "q Quit  z Zero  X Stop  Z Pause  ",
	.keys_in_replay = true,
	.terms = terms,
	.size = sizeof(struct noise_state),
	.open = open_view,
	.take = take,
	.zero = forget,
	.forget = forget,
	.show = show,
	.draw = draw,
	.act = act,
	.click = click,
	.subject = subject,
	.totals_seconds = totals_seconds,
};
