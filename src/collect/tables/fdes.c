#include "collect/tables/fdes.h"

#include <dwarf.h>
#include <elfutils/libdw.h>

#include "base/map.h"
#include "collect/symbols/symbol_table.h"

/* libdw splits .eh_frame into entries, but leaves their addresses encoded. */
struct frame_section {
	Elf_Data *data;
	uint64_t address; /* of its first byte */
	size_t word;	  /* the size of a pointer */
	bool is_debug;
};

/* Of a common entry, what its FDEs need. */
struct common_entry {
	uint8_t encoding;
	uint32_t program_bytes;
	bool has_data; /* their instructions come after a length, and so many bytes of data */
};

/* 0 for the encodings that no linker uses here. */
static size_t size_of_encoded(const struct frame_section *section, uint8_t encoding)
{
	switch (encoding & 7) {
	case DW_EH_PE_absptr:
		return section->word;
	case DW_EH_PE_udata4:
		return 4;
	case DW_EH_PE_udata8:
		return 8;
	default:
		return 0;
	}
}

static uint64_t decode(const struct frame_section *section, const uint8_t *at, uint8_t encoding)
{
	size_t size = size_of_encoded(section, encoding);
	uint64_t value = 0;

	memcpy(&value, at, size);
	if (size == 4 && encoding & DW_EH_PE_signed)
		value = (uint64_t)(int64_t)(int32_t)value;
	if ((encoding & 0x70) == DW_EH_PE_pcrel)
		value += section->address + (uint64_t)(at - (const uint8_t *)section->data->d_buf);
	return value;
}

/* The letters of the augmentation say what its data holds, and R is the encoding. */
static uint8_t encoding_of(const struct frame_section *section, const Dwarf_CIE *cie)
{
	size_t at = 0;

	for (const char *letter = cie->augmentation;
	     *letter && cie->augmentation_data && at < cie->augmentation_data_size; letter++) {
		if (*letter == 'R')
			return cie->augmentation_data[at];
		if (*letter == 'P')
			at += size_of_encoded(section, cie->augmentation_data[at]);
		at += *letter == 'P' || *letter == 'L';
	}
	return DW_EH_PE_absptr;
}

/* A file with no section headers still has a segment that points to it. */
static struct frame_section find_by_segment(const struct elf_file *file, struct frame_section found)
{
	list_each(index, &file->segments) {
		struct frame_section head = { NULL, index->p_vaddr, found.word };

		if (index->p_type != PT_GNU_EH_FRAME ||
		    !(head.data = elf_getdata_rawchunk(file->elf, (int64_t)index->p_offset, 12,
						       ELF_T_BYTE)))
			continue;

		const uint8_t *bytes = head.data->d_buf;

		found.address = decode(&head, bytes + 4, bytes[1]);

		const GElf_Phdr *segment = elf_file_segment(file, found.address);
		uint64_t into = segment ? found.address - segment->p_vaddr : 0;

		if (segment)
			found.data =
				elf_getdata_rawchunk(file->elf, (int64_t)(segment->p_offset + into),
						     segment->p_filesz - into, ELF_T_BYTE);
		break;
	}
	return found;
}

static struct frame_section find_section(const struct elf_file *file)
{
	GElf_Shdr header = { 0 };
	struct frame_section found = { .data = elf_file_section(file, ".eh_frame", &header),
				       .word = gelf_getclass(file->elf) == ELFCLASS64 ? 8 : 4 };

	found.address = header.sh_addr;
	return found.data ? found : find_by_segment(file, found);
}

static uint64_t hash_program(const Dwarf_FDE *fde, const uint8_t *at, bool has_data)
{
	uint64_t hash = fde->CIE_pointer + 1;

	if (has_data && at < fde->end && *at < 0x80)
		at += MIN(1 + *at, fde->end - at);
	for (; at < fde->end; at++)
		hash = (hash ^ hash >> 29) * 0x9e3779b97f4a7c15 + *at;
	return hash;
}

