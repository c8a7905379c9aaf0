#include "screen.h"

#include <assert.h>

#include "report/tasks/columns.h"
#include "ui/diff/draw.h"
#include "ui/diff/keys.h"
#include "ui/intake.h"
#include "ui/keys.h"
#include "ui/screen.h"
#include "ui/widgets/timeline.h"

/* Each view and what opens from it, with every table of the IPI view, and the cells of its map. */
#define TOUR "1\r\rHc2\r3vvvvvi45\r6v\r<<>\r\r6S6=7\rRf\rc8\riv=9\r9\rvv\rvvv\r=0\r0="
/* Then each grouping, with a group opened and its details, stacks and waits. A % stands for F5. */
#define GROUPS "1G\r\rS81GK\rG\r=%\r\rS81G%\r\rS81kMG"

static struct port port;

static void open_terminal(size_t seed)
{
	static const int sizes[][2] = { { 24, 80 }, { 50, 200 }, { 8, 36 } };
	static SCREEN *screen;
	struct error error;

	if (!screen) {
		FILE *nowhere = fopen("/dev/null", "r+");

		screen = newterm("xterm", nowhere, nowhere);
		assert(screen && queue_init(&port.requests, &error));
	}
	resize_term(sizes[seed % COUNT_OF(sizes)][0], sizes[seed % COUNT_OF(sizes)][1]);
}

struct ui *screen_begin(size_t seed)
{
	struct presentation presentation = { .origin = ORIGIN_REPLAY,
					     .stacks_of = NONE,
					     .listing = { .filter.uid = NONE,
							  .sort = column_place(COLUMN_CPU) },
					     .theme = "dark" };
	struct error error;
	struct ui *ui = ui_new(&presentation, &error);

	open_terminal(seed);
	ui->port = &port;
	return ui;
}

void screen_draw_timeline(const struct timeline *timeline, size_t seed)
{
	static const struct theme plain;

	timeline_draw((struct box){ &plain, 0, 0, 1 + (int)(seed % 3), COLS }, timeline,
		      &(struct status){ .at = 0.5 });
}

void screen_tour_diff(const struct diff *diff, size_t seed)
{
	struct diff_screen screen = { 0 };

	open_terminal(seed);
	diff_screen_open(&screen, diff);
	for (const char *key = "1\rn\rRnn/a\rn=31/a\r\r"; *key; key++) {
		diff_screen_key(&screen, *key);
		diff_screen_draw(&screen);
	}
	diff_screen_close(&screen);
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
