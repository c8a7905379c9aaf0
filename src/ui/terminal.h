/* Takes the terminal, and gives it back as it was. */
#pragma once

#include "base/text.h"

/* `notice` gets a sentence if TERM had to be replaced. */
bool terminal_open(bool mouse, struct sentence *notice, struct error *error);
void terminal_close(void);
bool terminal_is_gone(short events); /* that poll() gave for its input */
void terminal_resize(void);
void terminal_suspend(void); /* returns when we are continued */
/* Between these two, another program may use it. */
void terminal_lend(void);
void terminal_reclaim(void);

/* Only the static build has any, for machines with no terminfo. The last has no name. */
extern const struct builtin_terminal {
	const char *name, *entry;
} builtin_terminals[] __attribute__((weak));
