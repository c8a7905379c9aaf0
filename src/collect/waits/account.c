#include "collect/waits/account.h"

#include <assert.h>

#include "collect/network/sockets.h"
#include "collect/stacks/profiler.h"
#include "collect/waits/calls.h"
#include "collect/waits/deadlocks.h"
#include "collect/waits/holder_stacks.h"

static_assert(SAME(TERM_RUNNING, STATE_RUNNING) && SAME(TERM_RUNNABLE, STATE_RUNNABLE) &&
		      SAME(TERM_THROTTLED, STATE_THROTTLED) && SAME(TERM_BLOCKED, STATE_BLOCKED),
	      "terms");
static_assert(SAME(DOING_UNINTERRUPTIBLE - DOING_DISK, BLOCK_UNINTERRUPTIBLE) &&
		      SAME(DOING_SLEEP - DOING_DISK, BLOCK_SLEEP) &&
		      SAME(DOING_STOPPED - DOING_DISK, BLOCK_STOPPED),
	      "kinds");

#define FILES_ASKED_MAX 256

/* What is needed while one frame is being read. */
struct tally {
	struct account *account;
	struct wait_programs *programs;
	struct reading *reading;
	struct profiler *profiler; /* NULL unless the stacks of waits are gathered */
	struct subject subject;	   /* as the bank had it */
	struct map holders;	   /* a struct thread for each tid */
	struct frame_sum sum;
	struct wake_delays delays[DELAYS_KINDS];
	uint64_t worst_ns[DELAYS_KINDS];
	int files_asked;
};

static uint32_t words_of_thread_states(const struct account *account)
{
	return slots_in(account->programs.limits.thread_sets) / 64;
}

void account_carry(struct account *account, uint32_t slot)
{
	account->carried[slot / 64] |= UINT64_C(1) << slot % 64;
}

/* Nothing says yet which threads matter, so the next frame looks at them all. */
static void carry_all(struct account *account)
{
	for (uint32_t slot = 0; slot < 64 * words_of_thread_states(account); slot++)
		if (account->programs.thread_tags[slot])
			account_carry(account, slot);
}

void account_open(struct account *account)
{
	account->carried = xcalloc(words_of_thread_states(account), sizeof(uint64_t));
	account->quotas = quotas_open(&account->programs);
	account->following = (struct following){ NO_SUBJECT, NONE };
	account->files =
		(struct file_names){ account->programs.file_tags, account->programs.files };
	account->activity.ring = account->programs.events;
	account->activity.taken = account->programs.kernel->control->thread_events;
	reasons_refresh(&account->reasons, &account->programs);
	carry_all(account);
}

void account_close(struct account *account)
{
	wait_programs_close(&account->programs);
	reasons_free(&account->reasons);
	file_names_free(&account->files);
	locks_free(&account->locks);
	activity_free(&account->activity);
	places_free(&account->places);
	map_clear(&account->edges);
	free(account->carried);
	free(account->quotas);
}

void account_follow(struct account *account, const struct following *following)
{
	const struct following *old = &account->following;

	/* A group can gain a member that sleeps. */
	if (following->members || !subject_equal(old->subject, following->subject) ||
	    old->uid != following->uid || strcmp(old->name, following->name) != 0)
		carry_all(account);
	account->following = *following;
}

static bool is_filtered_for(const struct following *following,
			    const struct thread_state *thread_state)
{
	char leader[COMM_SIZE] = "";

	if (following->uid == NONE && !following->name[0])
		return false;
	memcpy(leader, thread_state->leader_comm, COMM_SIZE - 1);
	return (following->uid == NONE || following->uid == thread_state->uid) &&
	       (strcasestr(thread_of(&thread_state->self).comm, following->name) ||
		strcasestr(leader, following->name));
}

/* Under a filter the programs have made rows for no other task but the bank's own subject. */
static bool is_followed(const struct account *account, struct subject told,
			const struct thread_state *thread_state)
{
	const struct following *following = &account->following;
	struct thread thread = thread_of(&thread_state->self);

	if (account->programs.kernel->constants.filtering)
		return thread_state->flags & THREAD_PASSES || subject_has_thread(told, &thread);
	return subject_has_thread(following->subject, &thread) ||
	       (following->members && members_have(following->members, thread.pid, thread.comm)) ||
	       is_filtered_for(following, thread_state);
}

