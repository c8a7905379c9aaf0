/* This machine's instructions, as far as they move the stack or the flow of control. */
#pragma once

#include <stdint.h>

#include "base/memory.h"

enum flow_kind {
	FLOW_NEXT,
	FLOW_CALL,
	FLOW_BRANCH,
	FLOW_JUMP,
	FLOW_JUMP_INDIRECT,
	FLOW_RETURN,
	FLOW_STOP, /* a trap */
	FLOW_INVALID,
};

/* Those that an unwinder keeps track of. The link register is arm64's alone. */
enum { TRACKED_LINK, TRACKED_FP, TRACKED_SPARE, TRACKED_SP, TRACKED_NONE };

enum effect_kind {
	EFFECT_SET,   /* the register becomes base + offset; with no base, something unknown */
	EFFECT_STORE, /* it goes to base + offset */
	EFFECT_LOAD,  /* it comes from there */
};

struct effect {
	uint8_t kind, tracked, base;
	int32_t offset;
};

#define EFFECTS_MAX 3

struct instruction {
	uint64_t address;
	uint64_t target; /* where it goes, or an address that it puts in a register; or 0 */
	uint8_t size, flow, effect_count;
	bool is_padding : 1, is_system_call : 1;
	bool zeroes_fp : 1;
	bool names_sigreturn : 1; /* as the number of the next system call */
	bool touches_memory : 1;  /* this and the next are for x86-64 alone */
	uint32_t fixed_address;	  /* the lower half of one that an operand names, or 0 */
	struct effect effects[EFFECTS_MAX];
};

typedef LIST(struct instruction) instruction_list;

/* Before the sandbox is entered. Without it, or if it fails, nothing is decoded. */
bool instructions_prepare(void);
bool instructions_are_decoded(void);
void instructions_decode(instruction_list *list, const uint8_t *code, size_t size,
			 uint64_t address);

static inline void instruction_does(struct instruction *instruction, int kind, int tracked,
				    int base, int64_t offset)
{
	if (tracked != TRACKED_NONE && instruction->effect_count < EFFECTS_MAX)
		instruction->effects[instruction->effect_count++] =
			(struct effect){ (uint8_t)kind, (uint8_t)tracked,
					 (uint8_t)(offset == (int32_t)offset ? base : TRACKED_NONE),
					 (int32_t)offset };
}
