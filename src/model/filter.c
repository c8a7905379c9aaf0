#include "model/filter.h"

#include "base/map.h"
#include "base/text.h"

const char *filter_plain_cgroup(const char *path, struct arena *arena)
{
	static const char mount[] = "/sys/fs/cgroup";

	path += strncmp(path, mount, strlen(mount)) ? 0 : strlen(mount);

	char *plain = arena_printf(arena, "/%s", path + strspn(path, "/"));

	for (size_t end = strlen(plain); end > 1 && plain[end - 1] == '/';)
		plain[--end] = 0;
	return plain;
}

bool filter_is_set(const struct task_filter *filter)
{
	return filter->pids.n || filter->uid != NONE || filter->user[0] || filter->cgroup;
}

static bool within_cgroup(const char *path, const char *top)
{
	size_t length = strlen(top);

	return !strcmp(top, "/") ||
	       (path && !strncmp(path, top, length) && (!path[length] || path[length] == '/'));
}

bool filter_keeps(const struct task_filter *filter, const struct task *task)
{
	bool named = !filter->pids.n;

	list_each(pid, &filter->pids)
		named |= task->tid == *pid ||
			 subject_has_task((struct subject){ *pid, NONE, NONE }, task);
	return named && (filter->uid == NONE || task->uid == filter->uid) &&
	       (!filter->user[0] || (task->user && !strcmp(task->user, filter->user))) &&
	       (!filter->cgroup || within_cgroup(task->cgroup, filter->cgroup));
}

static bool names_stack(const struct task_filter *filter, const struct stack *stack)
{
	bool named = false;

	list_each(pid, &filter->pids)
		named |= stack->pid == *pid || stack->tid == *pid;
	return named;
}

/*
 * A stack has no user or cgroup, so those are its task's. Where that was short-lived, or the row
 * has had to give up its ids, the tasks of that name speak for it.
 */
static bool fails(const struct task_filter *filter, const struct map *passes,
		  const struct stack *row)
{
	const bool *known = map_find(passes, &(uint64_t){ (uint64_t)row->tid });
	bool has_ids = row->cpu != NONE;

	if (has_ids && filter->pids.n && !names_stack(filter, row))
		return true;
	if (has_ids && filter->uid == NONE && !filter->user[0] && !filter->cgroup)
		return false;
	known = known ? known : map_find(passes, &(uint64_t){ text_hash(row->comm) });
	return known && !*known;
}

struct stacks filter_stacks(const struct task_filter *filter, const struct frame *frame,
			    struct arena *arena)
{
	struct map passes = MAP_OF(uint64_t, bool);
	struct stacks stacks = frame->stacks;

	if (!stacks.rows.n || !filter_is_set(filter))
		return stacks;
	list_each(task, &frame->tasks) {
		bool keeps = filter_keeps(filter, task);

		*(bool *)map_get(&passes, &(uint64_t){ text_hash(task->comm) }) |= keeps;
		if (task->tid != NONE)
			*(bool *)map_get(&passes, &(uint64_t){ (uint64_t)task->tid }) |= keeps;
	}
	list_detach(arena, &stacks.rows);
	list_keep(row, &stacks.rows, !fails(filter, &passes, row));
	stacks_recount(&stacks);
	map_clear(&passes);
	return stacks;
}

struct frame filter_frame(const struct task_filter *filter, const struct frame *frame,
			  struct arena *arena)
{
	struct frame copy = *frame;

	copy.stacks = filter_stacks(filter, frame, arena);
	memset(&copy.tasks, 0, sizeof(copy.tasks));
	list_each(task, &frame->tasks) {
		if (filter_keeps(filter, task))
			*list_add(arena, &copy.tasks) = *task;
		else
			counts_add(&copy.filtered, &task->samples);
	}
	return copy;
}
