/*
 * Walks the current task's user stack, by the tables of unwind.h.
 *
 * All that changes during a walk is in a map's memory, and each step is a global function. So the
 * verifier checks one step once, however deep the stack. It allows calls eight deep, which the
 * sighting of a file during a step by frame pointer takes up.
 */
#pragma once

#include "bpf/unwind/frame_pointers.bpf.h"
#include "bpf/unwind/rules.bpf.h"

static __always_inline void push_frame(struct walk *walk, __u64 offset)
{
	struct stack_record *record = &walk->record;
	__u64 place = record->kernel_frames + record->user_frames++;
	__u64 frame = walk->code.slot << FRAME_OFFSET_BITS | offset % BIT(FRAME_OFFSET_BITS);

	walk->frames[place % (KERNEL_FRAMES_MAX + USER_FRAMES_MAX)] = frame;
	record->hash = slot_mix(record->hash, frame);
}

/* Notes the frame that the walk has come to, and with `further` goes on to its caller. */
__noinline int unwind_step(struct walk *walk, __u32 further)
{
	if (!walk)
		return false;

	/* A return address may lie past the end of its function, but the call itself cannot. */
	__u64 address = walk->pc - !walk->interrupted;

	if (!locate(walk, address))
		return stop(walk, WALK_NO_TABLE);
	if (walk->code.slot < 0)
		return stop(walk, WALK_TABLE_FULL);

	__u32 state = walk->code.table.state;

	walk->rule.kind = RULE_BEYOND;
	if (further && state == FILE_READ && walk->native)
		find_rule(walk, address - walk->code.bias);

	__u32 kind = walk->rule.kind;

	/* Nothing calls the code that ends a signal: the handler returns to its first byte. */
	push_frame(walk, (kind == RULE_SIGNAL ? walk->pc : address) - walk->code.bias);
	if (!further)
		return stop(walk, WALK_TOO_DEEP);
	if (!limits.reads_user_memory)
		return stop(walk, WALK_NOT_PRESENT);
	if (state < FILE_READ)
		return stop(walk, WALK_NOT_READ);
	if (state == FILE_NO_ROOM)
		return stop(walk, WALK_TABLE_FULL);
	if (kind == RULE_BEYOND)
		return stop(walk, WALK_NO_TABLE);
	if (kind == RULE_END || (kind == RULE_CLONE && is_clone_child(walk->registers)))
		return stop(walk, WALK_WHOLE);
	if (kind == RULE_SIGNAL)
		leave_signal_frame(walk);
	else if (kind == RULE_NONE)
		follow_frame_pointer(walk);
	else
		follow_rule(walk);
	return going(walk);
}

/* A kernel thread has none, and nor has a task between two programs, or past its last. */
static __always_inline bool has_user_side(struct task_struct *task)
{
	return !(task->flags & (PF_KTHREAD | PF_EXITING | PF_IO_WORKER)) &&
	       BPF_CORE_READ(task, mm) && !BPF_CORE_READ_BITFIELD_PROBED(task, in_execve);
}

/* Adds the user frames: all of them with `deep`, and else the innermost alone. */
__noinline int unwind_user(struct walk *walk, __u32 deep)
{
	struct task_struct *task = bpf_get_current_task_btf();

	if (!walk)
		return 0;
	if (!has_user_side(task))
		return stop(walk, WALK_WHOLE);
	if (bpf_probe_read_kernel(&walk->saved, sizeof(walk->saved),
				  (void *)bpf_task_pt_regs(task)))
		return stop(walk, WALK_NOT_PRESENT);
	/* The kernel's workers inside a process, as those of vhost, have no user registers. */
	if (!walk->saved.pc && !walk->saved.sp)
		return stop(walk, WALK_WHOLE);
	walk->pc = walk->saved.pc;
	walk->native = regs_are_native(&walk->saved);
	registers_of_entry(walk->registers, &walk->saved);
	know_all_registers(walk);
	for (int i = 0; i < KNOWN_MAPPINGS; i++)
		walk->mappings[i].end = 0;
	for (int i = 0; i < USER_FRAMES_MAX && unwind_step(walk, deep); i++)
		continue;
	return stop(walk, WALK_TOO_DEEP);
}
