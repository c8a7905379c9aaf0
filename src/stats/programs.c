#include "stats/programs.h"

#include "base/text.h"

#define NAMES_MAX 65536
#define PROGRAMS_LISTED 1000

struct program_sum {
	struct program program; /* its count is of those that have ended */
	uint64_t living;	/* in the last frame */
};

static void add_task(struct program_sums *sums, const struct task *task, double seconds,
		     struct map *counted)
{
	uint64_t name = text_hash(task->process);

	if (sums->by_name.count >= NAMES_MAX && !map_find(&sums->by_name, &name)) {
		sums->rest += seconds;
		return;
	}

	struct program_sum *sum = map_get(&sums->by_name, &name);

	memcpy(sum->program.name, task->process, COMM_SIZE);
	sum->program.seconds += seconds;
	if (!task->threads && task->tid == task->pid)
		sum->program.count += count_sum(task->exited, 0);
	if (task->pid != NONE && !task_has_ended(task) && !map_find(counted, &task->pid)) {
		map_get(counted, &task->pid);
		sum->living++;
	}
}

void program_sums_add(struct program_sums *sums, const struct frame *frame)
{
	struct map counted = MAP_OF(int, bool);
	size_t cursor = 0;

	if (!sums->by_name.key_size)
		sums->by_name = MAP_OF(uint64_t, struct program_sum);
	for (struct program_sum *sum; (sum = map_next(&sums->by_name, &cursor));)
		sum->living = 0;
	list_each(task, &frame->tasks)
		if (task->command) /* fmax() gives 0 for one that ran where nothing is counted */
			add_task(sums, task, fmax(0, task_seconds(task, frame->seconds)), &counted);
	map_clear(&counted);
}

void program_sums_free(struct program_sums *sums)
{
	map_clear(&sums->by_name);
}

static int busiest_first(const void *left, const void *right)
{
	const struct program *a = left, *b = right;

	return a->seconds != b->seconds ? COMPARE(b->seconds, a->seconds)
					: strcmp(a->name, b->name);
}

void program_sums_finish(const struct program_sums *sums, double seconds, struct summary *summary,
			 struct arena *arena)
{
	program_list *programs = &summary->programs;
	double total = sums->rest;
	size_t cursor = 0;

	for (const struct program_sum *sum; (sum = map_next(&sums->by_name, &cursor));) {
		struct program program = sum->program;

		/* A process that ran under this name may have ended under another. */
		program.count = MAX(1, program.count + sum->living);
		total += program.seconds;
		*list_add(arena, programs) = program;
	}
	list_sort(programs, busiest_first);
	summary->programs_rest = sums->rest;
	for (; programs->n > PROGRAMS_LISTED; programs->n--)
		summary->programs_rest += programs->v[programs->n - 1].seconds;
	list_each(program, programs)
		program->pct = hundredths(total > 0 ? 100 * program->seconds / total : 0);
	summary->mean_cpus = hundredths(total / seconds);
}
