#include "stats/history.h"

#include <assert.h>

#include "base/text.h"
#include "model/groups.h"
#include "stats/shares.h"

#define TOTALS_MAX 32 /* sources and rates; past that, the one unused for longest goes */
#define TOTAL_TASKS_MAX 4096
#define RESTING_TASKS_MAX 512 /* in the totals of a source or rate that is not running */
#define POINT_THREADS 64
#define POINT_PROCESSES 64

static struct frame_sum *find_totals(const struct history *history, struct source source)
{
	list_each(sum, &history->totals)
		if (source_equal(sum->frame.source, source))
			return sum;
	return NULL;
}

/* Takes one out of the list. */
static struct frame_sum take_totals(struct history *history, const struct frame_sum *unwanted)
{
	struct frame_sum taken = *unwanted;

	list_keep(sum, &history->totals, sum != unwanted);
	return taken;
}

/* Makes the totals of that source and rate the last in the list; they are empty if it is new. */
static struct frame_sum *switch_totals(struct history *history, struct source source,
				       const struct task_filter *filter)
{
	const struct frame_sum *known = find_totals(history, source);
	struct frame_sum next = known ? take_totals(history, known) : (struct frame_sum){ 0 };

	if (history->totals.n) {
		struct frame_sum *resting = &history->totals.v[history->totals.n - 1];

		frame_sum_thin(resting, &(struct thinning){ .latest = &resting->frame,
							    .tasks_max = RESTING_TASKS_MAX,
							    .wanted = filter });
	}
	if (history->totals.n == TOTALS_MAX) {
		struct frame_sum oldest = take_totals(history, history->totals.v);

		frame_sum_clear(&oldest);
	}
	*list_add(NULL, &history->totals) = next;
	assert(history->totals.n <= TOTALS_MAX);
	return &history->totals.v[history->totals.n - 1];
}

static bool same_ipi_filter(const struct settings *a, const struct settings *b)
{
	return text_hash(a->from) == text_hash(b->from) && text_hash(a->to) == text_hash(b->to) &&
	       a->reasons == b->reasons;
}

static void add_to_totals(struct history *history, const struct frame *frame,
			  const struct task_filter *filter)
{
	struct frame_sum *sum = find_totals(history, frame->source);
	struct frame part = *frame;

	/* These do not depend on the source, so their views sum them. */
	part.spans = (span_list){ 0 };
	part.waits = (struct waits){ 0 };
	part.noise = (struct noise){ 0 };
	part.disk_io = (struct disk_io){ 0 };
	part.network = (struct network){ 0 };
	part.memory_use = (struct memory_use){ 0 };
	if (!sum || sum != &history->totals.v[history->totals.n - 1])
		sum = switch_totals(history, frame->source, filter);
	/* IPIs that were counted through different filters have no sum. */
	if (!same_ipi_filter(&sum->frame.settings, &frame->settings))
		frame_sum_clear(sum);
	frame_merge(sum, &part);
	frame_sum_thin(sum, &(struct thinning){ .latest = frame,
						.tasks_max = TOTAL_TASKS_MAX,
						.wanted = filter });
}

static struct level level_of(const struct shares *shares)
{
	struct split split = shares_split(shares);

	return (struct level){ (float)split.pct[SPLIT_USER], (float)split.pct[SPLIT_KERNEL] };
}

static void level_add(struct level *sum, struct level part)
{
	sum->user += part.user;
	sum->kernel += part.kernel;
}

static void note_level(level_list *levels, struct subject subject, struct level level)
{
	*list_add(NULL, levels) =
		(struct subject_level){ subject.pid, subject.tid, subject.cpu, level };
}

static void add_to_process(level_list *processes, int pid, struct level level)
{
	list_each(process, processes) {
		if (process->pid == pid) {
			level_add(&process->level, level);
			return;
		}
	}
	if (processes->n < POINT_PROCESSES)
		note_level(processes, (struct subject){ pid, NONE, NONE }, level);
}

