#include "collect/tasks/harvest.h"

#include "base/clock.h"

#include "samples.skel.h"

#define LINGER_FRAMES 3
#define PROCESS_TIME_SHARE 10000 /* asking takes at most one part in so many of a CPU */
#define CMDLINES_MAX 256	 /* in one frame, which bounds its size */

/* A row, before it is known whether the frame has room for it. */
struct candidate {
	struct task task;
	uint64_t cgroup, kernel_tid;
	uint32_t flags;
	bool wanted; /* it was asked for, so it comes before heavier rows under each cap */
};

struct process_time {
	uint64_t ns, next_read;
};

/* What is needed while one frame is being read. */
struct harvest {
	struct tasks *tasks;
	struct reading *reading;
	struct scale machine_scale;
	LIST(struct candidate) rows;
	struct map process_times; /* by pid */
	struct map renumbered;	  /* the kernel's tids that an exec has put an end to */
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

/* The programs write 0 for an id that our namespace cannot see. */
static int visible(int pid)
{
	return pid > 0 ? pid : NONE;
}

static void copy_name(char *to, const __u64 *from)
{
	memcpy(to, from, COMM_SIZE - 1);
}

/* As ps has it, from the kernel's own bits. */
static char state_letter(const struct task_row *row)
{
	enum { INTERRUPTIBLE = 1, UNINTERRUPTIBLE = 2, STOPPED = 4 | 8, NOLOAD = 0x400 };

	if (row->flags & ROW_EXITING)
		return 'X';
	if (row->state & UNINTERRUPTIBLE)
		return row->state & NOLOAD ? 'I' : 'D';
	return row->state & STOPPED ? 'T' : row->state ? 'S' : 'R';
}

/* Samples on one CPU take that CPU's scale, so that its tasks add up to it. */
static void estimate(const struct harvest *harvest, struct task *task, const struct row_counts *raw)
{
	const struct scale *scales = harvest->reading->scales;
	struct scale scale = task->cpus.n == 1 ? scales[task->cpus.v[0]] : harvest->machine_scale;
	/* Where nothing is sampled, a task that runs leaves no more trace than one that sleeps. */
	bool sampled = !task->cpus.n && scales[task->last_cpu].samples > 0;
	bool ticked = kernel_has(harvest->reading->kernel, SOURCE_TICK);
	uint64_t weight[CLASS_IDLE];

	list_each(cpu, &task->cpus) {
		sampled |= scales[*cpu].samples > 0;
		ticked &= !cpuset_has(&harvest->reading->kernel->machine.nohz_full, *cpu);
	}
	memcpy(weight, raw->weight, sizeof(weight));
	task->margin = NAN;
	if (sampled && scale.samples > 0)
		shares_of_task(task, weight, scale);
	task->runtime_ns = task->pct.known && ticked ? raw->runtime_ns : UNKNOWN;
	task->utime_ns = task->pct.known && ticked ? raw->utime_ns : UNKNOWN;
	task->stime_ns = task->pct.known && ticked ? raw->stime_ns : UNKNOWN;
	task->runnable_ns = (task->pct.known || task->command || raw->runnable_ns) &&
					    kernel_has(harvest->reading->kernel, FEATURE_RUN_DELAY)
				    ? raw->runnable_ns
				    : UNKNOWN;
}

/* `cpus` is NULL for a task that slept through the frame. */
static struct candidate *add_row(struct harvest *harvest, const struct row_counts *raw,
				 const __u64 *cpus, int last_cpu, uint32_t flags)
{
	const struct kernel *kernel = harvest->reading->kernel;
	struct candidate *row = list_add(NULL, &harvest->rows);
	struct task *task = &row->task;

	for (unsigned word = 0; cpus && word < kernel->constants.mask_words; word++)
		for (uint64_t bits = cpus[word]; bits; bits &= bits - 1)
			*list_add(harvest->reading->arena, &task->cpus) =
				(int)word * 64 + __builtin_ctzll(bits);
	row->flags = flags;
	task->last_cpu = last_cpu;
	task->process_ns = UNKNOWN;
	task->kthread = flags & ROW_KTHREAD;
	task->command = flags & ROW_TAGGED;
	task->exited = kernel_has(kernel, FEATURE_EXITS) ? raw->exited : UNKNOWN;
	task->samples.known = true;
	memcpy(task->samples.n, raw->samples, sizeof(raw->samples));
	task->ipi_raised = kernel_has(kernel, FEATURE_IPI_RAISE) ? raw->ipi_raised : UNKNOWN;
	task->ipi_received = kernel_has(kernel, FEATURE_IPI_ENTRY) ? raw->ipi_received : UNKNOWN;
	estimate(harvest, task, raw);
	return row;
}

static struct candidate *add_thread(struct harvest *harvest, const struct task_key *key,
				    const struct task_row *raw, bool ran)
{
	static const struct row_counts nothing;
	struct candidate *row = add_row(harvest, ran ? &raw->counts : &nothing,
					ran ? raw->cpus : NULL, raw->last_cpu, raw->flags);
	struct task *task = &row->task;

	task->kind = raw->tid ? TASK_THREAD : TASK_FOREIGN;
	task->pid = visible(raw->pid);
	task->tid = visible(raw->tid);
	task->ppid = visible(raw->ppid);
	task->start_ns = (int64_t)(key->start_ns - harvest->reading->origin);
	task->uid = raw->uid;
	task->prio = MAX(raw->prio, 0);
	task->total_ns = raw->total_ns;
	task->state[0] = state_letter(raw);
	copy_name(task->comm, raw->comm);
	copy_name(task->process, raw->leader_comm);
	row->cgroup = raw->cgroup;
	row->kernel_tid = key->kernel_tid;
	return row;
}

/*
 * The programs cannot see the delay that a task has had on another CPU before its first run in a
 * bank. It is what lies between that row and the last one. An exit in the row of a living task is
 * that of a leader whose place it has taken.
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

/* A row with START_RENUMBERED is only a mark, for end_renumbered(). */
static void take_thread(void *context, const void *key, const void *value)
{
	const struct task_key *thread = key;
	struct harvest *harvest = context;

	if (thread->start_ns == START_RENUMBERED) {
		map_get(&harvest->renumbered, &thread->kernel_tid);
		return;
	}
	add_moved_delay(harvest, &add_thread(harvest, key, value, true)->task, value,
			map_find(&harvest->tasks->known, key));
	if (!harvest->reading->discarded)
		known_remember(&harvest->tasks->known, key, value)->ran = true;
}

static void take_folded(void *harvest, const void *raw_key, const void *value)
{
	const struct folded_key *key = raw_key;
	const struct task_row *raw = value;
	struct candidate *row =
		add_row(harvest, &raw->counts, raw->cpus, raw->last_cpu, (uint32_t)key->flags);
	struct task *task = &row->task;

	task->kind = key->flags & ROW_FOREIGN ? TASK_FOREIGN : TASK_FOLDED;
	task->pid = task->tid = NONE;
	task->ppid = visible(key->ppid);
	task->threads = key->flags & ROW_THREAD;
	task->start_ns = NO_TIME;
	task->uid = key->uid;
	task->prio = NONE;
	task->total_ns = UNKNOWN;
	task->state[0] = 'X';
	copy_name(task->comm, key->comm);
	copy_name(task->process, key->comm);
	row->cgroup = key->cgroup;
}

/* Gives a sleeper its row. The dead, and those that have slept too long, are to be forgotten. */
static bool lingers(void *context, void *value)
{
	struct harvest *harvest = context;
	struct known_task *known = value;
	const struct task_row *raw = (const struct task_row *)known->row;
	struct task ids = { .pid = visible(raw->pid), .tid = visible(raw->tid) };

	if (raw->flags & ROW_EXITING || map_find(&harvest->renumbered, &known->key.kernel_tid))
		return false;
	if (!known->ran) {
		known->quiet_frames += !harvest->reading->frame->partial;
		if (known->quiet_frames > LINGER_FRAMES && !is_pinned(harvest->tasks, &ids))
			return false;
		add_thread(harvest, &known->key, raw, false);
	}
	known->ran = false;
	return true;
}

/*
 * When a second thread calls exec, the leader exits and that thread lives on under its id. So it is
 * the thread's former id that has ended, and its row gets the exit.
 */
static void end_renumbered(struct harvest *harvest)
{
	struct map exits = MAP_OF(int, uint64_t); /* by pid */

	list_each(row, &harvest->rows) {
		struct task *task = &row->task;

		if (task->pid == NONE || task->state[0] == 'X' || !(real(task->exited) > 0))
			continue;
		*(uint64_t *)map_get(&exits, &task->pid) = task->exited;
		task->exited = 0;
	}
	list_each(row, &harvest->rows) {
		uint64_t *exited = map_find(&exits, &row->task.pid);

		if (!map_find(&harvest->renumbered, &row->kernel_tid))
			continue;
		row->task.state[0] = 'X';
		if (exited) {
			row->task.exited = *exited;
			*exited = 0;
		}
	}
	map_clear(&exits);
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

/* For a task that ran on several CPUs, whose weights are not kept by CPU. */
static struct scale mean_scale(const struct reading *reading)
{
	struct scale mean = { 0 };
	double cpus = 0, pct = 0, weight = 0;

	list_each(cpu, &reading->frame->cpus) {
		struct scale scale = reading->scales[cpu->cpu];

		if (!cpu->pct.known)
			continue;
		cpus++;
		mean.samples += scale.samples;
		mean.spread = hypot(mean.spread, scale.spread);
		mean.busy += scale.busy;
		if (scale.pct_per_weight > 0) {
			pct += shares_busy(&cpu->pct);
			weight += shares_busy(&cpu->pct) / scale.pct_per_weight;
		}
	}
	mean.pct_per_weight = weight > 0 ? pct / weight : 0;
	mean.samples /= fmax(cpus, 1);
	return mean;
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
	struct process_time *total =
		map_find(&tasks->process_times, task->threads ? &task->ppid : &task->pid);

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

/* Moves the rows that the frame has room for to the front, and returns how many they are. */
static size_t apply_cap(struct harvest *harvest)
{
	struct frame *frame = harvest->reading->frame;
	struct cap cap = { TASKS_MAX(frame->cpus.n), 0 };
	size_t listed = 0;

	list_each(row, &harvest->rows) {
		row->wanted = row->task.command || is_pinned(harvest->tasks, &row->task) ||
			      is_preferred(harvest, row);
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
		cmdlines.reserved += row->wanted && has_cmdline(harvest, &row->task);
	list_each(row, &harvest->rows) {
		struct task *task = &row->task;

		if (task->pid != NONE && row->flags & ROW_HAS_SIBLINGS)
			task->process_ns = process_time(harvest, task->pid);
		unnamed[row - harvest->rows.v] = (struct unnamed_task){
			.task = task,
			.cgroup = row->cgroup,
			.in_cgroup = row->flags & ROW_IN_CGROUP,
			.wants_cmdline = has_cmdline(harvest, task) && cap_admits(&cmdlines, row),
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
	struct harvest harvest = { tasks, reading, .machine_scale = mean_scale(reading),
				   .process_times = MAP_OF(int, struct process_time),
				   .renumbered = MAP_OF(uint64_t, uint64_t) };
	struct kernel *kernel = reading->kernel;

	banks_drain(kernel, BANKED_MAP(kernel->samples, tasks), reading->bank, take_thread,
		    &harvest);
	banks_drain(kernel, BANKED_MAP(kernel->samples, folded), reading->bank, take_folded,
		    &harvest);
	if (!reading->discarded)
		map_keep(&tasks->known, lingers, &harvest);
	if (harvest.renumbered.count)
		end_renumbered(&harvest);
	list_sort(&harvest.rows, heaviest_first);
	list_each(row, &harvest.rows)
		advance_process_time(tasks, &row->task);
	harvest.rows.n = apply_cap(&harvest);
	complete(&harvest);
	list_each(row, &harvest.rows)
		*list_add(reading->arena, &reading->frame->tasks) = row->task;
	free(harvest.rows.v);
	map_clear(&harvest.renumbered);
	map_clear(&tasks->process_times);
	tasks->process_times = harvest.process_times;
}
