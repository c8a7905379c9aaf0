#include "report/findings/waits.h"

#include "report/findings/locks.h"

#define WORTH_A_WORD_PCT 1

/* "write and read" */
static struct line calls_in_words(const struct main_wait *main)
{
	struct line line = { "" };

	for (int i = 0; i < main->call_count; i++) {
		const char *call = main->calls[i];

		say(line, "%s%s", joint_before(i, main->call_count),
		    !call			  ? "an unknown place"
		    : !strcmp(call, "page_fault") ? "page faults"
						  : call);
	}
	return line;
}

static struct brief whole_percent(uint64_t ns, uint64_t of_ns)
{
	double pct = 100 * (double)ns / (double)of_ns;
	struct brief brief = { "" };

	text_append(brief.s, sizeof(brief.s), "%.*f%%", pct < 1 || (pct > 99 && pct < 99.95), pct);
	return brief;
}

/* "blocked 62% of the time in fdatasync", where `amount` is the middle of that. */
static const char *wait_in_words(const struct main_wait *main, const char *amount,
				 struct arena *arena)
{
	const struct wait *wait = &main->first->sum;

	if (wait->state == STATE_RUNNABLE)
		return arena_printf(arena, "runnable %s", amount);
	if (wait->state == STATE_THROTTLED)
		return arena_printf(arena, "throttled %s by the quota of %s", amount,
				    wait->cgroup ? wait->cgroup : "its cgroup");
	if (wait->lock.kind)
		return arena_printf(arena, "blocked %s on %s", amount,
				    lock_in_words(&wait->lock).s);
	if (wait->kind == BLOCK_STOPPED)
		return arena_printf(arena, "stopped %s by a %s", amount,
				    wait->on && !strcmp(wait->on, "ptrace_stop") ? "debugger"
										 : "signal");
	if (wait->file && wait->ns >= main->ns / 2)
		return arena_printf(arena, "blocked %s in %s on %s", amount, calls_in_words(main).s,
				    wait->file);
	return arena_printf(arena, "blocked %s in %s", amount, calls_in_words(main).s);
}

/* What the culprit did, if it was followed too. */
static const char *doings_in_words(const struct main_wait *culprit, struct arena *arena)
{
	if (!culprit->wall_ns)
		return "";

	const char *amount = arena_printf(
		arena, "%s of its time",
		whole_percent(MAX(culprit->running_ns, culprit->ns), culprit->wall_ns).s);

	return culprit->running_ns >= culprit->ns
		       ? arena_printf(arena, ", which ran %s", amount)
		       : arena_printf(arena, ", which was %s",
				      wait_in_words(culprit, amount, arena));
}

static const char *other_in_words(const struct wait *wait, struct arena *arena)
{
	const struct wait_other *other = wait->rival.known ? &wait->rival : &wait->peer;
	struct line process = task_in_words(other->process.comm, other->process.pid);

	if (!wait->rival.known)
		return arena_printf(arena, ", waiting for %s at its other end", process.s);
	return arena_printf(arena, ", while %s made %.0f%% of the load of %s%s%s", process.s,
			    other->pct, wait->disk ? wait->disk : "its disk",
			    other->path ? ", with " : "", other->path ? other->path : "");
}

