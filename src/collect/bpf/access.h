/* Why the kernel said no, and what would change its mind. */
#pragma once

#include <stddef.h>

#include "base/error.h"

/* Each fills `error` for the errno `code`, and returns FEATURE_DENIED or FEATURE_UNSUPPORTED. */
int access_explain_bpf(int code, struct error *error);
int access_explain_perf(int code, struct error *error);

/*
 * Whether so many more can be opened, with some to spare. Each step asks first, since a shortage
 * met half way comes back from libbpf as another error, or leaves a file of /proc unread.
 */
bool access_has_descriptors(size_t wanted);
bool access_explain_descriptors(struct error *error); /* returns false */

/* Whether bpf(2) can be used at all. */
bool access_check_bpf(struct error *error);
bool access_locked_down(void);	    /* for confidentiality */
bool access_has_helper(int helper); /* for tracing programs */
