/* The Waits view: where a task's wall time went, and the way from it to those who held it up. */
#include "model/sum.h"
#include "report/histogram.h"
#include "report/tasks/tasks.h"
#include "report/waits.h"
#include "ui/widgets/ranked.h"

#define TRAIL_MAX 32

/* A task that the user has gone to. */
struct stop {
	struct subject subject;
	char comm[COMM_SIZE];
};

struct waits_state {
	struct stop trail[TRAIL_MAX]; /* the last is the one shown */
	size_t stops;
	struct frame_sum totals; /* of the waits alone, since they were last of other tasks */
	struct scroll scroll, buckets;
	bool histogram;	  /* in place of the table */
	struct wait wait; /* the selected row's ids, as it was last drawn; it has no texts */
};

static const struct term terms[] = {
	{ "wall",
	  "each thread's time from the scheduler's events, summed: it is running, runnable, "
	  "throttled or blocked. Running includes interrupts and steal" },
	{ "TIME %", "inside the frame, ended or not; in percent of the wall time less what is left "
		    "out, or with nothing selected, of one task's" },
	{ "Left out",
	  "a wait for one's own child or thread to end, where the rows say what that did" },
	{ "COUNT MAX",
	  "the waits that have ended, and the longest, from its start. A runnable wait "
	  "has a piece in the row of each task that had the CPU" },
	{ "TASK", "the thread that waited; those of one name can share a row" },
	{ "runnable", "it could have run, and did not have a CPU" },
	{ "throttled", "its cgroup had used up its CPU quota" },
	{ "blocked",
	  "asleep. This and stopped show only for a task that is selected or filtered for" },
	{ "disk wait", "blocked on I/O, as iowait counts it; blocked D is any other wait that no "
		       "signal ends" },
	{ "lock wait",
	  "for a mutex, an rwlock, the GIL, a file's lock or one of the kernel's. It has a "
	  "row for each that held the lock meanwhile, and counts in the longest" },
	{ "deadlock", "the holder waits for this thread, directly or through others" },
	{ "ON", "the lock, the system call, page_fault, or else the kernel function; with --io, "
		"also the file or the socket" },
	{ "BECAUSE OF", "who held the lock, woke it, or had its CPU meanwhile; with --io, who else "
			"loaded its disk, or is at the other end of its socket" },
	{ "FROM WAKES", "the delay from a wake-up to running, a row for each power of two" },
	{ 0 },
};

static struct subject last_stop(const struct waits_state *state)
{
	return state->stops ? state->trail[state->stops - 1].subject : NO_SUBJECT;
}

/* A replay has all that it will ever have, so its totals hold for any subject. */
static void arrive(struct waits_state *state, struct ui *ui)
{
	ui->subject = last_stop(state);
	state->scroll = (struct scroll){ 0 };
	state->wait.thread.tid = state->wait.by.tid = NONE;
	if (!ui_is_replay(ui))
		frame_sum_clear(&state->totals);
}

/* To go to a task that is on the trail already is to go back to it. */
static void go_to(struct waits_state *state, struct ui *ui, struct subject task, const char *comm)
{
	size_t place = 0;

	while (place < MIN(state->stops, TRAIL_MAX - 1) &&
	       !subject_equal(state->trail[place].subject, task))
		place++;
	state->trail[place].subject = task;
	text_copy(state->trail[place].comm, COMM_SIZE, comm);
	state->stops = place + 1;
	arrive(state, ui);
}

static struct frame shown_frame(const struct waits_state *state, struct ui *ui)
{
	struct frame frame = ui->shown->frame;

	if (ui->totals && state->totals.has_parts) {
		struct frame totals = frame_sum_result(&state->totals, &frame, &ui->scratch);

		frame.waits = totals.waits;
		frame.seconds = totals.seconds;
		frame.loss = totals.loss;
		frame.system = totals.system;
	}
	return frame;
}

