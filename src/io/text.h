/* Messages as plain text. */
#pragma once

#include <stdio.h>

#include "feed/recent.h"
#include "report/presentation.h"

/* `header` is that of the run that the message belongs to. Only the Why view needs `recent`. */
void text_write(FILE *out, const struct message *message, const struct header *header,
		const struct recent *recent, const struct presentation *presentation);
void text_write_check(FILE *out, const struct header *header);
void text_write_error(const char *text); /* on stderr */
/* The same for the collector's own thread, which does not wait for a reader that has stalled. */
void text_write_note(const char *text);
void text_write_firing(const struct firing *firing); /* as such a note */
