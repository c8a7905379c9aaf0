/* Steps from a frame to its caller by a rule of an unwind table, and out of a signal's frame. */
#pragma once

#include "bpf/unwind/position.bpf.h"

/* Word by word, as the registers may lie on two pages. */
__noinline int leave_signal_frame(struct unwind *unwind)
{
	if (!unwind)
		return 0;

	__u64 from = read_register(unwind, DWARF_SP) + SIGNAL_REGISTERS_AT;
	__u64 *saved = (__u64 *)&unwind->saved;

	for (int i = 0; i < SIGNAL_REGISTERS_SIZE / 8; i++)
		saved[i] = read_word(unwind, from + i * 8);
	unwind->at.pc = registers_of_signal(unwind->at.registers, saved);
	know_all_registers(unwind);
	return 0;
}

/* Gives a register the value that the caller had in it, or the address of that. */
__noinline int restore(struct unwind *unwind, struct kept_register *kept, __u32 number, __u64 cfa)
{
	if (!unwind || !kept || kept->how == KEPT_SAME)
		return 0;

	__u64 bit = BIT(number % DWARF_REGISTERS), value = cfa;

	if (kept->how == KEPT_LOST || (kept->how != KEPT_AT_CFA &&
				       !(unwind->at.known & BIT(kept->number % DWARF_REGISTERS)))) {
		unwind->at.known &= ~bit;
		return 0;
	}
	if (kept->how != KEPT_AT_CFA)
		value = read_register(unwind, kept->number);
	unwind->at.registers[number % DWARF_REGISTERS] = value + kept->offset;
	unwind->at.known |= bit;
	unwind->at.on_stack = kept->how == KEPT_IN_REGISTER ? unwind->at.on_stack & ~bit
							    : unwind->at.on_stack | bit;
	return 0;
}

/* In Go's structures g and m. The last is a word less from Go 1.25. */
#define GOROUTINE_THREAD 48
#define GOROUTINE_SAVED_SP 56
#define THREAD_GOROUTINE 192

/* Go runs its collector, and C, on the thread's own stack. Goes back to the goroutine's. */
__noinline int leave_system_stack(struct unwind *unwind)
{
	__u64 goroutine = 0, thread = 0, its_thread = 0;

	if (!unwind)
		return false;
	if (unwind->at.interrupted) /* so it may be on either stack */
		return stop(unwind, UNWIND_NO_TABLE);
	if (unwind->rule.extra == CURRENT_GOROUTINE) {
		copy_word(&thread, unwind->at.registers[DWARF_GO] + GOROUTINE_THREAD);
		for (int less = 0; less <= 8 && (!thread || its_thread != thread); less += 8) {
			copy_word(&goroutine, thread + THREAD_GOROUTINE - less);
			copy_word(&its_thread, goroutine + GOROUTINE_THREAD);
		}
	} else {
		goroutine = read_word(unwind, read_register(unwind, DWARF_SP) + unwind->rule.extra);
	}
	if (!goroutine || its_thread != thread)
		return stop(unwind, UNWIND_NO_TABLE);
	unwind->at.registers[DWARF_SP] = read_word(unwind, goroutine + GOROUTINE_SAVED_SP);
	unwind->at.known = BIT(DWARF_SP);
	return true;
}

static __always_inline __u64 find_cfa(struct unwind *unwind)
{
	const struct unwind_rule *rule = &unwind->rule;
	const struct kept_register *fp = &rule->frame_pointer, *lr = &rule->return_address;

	/* A step by frame pointer loses arm64's sp, but leads to a frame record of known place. */
	if (rule->base == DWARF_SP && !(unwind->at.known & BIT(DWARF_SP)) &&
	    fp->how == KEPT_AT_CFA && lr->how == KEPT_AT_CFA && lr->offset == fp->offset + 8)
		return read_register(unwind, DWARF_FP) - fp->offset;

	__u64 cfa = read_register(unwind, rule->base) + rule->offset;

	if (rule->kind == RULE_INDIRECT)
		return read_word(unwind, cfa) + rule->extra;
	return rule->kind == RULE_PLT && (__s16)(unwind->at.pc & 15) >= rule->extra ? cfa + 8 : cfa;
}

__noinline int follow_rule(struct unwind *unwind)
{
	if (!unwind)
		return 0;

	const struct kept_register *kept = &unwind->rule.return_address;
	__u64 cfa = find_cfa(unwind);
	__u64 place = kept->how == KEPT_AT_CFA ? cfa : read_register(unwind, kept->number);
	__u64 address =
		kept->how == KEPT_IN_REGISTER ? place : read_word(unwind, place + kept->offset);

	/* One who makes a stack for a coroutine ends it so. A wrong rule would be out of line. */
	if (!address && !unwind->at.interrupted && cfa % 16 == 0)
		return stop(unwind, UNWIND_WHOLE);
	/* The spare comes first, since its place may be given by this frame's frame pointer. */
	restore(unwind, &unwind->rule.spare, DWARF_SPARE, cfa);
	restore(unwind, &unwind->rule.frame_pointer, DWARF_FP, cfa);
	arrive(unwind, address, cfa);
	return 0;
}
