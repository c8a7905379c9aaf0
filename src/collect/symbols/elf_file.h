/* An open ELF file. It is untrusted: use this only in the symbolizer. */
#pragma once

#include <elfutils/libdw.h>
#include <gelf.h>
#include <limits.h>

#include "base/map.h"
#include "base/memory.h"

#define BUILD_ID_MAX 64

/* What a file says of itself, and so of its debug file. */
struct elf_identity {
	char build_id[2 * BUILD_ID_MAX + 1]; /* in hexadecimal; empty for none */
	char link[NAME_MAX + 1];	     /* the debug file's name; empty for none */
	uint32_t crc;			     /* of that file */
	uint32_t stripped;		     /* it has no full table of symbols */
	uint32_t has_dwarf;
};

struct elf_file {
	Elf *elf;
	int fd;
	void *image; /* see map_unprobed() */
	size_t size;
	GElf_Ehdr header;
	LIST(GElf_Phdr) segments;
	struct map relative; /* what its relocations put at an address; made when first needed */
};

bool elf_file_open(struct elf_file *file, int fd); /* if it fails, there is nothing to close */
void elf_file_close(struct elf_file *file);
/* Lets go of the pages that have been read so far. Pointers into them stay good. */
void elf_file_release_pages(const struct elf_file *file);

struct elf_identity elf_file_identity(const struct elf_file *file);
/* The next section, from NULL on, with its header and its name; NULL after the last. */
Elf_Scn *elf_file_next(const struct elf_file *file, Elf_Scn *section, GElf_Shdr *header,
		       const char **name);
Elf_Data *elf_file_section(const struct elf_file *file, const char *name, GElf_Shdr *header);
/* Opens the first of those that proves to be the file's debug file. */
bool elf_file_open_debug(struct elf_file *debug, const struct elf_file *file, const int *fds,
			 size_t count);
/* Only sections whose names begin with one of `wanted` are unpacked, now or later. Or NULL. */
Dwarf *elf_file_dwarf(const struct elf_file *file, const char *const *wanted);
bool elf_file_exports(const struct elf_file *file, const char *name, GElf_Sym *symbol);
/* The loaded segment that has an address, or NULL. */
const GElf_Phdr *elf_file_segment(const struct elf_file *file, uint64_t address);
/* Where the code at an address is in the file. False if there is none. */
bool elf_file_offset(const struct elf_file *file, uint64_t address, uint64_t *offset);
bool elf_file_address(const struct elf_file *file, uint64_t offset,
		      uint64_t *address); /* and back */
/* What the file has from an address to the end of its segment; NULL, and a size of 0, for none. */
const uint8_t *elf_file_bytes(const struct elf_file *file, uint64_t address, size_t *size);
uint64_t elf_file_pointer(struct elf_file *file, uint64_t address); /* as loaded at 0; or 0 */
bool elf_file_read_code(const struct elf_file *file, uint64_t address, void *to, size_t size);
