#include "collect/sites/function_exits.h"

#include <dwarf.h>

#include "collect/sites/probe_rules.h"

#include "bpf/common/registers.h"

#define BODY_BYTES_MAX (1 << 20)
/* Each probe slows all who run its code, and takes time to remove. So these two have limits. */
#define FOLLOWED_EXITS_MAX 96
#define CALLERS_MAX 64
#define ENTRY_REACH 6 /* instructions that an entry's probe may pass over */

/* One function, or a piece of one. */
struct function_body {
	uint64_t address, size;
	const uint8_t *bytes;
	instruction_list code;
	bool is_timed;
};

struct exit_finder {
	struct site_plan *plan;
	const struct probed_file *probed;
	Dwarf_CFI *frames;
	struct function_body bodies[PROBED_BODIES_MAX];
	size_t count, exits; /* the second is at least the sites that the bodies need */
	bool has_shadow_stack, jumps_out;
	struct error *error;
};

static bool is_go(const struct probed_file *probed, uint64_t address)
{
	return probed->go && address >= probed->go->first && address < probed->go->end;
}

struct symbol function_exits_owner(const struct probed_file *probed, uint64_t address)
{
	list_each(symbol, probed->symbols)
		if (address - symbol->address < symbol->size && !symbol->is_label)
			return *symbol;
	list_each(fde, probed->fdes)
		if (address - fde->address < fde->size)
			return (struct symbol){ fde->address, fde->size, "" };
	return (struct symbol){ address, 0, "" };
}

/* Returns why its instructions are not certain, or NULL. Free its code in either case. */
static const char *decode_body(struct function_body *body, const struct probed_file *probed,
			       struct symbol symbol)
{
	uint64_t offset;
	size_t room;

	*body = (struct function_body){ symbol.address, symbol.size,
					elf_file_bytes(probed->file, symbol.address, &room) };
	if (!body->size || body->size > room ||
	    !elf_file_offset(probed->file, body->address, &offset))
		return "the file does not say where its code ends";
	if (body->size > BODY_BYTES_MAX)
		return "it has over a megabyte of code";
	instructions_decode(&body->code, body->bytes, body->size, body->address);
	if (!body->code.n)
		return "its instructions cannot be decoded without libcapstone";
	return probe_rules_doubt(&body->code, body->bytes, body->size);
}

static bool body_has(const struct function_body *body, uint64_t address)
{
	return address - body->address < body->size;
}

static const struct instruction *instruction_at(const struct function_body *body, uint64_t address)
{
	list_each(each, &body->code)
		if (each->address == address)
			return each;
	return NULL;
}

static bool is_direct_jump(const struct instruction *instruction)
{
	return instruction->flow == FLOW_JUMP || instruction->flow == FLOW_BRANCH;
}

static size_t count_exits(const struct function_body *body)
{
	size_t exits = 0;

	list_each(each, &body->code)
		exits += each->flow == FLOW_RETURN || each->flow == FLOW_JUMP_INDIRECT ||
			 (is_direct_jump(each) && !body_has(body, each->target));
	return exits;
}

static struct instruction_facts facts_of(const struct exit_finder *finder,
					 const struct function_body *body,
					 const struct instruction *instruction)
{
	return probe_rules_of(instruction, body->bytes + (instruction->address - body->address),
			      finder->has_shadow_stack);
}

static bool add_site(struct exit_finder *finder, const struct function_body *body,
		     const struct instruction *instruction, uint32_t roles)
{
	struct instruction_facts facts = facts_of(finder, body, instruction);
	uint64_t offset = 0;

	if (!facts.is_safe || (!facts.taken_if && !(roles & (SITE_ENTERS | SITE_FOLLOWS_CALL))))
		return fail(finder->error, "no probe can go on the instruction at 0x%llx",
			    (unsigned long long)instruction->address);
	elf_file_offset(finder->probed->file, instruction->address, &offset);

	struct probe_site *site =
		site_plan_add(finder->plan, instruction->address, offset,
			      roles | (is_go(finder->probed, body->address) ? SITE_IS_GO : 0));

	if (!site)
		return fail(finder->error, "it would take over %d probes", PROBE_SITES_MAX);
	site->taken_if = facts.taken_if;
	site->operand = facts.operand;
	site->is_stepped = facts.is_stepped;
	return true;
}

/* By the unwind table. False where there is none. */
static bool has_frame_at(const struct exit_finder *finder, uint64_t address)
{
	Dwarf_Frame *frame = NULL;
	Dwarf_Op *rule;
	size_t count = 0;

	if (!finder->frames || dwarf_cfi_addrframe(finder->frames, address, &frame))
		return false;

	bool has_frame = !dwarf_frame_cfa(frame, &rule, &count) && count &&
			 !(count == 1 && rule->atom == DW_OP_bregx && rule->number == DWARF_SP &&
			   rule->number2 == ENTRY_CFA);

	free(frame);
	return has_frame;
}

