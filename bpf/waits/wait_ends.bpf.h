/* Counts an interval that has ended: in its thread's sums, in rows, and in the thread's log. */
#pragma once

#include "bpf/waits/wait_sums.bpf.h"

/* Of a blocked interval, which lasted `length` within the bank. */
static __always_inline struct wait_row *begin_blocked(const struct thread_state *thread_state,
						      const struct event_time *event_time,
						      __u64 length)
{
	struct wait_row *part = begin_part(thread_state, event_time, thread_state->now.doing.word);

	if (!part)
		return NULL;
	part->reason.doing.joins = thread_state->waker_ends;
	part->reason.by = thread_state->waker;
	part->ns = length;
	part->max_ns =
		later(event_time->now, thread_state->now.began_ns) - thread_state->now.began_ns;
	part->earlier_ns = later(part->max_ns, length) - length;
	return part;
}

__noinline int share_one_hold(struct lock_shares *shares, const struct lock *lock, __u64 place,
			      __u32 is_released)
{
	barrier_var(place);
	if (shares && lock && place < HOLDS)
		share_with_hold(shares, lock, place, is_released);
	return 0;
}

__noinline int share_what_is_left(struct lock_shares *shares, const struct lock *lock)
{
	if (shares && lock)
		share_the_rest(shares, lock);
	return 0;
}

/* Divides the whole of a wait, from before the bank too. */
__noinline int share_out(struct lock_shares *shares, const struct lock *lock,
			 const struct thread_state *thread_state, __u64 now)
{
	if (!shares || !lock || !thread_state)
		return 0;

	__u64 from = earlier(thread_state->now.since_ns, now), longest = 0;

	*shares = (struct lock_shares){ .from_ns = from, .until_ns = now, .left_ns = now - from };
#pragma unroll
	for (__u64 place = 0; place < HOLDS; place++)
		if (lock->holds[place].until_ns > shares->from_ns)
			share_one_hold(shares, lock, place, thread_state->is_released);
	share_what_is_left(shares, lock);
	/* A length with its place below it, and no branch; see slowest.bpf.h. */
	for (__u64 place = 0; place < SHARES; place++) {
		__u64 step = longest - (shares->ns[place] * 32 + place), is_up = step >> 63;

		barrier_var(is_up);
		longest -= is_up * step;
	}
	shares->longest = longest % 32;
	return 0;
}

static __always_inline bool has_thread_events(const struct thread_state *thread_state,
					      const struct event_time *event_time)
{
	struct control *shared = element(&control, 0);

	return shared && thread_state->flags &&
	       (shared->bank[event_time->bank & 1].follows_holders ||
		is_explained(shared, event_time->bank, thread_state->kernel_pid));
}

__noinline int note_hold(const struct thread_state *thread_state, const struct lock *lock,
			 const struct lock_shares *shares, __u64 place, __u32 bank)
{
	barrier_var(place);
	if (!thread_state || !lock || !shares || place > SHARE_OF_OWNER)
		return 0;

	const struct hold *hold = hold_at(lock, place);
	__u64 from = start_of_share(shares, lock, place);

	return note_thread_event(
		&(struct thread_event){ .from_ns = from,
					.until_ns = from + shares->ns[place],
					.id = lock->id,
					.tid = place < HOLDS ? hold->who.tid : lock->owner.tid,
					.waiter = thread_state->self.tid,
					.kind = THREAD_HELD,
					.bank = bank,
					.is_late = place < HOLDS && !hold->was_owner });
}

/* The wait counts once, in its longest share. shares->left_ns is what the bank has yet to get. */
__noinline int count_share(struct thread_state *thread_state, const struct event_time *event_time,
			   const struct lock *lock, __u64 place)
{
	struct wait_cpu *cpu = event_time ? element(&wait_cpus, event_time->cpu) : NULL;

	barrier_var(place);
	if (!thread_state || !cpu || !lock || place >= SHARES)
		return 0;

	struct lock_shares *shares = &cpu->shares;
	__u64 whole = shares->ns[place], from = start_of_share(shares, lock, place);
	__u64 before = place > SHARE_OF_OWNER ? 0 : later(event_time->start_ns, from) - from;
	__u64 inside = earlier(whole - earlier(before, whole), shares->left_ns);
	struct wait_row *part = begin_blocked(thread_state, event_time, inside);

	if (!part)
		return 0;
	shares->left_ns -= inside;
	part->earlier_ns = whole - inside;
	part->reason.detail = lock->id;
	part->reason.doing.has_lock = true;
	part->reason.doing.is_handed_over = place == SHARE_HANDED_OVER;
	if (place != shares->longest) {
		part->reason.doing.is_uncounted = true;
		part->max_ns = whole;
	}
	if (place <= SHARE_OF_OWNER)
		part->reason.holder = place < HOLDS ? hold_at(lock, place)->who : lock->owner;
	return count_wait(thread_state, event_time, part);
}

