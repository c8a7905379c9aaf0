#include "report/rows.h"
#include "stats/shares.h"

#define STEADY_ROWS 256

void task_add(struct task *sum, const struct task *part)
{
	bool had_samples = counts_total(&sum->samples), has_samples = counts_total(&part->samples);

	/* Rows with no samples share one upper bound; summing theirs would count it many times. */
	if (had_samples && has_samples)
		sum->margin = hypot(sum->margin, part->margin);
	else if (has_samples || isnan(sum->margin))
		sum->margin = part->margin;
	counts_add(&sum->samples, &part->samples);
	shares_add(&sum->pct, &part->pct, 1);
	sum->exited = count_sum(sum->exited, part->exited);
	sum->ipi_raised = count_sum(sum->ipi_raised, part->ipi_raised);
	sum->ipi_received = count_sum(sum->ipi_received, part->ipi_received);
	sum->utime_ns = count_sum(sum->utime_ns, part->utime_ns);
	sum->stime_ns = count_sum(sum->stime_ns, part->stime_ns);
	sum->runtime_ns = count_sum(sum->runtime_ns, part->runtime_ns);
	sum->total_ns = count_sum(sum->total_ns, part->total_ns);
	if (!sum->cmdline)
		sum->cmdline = part->cmdline;
	if (sum->process_ns == UNKNOWN)
		sum->process_ns = part->process_ns;
}

bool rows_of_subject(struct subject subject, const struct frame *frame, struct task *sum)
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

double rows_value(const struct task *task, int sort)
{
	const uint64_t *samples = task->samples.n;

	switch (sort) {
	case SORT_PID:
		return -(double)(task->tid != NONE   ? task->tid
				 : task->pid != NONE ? task->pid
						     : INT32_MAX);
	case SORT_PARENT:
		return task->ppid == NONE ? NAN : -(double)task->ppid;
	case SORT_PRIORITY:
		return task->prio == NONE ? NAN : -(double)task->prio;
	case SORT_STATE:
		return -task->state[0];
	case SORT_LAST_CPU:
		return task->last_cpu == NONE ? NAN : -(double)task->last_cpu;
	case SORT_MARGIN:
		return task->margin;
	case SORT_USER_PCT:
		return shares_split(&task->pct).pct[SPLIT_USER];
	case SORT_KERNEL_PCT:
		return shares_split(&task->pct).pct[SPLIT_KERNEL];
	case SORT_GUEST_PCT:
		return task->pct.pct[CLASS_GUEST];
	case SORT_USER_SAMPLES:
		return (double)(samples[CLASS_USER] + samples[CLASS_GUEST]);
	case SORT_KERNEL_SAMPLES:
		return (double)(samples[CLASS_KERNEL] + samples[CLASS_SOFTIRQ]);
	case SORT_RAISED:
		return real(task->ipi_raised);
	case SORT_RECEIVED:
		return real(task->ipi_received);
	case SORT_TIME:
		return real(task->total_ns);
	default:
		return shares_busy(&task->pct);
	}
}

static int compare_text(const char *a, const char *b)
{
	return a && b ? strcmp(a, b) : COMPARE(!a, !b);
}

static int compare_by(const struct task *a, const struct task *b, int sort)
{
	if (sort == SORT_COMMAND)
		return strcasecmp(a->comm, b->comm);
	if (sort == SORT_USER || sort == SORT_CGROUP)
		return sort == SORT_USER ? compare_text(a->user, b->user)
					 : compare_text(a->cgroup, b->cgroup);

	double left = rows_value(a, sort), right = rows_value(b, sort);

	return isnan(left) || isnan(right) ? !!isnan(left) - !!isnan(right) : COMPARE(right, left);
}

static int compare_rows(const void *a, const void *b, void *context)
{
	const struct listing *listing = context;
	int order = compare_by(a, b, listing->sort);

	if (!order)
		order = compare_by(a, b, SORT_PID);
	if (!order)
		order = compare_by(a, b, SORT_COMMAND);
	return listing->reverse ? -order : order;
}

struct group {
	int64_t id, uid;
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
		if (!filter_keeps(&listing->filter, task) ||
		    (listing->hide_kthreads && task->kthread) ||
		    (!strcasestr(task->comm, listing->name) &&
		     !strcasestr(task->process, listing->name) &&
		     !(listing->command_line && task->cmdline &&
		       strcasestr(task->cmdline, listing->name))))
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
	return rows_value(task, sort) / sqrt(fmax(1, (double)counts_total(&task->samples)));
}

static bool clearly_before(const struct listing *listing, const struct task *a,
			   const struct task *b)
{
	int sort = listing->sort;
	double lead = rows_value(a, sort) - rows_value(b, sort);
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

	if (listing->sort != SORT_CPU && listing->sort != SORT_USER_PCT &&
	    listing->sort != SORT_KERNEL_PCT)
		return;

	const struct task *exact = arena_copy(arena, rows->v, count * sizeof(*exact));

	for (size_t i = 0; i < count; i++) {
		struct group key = identity_of(exact[i], listing);
		const size_t *before = map_find(order, &key);

		ranks[i] = (struct ranked){ before ? *before : SIZE_MAX, i };
	}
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
