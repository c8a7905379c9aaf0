#include "stats/history.h"

#include "report/rows.h"
#include "stats/shares.h"

#define RUNS_MAX 32
#define RUN_TASKS_MAX 4096
#define RESTING_TASKS_MAX 256 /* in a run that is not the current one */
#define POINT_TASKS 64

struct point_part {
	struct subject subject;
	struct level level;
};

struct task_id {
	int64_t tid, start_ns;
	/* Of folded rows only. */
	int64_t uid;
	uint64_t comm, cgroup; /* their hashes */
};

struct task_total {
	struct task task; /* with counts summed, and nothing that points into a frame */
	struct average average;
	char *user, *cgroup; /* which `task` points to */
	bool wanted, forgotten;
};

static bool keep_or_free(void *nothing, void *value)
{
	struct task_total *total = value;

	if (total->forgotten) {
		free(total->user);
		free(total->cgroup);
	}
	return !total->forgotten;
}

static int worthiest_first(const void *left, const void *right)
{
	const struct task_total *a = *(struct task_total *const *)left,
				*b = *(struct task_total *const *)right;

	if (a->wanted != b->wanted)
		return COMPARE(b->wanted, a->wanted);
	return COMPARE(counts_total(&b->task.samples), counts_total(&a->task.samples));
}

/* Makes room by forgetting the tasks with the fewest samples. */
static void thin_tasks(struct run *run, size_t most, const struct task_filter *filter)
{
	LIST(struct task_total *) ranking = { 0 };
	size_t cursor = 0;

	if (run->tasks.count <= most)
		return;
	for (struct task_total *total; (total = map_next(&run->tasks, &cursor));) {
		total->wanted = filter && filter_keeps(filter, &total->task);
		*list_add(NULL, &ranking) = total;
	}
	list_sort(&ranking, worthiest_first);
	for (size_t place = most; place < ranking.n; place++)
		ranking.v[place]->forgotten = true;
	free(ranking.v);
	map_keep(&run->tasks, keep_or_free, NULL);
}

static uint64_t ipi_filter_of(const struct settings *settings)
{
	return (text_hash(settings->from) * 31 + text_hash(settings->to)) * 31 + settings->reasons;
}

static struct run run_begin(const struct frame *frame)
{
	struct run run = { .source = frame->source,
			   .tasks = MAP_OF(struct task_id, struct task_total),
			   .ipi_filter = ipi_filter_of(&frame->settings),
			   .ipis = ipi_totals_new(),
			   .rings = ring_totals_new(),
			   .switches = UNKNOWN,
			   .forks = UNKNOWN };

	memset(&run.loss, 0xff, sizeof(run.loss)); /* every count UNKNOWN */
	return run;
}

static void run_free(struct run *run)
{
	free(run->cpus.v);
	thin_tasks(run, 0, NULL);
	map_clear(&run->tasks);
	ipi_totals_free(run->ipis);
	ring_totals_free(&run->rings);
}

static struct run *find_run(const struct history *history, struct source source)
{
	list_each(run, &history->runs)
		if (source_equal(run->source, source))
			return run;
	return NULL;
}

static struct run *new_run(struct history *history, const struct frame *frame)
{
	if (history->runs.n == RUNS_MAX) {
		run_free(history->runs.v);
		memmove(history->runs.v, history->runs.v + 1,
			--history->runs.n * sizeof(struct run));
	}

	struct run *run = list_add(NULL, &history->runs);

	*run = run_begin(frame);
	return run;
}

static const char *keep_text(char **kept, const char *text)
{
	if (!*kept || !text || strcmp(*kept, text) != 0) {
		free(*kept);
		*kept = xstrdup(text);
	}
	return *kept;
}

