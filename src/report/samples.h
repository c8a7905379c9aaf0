/* The lines and tables that the screen and plain text have in common. */
#pragma once

#include "report/table.h"
#include "stats/history.h"

struct line {
	char s[CELL_SIZE];
};

#define say(line, ...) text_append((line).s, sizeof((line).s), __VA_ARGS__)

/* "jitter 499 Hz" */
struct line report_source(struct source source);
/* "(got 498, missed 3)", or nothing if the frame was not measured with `source`. */
struct line report_achieved(const struct frame *frame, struct source source);
struct line report_cost(const struct frame *frame);
struct line report_settings(const struct settings *settings); /* those that restrict or add */
struct line report_alarm(const struct frame *frame);	      /* the worst verdict; empty if none */
struct line report_verdicts(const struct frame *frame);	      /* how many CPUs have which */
struct line report_skipped(struct traffic skipped);
/* "task table full: 12 counts have no row (raise --max-tasks)", for each table; or nothing. */
struct line report_full_tables(uint64_t total, const uint64_t *by_table);
struct line report_event(const struct event *event);

/* Row 0 of these is the whole machine. */
struct table report_cpus(const struct frame *frame);
struct table report_compare(const struct frame *frame, const struct header *header);
struct table report_runs(const struct history *history);
/* One task's samples against the tick's account of it and the scheduler's. */
struct line report_task_witnesses(const struct task *task, const struct frame *frame);
