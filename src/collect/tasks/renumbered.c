#include "collect/tasks/renumbered.h"

#include "collect/tasks/known.h"

/* An exit in the row of a living task is that of a leader whose place it has taken. */
static bool has_replaced_leader(const struct task *task)
{
	return task->pid != NONE && task->state[0] != 'X' && real(task->exited) > 0;
}

static bool has_mark(const struct map *marks, int pid)
{
	size_t cursor = 0;

	for (const int *marked; (marked = map_next(marks, &cursor));)
		if (*marked == pid)
			return true;
	return false;
}

/*
 * The programs mark an id at the end of the exec, which may be in the frame after the leader's
 * exit. All other threads have ended before the leader, so an id of that process with no exit is
 * the former one.
 */
void renumbered_mark_unfinished(struct map *marks, const candidate_list *rows,
				const struct map *known_tasks)
{
	list_each(row, rows) {
		int pid = row->task.pid;
		size_t cursor = 0;

		if (!has_replaced_leader(&row->task) || has_mark(marks, pid))
			continue;
		for (struct known_task *known; (known = map_next(known_tasks, &cursor));) {
			const struct task_row *raw = (const void *)known->row;

			if (row_id(raw->pid) == pid && raw->tid != raw->pid &&
			    !(raw->flags & ROW_EXITING))
				*(int *)map_get(marks, &known->key.kernel_tid) = pid;
		}
	}
}

void renumbered_end(const struct map *marks, candidate_list *rows)
{
	struct map exits = MAP_OF(int, uint64_t); /* by pid */

	list_each(row, rows) {
		struct task *task = &row->task;

		if (!has_replaced_leader(task))
			continue;
		*(uint64_t *)map_get(&exits, &task->pid) = task->exited;
		task->exited = 0;
	}
	list_each(row, rows) {
		uint64_t *exited = map_find(&exits, &row->task.pid);

		if (!map_find(marks, &row->kernel_tid))
			continue;
		row->task.state[0] = 'X';
		if (exited) {
			row->task.exited = *exited;
			*exited = 0;
		}
	}
	map_clear(&exits);
}
