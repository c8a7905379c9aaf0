#include "report/findings/noise.h"

#include "base/date.h"
#include "model/names.h"
#include "report/ipis.h"
#include "report/status.h"

#define ADVICE_MAX 4 /* causes in one sentence */

struct brief noise_percent(double value)
{
	struct brief brief = { "" };

	if (!(value < 9.995))
		return brief_percent(value);
	text_append(brief.s, sizeof(brief.s), value > 0 && value < 0.005 ? "<.01" : "%.2f", value);
	return brief;
}

struct line noise_thread_in_words(const struct thread *thread)
{
	return task_in_words(thread->comm, thread->tid);
}

struct line noise_cause_in_words(const struct noise_cause *cause)
{
	const char *words = cause->kind == NOISE_IPI ? function_in_words(cause->name) : NULL;
	struct line line = { "" };

	if (cause->kind == NOISE_TASK)
		return task_in_words(cause->name, cause->tid != NONE ? cause->tid : cause->pid);
	if (cause->own)
		say(line, "sampletop's own sampling");
	else if (noise_is_tick(cause))
		say(line, "the tick");
	else if (cause->kind == NOISE_STEAL)
		say(line, "the hypervisor");
	else if (cause->reason != NONE && !strcmp(cause->name, reason_names[cause->reason]))
		say(line, "%s", ipi_reason_label(cause->reason));
	else
		say(line, "%s", words ? words : cause->name);
	if (cause->irq != NONE)
		say(line, " (irq %d)", cause->irq);
	return line;
}

/* How much is said of a step. */
enum { STEP_NAMED, STEP_BY_KIND, STEP_LEFT_OUT };

static struct line step_in_words(const struct noise_step *step, int detail)
{
	const struct noise_cause *cause = &step->cause;
	const char *kind =
		cause->kind == NOISE_WORK ? "kworker" : name_in(noise_kind_names, cause->kind);
	struct line line = { "" };

	if (detail == STEP_BY_KIND)
		say(line, "%s", kind);
	else if (cause->kind == NOISE_TASK)
		say(line, "%s", cause->name);
	else if (cause->own || noise_is_tick(cause))
		say(line, "%s %s", kind, cause->own ? "(our sampling)" : "(tick)");
	else
		say(line, "%s %s", kind,
		    cause->kind == NOISE_IRQ ? cause->name : noise_cause_in_words(cause).s);
	say(line, " %s", brief_duration((double)step->ns).s);
	return line;
}

static struct line chain_with(const struct disturbance *disturbance, const int *details)
{
	struct line line = { "" };
	int left_out = 0;

	for (size_t i = 0; i < disturbance->steps.n; i++) {
		if (details[i] == STEP_LEFT_OUT)
			left_out++;
		else
			say(line, "%s%s", line.s[0] ? ", then " : "",
			    step_in_words(&disturbance->steps.v[i], details[i]).s);
	}
	if (left_out)
		say(line, " (+%d shorter)", left_out);
	return line;
}

/* The shortest step that still has that detail, unless it is the longest of all; or NONE. */
static int shortest_with(const struct disturbance *disturbance, const int *details, int detail)
{
	const struct noise_step *steps = disturbance->steps.v;
	int shortest = NONE, longest = 0;

	for (int i = 0; i < (int)disturbance->steps.n; i++)
		longest = steps[i].ns > steps[longest].ns ? i : longest;
	for (int i = 0; i < (int)disturbance->steps.n; i++)
		if (i != longest && details[i] == detail &&
		    (shortest == NONE || steps[i].ns < steps[shortest].ns))
			shortest = i;
	return shortest;
}

struct line noise_chain(const struct disturbance *disturbance, int width)
{
	int details[NOISE_STEPS] = { STEP_NAMED };
	struct line line = chain_with(disturbance, details);

	for (int detail = STEP_NAMED; detail < STEP_LEFT_OUT && text_width(line.s) > width;) {
		int step = shortest_with(disturbance, details, detail);

		if (step == NONE)
			detail++;
		else
			details[step]++;
		line = chain_with(disturbance, details);
	}
	return line;
}

