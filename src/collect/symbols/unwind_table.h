/* Makes a file's unwind table from what libdw says of each address. */
#pragma once

#include "collect/symbols/symbol_table.h"
#include "collect/symbols/fdes.h"

/* The symbol table must have its functions already. A file for another machine gets no table. */
void unwind_table_make(struct symbol_table *symbol_table, const struct elf_file *file,
		       const fde_list *fdes);
