/*
 * The IPIs' section of a frame: who interrupted whom, and why. Each CPU's row has its counts too.
 */
#pragma once

#include "base/hist.h"
#include "model/values.h"

/* The longest that a frame's lists may be. What is past that is counted beside them. */
#define FLOWS_MAX 4096
#define SENDERS_MAX 256
#define HITS_MAX 256

enum { REASON_RESCHED, REASON_CALL, REASON_IRQ_WORK, REASON_TIMER, REASON_OTHER, REASON_COUNT };

#define ALL_REASONS ((1U << REASON_COUNT) - 1)

/* Where a raise came from: a task, an interrupt, or sampletop itself. */
enum { CONTEXT_TASK, CONTEXT_IRQ, CONTEXT_OWN, CONTEXT_COUNT };

extern const char *const reason_names[], *const context_names[];

struct ipi_counts {
	uint64_t raise, entry, exit;
};

struct cpu_ipi {
	struct ipi_counts all, by_reason[REASON_COUNT];
	uint64_t merged;  /* raises that shared an interrupt that was still pending */
	uint64_t avoided; /* wake-ups of a polling CPU, which took no IPI */
	uint64_t handler_ns;
};

/* The raises of one reason from one CPU to another. */
struct flow {
	int from, to, reason;
	uint64_t count;
};

/* A part of a flow: what one task sent from one place. Or one hit on an isolated CPU. */
struct sender {
	int pid, tid;
	const char *comm;
	int context, from, to, reason;
	const char *function, *callsite;
	uint64_t count;
	int64_t ns; /* of a hit on an isolated CPU */
};

typedef LIST(struct sender) sender_list;

/* Group g is the CPUs from g * group_size. counts.v[from].v[to] has all reasons together. */
struct grid {
	bool known;
	int group_size;
	LIST(count_list) counts;
};

struct ipi {
	LIST(struct flow) flows;
	sender_list senders, isolated_hits;
	uint64_t flows_rest, senders_rest, isolated_hits_rest;
	/* A COMMAND's own, before any cap, for its summary alone; and those that have no sender. */
	sender_list command_senders;
	uint64_t command_rest;
	struct grid grid;
	bool handlers_known;
	struct hist handler_ns[REASON_COUNT];
};

/* "TLB flush" for flush_tlb_func; NULL for a function that has no plainer name. */
const char *function_in_words(const char *function);
/* A comma-separated list to a bit mask. A reason may also have one of the kernel's names. */
bool ipi_parse_reasons(const char *list, unsigned *mask, struct error *error);

void ipi_counts_add(struct ipi_counts *sum, const struct ipi_counts *part);
void cpu_ipi_add(struct cpu_ipi *sum, const struct cpu_ipi *part);
void ipi_grid_init(struct grid *grid, struct arena *arena, int group_size, int groups);
/* Sorts flows and senders, heaviest first, and sums what is past the cap beside them. */
void ipi_lists_cap(struct ipi *ipi);
