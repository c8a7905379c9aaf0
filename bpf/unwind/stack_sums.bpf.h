/* Sums the stacks that have been taken, in this CPU's buffer. */
#pragma once

#include "bpf/unwind/position.bpf.h"

MAPPED_ARRAY(stack_buffers, struct stack_buffer); /* two for each CPU */

static __always_inline void add_weight(struct sample_weight *sum, const struct sample_weight *part)
{
	add(sum->count, part->count);
	add(sum->excess, part->excess);
	add(sum->ns, part->ns);
	add(sum->variance_us2, part->variance_us2);
}

static __always_inline void count_lost(struct stack_buffer *buffer, __u32 uses,
				       const struct sample_weight *weight)
{
	if (uses & 1 << USE_STACK)
		add_weight(&buffer->lost.stacks[limits.set % STACK_SETS_MAX], weight);
	if (uses & 1 << USE_COMMAND)
		add_weight(&buffer->lost.command, weight);
	if (uses & 1 << USE_SUBJECT)
		add_weight(&buffer->lost.subject, weight);
}

/* A hook's stack has a count alone. A sample's time has been handed over with it. */
__noinline int weigh(struct sample_weight *weight, __u64 count, __u32 taken_by)
{
	struct cpu_state *state = this_cpu();

	if (!weight || !state)
		return 0;
	*weight = (struct sample_weight){ .count = count };
	if (taken_by == TAKEN_BY_HOOK)
		return 0;
	weight->excess = count * (count - 1);
	weight->ns = taken_by == TAKEN_BY_TICK ? state->handed[1].ns : state->handed[0].ns;

	__u64 us = (weight->ns + 500) / 1000;

	weight->variance_us2 = us * us;
	return 0;
}

/* For a stack that cannot be taken, as two other unwinds are under way on this CPU. */
__noinline int count_untaken(__u32 buffer_index, __u32 uses, __u64 count, __u32 taken_by)
{
	struct stack_buffer *buffer = element(&stack_buffers, buffer_index);
	struct sample_weight weight = {};

	weigh(&weight, count, taken_by);
	if (buffer)
		count_lost(buffer, uses, &weight);
	return 0;
}

/* Two stacks that share a place in `recent` cost a second record, and no count. */
__noinline int sum_stack(struct unwind *unwind, __u32 buffer_index)
{
	struct stack_buffer *buffer = element(&stack_buffers, buffer_index);
	struct stack_control *told = element(&stack_control, 0);

	if (!unwind || !buffer || !told)
		return 0;

	struct stack_record *record = &unwind->record;
	const __u64 *header = (const __u64 *)record;

	for (__u32 i = offsetof(struct stack_record, comm) / 8; i < RECORD_WORDS; i++)
		record->hash = slot_mix(record->hash, header[i]);

	__u32 *recent = &buffer->recent[slot_set_of(record->hash, RECENT_RECORDS)];
	__u64 place = (__u64)*recent - 1,
	      words = record->kernel_frames + record->user_frames + record->runtime_frames;
	/* A buffer has room for one more record of the greatest size behind this. */
	__u64 end = limits.buffer_words;

	barrier_var(place);
	if (place < end) {
		struct stack_record *same = (void *)&buffer->words[place];

		if (same->hash == record->hash) {
			add_weight(&same->weight, &record->weight);
			return 0;
		}
	}
	barrier_var(words);
	if (words > FRAMES_MAX)
		return 0;
	words += RECORD_WORDS;
	place = __sync_fetch_and_add(&buffer->used, words);
	if (place > end / 4 && !told->hurry)
		told->hurry = true;
	barrier_var(place);
	if (place >= end) {
		count_lost(buffer, record->uses, &record->weight);
		return 0;
	}
	bpf_probe_read_kernel(&buffer->words[place], words * 8, unwind);
	*recent = place + 1;
	return 0;
}
