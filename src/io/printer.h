/* The front end for scripts: text or JSON Lines on a stream. */
#pragma once

#include <stdio.h>

#include "feed/queue.h"
#include "feed/recent.h"
#include "report/presentation.h"

struct printer {
	FILE *out; /* NULL to print nothing but notes, which go to stderr */
	bool json;
	const struct presentation *presentation;
	bool only_firings; /* of the frames, it prints only those in which a trigger fires */
	struct message *header, *frame;
	struct recent recent;
	int failure; /* errno of the first write that failed */
};

/* Writes and flushes one message. False once the output is gone. */
bool printer_take(struct printer *printer, struct message *message);
/* Takes messages until MSG_END, or until the output is gone. */
void printer_run(struct printer *printer, struct port *port);
/* A reader that has left is no error. */
bool printer_finish(struct printer *printer, struct error *error);
