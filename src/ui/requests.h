/* What the screen asks of the feed. Nothing waits for an answer: replies.h takes those later. */
#pragma once

#include "ui/state.h"

/* `undo` says how to take it back. It is NULL for a request that is nothing to tell about. */
void requests_send(struct ui *ui, struct request request, const char *undo);

/* `hz` is NONE to keep the rate. */
void requests_source(struct ui *ui, int name, int hz, bool force, const char *undo);
void requests_stream(struct ui *ui, bool on, unsigned kinds, const char *undo);
/* For a view: turns the stream on if it is off, and off again unless the user has taken it over. */
void requests_borrow_stream(struct ui *ui, bool needed);
/* `instrument` is the SETTING() that turns it on. */
bool requests_gathers(const struct ui *ui, size_t instrument);
void requests_gather(struct ui *ui, size_t instrument, bool on, const char *undo);
/* Has that kind gathered, and those that the run began with, and no other. */
void requests_stacks(struct ui *ui, int of, const char *undo);
void requests_ipi_filter(struct ui *ui, const char *from, const char *to, unsigned reasons);
bool requests_clear_ipi_filter(struct ui *ui); /* false if there was none */
struct line requests_ipi_filter_in_words(const struct settings *settings); /* as it is typed */

/* After each drawing: tells the feed of a new selection, of new filters, and of sleepers to list.
 */
void requests_follow_user(struct ui *ui);

/* Ctrl-Z. The first stops the sampling, and the second, at its reply, the process. */
void requests_suspend(struct ui *ui);
void requests_stop_process(struct ui *ui);
