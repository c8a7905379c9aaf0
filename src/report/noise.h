/* The tables of the Noise view. */
#pragma once

#include "model/summary.h"
#include "report/findings/noise.h"
#include "report/sheet.h"

/* CPUs by kinds. A kind that the header says is not measured has a dash. */
struct table noise_report_cpus(const struct noise_picture *picture, const struct header *header,
			       struct arena *arena);
struct table noise_report_causes(const struct noise_picture *picture);
struct table noise_report_victims(const struct noise_picture *picture);
/* Its chains are made to fit a table of that width. */
struct table noise_report_worst(const struct noise_picture *picture, int width,
				struct arena *arena);
struct table noise_report_histogram(const struct noise_row *row, struct arena *arena);
/* What a COMMAND has suffered, if that was measured. */
void noise_report_summary(struct sheet *sheet, const struct summary *summary);
