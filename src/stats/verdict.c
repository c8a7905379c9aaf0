#include "stats/verdict.h"

#include "base/text.h"
#include "model/names.h"
#include "stats/shares.h"
#include "stats/witnesses.h"

#define HALF_WINDOW_SECONDS 5.0
#define NOTABLE_POINTS 5.0
#define MOSTLY_IDLE_PCT 80
#define STANDARD_ERRORS 5.0
#define MARGIN_TO_AGREE 10.0 /* a wider one would agree with nearly anything */
#define SUSPECTS 4

/* How far the tick's account of one task is from the others, in percent times seconds. */
struct suspect {
	int tid;
	char comm[COMM_SIZE];
	double user, kernel; /* samples less tick */
	double unticked;     /* run time less tick */
	double guest, ran;
};

/* What a CPU's witnesses said over up to HALF_WINDOW_SECONDS. */
struct half {
	struct witnesses witnesses;
	struct suspect suspects[SUSPECTS];
};

/* A verdict is on both halves. When the current one is full, it becomes the earlier. */
struct cpu_window {
	struct half earlier, current;
	struct split jitter, jitter_stat; /* when jitter last ran long enough to be believed */
	bool jitter_known;
};

struct judge {
	int cpu_limit, tick_hz;
	bool foreign_proc_stat;
	struct source source;
	struct cpu_window windows[];
};

/* The window of one CPU, in percent. */
struct verdict_evidence {
	const struct cpu_window *window;
	struct witnesses witnesses;
	struct shares shares;
	struct split sampled, stat;
	double margin, error, steal, busy, ran;
	int worst; /* the part of the split that differs, or NONE */
	bool ran_differs;
	double irq;	   /* in hard interrupts, as we have timed them */
	bool irq_explains; /* all that differs: /proc/stat has given that time to what was
			      interrupted */
};

struct ruling {
	int verdict, cause;
	char why[256];
	struct suspect suspect;
};

struct judge *judge_new(int cpu_limit, int tick_hz, bool foreign_proc_stat)
{
	struct judge *judge =
		xcalloc(1, sizeof(*judge) + (size_t)cpu_limit * sizeof(struct cpu_window));

	*judge = (struct judge){ .cpu_limit = cpu_limit,
				 .tick_hz = tick_hz,
				 .foreign_proc_stat = foreign_proc_stat,
				 .source.name = NONE };
	return judge;
}

void judge_free(struct judge *judge)
{
	free(judge);
}

bool verdict_differs(double a, double b, double standard_error)
{
	return fabs(a - b) > NOTABLE_POINTS && fabs(a - b) > STANDARD_ERRORS * standard_error;
}

/* Keeps the few tasks that ran most: no other can move a CPU's shares by much. */
static void suspects_add(struct suspect *suspects, const struct suspect *part)
{
	struct suspect *least = suspects;

	for (struct suspect *known = suspects; known < suspects + SUSPECTS; known++) {
		if (known->ran > 0 && known->tid == part->tid &&
		    (part->tid != NONE || !strcmp(known->comm, part->comm))) {
			known->user += part->user;
			known->kernel += part->kernel;
			known->unticked += part->unticked;
			known->guest += part->guest;
			known->ran += part->ran;
			memcpy(known->comm, part->comm, COMM_SIZE);
			return;
		}
		if (known->ran < least->ran)
			least = known;
	}
	if (part->ran > least->ran)
		*least = *part;
}

/* `heard` of the frame's `length` counts, both in seconds. */
static void hear_task(struct judge *judge, const struct task *task, double length, double heard)
{
	struct split split = shares_split(&task->pct);
	double part = heard / length / (double)MAX(task->cpus.n, 1), per_ns = part * 100 / 1e9;
	double user = (double)count_sum(task->utime_ns, 0) * per_ns;
	double kernel = (double)count_sum(task->stime_ns, 0) * per_ns;
	double ran = (double)count_sum(task->runtime_ns, 0) * per_ns;
	struct suspect suspect = {
		.tid = task->tid,
		.user = split.pct[SPLIT_USER] * length * part - user,
		.kernel = split.pct[SPLIT_KERNEL] * length * part - kernel,
		.unticked = ran - user - kernel,
		.guest = task->pct.pct[CLASS_GUEST] * length * part,
		.ran = fmax(ran, shares_busy(&task->pct) * length * part),
	};

	memcpy(suspect.comm, task->comm, COMM_SIZE);
	list_each(cpu, &task->cpus)
		if (task->pct.known && *cpu < judge->cpu_limit)
			suspects_add(judge->windows[*cpu].current.suspects, &suspect);
}

