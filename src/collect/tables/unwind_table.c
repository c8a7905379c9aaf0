#include "collect/tables/unwind_table.h"

#include <dwarf.h>
#include <elfutils/libdw.h>

#include "base/map.h"
#include "collect/runtimes/go_rules.h"
#include "collect/tables/bare_code.h"

#ifdef __x86_64__
#define OUR_MACHINE EM_X86_64
#define AT_FIRST_INSTRUCTION                                      \
	((struct unwind_rule){ RULE_PLAIN, DWARF_SP, .offset = 8, \
			       .return_address = { KEPT_AT_CFA, .offset = -8 } })
#else
#define OUR_MACHINE EM_AARCH64
#define AT_FIRST_INSTRUCTION                         \
	((struct unwind_rule){ RULE_PLAIN, DWARF_SP, \
			       .return_address = { KEPT_IN_REGISTER, DWARF_LR } })
#endif

/*
 * libdw runs an entry from its start for each row, so a long one costs its length squared. Past
 * this many bytes run, long entries are left out. The compiler cc1 takes a fifth of it.
 */
#define WORK_MAX 1000000000
#define SHORT_ENTRY 256
#define PLT_STUB 16

/* The rows of one program of instructions, among the maker's `steps`. */
struct known_program {
	uint32_t first, count;
};

struct table_maker {
	struct symbol_table *symbol_table;
	const struct elf_file *file;
	struct map rules;    /* their places */
	range_list bare;     /* code that a linker or the kernel has written, in rising order */
	struct map programs; /* that libdw has run, by their hashes */
	LIST(struct unwind_row) steps; /* with offsets from the function's start */
	uint64_t work;
	size_t next_function; /* of the symbol table's: the first that has not been passed */
};

static const struct unwind_rule beyond = { RULE_BEYOND };

static bool fits(Dwarf_Word number, int64_t most)
{
	return (int64_t)number >= -most && (int64_t)number <= most;
}

/* A register plus a number, in either of DWARF's two spellings. */
static bool is_based(const Dwarf_Op *op, uint16_t *number, int32_t *offset)
{
	bool wide = op->atom == DW_OP_bregx;
	Dwarf_Word base = wide ? op->number : (Dwarf_Word)op->atom - DW_OP_breg0;
	Dwarf_Word added = wide ? op->number2 : op->number;

	*number = (uint16_t)base;
	*offset = (int32_t)added;
	return base < DWARF_REGISTERS && fits(added, INT32_MAX);
}

/* sp + 8, and 8 more once (pc & 15) has reached the literal. */
static bool is_plt_expression(const Dwarf_Op *ops, size_t count)
{
	return count == 9 && ops[2].atom == DW_OP_lit15 && ops[3].atom == DW_OP_and &&
	       ops[4].atom >= DW_OP_lit0 && ops[4].atom <= DW_OP_lit15 && ops[5].atom == DW_OP_ge &&
	       ops[6].atom == DW_OP_lit3 && ops[7].atom == DW_OP_shl && ops[8].atom == DW_OP_plus;
}

static bool read_cfa(Dwarf_Frame *frame, struct unwind_rule *rule)
{
	Dwarf_Op *ops;
	size_t count;
	uint16_t base;

	if (dwarf_frame_cfa(frame, &ops, &count) || !count || !is_based(ops, &base, &rule->offset))
		return false;
	rule->base = (uint8_t)base;
	rule->kind = RULE_PLAIN;
	if (is_plt_expression(ops, count)) {
		rule->kind = RULE_PLT;
		rule->extra = (int16_t)(ops[4].atom - DW_OP_lit0);
		return true;
	}
	if (count == 1)
		return true;
	/* A function that aligns its stack keeps the old pointer in its frame. */
	rule->kind = RULE_INDIRECT;
	if (count == 3 && ops[2].atom == DW_OP_plus_uconst && fits(ops[2].number, INT16_MAX))
		rule->extra = (int16_t)ops[2].number;
	return ops[1].atom == DW_OP_deref && (count == 2 || rule->extra);
}

/* `undefined` may be NULL. libdw's own defaults call some registers so that no callee changes. */
static struct kept_register read_kept(Dwarf_Frame *frame, int number, bool *undefined)
{
	struct kept_register kept = { KEPT_AT_REGISTER };
	Dwarf_Op room[3], *ops;
	size_t count;

