/* Themes and ELF files. */
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "collect/symbols/symbols.h"
#include "ui/theme.h"
#include "unit.h"

TEST(a_theme_of_format_1_opens_and_a_fault_is_named_by_line)
{
	struct theme theme;
	struct error error;
	const struct look *heading = &theme.looks[ROLE_HEADING], *user = &theme.looks[ROLE_USER];

	assert_true(theme_load(&theme, TOP_SRCDIR "/tests/fixtures/format-1.theme", &error));
	assert_true(heading->foreground.rich == COLOR_BLACK &&
		    heading->background.rich == COLOR_GREEN);
	assert_true(theme_parse(
		&theme, "t",
		"\xef\xbb\xbf[Roles]\r\n\r\nhot=red\r\n  USER =  Blue  BOLD # mine\r\n", &error));
	assert_true(user->foreground.rich == COLOR_BLUE && user->attributes == A_BOLD);
	assert_true(theme.looks[ROLE_SELECTED].attributes == A_REVERSE);
	assert_false(theme_parse(&theme, "t", "[roles]\nuser = mauve\n", &error));
	assert_contains(error.text, "t, line 2");
	assert_contains(error.text, "magenta");
	assert_false(theme_parse(&theme, "t", "[theme]\nformat = 2\n", &error));
	assert_contains(error.text, "format 2");
}

TEST(numbered_colours_degrade_to_eight)
{
	struct theme theme;
	struct error error;

	assert_true(theme_parse(&theme, "t", "user = 196 on 21\nhot = 208/Magenta on 255\nwarm = 9",
				&error));
	assert_true(theme.looks[ROLE_USER].foreground.plain == COLOR_RED &&
		    theme.looks[ROLE_USER].background.plain == COLOR_BLUE);
	assert_true(theme.looks[ROLE_HOT].foreground.rich == 208 &&
		    theme.looks[ROLE_HOT].foreground.plain == COLOR_MAGENTA);
	assert_true(theme.looks[ROLE_HOT].background.plain == COLOR_WHITE &&
		    theme.looks[ROLE_WARM].foreground.plain == COLOR_RED);
	assert_false(theme_parse(&theme, "t", "user = 256", &error));
	for (const struct builtin_theme *each = builtin_themes; each->name; each++) {
		assert_true(theme_parse(&theme, each->name, each->text, &error));
		assert_int_equal(theme.looks[ROLE_PLAIN].background.rich, -1);
	}
}

/* Writes a copy of the workload program with some bytes changed, and counts the names in it. */
static int names_in_copy(const char *original, long size, struct random *random, int changes)
{
	int fd = memfd_create("elf", 0), found = 0;
	char path[32];

	assert_int_equal(write(fd, original, (size_t)size), size);
	while (changes--) {
		/* The headers are at the two ends. */
		long at = changes % 2 ? random_below(random, 800)
				      : size - 1 - random_below(random, 2500);

		assert_int_equal(pwrite(fd, &(char){ (char)random_below(random, 256) }, 1, at), 1);
	}
	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);

	struct symbols *symbols = symbols_load(path, "");

	for (uint64_t offset = 0; offset < 65536; offset += 8) {
		const char *name = symbols_find(symbols, offset);

		found += name && !strcmp(name, "seventy");
	}
	symbols_free(symbols);
	close(fd);
	return found;
}

TEST(damaged_elf_files_do_no_harm)
{
	char *original = xcalloc(4 << 20, 1);
	long size = file_read(original, 4 << 20, "tests/workloads/load");
	struct random random = random_seeded(9);
	int still_named = 0;

	assert_true(names_in_copy(original, size, &random, 0) > 0);
	for (int round = 0; round < 200; round++)
		still_named += names_in_copy(original, size, &random, 40) > 0;
	assert_in_range(still_named, 1, 199); /* so the damage reached what is read */
	free(original);
}
