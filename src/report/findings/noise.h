/* Noise in words: a cause, a chain of them, and the sentences of the Noise view. */
#pragma once

#include "report/table.h"
#include "stats/findings/noise.h"

#define NOISE_BLIND_SPOTS "Not seen: the cost of entering an interrupt; firmware"

struct brief noise_percent(double value); /* with one decimal more than most, as noise is small */
struct line noise_thread_in_words(const struct thread *thread);
struct line noise_cause_in_words(const struct noise_cause *cause); /* without its kind */
/* "timer 9.0us > softirq 14us > ...". To fit the width, it says less of the shortest steps. */
struct line noise_chain(const struct disturbance *disturbance, int width);
/* The time of day if the frame has one, and else the time since the start. */
struct brief noise_time_of(const struct disturbance *disturbance, const struct frame *frame,
			   bool precise);

/* How much was lost, and the worst disturbance. `who` is the subject, where that is tasks. */
struct line noise_headline(const struct noise_picture *picture, const char *who);
/* The same, with the culprit. */
const char *noise_finding_in_words(const struct finding *finding, const char *who,
				   struct arena *arena);
/* What still reaches that CPU, and what usually stops it; NULL unless it is isolated. */
const char *noise_advice(const struct noise_picture *picture, const struct header *header, int cpu,
			 struct arena *arena);
/* What is missing from the picture, and why; or nothing. */
struct line noise_losses(const struct noise_picture *picture);
