/* The tables and lines of the Drops view. */
#pragma once

#include "base/map.h"
#include "report/sheet.h"

/* When each ring lost events and each perf event was hit, over the last frames. */
struct strips {
	struct map by_name;
};

void strips_add(struct strips *strips, const struct frame *frame);
void strips_free(struct strips *strips);

/* `strips` may be NULL, for no history. */
struct table ring_report_rings(const struct frame *frame, const struct strips *strips);
struct table ring_report_cpus(const struct frame *frame, const struct ring *ring);
struct table ring_report_events(const struct frame *frame, const struct ring *ring,
				const struct strips *strips, struct arena *arena);
/* How it records, and what would help or what its lack of drops is worth. */
struct line ring_report_note(const struct ring *ring);
/* Our own ring and the worst of the others, for the Tasks view. */
struct line ring_report_brief(const struct frame *frame, bool *losing);
/* What sampletop itself missed that no ring reports. */
struct line ring_report_loss(const struct frame *frame, bool *losing);
/* The kinds of ring that cannot be seen here, or not all of; empty if there are none. */
struct line ring_report_limits(const struct header *header);
