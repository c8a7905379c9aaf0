#include "report/why/checks.h"

#include "base/text.h"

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

void checks_fill_in(struct diagnosis *diagnosis, const struct frame *frame,
		    const struct header *header, struct arena *arena)
{
	struct cpu all = frame_all_cpus(frame);

	for (int kind = 0; kind < FINDING_KINDS; kind++)
		if (frame->cpus.n && can_show(frame, &all, kind))
			diagnosis->checked |= 1U << kind;
		else
			diagnosis->unchecked[kind] =
				frame->cpus.n ? arena_strdup(arena, reason_for(kind, frame, header))
					      : "there are no frames";
}

const char *checks_passed_in_words(const struct diagnosis *diagnosis, struct arena *arena)
{
	unsigned fine = diagnosis->checked;
	char names[256] = "";

	list_each(finding, &diagnosis->findings)
		fine &= ~finding->links;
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
