/*
 * The BPF ring buffers that the stream's events come through, one for each CPUS_PER_RING CPUs. They
 * are read through their own mappings, since libbpf's consumer can neither stop at a frame's edge
 * nor count what is waiting.
 */
#pragma once

#include "collect/bpf/kernel.h"

struct mapped_ring {
	int fd;
	uint64_t *consumer;
	uint64_t *producer; /* its page is followed by the data, twice over */
};

struct own_buffers {
	uint64_t size, page; /* of each ring, and of the machine's pages */
	LIST(struct mapped_ring) rings;
};

/* Makes rings, and puts them in place of any others, to which nothing writes from then on. */
bool own_buffers_install(struct own_buffers *set, const struct kernel *kernel, uint64_t size,
			 struct error *error);
void own_buffers_uninstall(const struct own_buffers *set, const struct kernel *kernel);
void own_buffers_free(struct own_buffers *set);
/* The record at *position, or NULL if it is still being written. Moves past it either way. */
const struct record *own_buffers_next(const struct own_buffers *set, const struct mapped_ring *ring,
				      uint64_t *position);
