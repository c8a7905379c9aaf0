/* Which two tracepoints make a span, and by what an exit finds its entry. */
#pragma once

#include "collect/bpf/kernel.h"
#include "collect/spans/catalog.h"

#include "bpf/spans/span_counters.h"
#include "bpf/spans/spans.h"

struct pair {
	const char *exit;
	const char *merge; /* a tracepoint at which an open call becomes part of another; or NULL */
	struct sentence keys; /* the numeric fields that both have, with commas between them */
};

/* `entry` is the catalog's name for that of the spec. */
bool pairs_choose(struct pair *pair, struct span_constants *constants, struct catalog *catalog,
		  const char *entry, const struct span_spec *spec, struct error *error);
/* Every pair and system call that can be timed here, as it would be typed. */
name_list pairs_offered(const struct catalog *catalog, const struct kernel *kernel,
			struct arena *arena);
