/* Knows CPython by its file, which is untrusted: this is for the symbolizer alone. */
#pragma once

#include <linux/types.h>

#include "collect/symbols/elf_file.h"
#include "collect/symbols/symbol_table.h"

#include "bpf/common/slots.h"
#include "bpf/unwind/stacks.h"

#define PYTHON_LOOP "_PyEval_EvalFrameDefault" /* the names of its other parts begin so */

struct python_identity {
	char version[24];	      /* empty unless it is CPython */
	struct interpreter_file file; /* its stage is 0 for a version that is not known */
};

struct python_identity python_identify(const struct elf_file *file);
/* Names the parts that the compiler has split off the interpreter's loop, if it has that. */
void python_name_loop(struct symbol_table *symbol_table, const struct elf_file *file);