/* The task that accounts for most of the cause, if it is a notable part of the window. */
static struct suspect find_suspect(const struct verdict_evidence *e, int cause, int source)
{
	struct half both = e->window->earlier;
	struct suspect best = { .tid = NONE };
	double most = NOTABLE_POINTS / 2 * e->witnesses.seconds;

	for (int i = 0; i < SUSPECTS; i++)
		suspects_add(both.suspects, &e->window->current.suspects[i]);
	for (const struct suspect *s = both.suspects; s < both.suspects + SUSPECTS; s++) {
		double blame = cause == CAUSE_GUEST    ? s->guest
			       : source == SOURCE_TICK ? fabs(s->unticked)
						       : fabs(s->user) + fabs(s->kernel);

		if (blame > most) {
			most = blame;
			best = *s;
		}
	}
	return best;
}

/* The error of /proc/stat: the tick is a sample too, and each column is rounded down. */
static double stat_error(const struct judge *judge, double seconds, double a, double b)
{
	double share = CLAMP((a + b) / 200, 0, 1), rounding = 2 / seconds;

	return hypot(100 * sqrt(share * (1 - share) / (seconds * judge->tick_hz)), rounding);
}

/* The share in which sampling and /proc/stat differ most beyond `slack`, or NONE if none does. */
static int worst_share(const struct judge *judge, const struct verdict_evidence *e, double slack)
{
	double most = 0;
	int worst = NONE;

	for (int i = 0; i < SPLIT_COUNT; i++) {
		double a = e->sampled.pct[i], b = e->stat.pct[i],
		       gap = fmax(0, fabs(a - b) - slack);
		double error = hypot(e->error, stat_error(judge, e->witnesses.seconds, a, b));
		/* Of near ties, the kernel's share is the one that people ask about. */
		double weight = gap * (i == SPLIT_KERNEL ? 1.2 : i == SPLIT_IDLE ? 1.1 : 1);

		if (weight > most && verdict_differs(0, gap, error)) {
			most = weight;
			worst = i;
		}
	}
	return worst;
}

static struct verdict_evidence gather(const struct judge *judge, const struct cpu_window *window)
{
	struct verdict_evidence e = { .window = window,
				      .witnesses = window->earlier.witnesses,
				      .worst = NONE };

	witnesses_merge(&e.witnesses, &window->current.witnesses);

	struct vmstat vmstat = proc_stat_vmstat(&e.witnesses.proc_stat);
	double seconds = e.witnesses.seconds;

	e.shares = average_shares(&e.witnesses.sampled);
	e.sampled = shares_split(&e.shares);
	e.stat = (struct split){ { vmstat.us, vmstat.sy, vmstat.id + vmstat.wa } };
	e.steal = vmstat.st;
	e.margin = average_margin(&e.witnesses.sampled);
	e.error = e.margin / Z_95;
	e.busy = shares_busy(&e.shares);
	e.irq = fmax(0, e.shares.irq);
	e.ran = 100 * e.witnesses.busy_seconds / e.witnesses.scheduled_seconds;
	/* Time that either side did not see may belong to any share, so it is no disagreement. */
	double slack = fmax(e.shares.unseen, e.steal), unaccounted = e.irq - vmstat.hi;

	/* To the scheduler, a CPU that does nothing but take interrupts is idle. */
	e.ran_differs =
		verdict_differs(0, fmax(0, fmax(e.ran - e.busy, e.busy - e.irq - e.ran) - slack),
				hypot(e.error, stat_error(judge, seconds, e.ran, e.busy)));
	/* A kernel that times interrupts has more of each than their handlers take. */
	e.worst = worst_share(judge, &e, slack + fmax(0, -unaccounted));
	e.irq_explains = unaccounted > 0 && worst_share(judge, &e, slack + unaccounted) == NONE;
	return e;
}

