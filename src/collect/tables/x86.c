/* instructions.h for x86-64. */
#include "collect/tables/capstone.h"
#include "collect/tables/instructions.h"

#ifdef __x86_64__

#define RT_SIGRETURN 15
#define FIXED_CODE_FROM 0x400000 /* where a program that is no PIE can begin */

static struct capstone capstone;
static csh handle;
static cs_insn *decoded;

bool instructions_prepare(void)
{
	if (!decoded && capstone_load(&capstone) &&
	    capstone.open(CS_ARCH_X86, CS_MODE_64, &handle) == CS_ERR_OK &&
	    capstone.option(handle, CS_OPT_DETAIL, CS_OPT_ON) == CS_ERR_OK)
		decoded = capstone.allocate(handle);
	return decoded;
}

bool instructions_are_decoded(void)
{
	return decoded;
}

static int whole_register(unsigned number)
{
	return number == X86_REG_RSP   ? TRACKED_SP
	       : number == X86_REG_RBP ? TRACKED_FP
	       : number == X86_REG_RBX ? TRACKED_SPARE
				       : TRACKED_NONE;
}

static int part_of_register(unsigned number)
{
	switch (number) {
	case X86_REG_ESP:
	case X86_REG_SP:
	case X86_REG_SPL:
		return TRACKED_SP;
	case X86_REG_EBP:
	case X86_REG_BP:
	case X86_REG_BPL:
		return TRACKED_FP;
	case X86_REG_EBX:
	case X86_REG_BX:
	case X86_REG_BL:
	case X86_REG_BH:
		return TRACKED_SPARE;
	default:
		return whole_register(number);
	}
}

static int register_of(const cs_x86_op *operand)
{
	return operand->type == X86_OP_REG ? whole_register(operand->reg) : TRACKED_NONE;
}

static int base_of(const cs_x86_op *operand)
{
	return operand->type == X86_OP_MEM && !operand->mem.index && !operand->mem.segment
		       ? whole_register(operand->mem.base)
		       : TRACKED_NONE;
}

static bool is_in_group(int group)
{
	return memchr(decoded->detail->groups, group, decoded->detail->groups_count);
}

static int flow_of(bool is_direct)
{
	switch (decoded->id) {
	case X86_INS_CALL:
		return FLOW_CALL;
	case X86_INS_JMP:
		return is_direct ? FLOW_JUMP : FLOW_JUMP_INDIRECT;
	case X86_INS_RET:
		return decoded->detail->x86.op_count ? FLOW_INVALID : FLOW_RETURN;
	case X86_INS_HLT:
	case X86_INS_UD2:
	case X86_INS_INT3:
		return FLOW_STOP;
	case X86_INS_LOOP:
	case X86_INS_LOOPE:
	case X86_INS_LOOPNE:
		return FLOW_BRANCH;
	default:
		if (is_in_group(CS_GRP_JUMP))
			return is_direct ? FLOW_BRANCH : FLOW_INVALID;
		return is_in_group(CS_GRP_CALL) || is_in_group(CS_GRP_RET) ||
				       is_in_group(CS_GRP_IRET)
			       ? FLOW_INVALID
			       : FLOW_NEXT;
	}
}

static void note_move(struct instruction *out, const cs_x86_op *to, const cs_x86_op *from)
{
	if (to->type == X86_OP_MEM)
		instruction_does(out, EFFECT_STORE, register_of(from), base_of(to), to->mem.disp);
	else if (from->type == X86_OP_MEM)
		instruction_does(out, EFFECT_LOAD, register_of(to), base_of(from), from->mem.disp);
	else
		instruction_does(out, EFFECT_SET, register_of(to), register_of(from), 0);
}