static struct line scope_in_words(const struct waits_state *state, struct ui *ui,
				  const struct wait_picture *picture)
{
	struct line line = { "" };

	for (size_t i = state->stops > 3 ? state->stops - 3 : 0; i < state->stops; i++) {
		struct subject task = state->trail[i].subject;

		if (task.group.kind)
			say(line, "%s%s", i ? " > " : "", group_in_words(&task.group).s);
		else
			say(line, "%s%s", i ? " > " : "",
			    task_in_words(state->trail[i].comm,
					  task.tid == NONE ? task.pid : task.tid)
				    .s);
	}
	if (picture->of_machine)
		say(line, "All tasks, without their ordinary sleeps; i shows all of one");
	else if (!state->stops && ui->show.listing.name[0])
		say(line, "Tasks named %s", ui->show.listing.name);
	else if (!state->stops && picture->walls.n == 1)
		say(line, "%s",
		    task_in_words(picture->walls.v->thread.comm, picture->walls.v->thread.tid).s);
	else if (!state->stops)
		say(line, "Listed tasks");
	if (picture->walls.n > 1)
		say(line, ", %zu threads", picture->walls.n);
	if (state->stops && state->trail[state->stops - 1].subject.group.kind)
		say(line, "%s",
		    ui_members_left_out(ui, &state->trail[state->stops - 1].subject.group).s);
	return line;
}

/* Some tasks were asked for, and the frame has not followed them. */
static const char *why_no_wall(const struct waits_state *state, const struct ui *ui)
{
	const struct wake_delays *told = &ui->shown->frame.waits.subject_delays;

	if (ui_is_replay(ui))
		return "Its sleeps were not recorded; that takes a selection, a filter or a "
		       "COMMAND";
	if (state->stops && told->known && subject_equal(told->subject, last_stop(state)))
		return "It has exited; Esc goes back";
	return state->stops ? "Its wall time comes with the next frame"
			    : "No task passes the filters so far; = clears them";
}

/* Always the same height, so that the rows do not move. */
static void draw_head(const struct waits_state *state, struct ui *ui, struct box *box,
		      const struct wait_picture *picture)
{
	struct line scope = scope_in_words(state, ui, picture);
	struct line wall = wait_report_wall(picture, box->width - 1);
	struct box head = box_take(box, box->height < 10 ? 2 : box->width < 160 ? 4 : 3);
	bool lacks_wall = !picture->of_machine && !picture->walls.n;

	if (!lacks_wall || picture->groups.n)
		box_paragraph(&head, ROLE_TITLE, MAX(head.height - 2, 1), " ",
			      wait_cause_in_words(picture, &ui->scratch));
	if (head.height > 1 || picture->of_machine)
		box_paragraph(&head, ROLE_PLAIN, 1, " ", scope.s);
	box_paragraph(&head, lacks_wall ? ROLE_NOTICE : ROLE_PLAIN, 1, " ",
		      lacks_wall ? why_no_wall(state, ui) : wall.s);
}

/* Takes its lines off the bottom of the box. */
static void draw_foot(struct ui *ui, struct box *box, const struct wait_picture *picture,
		      const struct frame *frame)
{
	struct line losses = wait_report_losses(picture, &frame->loss, frame->system.switches);
	struct line delays =
		picture->delays ? wait_report_delays(picture, frame) : (struct line){ "" };
	struct line longest = wait_report_longest(picture);
	struct line passed = wait_report_passed(picture);
	int longest_lines = longest.s[0] && box->height > 6;
	int passed_lines = passed.s[0] && box->height > 5;
	struct box foot = ranked_take_foot(box, 6, losses.s, 1 + longest_lines + passed_lines);

	box_paragraph(&foot, ROLE_FAINT, passed_lines, " ", passed.s);
	box_paragraph(&foot, ROLE_PLAIN, longest_lines, " ", longest.s);
	box_paragraph(&foot, ROLE_PLAIN, 1, " ", delays.s);
}

/* The selected row's holder, on lines that are kept free while any row has one. */
static void draw_holder(struct waits_state *state, struct ui *ui, struct box *box,
			const struct wait_picture *picture, const struct table *table)
{
	bool has_any = false;

	list_each(group, &picture->groups)
		has_any |= group->sum.lock.place.stack.n > 0;
	if (!has_any)
		return;
	scroll_follow(&state->scroll, table);

	struct box foot = ranked_take_foot(box, 7, "", 2);
	int selected = CLAMP(state->scroll.selected, 0, (int)picture->groups.n - 1);
	const char *text = wait_report_holder(&picture->groups.v[selected].sum, &ui->scratch);

	box_paragraph(&foot, ROLE_PLAIN, 2, " ", text ? text : "");
}

