/*
 * The stack service. A program that is made by TAKER() calls take_stack(), and its object defines
 * stack_taken(). The stack goes into the set that the object was loaded for.
 *
 * The taker notes the kernel's frames. The user's are found by a chain of stages, one for each kind
 * of code, which hand over by tail calls. Each stage is a program, so it has the verifier's limits
 * on instructions, stack and call depth to itself. A tail call cannot change a program's type, so
 * each taker has its own copies. The native stage sums the stack. A runtime's is an object of its
 * own in bpf/runtimes, loaded once a process needs it, which adds its frames and hands back.
 */
#pragma once

#define READS_USER_MEMORY
#define TIMES_ITSELF /* each unwind, and not one run in many */
#include "bpf/common/meter.bpf.h"
#include "bpf/common/no_locks.bpf.h"
#include "bpf/unwind/native.bpf.h"
#include "bpf/unwind/dumps.bpf.h"
#include "bpf/unwind/stack_sums.bpf.h"

#define UNWIND_NS_MAX 1000000 /* the clock also runs while a vCPU does not */

/* The collector will know the stack by its record's hash. NULL if it could not be taken. */
static __always_inline void stack_taken(const struct unwind *unwind);

/* What a stack is taken for, and of what. */
struct stack_request {
	__u32 count;
	__u32 excess; /* of bytes that were sampled: see struct weight */
	__u8 uses, taken_by;
	__u8 bank; /* that the taker holds. The service lets go of it */
	__u8 in_kernel;
	__u8 in_interrupt; /* the task that happens to be running has no part in it */
};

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

/* A kernel thread has none, and nor has a task between two programs, or past its last. */
static __always_inline bool has_user_side(struct task_struct *task)
{
	return !(task->flags & (PF_KTHREAD | PF_EXITING | PF_IO_WORKER)) &&
	       BPF_CORE_READ(task, mm) && !BPF_CORE_READ_BITFIELD_PROBED(task, in_execve);
}

/* Sets the unwind at the innermost user frame. */
__noinline int begin_user_frames(struct unwind *unwind)
{
	struct task_struct *task = bpf_get_current_task_btf();

	if (!unwind)
		return 0;
	if (!has_user_side(task))
		return stop(unwind, UNWIND_WHOLE);
	if (bpf_probe_read_kernel(&unwind->saved, sizeof(unwind->saved),
				  (void *)bpf_task_pt_regs(task)))
		return stop(unwind, UNWIND_NOT_PRESENT);
	/* The kernel's workers inside a process, as those of vhost, have no user registers. */
	if (!unwind->saved.pc && !unwind->saved.sp)
		return stop(unwind, UNWIND_WHOLE);
	unwind->at.pc = unwind->saved.pc;
	unwind->at.native = regs_are_native(&unwind->saved);
	registers_of_entry(unwind->at.registers, &unwind->saved);
	know_all_registers(unwind);
	unwind->at.first_sp = BPF_CORE_READ(task, mm, start_stack);
	forget_mappings(unwind);
	return 0;
}

