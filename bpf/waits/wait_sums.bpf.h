/* Adds the parts of an interval to the rows of the bank, or to its thread's log. */
#pragma once

#include "bpf/common/histogram.bpf.h"
#include "bpf/common/meter.bpf.h"
#include "bpf/common/thread_events.bpf.h"
#include "bpf/waits/wait_causes.bpf.h"
#include "bpf/waits/wait_logs.bpf.h"

#define CULPRIT_ROWS_MAX 48 /* of one thread, so that a crowd cannot fill the table with pairs */

MAPPED_ARRAY(wait_control, struct wait_control);
MAPPED_ARRAY(row_tags, struct slot_set); /* the first bank's, then the second's */
MAPPED_ARRAY(wait_rows, struct wait_row);
MAPPED_ARRAY(delay_hists, struct raw_hist); /* by shard, bank and kind */
MAPPED_ARRAY(quotas, struct quota);
MAPPED_ARRAY(locks, struct lock);

/* When an event happens, and in which bank. */
struct event_time {
	__u64 now, start_ns;
	__u64 epoch_seen;
	__u32 bank, cpu;
	__u16 names_files;
	__u16 counting;	     /* the bank in which the programs were attached is never read */
	__u16 looks_closely; /* calls are explained, or holders followed */
	__u16 is_for_log;    /* and not for the bank */
};

static __always_inline void count_full(const struct event_time *event_time, int table)
{
	struct cpu_bank *counts = element(&cpu_banks, event_time->cpu * 2 + event_time->bank);

	if (counts && event_time->counting)
		add(counts->full[table], 1);
}

static __always_inline struct thread_sums *sums_of(struct thread_state *thread_state,
						   const struct event_time *event_time)
{
	return event_time->bank ? &thread_state->sums[1] : &thread_state->sums[0];
}

/* Apart, as its words would be on the stack of its caller. */
__noinline __u64 tag_of_row(const struct wait_row *row)
{
	return row ? tag_of_words(1, row, offsetof(struct wait_row, count)) : 0;
}

/* Only the thread's own events write to its rows. Returns whether there was room. */
__noinline int add_to_row(struct thread_state *thread_state, const struct event_time *event_time,
			  const struct wait_row *part)
{
	if (!thread_state || !event_time || !part)
		return false;

	struct thread_sums *sums = sums_of(thread_state, event_time);
	__u32 sets = wait_limits.row_sets;
	__u64 tag = tag_of_row(part);
	bool is_detailed = part->reason.by.name[0] || part->reason.doing.has_file;
	bool claim = !is_detailed || sums->rows < CULPRIT_ROWS_MAX;
	struct wait_row *row =
		element(&wait_rows, slot_of(&row_tags, event_time->bank * sets, sets, tag, claim));

	if (!row)
		return false;
	if (!row->count) {
		*row = *part;
		sums->rows += is_detailed;
		return true;
	}
	row->count += part->count;
	row->ns += part->ns;
	row->earlier_ns += part->earlier_ns;
	row->max_ns = later(row->max_ns, part->max_ns);
	return true;
}

__noinline int count_lost(struct thread_state *thread_state, const struct event_time *event_time,
			  const struct wait_row *part)
{
	if (!thread_state || !event_time || !part)
		return 0;

	struct thread_sums *sums = sums_of(thread_state, event_time);
	__u64 *lost = part->reason.doing.of_stack ? sums->lost_stack_ns : sums->lost_ns;

	count_full(event_time, FULL_WAITS);
	if (is_ordinary(part->reason.doing.state))
		lost[1] += part->ns;
	else
		lost[0] += part->ns;
	return 0;
}

/* The next part of an interval, zeroed. Interrupts are off, so nothing else uses the room. */
static __always_inline struct wait_row *begin_part(const struct thread_state *thread_state,
						   const struct event_time *event_time, __u64 doing)
{
	struct wait_cpu *cpu = element(&wait_cpus, event_time->cpu);

	if (!cpu)
		return NULL;
	cpu->part = (struct wait_row){ .reason.doing.word = doing,
				       .thread_state = thread_state->slot,
				       .count = 1 };
	return &cpu->part;
}

/* A wait gives up its culprit and its file before it gives up its row. */
static __always_inline int count_wait(struct thread_state *thread_state,
				      const struct event_time *event_time, struct wait_row *part)
{
	if (event_time->is_for_log)
		return log_part(thread_state, part, thread_state->now.since_ns);
	if (add_to_row(thread_state, event_time, part))
		return 0;
	part->reason.by = (struct party){};
	if (part->reason.doing.has_file)
		part->reason.detail = part->reason.doing.has_file = 0;
	return add_to_row(thread_state, event_time, part) ||
	       count_lost(thread_state, event_time, part);
}

