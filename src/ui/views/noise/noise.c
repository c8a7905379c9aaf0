/* The Noise view: what takes each CPU from its task, the worst disturbances, and who suffers them.
 */
#include "base/cpuset.h"
#include "ui/views/noise/draw.h"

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
	{ "worst disturbances",
	  "from when a task lost its CPU until it had it back, since the start or z; "
	  "steps are in the order in which they began" },
	{ "not seen", "the cost of entering and leaving an interrupt, which on a virtual machine "
		      "is most of it; firmware, such as an SMI; a hypervisor's own interrupts, "
		      "such as Hyper-V's timer; and cold caches afterwards" },
	{ 0 },
};

static void choose(struct noise_state *state, struct subject chosen, const char *comm)
{
	state->subject = chosen;
	text_copy(state->comm, sizeof(state->comm), comm);
	for (int pane = 0; pane < PANE_COUNT; pane++)
		state->scrolls[pane] =
			(struct scroll){ .selected = pane == PANE_HISTOGRAM ? NONE : 0 };
}

static void choose_cpu(struct noise_state *state, struct ui *ui, int cpu)
{
	ui->subject = (struct subject){ NONE, NONE, cpu };
	choose(state, ui->subject, "");
}

/* From an IPI to its senders, from a disturbance or a victim to that task, and else to the row's
 * CPU. */
static void go_on(struct noise_state *state, struct ui *ui)
{
	const struct noise_row *row = noise_view_selected_row(state, noise_view_picture(state, ui));
	struct thread victim = state->victim;

	if (state->pane >= PANE_WORST) {
		if (!ranked_is_one_task(ui, victim))
			return;
		ui->subject = (struct subject){ victim.pid, victim.tid, NONE };
		choose(state, ui->subject, victim.comm);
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
	const struct noise_picture *picture = noise_view_picture(state, ui);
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

static bool act(void *self, struct ui *ui, enum action_id action)
{
	struct noise_state *state = self;

	if (action == DO_POINT && state->pointed_cpu != NONE) {
		choose_cpu(state, ui, state->pointed_cpu);
		return true;
	}
	if (scroll_act(&state->scrolls[state->pane], action))
		return true;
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
	case DO_NEXT_PANE:
		state->pane = (state->pane + 1) % PANE_COUNT;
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

	state->pointed_cpu = noise_map_cpu(&state->map, noise_view_picture(state, ui), cell);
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
			      .system = frame->system,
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

static void show(void *self, struct ui *ui, bool in_sight)
{
	struct noise_state *state = self;
	struct subject picked = ui->subject.group.kind ? NO_SUBJECT : ui->subject;
	struct task task = { .comm = "task" };

	if (!in_sight)
		return;
	if (!subject_equal(state->subject, picked)) {
		if (ui->shown && picked.pid != NONE)
			subject_sum(picked, &ui->shown->frame, &task);
		choose(state, picked, task.comm);
	}
}

static double totals_seconds(const void *self, const struct ui *ui)
{
	return ((const struct noise_state *)self)->totals.frame.seconds;
}

static const char *label(const void *self, const struct ui *ui, enum action_id action)
{
	static const char *const panes[PANE_COUNT] = { [PANE_CAUSES] = "Causes",
						       [PANE_HISTOGRAM] = "Lengths",
						       [PANE_WORST] = "Worst",
						       [PANE_VICTIMS] = "Victims" };
	const struct noise_state *state = self;

	if (action == DO_NEXT_PANE)
		return panes[(state->pane + 1) % PANE_COUNT];
	return action == DO_ENTER && state->pane >= PANE_WORST ? "Victim" : NULL;
}

static const struct binding keys[] = {
	{ DO_ENTER, { ENTER_KEYS }, "go to sender, CPU or victim", "Go to" },
	{ DO_BACK, { ESC_KEY }, "back to all causes", "Back" },
	{ DO_LEFT, { KEY_LEFT }, "previous CPU" },
	{ DO_RIGHT, { KEY_RIGHT }, "next CPU" },
	{ DO_FILTER, { '/', KEY_F(4) }, "type a CPU's number", "CPU" },
	{ DO_CLEAR, { '=' }, "show all CPUs and tasks", "All" },
	{ DO_NEXT_PANE, { 'v' }, "next table", "Next table" },
	{ DO_GATHER, { 'X' }, "stop gathering, or start", "Stop", IF_MEASURING },
	{ 0 },
};

const struct view noise_view = {
	.title = "Noise",
	.key = '9',
	.question = "Who disturbs it?",
	.gathers = SETTING(noise),
	.keys = keys,
	.bar = ACTIONS(DO_ENTER, DO_BACK, DO_NEXT_PANE, DO_FILTER, DO_TOTALS, DO_CLEAR, DO_ZERO,
		       DO_GATHER),
	.terms = terms,
	.size = sizeof(struct noise_state),
	.open = open_view,
	.take = take,
	.zero = forget,
	.forget = forget,
	.show = show,
	.draw = noise_view_draw,
	.act = act,
	.label = label,
	.click = click,
	.totals_seconds = totals_seconds,
};
