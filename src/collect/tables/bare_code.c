#include "collect/tables/bare_code.h"

#include <fnmatch.h>

#include "collect/tables/flow.h"

#define INSTRUCTIONS_MAX (1 << 20) /* some 4 MB of code, which takes a second and 130 MB */
#define PADDING_MAX 15		   /* a gap of no more is only decoded if a function begins in it */
#define FUNCTION_BYTES_MAX (1 << 20)
#define RESIDENT_BYTES (2 << 20) /* a few gaps would bring all of the code into our memory */

static void decode(instruction_list *list, const struct elf_file *file, uint64_t from, uint64_t to)
{
	size_t size;
	const uint8_t *bytes = elf_file_bytes(file, from, &size);

	if (list->n < INSTRUCTIONS_MAX && from < to)
		instructions_decode(list, bytes,
				    MIN(MIN(size, to - from), 4 * (INSTRUCTIONS_MAX - list->n)),
				    from);
}

instruction_list bare_code_of(const struct elf_file *file, const struct function_extent *function)
{
	instruction_list list = { 0 };

	decode(&list, file, function->address,
	       function->address + MIN(function->size, FUNCTION_BYTES_MAX));
	return list;
}

struct gap_finder {
	const struct symbol_table *symbol_table;
	const struct elf_file *file;
	struct rule_range left_out;
	struct bare_functions bare;
	size_t row, function; /* the first that have not been passed */
	uint64_t decoded;     /* the address up to which all has been */
};

/* Decoding begins anew at each function, in case there was data before it. */
static void add_gap(struct gap_finder *finder, uint64_t from, uint64_t to, bool begins_section)
{
	const struct symbol_table *table = finder->symbol_table;
	bool is_wanted = to - from > PADDING_MAX || begins_section;

	if (from - finder->left_out.address < finder->left_out.size || from < finder->decoded)
		return;
	if (to / RESIDENT_BYTES != finder->decoded / RESIDENT_BYTES)
		elf_file_release_pages(finder->file);
	finder->decoded = to;
	for (; finder->function < table->functions.n; finder->function++) {
		const struct function_extent *function = &table->functions.v[finder->function];

		if (function->address >= to)
			break;
		if (function->address < from)
			continue;
		decode(&finder->bare.code, finder->file, from, function->address);
		from = function->address;
		is_wanted = true;
		if (!function->name || !strstr(table->names.v + function->name, ".cold"))
			*list_add(NULL, &finder->bare.symbols) = from;
	}
	if (is_wanted)
		decode(&finder->bare.code, finder->file, from, to);
}

static bool has_no_rule(const struct symbol_table *table, size_t row)
{
	return row < table->rows.n && table->rules.v[table->rows.v[row].rule].kind == RULE_NONE;
}

static void add_section(struct gap_finder *finder, uint64_t address, uint64_t size)
{
	const struct symbol_table *table = finder->symbol_table;
	uint64_t first;

	if (!elf_file_offset(finder->file, address, &first))
		return;
	for (; finder->row < table->rows.n; finder->row++) {
		uint64_t from = MAX(table->rows.v[finder->row].offset, first);
		bool is_gap = has_no_rule(table, finder->row);

		while (is_gap && has_no_rule(table, finder->row + 1) &&
		       table->rows.v[finder->row + 1].offset < first + size)
			finder->row++;

		uint64_t to = finder->row + 1 < table->rows.n
				      ? table->rows.v[finder->row + 1].offset
				      : UINT64_MAX;

		if (is_gap && from < MIN(to, first + size))
			add_gap(finder, address + (from - first),
				address + (MIN(to, first + size) - first), from == first);
		if (to > first + size)
			return;
	}
}

range_list bare_code_rules(const struct symbol_table *symbol_table, const struct elf_file *file,
			   struct rule_range left_out)
{
	struct gap_finder finder = { symbol_table, file, left_out,
				     .bare.first = file->header.e_entry };
	bool is_program = file->header.e_type == ET_EXEC;
	const char *name;
	GElf_Shdr header;

	list_each(segment, &file->segments) {
		is_program |= segment->p_type == PT_INTERP;
		if (!file->header.e_shnum && segment->p_type == PT_LOAD)
			add_section(&finder, segment->p_vaddr, segment->p_filesz);
	}
	for (Elf_Scn *section = NULL; (section = elf_file_next(file, section, &header, &name));) {
		if (header.sh_flags & SHF_EXECINSTR)
			add_section(&finder, header.sh_addr, header.sh_size);
		/* Older linkers give a library the start of its text for an entry. */
		if (!is_program && header.sh_addr == finder.bare.first)
			finder.bare.first = 0;
	}

	range_list ranges = flow_rules(&finder.bare);

	free(finder.bare.code.v);
	free(finder.bare.symbols.v);
	return ranges;
}

static int lowest_first(const void *a, const void *b)
{
	return COMPARE(((const struct rule_range *)a)->address,
		       ((const struct rule_range *)b)->address);
}

/* A return address is looked up by the byte before it. */
range_list bare_code_coroutine_ends(const struct symbol_table *symbol_table,
				    const struct elf_file *file)
{
	range_list ends = { 0 };
	uint64_t offset;
	int makers = 0;

	list_each(function, &symbol_table->functions) {
		const char *name = function->name ? symbol_table->names.v + function->name : "";

		if (!strstr(name, "context") ||
		    (fnmatch("*makecontext", name, 0) && strcmp(name, "make_fcontext") != 0) ||
		    makers++ > 4)
			continue;

		instruction_list code = bare_code_of(file, function);

		list_each(instruction, &code)
			if (instruction->flow == FLOW_NEXT && instruction->target &&
			    elf_file_offset(file, instruction->target, &offset))
				*list_add(NULL, &ends) = (struct rule_range){
					instruction->target - 1, 2, { RULE_END }
				};
		free(code.v);
	}
	list_sort(&ends, lowest_first);
	return ends;
}