/* Tasks come heaviest first, so those that find no room would hardly show in a graph. */
static void add_task(struct point *point, const struct task *task)
{
	int pid = task_pid(task);

	if (point->threads.n < POINT_THREADS)
		note_level(&point->threads, (struct subject){ pid, task->tid, NONE },
			   level_of(&task->pct));
	else
		add_to_process(&point->processes, pid, level_of(&task->pct));
}

/* It takes the place of the oldest point, and the memory of its lists. */
static void add_point(struct history *history, const struct frame *frame)
{
	struct point *point = &history->points[history->point_count++ % HISTORY_POINTS];
	struct subject group = { NONE, NONE, NONE, history->followed };
	struct cpu all = frame_all_cpus(frame);
	struct task sum;

	point->source = frame->source;
	point->all = level_of(&all.pct);
	point->cpus.n = point->threads.n = point->processes.n = 0;
	list_each(cpu, &frame->cpus)
		note_level(&point->cpus, (struct subject){ NONE, NONE, cpu->cpu },
			   level_of(&cpu->pct));
	list_each(task, &frame->tasks)
		if (task->pct.known && !task->asleep)
			add_task(point, task);
	point->group_kind = group.group.kind;
	point->group_id = group.group.id;
	point->group = group.group.kind && subject_sum(group, frame, &sum) ? level_of(&sum.pct)
									   : (struct level){ 0 };
}

void history_add(struct history *history, const struct frame *frame,
		 const struct task_filter *filter)
{
	add_to_totals(history, frame, filter);
	if (frame->seconds >= GLIMPSE_SECONDS)
		add_point(history, frame);
}

const struct frame *history_sum(const struct history *history, struct source source)
{
	const struct frame_sum *sum = find_totals(history, source);

	return sum ? &sum->frame : NULL;
}

void history_zero_totals(struct history *history)
{
	list_each(sum, &history->totals)
		frame_sum_clear(sum);
	history->totals.n = 0;
}

void history_free(struct history *history)
{
	history_zero_totals(history);
	free(history->totals.v);
	for (size_t i = 0; i < HISTORY_POINTS; i++) {
		free(history->points[i].cpus.v);
		free(history->points[i].threads.v);
		free(history->points[i].processes.v);
	}
	memset(history, 0, sizeof(*history));
}

const struct point *history_point(const struct history *history, size_t age)
{
	if (age >= MIN(history->point_count, HISTORY_POINTS))
		return NULL;
	return &history->points[(history->point_count - 1 - age) % HISTORY_POINTS];
}

/* Whether `part` is that CPU or thread, or belongs to that process. */
static bool belongs_to(const struct subject_level *part, struct subject whole)
{
	if (whole.cpu != NONE)
		return part->cpu == whole.cpu;
	return whole.tid != NONE ? part->tid == whole.tid : part->pid == whole.pid;
}

struct level point_level(const struct point *point, struct subject subject)
{
	const level_list *lists[] = { &point->cpus, &point->threads, &point->processes };
	struct level sum = { 0 };

	if (subject_equal(subject, NO_SUBJECT) || isnan(point->all.user))
		return point->all;
	if (subject.group.kind)
		return point->group_kind == subject.group.kind &&
				       point->group_id == subject.group.id
			       ? point->group
			       : (struct level){ NAN, NAN };
	for (size_t i = 0; i < COUNT_OF(lists); i++)
		list_each(part, lists[i])
			if (belongs_to(part, subject))
				level_add(&sum, part->level);
	return sum;
}

struct frame history_totals(const struct history *history, const struct frame *latest,
			    struct arena *arena)
{
	const struct frame_sum *sum = find_totals(history, latest->source);

	if (!sum)
		return *latest;

	struct frame totals = frame_sum_result(sum, latest, arena);
	/* Even a task that no sample has hit may have run for this much. */
	double least_margin = wilson_margin(0, fmax(0, totals.source.achieved_hz * totals.seconds));

	totals.spans = latest->spans;
	list_each(task, &totals.tasks)
		if (task->pct.known)
			task->margin = fmax(task->margin, least_margin);
	return totals;
}
