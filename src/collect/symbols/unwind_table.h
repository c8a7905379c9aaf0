/* Makes a file's unwind table from what libdw says of each address. */
#pragma once

#include "collect/symbols/digest.h"
#include "collect/symbols/fdes.h"

/* The digest must have its functions already. A file for another machine gets no table. */
void unwind_table_make(struct digest *digest, const struct elf_file *file, const fde_list *fdes);
