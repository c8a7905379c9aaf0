#include "collect/stacks/dumps.h"

#include <bpf/bpf.h>
#include <malloc.h>

#include "base/clock.h"

#include "finish.skel.h"

#define BYTES_MAX (48 << 20)
#define TRIMMED_BYTES (2 << 20) /* so much is worth giving back */
#define LISTS_MAX 1024
#define LIST_NS (3 * NS_PER_SEC) /* the kernel uses one for a second */

struct recent_list {
	struct mapping_list *list;
	uint64_t expires;
};

static void *copy_of(const void *data, size_t size)
{
	return memcpy(xcalloc(size, 1), data, size);
}

static size_t size_of_list(const struct mapping_list *list)
{
	return offsetof(struct mapping_list, mappings) + list->count * sizeof(struct code_mapping);
}

void dumps_take_list(struct dumps *dumps, const struct mapping_list *list)
{
	if (!dumps->lists.key_size)
		dumps->lists = MAP_OF(uint64_t, struct recent_list);
	if (list->count <= LISTED_MAPPINGS_MAX && dumps->lists.count < LISTS_MAX &&
	    !map_find(&dumps->lists, &list->head.key))
		*(struct recent_list *)map_get(&dumps->lists, &list->head.key) =
			(struct recent_list){ copy_of(list, size_of_list(list)),
					      clock_now() + LIST_NS };
}

bool dumps_add(struct dumps *dumps, const struct stack_record *record, int cpu,
	       const struct stack_dump *dump)
{
	const struct recent_list *recent = map_find(&dumps->lists, &dump->head.key);

	return recent && dumps_add_listed(dumps, record, cpu, dump, recent->list);
}

bool dumps_add_listed(struct dumps *dumps, const struct stack_record *record, int cpu,
		      const struct stack_dump *dump, const struct mapping_list *list)
{
	if (!record->user_frames || dumps->bytes >= BYTES_MAX)
		return false;

	size_t record_bytes = 8 * record_words(record);
	struct unfinished_stack stack = {
		copy_of(record, record_bytes),
		cpu,
		clock_now(),
		.dump = copy_of(dump, dump->head.bytes),
		.mappings = copy_of(list, size_of_list(list)),
		.start = copy_of(record, record_bytes),
		.bytes = dump->head.bytes + size_of_list(list) + 2 * record_bytes,
	};

	stack.record->uses &= WHOLE_STACK_USES;
	*list_add(NULL, &dumps->stacks) = stack;
	dumps->bytes += stack.bytes;
	return true;
}

static bool load_program(struct dumps *dumps, struct code_files *files)
{
	const struct unwinder *unwinder = files->unwinder;

	if (dumps->object)
		return dumps->program;

	struct finish_bpf *skeleton = OBJECT_OPEN(dumps->object, unwinder->kernel, finish);

	if (!skeleton)
		return false;
	skeleton->rodata->limits = unwinder->limits;
	loader_share_maps(skeleton->obj, unwinder->object->bpf);
	if (!object_load(dumps->object,
			 OBJECT_MAPS({ skeleton->maps.unfinished, 1, &dumps->given })))
		dumps->program = skeleton->progs.finish_unwind;
	else
		files->note =
			text_sentence("stacks that meet a new file stay cut, as the kernel has "
				      "refused the program that finishes them; --verbose says why");
	return dumps->program;
}

static uint32_t last_slot_of(const struct stack_record *record)
{
	return frame_slot(record_runtime_frames(record)[-1]);
}

