#include "ui/widgets/key_bar.h"

#include <assert.h>

static bool has_action(const struct key_bar *bar, enum action_id action)
{
	for (size_t i = 0; i < bar->n; i++)
		if (bar->v[i].action == action)
			return true;
	return false;
}

void key_bar_add(struct key_bar *bar, const struct keymap *keymap, const enum action_id *actions)
{
	for (; *actions; actions++) {
		const struct binding *binding = keymap_find(keymap, ACTION_KEY(*actions));

		if (!binding || has_action(bar, *actions))
			continue;
		assert(binding->label && bar->n < COUNT_OF(bar->v));
		bar->v[bar->n++] = *binding;
	}
}

/* Two that share a label are drawn as in "+/- Hz". `second` is NULL for one alone. */
static int width_of(const struct binding *first, const struct binding *second)
{
	return text_width(key_in_words(first->keys[0]).s) + text_width(first->label) + 3 +
	       (second ? 1 + text_width(key_in_words(second->keys[0]).s) : 0);
}

/* For a click, the second has its own key, and the first has all the rest. */
static void draw_item(struct buttons *buttons, struct pen *pen, const struct binding *first,
		      const struct binding *second)
{
	int start = pen->x;

	pen_printf(pen, ROLE_KEY, " %s%s", key_in_words(first->keys[0]).s, second ? "/" : "");
	if (second) {
		int own_start = pen->x;

		pen_text(pen, ROLE_KEY, key_in_words(second->keys[0]).s);
		mouse_button(buttons, pen, own_start, ACTION_KEY(second->action));
	}
	pen_printf(pen, ROLE_PLAIN, " %s ", first->label);
	mouse_button(buttons, pen, start, ACTION_KEY(first->action));
}

void key_bar_draw(const struct key_bar *bar, struct buttons *buttons, struct pen pen)
{
	assert(bar->n);

	const struct binding *last = &bar->v[bar->n - 1];

	for (const struct binding *item = bar->v; item < last; item++) {
		const struct binding *second =
			item + 1 < last && !strcmp(item->label, item[1].label) ? item + 1 : NULL;

		if (pen.x + width_of(item, second) + width_of(last, NULL) > pen.end)
			break;
		draw_item(buttons, &pen, item, second);
		item += second != NULL;
	}
	draw_item(buttons, &pen, last, NULL);
}
