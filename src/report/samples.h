/* What the samples say of each CPU, and how that compares with the other witnesses. */
#pragma once

#include "report/sheet.h"
#include "stats/history.h"

/* These three advise keys only `with_keys`, as plain text and a replay have none that measure. */
struct line report_why(const struct cpu *cpu, bool with_keys);
struct line report_alarm(const struct cpu *cpu, bool with_keys); /* empty for NULL */
struct line report_verdicts(const struct frame *frame,
			    bool with_keys); /* how many CPUs have which */

/* Where each witness's columns begin in report_compare(). */
enum { COMPARE_SAMPLES = 1, COMPARE_TICK = 5, COMPARE_PROC_STAT = 9 };

/* Row 0 of these two is the whole machine. */
struct table report_cpus(const struct frame *frame);
struct table report_compare(const struct frame *frame, const struct header *header);
/* A row for each source and rate that has been used. */
struct table report_runs(const struct history *history);
/* One task's samples against the tick's account of it and the scheduler's. */
struct line report_task_witnesses(const struct task *task, const struct frame *frame);