	if (dwarf_frame_register(frame, number, room, &ops, &count))
		return (struct kept_register){ KEPT_LOST };
	if (undefined)
		*undefined = !count && ops;
	if (!count)
		return (struct kept_register){ KEPT_SAME };
	if (count == 1 && ops->atom == DW_OP_regx && ops->number < DWARF_REGISTERS)
		return (struct kept_register){ KEPT_IN_REGISTER, (uint16_t)ops->number };
	if (ops->atom != DW_OP_call_frame_cfa || count > 2)
		return (struct kept_register){ KEPT_LOST };
	if (count == 1)
		return (struct kept_register){ KEPT_AT_CFA };
	if (ops[1].atom == DW_OP_plus_uconst && fits(ops[1].number, INT32_MAX))
		return (struct kept_register){ KEPT_AT_CFA, .offset = (int32_t)ops[1].number };
	return is_based(&ops[1], &kept.number, &kept.offset) ? kept
							     : (struct kept_register){ KEPT_LOST };
}

/* In longjmp and its kin, the caller's stack pointer is not the CFA. */
static bool switches_stacks(Dwarf_Frame *frame, const struct unwind_rule *rule)
{
	if (rule->base == DWARF_SP || rule->base == DWARF_FP)
		return false;

	int how = read_kept(frame, DWARF_SP, NULL).how;

	return how == KEPT_IN_REGISTER || how == KEPT_AT_CFA;
}

static struct unwind_rule read_rule(Dwarf_Frame *frame, Dwarf_Addr *end)
{
	struct unwind_rule rule = { 0 };
	bool signal = false, no_caller = false;
	int column = dwarf_frame_info(frame, NULL, end, &signal);

	if (column < 0)
		return beyond;
	if (signal)
		return (struct unwind_rule){ RULE_SIGNAL };
	rule.return_address = read_kept(frame, column, &no_caller);
	if (no_caller)
		return (struct unwind_rule){ RULE_END };
	if (rule.return_address.how == KEPT_SAME && column < DWARF_REGISTERS)
		rule.return_address = (struct kept_register){ KEPT_IN_REGISTER, (uint16_t)column };
	if (rule.return_address.how <= KEPT_LOST || !read_cfa(frame, &rule) ||
	    switches_stacks(frame, &rule))
		return beyond;
	rule.frame_pointer = read_kept(frame, DWARF_FP, NULL);
	rule.spare = read_kept(frame, DWARF_SPARE, NULL);
	return rule;
}

/* RULE_NONE and RULE_BEYOND come first, so each has its kind for its place. */
static uint32_t place_of_rule(struct table_maker *maker, struct unwind_rule rule)
{
	struct symbol_table *symbol_table = maker->symbol_table;
	uint32_t *place = map_find(&maker->rules, &rule);

	if (place || symbol_table->rules.n == SYMBOL_TABLE_RULES_MAX)
		return place ? *place : RULE_BEYOND;
	*list_add(NULL, &symbol_table->rules) = rule;
	return *(uint32_t *)map_get(&maker->rules, &rule) = (uint32_t)symbol_table->rules.n - 1;
}

/* The rule holds from that offset on. It replaces one that begins at the same place. */
static void add_row(struct table_maker *maker, uint64_t offset, uint32_t place)
{
	struct symbol_table *symbol_table = maker->symbol_table;
	struct unwind_row *last = &symbol_table->rows.v[symbol_table->rows.n - 1];

	if (offset < last->offset)
		return;
	if (offset > UINT32_MAX || symbol_table->rows.n == SYMBOL_TABLE_ROWS_MAX)
		last->rule = RULE_BEYOND;
	else if (offset == last->offset && symbol_table->rows.n > 1 && last[-1].rule == place)
		symbol_table->rows.n--;
	else if (offset == last->offset)
		last->rule = place;
	else if (last->rule != place)
		*list_add(NULL, &symbol_table->rows) =
			(struct unwind_row){ (uint32_t)offset, place };
}

static bool is_bare(const struct table_maker *maker, uint64_t address)
{
	list_each(code, &maker->bare)
		if (address - code->address < code->size)
			return true;
	return false;
}

