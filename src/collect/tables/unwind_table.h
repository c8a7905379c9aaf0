/* Makes a file's unwind table from what libdw says of each address, and from its other sources. */
#pragma once

#include "collect/symbols/symbol_table.h"
#include "collect/runtimes/go_table.h"
#include "collect/tables/fdes.h"

/*
 * The symbol table must have its functions already. A file for another machine gets no table.
 * `debug_frame` and `go` may be NULL.
 */
void unwind_table_make(struct symbol_table *symbol_table, const struct elf_file *file,
		       const fde_list *fdes, Dwarf *debug_frame, const struct go_table *go);
