/* The functions of an ELF file, with names from wherever distributions put them. */
#pragma once

#include "collect/runtimes/go_table.h"
#include "collect/symbols/symbol_table.h"
#include "collect/tables/fdes.h"

/* The name is its Elf's. */
struct symbol {
	uint64_t address, size;
	const char *name;
	bool local;
	bool is_label;	  /* it has no type, and may lie within a function */
	bool is_exact;	  /* it is the name to show, as it stands */
	uint64_t reach;	  /* the end of its section, if that is code */
	bool is_resolver; /* of an IFUNC: it returns the function that programs are to call */
};

typedef LIST(struct symbol) symbol_list;

/* All of a file's symbols of code, in no order. */
struct symbol_set {
	symbol_list list;
	Elf *mini;
	uint8_t *mini_image;
};

/* In both of these, `debug` and `go` may be NULL. */
struct symbol_set symbols_open(const struct elf_file *file, const struct elf_file *debug,
			       const struct go_table *go);
void symbols_read(struct symbol_table *symbol_table, const struct elf_file *file,
		  const fde_list *fdes, const struct elf_file *debug, const struct go_table *go);
void symbols_close(struct symbol_set *symbols);
