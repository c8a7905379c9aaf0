/* From the kernel's numbers to the words of a wait: its call, its cgroup and its culprit. */
#pragma once

#include "collect/waits/programs.h"

/* Zeroed, it knows nothing yet. */
struct reasons {
	struct map calls;   /* by the word of a union doing */
	struct map cgroups; /* by id */
	struct arena arena;
};

/* Before each frame. All that the others have returned may then go. */
void reasons_refresh(struct reasons *reasons, struct wait_programs *programs);
void reasons_free(struct reasons *reasons);

/* Both are NULL where a table was full. */
const char *reasons_call(struct reasons *reasons, const struct wait_programs *programs,
			 union doing doing);
const char *reasons_cgroup(const struct reasons *reasons, uint64_t id);

struct thread thread_of(const struct party *party);
struct culprit culprit_of(const struct party *party);
