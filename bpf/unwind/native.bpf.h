/*
 * The stage for native code: it goes by the tables of unwind.h, and else by frame pointers.
 *
 * All that changes during an unwind is in a map's memory, and each step is a global function. So
 * the verifier checks one step once, however deep the stack.
 */
#pragma once

#include "bpf/unwind/frame_pointers.bpf.h"
#include "bpf/unwind/rules.bpf.h"

static __always_inline void push_frame(struct unwind *unwind, __u64 offset)
{
	struct stack_record *record = &unwind->record;
	__u64 place = record->kernel_frames + record->user_frames++;
	__u64 frame = unwind->code.slot << FRAME_OFFSET_BITS | offset % BIT(FRAME_OFFSET_BITS);

	unwind->frames[place % (KERNEL_FRAMES_MAX + USER_FRAMES_MAX)] = frame;
	record->hash = slot_mix(record->hash, frame);
}

/* Notes the frame that the unwind has come to, and with `further` goes on to its caller. */
__noinline int unwind_step(struct unwind *unwind, __u32 further)
{
	if (!unwind)
		return false;

	/* A return address may lie past the end of its function, but the call itself cannot. */
	__u64 address = unwind->pc - !unwind->interrupted;

	if (!locate(unwind, address))
		return stop(unwind, UNWIND_NO_TABLE);
	if (unwind->code.slot < 0)
		return stop(unwind, UNWIND_TABLE_FULL);

	__u32 state = unwind->code.table.state;

	unwind->rule.kind = RULE_BEYOND;
	if (further && state == FILE_READ && unwind->native)
		find_rule(unwind, address - unwind->code.bias);

	__u32 kind = unwind->rule.kind;

	/* Nothing calls the code that ends a signal: the handler returns to its first byte. */
	push_frame(unwind, (kind == RULE_SIGNAL ? unwind->pc : address) - unwind->code.bias);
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
	if (kind == RULE_END || (kind == RULE_CLONE && is_clone_child(unwind->registers)))
		return stop(unwind, UNWIND_WHOLE);
	if (kind == RULE_SIGNAL)
		leave_signal_frame(unwind);
	else if (kind == RULE_NONE)
		follow_frame_pointer(unwind);
	else
		follow_rule(unwind);
	return going(unwind);
}

/* Until the stack ends, or comes to code of another kind. */
static __always_inline void unwind_native(struct unwind *unwind)
{
	const volatile __u16 *frames = &unwind->record.user_frames;

	for (int i = 0; i < USER_FRAMES_MAX && *frames < USER_FRAMES_MAX; i++)
		if (!unwind_step(unwind, unwind->deep))
			return;
	stop(unwind, UNWIND_TOO_DEEP);
}
