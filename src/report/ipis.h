/* The tables and the heat map of the IPI view. */
#pragma once

#include "report/sheet.h"

#define HEAT_CELLS_MAX 64

/* A square of senders by targets: `extent` CPUs from `from`, and from `to`. */
struct area {
	int from, to, extent;
};

/* Raises in an area, as a square of cells: senders down, targets across. */
struct heat {
	struct area area;
	int span; /* CPUs along the side of one cell */
	int cells;
	bool complete; /* false if it rests on flows, and some were cut */
	uint64_t most;
	uint64_t count[HEAT_CELLS_MAX][HEAT_CELLS_MAX];
};

/* A CPU's own timer is no IPI. The reason `timer` is another CPU's broadcast of it, and is called
 * so. */
const char *ipi_reason_label(int reason);

struct area heat_whole(const struct frame *frame);
void heat_build(struct heat *heat, const struct frame *frame, struct area area, int cells_max);
struct area heat_cell(const struct heat *heat, int row, int column);

struct table ipi_report_cpus(const struct frame *frame);
struct table ipi_report_flows(const struct frame *frame);
struct table ipi_report_senders(const struct frame *frame);
struct table ipi_report_receivers(const struct frame *frame, struct arena *arena);
struct table ipi_report_handlers(const struct frame *frame, struct arena *arena);
/* The latest first. */
struct table ipi_report_hits(const struct sender *hits, size_t count);