static void add_fde(fde_list *fdes, const struct frame_section *section, const Dwarf_FDE *fde,
		    const struct common_entry *common)
{
	size_t size = common ? size_of_encoded(section, common->encoding) : 0;

	if (!size || fde->end - fde->start < 2 * (ptrdiff_t)size)
		return;

	uint64_t length = decode(section, fde->start + size, common->encoding & 0x0f);

	if (length && length <= INT32_MAX)
		*list_add(NULL, fdes) = (struct fde){
			.address = decode(section, fde->start, common->encoding),
			.program = hash_program(fde, fde->start + 2 * size, common->has_data) * 2 +
				   section->is_debug,
			.is_debug = section->is_debug,
			.size = (uint32_t)length,
			.program_bytes = common->program_bytes + (uint32_t)(fde->end - fde->start),
		};
}

static int lowest_first(const void *left, const void *right)
{
	const struct fde *a = left, *b = right;

	return a->address != b->address ? COMPARE(a->address, b->address)
					: COMPARE(a->is_debug, b->is_debug);
}

/*
 * On x86 glibc ends the entry of clone just before its system call, where no one rule holds for
 * both parent and child. That is where all the time of starting a thread or a program is spent.
 */
static void add_clone_tails(fde_list *fdes, const struct elf_file *file)
{
	/* syscall; test %rax,%rax; jl, and then jz and ret. */
	static const uint8_t start[] = { 0x0f, 0x05, 0x48, 0x85, 0xc0, 0x7c };
	enum { TAIL = 10 };
	uint8_t code[sizeof(start)];

	for (size_t i = 1; file->header.e_machine == EM_X86_64 && i < fdes->n; i++) {
		struct fde *fde = &fdes->v[i - 1];
		uint64_t end = fde->address + fde->size;

		if (fdes->v[i].address - end == TAIL &&
		    elf_file_read_code(file, end, code, sizeof(code)) &&
		    !memcmp(code, start, sizeof(start)))
			fde->size += fde->clone_tail = TAIL;
	}
}

static void read_section(fde_list *fdes, const struct elf_file *file,
			 const struct frame_section *section)
{
	struct map commons = MAP_OF(Dwarf_Off, struct common_entry);
	Dwarf_CFI_Entry entry;

	for (Dwarf_Off at = 0, next; section->data && fdes->n < SYMBOL_TABLE_FUNCTIONS_MAX / 2 &&
				     !dwarf_next_cfi(file->header.e_ident, section->data,
						     !section->is_debug, at, &next, &entry);
	     at = next) {
		if (dwarf_cfi_cie_p(&entry))
			*(struct common_entry *)map_get(&commons, &at) =
				(struct common_entry){ encoding_of(section, &entry.cie),
						       (uint32_t)(next - at),
						       entry.cie.augmentation[0] == 'z' };
		else
			add_fde(fdes, section, &entry.fde,
				map_find(&commons, &entry.fde.CIE_pointer));
	}
	map_clear(&commons);
}

fde_list fdes_read(const struct elf_file *file, const struct elf_file *debug)
{
	struct frame_section section = find_section(file);
	fde_list fdes = { 0 };
	uint64_t offset, covered = 0;
	GElf_Shdr header;

	read_section(&fdes, file, &section);
	if (debug) {
		Elf_Data *data = elf_file_section(debug, ".debug_frame", &header);

		data = data ? data : elf_file_section(debug, ".zdebug_frame", &header);
		read_section(&fdes, file, &(struct frame_section){ data, 0, section.word, true });
	}
	list_sort(&fdes, lowest_first);
	list_keep(fde, &fdes,
		  fde->address && fde->address >= covered &&
			  elf_file_offset(file, fde->address, &offset) &&
			  (covered = fde->address + fde->size) > fde->address);
	add_clone_tails(&fdes, file);
	return fdes;
}
