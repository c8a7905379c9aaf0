/* What a user: or usdt: span has beyond others: its file, its uprobes, and the watch on both. */
#pragma once

#include "collect/sites/site_plan.h"
#include "collect/spans/trap_guard.h"
#include "collect/spans/user_files.h"

struct user_probe {
	char path[SPAN_PATH_SIZE];
	struct found_file file;
	struct stat as_read; /* how the file stood when its sites were found */
	bool is_leased, is_replaced;
	int pid; /* whose file alone has the probes; 0 for all who map it */
	struct site_plan plan;
	int_list links;

	/* The programs' own memory. */
	struct user_span_control *control;
	const struct trap_costs *costs;

	struct trap_guard guard;
	uint64_t dropped_ns; /* when the probes were taken out; 0 while they are there */
	struct sentence why_dropped;
};

/* Finds the file and its sites, which can take seconds. For `pid`, see user_files_open(). */
struct user_probe *user_probe_plan(const struct span_spec *spec, int pid, const struct setup *setup,
				   struct error *error);
/* `trap_ns` is measured here, unless it has been. Returns an errno. */
int user_probe_set(struct user_probe *probe, int program, int cpus, uint32_t trap_ns[2]);
/* Call it often, until it is dropped. True, with the cause, if it must be. */
bool user_probe_objects(struct user_probe *probe, bool force, struct sentence *cause);
void user_probe_drop(struct user_probe *probe, const char *why); /* takes the probes out */
/* What the probes add to a call that leaves by the first way out. */
uint64_t user_probe_call_ns(const struct user_probe *probe);
void user_probe_close(struct user_probe *probe); /* before its programs; takes NULL too */