/* Leaves it with no effects if it is none of the ways in which frames are made. */
static void note_effects(struct instruction *out, const cs_x86_op *first, const cs_x86_op *second)
{
	bool is_narrow = decoded->detail->x86.prefix[2];

	switch (is_narrow ? X86_INS_INVALID : decoded->id) {
	case X86_INS_PUSH:
	case X86_INS_PUSHFQ:
		instruction_does(out, EFFECT_SET, TRACKED_SP, TRACKED_SP, -8);
		instruction_does(out, EFFECT_STORE, register_of(first), TRACKED_SP, 0);
		break;
	case X86_INS_POP:
	case X86_INS_POPFQ:
		instruction_does(out, EFFECT_LOAD, register_of(first), TRACKED_SP, 0);
		instruction_does(out, EFFECT_SET, TRACKED_SP, TRACKED_SP, 8);
		break;
	case X86_INS_LEAVE:
		instruction_does(out, EFFECT_SET, TRACKED_SP, TRACKED_FP, 0);
		instruction_does(out, EFFECT_LOAD, TRACKED_FP, TRACKED_SP, 0);
		instruction_does(out, EFFECT_SET, TRACKED_SP, TRACKED_SP, 8);
		break;
	case X86_INS_ADD:
	case X86_INS_SUB:
		if (second->type == X86_OP_IMM && second->imm == (int32_t)second->imm)
			instruction_does(out, EFFECT_SET, register_of(first), register_of(first),
					 decoded->id == X86_INS_ADD ? second->imm : -second->imm);
		break;
	case X86_INS_LEA:
		instruction_does(out, EFFECT_SET, register_of(first), base_of(second),
				 second->mem.disp);
		break;
	case X86_INS_MOV:
		note_move(out, first, second);
		break;
	case X86_INS_ENTER:
		out->flow = FLOW_INVALID;
		break;
	default:
		break;
	}
}

static void note_clobbers(struct instruction *out)
{
	uint8_t read_count = 0, count = 0;
	cs_regs read, written;

	capstone.registers(handle, decoded, read, &read_count, written, &count);
	for (int i = 0; i < count; i++)
		instruction_does(out, EFFECT_SET, part_of_register(written[i]), TRACKED_NONE, 0);
}

static void note_memory(struct instruction *out, const cs_x86_op *operand)
{
	if (operand->type != X86_OP_MEM || decoded->id == X86_INS_NOP)
		return;
	out->touches_memory |= decoded->id != X86_INS_LEA;
	if (operand->mem.base == X86_REG_RIP)
		out->fixed_address =
			(uint32_t)(out->address + out->size + (uint64_t)operand->mem.disp);
	else if (!operand->mem.base && !operand->mem.segment &&
		 operand->mem.disp >= FIXED_CODE_FROM)
		out->fixed_address = (uint32_t)operand->mem.disp;
}

static void describe(struct instruction *out)
{
	static const cs_x86_op none = { X86_OP_INVALID };
	const cs_x86 *detail = &decoded->detail->x86;
	const cs_x86_op *first = detail->op_count ? &detail->operands[0] : &none,
			*second = detail->op_count > 1 ? &detail->operands[1] : &none;
	bool sets_number = decoded->id == X86_INS_MOV && first->type == X86_OP_REG &&
			   second->type == X86_OP_IMM;

	out->size = (uint8_t)decoded->size;
	out->flow = (uint8_t)flow_of(first->type == X86_OP_IMM);
	out->is_padding = decoded->id == X86_INS_NOP || decoded->id == X86_INS_INT3;
	out->is_system_call = decoded->id == X86_INS_SYSCALL;
	out->zeroes_fp = decoded->id == X86_INS_XOR && first->type == X86_OP_REG &&
			 second->type == X86_OP_REG && first->reg == second->reg &&
			 part_of_register(first->reg) == TRACKED_FP;
	out->names_sigreturn = sets_number && second->imm == RT_SIGRETURN &&
			       (first->reg == X86_REG_RAX || first->reg == X86_REG_EAX);
	for (int i = 0; i < detail->op_count; i++)
		note_memory(out, &detail->operands[i]);
	if (out->flow != FLOW_NEXT) {
		out->target = first->type == X86_OP_IMM ? (uint64_t)first->imm : 0;
		return;
	}
	if (decoded->id == X86_INS_LEA && second->mem.base == X86_REG_RIP)
		out->target = out->address + out->size + (uint64_t)second->mem.disp;
	else if (sets_number && second->imm >= FIXED_CODE_FROM)
		out->target = (uint64_t)second->imm;
	note_effects(out, first, second);
	if (!out->effect_count)
		note_clobbers(out);
}

void instructions_decode(instruction_list *list, const uint8_t *code, size_t size, uint64_t address)
{
	while (decoded && size) {
		struct instruction *out = list_add(NULL, list);

		*out = (struct instruction){ address, .size = 1, .flow = FLOW_INVALID };
		/* Linkers fill with zeroes, and no code adds al to [rax]. */
		if (!code[0] && (size == 1 || !code[1] || (out > list->v && out[-1].is_padding)))
			out->is_padding = true;
		else if (capstone.decode(handle, &(const uint8_t *){ code }, &(size_t){ size },
					 &(uint64_t){ address }, decoded))
			describe(out);
		code += out->size;
		address += out->size;
		size -= out->size;
	}
}

#endif
