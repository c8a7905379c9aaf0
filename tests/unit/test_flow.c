/* The rules that are worked out from instructions, against those that a compiler has written. */
#include <dlfcn.h>
#include <fcntl.h>
#include <gnu/libc-version.h>
#include <unistd.h>
#include <zstd.h>

#include "collect/symbols/symbols.h"
#include "collect/tables/instructions.h"
#include "collect/tables/unwind_table.h"
#include "unit.h"

struct agreement {
	size_t compared, unknown, wrong;
};

static const struct unwind_rule *rule_at(const struct symbol_table *table, uint64_t offset,
					 size_t *row)
{
	while (*row + 1 < table->rows.n && table->rows.v[*row + 1].offset <= offset)
		++*row;
	return &table->rules.v[table->rows.v[*row].rule];
}

/* A compiler goes on naming a register's place on the stack after it has taken it back. */
static bool is_elsewhere(struct kept_register ours, struct kept_register theirs)
{
	return ours.how == KEPT_AT_CFA && theirs.how == KEPT_AT_CFA && ours.offset != theirs.offset;
}

/* With two bases, only the places of the registers can be compared. */
static void compare(struct agreement *sum, const struct unwind_rule *ours,
		    const struct unwind_rule *theirs)
{
	if (theirs->kind != RULE_PLAIN || theirs->extra || ours->kind == RULE_END)
		return;
	sum->compared++;
	sum->unknown += ours->kind == RULE_NONE;
	sum->wrong += ours->kind != RULE_NONE &&
		      (ours->kind != RULE_PLAIN ||
		       (ours->base == theirs->base && ours->offset != theirs->offset) ||
		       is_elsewhere(ours->return_address, theirs->return_address) ||
		       is_elsewhere(ours->frame_pointer, theirs->frame_pointer));
}

/* At each call, as a stack's frames are but for the first. The file keeps only what it exports. */
static struct agreement hold_against_dwarf(const char *path)
{
	struct symbol_table ours = { 0 }, theirs = { 0 };
	struct agreement sum = { 0 };
	size_t our_row = 0, their_row = 0, size;
	struct elf_file file;
	int fd = open(path, O_RDONLY);

	assert_true(elf_file_open(&file, fd));

	fde_list fdes = fdes_read(&file, NULL), none = { 0 };

	symbols_read(&theirs, &file, &fdes, NULL, NULL);
	unwind_table_make(&theirs, &file, &fdes, NULL, NULL);
	symbols_read(&ours, &file, &none, NULL, NULL);
	unwind_table_make(&ours, &file, &none, NULL, NULL);
	list_each(function, &theirs.functions) {
		const uint8_t *bytes = elf_file_bytes(&file, function->address, &size);
		instruction_list code = { 0 };

		instructions_decode(&code, bytes, MIN(size, function->size), function->address);
		list_each(call, &code) {
			uint64_t offset = function->start + (call->address - function->address);

			if (call->flow == FLOW_CALL)
				compare(&sum, rule_at(&ours, offset, &our_row),
					rule_at(&theirs, offset, &their_row));
		}
		free(code.v);
	}
	symbol_table_free(&ours);
	symbol_table_free(&theirs);
	free(fdes.v);
	elf_file_close(&file);
	close(fd);
	return sum;
}

TEST(rules_from_instructions_are_those_of_the_compiler_or_none)
{
	const void *functions[] = { gnu_get_libc_version, dwarf_begin, ZSTD_compress };
	Dl_info library;

	assert_true(instructions_prepare());
	for (size_t i = 0; i < COUNT_OF(functions); i++) {
		assert_true(dladdr(functions[i], &library));

		struct agreement sum = hold_against_dwarf(library.dli_fname);

		if (sum.compared < 1000 || sum.wrong || sum.unknown > sum.compared / 20)
			fail_msg("%s: of %zu calls, %zu have a wrong rule and %zu none",
				 library.dli_fname, sum.compared, sum.wrong, sum.unknown);
	}
}
