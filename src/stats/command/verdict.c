#include "stats/command/verdict.h"

#include "base/text.h"
#include "stats/shares.h"
#include "stats/verdict.h"

#define BRIEF_TICKS 2	     /* of a mean life; among such processes many are shorter than one */
#define SAMPLES_TO_AGREE 100 /* which know a split to 10 points */

/* The kernel divides a process's run time as the ticks that met it did. With none, all is user. */
static bool is_brief(const struct task *task, int tick_hz)
{
	double lives = real(task->exited),
	       ns = real(task->kind == TASK_SHORT_LIVED ? task->runtime_ns : task->total_ns);

	return lives > 0 && !task->threads && task->tid == task->pid &&
	       ns / lives < BRIEF_TICKS * 1e9 / tick_hz;
}

void command_doubts_note(struct command_doubts *doubts, const struct frame *frame,
			 const struct task *task)
{
	doubts->runtime_unknown |= task->runtime_ns == UNKNOWN;
	if (is_brief(task, doubts->tick_hz))
		doubts->brief_seconds += fmax(0, task_seconds(task, frame->seconds));
	list_each(number, &task->cpus) {
		const struct cpu *cpu = frame_cpu(frame, *number);

		doubts->unsampled |=
			!cpu || (!cpu->pct.known && cpu->unsampled != UNSAMPLED_TOO_SHORT);
		if (cpu && cpu->verdict == VERDICT_DISAGREE && task->tid != NONE &&
		    cpu->suspect_tid == task->tid) {
			doubts->blamed = true;
			doubts->cause = cpu->cause;
			text_copy(doubts->why, sizeof(doubts->why), cpu->why);
		}
	}
}

static void rule(struct summary *summary, int verdict, int cause, const char *why)
{
	summary->verdict = verdict;
	summary->cause = cause;
	summary->why = why;
}

/* The two accounts side by side. Shares are in percent, and errors are standard errors in points.
 */
struct accounts {
	double sampled, counted, most; /* seconds: by the samples, by getrusage, and the greater */
	double ours, theirs;	       /* the kernel's share, by each */
	double total_error;
	double split_error, counting_error; /* the second leaves out what a changing load adds */
	double samples;
	const char *in_words;
};

static struct accounts accounts_of(const struct summary *s, const struct command_doubts *doubts,
				   struct arena *arena)
{
	struct accounts a = { .sampled = s->user.seconds + s->guest.seconds + s->kernel.seconds,
			      .counted = s->rusage_user + s->rusage_system,
			      .samples = (double)counts_total(&s->samples) };

	a.ours = 100 * s->kernel.seconds / a.sampled;
	a.sampled += doubts->irq_accounting ? 0 : s->interrupts.seconds;
	a.most = fmax(a.sampled, a.counted);
	a.theirs = 100 * s->rusage_system / a.counted;
	a.total_error = 100 * hypot(s->user.margin, s->kernel.margin) / a.most / Z_95;

	double share = (a.ours + a.theirs) / 200;
	double ticks_error = wilson_margin(share, a.counted * doubts->tick_hz) / Z_95;

	a.split_error = hypot(a.total_error, ticks_error);
	a.counting_error = hypot(wilson_margin(share, a.samples) / Z_95, ticks_error);
	a.in_words = arena_printf(arena, "getrusage says %.0f%% kernel, sampling %.0f%%", a.theirs,
				  a.ours);
	return a;
}

/* Brief processes can only turn kernel time into user time, and no more than they have run. */
static bool brief_lives_explain(const struct command_doubts *doubts, const struct accounts *a)
{
	return a->ours > a->theirs && verdict_differs(a->ours, a->theirs, a->counting_error) &&
	       doubts->brief_seconds >= (a->ours - a->theirs) / 100 * a->counted;
}

