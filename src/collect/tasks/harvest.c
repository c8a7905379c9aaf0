#include "collect/tasks/harvest.h"

#include "base/clock.h"
#include "base/file.h"
#include "collect/tasks/renumbered.h"
#include "collect/tasks/tickless.h"

#include "samples.skel.h"

#define LINGER_FRAMES 3
#define PROCESS_TIME_SHARE 10000 /* asking takes at most one part in so many of a CPU */
#define REFRESHES_MAX 256	 /* of states, in one frame */
#define CMDLINES_MAX 256	 /* in one frame, which bounds its size; sleepers come on top */
#define ROW_JSON_BYTES 640	 /* without its texts */
#define ROWS_JSON_BYTES_MAX (12 << 20)

struct process_time {
	uint64_t ns, next_read;
};

/* What is needed while one frame is being read. */
struct harvest {
	struct tasks *tasks;
	struct reading *reading;
	struct row_maker maker;
	candidate_list rows;
	struct map process_times; /* by pid */
	struct map renumbered;	  /* see renumbered.h */
	struct map listed;	  /* the tids that have rows, if sleepers are to be added */
	struct map tickless;	  /* see tickless.h */
};

static bool is_pinned(const struct tasks *tasks, const struct task *task)
{
	list_each(pid, &tasks->pinned)
		if (task->tid == *pid ||
		    subject_has_task((struct subject){ *pid, NONE, NONE }, task))
			return true;
	return subject_has_task(tasks->selected, task);
}

/* Whether it passes the filters of the screen or of -u and --cgroup. */
static bool is_preferred(struct harvest *harvest, const struct candidate *row)
{
	const struct preference *wanted = &harvest->tasks->preference;
	const struct task *task = &row->task;
	const char *user = wanted->user[0] ? task_names_user(&harvest->tasks->names, task->uid,
							     harvest->reading->arena)
					   : "";

	if (wanted->uid == NONE && !wanted->user[0] && !wanted->name[0] && !wanted->within_cgroup)
		return false;
	return (wanted->uid == NONE || task->uid == wanted->uid) && user &&
	       !strcmp(user, wanted->user) &&
	       (!wanted->within_cgroup || row->flags & ROW_IN_CGROUP) &&
	       (strcasestr(task->comm, wanted->name) || strcasestr(task->process, wanted->name));
}

static struct candidate *add_thread(struct harvest *harvest, const struct task_key *key,
				    const struct task_row *raw, bool ran)
{
	struct candidate *row = list_add(NULL, &harvest->rows);

	*row = row_of_thread(&harvest->maker, key, raw, ran);
	return row;
}

/*
 * The programs cannot see the delay that a task has had on another CPU before its first run in a
 * bank. It is what lies between that row and the last one, unless that was a replaced leader's.
 */
static void add_moved_delay(struct harvest *harvest, struct task *task, const struct task_row *raw,
			    const struct known_task *known)
{
	const struct task_row *before = known ? (const void *)known->row : NULL;
	uint64_t last = before ? before->delay_ns : 0;
	uint64_t first = raw->delay_ns - raw->counts.runnable_ns;

	if (!last || !raw->delay_ns || first <= last || raw->counts.exited ||
	    task->runnable_ns == UNKNOWN)
		return;
	task->runnable_ns += first - last;

	struct cpu *cpu = (struct cpu *)frame_cpu(harvest->reading->frame, task->last_cpu);

	if (cpu && cpu->runnable_ns != UNKNOWN)
		cpu->runnable_ns += first - last;
}