__noinline int count_blocked(struct thread_state *thread_state, const struct event_time *event_time,
			     __u64 length)
{
	struct wait_cpu *cpu = event_time ? element(&wait_cpus, event_time->cpu) : NULL;

	if (!thread_state || !cpu)
		return 0;

	const struct lock *lock = element(&locks, thread_state->now.lock - 1);

	if (!lock || !lock->is_certain || event_time->now <= thread_state->now.since_ns) {
		struct wait_row *part = begin_blocked(thread_state, event_time, length);

		if (!part)
			return 0;
		if ((event_time->is_for_log | event_time->names_files) && thread_state->now.file) {
			part->reason.detail = thread_state->now.file;
			part->reason.doing.has_file = true;
		}
		return count_wait(thread_state, event_time, part);
	}

	bool has_events = !event_time->is_for_log && has_thread_events(thread_state, event_time);

	share_out(&cpu->shares, lock, thread_state, event_time->now);
	cpu->shares.left_ns = length;
	for (__u64 place = 0; place < SHARES; place++) {
		if (!cpu->shares.ns[place])
			continue;
		count_share(thread_state, event_time, lock, place);
		if (has_events)
			note_hold(thread_state, lock, &cpu->shares, place, event_time->bank);
	}
	return 0;
}

/* Returns how much of it was throttled, up to `let_go`. */
static __always_inline __u64 count_runnable(struct thread_state *thread_state,
					    const struct event_time *event_time, __u64 from,
					    __u64 now, __u64 *let_go)
{
	__u64 throttled = 0;

	*let_go = from;
	if (thread_state->now.quotas[0])
		throttled = count_throttled(thread_state, event_time, now - from, let_go);
	if (thread_state->flags && *let_go < now)
		blame_holders(thread_state, event_time, *let_go, now);
	if (thread_state->flags && *let_go - throttled > from)
		blame_holders(thread_state, event_time, from, *let_go - throttled);
	return throttled;
}

/* Counts the interval up to now. The collector has counted what lay in earlier banks. */
__noinline int count_in_bank(struct thread_state *thread_state, const struct event_time *event_time)
{
	if (!thread_state || !event_time)
		return 0;

	struct thread_sums *sums = sums_of(thread_state, event_time);
	__u64 from = later(thread_state->now.since_ns, event_time->start_ns),
	      now = later(event_time->now, from);
	__u32 state = thread_state->now.doing.state;
	__u64 length = now - from;

	if (!event_time->counting || state == DOING_UNKNOWN) {
		state = DOING_UNKNOWN;
	} else if (state == DOING_RUNNING) {
		sums->ns[TERM_RUNNING] += length;
	} else if (state == DOING_RUNNABLE) {
		__u64 let_go, began = earlier(thread_state->now.began_ns ?: from, from);

		sums->longest_runnable_ns = later(sums->longest_runnable_ns, now - began);

		__u64 throttled = count_runnable(thread_state, event_time, from, now, &let_go);

		sums->ns[TERM_THROTTLED] += throttled;
		sums->ns[TERM_RUNNABLE] += length - throttled;
	} else {
		sums->ns[TERM_BLOCKED] += length;
		if (thread_state->flags)
			count_blocked(thread_state, event_time, length);
	}
	if (state > DOING_RUNNING && event_time->counting == COUNTING_STACKS && thread_state->flags)
		count_stack(thread_state, event_time, length);
	return 0;
}

/* A call knows nothing of banks, so here the interval counts from its start. */
__noinline int count_in_log(struct thread_state *thread_state, struct event_time *event_time)
{
	struct thread_log *log =
		thread_state ? log_of(thread_state->log, thread_state->address) : NULL;

	if (!log || !event_time || !log->open)
		return 0;

	__u64 from = later(thread_state->now.since_ns, log->last_began_ns), now = event_time->now;
	__u64 bank_start = event_time->start_ns, let_go;

	if (now <= from)
		return 0;
	event_time->start_ns = 0;
	event_time->is_for_log = true;
	if (thread_state->now.doing.state == DOING_RUNNABLE) {
		__u64 throttled = count_runnable(thread_state, event_time, from, now, &let_go);

		log_stretch(log, SPENT_RUNNABLE, from, let_go - throttled);
		log_stretch(log, SPENT_THROTTLED, let_go - throttled, let_go);
		log_stretch(log, SPENT_RUNNABLE, let_go, now);
	} else {
		count_blocked(thread_state, event_time, now - from);
		log_stretch(log, SPENT_BLOCKED, from, now);
	}
	log->changed_ns = bpf_ktime_get_ns();
	event_time->start_ns = bank_start;
	event_time->is_for_log = false;
	return 0;
}

__noinline int note_absence(const struct thread_state *thread_state,
			    const struct event_time *event_time)
{
	if (!thread_state || !event_time || !has_thread_events(thread_state, event_time))
		return 0;
	return note_thread_event(&(struct thread_event){ .from_ns = thread_state->now.since_ns,
							 .until_ns = event_time->now,
							 .id = thread_state->now.stack,
							 .tid = thread_state->self.tid,
							 .kind = THREAD_WAITED });
}

static __always_inline void settle(struct thread_state *thread_state, struct event_time *event_time)
{
	count_in_bank(thread_state, event_time);
	if (event_time->looks_closely && thread_state->now.doing.state > DOING_RUNNING) {
		count_in_log(thread_state, event_time);
		note_absence(thread_state, event_time);
	}
	thread_state->now.since_ns = later(thread_state->now.since_ns, event_time->now);
}
