/* What the iterators of rings.bpf.c write. */
#pragma once

enum { FOUND_PERF_EVENT, FOUND_RING_FILE, FOUND_BPF_RING };

struct found_ring {
	__u32 kind;
	__s32 pid;
	__u32 stopped; /* the task that holds it */
	__s32 cpu;
	__u64 comm[2];
	__u64 id;     /* of the perf event or the map */
	__u64 buffer; /* tells apart the buffers that several events may share */
	__u64 size;   /* in pages for perf, otherwise in bytes */
	__u64 head, tail;
	__u64 lost, count;
	__u64 period; /* a frequency if `by_frequency` */
	__u64 config;
	__u32 type;
	__u8 by_frequency, overwrites, count_partial;
	char name[48];
};

#define WATCHED_RING_SETS 512 /* a table of slots.h, whose tags are the ids of maps */

struct ring_writes {
	__u64 tried, failed;
};

/* One CPU's part of an ftrace instance. Instances are known by the addresses of their list nodes.
 */
struct trace_reading {
	__u64 newer, older; /* its neighbours in the kernel's list */
	__u32 listed;	    /* it was still in that list when all of this had been read */
	__u32 overwrites;
	__u64 blocks; /* 0 if the CPU has no buffer */
	__u32 block_order;
	__u64 written, read, overrun, dropped, unread_bytes;
	char name[256];
};
