#include "report/findings/calls.h"

#include "report/findings/locks.h"

#define CAUSES_NAMED 2
#define WORTH_NAMING 0.1 /* of the difference */
#define SAMPLES_MIN 5	 /* by which a function is named */

/* A function is named if it has over half of what the slow calls ran longer. */
static void say_running(struct line *line, const struct call_picture *picture,
			const struct call_cause *cause)
{
	const struct compared_function *first = picture->functions.n ? picture->functions.v : NULL;

	say(*line, "running");
	if (first && first->samples[CALLS_SLOW] >= SAMPLES_MIN && call_excess(cause->ns) > 0 &&
	    call_excess(first->ns) > call_excess(cause->ns) / 2)
		say(*line, ", mostly in %s", first->name);
}

static void say_blocked(struct line *line, const struct wait *wait)
{
	struct line task = task_in_words(wait->by.name, wait->by.tid);

	if (wait->lock.kind) {
		say(*line, "blocked on %s, %s", lock_in_words(&wait->lock).s,
		    lock_holder_in_words(wait, wait->by.tid).s);
		return;
	}
	if (wait->kind == BLOCK_STOPPED)
		say(*line, "stopped");
	else
		say(*line, "blocked in %s",
		    !wait->on			      ? "an unknown place"
		    : !strcmp(wait->on, "page_fault") ? "page faults"
						      : wait->on);
	if (wait->file)
		say(*line, " on %s", wait->file);
	if (wait->by.kind == CULPRIT_TASK)
		say(*line, ", waiting for %s", task.s);
	else if (wait->by.kind == CULPRIT_INTERRUPT)
		say(*line,
		    wait->kind == BLOCK_DISK ? ", waiting for the disk (%s)" : ", woken by %s",
		    culprit_interrupt(&wait->by).s);
}

struct line call_cause_in_words(const struct call_picture *picture, const struct call_cause *cause)
{
	const struct wait *wait = &cause->wait;
	struct line line = { "" };

	if (cause->term == STATE_RUNNING)
		say_running(&line, picture, cause);
	else if (!cause->has_wait)
		say(line, "%s, in too many ways to list",
		    cause->term == CALL_INTERRUPTED ? "interrupted" : state_names[cause->term]);
	else if (cause->term == CALL_INTERRUPTED)
		say(line, "interrupted by %s", culprit_interrupt(&wait->by).s);
	else if (cause->term == STATE_THROTTLED)
		say(line, "throttled by the quota of %s",
		    wait->cgroup ? wait->cgroup : "its cgroup");
	else if (cause->term == STATE_BLOCKED)
		say_blocked(&line, wait);
	else if (wait->by.kind == CULPRIT_IDLE)
		say(line, "runnable, while its CPU woke from idle");
	else
		say(line, "runnable behind %s",
		    wait->by.kind == CULPRIT_TASK ? task_in_words(wait->by.name, wait->by.tid).s
						  : "others");
	return line;
}

static const char *lead_in_words(const struct call_picture *picture, struct arena *arena)
{
	unsigned long long count = picture->count[CALLS_SLOW];
	struct brief number = count == 1 ? (struct brief){ "" } : brief_id((long)count);
	const char *kind = picture->count[CALLS_USUAL] && !picture->range.is_chosen ? "slow " : "";
	const char *calls = arena_printf(arena, "The %s%s%s%s%s", number.s, count == 1 ? "" : " ",
					 kind, count == 1 ? "call" : "calls",
					 picture->range.is_chosen ? " that you chose" : "");

	if (!picture->count[CALLS_USUAL])
		return arena_printf(arena, "%s took %s%s", calls,
				    brief_duration(picture->ns[CALLS_SLOW]).s,
				    count == 1 ? "" : " on average");
	return arena_printf(arena, "%s took %s more than the usual one", calls,
			    brief_duration(fmax(0, call_excess(picture->ns))).s);
}

const char *call_difference_in_words(const struct call_picture *picture, struct arena *arena)
{
	if (!picture->count[CALLS_SLOW])
		return picture->range.is_chosen ? "No call took that long."
						: "No call has ended yet.";

	const char *text = lead_in_words(picture, arena);

	for (size_t i = 0; i < MIN(picture->causes.n, CAUSES_NAMED); i++) {
		double share = call_excess(picture->causes.v[i].ns) / picture->excess_ns;

		if (share >= WORTH_NAMING || (!i && share > 0))
			text = arena_printf(arena, "%s%c %.0f%% %s", text, i ? ';' : ':',
					    100 * share,
					    call_cause_in_words(picture, &picture->causes.v[i]).s);
	}
	return arena_printf(arena, "%s.", text);
}