static const char *blame_in_words(const struct finding *finding, struct arena *arena)
{
	const struct wait_cause *cause = finding->evidence;

	if (!cause->blamed || finding->kind == FINDING_QUOTA)
		return "";

	const struct wait *wait = &cause->blamed->sum;
	struct line task = task_in_words(wait->by.name, finding->culprit.tid);

	if (wait->lock.kind)
		return arena_printf(arena, ", %s",
				    cause->is_blamed_for_most
					    ? lock_holder_in_words(wait, finding->culprit.tid).s
					    : "held by several in turn");
	if ((wait->rival.known || wait->peer.known) && cause->is_blamed_for_most)
		return other_in_words(wait, arena);
	if (wait->by.kind == CULPRIT_UNKNOWN && !wait->ongoing)
		return "";
	if (!cause->is_blamed_for_most)
		return wait->state == STATE_RUNNABLE ? ", behind several tasks" : "";
	if (wait->ongoing)
		return arena_printf(arena, ", and not woken in %s",
				    brief_duration((double)wait->max_ns).s);
	if (wait->by.kind == CULPRIT_IDLE)
		return ", while its CPU woke from idle";
	if (wait->state == STATE_RUNNABLE)
		return arena_printf(arena, ", while %s had its CPU", task.s);
	if (wait->by.kind == CULPRIT_INTERRUPT)
		return arena_printf(arena,
				    wait->kind == BLOCK_DISK ? ", waiting for the disk (%s)"
							     : ", woken by %s",
				    culprit_interrupt(&wait->by).s);
	if (wait->kind == BLOCK_STOPPED)
		return arena_printf(arena, ", until %s let it go on", task.s);
	return arena_printf(arena, ", waiting for %s%s", task.s,
			    doings_in_words(&cause->culprit, arena));
}

/* Without a wall time there are no shares, so it names the task and its time. */
static const char *cause_in_seconds(const struct finding *finding, struct arena *arena)
{
	const struct wait_cause *cause = finding->evidence;
	const char *amount =
		arena_printf(arena, "for %s", brief_duration(finding->seconds * 1e9).s);

	if (finding->kind == FINDING_NOTHING)
		return "No task waited for a CPU, a quota, a lock or the disk";
	return arena_printf(arena, "The most waiting: %s was %s%s",
			    task_in_words(finding->victim.name, finding->victim.tid).s,
			    wait_in_words(&cause->victim, amount, arena),
			    blame_in_words(finding, arena));
}

static char *cause_in_shares(const struct finding *finding, struct arena *arena)
{
	const struct wait_cause *cause = finding->evidence;
	const struct main_wait *main = &cause->victim;
	struct brief ran = whole_percent(main->running_ns, main->wall_ns);
	const char *runner =
		cause->runner ? arena_printf(arena, ", mostly in %s", cause->runner) : "";
	struct brief waited = whole_percent(main->ns, main->wall_ns);
	double least_ns = (double)main->wall_ns * WORTH_A_WORD_PCT / 100;

	if ((double)cause->picture.rest_ns > fmax((double)main->ns, least_ns))
		return arena_printf(
			arena,
			"running %s of the time; the main wait may be among those that have no row",
			ran.s);
	if (!main->first || (main->running_ns > main->ns && (double)main->ns < least_ns))
		return arena_printf(arena, "running %s of the time%s, and hardly kept waiting",
				    ran.s, runner);

	const char *blame = blame_in_words(finding, arena);

	if (main->running_ns > 2 * main->ns)
		return arena_printf(arena, "running %s of the time%s; %s%s", ran.s, runner,
				    wait_in_words(main, waited.s, arena), blame);

	const char *amount = arena_printf(arena, "%s of the time", waited.s);

	return arena_printf(arena, "%s%s", wait_in_words(main, amount, arena), blame);
}

const char *wait_finding_in_words(const struct finding *finding, struct arena *arena)
{
	const struct wait_cause *cause = finding->evidence;
	size_t idlers = cause->picture.idle_threads;

	if (cause->has_deadlock)
		return lock_deadlock_in_words(&cause->picture, arena);
	if (!cause->victim.wall_ns)
		return cause_in_seconds(finding, arena);

	char *sentence = cause_in_shares(finding, arena);

	sentence[0] += 'A' - 'a';
	return cause->lacks_idlers ? arena_printf(arena, "%s; %zu idle thread%s left out", sentence,
						  idlers, idlers == 1 ? " is" : "s are")
				   : sentence;
}

const char *wait_cause_in_words(const struct wait_picture *picture, struct arena *arena)
{
	struct finding finding = wait_finding(picture, arena);

	return wait_finding_in_words(&finding, arena);
}
