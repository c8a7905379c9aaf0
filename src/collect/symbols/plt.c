#include "collect/symbols/plt.h"

#define STUBS_MAX (1 << 20)
#define STUB_SIZE 16

/* Fills `slots` with what the dynamic linker puts at each address of the GOT. */
static void read_relocations(struct map *slots, const struct elf_file *file, Elf_Scn *section,
			     const GElf_Shdr *header)
{
	Elf_Scn *table = elf_getscn(file->elf, header->sh_link);
	Elf_Data *data = elf_getdata(section, NULL), *symbols = elf_getdata(table, NULL);
	GElf_Shdr of_symbols = { 0 };
	GElf_Rela relocation;
	GElf_Sym symbol;

	gelf_getshdr(table, &of_symbols);
	for (int i = 0; data && slots->count < STUBS_MAX && gelf_getrela(data, i, &relocation);
	     i++) {
		uint64_t type = GELF_R_TYPE(relocation.r_info);
		struct plt_stub stub = { .resolver = (uint64_t)relocation.r_addend };

		if (type == R_X86_64_JUMP_SLOT || type == R_X86_64_GLOB_DAT ||
		    type == R_AARCH64_JUMP_SLOT) {
			if (gelf_getsym(symbols, (int)GELF_R_SYM(relocation.r_info), &symbol))
				stub.name =
					elf_strptr(file->elf, of_symbols.sh_link, symbol.st_name);
		} else if (type != R_X86_64_IRELATIVE && type != R_AARCH64_IRELATIVE) {
			continue;
		}
		*(struct plt_stub *)map_get(slots, &relocation.r_offset) = stub;
	}
}

/* Each returns the address of the word that the code at `at` jumps through, or 0. */
static uint64_t slot_on_x86(const uint8_t *at, uint64_t address)
{
	int32_t distance;

	memcpy(&distance, at + 2, sizeof(distance));
	return at[0] == 0xff && at[1] == 0x25 ? address + 6 + (uint64_t)distance : 0;
}

/* adrp x16, PAGE; ldr x17, [x16, OFFSET] */
static uint64_t slot_on_arm64(const uint8_t *at, uint64_t address)
{
	uint32_t words[2];

	memcpy(words, at, sizeof(words));
	if ((words[0] & 0x9f00001f) != 0x90000010 || (words[1] & 0xffc003ff) != 0xf9400211)
		return 0;

	int64_t pages = (int64_t)((int32_t)(words[0] << 8) >> 13) * 4 + (words[0] >> 29 & 3);

	return (address & ~0xfffULL) + (uint64_t)(pages * 4096) + (words[1] >> 10 & 0xfff) * 8UL;
}

/* A landing pad or a prefix may come before the jump. A stub reaches as far as the next. */
static void read_section(stub_list *stubs, const struct elf_file *file, const struct map *slots,
			 const GElf_Shdr *header)
{
	bool x86 = file->header.e_machine == EM_X86_64;
	size_t size, first = stubs->n;
	const uint8_t *bytes = elf_file_bytes(file, header->sh_addr, &size);

	size = MIN(size, header->sh_size);
	for (size_t at = 0; at + (x86 ? 6 : 8) <= size && stubs->n < STUBS_MAX; at += x86 ? 1 : 4) {
		uint64_t slot =
			(x86 ? slot_on_x86 : slot_on_arm64)(bytes + at, header->sh_addr + at);
		const struct plt_stub *known = map_find(slots, &slot);
		uint64_t start = header->sh_addr + at / 8 * 8;

		if (!known)
			continue;
		if (stubs->n > first)
			stubs->v[stubs->n - 1].size = start - stubs->v[stubs->n - 1].address;
		*list_add(NULL, stubs) =
			(struct plt_stub){ start, MIN(STUB_SIZE, size - at / 8 * 8), known->name,
					   known->resolver };
	}
}

stub_list plt_stubs(const struct elf_file *file)
{
	struct map slots = MAP_OF(uint64_t, struct plt_stub);
	stub_list stubs = { 0 };
	const char *name;
	GElf_Shdr header;

	for (Elf_Scn *section = NULL; (section = elf_file_next(file, section, &header, &name));)
		if (header.sh_type == SHT_RELA && header.sh_flags & SHF_ALLOC)
			read_relocations(&slots, file, section, &header);
	for (Elf_Scn *section = NULL; (section = elf_file_next(file, section, &header, &name));)
		if (!strncmp(name, ".plt", 4) || !strcmp(name, ".iplt"))
			read_section(&stubs, file, &slots, &header);
	map_clear(&slots);
	return stubs;
}
