/*
 * Says where the time of each call went, from its thread's log. All calls are summed by their
 * bands, and the slowest are kept whole. These programs can be preempted at any point.
 */
#pragma once

#include "bpf/common/arch.bpf.h"
#include "bpf/common/open_files.bpf.h"
#include "bpf/common/thread_events.bpf.h"
#include "bpf/common/thread_logs.bpf.h"
#include "bpf/spans/slowest.bpf.h"

const volatile struct span_constants span;

MAPPED_ARRAY(account_banks, struct account_bank);
MAPPED_ARRAY(accounts, struct call_account);  /* the first bank's, then the second's */
MAPPED_ARRAY(band_row_tags, struct slot_set); /* likewise */
MAPPED_ARRAY(band_rows, struct band_row);

static __always_inline struct thread_log *claim_log(struct cpu_state *state, __u64 task)
{
	int slot = slot_or_spill(&log_tags, 0, LOG_SETS(constants.cpu_limit), task, true);
	struct thread_log *log = element(&thread_logs, slot);

	if (!log)
		return NULL;
	if (log->task != task) {
		log->open = 0;
		log->claimed_ns = bpf_ktime_get_ns();
		log->task = task;
	}
	state->call.log = slot + 1;
	return log;
}

/* Returns whether nothing has happened to the thread since `now`, so that they are as of then. */
static __always_inline bool read_spent(__u64 *spent_ns, const volatile struct thread_log *log,
				       const volatile struct cpu_state *state, __u64 now)
{
	for (int kind = 0; kind < SPENT_KINDS; kind++)
		spent_ns[kind] = log->spent_ns[kind];
	spent_ns[SPENT_INTERRUPTED] += state->call.interrupted_ns;
	return state->call.last_interrupt_ns < now && log->changed_ns < now;
}

/* Returns when the call begins. */
__noinline __u64 open_account(struct call *call)
{
	struct cpu_state *state = this_cpu();
	struct thread_log *log = NULL;

	if (call && state && !in_interrupt(state) && (__u32)bpf_get_current_pid_tgid())
		log = log_of(state->call.log, call->task) ?: claim_log(state, call->task);
	if (!log)
		return bpf_ktime_get_ns();

	bool is_first = !log->open++;
	__u64 now = 0;

	call->log = state->call.log;
	for (int tries = 0; tries < 2; tries++) {
		now = bpf_ktime_get_ns();
		state->call.began_ns = log->last_began_ns = now;
		if (is_first)
			log->first_began_ns = now;
		if (read_spent(call->spent_ns, log, state, now))
			break;
	}
	return now;
}

/* NULL if the log has been another's since, as when explaining was turned off and on. */
static __always_inline struct thread_log *log_of_call(const struct call *call)
{
	struct thread_log *log = log_of(call->log, call->task);

	return log && log->claimed_ns <= call->start_ns ? log : NULL;
}

/* However the call has ended, and in whichever thread that is found out. */
__noinline int close_account(struct call *call)
{
	struct thread_log *log = call ? log_of_call(call) : NULL;
	struct cpu_state *state = this_cpu();

	if (log && log->open && !--log->open && state && call->task == bpf_get_current_task())
		state->call.began_ns = 0;
	if (call)
		call->log = 0;
	return 0;
}

/*
 * Gives the call its own times. Returns when it has ended, which is later than `now` if the thread
 * has been held up since; or 0 if it has no account.
 */
__noinline __u64 end_account(struct call *call, __u64 now)
{
	struct thread_log *log = call ? log_of_call(call) : NULL;
	struct cpu_state *state = this_cpu();
	__u64 spent_ns[SPENT_KINDS];

	if (!log || !state || call->task != bpf_get_current_task())
		return 0;
	if (!read_spent(spent_ns, log, state, now))
		read_spent(spent_ns, log, state, now = bpf_ktime_get_ns());

	__u64 left = later(now, call->start_ns) - call->start_ns;

	for (int kind = 0; kind < SPENT_KINDS; kind++) {
		call->spent_ns[kind] = earlier(
			later(spent_ns[kind], call->spent_ns[kind]) - call->spent_ns[kind], left);
		left -= call->spent_ns[kind];
	}
	return now;
}

/* `place` is the bank times BANDS, plus the band. NULL if there is no room. */
static __always_inline struct band_row *add_to_band(__u64 place, __u64 tag, __u64 ns)
{
	struct band_row *row =
		element(&band_rows, slot_of(&band_row_tags, place / BANDS * BAND_ROW_SETS,
					    BAND_ROW_SETS, slot_mix(tag, place), true));

	if (!row)
		return NULL;
	row->band = place % BANDS;
	row->max_ns = later(row->max_ns, ns);
	add(row->ns, ns);
	return row;
}

__noinline __u64 tag_by_names(const struct wait_reason *reason)
{
	if (!reason)
		return 0;

	__u64 tag = slot_mix(slot_mix(1, reason->doing.word), reason->detail);

	return tag_of_words(tag_of_words(tag, reason->by.name, sizeof(reason->by.name)),
			    reason->holder.name, sizeof(reason->holder.name));
}

