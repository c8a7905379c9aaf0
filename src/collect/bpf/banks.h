/* The flip from bank to bank, and the emptying of the one that has gone quiet. */
#pragma once

#include "collect/bpf/kernel.h"

/* Sends the programs to the other bank, waits for those in flight, and returns when it did so. */
uint64_t banks_flip(struct kernel *kernel);
/* Waits until each program that is in that bank now has left it. */
void banks_await(struct kernel *kernel, unsigned bank);
/* Zeroes the per-CPU counters of a quiet bank. */
void banks_clear(struct kernel *kernel, unsigned bank);

/* The two maps of a BANKED_HASH(), taken from its skeleton so that the compiler checks the name. */
struct banked_map {
	const char *name;
	struct bpf_map *bank[2];
};

#define BANKED_MAP(skeleton, name) \
	((struct banked_map){ #name, { (skeleton)->maps.name##0, (skeleton)->maps.name##1 } })

void banks_size(struct banked_map map, uint32_t entries, uint32_t value_size); /* before the load */

typedef void entry_visitor(void *context, const void *key, const void *value);

/* Visits and removes every entry of one bank. A failure goes into the kernel's `trouble`. */
void banks_drain(struct kernel *kernel, struct banked_map map, unsigned bank, entry_visitor *visit,
		 void *context);
/* The same for the rows of threads, which are in cache slots and in a hash. */
void banks_drain_threads(struct kernel *kernel, unsigned bank, entry_visitor *visit, void *context);
/* Sums and zeroes `shards` quiet histograms that lie `stride` bytes apart. */
void banks_take_hist(struct hist *hist, struct arena *arena, struct raw_hist *first,
		     unsigned shards, size_t stride);