/* A row with START_RENUMBERED is only a mark, for renumbered_end(). */
static void take_thread(void *context, const void *key, const void *value)
{
	const struct task_key *thread = key;
	struct harvest *harvest = context;

	if (thread->start_ns == START_RENUMBERED) {
		*(int *)map_get(&harvest->renumbered, &thread->kernel_tid) =
			row_id(((const struct task_row *)value)->pid);
		return;
	}

	struct known_task *known = map_find(&harvest->tasks->known, key);
	struct described_task *running = map_find(&harvest->tickless, key);
	size_t size = sizeof(struct task_row) +
		      harvest->reading->kernel->constants.mask_words * sizeof(uint64_t);
	uint64_t advanced = known ? known->advanced_ns : 0,
		 copy[sizeof(struct task_row) / 8 + MASK_WORDS_MAX];
	struct task_row *raw = memcpy(copy, value, size);

	raw->counts.runtime_ns = tickless_runtime(raw->counts.runtime_ns,
						  running ? running->uncharged_ns : 0, &advanced);
	if (running) {
		const struct task_row *now = (const void *)running->row;

		raw->cpus[now->last_cpu / 64] |= UINT64_C(1) << now->last_cpu % 64;
		raw->total_ns = now->total_ns;
		raw->state = now->state;
		running->address = 0; /* it has its row */
	}
	add_moved_delay(harvest, &add_thread(harvest, key, raw, true)->task, raw, known);
	if (harvest->reading->discarded && !advanced)
		return;
	known = known_remember(&harvest->tasks->known, key, raw);
	known->advanced_ns = advanced;
	known->ran = !harvest->reading->discarded;
}

/* Those that have run through the frame with no tick, switch or sample. */
static void take_tickless(struct harvest *harvest)
{
	size_t cursor = 0;

	for (const struct described_task *task; (task = map_next(&harvest->tickless, &cursor));) {
		uint64_t row[sizeof(struct task_row) / 8 + MASK_WORDS_MAX] = { 0 };

		if (task->address)
			take_thread(harvest, &task->key, memcpy(row, task->row, sizeof(task->row)));
	}
}

static void take_short_lived(void *context, const void *key, const void *value)
{
	struct harvest *harvest = context;

	*list_add(NULL, &harvest->rows) = row_of_short_lived(&harvest->maker, key, value);
}

/* The third field of /proc/TID/stat, which follows the last parenthesis; 0 if it has gone. */
static char state_now(int tid)
{
	char text[128];

	file_read(text, sizeof(text), "/proc/%d/task/%d/stat", tid, tid);

	const char *end = strrchr(text, ')');

	return end && end[1] ? end[2] : 0;
}

/* One that the user has asked about has a row until its parent has waited for it. */
static bool lingers_as_zombie(struct harvest *harvest, struct known_task *known,
			      const struct task *ids)
{
	if (ids->tid == NONE || !is_pinned(harvest->tasks, ids) || state_now(ids->tid) != 'Z')
		return false;
	if (!known->ran) {
		struct task *task =
			&add_thread(harvest, &known->key, (const void *)known->row, false)->task;

		task->state[0] = 'Z';
	}
	known->ran = false;
	return true;
}

/* Gives a sleeper its row. The dead, and those that have slept too long, are to be forgotten. */
static bool lingers(void *context, void *value)
{
	struct harvest *harvest = context;
	struct known_task *known = value;
	const struct task_row *raw = (const struct task_row *)known->row;
	struct task ids = { .pid = row_id(raw->pid), .tid = row_id(raw->tid) };

	if (raw->flags & ROW_EXITING)
		return lingers_as_zombie(harvest, known, &ids);
	if (map_find(&harvest->renumbered, &known->key.kernel_tid)) {
		/* It may have slept across the flip, and then needs a row to show its end. */
		if (!known->ran)
			add_thread(harvest, &known->key, raw, false);
		return false;
	}
	if (!known->ran) {
		known->quiet_frames += !harvest->reading->frame->partial;
		if (known->quiet_frames > LINGER_FRAMES && !is_pinned(harvest->tasks, &ids))
			return false;
		add_thread(harvest, &known->key, raw, false);
	}
	known->ran = false;
	return true;
}

static int heaviest_first(const void *left, const void *right)
{
	const struct candidate *a = left, *b = right;
	int order = COMPARE(counts_total(&b->task.samples), counts_total(&a->task.samples));

	if (!order)
		order = COMPARE(b->task.runtime_ns, a->task.runtime_ns);
	if (!order)
		order = COMPARE(b->task.ipi_raised, a->task.ipi_raised);
	return order ? order : COMPARE(a->task.tid, b->task.tid);
}

/*
 * Threads that sleep or have ended have no rows, so a process's time is not the sum of its rows.
 * The kernel visits every thread to tell it, so of a large process it is seldom asked.
 */