bool account_follows(const struct account *account, const struct thread_state *thread_state)
{
	return is_followed(account, account->following.subject, thread_state);
}

static bool is_listed(const struct tally *tally, const struct thread_state *thread_state,
		      union doing doing)
{
	return (thread_state->flags & THREAD_PASSES &&
		(!is_ordinary(doing.state) || doing.has_lock)) ||
	       is_followed(tally->account, tally->subject, thread_state);
}

static void weigh_stack(struct tally *tally, const struct thread_state *thread_state,
			uint64_t stack, uint64_t ns)
{
	struct thread thread = thread_of(&thread_state->self);
	const struct site *site =
		stack && stack <= SITE_SLOTS ? &tally->programs->sites[stack - 1] : NULL;

	if (tally->profiler && site)
		profiler_keep_kernel_stack(tally->profiler, stack, site->frames, SITE_FRAMES);
	if (tally->profiler)
		kept_stacks_weigh(&tally->profiler->kept, STACKS_OF_WAIT, &thread, stack, ns);
}

static void name_file(const struct account *account, struct wait *wait, uint64_t id)
{
	const struct endpoints *ends = file_names_connection(&account->files, id);

	wait->file = file_names_find(&account->files, id);
	if (ends && account->sockets)
		wait->peer = sockets_peer(account->sockets, ends);
}

struct wait account_name_wait(struct account *account, const struct wait_reason *reason)
{
	union doing doing = reason->doing;
	struct wait wait = { .thread = { NONE, NONE },
			     .state = doing.state == DOING_RUNNING ? STATE_RUNNING : STATE_RUNNABLE,
			     .kind = NONE,
			     .by = culprit_of(&reason->by) };

	if (doing.state == DOING_THROTTLED) {
		wait.state = STATE_THROTTLED;
		wait.cgroup = reasons_cgroup(&account->reasons, reason->detail);
	} else if (is_blocked(doing.state)) {
		wait.state = STATE_BLOCKED;
		wait.kind = doing.state - DOING_DISK;
		wait.on = reasons_call(&account->reasons, &account->programs, doing);
		wait.joins = doing.joins;
	}
	if (doing.has_file)
		name_file(account, &wait, reason->detail);
	if (doing.has_lock)
		wait.lock = locks_find(&account->locks, reason->detail, &account->places);
	if (wait.lock.kind) {
		wait.lock.handed_over = doing.is_handed_over;
		wait.lock.has_holder = reason->holder.name[0];
		wait.lock.holder = thread_of(&reason->holder);
	}
	return wait;
}

/* A row that counts no wait is of one that has not ended. */
static void take_row(struct tally *tally, const struct thread_state *thread_state,
		     const struct wait_row *row)
{
	if (!is_listed(tally, thread_state, row->reason.doing) || (!row->ns && !row->count))
		return;
	if (row->reason.doing.of_stack) {
		weigh_stack(tally, thread_state, row->reason.detail, row->ns);
		return;
	}

	struct wait wait = account_name_wait(tally->account, &row->reason);
	const struct lock_edge *edge = map_find(&tally->account->edges, &thread_state->self.tid);

	wait.thread = thread_of(&thread_state->self);
	wait.ongoing = wait.state == STATE_BLOCKED && !row->count;
	wait.count = row->reason.doing.is_uncounted ? 0 : row->count;
	wait.ns = row->ns;
	wait.max_ns = row->max_ns;
	wait.earlier_ns = row->earlier_ns;
	if (wait.lock.has_holder) {
		wait.lock.deadlocked = wait.ongoing && edge && edge->is_in_cycle &&
				       edge->holder == wait.lock.holder.tid;
		*(struct thread *)map_get(&tally->holders, &wait.lock.holder.tid) =
			wait.lock.holder;
	}
	waits_count(&tally->sum, &wait);
}

