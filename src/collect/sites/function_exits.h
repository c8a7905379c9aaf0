/*
 * Finds where calls of some functions begin, and every instruction at which one can end: their own
 * returns, those of the code that they jump to, and behind a tail call into another file, the
 * places in their callers to which they return.
 */
#pragma once

#include "collect/sites/site_plan.h"
#include "collect/symbols/symbols.h"

struct probed_file {
	const struct elf_file *file;
	const symbol_list *symbols;
	const fde_list *fdes;
	const struct go_table *go; /* or NULL */
};

/* The function that has an address, by a symbol or else by its unwind table. Its size is 0 if none.
 */
struct symbol function_exits_owner(const struct probed_file *probed, uint64_t address);
/* The error says why it is not safe to time them. */
bool function_exits_find(struct site_plan *plan, const struct probed_file *probed,
			 const symbol_list *functions, struct error *error);
