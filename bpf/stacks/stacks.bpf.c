/* Takes the stack of a sample, an IPI's raise or a wait, and sums it in this CPU's buffer. */
#define READS_USER_MEMORY
#define TIMES_ITSELF /* each unwind, and not one run in many */
#include "bpf/common/filter.bpf.h"
#include "bpf/common/meter.bpf.h"
#include "bpf/common/no_locks.bpf.h"
#include "bpf/common/handover.bpf.h"
#include "bpf/common/raises.bpf.h"
#include "bpf/unwind/unwind.bpf.h"
#include "bpf/waits/thread_states.bpf.h"

#define UNWIND_NS_MAX 1000000 /* the clock also runs while a vCPU does not */

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 2); /* one for a program, and one for another that interrupts it */
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(struct unwind));
} unwinds SEC(".maps");

MAPPED_ARRAY(stack_buffers, struct stack_buffer); /* two for each CPU */

static __always_inline struct unwind *unwind_begin(void)
{
	for (__u32 level = 0; level < 2; level++) {
		struct unwind *unwind = element(&unwinds, level);

		if (unwind && !__sync_lock_test_and_set(&unwind->busy, 1))
			return unwind;
	}
	return NULL;
}

static __always_inline void unwind_end(struct unwind *unwind)
{
	(void)__sync_lock_test_and_set(&unwind->busy, 0);
}

static __always_inline void add_weight(struct sample_weight *sum, const struct sample_weight *part)
{
	add(sum->count, part->count);
	add(sum->excess, part->excess);
	add(sum->ns, part->ns);
	add(sum->variance_us2, part->variance_us2);
}

static __always_inline void count_lost(struct stack_buffer *buffer, __u32 uses,
				       const struct sample_weight *weight)
{
	for (int use = 0; use < USE_KINDS; use++)
		if (uses & 1 << use)
			add_weight(&buffer->lost[use], weight);
}

/* A raise or a wait has a count alone. A sample's time has been handed over with it. */
__noinline int weigh(struct sample_weight *weight, __u64 count, __u32 taken_by)
{
	struct cpu_state *state = this_cpu();

	if (!weight || !state)
		return 0;
	*weight = (struct sample_weight){ .count = count };
	if (taken_by == TAKEN_BY_HOOK)
		return 0;
	weight->excess = count * (count - 1);
	weight->ns = taken_by == TAKEN_BY_TICK ? state->handed[1].ns : state->handed[0].ns;

	__u64 us = (weight->ns + 500) / 1000;

	weight->variance_us2 = us * us;
	return 0;
}

/* For a stack that cannot be taken, as two other unwinds are under way on this CPU. */
__noinline int count_untaken(__u32 buffer_index, __u32 uses, __u64 count, __u32 taken_by)
{
	struct stack_buffer *buffer = element(&stack_buffers, buffer_index);
	struct sample_weight weight = {};

	weigh(&weight, count, taken_by);
	if (buffer)
		count_lost(buffer, uses, &weight);
	return 0;
}

/* Two stacks that share a place in `recent` cost a second record, and no count. */
__noinline int sum_stack(struct unwind *unwind, __u32 buffer_index)
{
	struct stack_buffer *buffer = element(&stack_buffers, buffer_index);
	struct stack_control *told = element(&stack_control, 0);

	if (!unwind || !buffer || !told)
		return 0;

	struct stack_record *record = &unwind->record;
	const __u64 *header = (const __u64 *)record;

	for (__u32 i = offsetof(struct stack_record, comm) / 8; i < RECORD_WORDS; i++)
		record->hash = slot_mix(record->hash, header[i]);

	__u32 *recent = &buffer->recent[slot_set_of(record->hash, RECENT_RECORDS)];
	__u64 place = (__u64)*recent - 1, words = record->kernel_frames + record->user_frames;
	/* A buffer has room for one more record of the greatest size behind this. */
	__u64 end = limits.buffer_words;

	barrier_var(place);
	if (place < end) {
		struct stack_record *same = (void *)&buffer->words[place];

		if (same->hash == record->hash) {
			add_weight(&same->weight, &record->weight);
			return 0;
		}
	}
	barrier_var(words);
	if (words > KERNEL_FRAMES_MAX + USER_FRAMES_MAX)
		return 0;
	words += RECORD_WORDS;
	place = __sync_fetch_and_add(&buffer->used, words);
	if (place > end / 4 && !told->hurry)
		told->hurry = true;
	barrier_var(place);
	if (place >= end) {
		count_lost(buffer, record->uses, &record->weight);
		return 0;
	}
	bpf_probe_read_kernel(&buffer->words[place], words * 8, unwind);
	*recent = place + 1;
	return 0;
}

/* `bytes` is what bpf_get_stack() has returned. */
__noinline int take_kernel_frames(struct unwind *unwind, __s32 bytes)
{
	if (!unwind)
		return 0;
	if (bytes <= 0)
		return stop(unwind, UNWIND_NOT_PRESENT);

	volatile struct stack_record *record = &unwind->record;

	record->kernel_frames = (__u32)bytes / 8;
	for (int i = 0; i < KERNEL_FRAMES_MAX && i < record->kernel_frames; i++)
		record->hash = slot_mix(record->hash, unwind->frames[i]);
	/* To join the user frames to these would make up a call. */
	if (record->kernel_frames >= limits.kernel_frames)
		stop(unwind, UNWIND_TOO_DEEP);
	return 0;
}

