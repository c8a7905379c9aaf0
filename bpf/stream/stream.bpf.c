/*
 * Writes single events into a ring of this CPU's own. No lock is taken and no reader is woken, so a
 * CPU that its hypervisor stops in the middle holds up no other.
 */
#include "bpf/common/arch.bpf.h"
#include "bpf/common/meter.bpf.h"
#include "bpf/common/handover.bpf.h"
#include "bpf/common/identity.bpf.h"
#include "bpf/common/no_locks.bpf.h"
#include "bpf/common/raises.bpf.h"
#include "bpf/common/stream.bpf.h"
#include "bpf/stream/stream.h"

/* Only an interrupt or an NMI can take a slot from under us, and only so many of them nest. */
#define CLAIM_TRIES 4
#define NO_PLACE (~0ULL)

const volatile __u32 slots_per_cpu = 1;

MAPPED_ARRAY(ring_ends, struct ring_ends); /* by CPU */
MAPPED_ARRAY(ring_slots, struct record);   /* by CPU and place */

static __always_inline __u64 claim(struct ring_ends *ends)
{
	for (int tries = 0; tries < CLAIM_TRIES; tries++) {
		__u64 head = *(volatile __u64 *)&ends->head;

		if (head - *(volatile __u64 *)&ends->tail >= slots_per_cpu)
			break;
		if (__sync_val_compare_and_swap(&ends->head, head, head + 1) == head)
			return head;
	}
	return NO_PLACE;
}

static __always_inline void fill(struct record *record, const struct event_note *note,
				 const struct control *shared)
{
	struct task_struct *task = bpf_get_current_task_btf();

	record->ns = bpf_ktime_get_ns();
	record->since_raise_ns =
		note->raised_ns && note->raised_ns < record->ns ? record->ns - note->raised_ns : 0;
	record->epoch = note->epoch;
	record->pid = viewer_pid(shared, task);
	record->tid = viewer_tid(shared, task);
	record->to = note->to;
	record->kind = note->kind;
	record->what = note->what;
	record->context = note->context;
	copy_comm(record->comm, task);
	if (constants.mask_words > 1 && note->mask)
		bpf_probe_read_kernel(record->mask, constants.mask_words * 8, (void *)note->mask);
	else
		record->mask[0] = note->mask;
}

/* Returns the bank that the caller has held. */
__noinline int write_event(__u64 note_place)
{
	__u32 cpu = bpf_get_smp_processor_id();
	struct control *shared = element(&control, 0);
	struct ring_ends *ends = element(&ring_ends, cpu);
	struct cpu_state *state = this_cpu();

	barrier_var(note_place);
	if (!shared || !ends || !state || note_place >= EVENT_NOTES)
		return 0;

	const struct event_note *note = &state->notes[note_place];
	struct cpu_bank *counts = element(&cpu_banks, cpu * 2 + note->epoch % 2);

	if (!counts)
		return 0;

	__u64 seq = count_produced(state, counts), place = claim(ends);
	struct record *record =
		place == NO_PLACE
			? NULL
			: element(&ring_slots, cpu * slots_per_cpu + place % slots_per_cpu);

	if (record) {
		record->seq = seq;
		record->dropped = state->records_dropped;
		fill(record, note, shared);
		/* An exchange, since that orders the stores before it on arm64 too. */
		(void)__sync_lock_test_and_set(&record->published, place + 1);
	} else {
		count_dropped(state, counts);
	}
	return note->epoch % 2;
}

/* The caller has begun to time itself, and never gets to end that. */
static __always_inline void write_and_leave(__u32 note_place)
{
	leave_bank(write_event(note_place));
	meter_end();
}

static __always_inline void write_sample(void *ctx, bool tick)
{
	struct scope scope = { .control = element(&control, 0), .state = this_cpu() };
	__u32 bank = write_event(NOTE_SAMPLE);

	if (tick)
		meter_end();
	if (scope.control && scope.state)
		hand_over(ctx, &scope, tick);
	leave_bank(bank);
}

/* The time of the handler begins anew, so that none of this program is in it. */
static __always_inline void write_entry(void)
{
	struct cpu_state *state = this_cpu();

	write_and_leave(NOTE_ENTRY);
	if (state)
		state->entry_ns = bpf_ktime_get_ns();
}

#define WRITER(section, name, action)     \
	SEC(section) int name(__u64 *ctx) \
	{                                 \
		action;                   \
		return 0;                 \
	}

WRITER("perf_event", on_perf_sample, write_sample(ctx, false))
WRITER("raw_tp", tick_end, write_sample(ctx, true))
WRITER("raw_tp", entry_any, write_entry())
WRITER("raw_tp", exit_any, write_and_leave(NOTE_EXIT))

#define SEND_PROGRAM WRITER
#define raise_to_cpu(cpu, reason, callsite, callback) write_and_leave(note_of_raise(false, reason))
#define raise_to_mask(mask, reason, callsite) write_and_leave(note_of_raise(true, 0))

ARCH_IPI_SENDS
