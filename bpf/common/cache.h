/*
 * A table for what has no certain end, and so is never removed: a key has a set of ways, and a new
 * one takes the way that has been unused for longest. It takes no lock.
 */
#pragma once

#define CACHE_WAYS 8

/* Each entry begins with this. No key is 0. */
struct cache_head {
	__u64 key, used_ns;
};
