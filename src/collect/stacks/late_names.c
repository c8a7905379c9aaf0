#include "collect/stacks/late_names.h"

#include "base/clock.h"
#include "model/stacks/section.h"

/* They leave at least half of a frame's bounds to its own stacks. */
bool late_names_have_room(const struct late_names *late)
{
	const struct stack_sets *stacks = &late->sum.frame.stacks;

	return stacks->calls.n + STACK_DEPTH_MAX < FRAME_STACK_BOUNDS.calls / 2 &&
	       stacks->functions.n + STACK_DEPTH_MAX < FRAME_STACK_BOUNDS.functions / 2 &&
	       stacks->late.n < FRAME_STACK_BOUNDS.rows &&
	       late->sum.arena.size < FRAME_STACK_BOUNDS.name_bytes;
}

uint64_t late_names_stack_id(const struct stack_record *record)
{
	return pending_id(record->hash);
}

void late_names_promise_stack(struct frame_sum *sum, struct stack *stack, uint64_t id)
{
	const struct stack_sets *stacks = &sum->frame.stacks;

	if (stack->call == NONE)
		return;

	struct stack_call call = stacks->calls.v[stack->call];
	struct function innermost = stacks->functions.v[call.function];

	innermost.pending = id;
	stack->call = stacks_call(sum, call.caller, stacks_function(sum, &innermost));
}

void late_names_add_stack(struct late_names *late, struct namer *namer,
			  const struct stack_record *record, uint64_t id)
{
	struct stack stack = namer_stack(namer, record, NONE, &late->sum);

	if (stack.call != NONE)
		stacks_name_late(&late->sum, (struct late_name){ id, stack.call, true, stack.cut });
}

bool late_names_are_coming(struct namer *namer, uint64_t when)
{
	bool any = false;
	size_t cursor = 0;

	for (const struct pending_frame *pending; (pending = map_next(&namer->pending, &cursor));)
		any |= files_naming(namer->files, pending->frame, when) == NAMING_SOON;
	return any;
}

static void note_owed(struct late_names *late, struct namer *namer, const struct frame_sum *sum)
{
	list_each(function, &sum->frame.stacks.functions) {
		struct pending_frame *pending =
			function->pending ? map_find(&namer->pending, &function->pending) : NULL;

		if (pending && !pending->is_owed) {
			pending->is_owed = true;
			late->owed++;
		}
	}
}

/* Naming a frame that is final adds none to those that are pending. */
static void pay(struct late_names *late, struct namer *namer)
{
	uint64_t now = clock_now();
	size_t cursor = 0;

	for (struct pending_frame *pending; late->owed && late_names_have_room(late) &&
					    (pending = map_next(&namer->pending, &cursor));) {
		if (!pending->is_owed)
			continue;
		if (files_naming(namer->files, pending->frame, 0) != NAMING_FINAL) {
			files_naming(namer->files, pending->frame,
				     now); /* a JIT's map may have grown */
			continue;
		}
		stacks_name_late(&late->sum,
				 (struct late_name){ pending->id, namer_frame(namer, pending->frame,
									      &late->sum) });
		pending->is_owed = false;
		late->owed--;
	}
}

void late_names_move(struct late_names *late, struct namer *namer, struct frame_sum *frame)
{
	struct stack_sets *stacks = &late->sum.frame.stacks;

	namer_begin(namer);
	note_owed(late, namer, frame);
	note_owed(late, namer, &late->sum);
	pay(late, namer);
	stacks->first = frame->frame.stacks.first;
	stack_set_begin(&stacks->of[stacks->first], stacks->first);
	stacks_merge(frame, stacks);
	frame_sum_clear(&late->sum);
}

struct forgetting {
	struct late_names *late;
	const struct code_files *files;
};

static bool is_still_there(void *context, void *value)
{
	const struct forgetting *forgetting = context;
	const struct pending_frame *pending = value;
	const struct code_file *file = forgetting->files->slots[frame_slot(pending->frame)];

	forgetting->late->owed -= file && file->retired && pending->is_owed;
	return !(file && file->retired);
}

void late_names_forget_retired(struct late_names *late, struct namer *namer)
{
	map_keep(&namer->pending, is_still_there, &(struct forgetting){ late, namer->files });
}