static struct known_program run_program(struct table_maker *maker, Dwarf_CFI *cfi,
					const struct fde *fde, bool stub)
{
	struct known_program program = { .first = (uint32_t)maker->steps.n };
	uint64_t stop = fde->address + fde->size - fde->clone_tail;

	for (Dwarf_Addr at = fde->address, end; at<stop; at = end> at ? end : stop) {
		struct unwind_rule rule = beyond;
		Dwarf_Frame *frame = NULL;

		end = stop;
		maker->work += fde->program_bytes;
		if ((maker->work <= WORK_MAX || fde->program_bytes <= SHORT_ENTRY) &&
		    maker->steps.n < SYMBOL_TABLE_ROWS_MAX && !dwarf_cfi_addrframe(cfi, at, &frame))
			rule = read_rule(frame, &end);
		free(frame);
		if (stub && rule.kind == RULE_PLAIN)
			rule.extra = true;
		*list_add(NULL, &maker->steps) = (struct unwind_row){ (uint32_t)(at - fde->address),
								      place_of_rule(maker, rule) };
		program.count++;
	}
	return program;
}

static void add_entry(struct table_maker *maker, Dwarf_CFI *cfi, const struct fde *fde)
{
	bool stub = is_bare(maker, fde->address);
	struct known_program *program =
		map_get(&maker->programs, &(uint64_t){ fde->program + 2ULL * stub });
	struct unwind_rule last = beyond;
	uint64_t offset = 0;

	if (!program->count)
		*program = run_program(maker, cfi, fde, stub);
	elf_file_offset(maker->file, fde->address, &offset);
	for (uint32_t i = 0;
	     i < program->count && maker->steps.v[program->first + i].offset < fde->size; i++) {
		const struct unwind_row *step = &maker->steps.v[program->first + i];

		add_row(maker, offset + step->offset, step->rule);
		last = maker->symbol_table->rules.v[step->rule];
	}
	if (fde->clone_tail && last.kind == RULE_PLAIN) {
		last.kind = RULE_CLONE;
		add_row(maker, offset + fde->size - fde->clone_tail, place_of_rule(maker, last));
	}
	/* A thread that is in sigreturn has its pc just behind the entry. */
	add_row(maker, offset + fde->size + (last.kind == RULE_SIGNAL), RULE_NONE);
}

/* A lazy PLT begins with code that pushes, and on x86 its stubs push too. The others only jump. */
static void note_plt(struct table_maker *maker, const GElf_Shdr *section, bool may_be_lazy)
{
	struct rule_range code = { section->sh_addr, section->sh_size, AT_FIRST_INSTRUCTION };
	bool x86 = OUR_MACHINE == EM_X86_64;
	uint8_t first[2] = { 0 };

	code.rule.extra = true;
	elf_file_read_code(maker->file, code.address, first, sizeof(first));
	/* On x86 that is a push, and on arm64 a static program's PLT begins with adrp x16. */
	if (may_be_lazy && (x86 ? first[0] == 0xff && first[1] == 0x35 : (first[0] & 31) != 16)) {
		uint64_t head = MIN(code.size, x86 ? PLT_STUB : 2 * PLT_STUB);

		*list_add(NULL, &maker->bare) = (struct rule_range){ code.address, head, beyond };
		code.address += head;
		code.size -= head;
		code.rule.kind = x86 ? RULE_PLT : RULE_PLAIN;
		code.rule.extra = 11;
	}
	*list_add(NULL, &maker->bare) = code;
}

static int lowest_first(const void *a, const void *b)
{
	return COMPARE(((const struct rule_range *)a)->address,
		       ((const struct rule_range *)b)->address);
}

static void note_bare_code(struct table_maker *maker)
{
	const struct symbol_table *symbol_table = maker->symbol_table;
	const char *name;
	GElf_Shdr header;

	for (Elf_Scn *section = NULL;
	     maker->bare.n < 16 && (section = elf_file_next(maker->file, section, &header, &name));)
		if (!strncmp(name, ".plt", 4) || !strcmp(name, ".iplt"))
			note_plt(maker, &header, !strcmp(name, ".plt"));
	/* arm64 ends a signal in the vDSO. The rule reaches an instruction further at each end. */
	list_each(function, &symbol_table->functions) {
		if (function->name &&
		    !strcmp(symbol_table->names.v + function->name, "__kernel_rt_sigreturn")) {
			*list_add(NULL, &maker->bare) = (struct rule_range){
				function->address - 4, MAX(function->size, 8) + 5, { RULE_SIGNAL }
			};
			break;
		}
	}
	list_sort(&maker->bare, lowest_first);
}

/*
 * Gives a row to each function that ends by that address and has no entry, so that a step by frame
 * pointer can tell whose frame it has found. Rows with one rule would be joined, so two take turns.
 */
