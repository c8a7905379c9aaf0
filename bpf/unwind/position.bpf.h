/* Where an unwind has come to: its registers, the code there, and that code's rule. */
#pragma once

#include "bpf/common/arch.bpf.h"
#ifdef FROM_DUMP
#include "bpf/unwind/dump_memory.bpf.h"
#else
#include "bpf/unwind/user_memory.bpf.h"
#endif

#define UNWIND_GOING 0xff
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

struct unwind {
	struct stack_record record;
	__u64 frames[FRAMES_MAX]; /* straight behind it, as in a buffer */

	/* What it is to do, which each stage passes to the next. */
	__u64 began_ns;
	__u32 bank, buffer;
	__u32 deep;	     /* all frames are wanted, and not only the innermost */
	__u32 runtime_stage; /* that is still to read its frames, or 0 */

	struct unwind_position at;
	struct code_mapping interpreter; /* the first that it has met; else its `stage` is 0 */
	struct code_mapping code;
	struct unwind_rule rule;

	struct code_mapping mappings[KNOWN_MAPPINGS]; /* that this unwind has met */
	__u32 next_mapping;
	__u32 low, span; /* of a search among rows */
	struct mapping_search search;
	struct saved_regs saved;

	/* These outlast an unwind. */
	__u64 busy;
	struct known_rule rules[1 << KNOWN_RULE_BITS];
};

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 2); /* one for a program, and one for another that interrupts it */
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(struct unwind));
} unwinds SEC(".maps");

static __always_inline struct unwind *unwind_begin(void)
{
	for (__u32 level = 0; level < 2; level++) {
		struct unwind *unwind = element(&unwinds, level);

		if (unwind && !__sync_lock_test_and_set(&unwind->busy, 1))
			return unwind;
	}
	return NULL;
}

/* Takers run with preemption off, so the innermost is the one that began last. */
static __always_inline struct unwind *unwind_under_way(void)
{
	struct unwind *inner = element(&unwinds, 1);

	return inner && inner->busy ? inner : element(&unwinds, 0);
}

static __always_inline void unwind_end(struct unwind *unwind)
{
	(void)__sync_lock_test_and_set(&unwind->busy, 0);
}

/* Those of the last unwind were another task's. */
static __always_inline void forget_mappings(struct unwind *unwind)
{
	for (int i = 0; i < KNOWN_MAPPINGS; i++)
		unwind->mappings[i].end = 0;
	unwind->interpreter.stage = 0;
}

static __always_inline bool going(const struct unwind *unwind)
{
	return unwind->record.outcome == UNWIND_GOING;
}

/* The first cause stands. It returns false, for `return stop(...)`. */
static __always_inline bool stop(struct unwind *unwind, __u8 outcome)
{
	if (going(unwind))
		unwind->record.outcome =
			outcome == UNWIND_WHOLE && unwind->at.unsure ? UNWIND_UNSURE : outcome;
	return false;
}

/* For loops, in which the verifier would go through each way out of copy_user() at each turn. */
__noinline int copy_word(__u64 *word, __u64 address)
{
	return word && copy_user(word, sizeof(*word), address);
}

/* A page that is not there cannot be brought in from an interrupt. */
__noinline __u64 read_word(struct unwind *unwind, __u64 address)
{
	__u64 word = 0;

	if (unwind && !(limits.reads_user_memory && copy_user(&word, sizeof(word), address)))
		stop(unwind, UNWIND_NOT_PRESENT);
	return word;
}

__noinline __u64 read_register(struct unwind *unwind, __u32 number)
{
	if (!unwind)
		return 0;

	__u64 bit = BIT(number % DWARF_REGISTERS),
	      value = unwind->at.registers[number % DWARF_REGISTERS];

	if (!(unwind->at.known & bit))
		return stop(unwind, UNWIND_NO_TABLE);
	return unwind->at.on_stack & bit ? read_word(unwind, value) : value;
}

/* Makes unwind->code the mapping that has that address. Returns whether there is one. */
__noinline int locate(struct unwind *unwind, __u64 address)
{
	if (!unwind)
		return false;
	for (int i = 0; i < KNOWN_MAPPINGS; i++) {
		if (address >= unwind->mappings[i].start && address < unwind->mappings[i].end) {
			unwind->code = unwind->mappings[i];
			return true;
		}
	}
	if (!find_mapping(&unwind->search, address, unwind->at.native))
		return false;
	unwind->code = unwind->search.found;
	if (unwind->code.stage && !unwind->interpreter.stage)
		unwind->interpreter = unwind->code;
	unwind->mappings[unwind->next_mapping++ % KNOWN_MAPPINGS] = unwind->code;
	return true;
}

static __always_inline const union unwind_page *page_of_row(const struct unwind *unwind, __u32 row)
{
	return element(&unwind_pages, unwind->code.table.first_page + row / ROWS_PER_PAGE);
}

/*
 * Makes unwind->rule the rule for an offset in unwind->code. A table's first row is at offset 0.
 * That of a function with no table gets the distance from the function's start for its `offset`.
 */
__noinline int find_rule(struct unwind *unwind, __u64 offset)
{
	if (!unwind)
		return 0;

	volatile __u32 *low = &unwind->low, *span = &unwind->span;
	__u64 key = slot_mix(unwind->code.tag, offset);
	struct known_rule *known = &unwind->rules[key >> (64 - KNOWN_RULE_BITS)];
	const union unwind_page *page;

	if (known->key == key) {
		unwind->rule = known->rule;
		return 0;
	}
	unwind->rule.kind = RULE_NONE;
	unwind->rule.extra = 0;
	*low = 0;
	*span = unwind->code.table.rows;
	if (!*span)
		return 0;
	for (int i = 0; i<ROW_BITS && * span> 1; i++) {
		__u32 half = *span / 2, row = *low + half;

		page = page_of_row(unwind, row);
		if (page && page->offsets[row % ROWS_PER_PAGE] <= offset)
			*low += half;
		*span -= half;
	}

	__u32 row = *low;

	page = page_of_row(unwind, row);
	if (!page)
		return 0;

	__u32 start = page->offsets[row % ROWS_PER_PAGE], rule = page->places[row % ROWS_PER_PAGE],
	      pages = (unwind->code.table.rows + ROWS_PER_PAGE - 1) / ROWS_PER_PAGE;

	page = element(&unwind_pages,
		       unwind->code.table.first_page + pages + rule / RULES_PER_PAGE);
	if (!page)
		return 0;
	known->rule = page->rules[rule % RULES_PER_PAGE];
	if (known->rule.kind == RULE_NONE)
		known->rule.offset = offset - start;
	unwind->rule = known->rule;
	known->key = key;
	return 0;
}

static __always_inline void know_all_registers(struct unwind *unwind)
{
	unwind->at.known = ~0ULL;
	unwind->at.on_stack = 0;
	unwind->at.interrupted = true;
}

static __always_inline void arrive(struct unwind *unwind, __u64 return_address, __u64 sp)
{
	unwind->at.pc = return_address & limits.address_mask;
	unwind->at.registers[DWARF_SP] = sp;
	unwind->at.known = (unwind->at.known & (BIT(DWARF_FP) | BIT(DWARF_SPARE))) | BIT(DWARF_SP);
	unwind->at.interrupted = false;
}
