/* Applies a task filter to each section of a frame. */
#include "base/map.h"
#include "base/text.h"
#include "model/filter.h"
#include "model/resources/scope.h"

/* Whether it asks about more than a thread's ids can tell. */
static bool needs_rows(const struct task_filter *filter)
{
	return filter->children || filter->uid != NONE || filter->user[0] || filter->cgroup;
}

static bool names_thread(const struct task_filter *filter, int pid, int tid)
{
	bool named = false;

	list_each(given, &filter->pids)
		named |= pid == *given || tid == *given;
	return named;
}

/* Whether each task passes, by its tid; and by the hash of each name, whether any of it does. */
static struct map tasks_passing(const struct task_filter *filter, const struct frame *frame)
{
	struct map passes = MAP_OF(uint64_t, bool);

	list_each(task, &frame->tasks) {
		bool keeps = filter_keeps(filter, task);

		*(bool *)map_get(&passes, &(uint64_t){ text_hash(task->comm) }) |= keeps;
		if (task->tid != NONE)
			*(bool *)map_get(&passes, &(uint64_t){ (uint64_t)task->tid }) |= keeps;
	}
	return passes;
}

/*
 * A stack or a wait has no user or cgroup, so those are its task's. Where that was short-lived, or
 * the row has had to give up its ids, the tasks of that name speak for it. NULL if none does.
 */
static const bool *verdict_on(const struct map *passes, const struct thread *thread)
{
	const bool *known = map_find(passes, &(uint64_t){ (uint64_t)thread->tid });

	return known ? known : map_find(passes, &(uint64_t){ text_hash(thread->comm) });
}

static bool fails(const struct task_filter *filter, const struct map *passes,
		  const struct thread *thread, bool has_ids)
{
	const bool *known = verdict_on(passes, thread);

	if (has_ids && filter->pids.n && !filter->children &&
	    !names_thread(filter, thread->pid, thread->tid))
		return true;
	if (has_ids && !needs_rows(filter))
		return false;
	return known && !*known;
}

static bool stack_fails(const struct task_filter *filter, const struct map *passes,
			const struct stack *row)
{
	struct thread thread = { row->pid, row->tid };

	memcpy(thread.comm, row->comm, COMM_SIZE);
	return fails(filter, passes, &thread, row->cpu != NONE || row->tid != NONE);
}

struct stack_sets filter_stacks(const struct task_filter *filter, const struct frame *frame,
				struct arena *arena)
{
	struct stack_sets sets = frame->stacks;

	if (stack_sets_first(&sets) == NONE || !filter_is_set(filter))
		return sets;

	struct map passes = tasks_passing(filter, frame);

	stack_sets_each(of, &sets) {
		struct stacks stacks = stacks_of_kind(&sets, of);

		list_detach(arena, &stacks.rows);
		list_keep(row, &stacks.rows, !stack_fails(filter, &passes, row));
		stacks_recount(&stacks);
		stack_sets_put(&sets, &stacks);
	}
	map_clear(&passes);
	return sets;
}

struct waits filter_waits(const struct task_filter *filter, const struct frame *frame,
			  struct arena *arena)
{
	struct waits waits = frame->waits;

	if (!waits.known || !filter_is_set(filter))
		return waits;

	struct map passes = tasks_passing(filter, frame);

	/* A task that has not run has no row to tell its user or cgroup, but may have been
	 * followed. */
	list_each(wall, &waits.walls)
		if (!map_find(&passes, &(uint64_t){ (uint64_t)wall->thread.tid }) &&
		    wall->thread.tid != NONE)
			*(bool *)map_get(&passes, &(uint64_t){ (uint64_t)wall->thread.tid }) = true;
	list_detach(arena, &waits.walls);
	list_keep(wall, &waits.walls,
		  !fails(filter, &passes, &wall->thread, wall->thread.tid != NONE));
	memset(&waits.rows, 0, sizeof(waits.rows));
	list_each(wait, &frame->waits.rows) {
		const struct thread *thread = &wait->thread;

		if (fails(filter, &passes, thread, thread->tid != NONE))
			continue;
		if (needs_rows(filter) && !waits.narrowed && !verdict_on(&passes, thread))
			waits.rest_ns += wait->ns;
		else
			*list_add(arena, &waits.rows) = *wait;
	}

	const struct thread *longest = &waits.longest_runnable.thread;

	if (fails(filter, &passes, longest, longest->tid != NONE) ||
	    (needs_rows(filter) && !waits.narrowed && !verdict_on(&passes, longest)))
		waits.longest_runnable = (struct runnable_wait){ 0 };
	/* The delays of all tasks cannot be taken apart. */
	waits.delays.known &= waits.narrowed && waits.walls.n == frame->waits.walls.n;
	waits.narrowed = true;
	map_clear(&passes);
	return waits;
}

struct noise filter_noise(const struct task_filter *filter, const struct frame *frame,
			  struct arena *arena)
{
	struct noise noise = frame->noise;

	if (!noise.known || !filter_is_set(filter))
		return noise;

	struct map passes = tasks_passing(filter, frame);

	list_detach(arena, &noise.victims);
	list_keep(row, &noise.victims,
		  !fails(filter, &passes, &row->victim, row->victim.tid != NONE));
	list_detach(arena, &noise.worst);
	list_keep(each, &noise.worst,
		  !fails(filter, &passes, &each->victim, each->victim.tid != NONE));
	noise.narrowed = true;
	map_clear(&passes);
	return noise;
}

struct frame filter_frame(const struct task_filter *filter, const struct frame *frame,
			  struct arena *arena)
{
	struct frame copy = *frame;

	copy.stacks = filter_stacks(filter, frame, arena);
	copy.waits = filter_waits(filter, frame, arena);
	copy.noise = filter_noise(filter, frame, arena);
	scope_narrow(&(struct process_scope){ NO_SUBJECT, filter }, &copy, arena);
	memset(&copy.tasks, 0, sizeof(copy.tasks));
	list_each(task, &frame->tasks) {
		if (filter_keeps(filter, task))
			*list_add(arena, &copy.tasks) = *task;
		else
			counts_add(&copy.filtered, &task->samples);
	}
	return copy;
}
