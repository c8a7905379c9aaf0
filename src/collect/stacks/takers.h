/*
 * What an instrument needs to take a set of stacks: its own BPF object, made with
 * bpf/unwind/stages.bpf.h, over the unwinder's tables. wait_stacks.c is an example.
 */
#pragma once

#include <assert.h>

#include "collect/instrument.h"
#include "collect/stacks/profiler.h"

/* The state of such an instrument. */
struct taker {
	struct object *object; /* NULL for samples, whose takers are the unwinder's own */
};

/* Opens the taker's object, and ends with taker_start(). Returns an errno. */
typedef int taker_loader(struct taker *taker, struct collection *collection);

/* Makes sure of the unwind tables first. `load` may be NULL. */
bool taker_open(struct taker *taker, struct collection *collection, taker_loader *load,
		struct error *error);
/* Loads and attaches an object that is open, for the set `of`. `limits` is in its rodata, and
 * `maps` may be NULL. */
int taker_start(struct taker *taker, const struct collection *collection, int of,
		struct stack_limits *limits, const struct object_map *maps);
void taker_close(void *self);
