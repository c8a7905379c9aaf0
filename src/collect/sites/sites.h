/* The symbolizer's job for a user: or usdt: span, from the name that was typed to the plan. */
#pragma once

#include "collect/lines/dwarf_lines.h"
#include "collect/sites/site_plan.h"
#include "feed/span_spec.h"

/* `plan` is zeroed at first. It gets a refusal, or else some sites. */
void sites_find(struct site_plan *plan, const struct span_spec *spec, bool seeks_inlining, int fd,
		const int *debug_fds, size_t debug_count, file_borrower *borrow);
