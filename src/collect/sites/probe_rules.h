/* Which of this machine's instructions a uprobe may go on, and what the kernel does with each. */
#pragma once

#include "collect/sites/site_plan.h"
#include "collect/tables/instructions.h"

#ifdef __x86_64__
#define CALL_SIZE 5 /* of a direct one */
#define CALL_ALIGNMENT 1
#define ENTRY_CFA 8 /* from the stack pointer, while a function has no frame */
#else
#define CALL_SIZE 4
#define CALL_ALIGNMENT 4
#define ENTRY_CFA 0
#endif

struct instruction_facts {
	bool is_safe;	 /* the program goes on as if the probe were not there */
	bool is_stepped; /* see struct probe_site */
	bool is_switch;	 /* an indirect jump that is marked as no tail call */
	bool is_quick;	 /* an entry's probe may come behind it, as it takes no time to speak of */
	uint32_t taken_if; /* 0 for a jump whose condition is not in the flags */
	struct jump_operand operand;
};

/* `bytes` are the instruction's own. */
struct instruction_facts probe_rules_of(const struct instruction *instruction, const uint8_t *bytes,
					bool has_shadow_stack);
/*
 * A probe in data, or in the middle of an instruction, would change the program. This returns NULL
 * if a function's instructions are certain, and else why not. Data that it knows becomes padding.
 */
const char *probe_rules_doubt(instruction_list *code, const uint8_t *bytes, uint64_t size);
/* Where CALL_SIZE bytes at that address lead, if they are a direct call; else 0. */
uint64_t probe_rules_call_target(const uint8_t *bytes, uint64_t address);
/* The same for a direct jump, of which they may be the last bytes only. */
uint64_t probe_rules_jump_target(const uint8_t *bytes, uint64_t address);
