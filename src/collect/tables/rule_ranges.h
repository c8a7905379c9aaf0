/* Unwind rules that come from elsewhere than a file's DWARF. */
#pragma once

#include <linux/types.h>
#include <stdint.h>

#include "base/memory.h"

#include "bpf/unwind/unwind.h"

struct rule_range {
	uint64_t address, size;
	struct unwind_rule rule;
};

typedef LIST(struct rule_range) range_list;

/* They must come in rising order. */
static inline void ranges_add(range_list *ranges, uint64_t address, uint64_t size,
			      struct unwind_rule rule)
{
	struct rule_range *last = ranges->n ? &ranges->v[ranges->n - 1] : NULL;

	if (last && last->address + last->size == address &&
	    !memcmp(&last->rule, &rule, sizeof(rule)))
		last->size += size;
	else
		*list_add(NULL, ranges) = (struct rule_range){ address, size, rule };
}
