#include "model/tasks.h"

#include "base/text.h"
#include "model/filter.h"
#include "model/section.h"

const char *const task_kind_names[TASK_KINDS + 1] = {
	[TASK_THREAD] = "task",
	[TASK_SHORT_LIVED] = "folded",
	[TASK_FOREIGN] = "foreign",
};

const char *const sleeper_names[SLEEPERS_KINDS + 1] = {
	[SLEEPERS_NONE] = "none",
	[SLEEPERS_PROCESSES] = "processes",
	[SLEEPERS_THREADS] = "threads",
};

/* The counts of a task's row, which add up over threads and over frames alike. */
static void add_counts(struct task *sum, const struct task *part)
{
	double ours = (double)counts_total(&sum->samples),
	       theirs = (double)counts_total(&part->samples);

	/* Variances add, so this is a mean by samples. */
	if (theirs > 0)
		sum->design_effect = (ours * fmax(1, sum->design_effect) +
				      theirs * fmax(1, part->design_effect)) /
				     (ours + theirs);
	counts_add(&sum->samples, &part->samples);
	sum->stand_in_seconds += part->stand_in_seconds;
	sum->exited = count_sum(sum->exited, part->exited);
	sum->ipi_raised = count_sum(sum->ipi_raised, part->ipi_raised);
	sum->ipi_received = count_sum(sum->ipi_received, part->ipi_received);
	sum->utime_ns = count_sum(sum->utime_ns, part->utime_ns);
	sum->stime_ns = count_sum(sum->stime_ns, part->stime_ns);
	sum->runtime_ns = count_sum(sum->runtime_ns, part->runtime_ns);
	sum->runnable_ns = count_sum(sum->runnable_ns, part->runnable_ns);
	sum->read_bytes = count_sum(sum->read_bytes, part->read_bytes);
	sum->write_bytes = count_sum(sum->write_bytes, part->write_bytes);
	sum->has_network |= part->has_network;
	sum->received_bytes += part->received_bytes;
	sum->sent_bytes += part->sent_bytes;
	sum->has_growth |= part->has_growth;
	sum->growth_bytes = (int64_t)((uint64_t)sum->growth_bytes + (uint64_t)part->growth_bytes);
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
	if (sum->rss_bytes == UNKNOWN && task_pid(sum) != NONE && task_pid(sum) == task_pid(part))
		sum->rss_bytes = part->rss_bytes;
	if (sum->process_ns == UNKNOWN)
		sum->process_ns = part->process_ns;
}

double task_seconds(const struct task *task, double frame_seconds)
{
	return task->runtime_ns != UNKNOWN ? (double)task->runtime_ns / 1e9 + task->stand_in_seconds
					   : shares_busy(&task->pct) / 100 * frame_seconds;
}

/* One that sleeps holds a build up too. But a parent's wall time is mostly its children's. */
static uint64_t length_of(const struct ended_process *process)
{
	return process->has_children ? process->runtime_ns
				     : MAX(process->wall_ns, process->runtime_ns);
}

void ended_processes_add(struct ended_processes *ended, const struct ended_process *process,
			 struct arena *arena)
{
	size_t place = ended->longest.n;

	while (place && length_of(&ended->longest.v[place - 1]) < length_of(process))
		place--;
	if (place >= LONGEST_PROCESSES)
		return;
	if (ended->longest.n < LONGEST_PROCESSES)
		list_add(arena, &ended->longest);

	struct ended_process *row = &ended->longest.v[place];

	memmove(row + 1, row, (ended->longest.n - 1 - place) * sizeof(*row));
	*row = *process;
	row->cmdline = arena_strdup(arena, process->cmdline);
}

/* A folded row has no one task's id. Its parent may be short-lived too, so only threads are told
 * apart by that. */
static struct row_key key_of(const struct task *task)
{
	if (task->start_ns != NO_TIME)
		return ROW_KEY("tasks", (uint64_t)task->tid, (uint64_t)task->start_ns);
	return ROW_KEY("folded", task->threads, (uint64_t)(task->threads ? task->ppid : NONE),
		       (uint64_t)task->ancestor, (uint64_t)task->uid, text_hash(task->comm),
		       text_hash(task->cgroup));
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
	/* A frame need not have the command line, but after an exec the old one would be wrong. */
	if (task->cmdline || !strcmp(task->process, before.process))
		row->cmdline = sum_text(sum, before.cmdline,
					task->cmdline ? task->cmdline : before.cmdline);
	row->cpus = (int_list){ 0 };
	row->pct = average_shares(&average);
	row->margin = average_margin(&average);
	row->summed_seconds = average.seconds;
	if (task->runtime_ns == UNKNOWN && !(task->summed_seconds > 0))
		row->stand_in_seconds = fmax(0, task_seconds(task, seconds));
	if (!is_new)
		add_counts(row, &before);
}