/* What a stack is taken for, and of what. On Linux 6.1 the programs have no stack for any more. */
struct taking {
	__u32 count;
	__u32 uses, taken_by, buffer;
	__u32 in_kernel;
	__u32 in_interrupt; /* the task that happens to be running has no part in it */
};

static __always_inline void begin_record(struct unwind *unwind, const struct control *shared,
					 const struct taking *taking)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct stack_record *record = &unwind->record;

	*record = (struct stack_record){ .hash = 1,
					 .outcome = UNWIND_GOING,
					 .taken_by = taking->taken_by,
					 .uses = taking->uses };
	weigh(&record->weight, taking->count, taking->taken_by);
	if (taking->in_interrupt) {
		__builtin_memcpy(record->comm, "[irq]", 5);
		return;
	}
	copy_comm(record->comm, task);
	record->pid = viewer_pid(shared, task);
	record->tid = viewer_tid(shared, task);
}

/* Samples keep a small share of their own, or a busy span would leave them no stacks at all. */
#define SAMPLE_UNWINDS_SHARE 16

__noinline int unwind_is_shed(__u32 taken_by, __u64 now)
{
	struct cpu_state *state = this_cpu();

	if (!state)
		return true;
	meter_charge(state, 0, now);
	return (taken_by == TAKEN_BY_HOOK || now < state->sure_unwind_ns) && sheds_detail(state);
}

/* A hook's unwind counts as meter.bpf.h counts other hooks, and a sample's towards a budget. */
__noinline int charge_unwind(__u32 taken_by, __u64 began, __u64 ns)
{
	struct cpu_state *state = this_cpu();

	if (!state)
		return 0;
	meter_charge(state, ns, began);
	if (taken_by == TAKEN_BY_HOOK) {
		add(state->hooks_ns, ns);
		add(state->hook_runs, 1);
	} else {
		state->sample_unwinds_ns += ns;
		state->sample_unwinds++;
		if (began >= state->sure_unwind_ns)
			state->sure_unwind_ns = began + ns * SAMPLE_UNWINDS_SHARE;
	}
	return 0;
}

/* Returns the hash of its record, or 0 if it has none. */
static __always_inline __u64 take_stack(void *ctx, const struct control *shared,
					const struct taking *taking)
{
	struct stack_buffer *buffer = element(&stack_buffers, taking->buffer);
	bool deep = taking->uses & 1 << USE_STACK;
	__u64 began = bpf_ktime_get_ns();

	if (!buffer)
		return 0;

	struct unwind *unwind = unwind_begin();

	if (!unwind) {
		count_untaken(taking->buffer, taking->uses, taking->count, taking->taken_by);
		return 0;
	}
	begin_record(unwind, shared, taking);
	unwind->unsure = false;
	if (unwind_is_shed(taking->taken_by, began)) {
		stop(unwind, UNWIND_SHED);
	} else if (taking->in_kernel) {
		/* Only perf's stack begins with the function that was running. */
		bool leaf = !deep && taking->taken_by == TAKEN_BY_PERF;

		take_kernel_frames(unwind, bpf_get_stack(ctx, unwind->frames,
							 leaf ? 8 : KERNEL_FRAMES_MAX * 8, 0));
	}
	if (taking->in_interrupt || (taking->in_kernel && !deep))
		stop(unwind, UNWIND_WHOLE);
	if (going(unwind))
		unwind_user(unwind, deep);
	sum_stack(unwind, taking->buffer);

	__u64 took = bpf_ktime_get_ns() - began, hash = unwind->record.hash;

	took = took < UNWIND_NS_MAX ? took : UNWIND_NS_MAX;
	charge_unwind(taking->taken_by, began, took);
	add(buffer->spent_ns, took);
	unwind_end(unwind);
	return hash;
}

static __always_inline __u32 buffer_of(const struct bank_settings *settings)
{
	return bpf_get_smp_processor_id() * 2 +
	       *(const volatile __u32 *)&settings->stack_buffer % 2;
}

/* What the current task's sample is wanted for, as a bit for each use. */
__noinline int uses_of_sample(__u32 asked)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct control *shared = element(&control, 0);
	__u32 uses = 0;

	if (!shared)
		return 0;
	if (asked & 1 << USE_STACK && passes_filters())
		uses |= 1 << USE_STACK;
	if (asked & 1 << USE_COMMAND && is_tagged(bpf_get_current_task()))
		uses |= 1 << USE_COMMAND;
	if (shared->has_subject && ((shared->subject_pid == SUBJECT_ANY && passes_filters()) ||
				    shared->subject_cpu == (__s32)bpf_get_smp_processor_id() ||
				    shared->subject_pid == viewer_pid(shared, task) ||
				    shared->subject_tid == viewer_tid(shared, task)))
		uses |= 1 << USE_SUBJECT;
	return uses;
}

