/* What an instrument gives the model, and the tools that it merges its section with. */
#pragma once

#include <assert.h>

#include "base/text.h"
#include "model/sum.h"

/*
 * Every operation but `merge` may be NULL. An instrument that is off leaves its section zeroed, so
 * that must mean "not measured": give the section a member `known`, as struct counts has.
 */
struct section {
	/*
	 * Adds the part's section to that of `sum->frame`, whose `seconds` does not have the part's
	 * yet. It must be associative, lose no count, and copy all that it keeps to `sum->arena`.
	 */
	void (*merge)(struct frame_sum *sum, const struct frame *part);
	/*
	 * Cuts lists that have grown too long, and counts what goes beside them. It returns whether
	 * it has moved or removed a row, after which the sum is built anew.
	 */
	bool (*thin)(struct frame_sum *sum, const struct thinning *thinning);
	/*
	 * Makes its section of `result`, a shallow copy of the sum, fit to be shown. It must detach
	 * a list before it changes it.
	 */
	void (*finish)(const struct frame_sum *sum, const struct frame *latest,
		       struct frame *result, struct arena *arena);
	/* Rounds the reals of a shallow copy to JSON's decimals. It too must detach lists first. */
	void (*round)(struct frame *frame, struct arena *arena);
};

extern const struct section *const sections[]; /* in instruments.c; it ends with NULL */

/* What makes a row the same one from frame to frame: its list, and up to six numbers. */
struct row_key {
	uint64_t list, by[6];
};

#define ROW_KEY(list, ...) ((struct row_key){ text_hash(list), { __VA_ARGS__ } })

/* Two small numbers as one, for a key of more than six. */
static inline uint64_t key_pair(int a, int b)
{
	return (uint64_t)(uint32_t)a << 32 | (uint32_t)b;
}

/* The row with that key in one of the sum's lists. If it `*is_new`, it has been added, zeroed. */
#define sum_row(sum, list, key, is_new)                                           \
	({                                                                        \
		size_t place_ = sum_place(sum, key, (list)->n);                   \
		(*(is_new) = place_ == (list)->n) ? list_add(&(sum)->arena, list) \
						  : &(list)->v[place_];           \
	})

/* Before a long list is merged: an arena would keep each size that the list grows through. */
#define sum_expect(sum, list, rows)                                                                \
	do {                                                                                       \
		if (!(list)->room && ((list)->room = (rows)))                                      \
			(list)->v = arena_alloc(&(sum)->arena, (list)->room * sizeof(*(list)->v)); \
	} while (0)

/* The row with that key, or NULL. */
#define sum_find(sum, list, key)                                                            \
	({                                                                                  \
		const size_t *place_ = map_find(&(sum)->places, (struct row_key[]){ key }); \
		place_ ? &(list)->v[*place_] : NULL;                                        \
	})

/* For sum_row(): the place of that row, or `next` if it is new. */
static inline size_t sum_place(struct frame_sum *sum, struct row_key key, size_t next)
{
	if (!sum->places.key_size)
		sum->places = MAP_OF(struct row_key, size_t);

	size_t known = sum->places.count, *place = map_get(&sum->places, &key);

	/* The assert fails if two lists share a name, or if one was cut outside thin(). */
	if (sum->places.count > known)
		*place = next;
	else
		assert(*place < next);
	return *place;
}

/* `text`, owned by the sum. It is `kept`, the sum's own from before, if that says the same. */
static inline const char *sum_text(struct frame_sum *sum, const char *kept, const char *text)
{
	return kept && text && !strcmp(kept, text) ? kept : arena_strdup(&sum->arena, text);
}

/* For a count that a frame has only one of. The zero of an empty sum would hide an unknown. */
static inline uint64_t sum_count(const struct frame_sum *sum, uint64_t so_far, uint64_t count)
{
	return sum->has_parts ? count_sum(so_far, count) : count;
}

/* For a rate or a percentage: its mean over time. Unknown counts as 0, unless all are unknown. */
static inline double sum_mean(const struct frame_sum *sum, double so_far, double value,
			      const struct frame *part)
{
	if (!sum->has_parts || (isnan(so_far) && isnan(value)))
		return value;
	/* fmax() gives 0 for NaN. */
	return (fmax(0, so_far) * sum->frame.seconds + fmax(0, value) * part->seconds) /
	       (sum->frame.seconds + part->seconds);
}
