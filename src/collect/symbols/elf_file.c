#include "collect/symbols/elf_file.h"

#include <elfutils/libdwelf.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include "base/text.h"

#define SEGMENTS_MAX 256
#define CHECKED_BYTES_MAX (8LL << 30)
#define RELOCATIONS_MAX (4 << 20)

/*
 * The kernel puts a file's uprobes into every private mapping of it, such as libelf's, and the code
 * there would be misread. So that is only used where a file system allows no shared one.
 */
static void map_unprobed(struct elf_file *file)
{
	char *own = elf_rawfile(file->elf, &file->size);
	void *shared = mmap(NULL, file->size, PROT_READ, MAP_SHARED, file->fd, 0);

	file->image = shared == MAP_FAILED ? own : shared;
}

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
	map_unprobed(file);
	return true;
}

void elf_file_close(struct elf_file *file)
{
	if (file->image != elf_rawfile(file->elf, NULL))
		munmap(file->image, file->size);
	elf_end(file->elf);
	free(file->segments.v);
	map_clear(&file->relative);
}

void elf_file_release_pages(const struct elf_file *file)
{
	madvise(elf_rawfile(file->elf, NULL), file->size, MADV_DONTNEED);
	madvise(file->image, file->size, MADV_DONTNEED);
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
	for (Elf_Scn *section = NULL; (section = elf_file_next(file, section, &header, &name));) {
		identity.stripped &= header.sh_type != SHT_SYMTAB;
		identity.has_dwarf |=
			header.sh_type != SHT_NOBITS &&
			(!strcmp(name, ".debug_line") || !strcmp(name, ".zdebug_line"));
	}
	read_link(file, &identity);
	return identity;
}

static bool has_crc(int fd, uint32_t wanted)
{
	unsigned char block[65536];
	uLong crc = 0;
	struct stat file;
	ssize_t got;

	if (fstat(fd, &file) || file.st_size > CHECKED_BYTES_MAX)
		return false;
	for (off_t at = 0; (got = pread(fd, block, sizeof(block), at)) > 0; at += got)
		crc = crc32(crc, block, (uInt)got);
	return crc == wanted;
}

bool elf_file_open_debug(struct elf_file *debug, const struct elf_file *file, const int *fds,
			 size_t count)
{
	struct elf_identity wanted = elf_file_identity(file);

	for (size_t i = 0; i < count; i++) {
		if (!elf_file_open(debug, fds[i]))
			continue;

		struct elf_identity found = elf_file_identity(debug);

		if ((found.has_dwarf || (wanted.stripped && !found.stripped)) &&
		    (wanted.build_id[0] && found.build_id[0]
			     ? !strcmp(found.build_id, wanted.build_id)
			     : wanted.link[0] && has_crc(fds[i], wanted.crc)))
			return true;
		elf_file_close(debug);
	}
	return false;
}

/* libdw unpacks every section that it knows, but for those that have no bytes. */
Dwarf *elf_file_dwarf(const struct elf_file *file, const char *const *wanted)
{
	const char *name;
	GElf_Shdr header;

	for (Elf_Scn *section = NULL; (section = elf_file_next(file, section, &header, &name));) {
		const char *kind = strstr(name, "debug_");
		const char *const *start = wanted;

		while (kind && *start && strncmp(kind, *start, strlen(*start)) != 0)
			start++;
		if (kind && *start && header.sh_flags & SHF_COMPRESSED) {
			elf_compress(section, 0, 0);
			elf_file_release_pages(file);
		}
		header.sh_type = SHT_NOBITS;
		if (kind && !*start)
			gelf_update_shdr(section, &header);
	}
	return dwarf_begin_elf(file->elf, DWARF_C_READ, NULL);
}

bool elf_file_exports(const struct elf_file *file, const char *name, GElf_Sym *symbol)
{
	GElf_Shdr header;
	Elf_Scn *section = NULL;

	while ((section = elf_nextscn(file->elf, section)) &&
	       !(gelf_getshdr(section, &header) && header.sh_type == SHT_DYNSYM))
		continue;

	Elf_Data *data = section ? elf_getdata(section, NULL) : NULL;

	for (int i = 0; data && gelf_getsym(data, i, symbol); i++) {
		const char *own = symbol->st_shndx == SHN_UNDEF
					  ? NULL
					  : elf_strptr(file->elf, header.sh_link, symbol->st_name);

		if (own && !strcmp(own, name))
			return true;
	}
	return false;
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

bool elf_file_address(const struct elf_file *file, uint64_t offset, uint64_t *address)
{
	list_each(segment, &file->segments) {
		*address = offset - segment->p_offset + segment->p_vaddr;
		if (segment->p_type == PT_LOAD && segment->p_flags & PF_X &&
		    offset - segment->p_offset < segment->p_filesz)
			return true;
	}
	return false;
}

const uint8_t *elf_file_bytes(const struct elf_file *file, uint64_t address, size_t *size)
{
	const GElf_Phdr *segment = elf_file_segment(file, address);
	size_t length = file->size;
	const char *image = file->image;
	uint64_t into = segment ? address - segment->p_vaddr : 0;

	*size = 0;
	if (!segment || !image || segment->p_offset > length || into >= length - segment->p_offset)
		return NULL;
	*size = MIN(segment->p_filesz, length - segment->p_offset) - into;
	return (const uint8_t *)image + segment->p_offset + into;
}

static void read_relative(struct elf_file *file)
{
	const char *name;
	GElf_Shdr header;
	GElf_Rela relocation;

	file->relative = MAP_OF(uint64_t, uint64_t);
	for (Elf_Scn *section = NULL; (section = elf_file_next(file, section, &header, &name));) {
		Elf_Data *data = header.sh_type == SHT_RELA && header.sh_flags & SHF_ALLOC
					 ? elf_getdata(section, NULL)
					 : NULL;

		for (int i = 0; data && file->relative.count < RELOCATIONS_MAX &&
				gelf_getrela(data, i, &relocation);
		     i++)
			if (!GELF_R_SYM(relocation.r_info))
				*(uint64_t *)map_get(&file->relative, &relocation.r_offset) =
					(uint64_t)relocation.r_addend;
	}
}

/* Some linkers leave a word that is to be relocated at 0. */
uint64_t elf_file_pointer(struct elf_file *file, uint64_t address)
{
	uint64_t word = 0;
	size_t size;
	const uint8_t *bytes = elf_file_bytes(file, address, &size);

	if (size >= sizeof(word))
		memcpy(&word, bytes, sizeof(word));
	if (word || file->header.e_type != ET_DYN)
		return word;
	if (!file->relative.key_size)
		read_relative(file);

	const uint64_t *value = map_find(&file->relative, &address);

	return value ? *value : 0;
}

bool elf_file_read_code(const struct elf_file *file, uint64_t address, void *to, size_t size)
{
	uint64_t offset;

	return elf_file_offset(file, address, &offset) &&
	       pread(file->fd, to, size, (off_t)offset) == (ssize_t)size;
}