static void add_task(struct run *run, const struct task *task, double seconds)
{
	struct task_id id = { .tid = task->tid, .start_ns = task->start_ns };

	if (task->start_ns == NO_TIME) {
		id.tid = task->threads ? task->ppid : NONE;
		id.uid = task->uid;
		id.comm = text_hash(task->comm);
		id.cgroup = text_hash(task->cgroup);
	}

	struct task_total *total = map_get(&run->tasks, &id);
	struct task before = total->task, *sum = &total->task;

	*sum = *task;
	sum->cpus = (int_list){ 0 };
	sum->cmdline = NULL;
	if (before.samples.known) {
		before.total_ns = before.process_ns = UNKNOWN;
		task_add(sum, &before);
	}
	average_add(&total->average, &task->pct, counts_total(&task->samples) ? task->margin : 0,
		    seconds);
	sum->user = keep_text(&total->user, task->user);
	sum->cgroup = keep_text(&total->cgroup, task->cgroup);
}

static void add_to_run(struct run *run, const struct frame *frame, const struct task_filter *filter)
{
	run->seconds += frame->seconds;
	run->samples_per_cpu += fmax(0, frame->source.achieved_hz * frame->seconds);
	for (size_t i = 0; i < frame->cpus.n; i++) {
		if (i == run->cpus.n)
			memset(&list_add(NULL, &run->cpus)->ipi, 0xff, sizeof(struct cpu_ipi));
		witnesses_add(&run->cpus.v[i].witnesses, &frame->cpus.v[i], frame->seconds);
		counts_add(&run->cpus.v[i].samples, &frame->cpus.v[i].samples);
		cpu_ipi_add(&run->cpus.v[i].ipi, &frame->cpus.v[i].ipi);
	}
	list_each(task, &frame->tasks)
		add_task(run, task, frame->seconds);
	if (run->tasks.count > RUN_TASKS_MAX)
		thin_tasks(run, RUN_TASKS_MAX / 2, filter);
	ipi_totals_add(run->ipis, &frame->ipi);
	ring_totals_add(&run->rings, frame);
	loss_add(&run->loss, &frame->loss);
	run->switches = count_sum(run->switches, frame->system.switches);
	run->forks = count_sum(run->forks, frame->system.forks);
}

static struct level level_of(const struct shares *shares)
{
	struct split split = shares_split(shares);

	return (struct level){ (float)split.pct[SPLIT_USER], (float)split.pct[SPLIT_KERNEL] };
}

static void add_point(struct history *history, const struct frame *frame)
{
	struct point *point = &history->points[history->point_count++ % HISTORY_POINTS];
	struct cpu all = frame_all_cpus(frame);
	size_t room = frame->cpus.n + 2 * MIN(frame->tasks.n, POINT_TASKS);

	free(point->parts);
	*point = (struct point){ frame->source, level_of(&all.pct),
				 xcalloc(room, sizeof(*point->parts)), 0 };
	list_each(cpu, &frame->cpus)
		point->parts[point->part_count++] =
			(struct point_part){ { NONE, NONE, cpu->cpu }, level_of(&cpu->pct) };
	list_each(task, &frame->tasks) {
		struct point_part part = { { task->threads ? task->ppid : task->pid, task->tid,
					     NONE },
					   level_of(&task->pct) };
		struct point_part *sum =
			point->parts + MIN(frame->cpus.n + POINT_TASKS, point->part_count);

		/* Past the busiest threads, the rest are summed by process. */
		if (point->part_count >= frame->cpus.n + POINT_TASKS)
			part.subject.tid = NONE;
		while (sum < point->parts + point->part_count &&
		       sum->subject.pid != part.subject.pid)
			sum++;
		if (sum == point->parts + room || !task->pct.known)
			continue;
		point->part_count += sum == point->parts + point->part_count;
		*sum = (struct point_part){ part.subject,
					    { sum->level.user + part.level.user,
					      sum->level.kernel + part.level.kernel } };
	}
}

