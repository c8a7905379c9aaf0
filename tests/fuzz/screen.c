#include "screen.h"

#include <assert.h>

#include "report/tasks/columns.h"
#include "ui/intake.h"
#include "ui/keys.h"
#include "ui/screen.h"

/* Each view and what opens from it, with every table of the IPI view, and the cells of its map. */
#define TOUR "1\r\rHc2\r3vvvvvi45\r6v7\rRf\rc8\riv=9\r9\rvv\rvvv\r="

struct ui *screen_begin(size_t seed)
{
	static const int sizes[][2] = { { 24, 80 }, { 50, 200 }, { 8, 36 } };
	static SCREEN *screen;
	static struct port port;
	struct presentation presentation = { .origin = ORIGIN_REPLAY,
					     .listing = { .filter.uid = NONE,
							  .sort = column_place(COLUMN_CPU) },
					     .theme = "dark" };
	struct error error;
	struct ui *ui = ui_new(&presentation, &error);

	if (!screen) {
		FILE *nowhere = fopen("/dev/null", "r+");

		screen = newterm("xterm", nowhere, nowhere);
		assert(screen && queue_init(&port.requests, &error));
	}
	resize_term(sizes[seed % COUNT_OF(sizes)][0], sizes[seed % COUNT_OF(sizes)][1]);
	ui->port = &port;
	return ui;
}

void screen_take(struct ui *ui, struct message *message)
{
	intake_message(ui, message);
	if (message->type == MSG_FRAME)
		screen_draw(ui);
}

void screen_end(struct ui *ui)
{
	for (const char *key = TOUR "a" TOUR; ui->shown && *key; key++) {
		keys_take(ui, *key);
		screen_draw(ui);
	}
	for (struct message *request; (request = queue_pop(&ui->port->requests));)
		message_drop(request);
	ui_close(ui);
}
