/* Stacks in words and tables: how many are whole, the share of a box, and lists of functions. */
#pragma once

#include "model/summary.h"
#include "report/sheet.h"
#include "stats/function_counts.h"
#include "stats/shares.h"

#define ALLOCATOR_REUSE_NOTE                                                                      \
	"A page stays with the code that first touched it. What an allocator keeps after free() " \
	"counts as held, and a leak into such pages is not seen."

/* "99.7% whole", which is 100% only if none is cut. */
struct line stack_report_whole(const struct stack_counts *counts);
/*
 * "5921 samples", raises, or "2.10s of waiting"; and the second gives the figure alone, in brief.
 */
struct line stack_report_count(const struct stack_counts *counts, uint64_t count);
struct brief stack_report_amount(const struct stack_counts *counts, uint64_t count);
/*
 * "cut: no unwind info 18, too deep 2"; or nothing. If that is wider than `width`, only "20 cut".
 */
struct line stack_report_cuts(const struct stack_counts *counts, int width);
/* "43.1% ±1.3". Raises and waits are not sampled, so their shares have no margin. */
struct line stack_report_share(const struct stack_counts *counts, struct weight part);

struct function_listing {
	const struct stack_counts *counts;
	function_count_list functions;
};

/* "inlined", "python" or "kernel"; and else "user". */
const char *stack_report_mode(const struct function *function);
/* The share and its margin. */
void stack_report_cells(struct cells *out, const struct stack_counts *counts, struct weight part);

/* Of a row of the next table, from its function_key(). */
uint64_t stack_report_identity(uint64_t function, int relation);
struct table stack_report_functions(const struct function_listing *listing, bool relatives);
/* So many of a COMMAND's hottest functions, and how many of its stacks are whole. */
void stack_report_summary(struct sheet *sheet, const struct summary *summary, size_t functions);
