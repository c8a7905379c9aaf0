/* What an instrument gives the layer of input and output. */
#pragma once

#include "io/json/codec.h"
#include "io/series.h"

/* Any operation may be NULL. */
struct io_section {
	/*
	 * Describes its fields of the frame `o`, for reading and writing alike. What is read is
	 * untrusted, so it must also require whatever the rest of the program relies on.
	 */
	void (*fields)(struct codec o, struct frame *frame);
	/*
	 * The same for the "args" of a request, beyond its settings. It does nothing for another
	 * instrument's request.
	 */
	void (*arguments)(struct codec o, struct request *request);
	/* Adds one frame to its metrics. */
	void (*metrics)(struct series_set *set, const struct frame *frame);
};

extern const struct io_section *const io_sections[]; /* in instruments.c; it ends with NULL */
