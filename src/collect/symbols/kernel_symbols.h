/* The names of kernel addresses, by the kernel's own look-up, which kptr_restrict does not hide. */
#pragma once

#include "collect/bpf/kernel.h"

/* "name+0x1c [module]", or with no offset; NULL for an address with no name. Copy it to keep it. */
const char *kernel_symbol(struct kernel *kernel, uint64_t address, bool offset);
