#include "collect/symbols/elf_file.h"

#include <elfutils/libdwelf.h>
#include <unistd.h>

#include "base/text.h"

#define SEGMENTS_MAX 256

/* A file that is cut short while it is mapped ends the symbolizer, which costs only that file. */
bool elf_file_open(struct elf_file *file, int fd)
{
	GElf_Phdr segment;

	elf_version(EV_CURRENT);
	*file = (struct elf_file){ .elf = elf_begin(fd, ELF_C_READ_MMAP, NULL), .fd = fd };
	if (!gelf_getehdr(file->elf, &file->header) ||
	    file->header.e_ident[EI_DATA] != ELFDATA2LSB) {
		elf_end(file->elf);
		return false;
	}
	for (int i = 0; i < SEGMENTS_MAX && gelf_getphdr(file->elf, i, &segment); i++)
		*list_add(NULL, &file->segments) = segment;
	return true;
}

void elf_file_close(struct elf_file *file)
{
	elf_end(file->elf);
	free(file->segments.v);
}

Elf_Scn *elf_file_next(const struct elf_file *file, Elf_Scn *section, GElf_Shdr *header,
		       const char **name)
{
	size_t names = 0;

	section = elf_nextscn(file->elf, section);
	if (!section || !gelf_getshdr(section, header))
		return NULL;
	elf_getshdrstrndx(file->elf, &names);
	*name = elf_strptr(file->elf, names, header->sh_name);
	*name = *name ? *name : "";
	return section;
}

Elf_Data *elf_file_section(const struct elf_file *file, const char *wanted, GElf_Shdr *header)
{
	const char *name;

	for (Elf_Scn *section = NULL; (section = elf_file_next(file, section, header, &name));) {
		if (strcmp(name, wanted) != 0)
			continue;

		Elf_Data *data = elf_rawdata(section, NULL);

		return data && data->d_buf ? data : NULL;
	}
	return NULL;
}

/* The name, padded to four bytes, and then the CRC. */
static void read_link(const struct elf_file *file, struct elf_identity *identity)
{
	Elf_Data *data = elf_file_section(file, ".gnu_debuglink", &(GElf_Shdr){ 0 });
	size_t length = data ? strnlen(data->d_buf, data->d_size) : 0;

	if (!length || length > NAME_MAX || ROUND_UP(length + 1, 4) + 4 > data->d_size)
		return;
	memcpy(identity->link, data->d_buf, length);
	memcpy(&identity->crc, (const char *)data->d_buf + ROUND_UP(length + 1, 4), 4);
}

struct elf_identity elf_file_identity(const struct elf_file *file)
{
	struct elf_identity identity = { .stripped = true };
	const void *id;
	ssize_t length = dwelf_elf_gnu_build_id(file->elf, &id);
	const char *name;
	GElf_Shdr header;

	for (ssize_t i = 0; length <= BUILD_ID_MAX && i < length; i++)
		text_append(identity.build_id, sizeof(identity.build_id), "%02x",
			    ((const unsigned char *)id)[i]);
	for (Elf_Scn *section = NULL; (section = elf_file_next(file, section, &header, &name));)
		identity.stripped &= header.sh_type != SHT_SYMTAB;
	read_link(file, &identity);
	return identity;
}

const GElf_Phdr *elf_file_segment(const struct elf_file *file, uint64_t address)
{
	list_each(segment, &file->segments)
		if (segment->p_type == PT_LOAD && address - segment->p_vaddr < segment->p_filesz)
			return segment;
	return NULL;
}

bool elf_file_offset(const struct elf_file *file, uint64_t address, uint64_t *offset)
{
	const GElf_Phdr *segment = elf_file_segment(file, address);

	if (!segment || !(segment->p_flags & PF_X))
		return false;
	*offset = address - segment->p_vaddr + segment->p_offset;
	return true;
}

bool elf_file_read_code(const struct elf_file *file, uint64_t address, void *to, size_t size)
{
	uint64_t offset;

	return elf_file_offset(file, address, &offset) &&
	       pread(file->fd, to, size, (off_t)offset) == (ssize_t)size;
}
