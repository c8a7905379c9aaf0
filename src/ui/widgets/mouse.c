#include "ui/widgets/mouse.h"

void mouse_button(struct buttons *buttons, const struct pen *pen, int start, int key)
{
	struct box box = { .y = pen->y, .x = start, .height = 1, .width = pen->x - start };

	if (buttons->n < COUNT_OF(buttons->v))
		buttons->v[buttons->n++] = (struct button){ .box = box, .key = key };
}

int mouse_key_at(const struct buttons *buttons, int y, int x)
{
	for (size_t i = 0; i < buttons->n; i++)
		if (box_has(buttons->v[i].box, y, x))
			return buttons->v[i].key;
	return ERR;
}
