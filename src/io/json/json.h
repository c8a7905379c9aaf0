/* Messages as JSON Lines, format 1. docs/json.md is the reference. */
#pragma once

#include <stdio.h>

#include "feed/message.h"
#include "model/filter.h"

/* Whole lines, with no flush; nothing for a message with no JSON form. `filter` may be NULL. */
void json_write(FILE *out, const struct message *message, const struct task_filter *filter);
/* The same in memory, which the caller frees. */
char *json_text(const struct message *message, const struct task_filter *filter, size_t *size);
/* Lines of JSON, with the same values, and with an escape for all that a terminal must not get. */
void json_write_for_terminal(FILE *out, const char *lines);

/* One line, or NULL with what is wrong. Of a header of a newer format, only that and `version`. */
struct message *json_read(const char *line, size_t length, struct error *error);
/* `request` keeps its id, if that could be read, also when this fails. */
bool json_read_request(const char *line, size_t length, struct message *request,
		       struct error *error);
