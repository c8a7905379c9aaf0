#include "collect/stacks/naming.h"

#include <assert.h>
#include <inttypes.h>

#include "collect/runtimes/interleave.h"

static_assert(SAME(UNWIND_NOT_READ, CUT_NOT_READ) && SAME(UNWIND_NO_TABLE, CUT_NO_TABLE) &&
		      SAME(UNWIND_TOO_DEEP, CUT_TOO_DEEP) &&
		      SAME(UNWIND_NOT_PRESENT, CUT_NOT_PRESENT) &&
		      SAME(UNWIND_TABLE_FULL, CUT_TABLE_FULL) && SAME(UNWIND_UNSURE, CUT_UNSURE) &&
		      SAME(UNWIND_SHED, CUT_SHED) && SAME(UNWIND_WHOLE, CUT_CAUSES),
	      "causes");
static_assert(FILE_SLOTS == 1 << (64 - FRAME_OFFSET_BITS), "any frame's slot is one");
static_assert(FRAMES_MAX <= STACK_DEPTH_MAX, "only inlined functions can make a stack too deep");

#define PENDING_MAX 200000

/* What a word of a record is taken for. */
enum { AS_KERNEL, AS_NATIVE, AS_PLUMBING, AS_SCRIPT };

/* Some of the namer's `functions`, the innermost first. */
struct function_run {
	size_t first, count;
};

struct namer namer_make(struct kernel *kernel, struct code_files *files)
{
	return (struct namer){ .files = files,
			       .kernel = kernel_frames_make(kernel),
			       .pending = MAP_OF(uint64_t, struct pending_frame),
			       .places = MAP_OF(uint64_t[2], struct function_run) };
}

void namer_free(struct namer *namer)
{
	kernel_frames_free(&namer->kernel);
	python_codes_free(&namer->python);
	map_clear(&namer->pending);
	map_clear(&namer->places);
	free(namer->functions.v);
}

void namer_begin(struct namer *namer)
{
	map_clear(&namer->places);
	namer->functions.n = 0;
	kernel_frames_refresh(&namer->kernel);
}

/* A function with no name goes by its start. Code in no known function goes by its file alone. */
static struct function name_in_file(struct namer *namer, uint64_t frame)
{
	const struct code_file *file = namer->files->slots[frame_slot(frame)];

	if (!file)
		return (struct function){ "[unknown]", "" };

	const struct function_extent *extent =
		symbol_table_find(&file->symbol_table, frame_offset(frame));
	int kind = file->kind == CODE_JIT ? FUNCTION_JIT : FUNCTION_NATIVE;

	if (extent && extent->name)
		return (struct function){ file->symbol_table.names.v + extent->name, file->name,
					  kind };
	if (extent)
		snprintf(namer->text, sizeof(namer->text), "%s+0x%" PRIx64, file->name,
			 extent->address);
	else
		snprintf(namer->text, sizeof(namer->text), file->kind == CODE_FILE ? "[%s]" : "%s",
			 file->name);
	return (struct function){ namer->text, file->name, kind };
}

/* Returns the id of its late name, or 0. */
static uint64_t promise_name(struct namer *namer, uint64_t frame)
{
	uint64_t tag = namer->files->unwinder->files[frame_slot(frame)].file_event.tag;
	uint64_t id = pending_id(slot_mix(tag, frame_offset(frame)));

	if (map_find(&namer->pending, &id))
		return id;
	if (namer->pending.count >= PENDING_MAX)
		return 0;
	*(struct pending_frame *)map_get(&namer->pending, &id) =
		(struct pending_frame){ id, frame };
	return id;
}

/* Returns how many it has, the innermost first. A symbol has the name that other tools show. */
static int functions_of(struct namer *namer, uint64_t frame,
			struct function functions[SOURCE_FRAMES_MAX])
{
	struct code_file *file = namer->files->slots[frame_slot(frame)];
	struct function own = name_in_file(namer, frame);
	const struct source_frame *lines = NULL;
	int count = 0;

	if (file && file->lines.has_any)
		file_lines_find(&file->lines, frame_offset(frame), &lines, &count);
	for (int i = 0; i < count; i++) {
		functions[i] = own;
		functions[i].source = lines[i].source;
		functions[i].line = lines[i].line;
		functions[i].inlined = i + 1 < count;
		if (functions[i].inlined || (own.name == namer->text && lines[i].name))
			functions[i].name = lines[i].name ? lines[i].name : "[inlined]";
	}
	if (!count)
		functions[count++] = own;
	return count;
}

static struct function_run run_of(struct namer *namer, uint64_t frame, unsigned as,
				  struct frame_sum *sum)
{
	struct function_run *run =
		map_get(&namer->places, (uint64_t[2]){ frame, (uintptr_t)sum | as });
	struct function functions[SOURCE_FRAMES_MAX];
	int count = 1;

	if (run->count)
		return *run;
	if (as == AS_NATIVE)
		count = functions_of(namer, frame, functions);
	else
		functions[0] = as == AS_KERNEL ? kernel_frames_name(&namer->kernel, frame).function
			       : as == AS_SCRIPT ? python_codes_function(&namer->python, frame)
						 : name_in_file(namer, frame);
	functions[0].plumbing |= as == AS_PLUMBING;
	if (as == AS_NATIVE && files_naming(namer->files, frame, 0) != NAMING_FINAL)
		functions[0].pending = promise_name(namer, frame);
	*run = (struct function_run){ namer->functions.n, (size_t)count };
	for (int i = 0; i < count; i++)
		*list_add(NULL, &namer->functions) = stacks_function(sum, &functions[i]);
	return *run;
}