struct brief noise_time_of(const struct disturbance *disturbance, const struct frame *frame,
			   bool precise)
{
	int64_t time = (int64_t)((uint64_t)frame->time - (uint64_t)frame->end_ns +
				 (uint64_t)disturbance->start_ns);
	struct brief brief = { "" };

	if (disturbance->start_ns == NO_TIME) {
		text_copy(brief.s, sizeof(brief.s), "-");
	} else if (frame->time == NO_TIME) {
		text_append(brief.s, sizeof(brief.s), "%.3fs", (double)disturbance->start_ns / 1e9);
	} else {
		brief = date_local(time, "%H:%M:%S");
		if (precise)
			text_append(brief.s, sizeof(brief.s), ".%03d",
				    (int)((uint64_t)time / 1000000 % 1000));
	}
	return brief;
}

struct line noise_headline(const struct noise_picture *picture, const char *who)
{
	const struct cpu_noise *cpu = picture->worst_cpu;
	const struct disturbance *worst = NULL;
	struct line line = { "" };

	if (picture->of_tasks) {
		say(line, "%s lost %s, %s%% of the time", who,
		    brief_duration((double)picture->ns).s,
		    noise_percent(noise_share(picture, picture->ns)).s);
	} else if (cpu) {
		say(line, "cpu%d lost %s%s%% of its time", cpu->cpu,
		    picture->subject.cpu == NONE && picture->cpus.n > 1 ? "the most, " : "",
		    noise_percent(noise_share(picture, cpu->ns)).s);
		if (cpu->idle_ns > cpu->ns / 2)
			say(line, ", mostly while otherwise idle");
	}
	list_each(each, &picture->worst)
		if (!worst && (picture->of_tasks || (cpu && each->cpu == cpu->cpu)))
			worst = each;
	if (worst)
		say(line, "; worst %s at %s", brief_duration((double)worst->ns).s,
		    noise_time_of(worst, picture->frame, false).s);
	if (worst && cpu && picture->subject.cpu != NONE && cpu->idle_ns <= cpu->ns / 2)
		say(line, ", from %s", noise_thread_in_words(&worst->victim).s);
	return line;
}

const char *noise_finding_in_words(const struct finding *finding, const char *who,
				   struct arena *arena)
{
	const struct noise_row *main = noise_main_row(finding->evidence);

	return arena_printf(arena, "%s%s%s", noise_headline(finding->evidence, who).s,
			    main ? "; the main cause is " : "",
			    main ? noise_cause_in_words(&main->cause).s : "");
}

/* Causes with one remedy are told once. */
enum {
	REMEDY_OWN,
	REMEDY_TICK,
	REMEDY_TIMER,
	REMEDY_DEVICE,
	REMEDY_IPI,
	REMEDY_NMI,
	REMEDY_RCU,
	REMEDY_WORK,
	REMEDY_TASK,
	REMEDY_STEAL,
};

/* A thread such as ksoftirqd/3 is bound to its CPU, and serves some other cause. */
static bool is_per_cpu_thread(const char *name)
{
	const char *slash = strchr(name, '/');

	return slash && slash[1] >= '0' && slash[1] <= '9' && strncmp(name, "irq/", 4) != 0;
}

/* NONE where we know of none. Softirqs but RCU's come of an interrupt, and go with it. */
static int remedy_for(const struct noise_cause *cause, const struct cpu_info *info)
{
	static const int by_kind[NOISE_KINDS] = {
		[NOISE_IRQ] = REMEDY_DEVICE, [NOISE_TIMER] = REMEDY_TIMER,
		[NOISE_IPI] = REMEDY_IPI,    [NOISE_NMI] = REMEDY_NMI,
		[NOISE_SOFTIRQ] = NONE,	     [NOISE_WORK] = REMEDY_WORK,
		[NOISE_TASK] = REMEDY_TASK,  [NOISE_STEAL] = REMEDY_STEAL,
	};
	bool by_task = cause->kind == NOISE_TASK;

	if (by_task ? !strncmp(cause->name, "rcuc/", strlen("rcuc/"))
		    : cause->kind == NOISE_SOFTIRQ && !strcmp(cause->name, "RCU"))
		return info->nohz_full ? NONE : REMEDY_RCU; /* the first implies rcu_nocbs */
	if (cause->kind == NONE || cause->name[0] == '(' ||
	    (by_task && is_per_cpu_thread(cause->name)))
		return NONE;
	if (cause->own && !by_task)
		return REMEDY_OWN;
	return noise_is_tick(cause) ? REMEDY_TICK : by_kind[cause->kind];
}

static struct line remedy_in_words(const struct noise_cause *cause, const struct cpu_info *info)
{
	struct line name = noise_cause_in_words(cause), line = { "" };

