#include "screen.h"

#include <assert.h>

#include "report/tasks/columns.h"
#include "ui/intake.h"
#include "ui/keys.h"
#include "ui/screen.h"

/* Each view and what opens from it, with every table of the IPI view, and the cells of its map. */
#define TOUR "1\r\rHc2\r3vvvvvi45\r6v7\rRf\rc8\riv=9\r9\rvv\rvvv\r="
/* Then each grouping, with a group opened and its details, stacks and waits. A % stands for F5. */
#define GROUPS "1G\r\rS81GK\rG\r=%\r\rS81G%\r\rS81kMG"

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
	for (const char *key = TOUR GROUPS "a" TOUR GROUPS; ui->shown && *key; key++) {
		keys_take(ui, *key == '%' ? KEY_F(5) : *key);
		screen_draw(ui);
	}
	for (struct message *request; (request = queue_pop(&ui->port->requests));)
		message_drop(request);
	ui_close(ui);
}
