/* A span's table of open calls, and the counting of those that end. */
#pragma once

#include "bpf/common/slots.bpf.h"
#include "bpf/spans/accounts.bpf.h"
#include "bpf/spans/span_hits.bpf.h"

#define ERRNO_MAX 4095

MAPPED_ARRAY(call_tags, struct slot_set);
MAPPED_ARRAY(calls, struct call);
MAPPED_ARRAY(caller_tags, struct slot_set); /* the first bank's, then the second's */
MAPPED_ARRAY(callers, struct caller_sums);

struct {
	__uint(type, BPF_MAP_TYPE_PERF_EVENT_ARRAY);
	__uint(max_entries, 1);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(__u32));
} counters SEC(".maps"); /* by CPU and counter */

static __always_inline __u64 pairing_id(const struct scope *scope, __u64 field)
{
	if (span.pairing == PAIR_BY_FIELD)
		return field;
	return span.pairing == PAIR_BY_CPU ? scope->cpu : bpf_get_current_task();
}

static __always_inline bool read_counter(__u32 cpu, __u32 index, struct counter_reading *reading)
{
	__u32 slot = cpu * SPAN_COUNTERS + index;

	if (!span.pinned_counters)
		return !bpf_perf_event_read_value(&counters, slot, (void *)reading,
						  sizeof(*reading));
	/* Debian's 6.12.122 has only the older helper. A pinned counter runs, or fails to read. */
	reading->value = bpf_perf_event_read(&counters, slot);
	reading->enabled = reading->running = bpf_ktime_get_ns();
	return reading->value < (__u64)-ERRNO_MAX;
}

static __always_inline void start_call(const struct scope *scope, struct call *call, bool wanted)
{
	struct task_struct *task = bpf_get_current_task_btf();

	/* The last call in this place has never ended. */
	if (span.id && call->log)
		close_account(call);
	call->task = bpf_get_current_task();
	call->switches = task->nvcsw + task->nivcsw;
	call->cpu = scope->cpu;
	call->wanted = wanted;
	call->caller.pid = viewer_pid(scope->control, task);
	call->caller.tid = viewer_tid(scope->control, task);
	copy_comm(call->caller.comm, task);
	call->counters_read = 0;

	bool shed = span.counters && sheds_detail(scope->state);

	for (__u32 i = 0; !shed && i < SPAN_COUNTERS && i < span.counters; i++)
		call->counters_read |= read_counter(scope->cpu, i, &call->counters[i]) << i;
	call->start_ns = span.id && wanted && scope->settings->explains ? open_account(call)
									: bpf_ktime_get_ns();
}

/* `id` is the task, the CPU or the field. */
static __always_inline int call_slot(__u64 id, __u32 level, bool claim)
{
	return slot_of(&call_tags, 0, CALL_SETS, slot_mix(level + 1, id), claim);
}

static __always_inline void remove_call(struct call *call, int slot)
{
	if (span.id && call->log)
		close_account(call);
	call->depth = call->wanted = 0;
	slot_release(&call_tags, slot);
}

/* An entry that a filter turns away is still noted where its exit could not tell, marked so. */
static __always_inline void push_call(struct scope *scope, struct span_bank *bank, __u64 field)
{
	__u64 id = pairing_id(scope, field);
	bool passes = passes_filters();

	if (!passes && span.pairing == PAIR_BY_THREAD)
		return;

	struct call *first = element(&calls, call_slot(id, 0, true)), *call = first;

	if (first && first->depth && span.reentry == REENTRY_CONTINUES)
		return;
	/* Where calls do not nest, an entry that is still there has lost its exit. */
	if (first && first->depth >= (span.reentry == REENTRY_REPLACES ? 1 : SPAN_DEPTH)) {
		first->depth--;
		add(bank->unmatched_entry, first->wanted);
	}
	if (first && first->depth)
		call = element(&calls, call_slot(id, first->depth, true));
	if (!first || !call) {
		add(bank->table_full, 1);
		return;
	}
	call->level = first->depth++;
	start_call(scope, call, passes && scope->flags & CPU_STREAMED);
}

