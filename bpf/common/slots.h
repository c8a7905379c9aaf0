/*
 * A table that takes no lock. Each key has a tag, which is never 0; the tag picks a set, and
 * takes a free way of it by compare-and-swap. The values are in an array of their own, by slot.
 */
#pragma once

#define SLOT_WAYS 16

struct slot_set {
	__u64 tag[SLOT_WAYS]; /* 0 for a free way */
};

/* Folds one more word of a key into its tag. Start from any number but 0. */
static inline __u64 slot_mix(__u64 tag, __u64 word)
{
	tag = (tag ^ tag >> 32) * 0x9e3779b97f4a7c15ULL;
	return tag + word * 0xd6e8feb86659fd93ULL;
}

static inline __u32 slot_set_of(__u64 tag, __u32 sets)
{
	return (__u32)(tag * 0x9e3779b97f4a7c15ULL >> 32) % sets;
}
