/* What an instrument gives the live feed. */
#pragma once

#include "collect/collection.h"

#define OP_BIT(op) (UINT64_C(1) << (op))

/*
 * The operations are in the order of an instrument's life, and any may be NULL. Each is called for
 * all instruments in the order of the table, on the collector's thread, and must not wait long.
 */
struct instrument {
	size_t size;	   /* of its state, `self`, which is zeroed while it is off */
	uint64_t requests; /* an OP_BIT() for each that it takes */

	/*
	 * Loads and attaches the programs of an instrument that is always on. --check does this
	 * too, to see which hooks there are. One that is missing costs a feature, and is no
	 * failure.
	 */
	bool (*load)(void *self, struct collection *collection, struct error *error);
	/*
	 * Turns off the features that this kernel cannot give, each with its reason. It is called
	 * once all have loaded, also if it is off, and is the last that may use the kernel's BTF.
	 */
	void (*check)(void *self, struct collection *collection);

	/*
	 * Whether it is on under those settings; without this it always is. It is opened and closed
	 * as the answer changes, so one that is off holds nothing.
	 */
	bool (*wanted)(const struct settings *settings);
	/*
	 * Gets ready to count from the next flip. If it fails, it is closed. This alone goes from
	 * the end of the table, so that the cost of a sample is measured with all other hooks in
	 * place.
	 */
	bool (*open)(void *self, struct collection *collection, struct error *error);

	/* The next five are called only while it is on. */

	/*
	 * The last thing before each flip. Before the first, the collection's `origin` is still 0.
	 */
	void (*arm)(void *self, struct collection *collection);
	/* Fills in its section and its losses, and empties its part of the quiet bank. */
	void (*read)(void *self, struct reading *reading);
	/* The frame is whole, and about to be sent. Starts what the next plan calls for. */
	void (*resume)(void *self, struct reading *reading);
	/* Does what must come after the frame, or is too slow to hold it up. */
	void (*sent)(void *self, struct collection *collection);
	/* Does what is due between two flips, and returns when it next wants to be called. */
	uint64_t (*step)(void *self, struct collection *collection);

	/*
	 * Takes one of its `requests`, also while it is off. All that can fail comes first, so that
	 * a refusal changes nothing. It may add to `reply`.
	 */
	bool (*request)(void *self, struct collection *collection, const struct request *request,
			struct message *reply, struct error *error);

	/* At the end, before any is closed: stops what runs programs and is no hook, as a timer is.
	 */
	void (*detach)(void *self);
	/* Frees all that it holds, however far it got, also if its state is still zeroed. */
	void (*close)(void *self);
};

extern const struct instrument *const instruments[]; /* in instruments.c; it ends with NULL */