	switch (remedy_for(cause, info)) {
	case REMEDY_OWN:
		say(line, "our sampling (run without -C)");
		break;
	case REMEDY_TICK:
		if (info->nohz_full)
			say(line, "the tick (nohz_full stops it only while one task runs alone)");
		else
			say(line, "the tick (boot with nohz_full=%d)", info->cpu);
		break;
	case REMEDY_TIMER:
		say(line, "the timer %s (start it on another CPU)", name.s);
		break;
	case REMEDY_DEVICE:
		say(line, "%s", cause->name);
		if (cause->irq != NONE)
			say(line, " (set /proc/irq/%d/smp_affinity_list)", cause->irq);
		break;
	case REMEDY_IPI:
		say(line, "IPIs for %s (stop their sender)", name.s);
		break;
	case REMEDY_NMI:
		say(line, "NMIs (set kernel.watchdog_cpumask)");
		break;
	case REMEDY_RCU:
		say(line, "RCU's softirq (boot with rcu_nocbs=%d)", info->cpu);
		break;
	case REMEDY_WORK:
		say(line, "the work item %s (unless it is bound, set the workqueue cpumask)",
		    name.s);
		break;
	case REMEDY_TASK:
		say(line, "the task %s (set %s affinity)", cause->name,
		    strncmp(cause->name, "irq/", 4) ? "its" : "its interrupt's");
		break;
	default:
		say(line, "steal (give it a CPU of its own on the host)");
	}
	return line;
}

/* The task that a CPU is isolated for takes it back from intruders, but loses far more to them. */
static bool is_mostly_victim(const struct noise_picture *picture, const struct noise_row *row)
{
	list_each(each, &picture->victims)
		if (row->cause.tid != NONE && each->victim.tid == row->cause.tid)
			return each->ns / 2 > row->ns;
	return false;
}

const char *noise_advice(const struct noise_picture *picture, const struct header *header, int cpu,
			 struct arena *arena)
{
	const struct noise_cause *causes[ADVICE_MAX];
	const struct cpu_info *info = NULL;
	unsigned told = 0;
	int count = 0;
	const struct noise_cause *heaviest = NULL;

	list_each(each, &header->cpus)
		info = each->cpu == cpu && (each->isolated || each->nohz_full) ? each : info;
	if (!info)
		return NULL;
	list_each(row, &picture->by_cpu) {
		int remedy = row->cpu == cpu && !is_mostly_victim(picture, row)
				     ? remedy_for(&row->cause, info)
				     : NONE;

		heaviest = !heaviest && row->cpu == cpu ? &row->cause : heaviest;
		if (remedy != NONE && !(told & 1U << remedy) && count < ADVICE_MAX) {
			causes[count++] = &row->cause;
			told |= 1U << remedy;
		}
	}
	if (!heaviest)
		return arena_printf(arena, "Nothing that we can see has reached isolated cpu%d",
				    cpu);
	if (!count)
		return arena_printf(arena,
				    "Isolated cpu%d still gets %s %s, which no usual setting stops",
				    cpu, name_in(noise_kind_names, heaviest->kind),
				    noise_cause_in_words(heaviest).s);

	const char *text = arena_printf(arena, "Isolated cpu%d still gets ", cpu);

	for (int i = 0; i < count; i++)
		text = arena_printf(arena, "%s%s%s", text, joint_before(i, count),
				    remedy_in_words(causes[i], info).s);
	return text;
}

struct line noise_losses(const struct noise_picture *picture)
{
	const struct frame *frame = picture->frame;
	const struct noise *noise = &frame->noise;
	uint64_t full[TABLE_COUNT] = { [TABLE_NOISE] = frame->loss.full[TABLE_NOISE] };
	struct line line = report_full_tables(0, full);

	if (noise->rest_ns)
		say(line, "%s%s of noise has no row", line.s[0] ? "; " : "",
		    brief_duration((double)noise->rest_ns).s);
	if (picture->may_lack)
		say(line, "%s%s that lighter victims lost has no row", line.s[0] ? "; " : "",
		    brief_duration((double)noise->victims_rest_ns).s);
	if (picture->of_tasks && noise->unfollowed)
		say(line, "%s%s preemptions have no victim, as over 8 tasks waited for one CPU",
		    line.s[0] ? "; " : "", brief_count(real(noise->unfollowed)).s);

	struct line unseen = report_unseen_switches(noise->unseen, frame->system.switches);

	if (unseen.s[0])
		say(line, "%s%s", line.s[0] ? "; " : "", unseen.s);
	return line;
}
