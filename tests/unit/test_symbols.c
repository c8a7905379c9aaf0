/* What the symbolizer makes of ELF files and perf maps, and what is taken from it. */
#include <sys/mman.h>
#include <unistd.h>

#include "base/file.h"
#include "collect/stacks/user_memory.h"
#include "collect/symbols/perf_map.h"
#include "collect/symbols/symbolizer.h"
#include "unit.h"

#define PROGRAM_MAX (4 << 20)

static int file_of(const char *data, size_t size)
{
	int fd = memfd_create("input", 0);

	assert_true(file_write_all(fd, data, size));
	return fd;
}

static const char *name_at(const struct symbol_table *symbol_table, uint64_t offset)
{
	const struct function_extent *function = symbol_table_find(symbol_table, offset);

	return function && function->name ? symbol_table->names.v + function->name : "";
}

static bool has_function(const struct symbol_table *symbol_table, const char *name)
{
	list_each(function, &symbol_table->functions)
		if (!strcmp(name_at(symbol_table, function->start), name))
			return true;
	return false;
}

/* Of the workload program with some bytes changed, as it arrives from the symbolizer. */
static struct symbol_table symbol_table_of_copy(const char *original, long size,
						struct random *random, int changes)
{
	int fd = file_of(original, (size_t)size), passed = file_of("", 0);
	struct symbol_table symbol_table = { 0 };

	while (changes--) {
		/* The headers are at the two ends. */
		long at = changes % 2 ? random_below(random, 800)
				      : size - 1 - random_below(random, 2500);

		assert_int_equal(pwrite(fd, &(char){ (char)random_below(random, 256) }, 1, at), 1);
	}
	symbolizer_symbol_table(&symbol_table, fd, true, NULL, 0);
	assert_true(symbol_table_write(&symbol_table, passed));
	symbol_table_free(&symbol_table);
	assert_true(symbol_table_read(&symbol_table, passed));
	for (size_t i = 1; i < symbol_table.rows.n; i++)
		assert_true(symbol_table.rows.v[i - 1].offset < symbol_table.rows.v[i].offset);
	close(passed);
	close(fd);
	return symbol_table;
}

TEST(damaged_elf_files_do_no_harm)
{
	char *original = xcalloc(PROGRAM_MAX, 1);
	long size = file_read(original, PROGRAM_MAX, "tests/workloads/load");
	struct random random = random_seeded(9);
	int still_named = 0;

	for (int round = 0; round < 200; round++) {
		struct symbol_table symbol_table =
			symbol_table_of_copy(original, size, &random, round ? 40 : 0);

		assert_true(round ||
			    (has_function(&symbol_table, "seventy") && symbol_table.rows.n > 100));
		still_named += has_function(&symbol_table, "seventy");
		symbol_table_free(&symbol_table);
	}
	assert_in_range(still_named, 2, 199); /* so the damage reached what is read */
	free(original);
}

static const struct unwind_rule *rule_at(const struct symbol_table *symbol_table, uint64_t offset)
{
	const struct unwind_row *row = &symbol_table->rows.v[symbol_table->rows.n - 1];

	while (row->offset > offset)
		row--;
	return &symbol_table->rules.v[row->rule];
}

TEST(a_program_with_no_section_headers_has_the_same_rules)
{
	char *program = xcalloc(PROGRAM_MAX, 1);
	long size = file_read(program, PROGRAM_MAX, "tests/workloads/load");
	struct symbol_table whole = symbol_table_of_copy(program, size, NULL, 0);
	Elf64_Ehdr *header = (void *)program;

	header->e_shoff = header->e_shnum = header->e_shstrndx = 0;

	struct symbol_table bare = symbol_table_of_copy(program, size, NULL, 0);

	/* Only the stubs of the PLT are found by their sections. */
	assert_true(bare.functions.n > 100);
	list_each(function, &bare.functions) {
		const struct unwind_rule *rule =
			rule_at(&whole, function->start + function->size / 2);

		if (!rule->extra)
			assert_memory_equal(rule_at(&bare, function->start + function->size / 2),
					    rule, sizeof(*rule));
	}
	symbol_table_free(&whole);
	symbol_table_free(&bare);
	free(program);
}

TEST(the_later_line_of_a_perf_map_wins_and_bad_lines_are_passed_over)
{
	static const char map[] = "1000 100 old\n"
				  "0x1080 0x100 new name with spaces \r\n"
				  "\n nonsense\n3000 0 empty\nffffffffffffffff 10 wraps\n"
				  "4000 10 _ZN3jit4CodeEv\n"
				  "5000 10 still being writ";
	int fd = file_of(map, sizeof(map) - 1);
	struct symbol_table symbol_table = { 0 };

	perf_map_read(&symbol_table, fd, NULL, 0);
	assert_int_equal(symbol_table.functions.n, 2);
	assert_string_equal(name_at(&symbol_table, 0x1000), "");
	assert_string_equal(name_at(&symbol_table, 0x117f), "new name with spaces");
	assert_string_equal(name_at(&symbol_table, 0x1180), "");
	assert_string_equal(name_at(&symbol_table, 0x4000), "jit::Code");
	symbol_table_free(&symbol_table);
	close(fd);
}

TEST(a_symbol_table_that_points_outside_itself_is_refused)
{
	struct unwind_row row = { 0, 1 };
	struct unwind_rule rule = { 0 };
	struct function_extent function = { .size = 1, .name = 4 };
	struct symbol_table wrong[] = { { .rows = { &row, 1 }, .rules = { &rule, 1 } },
					{ .functions = { &function, 1 }, .names = { "\0ab", 4 } },
					{ .names = { "\0ab", 3 } } };

	for (size_t i = 0; i < COUNT_OF(wrong); i++) {
		int fd = file_of("", 0);
		struct symbol_table symbol_table = { 0 };

		assert_true(symbol_table_write(&wrong[i], fd));
		assert_false(symbol_table_read(&symbol_table, fd));
		close(fd);
	}
}

TEST(user_memory_is_read_only_where_the_deadlock_is_fixed)
{
	static const struct {
		const char *release, *version;
		bool safe;
	} kernels[] = {
		{ "6.1.35", "#1 SMP", false },
		{ "6.1.36", "#1 SMP", true },
		{ "6.1.0-9-amd64", "#1 SMP PREEMPT_DYNAMIC Debian 6.1.27-1 (2023-05-08)", false },
		{ "6.1.0-18-amd64", "#1 SMP PREEMPT_DYNAMIC Debian 6.1.76-1 (2024-02-01)", true },
		{ "6.2.0-39-generic", "#40-Ubuntu SMP", false },
		{ "6.3.9", "", false },
		{ "6.3.10-arch1", "", true },
		{ "6.4-rc1", "", true },
		{ "7.0", "", true },
		{ "", "", false },
	};

	for (size_t i = 0; i < COUNT_OF(kernels); i++)
		assert_int_equal(user_memory_is_safe(kernels[i].release, kernels[i].version,
						     &(struct error){ "" }),
				 kernels[i].safe);
}
