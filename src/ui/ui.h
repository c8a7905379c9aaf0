/* The front end for people. */
#pragma once

#include <limits.h>

#include "feed/queue.h"
#include "report/presentation.h"

/* Writes the config, and gives its path in `place`. */
typedef bool ui_saver(void *context, const struct presentation *presentation, int source,
		      const struct settings *settings, char place[PATH_MAX], struct error *error);

bool ui_possible(bool input_is_data); /* there is a terminal that can show it */
bool ui_check_theme(const char *name, struct error *error);
void ui_block_signals(void); /* before any thread starts */
/* Without the terminal, as the fuzzer wants it. ui_open() takes that too. */
struct ui *ui_new(const struct presentation *presentation, struct error *error);
struct ui *ui_open(const struct presentation *presentation, ui_saver *save, void *context,
		   struct error *error);
void ui_run(struct ui *ui, struct port *port);
void ui_close(struct ui *ui);
void ui_rescue(void); /* gives the terminal back without waiting for it; safe in a handler */
