#include "ui/widgets/tab_bar.h"

#include <assert.h>

#include "ui/keymap.h"

#define UNTITLED_WIDTH 2

/* What a title adds to a tab. Without it, a tab that has no key goes by its first letter. */
static int title_width(const struct tab *tab)
{
	return text_width(tab->title) + (tab->key ? 1 : -1);
}

struct tab_layout tab_bar_layout(const struct tab *tabs, int count, int current, int room)
{
	assert(current >= 0 && current < count);

	struct tab_layout layout = { current, current,
				     count * UNTITLED_WIDTH + title_width(&tabs[current]) };

	for (int before = NONE; layout.width != before;) {
		before = layout.width;
		if (layout.last + 1 < count &&
		    layout.width + title_width(&tabs[layout.last + 1]) <= room)
			layout.width += title_width(&tabs[++layout.last]);
		if (layout.first && layout.width + title_width(&tabs[layout.first - 1]) <= room)
			layout.width += title_width(&tabs[--layout.first]);
	}
	return layout;
}

void tab_bar_draw(const struct tab *tabs, int count, int current, int room, struct buttons *buttons,
		  struct pen *pen)
{
	struct tab_layout layout = tab_bar_layout(tabs, count, current, room);
	const char *gap = layout.width + count <= room ? " " : "";

	for (int i = 0; i < count; i++) {
		const struct tab *tab = &tabs[i];
		enum role role = i == current ? ROLE_TAB : ROLE_PLAIN;
		int start = pen->x;

		if (i < layout.first || i > layout.last)
			pen_printf(pen, ROLE_FAINT, " %c%s", tab->key ? tab->key : *tab->title,
				   gap);
		else if (tab->key)
			pen_printf(pen, role, " %c %s%s", tab->key, tab->title, gap);
		else
			pen_printf(pen, role, " %s%s", tab->title, gap);
		mouse_button(buttons, pen, start, TAB_KEY(tab->view));
	}
}
