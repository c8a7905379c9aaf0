/* probe_rules.h for x86-64. */
#include "collect/sites/probe_rules.h"

#ifdef __x86_64__

enum { PREFIX_LOCK = 0xf0, PREFIX_NOTRACK = 0x3e, REX_B = 1, REX_X = 2 };

/* An instruction from its opcode on, and what has come before that. */
struct opcode {
	const uint8_t *bytes;
	uint8_t rex;
	bool is_refused; /* the kernel sets no probe on one of its prefixes */
	bool is_narrow, repeats;
};

static struct opcode opcode_of(const uint8_t *bytes, uint8_t size)
{
	static const uint8_t refused[] = { 0x26, 0x2e, 0x36, PREFIX_NOTRACK, PREFIX_LOCK };
	static const uint8_t allowed[] = { 0x64, 0x65, 0x66, 0x67, 0xf2, 0xf3 };
	struct opcode opcode = { bytes };

	for (; opcode.bytes + 1 < bytes + size; opcode.bytes++) {
		uint8_t byte = *opcode.bytes;

		if (memchr(refused, byte, sizeof(refused)))
			opcode.is_refused = true;
		else if (byte >> 4 != 4 && !memchr(allowed, byte, sizeof(allowed)))
			break;
		opcode.rex = byte >> 4 == 4 ? byte : 0;
		opcode.is_narrow |= byte == 0x66;
		opcode.repeats |= byte == 0xf2 || byte == 0xf3;
	}
	return opcode;
}

/* For the lower four bits of a conditional jump's opcode. See regs_conditions(). */
static uint32_t truth_table(unsigned condition)
{
	uint32_t table = 0;

	for (uint32_t flags = 0; flags < 32; flags++) {
		bool carry = flags & 1, parity = flags & 2, zero = flags & 4, sign = flags & 8,
		     overflow = flags & 16;
		const bool holds[] = { overflow,
				       carry,
				       zero,
				       carry || zero,
				       sign,
				       parity,
				       sign != overflow,
				       zero || sign != overflow };

		table |= (uint32_t)(holds[condition / 2 % 8] != condition % 2) << flags;
	}
	return table;
}

/* From the number in an instruction to that of struct jump_operand. */
static uint8_t register_word(unsigned number, bool is_extended)
{
	static const uint8_t words[] = { 10, 11, 12, 5, 19, 4, 13, 14, 9, 8, 7, 6, 3, 2, 1, 0 };

	return words[number % 8 + 8 * is_extended] + 1;
}

/* An operand at a fixed address is a function pointer, and is left empty. */
static struct jump_operand operand_of(struct opcode opcode)
{
	const uint8_t *next = opcode.bytes + 2;
	unsigned mode = opcode.bytes[1] >> 6, base = opcode.bytes[1] & 7;
	struct jump_operand operand = { .is_in_memory = mode != 3 };

	if (mode != 3 && base == 4) {
		unsigned index = *next >> 3 & 7;

		if (index != 4 || opcode.rex & REX_X)
			operand.index = register_word(index, opcode.rex & REX_X);
		operand.scale = (uint8_t)(1 << (*next >> 6));
		base = *next++ & 7;
	}
	if (mode || base != 5)
		operand.base = register_word(base, opcode.rex & REX_B);
	if (mode == 1)
		operand.displacement = *next < 128 ? *next : *next - 256;
	else if (mode == 2 || !operand.base)
		memcpy(&operand.displacement, next, sizeof(operand.displacement));
	return operand;
}

/*
 * The kernel has taken some VEX and EVEX opcodes for jumps, and an exchange with r8 for a nop. Its
 * trampoline for a long nop has written over the red zone. And a step changes the flags that are
 * pushed, and traps at each turn of a string instruction.
 */
static bool is_mishandled(const struct instruction *instruction, struct opcode opcode)
{
	static const uint8_t vectors[] = { 0xc4, 0xc5, 0x62, 0x8f };
	static const uint8_t special[] = { 0x9c, 0x9d, 0x8e, 0xcd, 0xf1, 0xe0, 0xe1, 0xe2, 0xe3 };
	uint8_t first = opcode.bytes[0];

	return memchr(vectors, first, sizeof(vectors)) || memchr(special, first, sizeof(special)) ||
	       ((first == 0x90 || instruction->is_padding) && instruction->size > 1) ||
	       (first == 0x0f && opcode.bytes[1] == 0x1e) /* ENDBR64 */ ||
	       (opcode.repeats && first >= 0xa4 && first <= 0xaf);
}

