/* Where the probes of a user: or usdt: span go in its file. The symbolizer works that out. */
#pragma once

#include <linux/types.h>
#include <stdint.h>

#include "base/text.h"

#include "bpf/common/shared.h"
#include "bpf/spans/user_spans.h"

struct site_plan {
	struct probe_plan probes;
	/* In the file, for each site: its instruction, and its USDT semaphore or 0. */
	uint64_t offsets[PROBE_SITES_MAX], semaphores[PROBE_SITES_MAX];
	struct sentence only_running; /* why it is not for a process that starts later, if so */
	struct sentence note;	      /* on what is covered */
	struct sentence refusal;
};

/* Gives the site at that address more roles, and returns it. NULL if there is no room. */
struct probe_site *site_plan_add(struct site_plan *plan, uint64_t address, uint64_t offset,
				 uint32_t roles);
/* The writer is not trusted. */
bool site_plan_read(struct site_plan *plan, int fd);
