/* Where the kernel has all memory mapped, for reading pages that NUMA balancing has protected. */
#pragma once

#include <linux/types.h>
#include <stdint.h>

#include "bpf/common/shared.h"
#include "bpf/unwind/stacks.h"

/* All 0 if this machine does no balancing, or will not say. */
struct memory_layout memory_layout_read(void);
/* From one range of RAM, and the end of the highest. */
struct memory_layout memory_layout_of(uint64_t virtual, uint64_t physical, uint64_t physical_end,
				      unsigned page_shift);
