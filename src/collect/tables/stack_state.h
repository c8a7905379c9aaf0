/* What is known of a function's frame before one of its instructions. */
#pragma once

#include "collect/tables/instructions.h"
#include "collect/tables/rule_ranges.h"

#define NOT_KNOWN INT32_MIN
#define IN_ITS_REGISTER 0

/* Each number is a distance below the CFA, or NOT_KNOWN. */
struct stack_state {
	int32_t sp, fp;
	int32_t kept[TRACKED_SP]; /* where the caller's registers are; or IN_ITS_REGISTER */
	bool made_system_call;
	bool is_outermost; /* it has no caller */
};

struct stack_state stack_state_at_entry(void);
struct stack_state stack_state_after(struct stack_state state,
				     const struct instruction *instruction);
/* Makes `known` what holds on both ways. False if the two cannot both be right. */
bool stack_state_meet(struct stack_state *known, const struct stack_state *other);
bool stack_state_equal(const struct stack_state *a, const struct stack_state *b);
/* Whether the stack pointer and the caller's registers are where they are in the other. */
bool stack_state_matches(const struct stack_state *a, const struct stack_state *b);
struct unwind_rule stack_state_rule(const struct stack_state *state); /* RULE_NONE if unsure */
