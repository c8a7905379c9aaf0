/* probe_rules.h for arm64. */
#include "collect/sites/probe_rules.h"

#ifdef __aarch64__

#define SWITCH_REACH 4
#define GO_SCRATCH 27 /* in which Go makes a return address, for its runtime's copying code */

static uint32_t word_at(const uint8_t *bytes)
{
	uint32_t word;

	memcpy(&word, bytes, sizeof(word));
	return word;
}

/* For the condition of B.cond. See regs_conditions(). */
static uint32_t truth_table(unsigned condition)
{
	uint32_t table = 0;

	for (uint32_t flags = 0; condition < 14 && flags < 16; flags++) {
		bool overflow = flags & 1, carry = flags & 2, zero = flags & 4, sign = flags & 8;
		const bool holds[] = { zero,
				       carry,
				       sign,
				       overflow,
				       carry && !zero,
				       sign == overflow,
				       !zero && sign == overflow };

		table |= (uint32_t)(holds[condition / 2] != condition % 2) << flags;
	}
	return condition < 14 ? table : ALWAYS_TAKEN;
}

static bool loads_literal(uint32_t word)
{
	return (word & 0x3b000000) == 0x18000000;
}

/*
 * The kernel refuses most of what it cannot do. But a trap ends a pair of exclusive accesses, and
 * its own load of a literal can crash it (CVE-2024-50099).
 */
struct instruction_facts probe_rules_of(const struct instruction *instruction, const uint8_t *bytes,
					bool has_shadow_stack)
{
	uint32_t word = word_at(bytes);
	bool is_exclusive = (word & 0x3f800000) == 0x08000000;
	bool is_authenticated = (word & 0xfe000800) == 0xd6000800;
	struct instruction_facts facts = {
		.is_safe = !is_exclusive && !is_authenticated && !loads_literal(word) &&
			   !instruction->is_system_call && instruction->flow != FLOW_STOP && word,
		.is_stepped = instruction->flow == FLOW_NEXT || instruction->flow == FLOW_INVALID,
		.is_quick = loads_literal(word),
		.taken_if = instruction->flow == FLOW_BRANCH ? 0 : ALWAYS_TAKEN,
	};

	if ((word & 0xff000000) == 0x54000000)
		facts.taken_if = truth_table(word % 16);
	if (instruction->flow == FLOW_JUMP_INDIRECT)
		facts.operand.base = (uint8_t)((word >> 5 & 31) + 1);
	return facts;
}

/* The constants that a function keeps among its code are loaded by LDR with a literal. */
static void hide_literal(instruction_list *code, size_t place, uint32_t word)
{
	size_t first = place + (size_t)((int32_t)(word << 8) >> 13);
	bool is_vector = word >> 26 & 1;
	size_t words = is_vector ? 1U << (word >> 30) : word >> 30 == 1 ? 2 : 1;

	for (size_t i = first; i < code->n && i - first < words; i++)
		code->v[i] = (struct instruction){ code->v[i].address, .size = 4, .flow = FLOW_STOP,
						   .is_padding = true };
}

/* A switch takes the address of a case, adds to it, and jumps there within a few instructions. */
static bool begins_switch(const instruction_list *code, const uint8_t *bytes, size_t place)
{
	uint32_t base = word_at(bytes + 4 * place) & 31, sum = UINT32_MAX;

	for (size_t i = place + 1; i < code->n && i <= place + SWITCH_REACH; i++) {
		uint32_t word = word_at(bytes + 4 * i);

		if (code->v[i].flow == FLOW_JUMP_INDIRECT)
			return (word >> 5 & 31) == sum;
		if (word >> 24 == 0x8b && (word >> 5 & 31) == base)
			sum = word & 31;
	}
	return false;
}

const char *probe_rules_doubt(instruction_list *code, const uint8_t *bytes, uint64_t size)
{
	uint64_t start = code->v->address;

	if (start % 4)
		return "it does not begin at an instruction";
	for (size_t i = 0; i < code->n; i++)
		if (!code->v[i].is_padding && loads_literal(word_at(bytes + 4 * i)))
			hide_literal(code, i, word_at(bytes + 4 * i));
	for (size_t i = 0; i < code->n; i++)
		if (code->v[i].flow == FLOW_NEXT && code->v[i].target - start - 1 < size - 1 &&
		    (word_at(bytes + 4 * i) & 31) != GO_SCRATCH && !begins_switch(code, bytes, i))
			return "it uses addresses within itself, so it may have data among its "
			       "code";
	return NULL;
}

uint64_t probe_rules_call_target(const uint8_t *bytes, uint64_t address)
{
	uint32_t word = word_at(bytes);

	return word >> 26 == 0x25 ? address + (uint64_t)((int32_t)(word << 6) >> 4) : 0;
}

uint64_t probe_rules_jump_target(const uint8_t *bytes, uint64_t address)
{
	uint32_t word = word_at(bytes);

	if (word >> 26 == 0x05)
		return address + (uint64_t)((int32_t)(word << 6) >> 4);
	if (word >> 24 == 0x54 || (word & 0x7e000000) == 0x34000000)
		return address + (uint64_t)((int32_t)(word << 8) >> 13) * 4;
	return 0;
}

#endif
