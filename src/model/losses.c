#include "model/losses.h"

#include "model/section.h"

const struct table_words table_words[TABLE_COUNT] = {
	[TABLE_TASKS] = { "full_tasks", "task", "raise --max-tasks" },
	[TABLE_SHORT_LIVED] = { "full_folded", "short-lived task", "shorten the frame with -d" },
	[TABLE_ADDRESSES] = { "full_addresses", "address",
			      "shorten the frame with -d, or lower -F" },
	[TABLE_DESCENDANTS] = { "full_descendants", "descendant", "raise --max-tasks above 65536" },
	[TABLE_RINGS] = { "full_rings", "watched ring", "start sampletop again" },
	[TABLE_THREAD_STATES] = { "full_waiters", "waiting thread",
				  "raise --max-tasks, or shorten the frame with -d" },
	[TABLE_WAITS] = { "full_waits", "wait", "shorten the frame with -d, or narrow it with -p" },
	[TABLE_NOISE] = { "full_noise", "noise", "shorten the frame with -d" },
	[TABLE_FILES] = { "full_files", "file", "give sampletop more CPU time, as with --rt" },
	[TABLE_CONNECTIONS] = { "full_connections", "connection",
				"give sampletop more CPU time, as with --rt" },
	[TABLE_MEMORY] = { "full_memory", "memory",
			   "shorten the frame with -d, or narrow it with -p" },
};

static void merge(struct frame_sum *sum, const struct frame *frame)
{
	const struct loss *part = &frame->loss;
	struct loss *total = &sum->frame.loss;

	total->throttled = sum_count(sum, total->throttled, part->throttled);
	total->skipped = sum_count(sum, total->skipped, part->skipped);
	total->recursion = sum_count(sum, total->recursion, part->recursion);
	total->table_full = sum_count(sum, total->table_full, part->table_full);
	total->ipi_unseen = sum_count(sum, total->ipi_unseen, part->ipi_unseen);
	total->switches_unseen = sum_count(sum, total->switches_unseen, part->switches_unseen);
	total->unexplained = sum_count(sum, total->unexplained, part->unexplained);
	total->shed = sum_count(sum, total->shed, part->shed);
	total->unread = sum_count(sum, total->unread, part->unread);
	for (int table = 0; table < TABLE_COUNT; table++)
		total->full[table] = sum_count(sum, total->full[table], part->full[table]);
}

const struct section losses_section = { .merge = merge };
