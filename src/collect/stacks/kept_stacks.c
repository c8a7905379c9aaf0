#include "collect/stacks/kept_stacks.h"

#define SWEEP_AFTER 4096 /* stacks, beyond twice those that the last sweep kept */

struct named_stack {
	int call, cut, cpu;
	bool wanted;
};

void kept_stacks_note(struct kept_stacks *stacks, uint64_t id, const struct stack *stack)
{
	if (!stacks->by_id.key_size)
		stacks->by_id = MAP_OF(uint64_t, struct named_stack);
	*(struct named_stack *)map_get(&stacks->by_id, &id) =
		(struct named_stack){ stack->call, stack->cut, stack->cpu };
}

bool kept_stacks_have(const struct kept_stacks *stacks, uint64_t id)
{
	return map_find(&stacks->by_id, &id);
}

int kept_stacks_call(const struct kept_stacks *stacks, uint64_t id)
{
	const struct named_stack *named = map_find(&stacks->by_id, &id);

	return named ? named->call : NONE;
}

/* Returns the place that a call of `from` has in `sum`. */
static int adopt(struct frame_sum *sum, const struct stack_sets *from, int call)
{
	int path[STACK_DEPTH_MAX], depth = stacks_path(&from->calls, call, path), place = NONE;

	while (depth)
		place = stacks_call(sum, place,
				    stacks_function(sum, &from->functions.v[path[--depth]]));
	return place;
}

/* A stack that was taken and is not here has found no room in its CPU's buffer. */
void kept_stacks_weigh(struct kept_stacks *stacks, int of, const struct thread *thread, uint64_t id,
		       uint64_t amount)
{
	const struct named_stack *named = map_find(&stacks->by_id, &id);
	struct stack row = { .pid = thread->pid,
			     .tid = thread->tid,
			     .cpu = NONE,
			     .cut = id ? CUT_TABLE_FULL : CUT_NOT_READ,
			     .call = NONE,
			     .weight.count = amount };

	memcpy(row.comm, thread->comm, COMM_SIZE);
	if (named) {
		row.cpu = named->cpu;
		row.cut = named->cut;
		row.call = adopt(&stacks->weighed, &stacks->calls.frame.stacks, named->call);
	}
	stacks_count(&stacks->weighed, of, &row);
}

void kept_stacks_move(struct kept_stacks *stacks, struct frame_sum *frame, uint64_t unit)
{
	struct stack_sets *sets = &stacks->weighed.frame.stacks;

	for (int of = 0; of < STACKS_KINDS; of++) {
		list_each(row, &sets->of[of].rows)
			row->weight.count = (row->weight.count + unit / 2) / unit;
		list_keep(row, &sets->of[of].rows, row->weight.count);
	}
	sets->first = frame->frame.stacks.first;
	stacks_merge(frame, sets);
	frame_sum_clear(&stacks->weighed);
}

bool kept_stacks_are_many(const struct kept_stacks *stacks)
{
	return stacks->by_id.count > 2 * stacks->kept + SWEEP_AFTER;
}

void kept_stacks_hold(struct kept_stacks *stacks, uint64_t id)
{
	struct named_stack *named = map_find(&stacks->by_id, &id);

	if (named)
		named->wanted = true;
}

struct move {
	const struct stack_sets *from;
	struct frame_sum to;
};

static bool move_if_wanted(void *context, void *value)
{
	struct named_stack *named = value;
	struct move *move = context;

	if (!named->wanted)
		return false;
	named->wanted = false;
	named->call = adopt(&move->to, move->from, named->call);
	return true;
}

void kept_stacks_sweep(struct kept_stacks *stacks)
{
	struct move move = { &stacks->calls.frame.stacks };

	map_keep(&stacks->by_id, move_if_wanted, &move);
	frame_sum_clear(&stacks->calls);
	stacks->calls = move.to;
	stacks->kept = stacks->by_id.count;
}

void kept_stacks_free(struct kept_stacks *stacks)
{
	frame_sum_clear(&stacks->calls);
	frame_sum_clear(&stacks->weighed);
	map_clear(&stacks->by_id);
	stacks->kept = 0;
}
