/* The stubs of a file's PLT, which have no symbols, by the functions that they lead to. */
#pragma once

#include "collect/symbols/elf_file.h"

struct plt_stub {
	uint64_t address, size;
	const char *name;  /* its Elf's; NULL where the file's own resolver chooses the function */
	uint64_t resolver; /* then */
};

typedef LIST(struct plt_stub) stub_list;

stub_list plt_stubs(const struct elf_file *file); /* the caller frees it */
