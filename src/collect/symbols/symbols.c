#include "collect/symbols/symbols.h"

#include <fcntl.h>
#include <gelf.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/text.h"

#define BUILD_ID_MAX 64
#define NAME_MAX_BYTES 127

struct symbol {
	uint64_t address, size;
	const char *name;
};

struct symbols {
	LIST(GElf_Phdr) segments;
	LIST(struct symbol) table;
	char build_id[2 * BUILD_ID_MAX + 1];
	struct arena names;
};

/* Only functions that have a size, since an address must lie inside one to get its name. */
static void read_table(struct symbols *symbols, Elf *elf, Elf_Scn *section, size_t strings)
{
	Elf_Data *data = elf_getdata(section, NULL);
	GElf_Sym symbol;

	for (int i = 0; data && gelf_getsym(data, i, &symbol); i++) {
		int type = GELF_ST_TYPE(symbol.st_info);
		const char *name = elf_strptr(elf, strings, symbol.st_name);

		if ((type != STT_FUNC && type != STT_GNU_IFUNC) || !symbol.st_size || !name ||
		    !*name)
			continue;

		size_t whole = strcspn(name, "@"); /* less its version */
		size_t length = MIN(whole, NAME_MAX_BYTES);
		char *copy = memcpy(arena_alloc(&symbols->names, length + 1), name, length);

		if (length < whole)
			text_mark_cut(copy, length + 1);
		*list_add(NULL, &symbols->table) =
			(struct symbol){ symbol.st_value, symbol.st_size, copy };
	}
}

static void read_build_id(struct symbols *symbols, Elf_Scn *section)
{
	Elf_Data *data = elf_getdata(section, NULL);
	size_t at = 0, name, description;
	GElf_Nhdr note;

	while (data && (at = gelf_getnote(data, at, &note, &name, &description))) {
		const unsigned char *bytes = data->d_buf;

		if (note.n_type != NT_GNU_BUILD_ID || note.n_descsz > BUILD_ID_MAX ||
		    note.n_namesz != 4 || memcmp(bytes + name, "GNU", 4) != 0)
			continue;
		symbols->build_id[0] = 0;
		for (size_t i = 0; i < note.n_descsz; i++)
			text_append(symbols->build_id, sizeof(symbols->build_id), "%02x",
				    bytes[description + i]);
	}
}

/* Returns whether the file has a full symbol table. */
static bool read_elf(struct symbols *symbols, Elf *elf, bool debug_file)
{
	bool full = false;
	GElf_Phdr segment;
	GElf_Shdr header;

	for (int i = 0; !debug_file && gelf_getphdr(elf, i, &segment); i++)
		if (segment.p_type == PT_LOAD)
			*list_add(NULL, &symbols->segments) = segment;
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		if (!gelf_getshdr(section, &header))
			continue;
		if (header.sh_type == SHT_SYMTAB || header.sh_type == SHT_DYNSYM)
			read_table(symbols, elf, section, header.sh_link);
		else if (header.sh_type == SHT_NOTE && !debug_file)
			read_build_id(symbols, section);
		full |= header.sh_type == SHT_SYMTAB;
	}
	return full;
}

/* Opening a device or a FIFO can have effects, so the path is held and checked first. */
static int open_regular(const char *path)
{
	int held = open(path, O_PATH | O_CLOEXEC), fd = -1;
	struct stat file;
	char self[32];

	if (held < 0)
		return -1;
	snprintf(self, sizeof(self), "/proc/self/fd/%d", held);
	if (!fstat(held, &file) && S_ISREG(file.st_mode))
		fd = open(self, O_RDONLY | O_CLOEXEC);
	close(held);
	return fd;
}

static bool read_file(struct symbols *symbols, const char *path, bool debug_file)
{
	int fd = open_regular(path);

	if (fd < 0)
		return false;

	Elf *elf = elf_begin(fd, ELF_C_READ, NULL);
	bool full = elf && read_elf(symbols, elf, debug_file);

	elf_end(elf);
	close(fd);
	return full;
}

/* Of aliases, the one with the fewest leading underscores comes last, and is the one found. */
static int by_address(const void *left, const void *right)
{
	const struct symbol *a = left, *b = right;

	if (a->address != b->address)
		return COMPARE(a->address, b->address);
	return COMPARE(strspn(b->name, "_"), strspn(a->name, "_"));
}

struct symbols *symbols_load(const char *path, const char *root)
{
	struct symbols *symbols = xcalloc(1, sizeof(*symbols));
	const char *roots[] = { root, "" };
	char debug[PATH_MAX];

	elf_version(EV_CURRENT);

	bool full = read_file(symbols, path, false);

	for (size_t i = 0; !full && symbols->build_id[0] && i < COUNT_OF(roots); i++) {
		snprintf(debug, sizeof(debug), "%s/usr/lib/debug/.build-id/%.2s/%s.debug", roots[i],
			 symbols->build_id, symbols->build_id + 2);
		full = read_file(symbols, debug, true);
	}
	list_sort(&symbols->table, by_address);
	return symbols;
}

void symbols_free(struct symbols *symbols)
{
	free(symbols->segments.v);
	free(symbols->table.v);
	arena_free(&symbols->names);
	free(symbols);
}

/* The last symbol that starts at or before it, if it reaches that far. */
static const char *find_address(const struct symbols *symbols, uint64_t address)
{
	size_t low = 0, high = symbols->table.n;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (symbols->table.v[middle].address <= address)
			low = middle + 1;
		else
			high = middle;
	}
	if (!low)
		return NULL;

	const struct symbol *symbol = &symbols->table.v[low - 1];

	return address - symbol->address < symbol->size ? symbol->name : NULL;
}

/* The segments say at which address of the symbol table a part of the file is. */
const char *symbols_find(const struct symbols *symbols, uint64_t file_offset)
{
	list_each(segment, &symbols->segments)
		if (file_offset - segment->p_offset < segment->p_filesz)
			return find_address(symbols,
					    file_offset - segment->p_offset + segment->p_vaddr);
	return NULL;
}
