/* What held_pages.bpf.c shares with the collector, beyond stacks.h. */
#pragma once

#include "bpf/common/cache.h"

#define HELD_SAMPLE_SHIFT 18 /* one page is followed of each 256 kB of the machine's memory */
#define HELD_SLOTS_AT_ONCE 16384
#define THREAD_SETS 512 /* of the two caches that are by thread */

enum {
	PAGE_TAKING,	 /* its stack is being taken */
	PAGE_UNEXAMINED, /* it may yet turn out to be of the page cache */
	PAGE_HELD,
	PAGE_MOVED, /* the kernel has copied it, so the collector must follow its address */
};

/* In a table of slots.h, by the address of its struct page. */
struct held_page {
	__u64 comm[2];
	__u64 stack;   /* its id */
	__u64 address; /* of its folio; once it has moved, the process's own */
	__s32 pid, tid;
	__u64 state;
};
