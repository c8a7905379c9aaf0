/* The tables and sentences of the Memory view, and its part of a COMMAND's summary. */
#pragma once

#include "model/summary.h"
#include "report/resources/rows.h"

struct table growth_report_table(const struct frame *frame);
struct table stall_report_table(const struct frame *frame);
const char *growth_report_headline(const struct frame *frame, struct arena *arena);
/* Of the process that has lost most time; NULL if none has lost any. */
const char *stall_report_headline(const struct frame *frame, struct arena *arena);
const char *kill_in_words(const struct oom_kill *kill, struct arena *arena);
struct line memory_report_losses(const struct frame *frame); /* or nothing */
void memory_report_summary(struct sheet *sheet, const struct summary *summary);