static bool is_stub(const struct elf_file *file, uint64_t address)
{
	const char *name;
	GElf_Shdr header;

	for (Elf_Scn *section = NULL; (section = elf_file_next(file, section, &header, &name));)
		if (header.sh_flags & SHF_EXECINSTR && address - header.sh_addr < header.sh_size)
			return !strncmp(name, ".plt", 4) || !strcmp(name, ".iplt");
	return false;
}

/* The body that has a jump's target, which is added if it can be. NULL if it is not to be probed.
 */
static const struct function_body *follow(struct exit_finder *finder, uint64_t target)
{
	for (size_t i = 0; i < finder->count; i++)
		if (body_has(&finder->bodies[i], target))
			return &finder->bodies[i];
	if (finder->count == PROBED_BODIES_MAX || is_stub(finder->probed->file, target))
		return NULL;

	struct function_body *body = &finder->bodies[finder->count];

	if (decode_body(body, finder->probed, function_exits_owner(finder->probed, target)) ||
	    !instruction_at(body, target) ||
	    finder->exits + count_exits(body) > FOLLOWED_EXITS_MAX) {
		free(body->code.v);
		*body = (struct function_body){ 0 };
		return NULL;
	}
	finder->exits += count_exits(body);
	finder->count++;
	return body;
}

/* 0 if the call goes on behind that instruction, and no probe is needed. */
static uint32_t role_of(struct exit_finder *finder, const struct function_body *body,
			const struct instruction *instruction)
{
	if (instruction->flow == FLOW_RETURN)
		return SITE_RETURNS;
	/* Go's compiler makes no tail call through a pointer. */
	if (instruction->flow == FLOW_JUMP_INDIRECT)
		return is_go(finder->probed, body->address) ||
				       facts_of(finder, body, instruction).is_switch ||
				       has_frame_at(finder, instruction->address)
			       ? 0
			       : SITE_JUMPS_OUT;
	if (!is_direct_jump(instruction))
		return 0;

	const struct function_body *target = follow(finder, instruction->target);

	if (!target)
		return has_frame_at(finder, instruction->address) ? 0 : SITE_JUMPS_OUT;
	if (!target->is_timed || instruction->target != target->address)
		return 0;
	return target == body ? SITE_RESTARTS : SITE_HANDS_OVER;
}

/* Code that is written by hand can run on into the next function, through its padding. */
static void follow_end(struct exit_finder *finder, const struct function_body *body)
{
	const struct instruction *last = &body->code.v[body->code.n - 1];
	uint64_t end = body->address + body->size;

	while (last > body->code.v && last->is_padding)
		last--;
	if ((last->flow == FLOW_NEXT || last->flow == FLOW_BRANCH) && !follow(finder, end))
		follow(finder, ROUND_UP(end, 16));
}

static bool add_exits(struct exit_finder *finder, const struct function_body *body)
{
	follow_end(finder, body);
	list_each(each, &body->code) {
		uint32_t role = role_of(finder, body, each);

		finder->jumps_out |= role == SITE_JUMPS_OUT;
		if (role &&
		    !add_site(finder, body, each, role | (body->is_timed ? 0 : SITE_IS_SHARED)))
			return false;
	}
	return true;
}

/* A loaded segment's bytes, if they are code; else its size is 0. */
static const uint8_t *code_of(const struct elf_file *file, const GElf_Phdr *segment, size_t *size)
{
	*size = 0;
	return segment->p_type == PT_LOAD && segment->p_flags & PF_X
		       ? elf_file_bytes(file, segment->p_vaddr, size)
		       : NULL;
}

/* Whether the bytes at that address, which look like a jump there, may be one. */
static bool may_jump(const struct exit_finder *finder, uint64_t address, uint64_t target)
{
	struct function_body owner;
	bool may =
		decode_body(&owner, finder->probed, function_exits_owner(finder->probed, address));

	list_each(each, &owner.code)
		may |= is_direct_jump(each) && each->target == target;
	free(owner.code.v);
	return may;
}

/*
 * Code that is written by hand jumps among the first instructions of other functions. Returns the
 * first address behind a body's start, up to `last`, at which any code of the file may arrive.
 */
static uint64_t first_side_entry(const struct exit_finder *finder, uint64_t start, uint64_t last)
{
	const struct elf_file *file = finder->probed->file;
	uint64_t first = last + 1;
	int tried = 0;
	size_t size;

	list_each(segment, &file->segments) {
		const uint8_t *bytes = code_of(file, segment, &size);

		for (size_t at = 0; at + CALL_SIZE <= size && first > start + 1;
		     at += CALL_ALIGNMENT) {
			uint64_t target =
				probe_rules_jump_target(bytes + at, segment->p_vaddr + at);

			if (target > start && target < first &&
			    (++tried > CALLERS_MAX ||
			     may_jump(finder, segment->p_vaddr + at, target)))
				first = target;
		}
	}
	return first;
}

/* Whether the call's place on the stack, and its return address, are the same behind it. */
static bool keeps_place(const struct instruction *instruction)
{
	for (int i = 0; i < instruction->effect_count; i++)
		if (instruction->effects[i].tracked == TRACKED_SP ||
		    instruction->effects[i].tracked == TRACKED_LINK)
			return false;
	return instruction->flow == FLOW_NEXT;
}