static void take_rows(struct tally *tally)
{
	const struct wait_programs *programs = tally->programs;
	uint32_t slots = slots_in(programs->limits.row_sets), first = tally->reading->bank * slots;

	for (uint32_t slot = first; slot < first + slots; slot++) {
		struct wait_row *row = &programs->rows[slot];

		if (!programs->row_tags[slot])
			continue;
		if (row->thread_state < slots_in(programs->limits.thread_sets))
			take_row(tally, &programs->thread_states[row->thread_state], row);
		row->count = programs->row_tags[slot] = 0;
	}
}

/* As the programs do it. The ring goes on turning, so a holder counts only if it is still there. */
static void blame_holders(struct tally *tally, const struct thread_state *thread_state,
			  const struct interval *interval, uint64_t from, uint64_t until)
{
	const struct wait_programs *programs = tally->programs;
	const struct wait_cpu *cpu =
		&programs->cpus[interval->cpu % programs->kernel->constants.cpu_limit];
	uint64_t newest = __atomic_load_n(&cpu->newest, __ATOMIC_SEQ_CST);
	struct wait_row row = { .reason.doing.state = DOING_RUNNABLE };

	for (uint64_t age = 0; age < HOLDERS && until > from; age++) {
		struct cpu_holder holder = cpu->holders[(newest - age) % HOLDERS];
		uint64_t began = MAX(holder.since_ns, from);

		if (__atomic_load_n(&cpu->newest, __ATOMIC_SEQ_CST) - newest + age >= HOLDERS - 1)
			break;
		if (began >= until)
			continue;
		row.reason.by = holder.who;
		row.ns = until - began;
		row.max_ns = until -
			     MAX(holder.since_ns, interval->quotas[0] ? from : interval->since_ns);
		take_row(tally, thread_state, &row);
		until = began;
	}
	row.reason.by = (struct party){ 0 };
	row.ns = row.max_ns = until - from;
	take_row(tally, thread_state, &row);
}

static void note_runnable(struct tally *tally, const struct thread_state *thread_state, uint64_t ns)
{
	if (thread_state->flags & THREAD_PASSES)
		waits_count_runnable(&tally->sum,
				     (struct runnable_wait){ thread_of(&thread_state->self), ns });
}

/* As the programs divide a wait that has ended. `row` is the whole of it. */
static void take_lock_wait(struct tally *tally, const struct thread_state *thread_state,
			   const struct lock *lock, struct wait_row row)
{
	uint64_t end = tally->reading->end;
	struct lock_shares shares = { .from_ns = end - row.ns, .until_ns = end, .left_ns = row.ns };

	for (int place = 0; place < HOLDS; place++)
		share_with_hold(&shares, lock, (__u64)place, false);
	share_the_rest(&shares, lock);
	row.reason.detail = lock->id;
	row.reason.doing.has_lock = true;
	for (int place = 0; place < SHARES; place++) {
		uint64_t from = start_of_share(&shares, lock, (__u64)place);

		row.ns = shares.ns[place];
		row.reason.doing.is_handed_over = place == SHARE_HANDED_OVER;
		row.reason.holder = place < HOLDS	      ? lock->holds[place].who
				    : place == SHARE_OF_OWNER ? lock->owner
							      : (struct party){ 0 };
		take_row(tally, thread_state, &row);
		if (row.ns && row.reason.holder.tid > 0 && tally->account->places.kept &&
		    is_listed(tally, thread_state, row.reason.doing))
			activity_add(&tally->account->activity,
				     &(struct thread_event){ .from_ns = from,
							     .until_ns = from + row.ns,
							     .id = lock->id,
							     .tid = row.reason.holder.tid,
							     .waiter = thread_state->self.tid,
							     .kind = THREAD_HELD,
							     .bank = (__u16)tally->reading->bank });
	}
}

