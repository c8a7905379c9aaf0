/* The table and lines of the Waits view. */
#pragma once

#include "model/summary.h"
#include "report/sheet.h"
#include "report/findings/waits.h"

struct table wait_report_table(const struct wait_picture *picture);
/* "wall 4.00s = running 800ms + ...", or its shares if that is too wide; empty with no wall time.
 */
struct line wait_report_wall(const struct wait_picture *picture, int width);
/* The delays, which it must have, and the worst. `frame`, unless NULL, gives the time of day. */
struct line wait_report_delays(const struct wait_picture *picture, const struct frame *frame);
struct line wait_report_longest(const struct wait_picture *picture); /* empty if it has none */
struct line wait_report_passed(const struct wait_picture *picture);  /* likewise */
/* The stack of its lock's holder, on one line; NULL if it has none. */
const char *wait_report_holder(const struct wait *wait, struct arena *arena);
/* What is missing from the table, and why; or nothing. */
struct line wait_report_losses(const struct wait_picture *picture, const struct loss *loss,
			       uint64_t switches);
/* A COMMAND's wall time, and with --waits its table. */
void wait_report_summary(struct sheet *sheet, const struct summary *summary);
/* A summary's `wait_cause`; NULL if it has no waits. */
const char *wait_report_cause(const struct summary *summary, struct arena *arena);
