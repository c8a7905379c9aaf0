#include "collect/symbols/symbols.h"

#include <lzma.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include "model/stacks/functions.h"

#define MINI_DEBUG_MAX (64 << 20) /* unpacked */
#define CHECKED_BYTES_MAX (8LL << 30)

/* The name is its Elf's. */
struct symbol {
	uint64_t address, size;
	const char *name;
	bool local;
};

typedef LIST(struct symbol) symbol_list;

static void read_table(symbol_list *symbols, Elf *elf, Elf_Scn *section, size_t strings)
{
	Elf_Data *data = elf_getdata(section, NULL);
	GElf_Sym symbol;

	for (int i = 0;
	     data && symbols->n < SYMBOL_TABLE_FUNCTIONS_MAX / 2 && gelf_getsym(data, i, &symbol);
	     i++) {
		int type = GELF_ST_TYPE(symbol.st_info);
		/* Code that is written by hand often has no type, and no size. */
		bool code = type == STT_FUNC || type == STT_GNU_IFUNC ||
			    (type == STT_NOTYPE && GELF_ST_BIND(symbol.st_info) == STB_GLOBAL);
		const char *name = code && symbol.st_shndx != SHN_UNDEF
					   ? elf_strptr(elf, strings, symbol.st_name)
					   : NULL;

		if (name && *name && symbol.st_size <= UINT32_MAX)
			*list_add(NULL, symbols) =
				(struct symbol){ symbol.st_value, symbol.st_size, name,
						 GELF_ST_BIND(symbol.st_info) == STB_LOCAL };
	}
}

