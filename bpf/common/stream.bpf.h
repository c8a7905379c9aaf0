/*
 * How an event gets from the program that has counted it to stream.bpf.c, which has the rings and
 * is loaded only while there is a stream: by a tail call, with the bank still held. So to start,
 * stop or resize the stream attaches nothing, patches no code and waits for no grace period.
 */
#pragma once

#include "bpf/common/shared.bpf.h"
#include "bpf/common/meter.bpf.h"

/* Each program has its own writer, which has its name. collect/rings/own_buffers.c joins them. */
#define STREAMS(program) TAIL_CALL_SLOT(program##_stream)
#define STREAM_OF(program) ((void *)&program##_stream)

/* Programs that can interrupt each other must not share a note. */
static __always_inline __u32 note_of_raise(bool to_mask, __u32 reason)
{
	return to_mask ? NOTE_MASK : NOTE_RAISE + reason % IPI_REASONS;
}

static __always_inline bool streaming(const struct scope *scope, __u32 kind)
{
	return scope->settings->record_kinds & 1 << kind && scope->flags & CPU_STREAMED;
}

/* Counts an event as produced, and returns its number. */
static __always_inline __u64 count_produced(struct cpu_state *state, struct cpu_bank *counts)
{
	add(counts->produced, 1);
	return __sync_fetch_and_add(&state->next_seq, 1);
}

static __always_inline void count_dropped(struct cpu_state *state, struct cpu_bank *counts)
{
	add(counts->dropped, 1);
	add(state->records_dropped, 1);
	counts->last_drop_ns = bpf_ktime_get_ns();
}

/* A zeroed note, to be filled in before stream_event(). */
static __always_inline struct event_note *note_begin(const struct scope *scope, __u64 place,
						     __u32 kind, __u32 what)
{
	barrier_var(place);

	struct event_note *note = &scope->state->notes[place < EVENT_NOTES ? place : 0];

	*note = (struct event_note){ .epoch = scope->epoch, .to = -1, .kind = kind, .what = what };
	return note;
}

/* It returns only if the event is dropped. A writer leaves the scope in the caller's place. */
static __always_inline void stream_event(void *ctx, const struct scope *scope, void *writer)
{
	if (!sheds_detail(scope->state))
		tail_call(ctx, writer, scope->control);
	count_produced(scope->state, scope->counts);
	count_dropped(scope->state, scope->counts);
}
