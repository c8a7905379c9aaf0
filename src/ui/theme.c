#include "ui/theme.h"

#include <ctype.h>
#include <glob.h>
#include <unistd.h>

#include "base/ini_file.h"
#include "base/parse.h"
#include "base/text.h"

#define SUFFIX ".theme"

static const char *const role_names[] = { "plain", "faint",   "warning", "notice",   "title",
					  "tab",   "heading", "sorted",	 "selected", "key",
					  "user",  "guest",   "kernel",	 "softirq",  "unseen",
					  "cool",  "warm",    "hot",	 NULL };

/* The colours come first, in curses' order after "default". */
static const char *const words[] = { "default", "black",   "red",     "green",	   "yellow",
				     "blue",	"magenta", "cyan",    "white",	   "on",
				     "bold",	"dim",	   "reverse", "underline", NULL };
#define WORD_ON 9

static const struct look unchanged = { { -1, -1 }, { -1, -1 }, A_NORMAL };

/* Of xterm's 256, the first 16 are the eight twice over; then come a cube of 6, and 24 greys. */
static short nearest_plain(int colour)
{
	int cube = colour - 16, red = cube / 36, green = cube / 6 % 6, blue = cube % 6;
	int half = (MAX(red, MAX(green, blue)) + 1) / 2;

	if (colour < 16 || colour >= 232)
		return (short)(colour < 16 ? colour % 8 : colour < 244 ? COLOR_BLACK : COLOR_WHITE);
	return (short)(half ? (red >= half) + 2 * (green >= half) + 4 * (blue >= half)
			    : COLOR_BLACK);
}

/* NUMBER, or NUMBER/NAME with the colour to use where there are only eight. */
static bool parse_numbered(struct colour *colour, char *word, struct error *error)
{
	const char *names[WORD_ON + 1] = { 0 }, *number = strsep(&word, "/");
	long rich;
	int plain = 0;

	memcpy(names, words, WORD_ON * sizeof(names[0]));
	if (!parse_integer(number, 0, 255, &rich, error) ||
	    (word && !parse_choice(word, names, "colour", &plain, error)))
		return false;
	*colour = (struct colour){ (short)rich,
				   (short)(word ? plain - 1 : nearest_plain((int)rich)) };
	return true;
}

/* Words in any order: a colour, styles, and after "on" the background's colour. */
static bool parse_look(struct look *look, const char *value, struct error *error)
{
	static const attr_t attributes[] = { A_BOLD, A_DIM, A_REVERSE, A_UNDERLINE };
	struct colour *colour = &look->foreground;
	char copy[256], *rest;
	int index;

	*look = unchanged;
	text_copy(copy, sizeof(copy), value);
	for (char *word = strtok_r(copy, " \t,", &rest); word;
	     word = strtok_r(NULL, " \t,", &rest)) {
		if (isdigit((unsigned char)*word)) {
			if (!parse_numbered(colour, word, error))
				return false;
		} else if (!parse_choice(word, words, "colour or style", &index, error)) {
			text_append(error->text, sizeof(error->text), ", or 0 to 255");
			return false;
		} else if (index == WORD_ON) {
			colour = &look->background;
		} else if (index > WORD_ON) {
			look->attributes |= attributes[index - WORD_ON - 1];
		} else {
			*colour = (struct colour){ (short)(index - 1), (short)(index - 1) };
		}
	}
	return true;
}

/* Under [theme], a name that is no role is allowed. */
static bool take_entry(void *theme, const char *section, const char *name, const char *value,
		       struct error *error)
{
	int role;
	bool known = parse_choice(name, role_names, "role", &role, error);

	return known ? parse_look(&((struct theme *)theme)->looks[role], value, error)
		     : !strcmp(section, "theme");
}

/* A role that is left out looks as in monochrome, so that a selection always shows. */
bool theme_parse(struct theme *theme, const char *path, const char *text, struct error *error)
{
	for (const struct builtin_theme *base = builtin_themes; base->name; base++)
		if (!strcmp(base->name, "monochrome"))
			ini_file_parse(base->name, base->text, take_entry, theme, error);
	return ini_file_parse(path, text, take_entry, theme, error);
}

