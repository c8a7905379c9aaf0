/* The tables and lines of a span's slow calls, and of one of them. */
#pragma once

#include "report/findings/calls.h"
#include "report/sheet.h"

/* Each takes a picture that lasts as long as the table. */
struct table call_report_causes(const struct call_picture *picture);
struct table call_report_functions(const struct call_picture *picture);
struct table call_report_calls(const struct call_picture *picture);
bool call_report_has_functions(const struct call_picture *picture); /* that are worth their room */

/* Why some calls or all have no account, or nothing. */
struct line call_report_unexplained(const struct span *span);
struct line call_report_title(const struct slow_call *call);
/* A character for each of `width` equal parts of the call, by what most of that part went on. */
void call_report_timeline(const struct slow_call *call, char *out, size_t width);
struct line call_report_legend(const struct slow_call *call);
const char *call_report_stack(const struct slow_call *call, struct arena *arena);

void call_report_write(struct sheet *sheet, const struct span *span);
