/* The table of thread_logs.h, by the address of the task. */
#pragma once

#include "bpf/common/context.bpf.h"
#include "bpf/common/slots.bpf.h"
#include "bpf/common/thread_logs.h"

MAPPED_ARRAY(log_tags, struct slot_set);
MAPPED_ARRAY(thread_logs, struct thread_log);

/* `slot` is 1 more than that of a log. NULL unless the task has it. */
static __always_inline struct thread_log *log_of(__u32 slot, __u64 task)
{
	struct thread_log *log = element(&thread_logs, slot - 1);

	return log && log->task == task ? log : NULL;
}

static __always_inline struct interruption *interruption_at(struct cpu_state *state, __u64 place)
{
	barrier_var(place);
	return &state->call.interruptions[place % (2ULL * INTERRUPTIONS)];
}

static __always_inline void reason_of_interruption(struct wait_reason *reason,
						   const struct interruption *interruption)
{
	*reason = (struct wait_reason){ .doing.word = DOING_RUNNING, .by.pid = PARTY_INTERRUPT };
	name_source(interruption->source, reason->by.name, sizeof(reason->by.name));
}

static __always_inline __u64 tag_of_words(__u64 tag, const void *words, __u32 size)
{
#pragma unroll
	for (__u32 i = 0; i < size / 8; i++)
		tag = slot_mix(tag, ((const __u64 *)words)[i]);
	return tag;
}
