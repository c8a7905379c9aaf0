/* The functions of an ELF file, with names from wherever distributions put them. */
#pragma once

#include "collect/symbols/symbol_table.h"
#include "collect/symbols/fdes.h"

/* `debug_fds` are files that may be its debug file; one is used only if it proves to be. */
void symbols_read(struct symbol_table *symbol_table, const struct elf_file *file,
		  const fde_list *fdes, const int *debug_fds, size_t debug_count);
