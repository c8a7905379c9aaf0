/* What to measure from the start, here or on another machine. */
#pragma once

#include "feed/span_spec.h"
#include "model/filter.h"

#define DEFAULT_HZ 499

struct setup {
	struct source source;
	bool source_named, rate_named; /* by the user, so never replaced */
	bool force;
	bool explains_if_able; /* for a trigger, which must also work where that cannot be had */
	struct settings settings;
	double first_delay;	   /* of a short first frame, or 0 */
	uint64_t frames;	   /* full frames to send; 0 for no end */
	struct task_filter filter; /* for spans and the caps; its pids also always have rows */
	name_list spans, counters;
	int command_pid;     /* 0 for none */
	const char *command; /* its first word */
	int max_tasks;
	int rt_priority; /* 0 for none */
	bool watch_bpf_rings, verbose;
	bool readonly; /* no task gets a signal or a new priority */
	bool check;    /* only the header is wanted, with every feature tried */
};

/* Takes a name or a uid. A name is looked up, which can block, only if the machine is `local`. */
bool setup_filter_user(struct task_filter *filter, const char *text, bool local,
		       struct error *error);
