/* Places on the screen where a click is a key: the tabs and the function bar. */
#pragma once

#include "ui/widgets/draw.h"

struct button {
	struct box box;
	int key;
};

/* As they were last drawn. */
struct buttons {
	struct button v[64];
	size_t n;
};

/* From `start` to where the pen stands, a click is that key. */
void mouse_button(struct buttons *buttons, const struct pen *pen, int start, int key);
int mouse_key_at(const struct buttons *buttons, int y, int x); /* or ERR */
