/* Unwind rules for Go's code, from the depths of the stack that its own table has. */
#pragma once

#include "collect/runtimes/go_table.h"
#include "collect/tables/rule_ranges.h"

range_list go_rules(const struct go_table *table); /* the caller frees it */