/* An instruction that the kernel emulates costs one trap, and any other two. */
static const struct instruction *best_entry(const struct exit_finder *finder,
					    const struct function_body *body, uint64_t limit)
{
	const struct instruction *chosen = NULL;

	for (size_t i = 0; i <= ENTRY_REACH && i < body->code.n && body->code.v[i].address < limit;
	     i++) {
		const struct instruction *each = &body->code.v[i];
		struct instruction_facts facts = facts_of(finder, body, each);

		if (facts.is_safe && (!chosen || !facts.is_stepped))
			chosen = each;
		if ((facts.is_safe && !facts.is_stepped) || !facts.is_quick || !keeps_place(each))
			break;
	}
	return chosen ? chosen : body->code.v;
}

static bool add_entry(struct exit_finder *finder, const struct function_body *body)
{
	uint64_t last = best_entry(finder, body, UINT64_MAX)->address;

	return add_site(finder, body,
			best_entry(finder, body, first_side_entry(finder, body->address, last)),
			SITE_ENTERS);
}

/* Bytes can look like a call, so the caller is decoded. Returns whether it has got a probe. */
static bool add_caller(struct exit_finder *finder, uint64_t address)
{
	struct function_body caller;
	bool is_certain = !decode_body(&caller, finder->probed,
				       function_exits_owner(finder->probed, address));
	const struct instruction *call = is_certain ? instruction_at(&caller, address) : NULL;
	bool is_added = call && call->flow == FLOW_CALL &&
			call + 1 < caller.code.v + caller.code.n &&
			add_site(finder, &caller, call + 1, SITE_FOLLOWS_CALL);

	free(caller.code.v);
	return is_added;
}

static bool is_timed_start(const struct exit_finder *finder, uint64_t address)
{
	for (size_t i = 0; i < finder->count && finder->bodies[i].is_timed; i++)
		if (finder->bodies[i].address == address)
			return true;
	return false;
}

static void add_callers(struct exit_finder *finder)
{
	const struct elf_file *file = finder->probed->file;
	int added = 0, tried = 0;
	size_t size;

	list_each(segment, &file->segments) {
		const uint8_t *bytes = code_of(file, segment, &size);

		for (size_t at = 0;
		     at + CALL_SIZE <= size && added < CALLERS_MAX && tried < 4 * CALLERS_MAX;
		     at += CALL_ALIGNMENT) {
			uint64_t target =
				probe_rules_call_target(bytes + at, segment->p_vaddr + at);

			if (target && is_timed_start(finder, target)) {
				added += add_caller(finder, segment->p_vaddr + at);
				tried++;
			}
		}
	}
}

static bool may_have_shadow_stack(const struct elf_file *file)
{
	static const uint32_t features[] = { GNU_PROPERTY_X86_FEATURE_1_AND, 4 };
	Elf_Data *notes = elf_file_section(file, ".note.gnu.property", &(GElf_Shdr){ 0 });
	const uint8_t *found =
		notes && notes->d_size > sizeof(features)
			? memmem(notes->d_buf, notes->d_size - 1, features, sizeof(features))
			: NULL;

	return found && found[sizeof(features)] & GNU_PROPERTY_X86_FEATURE_1_SHSTK;
}

static bool add_timed(struct exit_finder *finder, struct symbol function)
{
	struct function_body *body = &finder->bodies[finder->count++];
	const char *doubt = decode_body(body, finder->probed, function);

	body->is_timed = true;
	finder->exits += count_exits(body);
	if (doubt)
		return fail(finder->error, "%s", doubt);
	return !has_frame_at(finder, body->address) ||
	       fail(finder->error, "it is a piece of another function, and is never called");
}

static bool find_all(struct exit_finder *finder, const symbol_list *functions)
{
	list_each(function, functions)
		if (!add_timed(finder, *function))
			return false;
	for (size_t i = 0; i < finder->count; i++)
		if (!add_exits(finder, &finder->bodies[i]))
			return false;
	for (size_t i = 0; i < functions->n; i++)
		if (!add_entry(finder, &finder->bodies[i]))
			return false;
	if (finder->jumps_out)
		add_callers(finder);
	return true;
}

bool function_exits_find(struct site_plan *plan, const struct probed_file *probed,
			 const symbol_list *functions, struct error *error)
{
	struct exit_finder finder = { plan, probed, dwarf_getcfi_elf(probed->file->elf),
				      .has_shadow_stack = may_have_shadow_stack(probed->file),
				      .error = error };
	bool ok = find_all(&finder, functions);

	plan->probes.timed_count = (uint32_t)functions->n;
	for (size_t i = 0; i < finder.count; i++) {
		const struct function_body *body = &finder.bodies[i];

		plan->probes.bodies[plan->probes.body_count++] =
			(struct code_range){ body->address, body->address + body->size };
		free(body->code.v);
	}
	if (finder.frames)
		dwarf_cfi_end(finder.frames);
	return ok;
}