#define rule(ruling, verdict_, cause_, ...)                          \
	((ruling)->verdict = (verdict_), (ruling)->cause = (cause_), \
	 text_append((ruling)->why, sizeof((ruling)->why), __VA_ARGS__))

/*
 * A tick that sees too little of everything is dodged. One that only has the wrong split is in
 * step.
 */
static void blame_tick(struct ruling *r, const struct verdict_evidence *e, double busy,
		       const char *key)
{
	double ticked = e->stat.pct[SPLIT_USER] + e->stat.pct[SPLIT_KERNEL];
	bool dodges = busy - ticked > NOTABLE_POINTS &&
		      e->stat.pct[SPLIT_USER] < e->sampled.pct[SPLIT_USER] + NOTABLE_POINTS &&
		      e->stat.pct[SPLIT_KERNEL] < e->sampled.pct[SPLIT_KERNEL] + NOTABLE_POINTS;

	rule(r, VERDICT_DISAGREE, dodges ? CAUSE_TICK_DODGE : CAUSE_TICK_SYNC, "%s; believe %s",
	     dodges ? "Sleeps across ticks" : "Runs in step with the tick", key);
}

static bool split_near(const struct split *a, const struct split *b)
{
	for (int i = 0; i < SPLIT_COUNT; i++)
		if (fabs(a->pct[i] - b->pct[i]) > NOTABLE_POINTS)
			return false;
	return true;
}

/* Two fixed clocks disagree. Only run time, or jitter on the same load, can say which is fooled. */
static void judge_clock(struct ruling *r, const struct verdict_evidence *e)
{
	const struct cpu_window *window = e->window;
	bool same_load = window->jitter_known && split_near(&window->jitter_stat, &e->stat);
	double ticked = e->stat.pct[SPLIT_USER] + e->stat.pct[SPLIT_KERNEL];

	if (e->ran_differs)
		rule(r, VERDICT_DISAGREE, CAUSE_CLOCK_SYNC,
		     "Runs in step with the sampling clock; believe run time: %.0f%% busy. "
		     "Confirm with s (jitter)",
		     e->ran);
	else if (fabs(e->ran - ticked) > 2 * NOTABLE_POINTS)
		blame_tick(r, e, e->ran, "sampling, as run time does. Confirm with t");
	else if (same_load && split_near(&window->jitter, &e->sampled))
		blame_tick(r, e, e->busy, "sampling, as jitter did. Confirm with t");
	else if (same_load && split_near(&window->jitter, &e->stat))
		rule(r, VERDICT_DISAGREE, CAUSE_CLOCK_SYNC,
		     "Runs in step with the sampling clock; believe /proc/stat, as jitter did. "
		     "Confirm with +");
	else
		rule(r, VERDICT_DISAGREE, CAUSE_CLOCK_SYNC,
		     "Runs in step with the sampling clock or with the tick. Settle it with s "
		     "(jitter)");
}

/* The tick and /proc/stat are one witness, so only run time can show that it is fooled. */
static void judge_tick(struct ruling *r, const struct verdict_evidence *e)
{
	if (!e->ran_differs) {
		rule(r, VERDICT_UNSURE, CAUSE_SAME_CLOCK, VERDICT_SAME_CLOCK);
		return;
	}
	text_append(r->why, sizeof(r->why), "The tick says %.0f%% busy, run time %.0f%%. ", e->busy,
		    e->ran);
	blame_tick(r, e, e->ran, "run time. Confirm with t");
}

static void judge_disagreement(struct ruling *r, const struct verdict_evidence *e, int source)
{
	static const char *const parts[] = { "user", "kernel", "idle" };

	text_append(r->why, sizeof(r->why), "/proc/stat says %.0f%% %s, sampling %.0f%% ±%.0f. ",
		    e->stat.pct[e->worst], parts[e->worst], e->sampled.pct[e->worst],
		    ceil(e->margin));
	if (e->irq_explains)
		rule(r, VERDICT_DISAGREE, CAUSE_HARD_IRQ,
		     "%.0f%% is in hard interrupts, which /proc/stat gives to what they "
		     "interrupted; believe sampling, and see --noise for whose they are",
		     e->irq);
	else if (source == SOURCE_CLOCK)
		judge_clock(r, e);
	else
		blame_tick(r, e, e->busy, "sampling. Confirm with t");
}

