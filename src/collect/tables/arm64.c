/*
 * instructions.h for arm64, where the few forms that matter are told by masks. Debian's Capstone
 * refuses all that came after Armv8.0, such as atomics, which would cut most functions.
 */
#include "collect/tables/instructions.h"

#ifdef __aarch64__

#define NOP 0xd503201f
#define SYSTEM_CALL 0xd4000001
#define ZERO_TO_FP 0xd280001d
#define SIGRETURN_TO_X8 0xd2801168

bool instructions_prepare(void)
{
	return true;
}

bool instructions_are_decoded(void)
{
	return true;
}

static uint32_t bits(uint32_t word, int low, int count)
{
	return word >> low & ((1U << count) - 1);
}

static int64_t signed_bits(uint32_t word, int low, int count)
{
	return (int32_t)(word << (32 - low - count)) >> (32 - count);
}

/* The register whose number is at that bit. Number 31 is the zero register in most places. */
static int register_at(uint32_t word, int low, bool may_be_sp)
{
	uint32_t number = bits(word, low, 5);

	return number == 30		   ? TRACKED_LINK
	       : number == 29		   ? TRACKED_FP
	       : number == 19		   ? TRACKED_SPARE
	       : number == 31 && may_be_sp ? TRACKED_SP
					   : TRACKED_NONE;
}

static void note_flow(struct instruction *out, uint32_t word)
{
	int64_t words = 0;

	if ((word & 0x7c000000) == 0x14000000) { /* B and BL */
		out->flow = word >> 31 ? FLOW_CALL : FLOW_JUMP;
		words = signed_bits(word, 0, 26);
	} else if ((word & 0xff000000) == 0x54000000 || (word & 0x7c000000) == 0x34000000) {
		out->flow = FLOW_BRANCH; /* B.cond and CBZ; and TBZ, with a shorter reach */
		words = signed_bits(word, 5, bits(word, 25, 1) ? 14 : 19);
	} else if ((word & 0xfe000000) == 0xd6000000) {
		static const uint8_t flows[8] = { FLOW_JUMP_INDIRECT, FLOW_CALL,    FLOW_RETURN,
						  FLOW_INVALID,	      FLOW_INVALID, FLOW_INVALID,
						  FLOW_INVALID,	      FLOW_INVALID };

		out->flow = flows[bits(word, 21, 3)];
		return;
	} else {
		out->flow = (word & 0xff000000) == 0xd4000000 && word != SYSTEM_CALL ? FLOW_STOP
										     : FLOW_NEXT;
		if ((word & 0xfff00000) == 0xd5300000) /* MRS */
			instruction_does(out, EFFECT_SET, register_at(word, 0, false), TRACKED_NONE,
					 0);
		return;
	}
	out->target = out->address + (uint64_t)(words * 4);
}

/* How a load or a store of one register, or of a pair, finds its place. */
struct memory_access {
	int64_t offset;
	bool is_known, writes_back, is_before; /* the last: the base moves before the access */
	bool loads, is_pair, is_whole;
};

static struct memory_access access_of(uint32_t word)
{
	bool is_vector = bits(word, 26, 1);
	struct memory_access access = { .loads = bits(word, 22, 1) };

	if (bits(word, 27, 3) == 5) {
		uint32_t scale = 2 + (is_vector ? bits(word, 30, 2) : bits(word, 31, 1));

		return (struct memory_access){ signed_bits(word, 15, 7) * (1 << scale),
					       true,
					       bits(word, 23, 1),
					       bits(word, 24, 1),
					       access.loads,
					       true,
					       scale == 3 };
	}
	if (bits(word, 27, 3) != 7) /* exclusives, literals, and vectors of structures */
		return (struct memory_access){ .loads = access.loads || bits(word, 28, 1) };
	access.is_whole = bits(word, 30, 2) == 3;
	access.loads = bits(word, 22, 2) ||
		       (!bits(word, 24, 1) && bits(word, 21, 1) && !bits(word, 10, 2));
	access.is_known = bits(word, 24, 1) || !bits(word, 21, 1);
	access.offset = bits(word, 24, 1) ? bits(word, 10, 12) * 8 : signed_bits(word, 12, 9);
	access.writes_back = !bits(word, 24, 1) && !bits(word, 21, 1) && bits(word, 10, 1);
	access.is_before = bits(word, 11, 1);
	return access;
}

