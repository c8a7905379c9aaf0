#include "ui/widgets/draw.h"

#include <stdarg.h>

struct box box_take(struct box *box, int lines)
{
	struct box part = *box;

	part.height = CLAMP(lines, 0, box->height);
	box->y += part.height;
	box->height -= part.height;
	return part;
}

struct box box_take_left(struct box *box, int columns)
{
	struct box part = *box;

	part.width = CLAMP(columns, 0, box->width);
	box->x += part.width;
	box->width -= part.width;
	return part;
}

struct pen box_line(struct box *box)
{
	struct box line = box_take(box, 1);

	return (struct pen){ line.theme, line.y, line.x, line.x + (line.height ? line.width : 0) };
}

int box_paragraph(struct box *box, enum role role, int lines, const char *lead, const char *text)
{
	int indent = text_width(lead), needed = 0;
	char line[CELL_SIZE];

	for (; *text; needed++) {
		const char *rest = text;

		text = text_wrap(line, sizeof(line), text, MIN(box->width - indent, CELL_SIZE - 64),
				 needed < lines - 1);
		if (needed < lines) {
			struct pen pen = box_line(box);

			/* The last line gets all the rest, so that the pen marks what is cut. */
			pen_printf(&pen, role, "%*s%s", indent, needed ? "" : lead,
				   needed == lines - 1 || !box->height ? rest : line);
		}
	}
	return needed;
}

bool box_has(struct box box, int y, int x)
{
	return y >= box.y && y < box.y + box.height && x >= box.x && x < box.x + box.width;
}

void pen_text(struct pen *pen, enum role role, const char *text)
{
	char safe[2048];
	int width = text_fit_words(safe, sizeof(safe), text, pen->end - pen->x);

	if (width <= 0)
		return;
	attrset((int)pen->theme->applied[role]);
	mvaddstr(pen->y, pen->x, safe);
	pen->x += width;
}

void pen_printf(struct pen *pen, enum role role, const char *format, ...)
{
	char text[1024];
	va_list args;

	va_start(args, format);
	text_format(text, sizeof(text), format, args);
	va_end(args);
	pen_text(pen, role, text);
}

/* With spaces, up to that column of the screen. */
void pen_fill(struct pen *pen, enum role role, int until)
{
	until = MIN(until, pen->end);
	if (until <= pen->x)
		return;
	mvhline(pen->y, pen->x, ' ' | pen->theme->applied[role], until - pen->x);
	pen->x = until;
}

void pen_right(struct pen *pen, enum role role, const char *text)
{
	int start = pen->end - text_width(text) - 1;

	if (start <= pen->x)
		return;
	pen->x = start;
	pen_text(pen, role, text);
}
