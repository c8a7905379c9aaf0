#include "feed/descent.h"

#include "model/groups.h"

static bool is_given(const struct task_filter *filter, int pid)
{
	list_each(given, &filter->pids)
		if (pid == *given)
			return true;
	return false;
}

/* The kernel's own marks are better than ours, if they are of no other processes. */
static bool has_our_marks(const struct task_filter *filter, const struct frame *frame)
{
	list_each(pid, &frame->children_of)
		if (!is_given(filter, *pid))
			return false;
	return frame->children_of.n;
}

static bool is_in_family(const struct descent *descent, int pid)
{
	return pid != NONE && (is_given(descent->filter, pid) || map_find(&descent->family, &pid));
}

static bool descends(const struct descent *descent, const struct map *parents,
		     const struct task *task)
{
	int pid = task->ppid;

	if (is_in_family(descent, task->pid) || is_in_family(descent, task->ancestor))
		return true;
	for (int depth = 0; pid != NONE && depth < TREE_DEPTH_MAX; depth++) {
		if (is_in_family(descent, pid))
			return true;
		pid = parents_next(parents,
				   depth || map_find(parents, &pid) ? pid : task->ancestor);
	}
	return false;
}

static bool lives(void *nothing, void *ended)
{
	return !*(bool *)ended;
}

void descent_apply(struct descent *descent, struct message *message)
{
	if (!descent->filter->children || message->type != MSG_FRAME)
		return;

	struct frame *frame = &message->frame;
	struct map parents = parents_of(frame);
	bool marked = has_our_marks(descent->filter, frame);

	if (!descent->family.key_size)
		descent->family = MAP_OF(int, bool);
	list_each(task, &frame->tasks) {
		task->descendant =
			(marked && task->descendant) || descends(descent, &parents, task);
		if (task->descendant && task->pid != NONE)
			*(bool *)map_get(&descent->family, &task->pid) |=
				task->tid == task->pid && task->state[0] == 'X';
	}
	map_keep(&descent->family, lives, NULL); /* so that a reused pid is a stranger's */
	map_clear(&parents);
	frame->children_guessed = !marked && !frame->settings.sleepers;
	frame->children_of = descent->filter->pids;
	list_detach(&message->arena, &frame->children_of);
	message->lines.n = 0;
}

void descent_free(struct descent *descent)
{
	map_clear(&descent->family);
}