/* Counters are by CPU, so their change is the task's only if it had the CPU throughout. */
__noinline int count_counter(struct span_bank *bank, struct call *call, __u64 index)
{
	struct task_struct *task = bpf_get_current_task_btf();
	__u32 cpu = bpf_get_smp_processor_id();
	struct counter_reading now = {};
	int outcome = CHANGE_UNMEASURED;
	__u64 change = 0;

	if (!bank || !call || index >= SPAN_COUNTERS)
		return 0;
	if (call->counters_read >> index & 1 && read_counter(cpu, index, &now) &&
	    call->cpu == cpu && call->task == bpf_get_current_task() &&
	    call->switches == task->nvcsw + task->nivcsw)
		outcome = counter_change(&call->counters[index], &now, &change);
	if (outcome == CHANGE_UNMEASURED)
		add(bank->unmeasured[index], 1);
	else
		hist_add(&bank->counters[index], change);
	if (outcome == CHANGE_SCALED)
		add(bank->scaled[index], 1);
	return 0;
}

static __always_inline struct caller_sums *sums_of(const struct caller *caller, __u32 bank)
{
	__u64 ids = (__u64)(__u32)caller->pid << 32 | (__u32)caller->tid;
	__u64 tag = slot_mix(slot_mix(slot_mix(1, ids), caller->comm[0]), caller->comm[1]);
	struct caller_sums *sums = element(
		&callers, slot_of(&caller_tags, bank * CALLER_SETS, CALLER_SETS, tag, true));

	if (sums && !sums->count)
		sums->caller = *caller;
	return sums;
}

static __always_inline void count_call(struct scope *scope, struct span_bank *bank,
				       struct call *call, __u64 now, bool failed)
{
	__u64 accounted =
		span.id && call->log && scope->settings->explains ? end_account(call, now) : 0;
	__u64 took = later(later(now, accounted), call->start_ns) - call->start_ns;
	struct caller_sums *sums;

	if (accounted)
		count_account(bank, call, took, scope->bank);
	if (span.id && call->log)
		close_account(call);
	for (__u32 i = 0; i < SPAN_COUNTERS && i < span.counters; i++)
		count_counter(bank, call, i);
	hist_add(&bank->ns, took);
	publish_slow(&bank->slowest, claim_if_slow(&bank->slowest, took), call, took);
	if (failed)
		add(bank->errors, 1);
	sums = sums_of(&call->caller, scope->bank);
	if (!sums) {
		add(bank->callers_rest, 1);
		return;
	}
	add(sums->count, 1);
	add(sums->sum_ns, took);
	if (took > sums->max_ns)
		sums->max_ns = took;
}

/* `certain` is false for an exit that may be another call's, and is no loss if it finds nothing. */
static __always_inline void pop_call(struct scope *scope, struct span_bank *bank, __u64 field,
				     __u64 now, bool failed, bool certain)
{
	__u64 id = pairing_id(scope, field);
	int slot = call_slot(id, 0, false);
	struct call *first = element(&calls, slot), *call = first;
	__u32 depth = first ? first->depth : 0;

	if (!first || !depth) {
		if (certain && scope->flags & CPU_STREAMED && passes_filters())
			add(bank->unmatched_exit, 1);
		return;
	}
	first->depth = --depth;
	if (depth) {
		slot = call_slot(id, depth, false);
		call = element(&calls, slot);
	}
	if (!call)
		return;
	if (call->wanted)
		count_call(scope, bank, call, now, failed);
	/* A thread's or a CPU's first level stays, which saves a claim and a release each call. */
	if (depth || span.pairing == PAIR_BY_FIELD ||
	    bpf_get_current_task_btf()->flags & PF_EXITING)
		remove_call(call, slot);
}

static __always_inline void enter(__u64 field)
{
	IN_BANK(push_call(&scope, bank, field));
}

static __always_inline void leave(__u64 field, bool failed, bool certain)
{
	__u64 now = bpf_ktime_get_ns();

	IN_BANK(pop_call(&scope, bank, field, now, failed, certain));
}
