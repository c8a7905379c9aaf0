/* What ipi.bpf.c shares with the collector, beyond shared.h. */
#pragma once

#define ISOLATED_HITS 256
#define SENDER_CACHE_SLOTS 8 /* of each CPU in each bank */

struct flow_key {
	__u16 from, to;
	__u32 reason;
};

struct sender_key {
	__u64 comm[2];
	struct origin origin;
	__s32 pid, tid;
	__u16 from, to;
	__u16 reason;
	__u8 context;
	__u8 command; /* the COMMAND sent it, or one of its descendants */
};

/* As in row_cache.h, the first sender to come keeps a cache slot, so that a storm is spared the
 * hash. */
struct sender_cache_slot {
	__u64 count; /* 0 while it is free */
	struct sender_key sender;
} CACHE_ALIGNED;

struct isolated_hit {
	__u64 ns;
	struct sender_key sender;
};
