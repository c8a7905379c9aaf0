/* The details of one task or CPU. Addresses are gathered only while there is a subject. */
#pragma once

#include "collect/reading.h"
#include "feed/feed.h"

struct details *details_new(struct kernel *kernel);
void details_free(struct details *details);
void details_set(struct details *details, struct subject subject);
void details_read(struct details *details, struct reading *reading);
void details_report(struct details *details, struct sink *sink);
/* Talks to the symbolizer, never waiting for it. Sets the descriptor to poll, returns the deadline.
 */
uint64_t details_step(struct details *details, struct sink *sink, int *fd);
