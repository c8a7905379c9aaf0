/*
 * Walks the current task's user stack, by the tables of unwind.h.
 *
 * All that changes during a walk is in a map's memory, and each step is a global function. So the
 * verifier checks one step once, however deep the stack. It allows calls eight deep, which the
 * sighting of a file during a step by frame pointer takes up.
 */
#pragma once

#include "arch.bpf.h"
#include "user_memory.bpf.h"

#define WALK_GOING 0xff
#define KNOWN_MAPPINGS 4
#define KNOWN_RULE_BITS 8
#define ROW_BITS 24		   /* more rows than all tables have room for */
#define FRAME_BYTES_MAX (16 << 20) /* a frame pointer that is further off is none */
#define BIT(number) (1ULL << (number))

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, 1);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(union unwind_page));
} unwind_pages SEC(".maps");

/* Most return addresses come again and again, and a search of a large table misses the cache. */
struct known_rule {
	__u64 key; /* of a file's tag and an offset in it */
	struct unwind_rule rule;
};

struct walk {
	struct stack_record record;
	__u64 frames[KERNEL_FRAMES_MAX + USER_FRAMES_MAX]; /* straight behind it, as in a buffer */

	/* The frame that the walk has come to. */
	__u64 pc, registers[DWARF_REGISTERS];
	__u64 known;	   /* a bit for each register */
	__u64 on_stack;	   /* of those, the ones that hold an address: few are ever needed */
	__u32 interrupted; /* so its pc is no return address, and all registers are known */
	__u32 native;	   /* it is 64-bit code */
	__u32 unsure;	   /* a step by frame pointer may have passed over a caller */
	struct code_mapping code;
	struct unwind_rule rule;

	struct code_mapping mappings[KNOWN_MAPPINGS]; /* that this walk has met */
	__u32 next_mapping;
	__u32 low, span; /* of a search among rows */
	struct mapping_search search;
	struct saved_regs saved;

	/* These outlast a walk. */
	__u64 busy;
	struct known_rule rules[1 << KNOWN_RULE_BITS];
};

static __always_inline bool going(const struct walk *walk)
{
	return walk->record.outcome == WALK_GOING;
}

/* The first cause stands. It returns false, for `return stop(...)`. */
static __always_inline bool stop(struct walk *walk, __u8 outcome)
{
	if (going(walk))
		walk->record.outcome =
			outcome == WALK_WHOLE && walk->unsure ? WALK_UNSURE : outcome;
	return false;
}

/* A page that is not there cannot be brought in from an interrupt. */
__noinline __u64 read_word(struct walk *walk, __u64 address)
{
	__u64 word = 0;

	if (walk && !(limits.reads_user_memory && copy_user(&word, sizeof(word), address)))
		stop(walk, WALK_NOT_PRESENT);
	return word;
}

__noinline __u64 read_register(struct walk *walk, __u32 number)
{
	if (!walk)
		return 0;

	__u64 bit = BIT(number % DWARF_REGISTERS),
	      value = walk->registers[number % DWARF_REGISTERS];

	if (!(walk->known & bit))
		return stop(walk, WALK_NO_TABLE);
	return walk->on_stack & bit ? read_word(walk, value) : value;
}

/* Makes walk->code the mapping that has that address. Returns whether there is one. */
__noinline int locate(struct walk *walk, __u64 address)
{
	if (!walk)
		return false;
	for (int i = 0; i < KNOWN_MAPPINGS; i++) {
		if (address >= walk->mappings[i].start && address < walk->mappings[i].end) {
			walk->code = walk->mappings[i];
			return true;
		}
	}
	if (!find_mapping(&walk->search, address, walk->native))
		return false;
	walk->code = walk->search.found;
	walk->mappings[walk->next_mapping++ % KNOWN_MAPPINGS] = walk->code;
	return true;
}

static __always_inline const struct unwind_row *row_at(const struct walk *walk, __u32 place)
{
	const union unwind_page *page =
		element(&unwind_pages, walk->code.table.first_page + place / ROWS_PER_PAGE);

	return page ? &page->rows[place % ROWS_PER_PAGE] : NULL;
}

/*
 * Makes walk->rule the rule for an offset in walk->code. A table's first row is at offset 0. That
 * of a function with no table gets the distance from the function's start for its `offset`.
 */
