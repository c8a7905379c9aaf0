/* What stream.bpf.c shares with the collector, beyond shared.h. */
#pragma once

/* How far one CPU's ring has been written and read. Both count slots since it was made. */
struct ring_ends {
	__u64 head CACHE_ALIGNED; /* that CPU's */
	__u64 tail CACHE_ALIGNED; /* the collector's */
};

/* One streamed event, in a slot of its own. */
struct record {
	__u64 published; /* its place in the count, plus 1, once all the rest is written */
	__u64 ns;
	__u64 seq;
	__u64 dropped;	      /* on this CPU so far */
	__u64 since_raise_ns; /* 0 where the cause is not certain */
	__u64 comm[2];
	__u32 epoch;
	__s32 pid, tid;
	__s16 to;			  /* -1: see the mask */
	__u8 kind : 4, context : 4, what; /* what: a class or a reason */
	__u64 mask[];			  /* of a raise to several CPUs; mask_words long */
};