static __always_inline void begin_record(struct unwind *unwind, const struct control *shared,
					 const struct stack_request *request)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct stack_record *record = &unwind->record;

	*record = (struct stack_record){ .hash = 1,
					 .outcome = UNWIND_GOING,
					 .taken_by = request->taken_by,
					 .uses = request->uses,
					 .set = limits.set };
	weigh(&record->weight, request->count, request->taken_by);
	record->weight.excess += request->excess;
	if (request->in_interrupt) {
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
__noinline int charge_unwind(const struct unwind *unwind)
{
	struct stack_buffer *buffer = unwind ? element(&stack_buffers, unwind->buffer) : NULL;
	struct cpu_state *state = this_cpu();

	if (!buffer || !state)
		return 0;

	__u64 began = unwind->began_ns, ns = bpf_ktime_get_ns() - began;

	ns = ns < UNWIND_NS_MAX ? ns : UNWIND_NS_MAX;
	meter_charge(state, ns, began);
	add(buffer->spent_ns, ns);
	if (unwind->record.taken_by == TAKEN_BY_HOOK) {
		add(buffer->spent_by_hooks_ns, ns);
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

/* A stack that is cut before it comes to an interpreter may be a script's all the same. */
__noinline int end_native_frames(struct unwind *unwind)
{
	if (!unwind || going(unwind))
		return 0;
	take_dump(unwind);
	if (limits.reads_user_memory && unwind->at.native)
		unwind->runtime_stage = unwind->interpreter.stage ? unwind->interpreter.stage
					: unwind->deep && unwind->record.outcome != UNWIND_WHOLE
						? STAGE_PYTHON
						: 0;
	return 0;
}

/* With a stage that it could foresee, the kernel would patch its code at each change. */
__noinline int next_stage(struct unwind *unwind)
{
	if (!unwind || going(unwind))
		return STAGE_NATIVE;

	__u32 stage = unwind->runtime_stage;

	unwind->runtime_stage = 0;
	return stage ? stage : STAGES;
}

/* Hands over to the next stage, or ends the stack. The kernel allows 33 tail calls in a row. */
static __always_inline void go_on(void *ctx, void *stages, struct unwind *unwind)
{
	bpf_tail_call(ctx, stages, next_stage(unwind));
	stop(unwind, UNWIND_TOO_DEEP);
	sum_stack(unwind, unwind->buffer);
	charge_unwind(unwind);
	stack_taken(unwind);

	__u32 bank = unwind->bank;

	unwind_end(unwind);
	leave_bank(bank);
}

static __always_inline __u32 buffer_of(const struct control *shared, __u32 bank)
{
	return bpf_get_smp_processor_id() * 2 +
	       *(const volatile __u32 *)&shared->bank[bank & 1].stack_buffer % 2;
}

/* It must be the last thing that a taker does. */
static __always_inline void take_stack(void *ctx, void *stages, const struct control *shared,
				       const struct stack_request *request)
{
	__u64 began = bpf_ktime_get_ns();
	__u32 buffer = buffer_of(shared, request->bank);
	bool deep = request->uses & WHOLE_STACK_USES;
	struct unwind *unwind = unwind_begin();

	if (!unwind) {
		count_untaken(buffer, request->uses, request->count, request->taken_by);
		stack_taken(NULL);
		leave_bank(request->bank);
		return;
	}
	unwind->began_ns = began;
	unwind->bank = request->bank;
	unwind->buffer = buffer;
	unwind->deep = deep;
	unwind->at.unsure = false;
	unwind->runtime_stage = 0;
	begin_record(unwind, shared, request);
	if (unwind_is_shed(request->taken_by, began)) {
		stop(unwind, UNWIND_SHED);
	} else if (request->in_kernel) {
		/* Only perf's stack begins with the function that was running. */
		bool leaf = !deep && request->taken_by == TAKEN_BY_PERF;

		take_kernel_frames(unwind, bpf_get_stack(ctx, unwind->frames,
							 leaf ? 8 : KERNEL_FRAMES_MAX * 8, 0));
	}
	if (request->in_interrupt || (request->in_kernel && !deep))
		stop(unwind, UNWIND_WHOLE);
	if (going(unwind))
		begin_user_frames(unwind);
	go_on(ctx, stages, unwind);
}

/* Whether the object's set is gathered in the bank that the caller holds. */
static __always_inline bool set_is_gathered(const struct scope *scope)
{
	return scope->settings->stack_sets >> limits.set & 1;
}

static __always_inline void native_stage(void *ctx, void *stages)
{
	struct unwind *unwind = unwind_under_way();

	if (!unwind)
		return;
	if (going(unwind)) {
		unwind_native(unwind);
		end_native_frames(unwind);
	}
	go_on(ctx, stages, unwind);
}

/*
 * A program whose `action` may use `ctx` and `stages`. collect/stacks/unwinder.c finds its native
 * stage, and the table of its stages, by these names.
 */
#define TAKER(section, name, action)               \
	TAIL_CALL_SLOTS(name##_stages, STAGES);    \
	SEC(section) int name##_native(void *ctx)  \
	{                                          \
		native_stage(ctx, &name##_stages); \
		return 0;                          \
	}                                          \
	SEC(section) int name(__u64 *ctx)          \
	{                                          \
		void *stages = &name##_stages;     \
		action;                            \
		return 0;                          \
	}
