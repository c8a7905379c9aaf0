/*
 * The whole run of a COMMAND and its descendants, as plain data. stats/command/totals.h makes it.
 */
#pragma once

#include "model/findings.h"
#include "model/frame.h"

struct estimate {
	double seconds, margin;
};

/* The processes of one name. */
struct program {
	char name[COMM_SIZE];
	uint64_t count;
	double seconds, pct; /* of run time; the second is its share of the command's */
};

typedef LIST(struct program) program_list;

struct summary {
	const char *command;
	int exit_status;
	double seconds;
	struct source source;
	struct counts samples;
	struct estimate user, kernel, guest;
	struct estimate interrupts; /* that it lost to handlers, which is in none of those three */
	double rusage_user, rusage_system, runtime;
	uint64_t tasks, ipi_raised, table_full, full[TABLE_COUNT];
	int verdict, cause;
	const char *why;
	program_list programs; /* the busiest first */
	double programs_rest;  /* the seconds of all others */
	struct ended_processes processes;
	double mean_cpus;      /* in use */
	sender_list senders;   /* the command's IPIs, by reason and function alone */
	uint64_t senders_rest; /* the rest of ipi_raised */
	ring_list rings;       /* that dropped events while it ran, with how many */
	span_list spans;
	hot_list functions;			    /* the hottest */
	uint64_t functions_rest, functions_rest_ns; /* the samples in all others */
	double wall[STATE_COUNT];		    /* in seconds, summed over threads */
	struct waits waits;
	const char *wait_cause; /* in one sentence, if there are waits */
	uint64_t switches_unseen;
	uint64_t recursion; /* runs of our programs that the kernel has skipped */
	struct noise noise;
	struct disk_io disk_io; /* these three have the rows of its own processes alone */
	struct network network;
	struct memory_use memory_use;
	struct diagnosis diagnosis; /* only with --why */
	struct stack_counts stacks;
	struct stack_sets trees; /* only where call trees are to be printed; they are not in JSON */
};
