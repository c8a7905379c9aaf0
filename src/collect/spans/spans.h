/* The spans in force, and their rows in a frame. */
#pragma once

#include "collect/reading.h"
#include "collect/spans/probe.h"

struct spans {
	struct counters counters;
	struct probe *probes[SPANS_MAX];
	size_t count;
};

/* The new span has rows from the second frame that ends after this. */
bool spans_add(struct spans *spans, struct kernel *kernel, const char *text, struct error *error);
int spans_find(const struct spans *spans, const char *name); /* or NONE */
void spans_remove(struct spans *spans, int index);
void spans_free(struct spans *spans);
void spans_read(struct spans *spans, struct reading *reading);