static void mark_functions(struct table_maker *maker, uint64_t to)
{
	struct symbol_table *symbol_table = maker->symbol_table;

	for (; maker->next_function < symbol_table->functions.n; maker->next_function++) {
		const struct function_extent *function =
			&symbol_table->functions.v[maker->next_function];
		const struct unwind_row *last = &symbol_table->rows.v[symbol_table->rows.n - 1];
		struct unwind_rule mark = { RULE_NONE, .extra = maker->next_function % 2 ? 1 : 2 };

		if (function->address + function->size > to)
			return;
		if (!function->size || function->start < last->offset || last->rule != RULE_NONE)
			continue;
		add_row(maker, function->start, place_of_rule(maker, mark));
		add_row(maker, function->start + function->size, RULE_NONE);
	}
}

/* For the bare code and the functions that lie wholly between two entries. */
static void add_bare_code(struct table_maker *maker, uint64_t from, uint64_t to)
{
	uint64_t offset;

	list_each(code, &maker->bare) {
		if (code->address < from || code->address > to || code->size > to - code->address ||
		    !elf_file_offset(maker->file, code->address, &offset))
			continue;
		mark_functions(maker, code->address);
		add_row(maker, offset, place_of_rule(maker, code->rule));
		add_row(maker, offset + code->size, RULE_NONE);
	}
	mark_functions(maker, to);
}

/* The ranges' rules take the place of what the rows have said. It frees them. */
static void overlay(struct table_maker *maker, range_list ranges)
{
	struct symbol_table *symbol_table = maker->symbol_table;
	__typeof__(symbol_table->rows) old = symbol_table->rows;
	uint64_t offset, done = 0;
	size_t next = 1;

	if (!ranges.n)
		return;
	memset(&symbol_table->rows, 0, sizeof(symbol_table->rows));
	*list_add(NULL, &symbol_table->rows) = old.v[0];
	list_each(range, &ranges) {
		if (!elf_file_offset(maker->file, range->address, &offset) || offset < done ||
		    range->size > UINT32_MAX)
			continue;
		done = offset + range->size;
		for (; next < old.n && old.v[next].offset <= done; next++)
			if (old.v[next].offset < offset)
				add_row(maker, old.v[next].offset, old.v[next].rule);
		add_row(maker, offset, place_of_rule(maker, range->rule));
		add_row(maker, done, old.v[next - 1].rule);
	}
	for (; next < old.n; next++)
		add_row(maker, old.v[next].offset, old.v[next].rule);
	free(old.v);
	free(ranges.v);
}

void unwind_table_make(struct symbol_table *symbol_table, const struct elf_file *file,
		       const fde_list *fdes, Dwarf *debug_frame, const struct go_table *go)
{
	struct table_maker maker = { symbol_table, file, MAP_OF(struct unwind_rule, uint32_t),
				     .programs = MAP_OF(uint64_t, struct known_program) };
	uint64_t covered = 0;

	if (file->header.e_machine != OUR_MACHINE || gelf_getclass(file->elf) != ELFCLASS64)
		return;

	Dwarf_CFI *cfi = fdes->n ? dwarf_getcfi_elf(file->elf) : NULL;

	symbol_table->ends_at_zero = elf_file_section(file, ".go.buildinfo", &(GElf_Shdr){ 0 });
	place_of_rule(&maker, (struct unwind_rule){ RULE_NONE });
	place_of_rule(&maker, beyond);
	*list_add(NULL, &symbol_table->rows) = (struct unwind_row){ 0, RULE_NONE };
	note_bare_code(&maker);
	list_each(fde, fdes) {
		add_bare_code(&maker, covered, fde->address);
		add_entry(&maker, fde->is_debug ? dwarf_getcfi(debug_frame) : cfi, fde);
		covered = fde->address + fde->size;
	}
	add_bare_code(&maker, covered, UINT64_MAX);
	dwarf_cfi_end(cfi);
	map_clear(&maker.programs);
	free(maker.steps.v);
	if (go)
		overlay(&maker, go_rules(go));
	overlay(&maker, bare_code_rules(symbol_table, file,
					go ? (struct rule_range){ go->first, go->end - go->first }
					   : (struct rule_range){ 0 }));
	overlay(&maker, bare_code_coroutine_ends(symbol_table, file));
	map_clear(&maker.rules);
	free(maker.bare.v);
}
