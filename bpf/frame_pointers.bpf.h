/*
 * The part of unwind.bpf.h for code that has no table, such as a JIT's. Such code need not keep a
 * frame pointer at all, so a step is taken only if all that can be checked of it holds.
 */
#pragma once

#if defined(__TARGET_ARCH_x86)

#define SP_FOLLOWS_FROM_FP true
#define ENDBR64 0xfa1e0ff3
#define PUSH_FP 0x55
#define MOVE_SP_TO_FP 0xe58948
#define RETURN 0xc3
#define DIRECT_CALL 0xe8

/* In a function's first and last instructions, the frame pointer is still or again the caller's. */
static __always_inline bool leave_bare_frame(struct walk *walk)
{
	__u64 sp = walk->registers[DWARF_SP];
	__u32 code = 0;

	if (bpf_probe_read_user(&code, sizeof(code), (void *)walk->pc))
		return false;
	if ((code & 0xffffff) == MOVE_SP_TO_FP)
		sp += 8;
	else if (code != ENDBR64 && code != (MOVE_SP_TO_FP << 8 | PUSH_FP) &&
		 (code & 0xff) != RETURN)
		return false;
	arrive(walk, read_word(walk, sp), sp + 8);
	return true;
}

/* Of a function that has not touched the stack. */
#define BARE_RETURN_ADDRESS(walk) read_word(walk, (walk)->registers[DWARF_SP])

/* What the call before a return address has called; 0 if it went through a pointer. */
static __always_inline __u64 callee_of(__u64 return_address)
{
	__u64 code = 0;

	bpf_probe_read_user(&code, sizeof(code), (void *)(return_address - 8));
	return (code >> 24 & 0xff) == DIRECT_CALL ? return_address + (__s32)(code >> 32) : 0;
}

#else

#define SP_FOLLOWS_FROM_FP false /* a frame record can be anywhere in its frame */
#define BRANCH_WITH_LINK 0x25
#define BARE_RETURN_ADDRESS(walk) ((walk)->registers[DWARF_LR] & limits.address_mask)

/*
 * A function that has made no call yet has its caller in the link register. That is certain when it
 * points to other code than this, and the frame record does not have it already.
 */
static __always_inline bool leave_bare_frame(struct walk *walk)
{
	__u64 link = walk->registers[DWARF_LR] & limits.address_mask, recorded = 0;

	bpf_probe_read_user(&recorded, sizeof(recorded), (void *)(walk->registers[DWARF_FP] + 8));
	if ((link >= walk->code.start && link < walk->code.end) ||
	    link == (recorded & limits.address_mask))
		return false;
	arrive(walk, link, 0);
	walk->known &= ~BIT(DWARF_SP);
	return true;
}

static __always_inline __u64 callee_of(__u64 return_address)
{
	__u32 code = 0;

	bpf_probe_read_user(&code, sizeof(code), (void *)(return_address - 4));
	return code >> 26 == BRANCH_WITH_LINK ? return_address + ((__s32)(code << 6) >> 4) : 0;
}

#endif

/*
 * Code that keeps no frame pointer leaves that of a function further up in place, and to follow it
 * would pass over callers. It shows where that function has a table, as the one that we are in has
 * none. A stub of the PLT says nothing.
 */
static __always_inline bool passes_over_callers(struct walk *walk, __u64 return_address)
{
	__u64 callee = callee_of(return_address);

	if (!callee || !locate(walk, callee) || walk->code.table.state != FILE_READ)
		return false;
	find_rule(walk, callee - walk->code.bias);
	return walk->rule.kind == RULE_PLAIN && !walk->rule.extra;
}

/*
 * Go gives a small function that calls nothing no frame. It shows where the frame record is that of
 * a call to some other function, and the bare return address that of a call to this one.
 */
static __always_inline bool leave_frameless(struct walk *walk, __u64 recorded)
{
	__u64 bare = BARE_RETURN_ADDRESS(walk), called = callee_of(bare),
	      framed = callee_of(recorded);

	if (!framed || called < walk->code.start || called > walk->pc ||
	    (called <= framed && framed <= walk->pc))
		return false;
	arrive(walk, bare, walk->registers[DWARF_SP] + 8);
	if (!SP_FOLLOWS_FROM_FP)
		walk->known &= ~BIT(DWARF_SP);
	return true;
}

/* The dynamic linker's entry has no table. Its frame is where the kernel began the stack. */
static __always_inline bool is_first_frame(const struct walk *walk)
{
	struct task_struct *task = bpf_get_current_task_btf();

	return walk->known & BIT(DWARF_SP) &&
	       BPF_CORE_READ(task, mm, start_stack) - walk->registers[DWARF_SP] <= 8;
}

__noinline int follow_frame_pointer(struct walk *walk)
{
	if (!walk || !limits.reads_user_memory)
		return 0;
	if (is_first_frame(walk))
		return stop(walk, WALK_WHOLE);
	if (walk->interrupted && leave_bare_frame(walk))
		return 0;

	/* While sp is not known, the register holds a bound below it. */
	__u64 fp = read_register(walk, DWARF_FP), above = fp - walk->registers[DWARF_SP];
	__u64 record[2] = {};
	bool trusted = walk->code.table.ends_at_zero; /* Go's lead from one stack to another */

	if (!fp && trusted)
		return stop(walk, WALK_WHOLE);
	if (!fp || fp % 8 || (!trusted && walk->registers[DWARF_SP] && above > FRAME_BYTES_MAX))
		return stop(walk, WALK_NO_TABLE);
	if (bpf_probe_read_user(record, sizeof(record), (void *)fp))
		return stop(walk, WALK_NO_TABLE);
	if (trusted && walk->interrupted && leave_frameless(walk, record[1] & limits.address_mask))
		return 0;
	if (passes_over_callers(walk, record[1] & limits.address_mask))
		return stop(walk, WALK_NO_TABLE);
	walk->registers[DWARF_FP] = record[0];
	walk->known = BIT(DWARF_FP);
	walk->on_stack = 0;
	arrive(walk, record[1], fp + sizeof(record));
	if (!SP_FOLLOWS_FROM_FP)
		walk->known &= ~BIT(DWARF_SP);
	return 0;
}
