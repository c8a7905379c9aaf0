#include "feed/narrow.h"

#include "base/text.h"

bool narrowing_set(struct narrowing *narrowing, const struct settings *settings,
		   struct error *error)
{
	struct narrowing next = { .reasons = settings->reasons };

	if (!cpuset_parse(&next.from, settings->from ? settings->from : "", error) ||
	    !cpuset_parse(&next.to, settings->to ? settings->to : "", error))
		return false;
	*narrowing = next;
	return true;
}

static bool is_set(const struct cpuset *set)
{
	return cpuset_next(set, 0) >= 0;
}

/* So that a frame says which filters it has been through, as a live one does. */
static void describe(const struct narrowing *narrowing, struct settings *settings,
		     struct arena *arena)
{
	char list[CPUSET_TEXT_MAX];

	if (is_set(&narrowing->from))
		settings->from =
			arena_strdup(arena, cpuset_format(&narrowing->from, list, sizeof(list)));
	if (is_set(&narrowing->to))
		settings->to =
			arena_strdup(arena, cpuset_format(&narrowing->to, list, sizeof(list)));
	settings->reasons &= narrowing->reasons;
}

static bool has(const struct cpuset *set, int cpu)
{
	return cpuset_has(set, cpu) || !is_set(set);
}

/* A reason that a later release has added counts as "other". */
static bool passes(const struct narrowing *narrowing, int from, int to, int reason)
{
	return has(&narrowing->from, from) && has(&narrowing->to, to) &&
	       narrowing->reasons & 1U << (reason == NONE ? REASON_OTHER : reason);
}

/* As in the kernel: an entry has no sender, so a sender alone hides it. */
static bool event_passes(const struct narrowing *narrowing, struct event *event)
{
	if (event->kind == EVENT_SAMPLE || event->kind == EVENT_GAP)
		return true;
	if (event->kind != EVENT_RAISE)
		return (is_set(&narrowing->to) || !is_set(&narrowing->from)) &&
		       passes(narrowing, cpuset_next(&narrowing->from, 0), event->cpu,
			      event->reason);
	list_keep(to, &event->to, passes(narrowing, event->cpu, *to, event->reason));
	return event->to.n;
}

/* What was cut from a list may or may not pass, and sums over all CPUs cannot be taken apart. */
static void narrow_frame(const struct narrowing *narrowing, struct ipi *ipi)
{
	uint64_t *rests[] = { &ipi->flows_rest, &ipi->senders_rest };

	list_keep(flow, &ipi->flows, passes(narrowing, flow->from, flow->to, flow->reason));
	list_keep(sender, &ipi->senders,
		  passes(narrowing, sender->from, sender->to, sender->reason));
	list_keep(hit, &ipi->isolated_hits, passes(narrowing, hit->from, hit->to, hit->reason));
	for (size_t i = 0; i < COUNT_OF(rests); i++)
		*rests[i] = *rests[i] ? UNKNOWN : 0;
	ipi->grid.known = false;
	ipi->handlers_known &= !is_set(&narrowing->from) && !is_set(&narrowing->to);
	for (int reason = 0; reason < REASON_COUNT; reason++)
		if (!ipi->handlers_known || !(narrowing->reasons & 1U << reason))
			ipi->handler_ns[reason] = (struct hist){ .p50 = UNKNOWN, .p99 = UNKNOWN };
}

/* A sender's stack says from which CPU it raised, but not at which, nor why. */
static void narrow_stacks(const struct narrowing *narrowing, struct frame *frame,
			  struct settings recorded)
{
	struct stacks stacks = stacks_of_kind(&frame->stacks, STACKS_OF_IPI);

	list_keep(row, &stacks.rows, row->cpu == NONE || has(&narrowing->from, row->cpu));
	stacks_recount(&stacks);
	if (recorded.reasons != frame->settings.reasons ||
	    text_hash(recorded.to) != text_hash(frame->settings.to))
		stacks = (struct stacks){ .counts.of = STACKS_OF_IPI };
	stack_sets_put(&frame->stacks, &stacks);
}

void narrowing_apply(const struct narrowing *narrowing, struct message *message)
{
	if (narrowing->reasons == ALL_REASONS && !is_set(&narrowing->from) &&
	    !is_set(&narrowing->to))
		return;
	if (message->type == MSG_FRAME) {
		struct settings recorded = message->frame.settings;

		narrow_frame(narrowing, &message->frame.ipi);
		describe(narrowing, &message->frame.settings, &message->arena);
		narrow_stacks(narrowing, &message->frame, recorded);
		message->lines.n = 0;
	} else if (message->type == MSG_EVENTS) {
		list_keep(event, &message->events, event_passes(narrowing, event));
		message->lines.n = 0;
	}
}