/* Nothing differs beyond the margins. Few samples are no fault in a command that mostly waits. */
static void judge_agreement(const struct command_doubts *doubts, const struct accounts *a,
			    double seconds, struct summary *s, struct arena *arena)
{
	if (verdict_differs(a->ours, a->theirs, a->counting_error))
		rule(s, VERDICT_UNSURE, NONE,
		     arena_printf(arena,
				  "%s, but its load varies too much to be sure. Run it for longer",
				  a->in_words));
	else if (!doubts->irq_accounting &&
		 verdict_differs(0, 100 * s->interrupts.seconds / a->most, a->counting_error))
		rule(s, VERDICT_DISAGREE, CAUSE_HARD_IRQ,
		     arena_printf(arena,
				  "getrusage counts as its own the %.0f%% that hard interrupts "
				  "took; believe sampling",
				  100 * s->interrupts.seconds / a->most));
	else if (a->samples < SAMPLES_TO_AGREE && a->most > seconds / 2)
		rule(s, VERDICT_UNSURE, CAUSE_FEW_SAMPLES,
		     "Too few samples. Run it for longer, or raise -F");
	else if (a->samples < SAMPLES_TO_AGREE)
		rule(s, VERDICT_AGREE, NONE,
		     arena_printf(arena, "It mostly waited, and ran for only %s%% of its time",
				  brief_percent(100 * a->counted / seconds).s));
	else if (s->guest.seconds > 0.05 * a->sampled)
		rule(s, VERDICT_AGREE, CAUSE_GUEST, "getrusage counts the guest time as user");
	else
		rule(s, VERDICT_AGREE, NONE, NULL);
}

/* getrusage's total is exact run time; only its split comes from the tick. */
void command_judge(const struct command_doubts *doubts, double seconds, struct summary *s,
		   struct arena *arena)
{
	struct accounts a = accounts_of(s, doubts, arena);
	bool clock = s->source.name == SOURCE_CLOCK, tick = s->source.name == SOURCE_TICK;

	if (doubts->unsampled || s->source.name == SOURCE_NONE)
		rule(s, VERDICT_UNSURE, CAUSE_FEW_SAMPLES,
		     "It ran on CPUs that were not sampled; see -S and -C");
	else if (verdict_differs(100 * a.sampled / a.most, 100 * fmin(s->runtime, a.most) / a.most,
				 a.total_error))
		rule(s, VERDICT_DISAGREE, tick ? CAUSE_TICK_DODGE : CAUSE_CLOCK_SYNC,
		     "Samples and run time differ: it runs in step with this source. Try -S "
		     "jitter");
	else if (!tick &&
		 verdict_differs(100 * s->runtime / a.most,
				 100 * fmin(a.counted, s->runtime) / a.most, a.total_error))
		rule(s, VERDICT_UNSURE, NONE,
		     "getrusage leaves out descendants that nobody waited for; believe sampling");
	else if (brief_lives_explain(doubts, &a))
		rule(s, VERDICT_DISAGREE, CAUSE_SHORT_TASKS,
		     arena_printf(arena,
				  "%s. Many of its processes end before a tick meets them, and "
				  "getrusage calls all their time user; believe sampling",
				  a.in_words));
	else if (tick)
		rule(s, VERDICT_UNSURE, CAUSE_SAME_CLOCK,
		     "getrusage is split at the tick too, so it cannot check these samples. Try -S "
		     "jitter");
	else if (doubts->blamed)
		rule(s, VERDICT_DISAGREE, doubts->cause, doubts->why);
	else if (verdict_differs(a.ours, a.theirs, a.split_error))
		rule(s, VERDICT_DISAGREE, clock ? CAUSE_CLOCK_SYNC : CAUSE_TICK_SYNC,
		     arena_printf(arena, "%s. %s", a.in_words,
				  clock ? "Runs in step with the sampling clock or the tick. Try "
					  "-S jitter"
					: "Runs in step with the tick; believe sampling"));
	else
		judge_agreement(doubts, &a, seconds, s, arena);
}
