#include "report/why/why.h"

#include "report/why/checks.h"
#include "report/why/sentences.h"

#define TEXT_WIDTH 70
#define CGROUP_WIDTH 32 /* with which a sign fits one line of 80 columns */

struct diagnosis diagnosis_in_words(const struct conclusion *conclusion, const struct frame *frame,
				    const struct coverage *coverage, const struct header *header,
				    struct arena *arena)
{
	struct diagnosis diagnosis = { true, frame->seconds };

	list_each(finding, &conclusion->findings)
		*list_add(arena, &diagnosis.findings) = finding_in_words(finding, frame, arena);
	checks_fill_in(&diagnosis,
		       &(struct checking){ frame, coverage, header, conclusion->undecided }, arena);
	return diagnosis;
}

struct diagnosis diagnosis_of(const struct evidence *evidence, const struct phases *phases,
			      const struct task_filter *filter, const struct header *header,
			      struct arena *arena)
{
	struct why_scope scope = { NO_SUBJECT, filter };
	struct arena scratch = { 0 };
	struct frame frame = evidence_frame(evidence, &scratch);
	struct conclusion conclusion = diagnose(&frame, &evidence->coverage, scope, &scratch);

	if (phases)
		phases_diagnose(phases, scope, &conclusion.findings, &scratch);

	struct diagnosis diagnosis =
		diagnosis_in_words(&conclusion, &frame, &evidence->coverage, header, arena);

	arena_free(&scratch);
	return diagnosis;
}

struct line diagnosis_headline(const struct diagnosis *diagnosis)
{
	size_t count = diagnosis->findings.n;
	struct line line = { "" };

	if (count)
		say(line, "%zu finding%s", count, count == 1 ? "" : "s");
	else
		say(line, "Nothing is wrong");
	say(line, " in %.*f s", diagnosis->seconds < 9.5, diagnosis->seconds);
	return line;
}

struct brief finding_weight_in_words(double seconds)
{
	struct brief brief = { "" };

	text_append(brief.s, sizeof(brief.s), "%.*fs", seconds < 1 ? 2 : seconds < 99.5, seconds);
	return brief;
}

static void write_beside(struct sheet *sheet, const char *weight, const char *text)
{
	for (char line[CELL_SIZE]; *text; weight = "") {
		text = text_wrap(line, sizeof(line), text, TEXT_WIDTH, true);
		fprintf(sheet->out, "%7s  ", weight);
		sheet_line(sheet, "", line);
	}
}

void diagnosis_write(struct sheet *sheet, const struct diagnosis *diagnosis)
{
	fprintf(sheet->out, "  %s%s\n", diagnosis_headline(diagnosis).s,
		diagnosis->findings.n ? ", by the time that each has cost:" : ".");
	list_each(finding, &diagnosis->findings) {
		write_beside(sheet, finding_weight_in_words(finding->seconds).s, finding->text);
		write_beside(sheet, "", finding->advice);
	}
	sheet_paragraph(sheet, "  ", checks_passed_in_words(diagnosis, &sheet->arena));
	sheet_paragraph(sheet, "  ", checks_left_in_words(diagnosis, &sheet->arena));
}

static void write_frame(struct sheet *sheet, const struct frame *frame)
{
	const struct task_filter *filter = &sheet->listing->filter;
	struct evidence evidence = recent_evidence(sheet->recent, filter);
	struct diagnosis diagnosis =
		diagnosis_of(&evidence, NULL, filter, sheet->header, &sheet->arena);

	diagnosis_write(sheet, &diagnosis);
	evidence_clear(&evidence);
}

/* The first screen's sign. */
static const char *tell(const struct finding *sign, struct audience audience)
{
	double pct = fmin(100, 100 * sign->seconds / audience.frame->seconds);
	struct arena *arena = audience.arena;
	char cgroup[CELL_SIZE];

	switch (sign->kind) {
	case FINDING_QUOTA:
		text_fit_end(cgroup, sizeof(cgroup), sign->culprit.cgroup, CGROUP_WIDTH);
		return arena_printf(arena, "%s was throttled %.0f%% of the time", cgroup, pct);
	case FINDING_CONTENTION:
		return arena_printf(arena, "%s waited for a CPU %.0f%% of the time",
				    party_in_words(&sign->victim, arena), pct);
	case FINDING_STEAL:
		return arena_printf(arena, "The hypervisor kept cpu%d %.0f%% of the time",
				    sign->victim.cpu, pct);
	default:
		return arena_printf(arena, "Tasks waited for %s %.0f%% of the time",
				    sign->kind == FINDING_DISK ? "a disk" : "memory", pct);
	}
}

static void needs(struct settings *settings)
{
	settings->why = true;
}

const struct report why_report = { "why", needs, write_frame, tell };
