#include "ui/widgets/key_bar.h"

#include "ui/keymap.h"

/* The key that a label of the function bar stands for. */
static int key_named(const char *name, int length)
{
	static const struct {
		const char *name;
		int key;
	} keys[] = { { "Enter", '\r' },	    { "Esc", CONTROL('[') }, { "End", KEY_END },
		     { "PgDn", KEY_NPAGE }, { "PgUp", KEY_PPAGE },   { "Space", ' ' } };

	if (length == 2 && name[0] == 'F')
		return KEY_F(name[1] - '0');
	for (size_t i = 0; length > 1 && i < COUNT_OF(keys); i++)
		if (!strncmp(name, keys[i].name, (size_t)length))
			return keys[i].key;
	return name[0];
}

/* Of a pair like "+/-", the second has its own character, and the first has all the rest. */
void key_bar_draw(struct buttons *buttons, struct pen pen, const char *keys)
{
	for (const char *end; (end = strstr(keys, "  ")) && end - keys < pen.end - pen.x;
	     keys = end + 2) {
		int length = (int)strcspn(keys, " "), start = pen.x;

		pen_printf(&pen, ROLE_KEY, " %.*s", length, keys);
		if (length == 3 && keys[1] == '/')
			mouse_button(buttons, &pen, pen.x - 1, keys[2]);
		pen_printf(&pen, ROLE_PLAIN, "%.*s ", (int)(end - keys) - length, keys + length);
		mouse_button(buttons, &pen, start, key_named(keys, length));
	}
}
