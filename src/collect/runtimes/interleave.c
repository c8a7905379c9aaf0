#include "collect/runtimes/interleave.h"

/* A call of the loop has no frames yet as it begins, and none left as it ends. */
static int outcome_of(const struct stack_record *record, int loops, int groups)
{
	if (record->outcome != UNWIND_WHOLE || (!loops && !groups))
		return record->outcome;
	if (record->runtime_outcome != UNWIND_WHOLE)
		return record->runtime_outcome;
	return loops == groups || loops == groups + 1 ? UNWIND_WHOLE : UNWIND_UNSURE;
}

/* The way into a script is hidden as a whole, unless it is through a program of its own. */
static void hide_start(const uint8_t *roles, struct placed_frame *order, int count)
{
	int first = count;

	for (; first && !order[first - 1].is_scripted; first--)
		if (roles[order[first - 1].place] == NATIVE_OTHER)
			return;
	for (; first < count; first++)
		order[first].is_plumbing = true;
}

int interleave(const struct stack_record *record, const uint8_t *roles, const __u64 *scripted,
	       struct placed_frame *order)
{
	int loops = 0, groups = 0, count = 0;
	uint16_t next = 0;

	for (int i = 0; i < record->user_frames; i++)
		loops += roles[i] == NATIVE_LOOP;
	for (int i = 0; i < record->runtime_frames; i++)
		groups += scripted[i] & PY_IS_ENTRY || i + 1 == record->runtime_frames;

	int outcome = outcome_of(record, loops, groups);
	bool skips = outcome == UNWIND_WHOLE && loops > groups;

	for (uint16_t i = 0; i < record->user_frames; i++) {
		for (bool goes_on = roles[i] == NATIVE_LOOP && !skips;
		     goes_on && next < record->runtime_frames;
		     goes_on = !(scripted[next++] & PY_IS_ENTRY))
			order[count++] = (struct placed_frame){ next, true };
		skips &= roles[i] != NATIVE_LOOP;
		order[count++] =
			(struct placed_frame){ i, false, groups && roles[i] >= NATIVE_INTERPRETER };
	}
	/* A native stack that is cut still has the script's callers. */
	while (next < record->runtime_frames)
		order[count++] = (struct placed_frame){ next++, true };
	if (groups)
		hide_start(roles, order, count);
	return outcome;
}
