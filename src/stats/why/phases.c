#include "stats/why/phases.h"

#define KEPT_MAX (2 * (size_t)FINDINGS_MAX) /* as the whole time's findings are among them */
#define KEPT_BYTES (32 << 20)		    /* in a storm of forks a window has 5 MB */
/* In seconds. Over an hour, some window has a hiccup of any kind. */
#define LEAST_LOST (NOTABLE_LOSS * WINDOW_SECONDS)
#define MOST_OF_IT 0.8 /* of a finding's weight, with which its windows stand for it */

static struct passing_finding *kept_as(const struct phases *phases, uint64_t identity)
{
	list_each(kept, &phases->kept)
		if (kept->identity == identity)
			return kept;
	return NULL;
}

static bool is_kept(const struct phases *phases, const struct evidence *window)
{
	list_each(kept, &phases->kept)
		if (kept->worst == window)
			return true;
	return false;
}

/* Frees a window, unless a finding has it. */
static void release(const struct phases *phases, struct evidence *window)
{
	if (is_kept(phases, window))
		return;
	if (window)
		evidence_clear(window);
	free(window);
}

static void keep(struct phases *phases, const struct finding *finding, struct evidence *window)
{
	uint64_t identity = finding_identity(finding);
	struct passing_finding *kept = kept_as(phases, identity);

	if (!kept) {
		kept = list_add(NULL, &phases->kept);
		*kept = (struct passing_finding){ identity };
	}
	kept->lost += finding->seconds;
	kept->seconds += window->sum.frame.seconds;
	if (kept->worst && finding->seconds <= kept->worst_lost)
		return;

	struct evidence *milder = kept->worst;

	kept->worst = window;
	kept->worst_lost = finding->seconds;
	release(phases, milder);
}

static int most_lost_first(const void *left, const void *right)
{
	const struct passing_finding *a = left, *b = right;

	return a->lost != b->lost ? COMPARE(b->lost, a->lost) : COMPARE(a->identity, b->identity);
}

/* How many of the first have windows that fit. The weightiest always does. */
static size_t count_that_fit(const struct phases *phases)
{
	const struct passing_finding *kept = phases->kept.v;
	size_t bytes = 0, count = 0;

	for (; count < MIN(phases->kept.n, KEPT_MAX); count++) {
		bool is_shared = false;

		for (size_t earlier = 0; earlier < count; earlier++)
			is_shared |= kept[earlier].worst == kept[count].worst;
		bytes += is_shared ? 0 : kept[count].worst->sum.arena.size;
		if (count && !is_shared && bytes > KEPT_BYTES)
			break;
	}
	return count;
}

static void cut_to(struct phases *phases, size_t most)
{
	while (phases->kept.n > most)
		release(phases, phases->kept.v[--phases->kept.n].worst);
}

static void close_window(struct phases *phases, const struct task_filter *filter)
{
	struct evidence *window = xcalloc(1, sizeof(*window));
	struct arena arena = { 0 };

	*window = phases->window;
	phases->window = (struct evidence){ 0 };

	struct frame frame = evidence_frame(window, &arena);
	finding_list findings = diagnose_briefly(&frame, &window->coverage, filter, &arena);

	list_each(finding, &findings)
		keep(phases, finding, window);
	arena_free(&arena);
	if (is_kept(phases, window))
		frame_sum_rebuild(&window->sum); /* which makes it smaller */
	release(phases, window);
	list_sort(&phases->kept, most_lost_first);
	cut_to(phases, count_that_fit(phases));
}

void phases_add(struct phases *phases, const struct frame *frame, const struct task_filter *filter)
{
	if (phases->window.sum.frame.seconds >= WINDOW_SECONDS - SLACK_SECONDS)
		close_window(phases, filter);
	evidence_add(&phases->window, frame, filter);
	phases->seconds += frame->seconds;
}

/* Each has that window as its phase. */
static finding_list findings_in(const struct evidence *window, struct why_scope scope,
				struct arena *arena)
{
	struct frame *frame = arena_alloc(arena, sizeof(*frame));

	*frame = evidence_frame(window, arena);

	finding_list findings = diagnose(frame, &window->coverage, scope, arena).findings;

	list_each(finding, &findings)
		finding_own_grounds(finding, arena)->phase =
			(struct phase){ frame, frame->seconds };
	return findings;
}

static struct finding *found_as(const finding_list *findings, uint64_t identity)
{
	list_each(finding, findings)
		if (finding_identity(finding) == identity)
			return finding;
	return NULL;
}

static void add_other_windows(struct finding *finding, double lost, double seconds,
			      struct arena *arena)
{
	finding->seconds += lost;
	finding_own_grounds(finding, arena)->phase.seconds += seconds;
}

/* The kept sums are of all tasks, so for a subject each finding has only its worst window. */
static void add_kept(const struct passing_finding *kept, struct why_scope scope,
		     finding_list *passing, struct arena *arena)
{
	finding_list in_worst = findings_in(kept->worst, scope, arena);
	struct finding *worst = found_as(&in_worst, kept->identity);
	struct finding *latest = found_as(passing, kept->identity);
	bool of_all = !subject_is_tasks(scope.subject);

	if (!worst)
		return;
	if (latest && latest->seconds >= worst->seconds) {
		if (of_all)
			add_other_windows(latest, kept->lost, kept->seconds, arena);
		return;
	}
	if (of_all)
		add_other_windows(worst, kept->lost - kept->worst_lost,
				  kept->seconds - kept->worst->sum.frame.seconds, arena);
	if (of_all && latest)
		add_other_windows(worst, latest->seconds, finding_grounds(latest)->phase.seconds,
				  arena);
	*(latest ? latest : list_add(arena, passing)) = *worst;
}

/* Its rates and shares are then those of its own time, and it says when that was. */
static void prefer_phase(const struct phases *phases, struct finding *of_whole,
			 const struct finding *passing)
{
	double seconds = fmax(of_whole->seconds, passing->seconds);

	if (finding_grounds(passing)->phase.seconds > phases->seconds / 2 ||
	    passing->seconds < MOST_OF_IT * of_whole->seconds ||
	    text_hash(passing->culprit.name) != text_hash(of_whole->culprit.name))
		return;
	*of_whole = *passing;
	of_whole->seconds = seconds;
}

void phases_diagnose(const struct phases *phases, struct why_scope scope, finding_list *findings,
		     struct arena *arena)
{
	if (phases->seconds < phases->window.sum.frame.seconds + SLACK_SECONDS)
		return;

	finding_list passing = findings_in(&phases->window, scope, arena);

	list_each(kept, &phases->kept)
		if (!found_as(findings, kept->identity) || kept->seconds <= phases->seconds / 2)
			add_kept(kept, scope, &passing, arena);
	list_keep(finding, &passing, finding->seconds >= LEAST_LOST);
	list_each(finding, findings) {
		const struct finding *same = found_as(&passing, finding_identity(finding));

		if (same)
			prefer_phase(phases, finding, same);
	}
	findings_admit(findings, passing, arena);
}

void phases_clear(struct phases *phases)
{
	cut_to(phases, 0);
	free(phases->kept.v);
	evidence_clear(&phases->window);
	*phases = (struct phases){ 0 };
}