static uint64_t process_time(struct harvest *harvest, int pid)
{
	struct process_time *total = map_get(&harvest->process_times, &pid);
	const struct process_time *carried = map_find(&harvest->tasks->process_times, &pid);
	uint64_t before = clock_now();
	struct timespec time;
	clockid_t clock;

	if (!total->ns && carried && before < carried->next_read)
		*total = *carried;
	if (total->ns)
		return total->ns;
	if (clock_getcpuclockid(pid, &clock) || clock_gettime(clock, &time))
		return total->ns = UNKNOWN;
	total->next_read =
		before + MIN(PROCESS_TIME_SHARE * (clock_now() - before), 10 * NS_PER_SEC);
	return total->ns = (uint64_t)time.tv_sec * NS_PER_SEC + (uint64_t)time.tv_nsec;
}

/* Between two askings, a process's time goes on by what its rows have run. */
static void advance_process_time(struct tasks *tasks, const struct task *task)
{
	struct process_time *total = map_find(&tasks->process_times, &(int){ task_pid(task) });

	if (total)
		total->ns = count_sum(total->ns, task->runtime_ns);
}

/* Which of some rows, taken heaviest first, fit under a cap that the wanted ones have first. */
struct cap {
	size_t room, reserved;
};

static bool cap_admits(struct cap *cap, const struct candidate *row)
{
	if (!cap->room || (!row->wanted && cap->room <= cap->reserved))
		return false;
	cap->room--;
	cap->reserved -= row->wanted;
	return true;
}

static bool is_wanted(struct harvest *harvest, const struct candidate *row)
{
	return row->task.command || is_pinned(harvest->tasks, &row->task) ||
	       is_preferred(harvest, row);
}

/* Moves the rows that the frame has room for to the front, and returns how many they are. */
static size_t apply_cap(struct harvest *harvest)
{
	struct frame *frame = harvest->reading->frame;
	struct cap cap = { TASKS_MAX(frame->cpus.n), 0 };
	size_t listed = 0;

	list_each(row, &harvest->rows) {
		row->wanted = is_wanted(harvest, row);
		cap.reserved += row->wanted;
	}
	list_each(row, &harvest->rows) {
		if (cap_admits(&cap, row))
			harvest->rows.v[listed++] = *row;
		else
			counts_add(&frame->filtered, &row->task.samples);
	}
	return listed;
}

/*
 * A task need not run to change its state: it can be frozen, or be woken and get no CPU. So the
 * kernel is asked about those that the user has asked about, and that have not run.
 */
static void refresh_states(struct harvest *harvest)
{
	int left = REFRESHES_MAX;

	list_each(row, &harvest->rows) {
		struct task *task = &row->task;
		char state = 0;

		if (task->tid != NONE && !task->cpus.n && !task_has_ended(task) &&
		    is_pinned(harvest->tasks, task) && left-- > 0)
			state = state_now(task->tid);
		if (state && !strchr("XZ", state))
			task->state[0] = state;
	}
}

/* A task that began after the flip belongs to the next frame. */
static void take_sleeper(void *context, const void *record)
{
	const struct described_task *task = record;
	const struct task_row *raw = (const void *)task->row;
	struct harvest *harvest = context;

	if (!raw->tid || task->key.start_ns > harvest->reading->end ||
	    map_find(&harvest->listed, &raw->tid))
		return;

	struct candidate *row = add_thread(harvest, &task->key, raw, false);

	row->task.asleep = true;
	row->wanted = is_wanted(harvest, row);
	if (raw->flags & ROW_EXITING)
		row->task.state[0] = 'Z';
}

static int leaders_first(const void *left, const void *right)
{
	const struct candidate *a = left, *b = right;
	int order = COMPARE(b->wanted, a->wanted);

	if (!order)
		order = COMPARE(b->task.tid == b->task.pid, a->task.tid == a->task.pid);
	return order ? order : COMPARE(a->task.tid, b->task.tid);
}

/* Walks over all tasks, and adds those that the kernel's tables have had nothing of. */
static void add_sleepers(struct harvest *harvest, int sleepers)
{
	size_t first = harvest->rows.n;

	known_describe(harvest->reading->kernel,
		       sleepers == SLEEPERS_THREADS ? ASK_EVERY_THREAD : ASK_EVERY_PROCESS,
		       take_sleeper, harvest);

	size_t count = harvest->rows.n - first;

	if (count <= SLEEPERS_MAX)
		return;
	qsort(harvest->rows.v + first, count, sizeof(*harvest->rows.v), leaders_first);
	harvest->rows.n = first + SLEEPERS_MAX;
	harvest->reading->frame->sleepers_rest = count - SLEEPERS_MAX;
}

