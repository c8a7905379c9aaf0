/* Which code the entries of .eh_frame and .debug_frame describe. Each is a function, whether or not
 * it has a name.
 */
#pragma once

#include "collect/symbols/elf_file.h"

struct fde {
	uint64_t address;
	uint64_t program; /* a hash of its instructions, which many functions have in common */
	uint32_t size;
	uint32_t program_bytes; /* that libdw runs through to answer for one address */
	uint32_t clone_tail;	/* bytes at its end that the entry itself leaves out */
	bool is_debug;		/* it is in .debug_frame */
};

typedef LIST(struct fde) fde_list;

/*
 * In rising order, with none that overlaps the one before. The caller frees it. `debug` is the file
 * whose .debug_frame is to be read too, once libdw has unpacked it; or NULL.
 */
fde_list fdes_read(const struct elf_file *file, const struct elf_file *debug);