static void read_tables(symbol_list *symbols, Elf *elf)
{
	GElf_Shdr header;

	for (Elf_Scn *section = NULL; elf && (section = elf_nextscn(elf, section));)
		if (gelf_getshdr(section, &header) &&
		    (header.sh_type == SHT_SYMTAB || header.sh_type == SHT_DYNSYM))
			read_table(symbols, elf, section, header.sh_link);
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

static bool open_debug_file(struct elf_file *debug, int fd, const struct elf_identity *wanted)
{
	if (!elf_file_open(debug, fd))
		return false;

	struct elf_identity found = elf_file_identity(debug);

	if (!found.stripped && (wanted->build_id[0] && found.build_id[0]
					? !strcmp(found.build_id, wanted->build_id)
					: wanted->link[0] && has_crc(fd, wanted->crc)))
		return true;
	elf_file_close(debug);
	return false;
}

/* Fedora and its kin pack the local symbols into the file itself. The caller frees `image`. */
static Elf *open_mini_debug(const struct elf_file *file, uint8_t **image)
{
	Elf_Data *packed = elf_file_section(file, ".gnu_debugdata", &(GElf_Shdr){ 0 });
	size_t read = 0, size = 0;

	if (!packed)
		return NULL;
	*image = xcalloc(MINI_DEBUG_MAX, 1);
	if (lzma_stream_buffer_decode(&(uint64_t){ 256 << 20 }, 0, NULL, packed->d_buf, &read,
				      packed->d_size, *image, &size, MINI_DEBUG_MAX) != LZMA_OK)
		return NULL;
	return elf_memory((char *)*image, size);
}

/* On x86 an entry of the vDSO can be one jump to a function that has no symbol of its own. */
static void name_jump_targets(symbol_list *symbols, const struct elf_file *file)
{
	enum { JUMP = 0xe9, JUMP_SIZE = 5, ENDBR_SIZE = 4 };

	for (size_t i = 0, count = symbols->n; i < count; i++) {
		struct symbol entry = symbols->v[i];
		uint64_t end = entry.address + entry.size;
		uint8_t code[JUMP_SIZE];
		int32_t distance;

		if (strncmp(entry.name, "__vdso_", 7) != 0 ||
		    (entry.size != JUMP_SIZE && entry.size != ENDBR_SIZE + JUMP_SIZE) ||
		    !elf_file_read_code(file, end - JUMP_SIZE, code, JUMP_SIZE) || code[0] != JUMP)
			continue;
		memcpy(&distance, code + 1, sizeof(distance));
		*list_add(NULL, symbols) =
			(struct symbol){ end + (uint64_t)distance, 0, entry.name + 7, true };
	}
}

/* Of aliases, the one that programs would call comes first. */
static int by_address(const void *left, const void *right)
{
	const struct symbol *a = left, *b = right;

	if (a->address != b->address)
		return COMPARE(a->address, b->address);
	if (!a->size != !b->size || a->local != b->local)
		return !a->size != !b->size ? COMPARE(b->size, a->size)
					    : COMPARE(a->local, b->local);
	if (strspn(a->name, "_") != strspn(b->name, "_"))
		return COMPARE(strspn(a->name, "_"), strspn(b->name, "_"));
	return strlen(a->name) != strlen(b->name) ? COMPARE(strlen(a->name), strlen(b->name))
						  : strcmp(a->name, b->name);
}

/* One that begins inside the function before it is a label, an alias or a part of that. */
static void add_function(struct symbol_table *symbol_table, const struct elf_file *file,
			 struct symbol symbol)
{
	struct function_extent *last =
		symbol_table->functions.n
			? &symbol_table->functions.v[symbol_table->functions.n - 1]
			: NULL;
	uint64_t offset;

	if (!symbol.size || !elf_file_offset(file, symbol.address, &offset))
		return;
	if (last && offset < last->start + last->size) {
		if (last->name || !symbol.name || offset <= last->start)
			return;
		last->size = (uint32_t)(offset - last->start);
	}

	/* What follows an @ is its version. */
	size_t length = symbol.name ? strnlen(symbol.name, FUNCTION_NAME_MAX + 1) : 0;
	const char *version = length ? memchr(symbol.name + 1, '@', length - 1) : NULL;
	uint32_t name = symbol_table_add_name(symbol_table, symbol.name,
					      version ? (size_t)(version - symbol.name) : length);

	*list_add(NULL, &symbol_table->functions) =
		(struct function_extent){ offset, symbol.address, (uint32_t)symbol.size, name };
}

/* Goes through both in order. A symbol with no size takes that of the entry that it lies in. */
static void add_functions(struct symbol_table *symbol_table, const struct elf_file *file,
			  const symbol_list *symbols, const fde_list *fdes)
{
	size_t next = 0;

	list_each(fde, fdes) {
		uint64_t end = fde->address + fde->size;

		for (; next < symbols->n && symbols->v[next].address <= fde->address + 1; next++) {
			struct symbol symbol = symbols->v[next];

			/* The entry of sigreturn begins a byte early. */
			if (!symbol.size && symbol.address >= fde->address)
				symbol.size = end - symbol.address;
			add_function(symbol_table, file, symbol);
		}
		add_function(symbol_table, file, (struct symbol){ fde->address, fde->size });
	}
	for (; next < symbols->n; next++)
		add_function(symbol_table, file, symbols->v[next]);
}

void symbols_read(struct symbol_table *symbol_table, const struct elf_file *file,
		  const fde_list *fdes, const int *debug_fds, size_t debug_count)
{
	struct elf_identity identity = elf_file_identity(file);
	symbol_list symbols = { 0 };
	struct elf_file debug;
	uint8_t *image = NULL;
	bool has_debug = false;

	for (size_t i = 0; i < debug_count && !has_debug; i++)
		has_debug = open_debug_file(&debug, debug_fds[i], &identity);

	Elf *mini = has_debug ? NULL : open_mini_debug(file, &image);

	read_tables(&symbols, file->elf);
	read_tables(&symbols, has_debug ? debug.elf : mini);
	if (file->header.e_machine == EM_X86_64)
		name_jump_targets(&symbols, file);
	list_sort(&symbols, by_address);
	add_functions(symbol_table, file, &symbols, fdes);
	if (has_debug)
		elf_file_close(&debug);
	elf_end(mini);
	free(image);
	free(symbols.v);
}
