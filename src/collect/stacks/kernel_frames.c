#include "collect/stacks/kernel_frames.h"

#include <fnmatch.h>

#include "base/clock.h"
#include "collect/symbols/demangle.h"
#include "collect/symbols/kernel_symbols.h"

/* Modules and BPF programs come and go, and others take their addresses. */
#define KERNEL_NAMES_NS (10 * NS_PER_SEC)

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

struct kernel_frames kernel_frames_make(struct kernel *kernel)
{
	return (struct kernel_frames){ kernel, MAP_OF(uint64_t, struct kernel_frame) };
}

void kernel_frames_free(struct kernel_frames *frames)
{
	map_clear(&frames->by_address);
	arena_free(&frames->names);
}

void kernel_frames_refresh(struct kernel_frames *frames)
{
	if (clock_now() < frames->expires)
		return;
	kernel_frames_free(frames);
	frames->expires = clock_now() + KERNEL_NAMES_NS;
}

struct kernel_frame kernel_frames_name(struct kernel_frames *frames, uint64_t address)
{
	struct kernel_frame *frame = map_get(&frames->by_address, &address);
	struct arena *arena = &frames->names;

	if (frame->function.name)
		return *frame;

	const char *full = kernel_symbol_in_full(frames->kernel, address);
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

/* The tick's own frames end with its interrupt's entry, and a hook's with the tracer's last. */
int kernel_frames_first(struct kernel_frames *frames, const struct stack_record *record)
{
	const __u64 *addresses = record_frames(record);
	int first = 0;

	for (int i = 0; record->taken_by == TAKEN_BY_TICK && i < record->kernel_frames - 1; i++)
		if (kernel_frames_name(frames, addresses[i] - 1).entry)
			return i + 1;
	while (record->taken_by != TAKEN_BY_PERF && first < record->kernel_frames - 1 &&
	       kernel_frames_name(frames, addresses[first] - 1).tracing)
		first++;
	return first;
}

/* A return address may lie past the end of its function, but the call itself cannot. */
uint64_t kernel_frames_address(const struct stack_record *record, int place, bool after_entry)
{
	bool interrupted = place ? after_entry : record->taken_by == TAKEN_BY_PERF;

	return record_frames(record)[place] - !interrupted;
}
