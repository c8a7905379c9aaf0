#include "report/tasks/rows.h"
#include "stats/shares.h"

#define STEADY_ROWS 256

/* Ties go by id and then by name, so that equal rows stay where they are. */
static int compare_rows(const void *a, const void *b, void *context)
{
	const struct listing *listing = context;
	int order = column_compare(listing->sort, a, b);

	if (!order)
		order = column_compare(column_place(COLUMN_PID), a, b);
	if (!order)
		order = column_compare(column_place(COLUMN_COMMAND), a, b);
	return listing->reverse ? -order : order;
}

static bool is_listed(const struct listing *listing, const struct task *task)
{
	if (!filter_keeps(&listing->filter, task) || (listing->hide_kthreads && task->kthread))
		return false;
	return strcasestr(task->comm, listing->name) || strcasestr(task->process, listing->name) ||
	       (listing->command_line && task->cmdline && strcasestr(task->cmdline, listing->name));
}

/* The key under which tasks become one row. */
struct group {
	int64_t id, uid; /* a thread has its start time in place of the uid */
	uint64_t cgroup; /* a hash of its path, for rows that are no one task's */
	int kind, exited;
	char comm[COMM_SIZE];
};

/* Sets what the row is summed under, and turns it into a row of that sum. */
static struct group group_of(struct task *row, bool threads)
{
	if (!threads && row->threads && row->ppid != NONE) {
		row->pid = row->ppid;
		row->kind = TASK_THREAD;
	}

	struct group group = { .id = threads ? row->tid : row->pid, .kind = row->kind };

	if (row->pid == NONE) {
		group.uid = row->uid;
		group.cgroup = text_hash(row->cgroup);
		group.exited = row->start_ns == NO_TIME;
		strncpy(group.comm, row->comm, COMM_SIZE);
	} else if (!threads) {
		row->exited = row->tid == row->pid ? row->exited : 0;
		row->tid = NONE;
		memcpy(row->comm, row->process, COMM_SIZE);
	} else {
		group.uid = row->start_ns; /* a reused tid is another task */
	}
	return group;
}

task_list rows_build(const struct listing *listing, const struct frame *frame, struct arena *arena)
{
	struct map places = MAP_OF(struct group, size_t);
	task_list rows = { 0 };

	list_each(task, &frame->tasks) {
		if (!is_listed(listing, task))
			continue;

		struct task row = *task;
		struct group group = group_of(&row, listing->threads);
		size_t *place = map_get(&places, &group);

		if (!*place || !rows.v) {
			*list_add(arena, &rows) = row;
			*place = rows.n;
			continue;
		}

		struct task *sum = &rows.v[*place - 1];

		task_add(sum, &row);
		if (!row.threads)
			memcpy(sum->comm, row.comm, COMM_SIZE);
	}
	map_clear(&places);
	list_each(row, &rows)
		if (!listing->threads && row->process_ns != UNKNOWN)
			row->total_ns = row->process_ns;
	if (rows.n)
		qsort_r(rows.v, rows.n, sizeof(rows.v[0]), compare_rows, (void *)listing);
	return rows;
}

/* What counting alone adds. A margin is wider where the load changes, and that is no noise. */
static double counting_error(const struct task *task, int sort)
{
	return task_columns[sort].value(task) / sqrt(fmax(1, (double)counts_total(&task->samples)));
}

/* Whether the lead of `a` is more than the two rows' noise. */
static bool clearly_before(const struct listing *listing, const struct task *a,
			   const struct task *b)
{
	int sort = listing->sort;
	double lead = task_columns[sort].value(a) - task_columns[sort].value(b);
	bool both = counts_total(&a->samples) && counts_total(&b->samples);
	double noise = !both ? 0
			     : fmin(hypot(a->margin, b->margin),
				    Z_95 * hypot(counting_error(a, sort), counting_error(b, sort)));

	return isnan(lead) ? compare_rows(a, b, (void *)listing) < 0
			   : (listing->reverse ? -lead : lead) > noise;
}

static struct group identity_of(struct task row, const struct listing *listing)
{
	row.threads = false;
	return group_of(&row, listing->threads);
}

struct ranked {
	size_t before; /* its place last time, from 1; SIZE_MAX for a new row */
	size_t place;
};

static int as_before(const void *left, const void *right)
{
	const struct ranked *a = left, *b = right;

	return a->before != b->before ? COMPARE(a->before, b->before) : COMPARE(a->place, b->place);
}

void rows_steady(task_list *rows, const struct listing *listing, struct map *order,
		 struct arena *arena)
{
	size_t count = MIN(rows->n, STEADY_ROWS);
	struct ranked ranks[STEADY_ROWS];

	if (!task_columns[listing->sort].sampled)
		return;

	const struct task *exact = arena_copy(arena, rows->v, count * sizeof(*exact));

	for (size_t i = 0; i < count; i++) {
		struct group key = identity_of(exact[i], listing);
		const size_t *before = map_find(order, &key);

		ranks[i] = (struct ranked){ before ? *before : SIZE_MAX, i };
	}
	/*
	 * An insertion sort from the old order, in which a row overtakes only if it clearly leads.
	 */
	qsort(ranks, count, sizeof(ranks[0]), as_before);
	for (size_t i = 0; i < count; i++) {
		const struct task *row = &exact[ranks[i].place];
		size_t at = 0;

		while (at < i && !clearly_before(listing, row, &rows->v[at]))
			at++;
		memmove(rows->v + at + 1, rows->v + at, (i - at) * sizeof(*row));
		rows->v[at] = *row;
	}
	map_clear(order);
	*order = MAP_OF(struct group, size_t);
	for (size_t i = 0; i < count; i++) {
		struct group key = identity_of(rows->v[i], listing);

		*(size_t *)map_get(order, &key) = i + 1;
	}
}
