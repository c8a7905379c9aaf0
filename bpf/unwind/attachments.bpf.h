/* Hands the collector copies of a process's memory. stacks.h says what they are. */
#pragma once

#include "bpf/unwind/position.bpf.h"

MAPPED_ARRAY(attachment_pools, struct attachment_pool);
MAPPED_ARRAY(attached_keys, __u64);

static __always_inline struct attachment_pool *pool_of(const struct unwind *unwind)
{
	return element(&attachment_pools, unwind->buffer % 2);
}

/* A pool has room for one more of the greatest size behind its end. NULL if it is full. */
static __always_inline void *attachment_at(const struct unwind *unwind, __u64 place)
{
	struct attachment_pool *pool = pool_of(unwind);

	barrier_var(place);
	return pool && place < limits.pool_bytes ? &pool->bytes[place] : NULL;
}

/* Returns its place, for attachment_at(). Its key is 0 so far. */
__noinline __u64 claim_attachment(struct unwind *unwind, __u32 kind, __u32 bytes)
{
	struct attachment_pool *pool = unwind ? pool_of(unwind) : NULL;
	struct stack_control *told = element(&stack_control, 0);

	if (!pool || !told)
		return ~0ULL;
	bytes = (bytes + 7) / 8 * 8;

	__u64 place = __sync_fetch_and_add(&pool->used, bytes);
	struct attachment *head = attachment_at(unwind, place);

	if (place > limits.pool_bytes / 8 && !told->hurry)
		told->hurry = true;
	if (head)
		*head = (struct attachment){ bytes, kind };
	return place;
}

/*
 * Whether the collector has that key's attachment; with `has_now`, it notes that it does. A key has
 * two places, and one that is put out of both is only attached again.
 */
__noinline int is_attached(__u64 key, __u32 has_now)
{
	const struct stack_control *told = element(&stack_control, 0);

	if (!told)
		return false;
	key = slot_mix(key, told->generation);

	__u32 place = slot_set_of(key, ATTACHED_KEYS);
	__u64 *first = element(&attached_keys, place), *second = element(&attached_keys, place ^ 1);

	if (!first || !second)
		return false;
	if (has_now) {
		*second = *first;
		*first = key;
	}
	return *first == key || *second == key;
}
