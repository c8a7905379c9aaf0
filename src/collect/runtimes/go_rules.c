#include "collect/runtimes/go_rules.h"

#include "collect/symbols/symbol_table.h"
#include "collect/tables/instructions.h"

#ifdef __x86_64__
#define IS_X86 true
#define SAVED_GOROUTINE 48 /* where asmcgocall keeps it on the thread's own stack */
#define SAVED_SP 40	   /* and its stack pointer, when it is on that stack already */
#else
#define IS_X86 false
#define SAVED_GOROUTINE 0
#define SAVED_SP 8
#endif

#define ASMCGOCALL_BYTES_MAX 1024 /* it has about 200 */

/*
 * A function that has a frame keeps the frame pointer just below its return address. On arm64 both
 * are at the bottom of the frame, and the first even beneath the stack pointer.
 */
static struct unwind_rule rule_at_depth(int32_t depth)
{
	struct unwind_rule rule = { RULE_PLAIN, DWARF_SP, .offset = depth + (IS_X86 ? 8 : 0),
				    .spare = { KEPT_LOST } };
	int32_t place = IS_X86 ? -8 : -depth;

	rule.return_address = (struct kept_register){ KEPT_AT_CFA, .offset = place };
	if (depth)
		rule.frame_pointer = (struct kept_register){ KEPT_AT_CFA, .offset = place - 8 };
#ifndef __x86_64__
	else
		rule.return_address = (struct kept_register){ KEPT_IN_REGISTER, DWARF_LR };
#endif
	return rule;
}

static int32_t deepest(const struct go_table *table, const struct go_function *function)
{
	int32_t most = 0;

	for (struct go_step step = go_table_depths(table, function);
	     go_table_step(table, &step) && step.address < function->end;)
		most = MAX(most, step.value);
	return most;
}

static bool is_named(const struct go_function *function, const char *name)
{
	return !strncmp(function->name, "runtime.", 8) && !strcmp(function->name + 8, name);
}

/* The two that run a call on the thread's own stack. From Go 1.21, on x86, they keep a frame. */
static struct unwind_rule rule_of_switch(const struct go_table *table,
					 const struct go_function *function)
{
	int32_t depth = deepest(table, function);
	struct unwind_rule rule = rule_at_depth(MIN(depth, INT16_MAX));

	rule.kind = RULE_GOROUTINE;
	rule.extra = is_named(function, "systemstack") ? CURRENT_GOROUTINE : SAVED_GOROUTINE;
	return IS_X86 && depth ? (struct unwind_rule){ RULE_NONE } : rule;
}

/* Whether the depths do not tell. Code that moves the stack pointer goes by its frame pointer. */
static bool has_one_rule(const struct go_table *table, const struct go_function *function,
			 struct unwind_rule *rule)
{
	*rule = (struct unwind_rule){ RULE_NONE };
	/* The scheduler's work, and the growing of a stack, begin at the last two. */
	if (function->flags & GO_IS_OUTERMOST || is_named(function, "mcall") ||
	    is_named(function, "morestack"))
		rule->kind = RULE_END;
	else if (is_named(function, "systemstack") || is_named(function, "asmcgocall"))
		*rule = rule_of_switch(table, function);
	/* This one's callers are on two stacks, and a signal has pushed more than the other says.
	 */
	else if (is_named(function, "cgocallback") ||
		 (!IS_X86 && is_named(function, "asyncPreempt")))
		rule->kind = RULE_BEYOND;
	else
		return function->flags & GO_WRITES_SP;
	return true;
}

/*
 * The runtime calls C from the thread's own stack too, as when it starts a thread. Then asmcgocall
 * saves no goroutine, and makes a call that lies behind its first return. Its size is 0 if none.
 */
static struct instruction call_without_switch(const struct go_table *table,
					      const struct go_function *function)
{
	size_t room;
	const uint8_t *bytes = elf_file_bytes(table->file, function->address, &room);
	uint64_t size = function->end - function->address;
	struct instruction call = { .address = function->end };
	instruction_list code = { 0 };
	bool has_returned = false;

	if (size <= MIN(room, ASMCGOCALL_BYTES_MAX))
		instructions_decode(&code, bytes, size, function->address);
	list_each(each, &code) {
		has_returned |= each->flow == FLOW_RETURN;
		if (has_returned && each->flow == FLOW_CALL) {
			call = *each;
			break;
		}
	}
	free(code.v);
	return call;
}

static void add_whole_function(range_list *ranges, const struct go_table *table,
			       const struct go_function *function, struct unwind_rule rule)
{
	struct instruction call = { .address = function->end };

	if (is_named(function, "asmcgocall"))
		call = call_without_switch(table, function);
	ranges_add(ranges, function->address, call.address - function->address, rule);
	if (!call.size)
		return;

	struct unwind_rule of_call = rule;
	uint64_t behind = call.address + call.size;

	of_call.kind = RULE_INDIRECT;
	of_call.offset = SAVED_SP;
	of_call.extra = (int16_t)rule.offset;
	ranges_add(ranges, call.address, call.size, of_call);
	ranges_add(ranges, behind, function->end - behind, rule);
}

range_list go_rules(const struct go_table *table)
{
	range_list ranges = { 0 };
	struct unwind_rule rule;
	uint64_t done = 0;

	for (uint64_t place = 0; place < table->count; place++) {
		struct go_function function = go_table_function(table, place);

		if (function.address < done || function.end <= function.address)
			continue;
		done = function.end;
		if (has_one_rule(table, &function, &rule)) {
			if (rule.kind != RULE_NONE)
				add_whole_function(&ranges, table, &function, rule);
			continue;
		}
		for (struct go_step step = go_table_depths(table, &function);
		     go_table_step(table, &step) && step.end <= function.end && step.value >= 0 &&
		     step.value < INT32_MAX - 16 && ranges.n < SYMBOL_TABLE_ROWS_MAX / 2;)
			ranges_add(&ranges, step.address, step.end - step.address,
				   rule_at_depth(step.value));
	}
	return ranges;
}