void history_add(struct history *history, const struct frame *frame,
		 const struct task_filter *filter)
{
	struct run *run = find_run(history, frame->source);

	if (!run) {
		run = new_run(history, frame);
	} else if (run->ipi_filter != ipi_filter_of(&frame->settings)) {
		/* IPIs that were counted through different filters have no sum. */
		run_free(run);
		*run = run_begin(frame);
	}

	struct run current = *run, *last = &history->runs.v[history->runs.n - 1];

	memmove(run, run + 1, (size_t)(last - run) * sizeof(*run));
	*last = current;
	for (run = history->runs.v; run < last; run++)
		thin_tasks(run, RESTING_TASKS_MAX, filter);
	add_to_run(last, frame, filter);
	if (frame->seconds >= GLIMPSE_SECONDS)
		add_point(history, frame);
}

void history_zero_totals(struct history *history)
{
	list_each(run, &history->runs)
		run_free(run);
	history->runs.n = 0;
}

void history_free(struct history *history)
{
	history_zero_totals(history);
	free(history->runs.v);
	for (size_t i = 0; i < HISTORY_POINTS; i++)
		free(history->points[i].parts);
	memset(history, 0, sizeof(*history));
}

const struct point *history_point(const struct history *history, size_t age)
{
	if (age >= MIN(history->point_count, HISTORY_POINTS))
		return NULL;
	return &history->points[(history->point_count - 1 - age) % HISTORY_POINTS];
}

struct level point_level(const struct point *point, struct subject subject)
{
	struct level sum = { 0 };

	if (subject_equal(subject, NO_SUBJECT) || isnan(point->all.user))
		return point->all;
	for (size_t i = 0; i < point->part_count; i++) {
		const struct point_part *part = &point->parts[i];

		if (subject.cpu != NONE	  ? part->subject.cpu == subject.cpu
		    : subject.tid != NONE ? part->subject.tid == subject.tid
					  : part->subject.pid == subject.pid) {
			sum.user += part->level.user;
			sum.kernel += part->level.kernel;
		}
	}
	return sum;
}

struct witnesses run_witnesses(const struct run *run)
{
	struct witnesses sum = { 0 };

	list_each(cpu, &run->cpus)
		if (cpu->witnesses.sampled.seconds > 0 || run->source.name == SOURCE_NONE)
			witnesses_merge(&sum, &cpu->witnesses);
	return sum;
}

static void total_cpu(struct cpu *cpu, const struct cpu_total *total)
{
	const struct witnesses *witnesses = &total->witnesses;

	cpu->samples = total->samples;
	cpu->pct = average_shares(&witnesses->sampled);
	cpu->margin = average_margin(&witnesses->sampled);
	cpu->tick = witnesses->tick;
	cpu->proc_stat = witnesses->proc_stat;
	cpu->ipi = total->ipi;
	cpu->missed = cpu->missed == UNKNOWN ? UNKNOWN : witnesses->missed;
	cpu->busy_ns =
		cpu->busy_ns == UNKNOWN ? UNKNOWN : (uint64_t)(witnesses->busy_seconds * 1e9);
}

struct frame history_totals(const struct history *history, const struct frame *latest,
			    struct arena *arena)
{
	const struct run *run = find_run(history, latest->source);
	struct frame frame = *latest;
	size_t cursor = 0;

	if (!run || run->cpus.n < latest->cpus.n)
		return frame;
	frame.seconds = run->seconds;
	frame.loss = run->loss;
	frame.system.switches = run->switches;
	frame.system.forks = run->forks;
	ipi_totals_apply(run->ipis, &frame.ipi, arena);
	ring_totals_apply(&run->rings, &frame, arena);
	list_detach(arena, &frame.cpus);
	for (size_t i = 0; i < frame.cpus.n; i++)
		total_cpu(&frame.cpus.v[i], &run->cpus.v[i]);
	memset(&frame.tasks, 0, sizeof(frame.tasks));
	for (struct task_total *total; (total = map_next(&run->tasks, &cursor));) {
		struct task *task = list_add(arena, &frame.tasks);
		struct average whole = total->average;

		whole.seconds =
			run->seconds; /* it had no share in the frames where it had no row */
		*task = total->task;
		task->pct = average_shares(&whole);
		task->margin = task->pct.known ? fmax(average_margin(&whole),
						      wilson_margin(0, run->samples_per_cpu))
					       : NAN;
	}
	return frame;
}
