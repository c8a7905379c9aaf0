/* Whether sampling and /proc/stat agree on each CPU, and if not, why. */
#pragma once

#include "model/frame.h"

/* Of a frame that is longer than the window, the judge hears `recent`, which is this long. */
#define VERDICT_WINDOW_SECONDS 10
#define VERDICT_RECENT_SECONDS 8

#define VERDICT_SAME_CLOCK                                                                     \
	"/proc/stat is counted at the tick too, so it cannot check these samples. Go back to " \
	"perf with t"

struct judge *judge_new(int cpu_limit, int tick_hz, bool foreign_proc_stat);
void judge_free(struct judge *judge);
/* Takes in the frame, and sets verdict, cause, why and suspect_tid for each of its CPUs. */
void judge_frame(struct judge *judge, struct frame *frame, struct arena *arena);

/* Over 5 points and over 5 standard errors. All three are in percentage points. */
bool verdict_differs(double a, double b, double standard_error);
/* The CPU that most needs a look, or NULL if none does. */
const struct cpu *verdict_worst(const struct frame *frame);
