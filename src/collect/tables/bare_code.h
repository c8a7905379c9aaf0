/* Rules for the code of a file that no table describes, from its instructions. */
#pragma once

#include "collect/symbols/elf_file.h"
#include "collect/symbols/symbol_table.h"
#include "collect/tables/instructions.h"
#include "collect/tables/rule_ranges.h"

/* The instructions of one function. The caller frees all three of these. */
instruction_list bare_code_of(const struct elf_file *file, const struct function_extent *function);
/* For all that has no rule among the symbol table's rows, but for the range that is `left_out`. */
range_list bare_code_rules(const struct symbol_table *symbol_table, const struct elf_file *file,
			   struct rule_range left_out);
/* Ends a stack at each address that a maker of coroutines gives them to return to. */
range_list bare_code_coroutine_ends(const struct symbol_table *symbol_table,
				    const struct elf_file *file);