/* The places of a stack's functions in a sum, the innermost first. */
struct function_path {
	struct namer *namer;
	struct frame_sum *sum;
	int functions[STACK_DEPTH_MAX], depth;
	bool is_too_deep;
};

static void add_frame(struct function_path *path, uint64_t frame, unsigned as)
{
	struct function_run run = run_of(path->namer, frame, as, path->sum);

	path->is_too_deep |= (size_t)path->depth + run.count > STACK_DEPTH_MAX;
	for (size_t i = 0; i < run.count && !path->is_too_deep; i++)
		path->functions[path->depth++] = path->namer->functions.v[run.first + i];
}

static int call_of(const struct function_path *path)
{
	int call = NONE;

	for (int depth = path->depth; depth--;)
		call = stacks_call(path->sum, call, path->functions[depth]);
	return call;
}

static uint8_t role_of(const struct namer *namer, uint64_t frame, bool is_scripted)
{
	static const char *const starts[] = { "libc.so", "libc-", "libpthread", "ld-", "python" };
	const struct code_file *file = namer->files->slots[frame_slot(frame)];

	if (file && file->is_interpreter) {
		const struct function_extent *extent =
			symbol_table_find(&file->symbol_table, frame_offset(frame));

		return extent && extent->name &&
				       !strncmp(file->symbol_table.names.v + extent->name,
						PYTHON_LOOP, strlen(PYTHON_LOOP))
			       ? NATIVE_LOOP
			       : NATIVE_INTERPRETER;
	}
	for (size_t i = 0; file && is_scripted && i < COUNT_OF(starts); i++)
		if (!strncmp(file->name, starts[i], strlen(starts[i])))
			return NATIVE_START;
	return NATIVE_OTHER;
}

/* Returns the outcome. */
static int add_user_frames(struct function_path *path, const struct stack_record *record)
{
	const __u64 *native = record_frames(record) + record->kernel_frames;
	const __u64 *scripted = record_runtime_frames(record);
	struct placed_frame order[FRAMES_MAX];
	uint8_t roles[FRAMES_MAX];

	for (int i = 0; i < record->user_frames; i++)
		roles[i] = role_of(path->namer, native[i], record->runtime_frames);

	int outcome = interleave(record, roles, scripted, order);

	for (int i = 0; i < record->user_frames + record->runtime_frames; i++)
		if (order[i].is_scripted)
			add_frame(path, scripted[order[i].place], AS_SCRIPT);
		else
			add_frame(path, native[order[i].place],
				  order[i].is_plumbing ? AS_PLUMBING : AS_NATIVE);
	return path->is_too_deep ? UNWIND_TOO_DEEP : outcome;
}

struct stack namer_stack(struct namer *namer, const struct stack_record *record, int cpu,
			 struct frame_sum *sum)
{
	struct function_path path = { namer, sum };
	struct kernel_frame last = { .entry = record->taken_by == TAKEN_BY_TICK };

	for (int i = kernel_frames_first(&namer->kernel, record); i < record->kernel_frames; i++) {
		uint64_t address = kernel_frames_address(record, i, last.entry);

		add_frame(&path, address, AS_KERNEL);
		last = kernel_frames_name(&namer->kernel, address);
	}

	/* If the kernel's unwinder has given up, to join the two sides would make up a call. */
	int outcome = last.inner && record->user_frames ? UNWIND_NO_TABLE
							: add_user_frames(&path, record);
	struct stack stack = { .pid = record->pid ? record->pid : NONE,
			       .tid = record->tid ? record->tid : NONE,
			       .cpu = cpu,
			       .cut = outcome == UNWIND_WHOLE ? NONE : outcome,
			       .call = call_of(&path),
			       .weight = record_weight(&record->weight) };

	snprintf(stack.comm, sizeof(stack.comm), "%.15s", (const char *)record->comm);
	return stack;
}

int namer_frame(struct namer *namer, uint64_t frame, struct frame_sum *sum)
{
	struct function_path path = { namer, sum };

	add_frame(&path, frame, AS_NATIVE);
	return call_of(&path);
}

struct function namer_innermost(struct namer *namer, uint64_t frame)
{
	struct function functions[SOURCE_FRAMES_MAX];

	functions_of(namer, frame, functions);
	return functions[0];
}

struct function namer_leaf(struct namer *namer, const struct stack_record *record)
{
	if (record->kernel_frames)
		return kernel_frames_name(
			       &namer->kernel,
			       kernel_frames_address(
				       record, kernel_frames_first(&namer->kernel, record), true))
			.function;
	if (!record->user_frames)
		return (struct function){ "[unknown]", "" };
	if (record->runtime_frames &&
	    role_of(namer, record_frames(record)[0], false) != NATIVE_OTHER)
		return python_codes_function(&namer->python, record_runtime_frames(record)[0]);
	return namer_innermost(namer, record_frames(record)[0]);
}
