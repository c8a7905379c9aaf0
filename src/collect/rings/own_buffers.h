/* The rings that the stream's events come through, one for each CPU, and the programs that write.
 */
#pragma once

#include "collect/bpf/object.h"

#include "bpf/stream/stream.h"

struct own_buffers {
	struct object *object;
	uint64_t size; /* of all together */
	size_t slot_size;
	uint32_t slots_per_cpu;
	struct ring_ends *ends; /* by CPU */
	const char *slots;
};

/*
 * Makes rings that have `size` bytes for each 32 CPUs together, and puts them in place of any
 * others, to which nothing writes once this has returned.
 */
bool own_buffers_install(struct own_buffers *set, struct kernel *kernel, uint64_t size,
			 struct error *error);
void own_buffers_uninstall(const struct own_buffers *set, const struct kernel *kernel);
void own_buffers_free(struct own_buffers *set);

/* The slots that a CPU has claimed and we have not taken. */
uint64_t own_buffers_waiting(const struct own_buffers *set, int cpu);
/* The nth of those, or NULL if it is still being written. */
const struct record *own_buffers_peek(const struct own_buffers *set, int cpu, uint64_t nth);
void own_buffers_take(struct own_buffers *set, int cpu, uint64_t count);
