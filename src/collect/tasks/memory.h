/*
 * Each process's resident memory, and the machine's. These come from /proc: what BPF can read of
 * the first leaves out each CPU's unsummed part, which on a large machine is gigabytes.
 */
#pragma once

#include "base/map.h"
#include "model/frame.h"

/* `readings` lasts from frame to frame. It starts zeroed, and map_clear() frees it. */
void memory_fill(struct map *readings, struct frame *frame);
struct memory memory_parse_meminfo(const char *text);
uint64_t memory_parse_statm(const char *text); /* resident pages, or UNKNOWN */
/* In bytes, through a thread that lives, as a leader that has exited has no memory. */
uint64_t memory_read_resident(int tid);
uint64_t memory_read_peak(int pid); /* of its resident bytes, or UNKNOWN */

/* The machine's, since its boot. Each may be UNKNOWN. */
struct paging {
	uint64_t refault_bytes; /* of files, read again after reclaim */
	uint64_t major_faults;
};

struct paging memory_read_paging(void);