static void draw_rows(struct waits_state *state, struct ui *ui, struct box box,
		      const struct wait_picture *picture)
{
	struct table table = wait_report_table(picture);

	draw_holder(state, ui, &box, picture, &table);
	draw_table_in_full(box, &table, &state->scroll);
	state->wait.thread.tid = state->wait.by.tid = NONE;
	if (!picture->groups.n)
		return;

	const struct wait *wait = &picture->groups.v[state->scroll.selected].sum;

	state->wait = (struct wait){ wait->thread, .by = wait->by, .ongoing = wait->ongoing,
				     .lock.has_holder = wait->lock.has_holder };

	const struct wait_other *other = wait->rival.known ? &wait->rival : &wait->peer;

	if (other->known) {
		state->wait.by =
			(struct culprit){ CULPRIT_TASK, other->process.pid, other->process.tid };
		memcpy(state->wait.by.name, other->process.comm, COMM_SIZE);
	}
}

static void draw_histogram(struct waits_state *state, struct ui *ui, struct box box,
			   const struct wake_delays *delays)
{
	struct table table = report_histogram(delays ? &delays->ns : &(struct hist){ 0 }, "WAKES",
					      true, &ui->scratch);

	draw_table(&box, &table, &state->buckets);
}

static struct wait_picture picture_of(const struct frame *frame, struct subject chosen,
				      struct ui *ui)
{
	struct members members =
		chosen.group.kind ? ui_members(ui, &chosen.group) : (struct members){ 0 };
	struct wait_scope scope = { chosen, &ui->show.listing.filter, ui->show.listing.name,
				    chosen.group.kind ? &members : NULL };
	struct wait_picture picture = wait_picture_of(frame, scope, &ui->scratch);

	members_free(&members);
	return picture;
}

static void draw(void *self, struct ui *ui, struct box box)
{
	struct waits_state *state = self;
	struct frame frame = shown_frame(state, ui);
	struct wait_picture picture = picture_of(&frame, last_stop(state), ui);

	if (!frame.waits.known) {
		ranked_draw_absence(ui, box, FEATURE_WAITS);
		return;
	}
	draw_head(state, ui, &box, &picture);
	draw_foot(ui, &box, &picture, &frame);
	draw_histogram(state, ui, state->histogram ? box : ranked_take_side(&box), picture.delays);
	if (!state->histogram)
		draw_rows(state, ui, box, &picture);
}

static void go_to_waiting_task(struct waits_state *state, struct ui *ui)
{
	struct thread thread = state->wait.thread;

	if (ranked_is_one_task(ui, thread))
		go_to(state, ui, (struct subject){ thread.pid, thread.tid, NONE }, thread.comm);
}

/* Where no task is to blame, Enter goes to the one that waited, and there the chain ends. */
static void go_to_culprit(struct waits_state *state, struct ui *ui)
{
	struct culprit by = state->wait.by;
	int here = last_stop(state).tid;

	if (by.kind == CULPRIT_TASK && by.pid != NONE && by.tid != NONE)
		go_to(state, ui, (struct subject){ by.pid, by.tid, NONE }, by.name);
	else if (here == NONE || here != state->wait.thread.tid)
		go_to_waiting_task(state, ui);
	else if (state->wait.ongoing)
		ui_note(ui, ROLE_NOTICE, "Nobody has woken it yet, so the chain ends here for now");
	else
		ui_note(ui, ROLE_NOTICE, "No single task is to blame, so the chain ends here");
}

static bool accept_name(void *self, struct ui *ui, const char *text, struct error *error)
{
	struct waits_state *state = self;

	text_copy(ui->show.listing.name, sizeof(ui->show.listing.name), text);
	state->stops = 0;
	arrive(state, ui);
	return true;
}

/* Each Esc takes back one thing. */
static void go_back(struct waits_state *state, struct ui *ui)
{
	if (state->histogram) {
		state->histogram = false;
		return;
	}
	if (state->stops)
		state->stops--;
	else
		ui->show.listing.name[0] = 0;
	arrive(state, ui);
}