/* Names the likeliest reason why a notable part of the time has no samples. */
static void judge_unseen(struct ruling *r, const struct verdict_evidence *e)
{
	double unseen = e->shares.unseen;

	if (e->steal > unseen / 2)
		rule(r, VERDICT_UNSURE, CAUSE_STEAL,
		     "The hypervisor took %.0f%% of the time (steal), which no source can sample. "
		     "Give this CPU a host CPU of its own",
		     e->steal);
	else if (e->witnesses.throttled * 2 > e->witnesses.missed)
		rule(r, VERDICT_UNSURE, CAUSE_MISSED,
		     "%.0f%% of the time went unsampled, as the kernel throttled perf. Lower the "
		     "rate "
		     "with -",
		     unseen);
	else
		rule(r, VERDICT_UNSURE, CAUSE_IRQS_OFF,
		     "%.0f%% of the time went unsampled, with interrupts off. Confirm with s "
		     "(cycles)",
		     unseen);
}

/*
 * The first rule that fits wins: what makes a verdict impossible, then what disagrees, then doubts.
 */
static struct ruling decide(const struct judge *judge, const struct cpu *cpu,
			    const struct verdict_evidence *e)
{
	struct ruling ruling = { .cause = NONE, .suspect.tid = NONE }, *r = &ruling;
	int source = judge->source.name;
	double hz = cpu->hz > 0 ? cpu->hz : judge->source.hz;
	bool tickless = !cpu->tick.known && cpu->nohz_full;

	if (!cpu->pct.known && tickless)
		rule(r, VERDICT_UNSURE, CAUSE_NOHZ_FULL,
		     "The tick is stopped (nohz_full). Sample it with C and a source other than "
		     "tick");
	else if (!e->shares.known || (!cpu->pct.known && cpu->unsampled != UNSAMPLED_TOO_SHORT))
		rule(r, VERDICT_UNSURE, CAUSE_FEW_SAMPLES, "Not sampled (%s)",
		     unsampled_in_words(cpu->unsampled));
	else if (judge->foreign_proc_stat)
		rule(r, VERDICT_UNSURE, CAUSE_CONTAINER,
		     "/proc/stat is a container's own, not the kernel's; believe sampling");
	else if (source != SOURCE_TICK && e->worst != NONE && !tickless)
		judge_disagreement(r, e, source);
	else if (verdict_differs(0, fmax(e->shares.unseen, e->steal), e->error / STANDARD_ERRORS) &&
		 !(source == SOURCE_TICK && e->ran_differs))
		judge_unseen(r, e);
	else if (source == SOURCE_TICK)
		judge_tick(r, e);
	else if (source == SOURCE_CLOCK && e->ran_differs && !tickless)
		judge_clock(r, e); /* it and the tick are fooled alike */
	else if (e->margin > MARGIN_TO_AGREE &&
		 wilson_margin(0.5, e->witnesses.seconds * hz) < MARGIN_TO_AGREE / 2)
		rule(r, VERDICT_UNSURE, CAUSE_FEW_SAMPLES,
		     "The load on a CPU changes too much to compare (±%.0f)", ceil(e->margin));
	else if (e->margin > MARGIN_TO_AGREE || isnan(e->stat.pct[0]))
		rule(r, VERDICT_UNSURE, CAUSE_FEW_SAMPLES,
		     "Too few samples yet (±%.0f). Wait, or raise %s", ceil(e->margin),
		     hz < judge->source.hz ? "--budget" : "the rate with +");
	else if (tickless)
		rule(r, e->worst == NONE ? VERDICT_AGREE : VERDICT_UNSURE, CAUSE_NOHZ_FULL,
		     "The tick is stopped (nohz_full): /proc/stat times kernel entries instead");
	else if (e->shares.pct[CLASS_GUEST] > NOTABLE_POINTS)
		rule(r, VERDICT_AGREE, CAUSE_GUEST,
		     "%.0f%% is guest time, which vmstat calls user and most profilers call kernel",
		     e->shares.pct[CLASS_GUEST]);
	else if (e->irq > 2 * NOTABLE_POINTS)
		rule(r, VERDICT_AGREE, CAUSE_HARD_IRQ,
		     "%.0f%% is in hard interrupts; see --noise for whose they are", e->irq);
	else
		r->verdict = VERDICT_AGREE;
	if ((r->verdict == VERDICT_DISAGREE && r->cause != CAUSE_HARD_IRQ) ||
	    r->cause == CAUSE_GUEST)
		r->suspect = find_suspect(e, r->cause, source);
	return ruling;
}

