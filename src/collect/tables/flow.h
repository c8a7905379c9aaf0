/*
 * Works out unwind rules for code that has no table, by following each way through its instructions
 * from where a function begins. Code on which two ways disagree gets none.
 */
#pragma once

#include "collect/tables/instructions.h"
#include "collect/tables/rule_ranges.h"

typedef LIST(uint64_t) address_list;

struct bare_functions {
	instruction_list code; /* in rising order */
	address_list symbols;  /* where named functions begin */
	uint64_t first;	       /* where a process begins, or 0 */
};

range_list flow_rules(const struct bare_functions *bare); /* the caller frees it */
