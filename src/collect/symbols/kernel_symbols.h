/* The names of kernel addresses, by the kernel's own look-up, which kptr_restrict does not hide. */
#pragma once

#include "collect/bpf/kernel.h"

#define KEPT_SYMBOL_MAX 128

/* "name+0x1c [module]", or with no offset; NULL for an address with no name. Copy it to keep it. */
const char *kernel_symbol(struct kernel *kernel, uint64_t address, bool offset);
/* "name+0x1c/0x80 [module]", never cut and not remembered; or NULL. It is good until the next call.
 */
const char *kernel_symbol_in_full(struct kernel *kernel, uint64_t address);