__noinline int add_log_row(const struct log_row *logged, __u64 place)
{
	struct band_row *row =
		logged ? add_to_band(place, tag_by_names(&logged->reason), logged->ns) : NULL;

	if (!row)
		return 0;
	if (!__sync_fetch_and_add(&row->count, logged->count))
		row->reason = logged->reason;
	if (row->reason.by.tid != logged->reason.by.tid)
		row->several_wakers = true;
	if (row->reason.holder.tid != logged->reason.holder.tid)
		row->several_holders = true;
	return 0;
}

__noinline int add_interruption(const struct call *call, __u64 place, __u64 which)
{
	struct cpu_state *state = this_cpu();
	const struct interruption *interruption = state ? interruption_at(state, which) : NULL;

	if (!call || !interruption || interruption->first_ns < call->start_ns)
		return 0;

	struct band_row *row = add_to_band(place, interruption->source, interruption->ns);

	if (row && !__sync_fetch_and_add(&row->count, interruption->count))
		reason_of_interruption(&row->reason, interruption);
	return 0;
}

__noinline int add_band_rows(const struct call *call, const struct thread_log *log, __u64 place)
{
	if (!call || !log)
		return 0;
	for (int i = 0; log->changed_ns > call->start_ns && i < LOG_ROWS; i++)
		if (log->rows[i].first_ns >= call->start_ns)
			add_log_row(&log->rows[i], place);
	for (__u64 which = 0; call->spent_ns[SPENT_INTERRUPTED] && which < 2ULL * INTERRUPTIONS;
	     which++)
		add_interruption(call, place, which);
	return 0;
}

__noinline int copy_interruption(struct call_account *account, __u64 which)
{
	struct cpu_state *state = this_cpu();
	const struct interruption *interruption = state ? interruption_at(state, which) : NULL;

	if (!account || !interruption)
		return 0;

	struct log_row *row = &account->rows[LOG_ROWS + which % (2ULL * INTERRUPTIONS)];

	row->first_ns = interruption->first_ns;
	row->count = interruption->count;
	row->ns = row->max_ns = interruption->ns;
	if (interruption->first_ns >= account->start_ns)
		reason_of_interruption(&row->reason, interruption);
	return 0;
}

/* `place` is among all accounts. */
__noinline int keep_account(const struct call *call, __u64 took, __u32 place)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct call_account *account = element(&accounts, place);
	const struct thread_log *log = call ? log_of_call(call) : NULL;

	if (!account || !log)
		return 0;
	account->caller = call->caller;
	account->start_ns = call->start_ns;
	account->took_ns = took;
	__builtin_memcpy(account->spent_ns, call->spent_ns, sizeof(account->spent_ns));
	bpf_probe_read_kernel(account->stretches, sizeof(log->stretches) + sizeof(log->rows),
			      log->stretches);
	for (__u64 which = 0; which < 2ULL * INTERRUPTIONS; which++)
		copy_interruption(account, which);
	if (span.takes_descriptor) {
		__u32 descriptor = FIRST_ARGUMENT((struct pt_regs *)bpf_task_pt_regs(task), false);

		account->file = note_open_file(call->task, file_of_descriptor(task, descriptor));
	}
	return 0;
}

__noinline int note_sampled_call(const struct call *call, __u64 took, __u32 bank)
{
	return call && note_thread_event(&(struct thread_event){ .from_ns = call->start_ns,
								 .until_ns = call->start_ns + took,
								 .id = span.id,
								 .tid = call->caller.tid,
								 .kind = THREAD_CALLED,
								 .bank = bank });
}

/* After end_account(). */
__noinline int count_account(struct span_bank *sums, const struct call *call, __u64 took,
			     __u32 bank)
{
	struct account_bank *kept = element(&account_banks, bank);
	const struct thread_log *log = call ? log_of_call(call) : NULL;
	const struct cpu_state *state = this_cpu();
	__u64 band = band_of(took), held_up = 0;

	barrier_var(band);
	if (!sums || !kept || !log || !state || band >= BANDS)
		return 0;
	add(sums->bands[band].count, 1);
	add(sums->bands[band].ns, took);
	for (int kind = 0; kind < SPENT_KINDS; kind++)
		held_up |= call->spent_ns[kind];
	if (held_up) {
		for (int kind = 0; kind < SPENT_KINDS; kind++)
			add(sums->bands[band].spent_ns[kind], call->spent_ns[kind]);
		add_band_rows(call, log, (__u64)bank * BANDS + band);
	}
	if (later(log->last_sample_ns, state->call.last_sample_ns) > call->start_ns)
		note_sampled_call(call, took, bank);
	if (!(kept->bands_shown >> band & 1) &&
	    !(__sync_fetch_and_or(&kept->bands_shown, 1ULL << band) >> band & 1))
		keep_account(call, took, bank * ACCOUNTS + SLOWEST_WAYS + band);

	int way = claim_if_slow(&kept->slowest, took);

	if (way >= 0) {
		keep_account(call, took, bank * ACCOUNTS + way);
		publish_slow(&kept->slowest, way, call, took);
	}
	return 0;
}