/* The first of each name wins. */
static void add_names(name_list *names, const char *folder, struct arena *arena)
{
	glob_t found = { 0 };

	glob(arena_printf(arena, "%s/*" SUFFIX, folder), 0, NULL, &found);
	for (size_t i = 0; i < found.gl_pathc; i++) {
		char *name = arena_strdup(arena, basename(found.gl_pathv[i]));
		bool known = false;

		name[strlen(name) - strlen(SUFFIX)] = 0;
		list_each(other, names)
			known |= !strcasecmp(*other, name);
		if (!known)
			*list_add(arena, names) = name;
	}
	globfree(&found);
}

name_list theme_names(struct arena *arena)
{
	name_list names = { 0 };
	char folder[PATH_MAX];

	for (const struct builtin_theme *theme = builtin_themes; theme->name; theme++)
		*list_add(arena, &names) = theme->name;
	if (ini_file_place("themes", folder))
		add_names(&names, folder, arena);
	add_names(&names, THEMES_DIR, arena);
	*list_add(arena, &names) = NULL;
	names.n--;
	return names;
}

static bool load_file(struct theme *theme, const char *path, struct error *error)
{
	char text[INI_FILE_MAX];

	return ini_file_read(path, text, error) && theme_parse(theme, path, text, error);
}

static bool load_named(struct theme *theme, const char *name, struct arena *arena,
		       struct error *error)
{
	char path[PATH_MAX];

	if (ini_file_place(arena_printf(arena, "themes/%s" SUFFIX, name), path) &&
	    !access(path, F_OK))
		return load_file(theme, path, error);
	for (const struct builtin_theme *builtin = builtin_themes; builtin->name; builtin++)
		if (!strcmp(builtin->name, name))
			return theme_parse(theme, name, builtin->text, error);
	return load_file(theme, arena_printf(arena, THEMES_DIR "/%s" SUFFIX, name), error);
}

static const char *our_spelling(const char *name)
{
	static const char *const aliases[][2] = { { "default", "dark" },
						  { "mono", "monochrome" },
						  { "colorblind", "colour-blind" },
						  { "colourblind", "colour-blind" },
						  { "color-blind", "colour-blind" },
						  { "contrast", "high-contrast" } };

	for (size_t i = 0; i < COUNT_OF(aliases); i++)
		if (!strcasecmp(name, aliases[i][0]))
			return aliases[i][1];
	return name;
}

bool theme_load(struct theme *theme, const char *name, struct error *error)
{
	struct arena arena = { 0 };
	name_list names = theme_names(&arena);
	int index;
	bool ok = parse_choice(name, names.v, "theme", &index, error) ||
		  parse_choice(our_spelling(name), names.v, "theme", &index, error);

	if (ok)
		ok = load_named(theme, names.v[index], &arena, error);
	else if (strpbrk(name, "./") || !access(name, F_OK))
		ok = load_file(theme, name, error);
	else
		text_append(error->text, sizeof(error->text), ", or give a file");
	arena_free(&arena);
	return ok;
}

static short for_terminal(struct colour colour)
{
	/* A terminal with millions numbers them another way. */
	return (short)(colour.rich < COLORS && COLORS <= 256 && (COLORS == 256 || colour.rich < 16)
			       ? colour.rich
			       : colour.plain);
}

bool theme_has_colour(const struct theme *theme, enum role role)
{
	return theme->applied[role] & A_COLOR && theme->looks[role].foreground.rich >= 0;
}

/* Without colours, a role that has a background is shown in reverse. */
void theme_apply(struct theme *theme, bool no_color)
{
	const char *variable = getenv("NO_COLOR");
	bool colours = !no_color && !(variable && *variable) && has_colors() &&
		       start_color() == OK && use_default_colors() == OK;

	for (int role = 0; role < ROLE_COUNT; role++) {
		const struct look *look = &theme->looks[role];

		theme->applied[role] = look->attributes;
		if (colours && init_pair((short)(role + 1), for_terminal(look->foreground),
					 for_terminal(look->background)) == OK)
			theme->applied[role] |= (attr_t)COLOR_PAIR(role + 1);
		else if (look->background.rich >= 0)
			theme->applied[role] |= A_REVERSE;
	}
	bkgdset(' ' | (theme->applied[ROLE_PLAIN] & A_COLOR));
}
