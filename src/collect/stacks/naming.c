#include "collect/stacks/naming.h"

#include <assert.h>
#include <fnmatch.h>
#include <inttypes.h>

#include "base/clock.h"
#include "collect/symbols/demangle.h"
#include "collect/symbols/kernel_symbols.h"

static_assert(SAME(UNWIND_NOT_READ, CUT_NOT_READ) && SAME(UNWIND_NO_TABLE, CUT_NO_TABLE) &&
		      SAME(UNWIND_TOO_DEEP, CUT_TOO_DEEP) &&
		      SAME(UNWIND_NOT_PRESENT, CUT_NOT_PRESENT) &&
		      SAME(UNWIND_TABLE_FULL, CUT_TABLE_FULL) && SAME(UNWIND_UNSURE, CUT_UNSURE) &&
		      SAME(UNWIND_SHED, CUT_SHED) && SAME(UNWIND_WHOLE, CUT_CAUSES),
	      "causes");
static_assert(FILE_SLOTS == 1 << (64 - FRAME_OFFSET_BITS), "any frame's slot is one");

/* Modules and BPF programs come and go, and others take their addresses. */
#define KERNEL_NAMES_NS (10 * NS_PER_SEC)

struct kernel_frame {
	struct function function;
	bool entry;   /* of an interrupt: the next frame is the code that it stopped */
	bool tracing; /* it only runs a BPF program */
	bool inner;   /* it is known to be no border with user mode, so it has a caller here */
};

static const char *const entries[] = { "asm_sysvec_*",
				       "asm_common_interrupt",
				       "asm_fred_entrypoint_*",
				       "asm_exc_*",
				       "*xen_hypervisor_callback",
				       "el1h_64_*q",
				       "el1h_64_sync",
				       NULL };
static const char *const tracing[] = { "bpf_prog_*",	   "bpf_trace_run*",
				       "__bpf_trace_*",	   "__traceiter_*",
				       "bpf_trampoline_*", "*bpf_get_stack*",
				       "*perf_callchain*", NULL };
/* Where a task comes into the kernel, and the code by which it leaves, which only NMIs sample. */
static const char *const borders[] = { "entry_*",
				       "asm_*",
				       "ret_from_fork*",
				       "*xen_hypervisor_callback",
				       "el0t_*",
				       "ret_to_user",
				       "error_entry",
				       "syscall_return_via_sysret",
				       "common_interrupt_return",
				       "*_return_to_usermode",
				       "native_irq_return_iret",
				       NULL };

static bool matches_any(const char *const *patterns, const char *name)
{
	for (; *patterns; patterns++)
		if (!fnmatch(*patterns, name, 0))
			return true;
	return false;
}

struct namer namer_make(struct kernel *kernel, const struct code_files *files)
{
	return (struct namer){ .kernel = kernel,
			       .files = files,
			       .kernel_frames = MAP_OF(uint64_t, struct kernel_frame),
			       .places = MAP_OF(uint64_t[2], int) };
}

void namer_free(struct namer *namer)
{
	map_clear(&namer->kernel_frames);
	map_clear(&namer->places);
	arena_free(&namer->kernel_names);
}

void namer_begin(struct namer *namer)
{
	map_clear(&namer->places);
	if (clock_now() < namer->kernel_names_expire)
		return;
	namer_free(namer);
	namer->kernel_names_expire = clock_now() + KERNEL_NAMES_NS;
}

static struct kernel_frame name_in_kernel(struct namer *namer, uint64_t address)
{
	struct kernel_frame *frame = map_get(&namer->kernel_frames, &address);
	struct arena *arena = &namer->kernel_names;

	if (frame->function.name)
		return *frame;

	const char *full = kernel_symbol_in_full(namer->kernel, address);
	const char *module = full ? strchr(full, '[') : NULL;
	char *name = full ? arena_printf(arena, "%.*s", (int)strcspn(full, "+"), full) : NULL;
	char *plain = name ? demangle_name(name) : NULL;

