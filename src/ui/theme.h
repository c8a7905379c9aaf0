/* Drawing names roles; a theme says what they look like. */
#pragma once

#include <curses.h>

#include "model/values.h"

enum role {
	ROLE_PLAIN,
	ROLE_FAINT,
	ROLE_WARNING,
	ROLE_NOTICE,
	ROLE_TITLE,
	ROLE_TAB,
	ROLE_HEADING,
	ROLE_SORTED,
	ROLE_SELECTED,
	ROLE_KEY,
	ROLE_USER,
	ROLE_GUEST,
	ROLE_KERNEL,
	ROLE_SOFTIRQ,
	ROLE_UNSEEN,
	ROLE_COOL,
	ROLE_WARM,
	ROLE_HOT,
	ROLE_COUNT
};

/* For a terminal with 256 colours, and for one with 8. -1 is the terminal's own. */
struct colour {
	short rich, plain;
};

struct look {
	struct colour foreground, background;
	attr_t attributes;
};

struct theme {
	struct look looks[ROLE_COUNT];
	attr_t applied[ROLE_COUNT];
};

struct builtin_theme {
	const char *name, *text;
};

extern const struct builtin_theme builtin_themes[]; /* made from themes/; the last has no name */

bool theme_parse(struct theme *theme, const char *path, const char *text, struct error *error);
/* A file, or by name the user's own, a built-in or an installed one. */
bool theme_load(struct theme *theme, const char *name, struct error *error);
name_list theme_names(struct arena *arena);			  /* with a NULL past the end */
void theme_apply(struct theme *theme, bool no_color);		  /* once curses has started */
bool theme_has_colour(const struct theme *theme, enum role role); /* of its own, as it is applied */
