#include "collect/symbols/variables.h"

#include <inttypes.h>
#include <unistd.h>

#include "base/text.h"
#include "collect/symbols/demangle.h"

static bool name_in_table(char *name, Elf *elf, Elf_Scn *section, size_t strings, uint64_t address)
{
	Elf_Data *data = elf_getdata(section, NULL);
	GElf_Sym symbol;

	for (int i = 0; data && gelf_getsym(data, i, &symbol); i++) {
		const char *found = GELF_ST_TYPE(symbol.st_info) == STT_OBJECT &&
						    symbol.st_shndx != SHN_UNDEF &&
						    address - symbol.st_value < symbol.st_size
					    ? elf_strptr(elf, strings, symbol.st_name)
					    : NULL;

		if (!found || !*found)
			continue;

		char *plain = demangle_name(found);

		/* The compiler numbers a function's static variables, and an @ begins a version. */
		text_append(name, VARIABLE_NAME_SIZE, "%.*s",
			    plain ? INT_MAX : (int)strcspn(found, ".@"), plain ? plain : found);
		if (address > symbol.st_value)
			text_append(name, VARIABLE_NAME_SIZE, "+0x%" PRIx64,
				    address - symbol.st_value);
		free(plain);
		return true;
	}
	return false;
}

static bool name_in_file(char *name, Elf *elf, uint64_t address)
{
	GElf_Shdr header;

	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
		if (gelf_getshdr(section, &header) &&
		    (header.sh_type == SHT_SYMTAB || header.sh_type == SHT_DYNSYM) &&
		    name_in_table(name, elf, section, header.sh_link, address))
			return true;
	return false;
}

void variables_name(char name[VARIABLE_NAME_SIZE], int fd, const int *debug_fds, size_t debug_count,
		    uint64_t distance)
{
	struct elf_file file, debug;

	name[0] = 0;
	if (!elf_file_open(&file, fd))
		return;
	list_each(segment, &file.segments) {
		if (segment->p_type != PT_LOAD)
			continue;

		uint64_t address = segment->p_vaddr - segment->p_offset + distance;

		if (!name_in_file(name, file.elf, address) &&
		    elf_file_open_debug(&debug, &file, debug_fds, debug_count)) {
			name_in_file(name, debug.elf, address);
			elf_file_close(&debug);
		}
		break;
	}
	elf_file_close(&file);
}
