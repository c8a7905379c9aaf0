#include "stats/findings/noise.h"

static uint64_t lost_ns(const struct noise_picture *picture)
{
	return picture->of_tasks ? picture->ns : picture->worst_cpu ? picture->worst_cpu->ns : 0;
}

const struct noise_row *noise_main_row(const struct noise_picture *picture)
{
	list_each(row, &picture->rows)
		if (picture->of_tasks ||
		    (picture->worst_cpu && row->cpu == picture->worst_cpu->cpu))
			return row->ns >= lost_ns(picture) / 2 ? row : NULL;
	return NULL;
}

/* Where several causes share the loss, the kind is that of the heaviest. */
static int kind_of(const struct noise_picture *picture, const struct noise_row *main)
{
	if (!picture->rows.n)
		return FINDING_NOTHING;

	int kind = (main ? main : picture->rows.v)->cause.kind;

	return kind == NOISE_STEAL			  ? FINDING_STEAL
	       : kind == NOISE_TASK || kind == NOISE_WORK ? FINDING_CONTENTION
							  : FINDING_INTERRUPTS;
}

struct finding noise_finding(const struct noise_picture *picture)
{
	const struct cpu_noise *cpu = picture->of_tasks ? NULL : picture->worst_cpu;
	const struct noise_row *row = noise_main_row(picture);
	/* What a CPU loses while it is idle, no task loses. */
	uint64_t ns = lost_ns(picture) - (cpu ? MIN(cpu->idle_ns, cpu->ns) : 0);
	struct finding finding = {
		.kind = kind_of(picture, row),
		.victim = { picture->subject.pid, picture->subject.tid, cpu ? cpu->cpu : NONE },
		.culprit = NO_PARTY,
		.seconds = (double)ns / 1e9,
		.view = VIEW_NOISE,
		.evidence = picture,
	};

	if (row)
		finding.culprit = (struct finding_party){ row->cause.pid, row->cause.tid, NONE,
							  row->cause.name };
	if (finding.seconds > NOTABLE_LOSS * picture->frame->seconds)
		finding.severity = SEVERITY_NOTICE;
	return finding;
}

void noise_find(struct finding_scope scope, finding_list *findings)
{
	if (scope.frame->noise.known)
		*list_add(scope.arena, findings) = noise_finding(
			noise_picture_of(scope.frame, NO_SUBJECT, scope.filter, scope.arena));
}
