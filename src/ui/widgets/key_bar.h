/* The function bar at the foot of a screen. A click on a label is its action. */
#pragma once

#include "ui/keymap.h"
#include "ui/widgets/mouse.h"

struct key_bar {
	struct binding v[48]; /* with the labels that hold now */
	size_t n;
};

/* Adds those of the actions that the keymap has, and the bar has not. They end with DO_NOTHING. */
void key_bar_add(struct key_bar *bar, const struct keymap *keymap, const enum action_id *actions);
/* Those that do not fit are left out, but never the last. */
void key_bar_draw(const struct key_bar *bar, struct buttons *buttons, struct pen pen);

#define ACTIONS(...) ((const enum action_id[]){ __VA_ARGS__, DO_NOTHING })