/* Counts the interval that the flip has cut in two. The programs count the rest of it. */
static void take_interval(struct tally *tally, const struct thread_state *thread_state,
			  const struct interval *interval, struct wall *wall)
{
	uint64_t from = MAX(interval->since_ns, tally->reading->start), end = tally->reading->end;
	uint32_t state = interval->doing.state;

	if (from >= end || state == DOING_UNKNOWN || state == DOING_DEAD)
		return;
	if (state == DOING_RUNNING) {
		wall->ns[STATE_RUNNING] += end - from;
		return;
	}
	if (state == DOING_RUNNABLE) {
		uint64_t let_go;
		struct wait_row throttled = quotas_throttled(
			tally->programs, tally->account->quotas, interval, from, end, &let_go);

		note_runnable(tally, thread_state, end - MIN(interval->began_ns ?: from, from));
		take_row(tally, thread_state, &throttled);
		wall->ns[STATE_THROTTLED] += throttled.ns;
		wall->ns[STATE_RUNNABLE] += end - from - throttled.ns;
		blame_holders(tally, thread_state, interval, let_go, end);
		blame_holders(tally, thread_state, interval, from, let_go - throttled.ns);
	} else {
		const struct lock *awaited = wait_programs_lock(tally->programs, interval);
		struct wait_row row = { .reason.doing = interval->doing,
					.ns = end - from,
					.max_ns = end - MIN(interval->began_ns, from) };

		wall->ns[STATE_BLOCKED] += end - from;
		if (awaited) {
			struct lock lock = *awaited;

			locks_note_waiter(&tally->account->locks, lock.id, interval->stack);
			take_lock_wait(tally, thread_state, &lock, row);
		} else {
			row.reason.detail = tally->reading->frame->settings.io ? interval->file : 0;
			row.reason.doing.has_file = row.reason.detail != 0;
			take_row(tally, thread_state, &row);
		}
	}
	if (is_listed(tally, thread_state, interval->doing))
		weigh_stack(tally, thread_state, interval->stack, end - from);
}

static void note_worst(struct tally *tally, int kind, const struct thread_state *thread_state)
{
	const struct thread_sums *sums = &thread_state->sums[tally->reading->bank];

	if (!sums->worst_end_ns || sums->worst_ns < tally->worst_ns[kind])
		return;
	tally->worst_ns[kind] = sums->worst_ns;
	tally->delays[kind].worst = thread_of(&thread_state->self);
	tally->delays[kind].worst_end_ns = (int64_t)(sums->worst_end_ns - tally->reading->origin);
}

/* What its intervals that have ended add up to, and what of that has found no row. */
static struct wall take_sums(struct tally *tally, struct thread_state *thread_state, bool followed)
{
	struct thread_sums *sums = &thread_state->sums[tally->reading->bank];
	struct wall wall = { thread_of(&thread_state->self) };
	uint64_t no_stack = sums->lost_stack_ns[0] + (followed ? sums->lost_stack_ns[1] : 0);

	memcpy(wall.ns, sums->ns, sizeof(wall.ns));
	tally->sum.frame.waits.rest_ns += sums->lost_ns[0] + (followed ? sums->lost_ns[1] : 0);
	if (no_stack)
		weigh_stack(tally, thread_state, STACK_WITHOUT_ROOM, no_stack);
	note_runnable(tally, thread_state, sums->longest_runnable_ns);
	if (thread_state->flags & THREAD_PASSES)
		note_worst(tally, DELAYS_OF_ALL, thread_state);
	if (subject_has_thread(tally->subject, &wall.thread))
		note_worst(tally, DELAYS_OF_SUBJECT, thread_state);
	memset(sums, 0, sizeof(*sums));
	return wall;
}

/* A wait that began before files were named has none yet. Only so many are asked in one frame. */
static uint64_t file_of_earlier_wait(struct tally *tally, struct thread_state *thread_state,
				     const struct interval *interval)
{
	if (!tally->reading->frame->settings.io || interval->doing.on != ON_SYSCALL ||
	    !calls_take_descriptor(calls_name(interval->doing.which)) ||
	    tally->files_asked++ >= FILES_ASKED_MAX)
		return 0;

	uint64_t file = wait_programs_ask_file(tally->programs, thread_state);

	if (file)
		file_names_learn(&tally->account->files);
	return file;
}

