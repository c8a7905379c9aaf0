/* A frame's noise as it bears on one subject: a task, a CPU or the machine. */
#pragma once

#include "model/filter.h"

/* What one CPU lost. */
struct cpu_noise {
	int cpu;
	uint64_t ns, idle_ns, by_kind[NOISE_KINDS];
};

/* What one thread lost. */
struct victim_noise {
	struct thread victim;
	uint64_t ns, max_ns;
	const struct noise_row *heaviest;
};

struct noise_picture {
	const struct frame *frame;
	struct subject subject;
	bool of_tasks;	   /* its rows are what some tasks suffered, and have no CPU */
	bool may_lack;	   /* some of what those suffered, as lighter victims have no row */
	noise_list rows;   /* the heaviest first */
	uint64_t ns;	   /* of those */
	noise_list by_cpu; /* the rows of the next, whatever the subject */
	LIST(struct cpu_noise) cpus; /* all that are online and within -C, in rising order */
	const struct cpu_noise
		*worst_cpu; /* the subject, if that is a CPU; NULL if there is none */
	LIST(struct victim_noise) victims; /* all that pass the filter, the worst hit first */
	disturbance_list worst;
};

/* With a filter, or in a frame that is narrowed, no subject means the tasks that are listed. */
struct noise_picture *noise_picture_of(const struct frame *frame, struct subject subject,
				       const struct task_filter *filter, struct arena *arena);

/* In percent of the frame's time, which is one CPU's or one thread's. */
static inline double noise_share(const struct noise_picture *picture, uint64_t ns)
{
	return frame_rate(picture->frame, ns) / 1e7;
}

/* The heaviest sender of the IPIs of that cause to that CPU, or with NONE to any; or NULL. */
const struct sender *noise_sender_of(const struct frame *frame, const struct noise_cause *cause,
				     int cpu);
bool noise_was_sent_by(const struct noise_cause *cause, int cpu, const struct sender *sender);
