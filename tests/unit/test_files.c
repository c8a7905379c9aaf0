/* Themes, and the form of file that they share with the config. */
#include "base/ini_file.h"
#include "base/text.h"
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

static bool join_entry(void *context, const char *section, const char *name, const char *value,
		       struct error *error)
{
	text_append(context, 100, "<%s|%s|%s>", section, name, value);
	return true;
}

TEST(no_break_spaces_are_spaces_around_a_value_and_named_inside_one)
{
	struct theme theme;
	struct error error;
	char seen[100] = "";

	assert_true(ini_file_parse("t",
				   "\u00a0[\u00a0part]\u00a0\n\u00a0\n\u00a0# none\n"
				   "\u00a0 one\u00a0=\u00a0 \u00a01\u00a0\n"
				   "two:\u00a0/a\u00a0b#c\u00a0# mine\nthree =\u00a0",
				   join_entry, seen, &error));
	assert_string_equal(seen, "<part|one|1><part|two|/a\u00a0b#c><part|three|>");
	assert_false(theme_parse(&theme, "t", "user = blue\u00a0bold\n", &error));
	assert_contains(error.text, "t, line 1: the value has a no-break space");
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