/*
 * The time from `from` to `until` is shared out among those that had the CPU in it. That is a row
 * for each of a crowd, so beyond our share of the CPU the wait goes without them.
 */
__noinline int blame_holders(struct thread_state *thread_state, const struct event_time *event_time,
			     __u64 from, __u64 until)
{
	if (!thread_state || !event_time)
		return 0;

	struct wait_cpu *cpu = element(&wait_cpus, thread_state->now.cpu);
	struct wait_row *part = begin_part(thread_state, event_time, DOING_RUNNABLE);

	if (!part)
		return 0;
	for (__u32 age = 0; cpu && age < HOLDERS && until > from; age++) {
		const struct cpu_holder *holder = &cpu->holders[(cpu->newest - age) % HOLDERS];
		__u64 began = later(holder->since_ns, from);

		if (began >= until)
			continue;
		if (sheds_short(until - from))
			break;
		part->reason.by = holder->who;
		part->ns = part->max_ns = until - began;
		count_wait(thread_state, event_time, part);
		until = began;
	}
	part->reason.by = (struct party){};
	part->ns = part->max_ns = until - from;
	if (until > from)
		count_wait(thread_state, event_time, part);
	return 0;
}

/*
 * Returns how much of a runnable interval of that length was throttled, by the quota that did most.
 */
__noinline __u64 count_throttled(struct thread_state *thread_state,
				 const struct event_time *event_time, __u64 length, __u64 *let_go)
{
	if (!thread_state || !event_time || !let_go)
		return 0;

	const struct interval *interval = &thread_state->now;
	struct wait_row *part = begin_part(thread_state, event_time, DOING_THROTTLED);

	if (!part)
		return 0;
	for (int level = 0; level < QUOTA_LEVELS; level++) {
		const struct quota *quota = element(&quotas, interval->quotas[level] - 1);
		__u64 first = interval->quota_clocks[level], base = first;

		if (!quota)
			continue;
		if (interval->since_ns < event_time->start_ns)
			base = later(first, quota->epoch_seen == event_time->epoch_seen
						    ? quota->at_start_ns
						    : quota_clock(quota, event_time->start_ns));

		__u64 clock = later(quota_clock(quota, event_time->now), base);

		if (earlier(clock - base, length) <= part->ns)
			continue;
		part->reason.detail = quota->cgroup;
		part->ns = earlier(clock - base, length);
		*let_go = quota_let_go(quota, event_time->now - length + part->ns, event_time->now);
		part->max_ns = earlier(clock - first, event_time->now - interval->since_ns);
	}
	if (part->ns && thread_state->flags)
		count_wait(thread_state, event_time, part);
	return part->ns;
}

__noinline int count_stack(struct thread_state *thread_state, const struct event_time *event_time,
			   __u64 length)
{
	struct wait_row *part =
		thread_state && event_time
			? begin_part(thread_state, event_time,
				     is_ordinary(thread_state->now.doing.state) ? DOING_SLEEP
										: DOING_RUNNABLE)
			: NULL;

	if (!part)
		return 0;
	part->reason.doing.of_stack = true;
	part->reason.detail = thread_state->now.stack;
	part->ns = length;
	return count_wait(thread_state, event_time, part);
}

/* From a wake-up to running. */
__noinline int count_delay(struct thread_state *thread_state, const struct event_time *event_time)
{
	if (!thread_state || !event_time || !event_time->counting)
		return 0;

	struct thread_sums *sums = sums_of(thread_state, event_time);
	__u64 delay =
		later(event_time->now, thread_state->now.began_ns) - thread_state->now.began_ns;
	__u32 first = (event_time->cpu % wait_limits.shards * 2 + event_time->bank) * DELAYS_KINDS;

	if (delay >= sums->worst_ns) {
		sums->worst_ns = delay;
		sums->worst_end_ns = event_time->now;
	}
	if (thread_state->flags & THREAD_PASSES)
		hist_add(element(&delay_hists, first + DELAYS_OF_ALL), delay);
	if (thread_state->flags & THREAD_IS_SUBJECT)
		hist_add(element(&delay_hists, first + DELAYS_OF_SUBJECT), delay);
	return 0;
}