struct instruction_facts probe_rules_of(const struct instruction *instruction, const uint8_t *bytes,
					bool has_shadow_stack)
{
	struct opcode opcode = opcode_of(bytes, instruction->size);
	uint8_t first = opcode.bytes[0], flow = instruction->flow;
	bool is_push = first >> 3 == 0x50 >> 3 && instruction->size == 1 + (opcode.rex == 0x41);
	struct instruction_facts facts = {
		.is_safe = !opcode.is_refused && !is_mishandled(instruction, opcode) &&
			   !instruction->is_system_call && flow != FLOW_STOP &&
			   flow != FLOW_INVALID && !(flow != FLOW_NEXT && opcode.is_narrow) &&
			   /* The kernel's own call would push on the ordinary stack alone. */
			   !(flow == FLOW_CALL && has_shadow_stack),
		.is_stepped = !is_push && first != 0x90 && first != 0xe8 && flow != FLOW_JUMP &&
			      flow != FLOW_BRANCH,
		.is_switch = flow == FLOW_JUMP_INDIRECT && bytes[0] == PREFIX_NOTRACK,
		.is_quick = !instruction->touches_memory && !instruction->is_system_call,
		.taken_if = flow == FLOW_BRANCH ? 0 : ALWAYS_TAKEN,
	};

	if (flow == FLOW_BRANCH && (first >> 4 == 7 || first == 0x0f))
		facts.taken_if = truth_table(opcode.bytes[first == 0x0f] % 16);
	if (flow == FLOW_JUMP_INDIRECT && first == 0xff)
		facts.operand = operand_of(opcode);
	return facts;
}

static int holds_address(const void *address, const void *element)
{
	const struct instruction *instruction = element;
	uint64_t wanted = *(const uint64_t *)address;

	return wanted < instruction->address ? -1
					     : wanted - instruction->address >= instruction->size;
}

/* The C library jumps over a lock prefix while it has one thread. */
static bool lands_well(const instruction_list *code, const uint8_t *bytes, uint64_t target)
{
	const struct instruction *hit =
		bsearch(&target, code->v, code->n, sizeof(*code->v), holds_address);

	return !hit || hit->address == target ||
	       (hit->address + 1 == target &&
		bytes[hit->address - code->v->address] == PREFIX_LOCK);
}

/* Code that keeps data among its instructions has to name the address, or get it by a call. */
const char *probe_rules_doubt(instruction_list *code, const uint8_t *bytes, uint64_t size)
{
	uint64_t start = code->v->address;

	list_each(each, code) {
		bool is_jump = each->flow == FLOW_JUMP || each->flow == FLOW_BRANCH;

		if (each->flow == FLOW_INVALID)
			return "it has an instruction that the decoder does not know";
		if (is_jump && !lands_well(code, bytes, each->target))
			return "it jumps into the middle of an instruction";
		if ((!is_jump && each->target - start - 1 < size - 1) ||
		    (each->fixed_address && (uint32_t)(each->fixed_address - start - 1) < size - 1))
			return "it uses addresses within itself, so it may have data among its "
			       "code";
	}
	return NULL;
}

uint64_t probe_rules_call_target(const uint8_t *bytes, uint64_t address)
{
	int32_t distance;

	if (bytes[0] != 0xe8)
		return 0;
	memcpy(&distance, bytes + 1, sizeof(distance));
	return address + CALL_SIZE + (uint64_t)distance;
}

uint64_t probe_rules_jump_target(const uint8_t *bytes, uint64_t address)
{
	int32_t distance = bytes[1] < 128 ? bytes[1] : bytes[1] - 256;

	if (bytes[0] == 0xeb || bytes[0] >> 4 == 7)
		return address + 2 + (uint64_t)distance;
	if (bytes[0] != 0xe9 && bytes[0] >> 4 != 8)
		return 0;
	memcpy(&distance, bytes + 1, sizeof(distance));
	return address + CALL_SIZE + (uint64_t)distance;
}

#endif