/* Returns whether it will matter in the next frame, even if nothing happens to it. */
static bool take_thread_state(struct tally *tally, uint32_t slot, bool touched)
{
	struct thread_state *thread_state = &tally->programs->thread_states[slot];
	struct interval interval = wait_programs_interval(tally->programs, thread_state);
	uint32_t state = interval.doing.state;
	bool followed = is_followed(tally->account, tally->subject, thread_state);
	bool held_up = state > DOING_RUNNING && state != DOING_DEAD &&
		       (!is_ordinary(state) || wait_programs_lock(tally->programs, &interval));

	/* A missed event must not leave a task at the top of the list for ever. */
	if (held_up && !touched &&
	    wait_programs_lost_track(tally->programs, thread_state, &interval)) {
		__atomic_compare_exchange_n(&thread_state->now.doing.word, &interval.doing.word, 0,
					    false, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST);
		tally->reading->frame->loss.switches_unseen++;
		return false;
	}

	if ((followed || held_up) && is_blocked(state) && !interval.file)
		interval.file = file_of_earlier_wait(tally, thread_state, &interval);

	struct wall wall = take_sums(tally, thread_state, followed);

	take_interval(tally, thread_state, &interval, &wall);
	if (followed && wall_total(&wall))
		waits_count_wall(&tally->sum, &wall);
	if (state != DOING_DEAD)
		return followed || (held_up && thread_state->flags & THREAD_PASSES);
	memset(thread_state, 0, sizeof(*thread_state));
	__atomic_store_n(&tally->programs->thread_tags[slot], 0, __ATOMIC_SEQ_CST);
	return false;
}

static void take_thread_states(struct tally *tally)
{
	struct account *account = tally->account;

	for (uint32_t word = 0; word < words_of_thread_states(account); word++) {
		__u64 *touched = &tally->programs->touched[word * 2 + tally->reading->bank];
		uint64_t bits = account->carried[word] | *touched;

		if (!bits)
			continue;
		account->carried[word] = 0;
		for (; bits; bits &= bits - 1) {
			uint32_t place = (uint32_t)__builtin_ctzll(bits);

			if (take_thread_state(tally, word * 64 + place, *touched >> place & 1))
				account->carried[word] |= UINT64_C(1) << place;
		}
		*touched = 0;
	}
}

static struct wake_delays take_delays(struct tally *tally, int kind, struct subject subject)
{
	struct wake_delays delays = tally->delays[kind];
	struct raw_hist *first = &tally->programs->delays[tally->reading->bank * DELAYS_KINDS];

	banks_take_hist(&delays.ns, tally->reading->arena, first + kind,
			tally->programs->limits.shards, sizeof(*first) * 2 * DELAYS_KINDS);
	delays.subject = subject;
	delays.known = kind == DELAYS_OF_ALL || subject.pid != NONE;
	return delays;
}

/* The rows come first, as they refer to thread states that may have died. */
void account_read(struct account *account, struct reading *reading, struct profiler *profiler)
{
	const struct wait_control *control = account->programs.control;
	struct tally tally = { account,
			       &account->programs,
			       reading,
			       settings_gather_stacks(&reading->frame->settings, STACKS_OF_WAIT)
				       ? profiler
				       : NULL,
			       .holders = MAP_OF(int, struct thread),
			       .subject = { control->subject_pid[reading->bank],
					    control->subject_tid[reading->bank], NONE },
			       .sum.frame.waits.known = true };
	struct waits *waits = &reading->frame->waits;
	uint64_t unseen = __atomic_load_n(&control->unseen, __ATOMIC_SEQ_CST);

	reading->frame->loss.switches_unseen = unseen - account->unseen;
	account->unseen = unseen;
	reading->frame->loss.full[TABLE_THREAD_STATES] += control->unlisted;
	reading->frame->loss.table_full += control->unlisted;
	account->programs.control->unlisted = reading->discarded ? control->unlisted : 0;
	take_rows(&tally);
	take_thread_states(&tally);
	quotas_end_frame(&account->programs, account->quotas, reading->end);
	waits_fit(&tally.sum, WAITS_MAX);
	*waits = waits_copy(&tally.sum.frame.waits, reading->arena);
	holder_stacks_read(account, reading, &tally.holders, profiler);
	waits->narrowed = reading->kernel->constants.filtering;
	waits->delays = take_delays(&tally, DELAYS_OF_ALL, NO_SUBJECT);
	waits->subject_delays = take_delays(&tally, DELAYS_OF_SUBJECT, tally.subject);
	frame_sum_clear(&tally.sum);
	map_clear(&tally.holders);
}
