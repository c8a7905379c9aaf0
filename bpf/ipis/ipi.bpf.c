/* IPIs: raises with their senders, entries and exits with the time between them. */
#include "bpf/common/arch.bpf.h"
#include "bpf/common/meter.bpf.h"
#include "bpf/common/histogram.bpf.h"
#include "bpf/common/context.bpf.h"
#include "bpf/common/raises.bpf.h"
#include "bpf/common/rows.bpf.h"
#include "bpf/common/stream.bpf.h"
#include "bpf/ipis/ipi.h"

BANKED_HASH(flows, struct flow_key, __u64);
BANKED_HASH(senders, struct sender_key, __u64);
MAPPED_ARRAY(sender_cache_slots, struct sender_cache_slot); /* by CPU and bank */
MAPPED_ARRAY(handler_hists, struct raw_hist);		    /* by shard, bank and reason */
MAPPED_ARRAY(isolated_log, struct isolated_hit);	    /* by bank, the last ISOLATED_HITS */

/* An NMI can raise irq_work, and on arm64 some of the other IPIs are NMIs themselves. */
static __always_inline __u32 nesting_of(__u32 reason)
{
	return reason == IPI_IRQ_WORK || reason == IPI_OTHER ? NESTS_ANYWHERE : NESTS_IN_ORDER;
}

static __always_inline void note_origin(__u64 callsite, __u64 function, bool queued)
{
	struct cpu_state *state = this_cpu();

	if (!state)
		return;

	struct origin *origins = queued ? state->queued : state->sent;

	origins[in_interrupt(state) ? 1 : 0] = (struct origin){ callsite, function };
}

static __always_inline bool same_sender(const struct sender_key *a, const struct sender_key *b)
{
	__u64 difference = 0;

	for (__u32 i = 0; i < sizeof(*a) / 8; i++)
		difference |= ((const __u64 *)a)[i] ^ ((const __u64 *)b)[i];
	return !difference;
}

/* Returns false if another sender has the cache slot. */
static __always_inline bool count_in_cache_slot(const struct sender_key *sender, __u32 bank)
{
	__u32 own = (sender->tid + sender->to + sender->origin.callsite) % SENDER_CACHE_SLOTS;
	struct sender_cache_slot *cache_slot =
		element(&sender_cache_slots, (sender->from * 2 + bank) * SENDER_CACHE_SLOTS + own);

	if (!cache_slot)
		return false;
	if (!cache_slot->count && !__sync_val_compare_and_swap(&cache_slot->count, 0, 1)) {
		cache_slot->sender = *sender;
		return true;
	}
	if (!same_sender(&cache_slot->sender, sender))
		return false;
	add(cache_slot->count, 1);
	return true;
}

/* One target of a raise. Returns whether it passes the filters. */
static __always_inline bool count_target(struct sender_key *sender, __u32 bank, __u64 now)
{
	struct control *shared = element(&control, 0);

	if (!shared)
		return false;
	bank &= 1;

	struct cpu_state *from = element(&cpu_states, sender->from);
	struct cpu_state *to = element(&cpu_states, sender->to);
	struct cpu_bank *counts = element(&cpu_banks, sender->from * 2 + bank);
	__u64 reason = sender->reason, group = sender->to / constants.group_size;

	barrier_var(reason);
	barrier_var(group);
	if (!from || !to || !counts || reason >= IPI_REASONS || group >= GRID_GROUPS)
		return false;
	add(counts->raise[reason], 1);
	if (now)
		to->raised_ns[reason] = now;
	add(to->raised[reason], 1);
	if (!(shared->bank[bank].reasons & 1 << reason) || !(from->flags[bank] & CPU_FROM) ||
	    !(to->flags[bank] & CPU_TO)) {
		if (sender->command)
			add(counts->command_rest, 1);
		return false;
	}

	add(counts->grid[group][reason], 1);
	add(counts->grid_total, 1);
	if (constants.group_size > 1) {
		struct flow_key flow = { sender->from, sender->to, reason };

		if (sheds_detail(from) ||
		    !hash_count(BOTH(flows), bank, &flow, nesting_of(reason), NULL))
			add(counts->flows_rest, 1);
	}

	struct sender_key key = *sender; /* Linux 6.1 takes no argument's memory as a key */

	if (!count_in_cache_slot(&key, bank) &&
	    (sheds_detail(from) ||
	     !hash_count(BOTH(senders), bank, &key, nesting_of(reason), NULL))) {
		add(counts->senders_rest, 1);
		add(counts->command_rest, key.command);
	}
	if (to->flags[bank] & CPU_ISOLATED) {
		__u32 nth = __sync_fetch_and_add(&shared->isolated_hits[bank], 1);
		struct isolated_hit *hit =
			element(&isolated_log, bank * ISOLATED_HITS + nth % ISOLATED_HITS);

		if (hit)
			*hit = (struct isolated_hit){ bpf_ktime_get_ns(), *sender };
	}
	return true;
}

