/* The tables and lines of the Spans view. */
#pragma once

#include "report/sheet.h"

void span_report_write(struct sheet *sheet, const span_list *spans);

struct table span_report_spans(const span_list *spans);
struct line span_report_heading(const struct span *span); /* its name and its times, in short */
struct table span_report_tasks(const struct span *span);
struct table span_report_slowest(const struct span *span);
/* Losses, calls in flight, and all that should be known before believing the figures. */
const char *span_report_notes(const struct span *span, struct arena *arena);
struct line span_report_counter(const struct span_counter *counter);
bool span_report_counts_time(const struct span_counter *counter);
