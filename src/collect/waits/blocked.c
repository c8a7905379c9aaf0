#include "collect/waits/blocked.h"

#include "base/clock.h"
#include "collect/waits/deadlocks.h"

#define OPEN_INQUIRIES_MAX 128 /* a stack's has 80 kB */
/* The threads are not looked at in one instant, so short waits can seem to form a cycle. */
#define DEADLOCK_NS (100 * NS_PER_MS)

void blocked_open(struct blocked_threads *blocked, const struct account *account)
{
	sleepers_open(&blocked->sleepers, &account->programs);
	blocked->inquiries = inquiries_new();
}

void blocked_close(struct blocked_threads *blocked)
{
	sleepers_close(&blocked->sleepers);
	inquiries_free(blocked->inquiries);
}

void blocked_take_answers(struct blocked_threads *blocked, struct account *account,
			  struct profiler *profiler)
{
	for (struct inquiry *answer; (answer = inquiries_take(blocked->inquiries)); free(answer)) {
		if (answer->run == lock_symbols_look_up) {
			locks_take_symbol(&account->locks, (const struct symbol_inquiry *)answer);
		} else {
			sleepers_take(&blocked->sleepers, &account->programs, profiler, answer);
			blocked->is_unfinished = true; /* as its lock's holder may be next */
		}
	}
}

/*
 * The owner must be certain. A wait that ends by itself is in no deadlock, but for the GIL, which
 * is waited for again.
 */
static bool is_stuck(const struct interval *interval, const struct lock *lock, uint64_t now)
{
	if (lock->is_inherited || lock->is_of_process || lock->released_ns + DEADLOCK_NS >= now)
		return false;
	return lock->kind == LOCK_IS_GIL ||
	       (!interval->is_timed && interval->began_ns + DEADLOCK_NS < now);
}

/* An edge that is not stuck leads to nobody, and only says who holds a lock. */
void blocked_find_deadlocks(struct blocked_threads *blocked, struct account *account)
{
	const struct wait_programs *programs = &account->programs;
	uint32_t slots = account->locks.has_waiters ? slots_in(programs->limits.thread_sets) : 0;
	uint64_t now = clock_now();

	map_clear(&account->edges);
	account->edges = MAP_OF(int, struct lock_edge);
	for (uint32_t slot = 0; slot < slots; slot++) {
		if (!programs->thread_tags[slot])
			continue;

		const struct thread_state *thread_state = &programs->thread_states[slot];
		struct interval interval = thread_state->now;
		const struct lock *lock = wait_programs_lock(programs, &interval);
		int holder = lock && lock->held_ns ? lock->owner.tid : 0,
		    tid = thread_state->self.tid;

		/* It may have been found to be a lock's since the thread's last event. */
		if (lock)
			account_carry(account, slot);
		/* A file's lock names who took it, who may have handed the file to a child. */
		if (holder <= 0 || tid <= 0 || (holder == tid && lock->kind == LOCK_IS_FILE))
			continue;
		((struct lock_edge *)map_get(&account->edges, &holder))->is_holder = true;
		if (is_stuck(&interval, lock, now))
			((struct lock_edge *)map_get(&account->edges, &tid))->holder = holder;
	}
	blocked->has_deadlock = deadlocks_mark(&account->edges);
}

static bool wants_stack(const struct account *account, const struct thread_state *thread_state,
			const struct settings *settings)
{
	const struct lock_edge *edge = map_find(&account->edges, &thread_state->self.tid);

	if (edge && (edge->is_in_cycle || (edge->is_holder && settings_follow_threads(settings))))
		return true;
	return settings_gather_stacks(settings, STACKS_OF_WAIT) &&
	       (account_follows(account, thread_state) ||
		!is_ordinary(thread_state->now.doing.state));
}

void blocked_look(struct blocked_threads *blocked, struct account *account,
		  struct profiler *profiler, const struct settings *settings)
{
	const struct wait_programs *programs = &account->programs;

	blocked_find_deadlocks(blocked, account);
	blocked->is_unfinished = false;
	for (uint32_t slot = 0; slot < slots_in(programs->limits.thread_sets); slot++) {
		const struct thread_state *thread_state = &programs->thread_states[slot];

		if (!programs->thread_tags[slot] || !thread_state->flags ||
		    !is_blocked(thread_state->now.doing.state))
			continue;
		if (inquiries_open(blocked->inquiries) >= OPEN_INQUIRIES_MAX) {
			blocked->is_unfinished = true;
			return;
		}
		sleepers_ask_lock(&blocked->sleepers, programs, slot, blocked->inquiries);
		if (profiler && wants_stack(account, thread_state, settings))
			sleepers_ask_stack(&blocked->sleepers, programs, slot, profiler,
					   blocked->inquiries);
	}
}
