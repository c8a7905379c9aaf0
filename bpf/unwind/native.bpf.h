/*
 * The stage for native code: it goes by the tables of unwind.h, and else by frame pointers.
 *
 * All that changes during an unwind is in a map's memory, and each step is a global function. So
 * the verifier checks one step once, however deep the stack.
 */
#pragma once

#include "bpf/unwind/frame_pointers.bpf.h"
#include "bpf/unwind/rules.bpf.h"

#define STEPS_AT_ONCE 64 /* the verifier goes through each */

static __always_inline void push_frame(struct unwind *unwind, __u64 offset)
{
	struct stack_record *record = &unwind->record;
	__u64 place = record->kernel_frames + record->user_frames++;
	__u64 frame =
		(__u64)unwind->code.slot << FRAME_OFFSET_BITS | offset % BIT(FRAME_OFFSET_BITS);

	unwind->frames[place % FRAMES_MAX] = frame;
	record->hash = slot_mix(record->hash, frame);
}

/* Notes the frame that the unwind has come to, and with `further` goes on to its caller. */
__noinline int unwind_step(struct unwind *unwind, __u32 further)
{
	if (!unwind)
		return false;

	/* A return address may lie past the end of its function, but the call itself cannot. */
	__u64 address = unwind->at.pc - !unwind->at.interrupted;

	if (!locate(unwind, address))
		return stop(unwind, UNWIND_NO_TABLE);
	if (unwind->code.slot < 0)
		return stop(unwind, UNWIND_TABLE_FULL);

	__u32 state = unwind->code.table.state;

	unwind->rule.kind = RULE_BEYOND;
	if (further && state == FILE_READ && unwind->at.native)
		find_rule(unwind, address - unwind->code.bias);

	__u32 kind = unwind->rule.kind;

	/* Nothing calls the code that ends a signal: the handler returns to its first byte. */
	push_frame(unwind, (kind == RULE_SIGNAL ? unwind->at.pc : address) - unwind->code.bias);
	if (!further)
		return stop(unwind, UNWIND_TOO_DEEP);
	if (!limits.reads_user_memory)
		return stop(unwind, UNWIND_NOT_PRESENT);
	if (state < FILE_READ)
		return stop(unwind, UNWIND_NOT_READ);
	if (state == FILE_NO_ROOM)
		return stop(unwind, UNWIND_TABLE_FULL);
	if (kind == RULE_BEYOND)
		return stop(unwind, UNWIND_NO_TABLE);
	if (kind == RULE_END || (kind == RULE_CLONE && is_clone_child(unwind->at.registers)))
		return stop(unwind, UNWIND_WHOLE);
	if (kind == RULE_SIGNAL)
		leave_signal_frame(unwind);
	else if (kind == RULE_NONE)
		follow_frame_pointer(unwind);
	else if (kind != RULE_GOROUTINE || leave_system_stack(unwind))
		follow_rule(unwind);
	return going(unwind);
}

__noinline int has_room_for_frame(struct unwind *unwind)
{
	if (!unwind)
		return false;
	if (unwind->record.user_frames >=
	    (unwind->interpreter.stage ? INTERPRETER_FRAMES_MAX : USER_FRAMES_MAX))
		stop(unwind, UNWIND_TOO_DEEP);
	return going(unwind);
}

/* A stack that it leaves going needs another turn. */
static __always_inline void unwind_native(struct unwind *unwind)
{
	for (int i = 0; i < STEPS_AT_ONCE && has_room_for_frame(unwind); i++)
		unwind_step(unwind, unwind->deep);
}
