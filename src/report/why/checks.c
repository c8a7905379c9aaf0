#include "report/why/checks.h"

#include "base/text.h"
#include "report/why/sentences.h"

/* The feature without which a kind cannot be looked for, or NONE. */
static const int feature_of[FINDING_KINDS] = {
	[FINDING_CPU] = NONE,
	[FINDING_CONTENTION] = FEATURE_WAITS,
	[FINDING_QUOTA] = FEATURE_WAITS,
	[FINDING_LOCK] = FEATURE_WAITS,
	[FINDING_DISK] = FEATURE_WAITS,
	[FINDING_NETWORK] = FEATURE_CONNECTIONS,
	[FINDING_MEMORY] = NONE,
	[FINDING_RECLAIM] = FEATURE_MEMORY_STALLS,
	[FINDING_FORKS] = FEATURE_EXITS,
	[FINDING_INTERRUPTS] = FEATURE_IPI_ENTRY,
	[FINDING_STEAL] = FEATURE_PROC_STAT,
	[FINDING_HUNG] = FEATURE_WAITS,
	[FINDING_DROPS] = FEATURE_PERF_RINGS,
	[FINDING_DISAGREE] = FEATURE_PROC_STAT,
};

/* The seconds that a kind takes to show. Those that rest on samples and ticks need some of them. */
static const double least_seconds[FINDING_KINDS] = {
	[FINDING_MEMORY] = 3,  [FINDING_HUNG] = HANG_SECONDS, [FINDING_INTERRUPTS] = 0.5,
	[FINDING_STEAL] = 0.5, [FINDING_DISAGREE] = 0.5,
};

static bool can_show(const struct frame *frame, const struct cpu *all, int kind)
{
	bool has_pressure = frame->pressure.of[PRESSURE_IO].known;

	switch (kind) {
	case FINDING_CPU:
		return all->pct.known || all->busy_ns != UNKNOWN;
	case FINDING_CONTENTION:
		return frame->waits.known || all->runnable_ns != UNKNOWN;
	case FINDING_QUOTA:
	case FINDING_DISK:
		return frame->waits.known || has_pressure;
	case FINDING_NETWORK:
		return frame->network.known;
	case FINDING_MEMORY:
		return frame->memory_use.known;
	case FINDING_RECLAIM:
		return frame->memory_use.known && !frame->memory_use.stalls.unknown;
	case FINDING_FORKS:
		return frame->exits != UNKNOWN;
	case FINDING_INTERRUPTS:
		return all->ipi.all.entry != UNKNOWN || !isnan(all->pct.irq);
	case FINDING_STEAL:
		return all->proc_stat.known;
	case FINDING_DROPS:
		return !frame->rings.unknown;
	case FINDING_DISAGREE:
		return all->proc_stat.known && all->pct.known && frame->source.name != SOURCE_TICK;
	default:
		return frame->waits.known;
	}
}

static const char *reason_for(int kind, const struct frame *frame, const struct header *header)
{
	const struct feature *feature =
		header && feature_of[kind] != NONE ? &header->features[feature_of[kind]] : NULL;

	if (feature && feature->why &&
	    (feature->state == FEATURE_UNSUPPORTED || feature->state == FEATURE_DENIED))
		return feature->why;
	if (kind == FINDING_DISAGREE &&
	    (frame->source.name == SOURCE_TICK || frame->source.name == SOURCE_NONE))
		return "that takes samples from another source than the tick";
	return frame->settings.why ? "its hooks cost too much under this load, and are tried again "
				     "every 30 seconds"
				   : "that takes --why while measuring";
}

/* The other kinds have signs that are always gathered. */
static double seconds_watched(const struct checking *checking, int kind)
{
	const struct coverage *coverage = checking->coverage;

	return kind == FINDING_LOCK || kind == FINDING_HUNG	   ? coverage->waits
	       : kind == FINDING_NETWORK			   ? coverage->network
	       : kind == FINDING_MEMORY || kind == FINDING_RECLAIM ? coverage->memory
								   : checking->frame->seconds;
}

/* NULL if that kind would have been found. */
static const char *why_unchecked(const struct checking *checking, const struct cpu *all, int kind,
				 struct arena *arena)
{
	const struct frame *frame = checking->frame;
	double watched = seconds_watched(checking, kind);

	if (!frame->cpus.n)
		return "there are no frames";
	if (!can_show(frame, all, kind))
		return arena_strdup(arena, reason_for(kind, frame, checking->header));
	if (watched < frame->seconds / 2)
		return arena_printf(
			arena, "that was gathered for only %.0f%% of the time%s",
			ceil(100 * watched / frame->seconds),
			frame->settings.why ? ", as its hooks cost too much under this load" : "");
	if (watched < least_seconds[kind] - SLACK_SECONDS)
		return arena_printf(arena, "that takes at least %g s", least_seconds[kind]);
	if (kind == FINDING_MEMORY && checking->undecided.name)
		return arena_printf(arena, "%s is growing, but has not yet done so for long",
				    party_in_words(&checking->undecided, arena));
	return NULL;
}

static unsigned kinds_found(const struct diagnosis *diagnosis)
{
	unsigned found = 0;

	list_each(finding, &diagnosis->findings)
		found |= finding->links;
	return found;
}

void checks_fill_in(struct diagnosis *diagnosis, const struct checking *checking,
		    struct arena *arena)
{
	struct cpu all = frame_all_cpus(checking->frame);
	unsigned found = kinds_found(diagnosis);

	for (int kind = 0; kind < FINDING_KINDS; kind++) {
		if (!(found & 1U << kind))
			diagnosis->unchecked[kind] = why_unchecked(checking, &all, kind, arena);
		if (!diagnosis->unchecked[kind])
			diagnosis->checked |= 1U << kind;
	}
}

const char *checks_passed_in_words(const struct diagnosis *diagnosis, struct arena *arena)
{
	unsigned fine = diagnosis->checked & ~kinds_found(diagnosis);
	char names[256] = "";

	for (int kind = 0; kind < FINDING_KINDS; kind++)
		if (fine & 1U << kind)
			text_append(names, sizeof(names), "%s%s", *names ? ", " : "",
				    finding_names[kind]);
	return *names ? arena_printf(arena, "Checked and fine: %s.", names) : "";
}

/* Kinds with the same reason share it. */
const char *checks_left_in_words(const struct diagnosis *diagnosis, struct arena *arena)
{
	const char *const *reasons = diagnosis->unchecked;
	char text[2048] = "";
	unsigned told = 0;

	for (int first = 0; first < FINDING_KINDS; first++) {
		if (!reasons[first] || told & 1U << first)
			continue;
		for (int kind = first; kind < FINDING_KINDS; kind++) {
			if (!reasons[kind] || strcmp(reasons[kind], reasons[first]) != 0)
				continue;
			text_append(text, sizeof(text), "%s%s",
				    kind > first ? ", "
				    : told	 ? "; "
						 : "",
				    finding_names[kind]);
			told |= 1U << kind;
		}
		text_append(text, sizeof(text), " (%.300s)", reasons[first]);
	}
	return told ? arena_printf(arena, "Not checked: %s.", text) : "";
}
