/* Writes the ring of thread_events.h. */
#pragma once

#include "bpf/common/shared.bpf.h"
#include "bpf/common/thread_events.h"

MAPPED_ARRAY(thread_events, struct thread_event);

__noinline int note_thread_event(const struct thread_event *event)
{
	struct control *shared = element(&control, 0);

	if (!shared || !event || event->tid <= 0)
		return 0;

	__u64 number = __sync_fetch_and_add(&shared->thread_events, 1);
	struct thread_event *kept = element(&thread_events, number % THREAD_EVENTS);

	if (!kept)
		return 0;
	(void)__sync_lock_test_and_set(&kept->number, 0);
	__builtin_memcpy(&kept->from_ns, &event->from_ns, sizeof(*kept) - sizeof(kept->number));
	(void)__sync_lock_test_and_set(&kept->number, number + 1);
	return 0;
}

static __always_inline __s32 *explained_process(struct control *shared, __u32 tgid)
{
	return &shared->explained_processes[tgid % EXPLAINED_PROCESSES];
}

/* Whether what that process's threads do is wanted, as one may hold up a call that is explained. */
static __always_inline bool is_explained(struct control *shared, __u32 bank, __s32 tgid)
{
	return shared->bank[bank & 1].explains && *explained_process(shared, tgid) == tgid;
}