static bool act(void *self, struct ui *ui, enum action_id action)
{
	struct waits_state *state = self;

	if (scroll_act(state->histogram ? &state->buckets : &state->scroll, action))
		return true;
	switch (action) {
	case DO_ENTER:
		go_to_culprit(state, ui);
		break;
	case DO_OWN_WAITS:
		go_to_waiting_task(state, ui);
		break;
	case DO_STACKS:
		if (state->wait.lock.has_holder && state->wait.by.tid != NONE) {
			ui_go_to_stacks(
				ui, STACKS_OF_HOLDER,
				(struct subject){ state->wait.by.pid, state->wait.by.tid, NONE });
			break;
		}
		if (state->wait.thread.tid != NONE && state->wait.thread.pid != NONE)
			go_to_waiting_task(state, ui);
		else
			ui->subject = last_stop(state);
		return false;
	case DO_BACK:
		if (!state->histogram && !state->stops && !ui->show.listing.name[0])
			return false;
		go_back(state, ui);
		break;
	case DO_FILTER:
		prompt_open(&ui->prompt,
			    (struct question){ .label = "Name",
					       .accept = accept_name,
					       .self = state,
					       .eager = true },
			    ui->show.listing.name);
		break;
	case DO_CLEAR:
		ui->show.listing.filter = (struct task_filter){ .uid = NONE };
		return accept_name(state, ui, "", NULL);
	case DO_NEXT_PANE:
		state->histogram = !state->histogram;
		break;
	default:
		return false;
	}
	return true;
}

static enum action_id click(void *self, struct ui *ui, int y, int x)
{
	struct waits_state *state = self;

	return state->histogram ? DO_NOTHING : scroll_click(&state->scroll, y, x);
}

/* Waits do not depend on the source, so they are summed here. */
static void take(void *self, const struct ui *ui, struct message *message)
{
	struct waits_state *state = self;

	if (message->type != MSG_FRAME || !message->frame.waits.known)
		return;

	const struct frame *frame = &message->frame;
	struct frame part = { .seconds = frame->seconds,
			      .waits = frame->waits,
			      .system = frame->system,
			      .loss = frame->loss };

	frame_merge(&state->totals, &part);
	frame_sum_thin(&state->totals, &(struct thinning){ .latest = &part });
}

static void forget(void *self)
{
	frame_sum_clear(&((struct waits_state *)self)->totals);
}

static void open_view(void *self)
{
	struct waits_state *state = self;

	state->buckets.selected = state->wait.thread.tid = state->wait.by.tid = NONE;
}

static void show(void *self, struct ui *ui, bool in_sight)
{
	struct waits_state *state = self;
	struct subject picked = subject_is_tasks(ui->subject) ? ui->subject : NO_SUBJECT;
	struct task task = { .comm = "task" };

	if (!in_sight)
		return;
	if (!subject_equal(last_stop(state), picked)) {
		state->stops = 0;
		if (ui->shown)
			subject_sum(picked, &ui->shown->frame, &task);
		if (!subject_is_tasks(picked))
			arrive(state, ui);
		else
			go_to(state, ui, picked, task.comm);
	}
	if (ui->excursion.set && ui->excursion.wait)
		state->scroll =
			(struct scroll){ .kept = ui->excursion.wait | 1, .keeps_first = true };
}

static double totals_seconds(const void *self, const struct ui *ui)
{
	return ((const struct waits_state *)self)->totals.frame.seconds;
}

static const char *label(const void *self, const struct ui *ui, enum action_id action)
{
	return action == DO_NEXT_PANE && ((const struct waits_state *)self)->histogram ? "Waits"
										       : NULL;
}

static const struct binding keys[] = {
	{ DO_ENTER, { ENTER_KEYS }, "go to the culprit's waits", "Culprit" },
	{ DO_OWN_WAITS, { 'i' }, "go to this task's own waits", "Task" },
	{ DO_BACK, { ESC_KEY }, "back to the task before", "Back" },
	{ DO_FILTER, { '/', KEY_F(4) }, "filter by name", "Name" },
	{ DO_CLEAR, { '=' }, "show all tasks", "All" },
	{ DO_NEXT_PANE, { 'v' }, "wake-up delays, or waits", "Delays" },
	{ DO_GATHER, { 'X' }, "stop gathering, or start", "Stop", IF_MEASURING },
	{ 0 },
};

const struct view waits_view = {
	.title = "Waits",
	.key = '8',
	.question = "Why is it not running?",
	.gathers = SETTING(waits),
	.stacks_of = STACKS_OF_WAIT,
	.keys = keys,
	.bar = ACTIONS(DO_ENTER, DO_OWN_WAITS, DO_STACKS, DO_BACK, DO_FILTER, DO_TOTALS,
		       DO_NEXT_PANE, DO_CLEAR, DO_ZERO, DO_GATHER),
	.terms = terms,
	.size = sizeof(struct waits_state),
	.open = open_view,
	.take = take,
	.zero = forget,
	.forget = forget,
	.show = show,
	.draw = draw,
	.act = act,
	.label = label,
	.click = click,
	.totals_seconds = totals_seconds,
};
