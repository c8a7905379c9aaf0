#include "collect/symbols/symbols.h"

#include <lzma.h>

#include "collect/symbols/demangle.h"
#include "collect/symbols/plt.h"
#include "model/stacks/functions.h"

#define MINI_DEBUG_MAX (64 << 20) /* unpacked */

static void read_table(symbol_list *symbols, Elf *elf, Elf_Scn *section, size_t strings)
{
	Elf_Data *data = elf_getdata(section, NULL);
	GElf_Sym symbol;

	for (int i = 0;
	     data && symbols->n < SYMBOL_TABLE_FUNCTIONS_MAX / 2 && gelf_getsym(data, i, &symbol);
	     i++) {
		int type = GELF_ST_TYPE(symbol.st_info);
		/* Code that is written by hand often has no type, and no size. */
		bool code = type == STT_FUNC || type == STT_GNU_IFUNC || type == STT_NOTYPE;
		const char *name = code && symbol.st_shndx != SHN_UNDEF
					   ? elf_strptr(elf, strings, symbol.st_name)
					   : NULL;
		bool local = GELF_ST_BIND(symbol.st_info) == STB_LOCAL;
		GElf_Shdr home = { 0 };

		/* Assemblers and annotators mark places with such names. */
		if (!name || !*name || symbol.st_size > UINT32_MAX ||
		    (type == STT_NOTYPE && strchr("$.", *name)))
			continue;
		if (!symbol.st_size)
			gelf_getshdr(elf_getscn(elf, symbol.st_shndx), &home);
		*list_add(NULL, symbols) = (struct symbol){
			symbol.st_value,
			symbol.st_size,
			name,
			local,
			type == STT_NOTYPE && local,
			.reach = home.sh_flags & SHF_EXECINSTR ? home.sh_addr + home.sh_size : 0,
			.is_resolver = type == STT_GNU_IFUNC
		};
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
	if (a->is_exact != b->is_exact || a->is_label != b->is_label)
		return COMPARE(b->is_exact - b->is_label, a->is_exact - a->is_label);
	if (!a->size != !b->size || a->local != b->local)
		return !a->size != !b->size ? COMPARE(b->size, a->size)
					    : COMPARE(a->local, b->local);
	if (strspn(a->name, "_") != strspn(b->name, "_"))
		return COMPARE(strspn(a->name, "_"), strspn(b->name, "_"));
	return strlen(a->name) != strlen(b->name) ? COMPARE(strlen(a->name), strlen(b->name))
						  : strcmp(a->name, b->name);
}

static int by_address_alone(const void *a, const void *b)
{
	return COMPARE(((const struct symbol *)a)->address, ((const struct symbol *)b)->address);
}

/* The symbols are in order. */
static void add_stubs(symbol_list *symbols, const struct elf_file *file, struct arena *names)
{
	stub_list stubs = plt_stubs(file);
	size_t count = symbols->n;

	list_each(stub, &stubs) {
		const struct symbol *resolver =
			stub->name || !count
				? NULL
				: bsearch(&(struct symbol){ stub->resolver }, symbols->v, count,
					  sizeof(*resolver), by_address_alone);

		while (resolver && resolver > symbols->v &&
		       resolver[-1].address == resolver->address)
			resolver--;

		const char *name = resolver ? resolver->name : stub->name;
		char *plain = name ? demangle_name(name) : NULL;

		if (name)
			*list_add(NULL, symbols) =
				(struct symbol){ stub->address, stub->size,
						 arena_printf(names, "%.4000s@plt",
							      plain ? plain : name),
						 .is_exact = true };
		free(plain);
	}
	free(stubs.v);
}

static void add_go_functions(symbol_list *symbols, const struct go_table *go)
{
	for (uint64_t place = 0; place < go->count; place++) {
		struct go_function function = go_table_function(go, place);

		if (function.end - function.address <= UINT32_MAX)
			*list_add(NULL, symbols) =
				(struct symbol){ function.address, function.end - function.address,
						 function.name, .is_exact = true };
	}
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
		if (last->name || !symbol.name || symbol.is_label || offset <= last->start)
			return;
		last->size = (uint32_t)(offset - last->start);
	}

	/* What follows an @ is its version. */
	size_t length = symbol.name ? strnlen(symbol.name, FUNCTION_NAME_MAX + 1) : 0;
	const char *version =
		length && !symbol.is_exact ? memchr(symbol.name + 1, '@', length - 1) : NULL;
	uint32_t name = symbol_table_add_name(symbol_table, symbol.name,
					      version ? (size_t)(version - symbol.name) : length);

	*list_add(NULL, &symbol_table->functions) =
		(struct function_extent){ offset, symbol.address, (uint32_t)symbol.size, name };
}

/* One with no size reaches to the next symbol or entry, within its section. */
static struct symbol with_size(const symbol_list *symbols, size_t place, uint64_t limit)
{
	struct symbol symbol = symbols->v[place];

	/* Of several at one address the first is taken, so the others need none. */
	if (symbol.size || (place && symbols->v[place - 1].address == symbol.address))
		return symbol;
	while (place < symbols->n && symbols->v[place].address == symbol.address)
		place++;
	limit = MIN(MIN(limit, symbol.reach),
		    place < symbols->n ? symbols->v[place].address : limit);
	if (limit > symbol.address)
		symbol.size = MIN(limit - symbol.address, UINT32_MAX);
	return symbol;
}

/* Goes through both in order. A symbol with no size takes that of an entry that it begins. */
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
			else
				symbol = with_size(symbols, next, fde->address);
			add_function(symbol_table, file, symbol);
		}
		add_function(symbol_table, file, (struct symbol){ fde->address, fde->size });
	}
	for (; next < symbols->n; next++)
		add_function(symbol_table, file, with_size(symbols, next, UINT64_MAX));
}

struct symbol_set symbols_open(const struct elf_file *file, const struct elf_file *debug,
			       const struct go_table *go)
{
	struct symbol_set symbols = { 0 };

	symbols.mini = debug ? NULL : open_mini_debug(file, &symbols.mini_image);
	read_tables(&symbols.list, file->elf);
	read_tables(&symbols.list, debug ? debug->elf : symbols.mini);
	if (file->header.e_machine == EM_X86_64)
		name_jump_targets(&symbols.list, file);
	if (go)
		add_go_functions(&symbols.list, go);
	return symbols;
}

void symbols_close(struct symbol_set *symbols)
{
	elf_end(symbols->mini);
	free(symbols->mini_image);
	free(symbols->list.v);
}

void symbols_read(struct symbol_table *symbol_table, const struct elf_file *file,
		  const fde_list *fdes, const struct elf_file *debug, const struct go_table *go)
{
	struct symbol_set symbols = symbols_open(file, debug, go);
	struct arena names = { 0 };

	list_sort(&symbols.list, by_address);
	add_stubs(&symbols.list, file, &names);
	elf_file_release_pages(file);
	list_sort(&symbols.list, by_address);
	add_functions(symbol_table, file, &symbols.list, fdes);
	arena_free(&names);
	symbols_close(&symbols);
}
