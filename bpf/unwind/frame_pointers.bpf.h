/*
 * Steps through code that has no table, such as a JIT's. Such code need not keep a
 * frame pointer at all, and then the register leads to the frame record of a function further up.
 * A step that is seen to pass over a caller is refused. One that cannot be shown to pass over none
 * is taken, and the stack is no longer whole.
 */
#pragma once

#include "bpf/unwind/position.bpf.h"

#define SEARCHED_WORDS 128 /* of one frame */
#define LOWEST_CODE 0x10000

#if defined(__TARGET_ARCH_x86)

#define SP_FOLLOWS_FROM_FP true
#define ENDBR64 0xfa1e0ff3
#define PUSH_FP 0x55
#define MOVE_SP_TO_FP 0xe58948
#define RETURN 0xc3
#define DIRECT_CALL 0xe8

/* In a function's first and last instructions, the frame pointer is still or again the caller's. */
static __always_inline bool leave_bare_frame(struct unwind *unwind)
{
	__u64 sp = unwind->at.registers[DWARF_SP];
	__u32 code = 0;

	if (!copy_user(&code, sizeof(code), unwind->at.pc))
		return false;
	if ((code & 0xffffff) == MOVE_SP_TO_FP)
		sp += 8;
	else if (code != ENDBR64 && code != (MOVE_SP_TO_FP << 8 | PUSH_FP) &&
		 (code & 0xff) != RETURN)
		return false;
	arrive(unwind, read_word(unwind, sp), sp + 8);
	return true;
}

/* Of a function that has not touched the stack. */
#define BARE_RETURN_ADDRESS(unwind) read_word(unwind, (unwind)->at.registers[DWARF_SP])

/* What the call before a return address has called; 0 if it went through a pointer. */
static __always_inline __u64 callee_of(__u64 return_address)
{
	__u64 code = 0;

	copy_user(&code, sizeof(code), return_address - 8);
	return (code >> 24 & 0xff) == DIRECT_CALL ? return_address + (__s32)(code >> 32) : 0;
}

/* A call through a pointer is 0xff and a byte with 2 in its middle field, and up to 5 more. */
static __always_inline bool follows_indirect_call(__u64 address)
{
	__u64 code = 0;

	copy_user(&code, sizeof(code), address - 8);
	return (code >> 48 & 0x38ff) == 0x10ff || (code >> 40 & 0x38ff) == 0x10ff ||
	       (code >> 32 & 0xffff) == 0x54ff || (code >> 16 & 0x38ff) == 0x10ff ||
	       (code >> 8 & 0x3fff) == 0x14ff;
}

#else

#define SP_FOLLOWS_FROM_FP false /* a frame record can be anywhere in its frame */
#define BRANCH_WITH_LINK 0x25
#define BARE_RETURN_ADDRESS(unwind) ((unwind)->at.registers[DWARF_LR] & limits.address_mask)

/*
 * A function that has made no call yet has its caller in the link register. That is certain when it
 * points to other code than this, and the frame record does not have it already.
 */
static __always_inline bool leave_bare_frame(struct unwind *unwind)
{
	__u64 link = unwind->at.registers[DWARF_LR] & limits.address_mask, recorded = 0;

	copy_word(&recorded, unwind->at.registers[DWARF_FP] + 8);
	if ((link >= unwind->code.start && link < unwind->code.end) ||
	    link == (recorded & limits.address_mask))
		return false;
	arrive(unwind, link, unwind->at.registers[DWARF_SP]);
	unwind->at.known &= ~BIT(DWARF_SP);
	return true;
}

static __always_inline __u64 callee_of(__u64 return_address)
{
	__u32 code = 0;

	copy_user(&code, sizeof(code), return_address - 4);
	return code >> 26 == BRANCH_WITH_LINK ? return_address + ((__s32)(code << 6) >> 4) : 0;
}

/* BLR, with or without authentication. */
static __always_inline bool follows_indirect_call(__u64 address)
{
	__u32 code = 0;

	copy_user(&code, sizeof(code), address - 4);
	return (code & 0xfefff000) == 0xd63f0000;
}

#endif

/*
 * Code that keeps no frame pointer leaves that of a function further up in place, and to follow it
 * would pass over callers. It shows where that function has a table, as the one that we are in has
 * none. A stub of the PLT says nothing.
 */
static __always_inline bool passes_over_callers(struct unwind *unwind, __u64 return_address)
{
	__u64 callee = callee_of(return_address);

	if (!callee || !locate(unwind, callee) || unwind->code.table.state != FILE_READ)
		return false;
	find_rule(unwind, callee - unwind->code.bias);
	return unwind->rule.kind == RULE_PLAIN && !unwind->rule.extra;
}

/* Where the function begins that has that address of unwind->code, if it has no table; or 0. */
static __always_inline __u64 start_of_function(struct unwind *unwind, __u64 address)
{
	if (address < unwind->code.start || address >= unwind->code.end)
		return 0;
	find_rule(unwind, address - unwind->code.bias);
	return unwind->rule.kind == RULE_NONE && unwind->rule.extra ? address - unwind->rule.offset
								    : 0;
}

/*
 * Whether the running function, which begins at `start`, has no frame and returns to `bare`.
 * Compilers give none to a small function that calls nothing. `framed` is what was called where the
 * frame record leads.
 */
