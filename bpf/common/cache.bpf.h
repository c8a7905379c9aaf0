/* The programs' side of the table in cache.h. */
#pragma once

#include "bpf/common/shared.bpf.h"
#include "bpf/common/cache.h"
#include "bpf/common/slots.h"

static __always_inline void *cache_find(void *map, __u32 sets, __u64 key)
{
	__u32 first = slot_set_of(key, sets) * CACHE_WAYS;

	for (__u32 way = 0; way < CACHE_WAYS; way++) {
		struct cache_head *head = element(map, first + way);

		if (head && head->key == key)
			return head;
	}
	return NULL;
}

/* The age with the way below it, and no branch, as the verifier would follow each order of ages. */
static __always_inline __u32 cache_oldest(void *map, __u32 first)
{
	__u64 oldest = ~0ULL >> 1;

	for (__u32 way = 0; way < CACHE_WAYS; way++) {
		const struct cache_head *head = element(map, first + way);

		if (!head)
			return first;

		__u64 step = (head->used_ns / CACHE_WAYS * CACHE_WAYS + way) - oldest;
		__u64 is_older = step >> 63;

		barrier_var(is_older);
		oldest += is_older * step;
	}
	return first + oldest % CACHE_WAYS;
}

/*
 * The key's entry, which is zeroed if it is new. NULL if another CPU took the same way just then.
 */
static __always_inline void *cache_take(void *map, __u32 sets, __u64 key, __u64 now, __u32 size)
{
	struct cache_head *head = cache_find(map, sets, key);

	if (head) {
		head->used_ns = now;
		return head;
	}
	head = element(map, cache_oldest(map, slot_set_of(key, sets) * CACHE_WAYS));
	if (!head)
		return NULL;

	__u64 old = head->key;

	head->used_ns = now;
	if (__sync_val_compare_and_swap(&head->key, old, key) != old)
		return NULL;
	for (__u32 word = sizeof(*head) / 8; word < size / 8; word++)
		((volatile __u64 *)head)[word] = 0;
	return head;
}