static void note_access(struct instruction *out, uint32_t word)
{
	struct memory_access access = access_of(word);
	int base = register_at(word, 5, true);
	int64_t offset = access.writes_back && !access.is_before ? 0 : access.offset;

	for (int i = 0; !bits(word, 26, 1) && i <= access.is_pair; i++)
		instruction_does(out, access.loads ? EFFECT_LOAD : EFFECT_STORE,
				 register_at(word, 10 * i, false),
				 access.is_known && access.is_whole ? base : TRACKED_NONE,
				 offset + 8L * i);
	if (access.writes_back)
		instruction_does(out, EFFECT_SET, base, base, access.offset);
}

/* What ADRP or MOVZ has last put in each register, or 0. */
struct register_values {
	uint64_t pages[32];
	uint32_t numbers[32];
};

/* A frame of over 4 kB is made by a number in a register. Returns whether this does that. */
static bool note_large_frame(struct instruction *out, uint32_t word, const uint32_t *numbers)
{
	int64_t number = numbers[bits(word, 16, 5)];

	if ((word & 0xbfe0ffff) != 0x8b2063ff || !number) /* ADD or SUB sp, sp, xN */
		return false;
	instruction_does(out, EFFECT_SET, TRACKED_SP, TRACKED_SP,
			 bits(word, 30, 1) ? -number : number);
	return true;
}

static void note_arithmetic(struct instruction *out, uint32_t word, struct register_values *values)
{
	uint64_t *pages = values->pages;
	int64_t number = (int64_t)bits(word, 10, 12) << 12 * bits(word, 22, 1);
	int64_t distance = signed_bits(word, 5, 19) * 4 + bits(word, 29, 2);
	/* ADD and SUB of a number or an extended register, and logic with a number, but no flags.
	 */
	bool may_set_sp = (word & 0x3f800000) == 0x11000000 || (word & 0x3fe00000) == 0x0b200000 ||
			  ((word & 0x1f800000) == 0x12000000 && bits(word, 29, 2) != 3);
	bool adds = (word & 0xbf800000) == 0x91000000;

	if (note_large_frame(out, word, values->numbers))
		return;
	values->numbers[bits(word, 0, 5)] =
		(word & 0x7fe00000) == 0x52800000 ? bits(word, 5, 16) : 0;
	if (adds && !bits(word, 30, 1) && pages[bits(word, 5, 5)])
		out->target = pages[bits(word, 5, 5)] + (uint64_t)number;
	else if ((word & 0x9f000000) == 0x10000000) /* ADR */
		out->target = out->address + (uint64_t)distance;
	pages[bits(word, 0, 5)] = (word & 0x9f000000) == 0x90000000
					  ? (out->address & ~0xfffULL) + (uint64_t)(distance * 4096)
					  : 0;
	instruction_does(out, EFFECT_SET, register_at(word, 0, may_set_sp),
			 adds ? register_at(word, 5, true) : TRACKED_NONE,
			 bits(word, 30, 1) ? -number : number);
}

void instructions_decode(instruction_list *list, const uint8_t *code, size_t size, uint64_t address)
{
	struct register_values values = { 0 };

	for (size_t at = -address % 4; at + 4 <= size; at += 4) {
		struct instruction *out = list_add(NULL, list);
		uint32_t word;

		memcpy(&word, code + at, sizeof(word));
		*out = (struct instruction){ address + at,
					     .size = 4,
					     .is_padding = !word || word == NOP,
					     .is_system_call = word == SYSTEM_CALL,
					     .zeroes_fp = word == ZERO_TO_FP,
					     .names_sigreturn = word == SIGRETURN_TO_X8 };
		/* A linker makes NOP and ADR of the two instructions for an address that is near.
		 */
		if ((word & 0x9f000000) == 0x10000000 && at >= 4 && out > list->v)
			out[-1].is_padding = false;
		if (bits(word, 26, 3) == 5)
			note_flow(out, word);
		else if (bits(word, 27, 1) && !bits(word, 25, 1))
			note_access(out, word);
		else if (bits(word, 26, 3) == 4 || bits(word, 25, 3) == 5)
			note_arithmetic(out, word, &values);
		else if (bits(word, 25, 3) !=
			 7) /* SVE can move the stack by lengths unknown here */
			out->flow = FLOW_INVALID;
		if (bits(word, 27, 1) && !bits(word, 25, 1) && access_of(word).loads)
			values.numbers[bits(word, 0, 5)] = 0;
		if (out->flow == FLOW_CALL)
			instruction_does(out, EFFECT_SET, TRACKED_LINK, TRACKED_NONE, 0);
	}
}

#endif
