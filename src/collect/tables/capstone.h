/*
 * Capstone, which decodes x86-64. Its tables take megabytes as they are relocated, so only the
 * symbolizer loads it. The static build has its own capstone_load().
 */
#pragma once

#ifdef __x86_64__

#include <capstone/capstone.h>

struct capstone {
	typeof(cs_open) *open;
	typeof(cs_option) *option;
	typeof(cs_malloc) *allocate;
	typeof(cs_disasm_iter) *decode;
	typeof(cs_regs_access) *registers;
};

bool capstone_load(struct capstone *capstone);

#endif