__noinline int is_frameless(struct unwind *unwind, __u64 start, __u64 bare, __u64 framed)
{
	if (!unwind)
		return false;

	__u64 called = callee_of(bare);

	/* With no symbols, the calls alone must tell, and only Go's code is that regular. */
	if (!start)
		return unwind->code.table.ends_at_zero && framed && called >= unwind->code.start &&
		       called <= unwind->at.pc && (framed < called || framed > unwind->at.pc);
	if (framed == start || !(called || follows_indirect_call(bare)))
		return false;
	return framed && (called == start || start_of_function(unwind, bare - 1) == framed);
}

static __always_inline bool leave_frameless(struct unwind *unwind, __u64 start, __u64 recorded)
{
	__u64 bare = BARE_RETURN_ADDRESS(unwind);

	if (!is_frameless(unwind, start, bare, callee_of(recorded)))
		return false;
	arrive(unwind, bare, unwind->at.registers[DWARF_SP] + (SP_FOLLOWS_FROM_FP ? 8 : 0));
	if (!SP_FOLLOWS_FROM_FP)
		unwind->at.known &= ~BIT(DWARF_SP);
	return true;
}

/*
 * Whether a word of the stack could be the return address of a call that a step would pass over. If
 * the frame record is known to be of the function at `own`, that can only be a call of it again.
 */
__noinline int may_be_return_address(__u64 word, __u64 own)
{
	__u64 address = word & limits.address_mask;

	if (address < LOWEST_CODE || (__s64)address < 0)
		return false;

	__u64 called = callee_of(address);

	return called ? !own || called == own : follows_indirect_call(address);
}

/* A function that is not the record's has its return address between the two pointers. */
__noinline int may_hide_callers(__u64 sp, __u64 fp, __u64 own)
{
	if (fp - sp > SEARCHED_WORDS * sizeof(__u64))
		return true;
	for (int i = 0; i < SEARCHED_WORDS && sp + i * sizeof(__u64) < fp; i++) {
		__u64 word = 0;

		if (!copy_word(&word, sp + i * sizeof(word)) || may_be_return_address(word, own))
			return true;
	}
	return false;
}

/*
 * Whether the frame record at `fp` is certainly that of the function at `start`. One that keeps
 * frame pointers has made its record before it calls anything.
 */
__noinline int owns_record(struct unwind *unwind, __u64 start, __u64 fp, __u64 recorded)
{
	if (!unwind)
		return false;

	__u64 own = start && callee_of(recorded) == start ? start : 0;

	if (!unwind->at.interrupted && (own || unwind->code.table.ends_at_zero))
		return true;
#ifndef __TARGET_ARCH_x86
	/* The link register must be left from a call that it made, or be in the record already. */
	__u64 link = BARE_RETURN_ADDRESS(unwind);

	if (unwind->at.interrupted &&
	    (link == recorded ? !own
			      : !start || start_of_function(unwind, link - 1) != start ||
					callee_of(link) == start))
		return false;
#endif
	return !may_hide_callers(unwind->at.registers[DWARF_SP], fp, own);
}

/* The dynamic linker's entry has no table. Its frame is where the kernel began the stack. */
static __always_inline bool is_first_frame(const struct unwind *unwind)
{
	return unwind->at.known & BIT(DWARF_SP) &&
	       unwind->at.first_sp - unwind->at.registers[DWARF_SP] <= 8;
}

__noinline int follow_frame_pointer(struct unwind *unwind)
{
	if (!unwind || !limits.reads_user_memory)
		return 0;
	if (is_first_frame(unwind))
		return stop(unwind, UNWIND_WHOLE);
	if (unwind->at.interrupted && leave_bare_frame(unwind))
		return 0;

	/* While sp is not known, the register holds a bound below it. */
	__u64 fp = read_register(unwind, DWARF_FP), above = fp - unwind->at.registers[DWARF_SP];
	__u64 record[2] = {};
	bool trusted = unwind->code.table.ends_at_zero; /* Go's lead from one stack to another */

	if (!fp && trusted)
		return stop(unwind, UNWIND_WHOLE);
	if (!fp || fp % 8 || (!trusted && above > FRAME_BYTES_MAX))
		return stop(unwind, UNWIND_NO_TABLE);
	if (!copy_word(&record[0], fp) || !copy_word(&record[1], fp + 8))
		return stop(unwind, UNWIND_NO_TABLE);
	record[1] &= limits.address_mask;

	__u64 start = start_of_function(unwind, unwind->at.pc - !unwind->at.interrupted);

	if (unwind->at.interrupted && leave_frameless(unwind, start, record[1]))
		return 0;
#ifdef FROM_DUMP
	unwind->at.unsure = true; /* it takes the code to tell, which a dump lacks */
#endif
	if (!unwind->at.unsure)
		unwind->at.unsure = !owns_record(unwind, start, fp, record[1]);
	if (passes_over_callers(unwind, record[1]))
		return stop(unwind, UNWIND_NO_TABLE);
	unwind->at.registers[DWARF_FP] = record[0];
	unwind->at.known = BIT(DWARF_FP);
	unwind->at.on_stack = 0;
	arrive(unwind, record[1], fp + sizeof(record));
	if (!SP_FOLLOWS_FROM_FP)
		unwind->at.known &= ~BIT(DWARF_SP);
	return 0;
}