	frame->function = (struct function){
		.name = plain  ? arena_strdup(arena, plain)
			: name ? name
			       : "[kernel]",
		.file = module ? arena_printf(arena, "%.*s", (int)strcspn(module + 1, " ]"),
					      module + 1)
			       : "kernel",
		.kind = FUNCTION_KERNEL,
	};
	frame->entry = name && matches_any(entries, name);
	frame->tracing = !name || matches_any(tracing, name);
	frame->inner = name && !matches_any(borders, name);
	free(plain);
	return *frame;
}

/* A function with no name goes by its start. Code in no known function goes by its file alone. */
static struct function name_in_file(struct namer *namer, uint64_t frame)
{
	const struct code_file *file = namer->files->slots[frame_slot(frame)];

	if (!file)
		return (struct function){ "[unknown]", "" };

	const struct function_extent *extent =
		symbol_table_find(&file->symbol_table, frame % (UINT64_C(1) << FRAME_OFFSET_BITS));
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

/* The tick's own frames end with its interrupt's entry, and a hook's with the tracer's last. */
static int first_kernel_frame(struct namer *namer, const struct stack_record *record)
{
	const __u64 *frames = record_frames(record);
	int first = 0;

	for (int i = 0; record->taken_by == TAKEN_BY_TICK && i < record->kernel_frames - 1; i++)
		if (name_in_kernel(namer, frames[i] - 1).entry)
			return i + 1;
	while (record->taken_by != TAKEN_BY_PERF && first < record->kernel_frames - 1 &&
	       name_in_kernel(namer, frames[first] - 1).tracing)
		first++;
	return first;
}

/* A return address may lie past the end of its function, but the call itself cannot. */
static uint64_t kernel_address(const struct stack_record *record, int place, bool after_entry)
{
	bool interrupted = place ? after_entry : record->taken_by == TAKEN_BY_PERF;

	return record_frames(record)[place] - !interrupted;
}

static int place_of(struct namer *namer, uint64_t frame, bool kernel, struct frame_sum *sum)
{
	int *place = map_get(&namer->places,
			     (uint64_t[2]){ frame, (uintptr_t)sum | kernel }); /* 1 more, or 0 */

	if (!*place) {
		struct function function =
			kernel ? name_in_kernel(namer, frame).function : name_in_file(namer, frame);

		*place = stacks_function(sum, &function) + 1;
	}
	return *place - 1;
}

struct stack namer_stack(struct namer *namer, const struct stack_record *record, int cpu,
			 struct frame_sum *sum)
{
	int functions[KERNEL_FRAMES_MAX + USER_FRAMES_MAX], depth = 0;
	struct kernel_frame last = { .entry = record->taken_by == TAKEN_BY_TICK };
	int user_frames = record->user_frames;
	struct stack stack = { .pid = record->pid ? record->pid : NONE,
			       .tid = record->tid ? record->tid : NONE,
			       .cpu = cpu,
			       .cut = record->outcome == UNWIND_WHOLE ? NONE : record->outcome,
			       .call = NONE,
			       .weight = record_weight(&record->weight) };

	for (int i = first_kernel_frame(namer, record); i < record->kernel_frames; i++) {
		uint64_t address = kernel_address(record, i, last.entry);

		functions[depth++] = place_of(namer, address, true, sum);
		last = name_in_kernel(namer, address);
	}
	/* The kernel's unwinder has given up. To join the two sides would make up a call. */
	if (last.inner && user_frames) {
		stack.cut = CUT_NO_TABLE;
		user_frames = 0;
	}
	for (int i = 0; i < user_frames; i++)
		functions[depth++] = place_of(
			namer, record_frames(record)[record->kernel_frames + i], false, sum);
	while (depth)
		stack.call = stacks_call(sum, stack.call, functions[--depth]);
	snprintf(stack.comm, sizeof(stack.comm), "%.15s", (const char *)record->comm);
	return stack;
}

struct function namer_leaf(struct namer *namer, const struct stack_record *record)
{
	if (record->kernel_frames)
		return name_in_kernel(
			       namer,
			       kernel_address(record, first_kernel_frame(namer, record), true))
			.function;
	if (record->user_frames)
		return name_in_file(namer, record_frames(record)[0]);
	return (struct function){ "[unknown]", "" };
}
