/* The lines that stand around every view, on the screen and in plain text. */
#pragma once

#include "feed/message.h"
#include "report/table.h"

/* "jitter 499 Hz" */
struct line report_source(struct source source);
/* The same, but under a budget with the rates that the CPUs had: "jitter 11-35 Hz". */
struct line report_rates(const struct frame *frame, struct source source);
/* " (got 498, missed 3)", for plain text, where scripts read it. */
struct line report_achieved(const struct frame *frame);
/*
 * For the screen: " (missed 3)"; or nothing, if none was or the frame was not measured with
 * `source`.
 */
struct line report_missed(const struct frame *frame, struct source source);
struct line report_cost(const struct frame *frame);
struct line report_overhead(const struct frame *frame,
			    bool in_parts); /* the same, for the screen */
/*
 * A warning, or nothing if too few were missed to change a share. Where the count of all `switches`
 * is not known, as in a summary, it gives the number alone.
 */
struct line report_unseen_switches(uint64_t unseen, uint64_t switches);
struct line report_settings(const struct settings *settings); /* those that restrict or add */
/* "kern>50 fired at 14:02:11: 72.4% (margin 3.9) on cpu3; its snapshot is FILE" */
struct sentence report_firing(const struct firing *firing);
struct line report_skipped(struct traffic skipped);
/* "task table full: 12 counts have no row (raise --max-tasks)", for each table; or nothing. */
struct line report_full_tables(uint64_t total, const uint64_t *by_table);