/* The window is the two halves: between 5 and 10 s. */
static void hear_cpu(struct cpu_window *window, const struct cpu *cpu, double seconds)
{
	double heard = window->current.witnesses.seconds;

	if (heard + seconds > HALF_WINDOW_SECONDS * 1.01 && heard > 0) {
		window->earlier = window->current;
		window->current = (struct half){ 0 };
	}
	if (window->earlier.witnesses.seconds + seconds > 2 * HALF_WINDOW_SECONDS * 1.01)
		window->earlier = (struct half){ 0 };
	if (cpu->pct.known || cpu->unsampled == UNSAMPLED_TOO_SHORT)
		witnesses_add(&window->current.witnesses, cpu, seconds);
	else
		window->earlier = window->current = (struct half){ 0 };
}

/*
 * A switch of source or rate empties every window. What jitter last said stays, for judge_clock().
 */
void judge_frame(struct judge *judge, struct frame *frame, struct arena *arena)
{
	if (frame->source.name != judge->source.name || frame->source.hz != judge->source.hz)
		for (int i = 0; i < judge->cpu_limit; i++)
			judge->windows[i].earlier = judge->windows[i].current = (struct half){ 0 };
	judge->source = frame->source;

	double heard = frame->recent.n ? frame->recent_seconds : frame->seconds;

	list_each(cpu, frame->recent.n ? &frame->recent : &frame->cpus)
		hear_cpu(&judge->windows[cpu->cpu], cpu, heard);
	list_each(task, &frame->tasks)
		if (task->cpus.n)
			hear_task(judge, task, frame->seconds, heard);
	list_each(cpu, &frame->cpus) {
		struct cpu_window *window = &judge->windows[cpu->cpu];
		struct verdict_evidence e = gather(judge, window);
		struct ruling ruling = decide(judge, cpu, &e);

		cpu->verdict = ruling.verdict;
		cpu->cause = ruling.cause;
		cpu->suspect_tid = ruling.suspect.tid;
		if (ruling.suspect.ran > 0) {
			text_append(ruling.why, sizeof(ruling.why), ". Task: %s",
				    ruling.suspect.comm);
			if (cpu->suspect_tid != NONE)
				text_append(ruling.why, sizeof(ruling.why), " (%d)",
					    cpu->suspect_tid);
		}
		cpu->why = ruling.why[0] ? arena_strdup(arena, ruling.why) : NULL;
		if (frame->source.name == SOURCE_JITTER && e.margin < NOTABLE_POINTS) {
			window->jitter = e.sampled;
			window->jitter_stat = e.stat;
			window->jitter_known = true;
		}
	}
}

/* Doubts that come from the chosen settings are not news. */
static int urgency(const struct cpu *cpu)
{
	if (cpu->cause == NONE || cpu->cause == CAUSE_FEW_SAMPLES ||
	    cpu->cause == CAUSE_NOHZ_FULL || cpu->cause == CAUSE_SAME_CLOCK)
		return 0;
	/* Steal changes nothing in what is to be said of a CPU that has little to do. */
	if (cpu->cause == CAUSE_STEAL && cpu->pct.known &&
	    cpu->pct.pct[CLASS_IDLE] > MOSTLY_IDLE_PCT)
		return 0;
	if (cpu->verdict == VERDICT_DISAGREE)
		return 3;
	return cpu->verdict == VERDICT_UNSURE ? 2 : 1;
}

const struct cpu *verdict_worst(const struct frame *frame)
{
	const struct cpu *worst = NULL;

	list_each(cpu, &frame->cpus)
		if (urgency(cpu) > (worst ? urgency(worst) : 0))
			worst = cpu;
	return worst;
}