/* The sample's own program has counted it, and still holds its bank. */
static __always_inline void take_sample(void *ctx, __u32 taken_by)
{
	struct control *shared = element(&control, 0);
	struct cpu_state *state = this_cpu();

	if (!shared || !state)
		return;

	const struct handover *handed = &state->handed[taken_by == TAKEN_BY_TICK];
	const struct bank_settings *settings = &shared->bank[handed->bank & 1];
	struct taking taking = { .count = handed->count,
				 .uses = uses_of_sample(settings->sample_uses),
				 .taken_by = taken_by,
				 .buffer = buffer_of(settings),
				 .in_kernel = handed->in_kernel };

	if (taking.uses && taking.count)
		take_stack(ctx, shared, &taking);
	add_ordered(&state->in_flight[handed->bank & 1], -1);
}

PROGRAM("perf_event", take_perf_sample, take_sample(ctx, TAKEN_BY_PERF))
PROGRAM("raw_tp", take_tick_sample, take_sample(ctx, TAKEN_BY_TICK))

struct targets {
	__u64 mask, word;
	__u32 bank, passed;
};

__noinline int target_passes(__u32 cpu, __u32 bank)
{
	struct cpu_state *state = element(&cpu_states, cpu);

	return state && state->flags[bank & 1] & CPU_TO;
}

static long visit_target(__u32 cpu, struct targets *targets)
{
	if (cpu % 64 == 0)
		bpf_probe_read_kernel(&targets->word, 8, (char *)targets->mask + cpu / 8);
	if (targets->word >> cpu % 64 & 1)
		targets->passed += target_passes(cpu, targets->bank);
	return 0;
}

/* A raise counts once for each target that passes the IPI filters. `mask` is 0 for one CPU. */
static __always_inline void take_raise(void *ctx, __u32 cpu, __u64 mask, __u32 reason)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct scope scope;

	if (!scope_enter(&scope))
		return;

	struct targets targets = { .mask = mask, .bank = scope.bank };
	struct taking taking = { .uses = 1 << USE_STACK,
				 .taken_by = TAKEN_BY_HOOK,
				 .buffer = buffer_of(scope.settings),
				 .in_kernel = true,
				 .in_interrupt = in_interrupt(scope.state) || !task->pid };

	if (scope.settings->raise_stacks && scope.settings->reasons & 1 << reason &&
	    scope.flags & CPU_FROM &&
	    (taking.in_interrupt ? !constants.filtering : passes_filters())) {
		if (mask)
			bpf_loop(constants.cpu_limit, visit_target, &targets, 0);
		taking.count = mask ? targets.passed : (__u32)target_passes(cpu, scope.bank);
	}
	if (taking.count)
		take_stack(ctx, scope.control, &taking);
	scope_leave(&scope);
}

#define SEND_PROGRAM PROGRAM
#define raise_to_cpu(cpu, reason, callsite, callback) take_raise(ctx, cpu, 0, reason)
#define raise_to_mask(mask, reason, callsite) take_raise(ctx, 0, mask, reason)

ARCH_IPI_SENDS

/* How long the wait is to be is not known yet. waits.bpf.c sums its time under the stack's hash. */
SEC("raw_tp/sched_switch") int take_wait(__u64 *ctx)
{
	struct thread_state *thread_state =
		element(&thread_states, thread_slot(bpf_get_current_task(), false));
	struct scope scope;

	if (!thread_state || !thread_state->flags || !scope_enter(&scope))
		return 0;

	struct taking taking = { .count = 1,
				 .uses = 1 << USE_STACK,
				 .taken_by = TAKEN_BY_HOOK,
				 .buffer = buffer_of(scope.settings),
				 .in_kernel = true };

	if (scope.settings->waits == COUNTING_STACKS)
		thread_state->now.stack = take_stack(ctx, scope.control, &taking);
	scope_leave(&scope);
	return 0;
}

__u64 viewer_root;
__u32 mapping_found;

/* Run by the collector on an address of its own, which reports the file as a sample would. */
SEC("raw_tp") int ask_mapping(__u64 *ctx)
{
	struct path_climb climb = climb_from_root(bpf_get_current_task_btf());
	struct unwind *unwind = unwind_begin();

	viewer_root = root_of(&climb);
	if (unwind) {
		mapping_found = find_mapping(&unwind->search, ctx[0], true);
		unwind_end(unwind);
	}
	return 0;
}

/* Run by the collector's other threads: whether what they have mapped is that tag's file. */
SEC("raw_tp") int ask_identity(__u64 *ctx)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct unwind *unwind = unwind_begin();

	if (!unwind)
		return IDENTITY_BUSY;

	struct vm_area_struct *area = find_area(&unwind->search, BPF_CORE_READ(task, mm), ctx[0]);
	bool found = BPF_CORE_READ(area, vm_start) == ctx[0];
	__u64 tag = identify_file(&unwind->search, BPF_CORE_READ(area, vm_file));

	unwind_end(unwind);
	return !found ? IDENTITY_BUSY : tag == ctx[1] ? IDENTITY_SAME : IDENTITY_OTHER;
}