/* Global, so that the loop over a mask has it verified once. One target is spared the call. */
__noinline int count_target_of_mask(struct sender_key *sender, __u32 bank, __u64 now)
{
	return sender && count_target(sender, bank, now);
}

/*
 * Completes a sender from its reason and from what the send tracepoint said, if anything.
 * Returns whether a task is to blame.
 */
static __always_inline bool identify_sender(struct sender_key *sender)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct control *shared = element(&control, 0);
	struct cpu_state *state = this_cpu();

	if (!shared || !state)
		return false;

	bool interrupt = in_interrupt(state);
	struct origin *queued = interrupt ? &state->queued[1] : &state->queued[0];
	struct origin *sent = interrupt ? &state->sent[1] : &state->sent[0];

	if (!sender->origin.callsite)
		sender->origin = *sent;
	*sent = (struct origin){};
	/* The callback of a call IPI is always the same dispatcher; the queue knows the real one.
	 */
	if (sender->reason == IPI_CALL) {
		sender->origin.function = 0;
		if (queued->function)
			sender->origin = *queued;
		*queued = (struct origin){};
	}
	if (interrupt || !task->pid) {
		sender->context = interrupt && state->waking_own ? FROM_OWN : FROM_IRQ;
		return false;
	}
	sender->context = (__u32)task->tgid == shared->own_tgid ? FROM_OWN : FROM_TASK;
	sender->command = is_tagged(bpf_get_current_task());
	sender->pid = viewer_pid(shared, task);
	sender->tid = viewer_tid(shared, task);
	copy_comm(sender->comm, task);
	return true;
}

struct raise {
	struct sender_key sender;
	__u64 now; /* only while entries are streamed, which is who needs it */
	__u64 mask, word;
	__u32 bank, targets, passed;
};

static long visit_cpu(__u32 cpu, struct raise *raise)
{
	if (constants.mask_words > 1 && cpu % 64 == 0)
		bpf_probe_read_kernel(&raise->word, 8, (char *)raise->mask + cpu / 8);
	if (raise->word >> cpu % 64 & 1) {
		raise->sender.to = cpu;
		raise->targets++;
		raise->passed |= count_target_of_mask(&raise->sender, raise->bank, raise->now);
	}
	return 0;
}

static __always_inline void note_raise(const struct scope *scope, const struct raise *raise,
				       bool to_mask)
{
	__u32 reason = raise->sender.reason;
	struct event_note *note =
		note_begin(scope, note_of_raise(to_mask, reason), RECORD_RAISE, reason);

	note->context = raise->sender.context;
	if (raise->targets == 1)
		note->to = raise->sender.to;
	else
		note->mask = constants.mask_words > 1 ? raise->mask : raise->word;
}

static __always_inline void count_raise(void *ctx, void *writer, struct raise *raise, bool to_mask)
{
	struct scope scope;

	if (!scope_enter(&scope))
		return;
	scope.nesting = nesting_of(raise->sender.reason);
	raise->bank = scope.bank;
	raise->sender.from = scope.cpu;
	if (scope.settings->record_kinds & 1 << RECORD_ENTRY)
		raise->now = bpf_ktime_get_ns();

	bool by_task = identify_sender(&raise->sender);

	if (to_mask) {
		bpf_loop(constants.cpu_limit, visit_cpu, raise, 0);
	} else {
		raise->targets = 1;
		raise->passed = count_target(&raise->sender, raise->bank, raise->now);
	}
	if (by_task) {
		struct task_row *row = row_of(&scope, bpf_get_current_task_btf());

		if (row)
			add(row->counts.ipi_raised, raise->targets);
	}
	if (raise->passed && streaming(&scope, RECORD_RAISE)) {
		note_raise(&scope, raise, to_mask);
		stream_event(ctx, &scope, writer);
	}
	scope_leave(&scope);
}

static __always_inline void count_raise_to_cpu(void *ctx, void *writer, __u32 cpu, __u32 reason,
					       __u64 callsite, __u64 callback)
{
	struct raise raise = {
		.sender = { .origin = { callsite, callback }, .to = cpu, .reason = reason },
	};

	count_raise(ctx, writer, &raise, false);
}

static __always_inline void count_raise_to_mask(void *ctx, void *writer, __u64 mask, __u32 reason,
						__u64 callsite)
{
	struct raise raise = {
		.sender = { .origin = { callsite }, .reason = reason },
		.mask = mask,
		.word = ((struct cpumask *)mask)->bits[0],
	};

	count_raise(ctx, writer, &raise, true);
}

static __always_inline bool arrival_passes(const struct scope *scope, __u32 reason)
{
	return scope->settings->reasons & 1 << reason && scope->flags & CPU_TO &&
	       !scope->settings->hide_entries;
}

/*
 * Raises beyond the first since the last entry were merged into this one. An entry that finds
 * none shows that an earlier one took a raise too early, and gives it back. That need not be the
 * last: under a quick sender, each entry can take the raise of the next.
 * Returns whether exactly one raise can be the cause.
 */