/* Long paths and command lines must not make a frame longer than a line that can be read back. */
static void move_to_frame(struct harvest *harvest)
{
	struct reading *reading = harvest->reading;
	task_list *tasks = &reading->frame->tasks;
	size_t bytes = 0;

	tasks->room = harvest->rows.n;
	tasks->v = arena_alloc(reading->arena, tasks->room * sizeof(*tasks->v));
	list_each(row, &harvest->rows) {
		const struct task *task = &row->task;

		bytes += ROW_JSON_BYTES + (task->cgroup ? strlen(task->cgroup) : 0) +
			 (task->cmdline ? strlen(task->cmdline) : 0);
		if (task->asleep && bytes > ROWS_JSON_BYTES_MAX)
			reading->frame->sleepers_rest++;
		else
			tasks->v[tasks->n++] = *task;
	}
}

static bool has_cmdline(const struct harvest *harvest, const struct task *task)
{
	return harvest->reading->frame->settings.cmdlines && task->pid != NONE && !task->kthread;
}

/* Adds what BPF cannot say. */
static void complete(struct harvest *harvest)
{
	struct unnamed_task *unnamed = xcalloc(harvest->rows.n, sizeof(*unnamed));
	struct cap cmdlines = { CMDLINES_MAX, 0 };

	list_each(row, &harvest->rows)
		cmdlines.reserved +=
			row->wanted && !row->task.asleep && has_cmdline(harvest, &row->task);
	list_each(row, &harvest->rows) {
		struct task *task = &row->task;

		if (task->pid != NONE && task->thread_count != 1)
			task->process_ns = process_time(harvest, task->pid);
		unnamed[row - harvest->rows.v] = (struct unnamed_task){
			.task = task,
			.cgroup = row->cgroup,
			.in_cgroup = row->flags & ROW_IN_CGROUP,
			.wants_cmdline = has_cmdline(harvest, task) &&
					 (task->asleep || cap_admits(&cmdlines, row)),
		};
	}
	task_names_fill(&harvest->tasks->names, unnamed, harvest->rows.n, harvest->reading);
	free(unnamed);
}

/*
 * The order matters: rows are capped before they are named, so that no hidden row costs a look-up.
 */
void harvest_tasks(struct tasks *tasks, struct reading *reading)
{
	struct harvest harvest = { tasks,
				   reading,
				   .maker = row_maker_for(reading),
				   .process_times = MAP_OF(int, struct process_time),
				   .renumbered = RENUMBERED_MARKS,
				   .listed = MAP_OF(int, bool),
				   .tickless =
					   tickless_find_running(reading->kernel, reading->end) };
	struct kernel *kernel = reading->kernel;
	int sleepers = reading->discarded ? SLEEPERS_NONE : reading->frame->settings.sleepers;

	banks_drain_threads(kernel, reading->bank, take_thread, &harvest);
	take_tickless(&harvest);
	banks_drain(kernel, BANKED_MAP(kernel->samples, short_lived), reading->bank,
		    take_short_lived, &harvest);
	renumbered_mark_unfinished(&harvest.renumbered, &harvest.rows, &tasks->known);
	if (!reading->discarded)
		map_keep(&tasks->known, lingers, &harvest);
	if (harvest.renumbered.count)
		renumbered_end(&harvest.renumbered, &harvest.rows);
	list_sort(&harvest.rows, heaviest_first);
	list_each(row, &harvest.rows) {
		advance_process_time(tasks, &row->task);
		if (sleepers)
			map_get(&harvest.listed, &row->task.tid);
	}
	harvest.rows.n = apply_cap(&harvest);
	if (!reading->discarded)
		refresh_states(&harvest);
	if (sleepers)
		add_sleepers(&harvest, sleepers);
	complete(&harvest);
	move_to_frame(&harvest);
	map_clear(&harvest.listed);
	map_clear(&harvest.tickless);
	free(harvest.rows.v);
	map_clear(&harvest.renumbered);
	map_clear(&tasks->process_times);
	tasks->process_times = harvest.process_times;
}