/* The record gets the native frames that were found, and keeps its script's. */
static void take_result(struct unfinished_stack *stack, const struct unfinished_unwind *result)
{
	struct stack_record record = *stack->record;
	size_t native =
		MIN(record_words(&result->record) - RECORD_WORDS - result->record.runtime_frames,
		    FRAMES_MAX);

	record.user_frames = (uint16_t)(native - record.kernel_frames);
	record.runtime_frames = (uint16_t)MIN(stack->start->runtime_frames, FRAMES_MAX - native);
	record.outcome = record.runtime_frames < stack->start->runtime_frames
				 ? UNWIND_TOO_DEEP
				 : MIN(result->record.outcome, UNWIND_WHOLE);
	/* What lies beyond the dump was there to be had. */
	if (record.outcome == UNWIND_NOT_PRESENT)
		record.outcome = UNWIND_NOT_READ;
	free(stack->record);
	stack->record = xcalloc(record_words(&record), 8);
	*stack->record = record;
	memcpy(mempcpy(stack->record + 1, result->frames, 8 * native),
	       record_runtime_frames(stack->start), 8UL * record.runtime_frames);
}

/* Returns whether it has come to another file that is not read. */
static bool go_on(struct dumps *dumps, struct unfinished_stack *stack)
{
	struct unfinished_unwind *given = dumps->given;
	LIBBPF_OPTS(bpf_test_run_opts, run);

	memcpy(&given->dump, stack->dump, stack->dump->head.bytes);
	memcpy(&given->list, stack->mappings, size_of_list(stack->mappings));
	given->record = *stack->start;
	memcpy(given->frames, record_frames(stack->start),
	       8 * (record_words(stack->start) - RECORD_WORDS));
	given->record.user_frames--;
	if (bpf_prog_test_run_opts(bpf_program__fd(dumps->program), &run) || !run.retval)
		return true;
	if (given->record.user_frames < stack->start->user_frames)
		return false;
	take_result(stack, given);
	return given->record.outcome == UNWIND_NOT_READ;
}

static bool has_retired_file(const struct code_files *files, const struct stack_record *record)
{
	for (int i = 0; i < record->user_frames; i++) {
		const struct code_file *file =
			files->slots[frame_slot(record_frames(record)[record->kernel_frames + i])];

		if (file && file->retired)
			return true;
	}
	return false;
}

static void stop_waiting(struct unfinished_stack *stack)
{
	free(stack->dump);
	free(stack->mappings);
	free(stack->start);
	stack->dump = NULL;
	stack->mappings = NULL;
	stack->start = NULL;
}

static bool is_recent(void *now, void *value)
{
	struct recent_list *recent = value;

	if (recent->expires > *(uint64_t *)now)
		return true;
	free(recent->list);
	return false;
}

static bool still_waits(struct dumps *dumps, struct code_files *files,
			struct unfinished_stack *stack)
{
	if (has_retired_file(files, stack->record))
		return false;
	return files_are_reading(files, last_slot_of(stack->record)) ||
	       (load_program(dumps, files) && go_on(dumps, stack) &&
		files_are_reading(files, last_slot_of(stack->record)));
}

void dumps_advance(struct dumps *dumps, struct code_files *files, bool gives_up)
{
	struct stack_control *control = files->unwinder->control;
	bool is_full = dumps->bytes >= BYTES_MAX;

	list_keep(stack, &dumps->stacks, stack->record);
	if (dumps->freed_bytes > TRIMMED_BYTES) {
		malloc_trim(0);
		dumps->freed_bytes = 0;
	}
	list_each(stack, &dumps->stacks)
		if (stack->dump && (!still_waits(dumps, files, stack) || gives_up))
			stop_waiting(stack);
	if (dumps->lists.count)
		map_keep(&dumps->lists, is_recent, &(uint64_t){ clock_now() });
	if (control->takes_no_dumps != is_full)
		control->takes_no_dumps = is_full;
}

void dumps_drop(struct dumps *dumps, struct unfinished_stack *stack)
{
	stop_waiting(stack);
	free(stack->record);
	dumps->bytes -= stack->bytes;
	dumps->freed_bytes += stack->bytes;
	*stack = (struct unfinished_stack){ 0 };
}

void dumps_free(struct dumps *dumps)
{
	list_each(stack, &dumps->stacks)
		dumps_drop(dumps, stack);
	free(dumps->stacks.v);
	if (dumps->lists.count)
		map_keep(&dumps->lists, is_recent, &(uint64_t){ NEVER });
	map_clear(&dumps->lists);
	object_close(dumps->object);
	*dumps = (struct dumps){ 0 };
}
