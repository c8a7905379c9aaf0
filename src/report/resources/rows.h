/* What the tables and sentences of disk, network and memory have in common. */
#pragma once

#include "model/resources/scope.h"
#include "report/sheet.h"

#define SUMMARY_ROWS_MAX 5 /* of each table in a COMMAND's summary */

/* In a table's `frame`, a length of 0 asks for sums in place of rates. */
static inline double per_second_or_all(const struct frame *frame, double amount)
{
	return frame->seconds > 0 ? amount / frame->seconds : amount;
}

struct line process_in_words(const struct process *process); /* "cc1 (5120)" */
uint64_t process_identity(const struct process *process);
struct brief rate_in_words(const struct frame *frame, uint64_t bytes); /* "246M/s", or "1.2G" */
/* These show nothing as a faint 0. */
void cell_bytes(struct cells *cells, const struct frame *frame, uint64_t bytes);
void cell_time(struct cells *cells, uint64_t ns);
/* With a sum's titles in place of a rate's, if it is of sums. */
struct table table_of_sums(struct table table, struct arena *arena);
/* What one of the kernel's tables has had no room for, or nothing. */
struct line report_full_table(const struct loss *loss, int table);

/* A frame with only what the sheet's filters keep. */
struct frame sheet_frame(struct sheet *sheet, const struct frame *frame);
/* At most `rows` of it, made wide enough for its text, and a line on those that are left out. */
void sheet_wide_table(struct sheet *sheet, struct table table, size_t rows);