static void merge(struct frame_sum *sum, const struct frame *part)
{
	sum_expect(sum, &sum->frame.tasks, part->tasks.n);
	list_each(task, &part->tasks)
		if (!task->asleep) /* which adds nothing; finish() lists the latest */
			merge_task(sum, task, part->seconds);
	if (part->memory.known)
		sum->frame.memory = part->memory;
	sum->frame.ended.known |= part->ended.known;
	sum->frame.ended.lost += part->ended.lost;
	list_each(process, &part->ended.longest)
		ended_processes_add(&sum->frame.ended, process, &sum->arena);
	counts_add(&sum->frame.filtered, &part->filtered);
	counts_add(&sum->frame.unattributed, &part->unattributed);
	sum->frame.exits = sum_count(sum, sum->frame.exits, part->exits);
}

/* Small, so that sorting thousands of them moves no whole rows. */
struct ranked_task {
	struct task *task;
	bool wanted;
	uint64_t samples;
};

static int worthiest_first(const void *left, const void *right)
{
	const struct ranked_task *a = left, *b = right;

	return a->wanted != b->wanted ? COMPARE(b->wanted, a->wanted)
				      : COMPARE(b->samples, a->samples);
}

/* Makes it a row like that of a short-lived task, which the next rebuilding adds to its like. */
static void fold(struct task *task)
{
	task->threads = task->tid != task->pid;
	task->ancestor = task->ppid = task->threads ? task->pid : task->ppid;
	task->kind = TASK_SHORT_LIVED;
	task->pid = task->tid = task->prio = task->thread_count = NONE;
	task->start_ns = NO_TIME;
	task->total_ns = task->process_ns = UNKNOWN;
	task->cmdline = NULL;
}

/*
 * A row that has ended can give up its ids and still count for its name, user and cgroup. `kinds`
 * has the rows that such rows have become, of which there may be `most`.
 */
static bool keep_short_lived(struct task *task, struct map *kinds, size_t most)
{
	if (task->state[0] != 'X')
		return false;
	if (task->pid != NONE)
		fold(task);
	if (kinds->count >= most / 2)
		task->ancestor = task->ppid = NONE;

	struct row_key key = key_of(task);

	return map_find(kinds, &key) || (kinds->count < most && map_get(kinds, &key));
}

/* The samples of a task that is forgotten go to `filtered`, so that the sum still adds up. */
static bool thin(struct frame_sum *sum, const struct thinning *thinning)
{
	task_list *tasks = &sum->frame.tasks;

	if (tasks->n <= thinning->tasks_max)
		return false;

	struct ranked_task *ranking = xcalloc(tasks->n, sizeof(*ranking));
	bool *forgotten = xcalloc(tasks->n, sizeof(*forgotten));
	struct map kinds = MAP_OF(struct row_key, bool);

	list_each(task, tasks)
		ranking[task - tasks->v] = (struct ranked_task){
			.task = task,
			.wanted = thinning->wanted && filter_keeps(thinning->wanted, task),
			.samples = counts_total(&task->samples),
		};
	qsort(ranking, tasks->n, sizeof(*ranking), worthiest_first);
	/* Down to well below the limit, so that the next frame does not bring it straight back. */
	for (size_t place = thinning->tasks_max / 2; place < tasks->n; place++) {
		struct task *task = ranking[place].task;

		if (keep_short_lived(task, &kinds, thinning->tasks_max / 4))
			continue;
		counts_add(&sum->frame.filtered, &task->samples);
		forgotten[task - tasks->v] = true;
	}
	list_keep(task, tasks, !forgotten[task - tasks->v]);
	map_clear(&kinds);
	free(forgotten);
	free(ranking);
	return true;
}

/*
 * Memory is no sum, so it is the latest frame's. So are the sleepers that the sum has no row for.
 */
static void take_latest(const struct frame_sum *sum, const struct frame *latest,
			struct frame *result, struct arena *arena)
{
	struct map resident = MAP_OF(int, uint64_t); /* by pid */

	list_each(task, &latest->tasks) {
		if (task->rss_bytes != UNKNOWN)
			*(uint64_t *)map_get(&resident, &task->pid) = task->rss_bytes;
		if (task->asleep && !sum_find(sum, &sum->frame.tasks, key_of(task)))
			*list_add(arena, &result->tasks) = *task;
	}
	list_each(task, &result->tasks) {
		const uint64_t *bytes = map_find(&resident, &task->pid);

		task->rss_bytes = bytes && !task_has_ended(task) ? *bytes : UNKNOWN;
	}
	result->sleepers_rest = latest->sleepers_rest;
	result->children_guessed = latest->children_guessed;
	map_clear(&resident);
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
	take_latest(sum, latest, result, arena);
}

static void round_off(struct frame *frame, struct arena *arena)
{
	list_detach(arena, &frame->tasks);
	list_each(task, &frame->tasks) {
		shares_round(&task->pct, &task->margin);
		task->design_effect = hundredths(task->design_effect);
	}
}

const struct section tasks_section = {
	.merge = merge,
	.thin = thin,
	.finish = finish,
	.round = round_off,
};