__noinline int find_rule(struct walk *walk, __u64 offset)
{
	if (!walk)
		return 0;

	volatile __u32 *low = &walk->low, *span = &walk->span;
	__u64 key = slot_mix(walk->code.tag, offset);
	struct known_rule *known = &walk->rules[key >> (64 - KNOWN_RULE_BITS)];
	const struct unwind_row *row;

	if (known->key == key) {
		walk->rule = known->rule;
		return 0;
	}
	walk->rule.kind = RULE_NONE;
	walk->rule.extra = 0;
	*low = 0;
	*span = walk->code.table.rows;
	if (!*span)
		return 0;
	for (int i = 0; i<ROW_BITS && * span> 1; i++) {
		__u32 half = *span / 2;

		row = row_at(walk, *low + half);
		if (row && row->offset <= offset)
			*low += half;
		*span -= half;
	}
	row = row_at(walk, *low);
	if (!row)
		return 0;

	__u32 rule = row->rule, pages = (walk->code.table.rows + ROWS_PER_PAGE - 1) / ROWS_PER_PAGE;
	const union unwind_page *page =
		element(&unwind_pages, walk->code.table.first_page + pages + rule / RULES_PER_PAGE);

	if (!page)
		return 0;
	known->rule = page->rules[rule % RULES_PER_PAGE];
	if (known->rule.kind == RULE_NONE)
		known->rule.offset = offset - row->offset;
	walk->rule = known->rule;
	known->key = key;
	return 0;
}

static __always_inline void know_all_registers(struct walk *walk)
{
	walk->known = ~0ULL;
	walk->on_stack = 0;
	walk->interrupted = true;
}

/* Word by word, as the registers may lie on two pages. */
__noinline int leave_signal_frame(struct walk *walk)
{
	if (!walk)
		return 0;

	__u64 from = read_register(walk, DWARF_SP) + SIGNAL_REGISTERS_AT;
	__u64 *saved = (__u64 *)&walk->saved;

	for (int i = 0; i < SIGNAL_REGISTERS_SIZE / 8; i++)
		saved[i] = read_word(walk, from + i * 8);
	walk->pc = registers_of_signal(walk->registers, saved);
	know_all_registers(walk);
	return 0;
}

/* Gives a register the value that the caller had in it, or the address of that. */
__noinline int restore(struct walk *walk, struct kept_register *kept, __u32 number, __u64 cfa)
{
	if (!walk || !kept || kept->how == KEPT_SAME)
		return 0;

	__u64 bit = BIT(number % DWARF_REGISTERS), value = cfa;

	if (kept->how == KEPT_LOST ||
	    (kept->how != KEPT_AT_CFA && !(walk->known & BIT(kept->number % DWARF_REGISTERS)))) {
		walk->known &= ~bit;
		return 0;
	}
	if (kept->how != KEPT_AT_CFA)
		value = read_register(walk, kept->number);
	walk->registers[number % DWARF_REGISTERS] = value + kept->offset;
	walk->known |= bit;
	walk->on_stack =
		kept->how == KEPT_IN_REGISTER ? walk->on_stack & ~bit : walk->on_stack | bit;
	return 0;
}

static __always_inline void arrive(struct walk *walk, __u64 return_address, __u64 sp)
{
	walk->pc = return_address & limits.address_mask;
	walk->registers[DWARF_SP] = sp;
	walk->known = (walk->known & (BIT(DWARF_FP) | BIT(DWARF_SPARE))) | BIT(DWARF_SP);
	walk->interrupted = false;
}

static __always_inline __u64 find_cfa(struct walk *walk)
{
	const struct unwind_rule *rule = &walk->rule;
	const struct kept_register *fp = &rule->frame_pointer, *lr = &rule->return_address;

	/* A step by frame pointer loses arm64's sp, but leads to a frame record of known place. */
	if (rule->base == DWARF_SP && !(walk->known & BIT(DWARF_SP)) && fp->how == KEPT_AT_CFA &&
	    lr->how == KEPT_AT_CFA && lr->offset == fp->offset + 8)
		return read_register(walk, DWARF_FP) - fp->offset;

	__u64 cfa = read_register(walk, rule->base) + rule->offset;

	if (rule->kind == RULE_INDIRECT)
		return read_word(walk, cfa) + rule->extra;
	return rule->kind == RULE_PLT && (__s16)(walk->pc & 15) >= rule->extra ? cfa + 8 : cfa;
}

__noinline int follow_rule(struct walk *walk)
{
	if (!walk)
		return 0;

	const struct kept_register *kept = &walk->rule.return_address;
	__u64 cfa = find_cfa(walk);
	__u64 place = kept->how == KEPT_AT_CFA ? cfa : read_register(walk, kept->number);
	__u64 address =
		kept->how == KEPT_IN_REGISTER ? place : read_word(walk, place + kept->offset);

	/* The spare comes first, since its place may be given by this frame's frame pointer. */
	restore(walk, &walk->rule.spare, DWARF_SPARE, cfa);
	restore(walk, &walk->rule.frame_pointer, DWARF_FP, cfa);
	arrive(walk, address, cfa);
	return 0;
}

#include "frame_pointers.bpf.h"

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