static __always_inline bool count_merged(struct scope *scope, __u64 reason)
{
	struct cpu_state *state = scope->state;
	__u64 raises = __sync_lock_test_and_set(&state->raised[reason], 0);
	bool doubt = state->just_merged[reason];

	state->just_merged[reason] = raises > 1;
	if (raises > 1) {
		scope->counts->merged += raises - 1;
		if (state->merge_credit[reason] < raises - 1)
			state->merge_credit[reason] = raises - 1;
	} else if (!raises && state->merge_credit[reason]) {
		scope->counts->merged--;
		state->merge_credit[reason]--;
	}
	return raises == 1 && !doubt;
}

STREAMS(entry_any);
STREAMS(exit_any);

/* A sender may be waiting for this, so all that can wait is left to handler_leave(). */
static __always_inline void handler_enter(void *ctx, __u64 reason)
{
	struct scope scope;

	barrier_var(reason);
	if (reason >= IPI_REASONS || !scope_enter(&scope))
		return;
	scope.counts->entry[reason]++;

	bool streamed = streaming(&scope, RECORD_ENTRY) && arrival_passes(&scope, reason);
	/* The sender has that cache line. To read it before the exchange fetches it twice. */
	__u64 raised_ns = streamed ? scope.state->raised_ns[reason] : 0;
	bool one_cause = count_merged(&scope, reason);

	/* Late, so that little of this program is in the handler's time. */
	scope.state->entry_ns = bpf_ktime_get_ns();
	irq_enter_at(scope.state, scope.state->entry_ns);
	if (streamed) {
		note_begin(&scope, NOTE_ENTRY, RECORD_ENTRY, reason)->raised_ns =
			one_cause ? raised_ns : 0;
		stream_event(ctx, &scope, STREAM_OF(entry_any));
	}
	scope_leave(&scope);
}

/* Where the end of that handler must not be hooked; collect/bpf/hazards.c says why. */
static __always_inline void count_entry_alone(__u64 reason)
{
	struct scope scope;

	if (!scope_enter(&scope))
		return;
	scope.counts->entry[reason]++;
	count_merged(&scope, reason);
	scope_leave(&scope);
}

static __always_inline void handler_leave(void *ctx, __u64 reason)
{
	__u64 now = bpf_ktime_get_ns();
	struct scope scope;

	barrier_var(reason);
	if (reason >= IPI_REASONS || !scope_enter(&scope))
		return;
	scope.nesting = reason == IPI_OTHER ? NESTS_ANYWHERE : NESTS_IN_ORDER;

	bool passes = arrival_passes(&scope, reason);
	struct task_struct *task = bpf_get_current_task_btf();
	struct task_row *row = task->pid ? row_of(&scope, task) : NULL;

	if (row)
		add(row->counts.ipi_received, 1);
	scope.counts->exit[reason]++;
	if (scope.state->entry_ns) {
		__u64 took = now - scope.state->entry_ns;
		__u32 shard = scope.cpu % HIST_SHARDS * 2 + scope.bank;

		scope.state->entry_ns = 0;
		scope.counts->handler_ns[reason] += took;
		if (passes)
			hist_add(element(&handler_hists, shard * IPI_REASONS + reason), took);
	}
	irq_leave_at(scope.state, now, SOURCE_OF_IPI);
	if (passes && streaming(&scope, RECORD_EXIT)) {
		note_begin(&scope, NOTE_EXIT, RECORD_EXIT, reason);
		stream_event(ctx, &scope, STREAM_OF(exit_any));
	}
	scope_leave(&scope);
}

#define SEND_PROGRAM(section, name, action)     \
	STREAMS(name);                          \
	HOOK(section, name)                     \
	{                                       \
		void *writer = STREAM_OF(name); \
		action;                         \
	}
#define raise_to_cpu(...) count_raise_to_cpu(ctx, writer, __VA_ARGS__)
#define raise_to_mask(...) count_raise_to_mask(ctx, writer, __VA_ARGS__)

/* collect/ipis/programs.c lists the programs that each feature needs. */
#define IRQ_HANDLER(name, action)                                               \
	PROGRAM("raw_tp/" #name "_exit", irq_end_##name, irq_leave(this_cpu())) \
	PROGRAM("raw_tp/" #name "_entry", irq_begin_##name, irq_enter(this_cpu(), action))

ARCH_IPI_PROGRAMS
IRQ_HANDLER(irq_handler, ctx[1])
PROGRAM("raw_tp/csd_queue_cpu", queue_call, note_origin(ctx[1], ctx[2], true))

HOOK("raw_tp/sched_wake_idle_without_ipi", avoided)
{
	struct scope scope;

	if (!scope_enter(&scope))
		return;

	struct cpu_bank *target = element(&cpu_banks, ctx[0] * 2 + scope.bank);

	if (target)
		add(target->avoided, 1);
	scope_leave(&scope);
}
