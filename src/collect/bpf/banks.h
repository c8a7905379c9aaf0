/* The flip from bank to bank, and the emptying of the one that has gone quiet. */
#pragma once

#include "collect/bpf/kernel.h"

/* Sends the programs to the other bank, waits for those in flight, and returns when it did so. */
uint64_t banks_flip(struct kernel *kernel);
/* Zeroes the per-CPU counters of a quiet bank. */
void banks_clear(struct kernel *kernel, unsigned bank);

typedef void entry_visitor(void *context, const void *key, const void *value);

/* Visits and removes every entry of a bank's hash. A failure goes into the kernel's `trouble`. */
void banks_drain(struct kernel *kernel, const char *name, unsigned bank, size_t key_size,
		 size_t value_size, entry_visitor *visit, void *context);
/* Sums and zeroes `shards` quiet histograms that lie `stride` bytes apart. */
void banks_take_hist(struct hist *hist, struct arena *arena, struct raw_hist *first,
		     unsigned shards, size_t stride);
