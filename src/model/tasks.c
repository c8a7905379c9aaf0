#include "model/tasks.h"

#include <assert.h>

#include "base/text.h"
#include "model/filter.h"
#include "model/section.h"

const char *const task_kind_names[TASK_KINDS + 1] = {
	[TASK_THREAD] = "task",
	[TASK_FOLDED] = "folded",
	[TASK_FOREIGN] = "foreign",
};

/* The counts of a task's row, which add up over threads and over frames alike. */
static void add_counts(struct task *sum, const struct task *part)
{
	counts_add(&sum->samples, &part->samples);
	sum->exited = count_sum(sum->exited, part->exited);
	sum->ipi_raised = count_sum(sum->ipi_raised, part->ipi_raised);
	sum->ipi_received = count_sum(sum->ipi_received, part->ipi_received);
	sum->utime_ns = count_sum(sum->utime_ns, part->utime_ns);
	sum->stime_ns = count_sum(sum->stime_ns, part->stime_ns);
	sum->runtime_ns = count_sum(sum->runtime_ns, part->runtime_ns);
	sum->runnable_ns = count_sum(sum->runnable_ns, part->runnable_ns);
}

void task_add(struct task *sum, const struct task *part)
{
	bool had_samples = counts_total(&sum->samples), has_samples = counts_total(&part->samples);

	/* Rows with no samples share one upper bound; summing theirs would count it many times. */
	if (had_samples && has_samples)
		sum->margin = hypot(sum->margin, part->margin);
	else if (has_samples || isnan(sum->margin))
		sum->margin = part->margin;
	add_counts(sum, part);
	shares_add(&sum->pct, &part->pct, 1);
	sum->total_ns = count_sum(sum->total_ns, part->total_ns);
	if (!sum->cmdline)
		sum->cmdline = part->cmdline;
	if (sum->process_ns == UNKNOWN)
		sum->process_ns = part->process_ns;
}

bool subject_sum(struct subject subject, const struct frame *frame, struct task *sum)
{
	bool found = false;

	list_each(task, &frame->tasks) {
		if (!subject_has_task(subject, task))
			continue;
		if (found)
			task_add(sum, task);
		else
			*sum = *task;
		found = true;
		if (subject.tid == NONE && task->pid != NONE)
			memcpy(sum->comm, task->process, COMM_SIZE);
	}
	return found;
}

/* A folded row has no one task's id. Only threads are still told apart by their parent. */
static struct row_key key_of(const struct task *task)
{
	if (task->start_ns != NO_TIME)
		return ROW_KEY("tasks", (uint64_t)task->tid, (uint64_t)task->start_ns);
	return ROW_KEY("folded", (uint64_t)(task->threads ? task->ppid : NONE), (uint64_t)task->uid,
		       text_hash(task->comm), text_hash(task->cgroup));
}

/*
 * Until finish(), shares are of the frames that had the row. So a merge need not touch the other
 * rows.
 */
static void merge_task(struct frame_sum *sum, const struct task *task, double seconds)
{
	bool is_new;
	struct task *row = sum_row(sum, &sum->frame.tasks, key_of(task), &is_new);
	struct task before = *row;
	struct average average = { 0 };

	average_add(&average, &before.pct, before.margin, before.summed_seconds);
	/*
	 * With no samples a margin is only an upper bound, which must not pile up frame by frame.
	 */
	average_add(&average, &task->pct, counts_total(&task->samples) ? task->margin : 0,
		    task->summed_seconds > 0 ? task->summed_seconds : seconds);
	*row = *task;
	row->user = sum_text(sum, before.user, task->user);
	row->cgroup = sum_text(sum, before.cgroup, task->cgroup);
	row->cmdline = NULL;
	row->cpus = (int_list){ 0 };
	row->pct = average_shares(&average);
	row->margin = average_margin(&average);
	row->summed_seconds = average.seconds;
	if (!is_new)
		add_counts(row, &before);
}

static void merge(struct frame_sum *sum, const struct frame *part)
{
	sum_expect(sum, &sum->frame.tasks, part->tasks.n);
	list_each(task, &part->tasks)
		merge_task(sum, task, part->seconds);
	counts_add(&sum->frame.filtered, &part->filtered);
	counts_add(&sum->frame.unattributed, &part->unattributed);
	sum->frame.exits = sum_count(sum, sum->frame.exits, part->exits);
}

/* Small, so that sorting thousands of them moves no whole rows. */
struct ranked_task {
	const struct task *task;
	bool wanted;
	uint64_t samples;
};

static int worthiest_first(const void *left, const void *right)
{
	const struct ranked_task *a = left, *b = right;

	return a->wanted != b->wanted ? COMPARE(b->wanted, a->wanted)
				      : COMPARE(b->samples, a->samples);
}

/* The samples of a task that is forgotten go to `filtered`, so that the sum still adds up. */
static bool thin(struct frame_sum *sum, const struct thinning *thinning)
{
	task_list *tasks = &sum->frame.tasks;

	if (tasks->n <= thinning->tasks_max)
		return false;

	struct ranked_task *ranking = xcalloc(tasks->n, sizeof(*ranking));
	bool *forgotten = xcalloc(tasks->n, sizeof(*forgotten));

	list_each(task, tasks)
		ranking[task - tasks->v] = (struct ranked_task){
			.task = task,
			.wanted = thinning->wanted && filter_keeps(thinning->wanted, task),
			.samples = counts_total(&task->samples),
		};
	qsort(ranking, tasks->n, sizeof(*ranking), worthiest_first);
	/* Down to half the limit, so that the next frame does not bring it straight back. */
	for (size_t place = thinning->tasks_max / 2; place < tasks->n; place++) {
		counts_add(&sum->frame.filtered, &ranking[place].task->samples);
		forgotten[ranking[place].task - tasks->v] = true;
	}
	list_keep(task, tasks, !forgotten[task - tasks->v]);
	assert(tasks->n <= thinning->tasks_max);
	free(forgotten);
	free(ranking);
	return true;
}

/* A task had no share in the frames where it had no row, so its mean is spread over them too. */
static void finish(const struct frame_sum *sum, const struct frame *latest, struct frame *result,
		   struct arena *arena)
{
	list_detach(arena, &result->tasks);
	list_each(task, &result->tasks) {
		struct average average = { 0 };

		average_add(&average, &task->pct, task->margin, task->summed_seconds);
		average.seconds = result->seconds;
		task->pct = average_shares(&average);
		task->margin = task->pct.known ? average_margin(&average) : NAN;
		task->summed_seconds = result->seconds;
	}
}

static void round_off(struct frame *frame, struct arena *arena)
{
	list_detach(arena, &frame->tasks);
	list_each(task, &frame->tasks)
		shares_round(&task->pct, &task->margin);
}

const struct section tasks_section = {
	.merge = merge,
	.thin = thin,
	.finish = finish,
	.round = round_off,
};
