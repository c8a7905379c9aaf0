/* The functions of an ELF file, with names from wherever distributions put them. */
#pragma once

#include "collect/runtimes/go_table.h"
#include "collect/symbols/symbol_table.h"
#include "collect/tables/fdes.h"

/* `debug` and `go` may be NULL. */
void symbols_read(struct symbol_table *symbol_table, const struct elf_file *file,
		  const fde_list *fdes, const struct elf_file *debug, const struct go_table *go);
