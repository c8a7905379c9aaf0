#include "report/why/sentences.h"

#include "base/date.h"
#include "model/names.h"
#include "report/findings/locks.h"
#include "report/resources/memory.h"
#include "report/samples.h"
#include "report/why/advice.h"

/* One link of a chain, on its way into words. */
struct telling {
	const struct finding *finding;
	const struct grounds *grounds;
	const struct frame *frame;
	const char *victim, *culprit, *lost;
	struct arena *arena;
};

#define WORDS(...) arena_printf(t->arena, __VA_ARGS__)

const char *party_in_words(const struct finding_party *party, struct arena *arena)
{
	const char *name = party->name && *party->name ? party->name : "a task";
	int id = party->tid != NONE ? party->tid : party->pid;

	if (id == NONE)
		return arena_printf(arena, "%.64s", name);
	return party->namesakes
		       ? arena_printf(arena, "%.64s (%d and %d more)", name, id, party->namesakes)
		       : arena_printf(arena, "%.64s (%d)", name, id);
}

/* ", 92% ±3 of the time in rewrite, store.c:88", where `of` is the middle of that. */
static const char *spot_in_words(const struct telling *t, const char *of)
{
	const struct hot_spot *spot = &t->grounds->spot;

	if (!spot->function)
		return "";
	return WORDS(", %.0f%% ±%.0f of %s in %.120s%s%.80s", spot->pct, ceil(spot->margin), of,
		     spot->function, spot->line ? ", " : "", spot->line ? spot->line : "");
}

static const char *others_in_words(const struct telling *t)
{
	double all = t->finding->seconds;

	return t->grounds->held_up || all < 1.1 * t->grounds->suffered
		       ? ""
		       : WORDS(" All waits for it come to %s.", brief_duration(all * 1e9).s);
}

static const char *idle_in_words(const struct telling *t)
{
	double idle = t->grounds->idle_cpus;

	return idle >= 0.5 ? WORDS(", while %.1f of %zu CPUs were idle", idle, t->frame->cpus.n)
			   : "";
}

static bool is_own_culprit(const struct finding *finding)
{
	return finding->victim.pid == finding->culprit.pid &&
	       text_hash(finding->victim.name) == text_hash(finding->culprit.name);
}

static const char *tell_cpu(const struct telling *t)
{
	double kernel = t->grounds->kernel_pct;

	return WORDS("%s is bound by its own code: it used %.2f CPUs%s.%s", t->culprit,
		     t->grounds->suffered / t->frame->seconds, spot_in_words(t, "that"),
		     kernel >= 50 ? WORDS(" The kernel took %.0f%% of it.", kernel) : "");
}

static const char *tell_contention(const struct telling *t)
{
	const char *waited =
		WORDS("%s waited %s for a CPU%s", t->victim, t->lost, idle_in_words(t));

	if (t->grounds->form == FORM_SIGN)
		return WORDS("%s.%s", waited, others_in_words(t));
	return WORDS("%s. %s had it for %.0f%% of that%s.%s", waited,
		     !is_own_culprit(t->finding)      ? t->culprit
		     : t->finding->victim.namesakes   ? "Its other processes"
		     : t->finding->victim.pid == NONE ? "Others of that name"
						      : "Its other threads",
		     t->grounds->culprit_pct, spot_in_words(t, "its time"), others_in_words(t));
}

static const char *tell_quota(const struct telling *t)
{
	const struct throttle *throttle = t->grounds->row;

	return WORDS("%s was throttled for %s: %.200s used up its CPU quota%s%s.%s%s", t->victim,
		     t->lost, t->grounds->thing ? t->grounds->thing : "its cgroup",
		     throttle && throttle->periods
			     ? WORDS(" in %.0f%% of its periods",
				     fmin(100, 100 * real(throttle->throttled_periods) /
						       real(throttle->periods)))
			     : "",
		     idle_in_words(t),
		     t->grounds->spot.function
			     ? WORDS(" It ran%s.", spot_in_words(t, "the time") + strlen(","))
			     : "",
		     others_in_words(t));
}

static const char *tell_deadlock(const struct telling *t)
{
	struct wait_picture picture = wait_picture_of(
		t->frame, (struct wait_scope){ { t->finding->victim.pid, NONE, NONE } }, t->arena);

	return WORDS("%s has stopped. %s.", t->victim, lock_deadlock_in_words(&picture, t->arena));
}

static const char *tell_lock(const struct telling *t)
{
	const struct wait *wait = t->grounds->wait;
	const struct place *place = &wait->lock.place;

	if (t->grounds->form == FORM_DEADLOCK)
		return tell_deadlock(t);

	const char *waited = WORDS("%s waited %s for %s%s", t->victim, t->lost,
				   wait->lock.kind == LOCK_GIL || wait->lock.kind == LOCK_FILE ||
						   lock_name_is_address(wait->lock.name)
					   ? ""
					   : "the lock ",
				   lock_in_words(&wait->lock).s);

	if (!t->finding->culprit.name)
		return WORDS("%s, whose holder is not known.", waited);
	if (t->grounds->spot.function)
		return WORDS("%s. %s held it for %.0f%% of that%s.", waited, t->culprit,
			     t->grounds->culprit_pct, spot_in_words(t, "its time"));
	return WORDS("%s. %s held it for %.0f%% of that%s%s%.120s.", waited, t->culprit,
		     t->grounds->culprit_pct, place->function ? ", mostly in " : "",
		     place->function && place->caller ? WORDS("%.120s > ", place->caller) : "",
		     place->function ? place->function : "");
}

static const char *tell_disk(const struct telling *t)
{
	const struct finding *finding = t->finding;
	const struct file_io *file = t->grounds->row;
	const char *disk = t->grounds->thing ? t->grounds->thing : "a disk";
	const char *waited = t->grounds->form == FORM_SIGN
				     ? WORDS("Tasks waited for a disk for %s", t->lost)
				     : WORDS("%s waited %s for %.64s", t->victim, t->lost, disk);

	if (!finding->culprit.name)
		return WORDS("%s.%s", waited, others_in_words(t));
	return WORDS("%s. %s made %.0f%% of the load%s.%s", waited,
		     is_own_culprit(finding) ? "It itself" : t->culprit, t->grounds->culprit_pct,
		     file && file->path
			     ? WORDS(", %s %.300s",
				     file->read_bytes > file->write_bytes ? "reading" : "writing",
				     file->path)
			     : "",
		     others_in_words(t));
}

static const char *tell_network(const struct telling *t)
{
	const char *address = t->grounds->thing ? t->grounds->thing : "its peer";

	if (t->grounds->form == FORM_OVERFLOWS)
		return WORDS(
			"Clients of %.64s were turned away %.0f times, and each then waits a "
			"second or more. %s accepts too slowly for its backlog of %s.",
			address, t->grounds->count, t->culprit,
			brief_count(real(((const struct listening_port *)t->grounds->row)->backlog))
				.s);
	if (t->grounds->form == FORM_RETRANSMITS)
		return WORDS("%s had to send %.0f segments again, most of them to %.64s. Each can "
			     "hold its connection up for 200ms.",
			     t->victim, t->grounds->count, address);

	const struct wait *wait = t->grounds->wait;

	return WORDS("%s waited %s in %.64s for %s%s.", t->victim, t->lost,
		     wait->on ? wait->on : "a call",
		     t->finding->culprit.name ? t->culprit : "the host",
		     t->grounds->thing ? WORDS(" at %.64s", address) : "");
}

static struct brief long_time(double seconds)
{
	struct brief brief = { "" };

	text_append(brief.s, sizeof(brief.s), "%.0f %s",
		    seconds < 120    ? seconds
		    : seconds < 7200 ? seconds / 60
				     : seconds / 3600,
		    seconds < 120    ? "seconds"
		    : seconds < 7200 ? "minutes"
				     : "hours");
	return brief;
}

static const char *tell_memory(const struct telling *t)
{
	const struct grower *grower = t->grounds->row;

	if (t->grounds->form == FORM_KILL)
		return WORDS("%s.%s", kill_in_words(t->grounds->row, t->arena),
			     t->grounds->count > 1
				     ? WORDS(" There were %.0f such kills.", t->grounds->count)
				     : "");

	bool has_ended = t->grounds->form == FORM_ENDED;

	return WORDS("%s %s by %s in %s, to %s%s. At that rate the machine's memory %s gone in %s.",
		     t->culprit, has_ended ? "grew until it ended," : "has grown steadily",
		     brief_bytes((double)grower->change_bytes).s, long_time(grower->seconds).s,
		     brief_bytes(real(grower->rss_bytes)).s,
		     spot_in_words(t, "the new memory taken"), has_ended ? "would have been" : "is",
		     long_time(t->grounds->count).s);
}

static const char *tell_reclaim(const struct telling *t)
{
	static const char *const doings[STALL_KINDS] = {
		[STALL_RECLAIM] = "reclaim",
		[STALL_CGROUP_RECLAIM] = "reclaim",
		[STALL_COMPACTION] = "compaction",
		[STALL_SWAP_IN] = "reading it back from swap",
		[STALL_FAULT] = "reading files again",
	};
	const char *limit = t->grounds->thing ? WORDS("%.200s is at its limit", t->grounds->thing)
					      : "The machine is short of it";

	return WORDS("%s lost %s for want of memory, mostly in %s. %s%s.%s", t->victim, t->lost,
		     doings[t->grounds->count > t->grounds->suffered / 2
				    ? STALL_FAULT
				    : stall_main_kind(t->grounds->row)],
		     limit, t->finding->culprit.name ? WORDS(", and %s has most", t->culprit) : "",
		     others_in_words(t));
}

static const char *tell_forks(const struct telling *t)
{
	const struct task *child = t->grounds->row;

	return WORDS("%s started %s short-lived %s a second, mostly %.16s. They took %s, %.0f%% of "
		     "it in the kernel.",
		     t->culprit, brief_count(t->grounds->count / t->frame->seconds).s,
		     child->threads ? "threads" : "processes", t->grounds->thing, t->lost,
		     fmax(0, t->grounds->kernel_pct));
}

static const char *tell_interrupts(const struct telling *t)
{
	const struct finding_party *victim = &t->finding->victim;
	const char *place = victim->name ? WORDS("%s on cpu%d", t->victim, victim->cpu)
					 : WORDS("cpu%d", victim->cpu);
	const char *thing = t->grounds->thing;

	if (t->grounds->form == FORM_IPIS)
		return WORDS(
			"%s sent %s IPIs a second%s%s. Their handlers took %s, most of it from %s.",
			t->culprit, brief_count(t->grounds->count / t->frame->seconds).s,
			thing ? WORDS(" (%.64s)",
				      function_in_words(thing) ? function_in_words(thing) : thing)
			      : "",
			spot_in_words(t, "its time"), t->lost, place);
	return WORDS("Interrupts took %s from %s%s.%s", t->lost, place,
		     thing ? WORDS(", most of it for %.64s", thing) : "",
		     t->grounds->count > 0
			     ? WORDS(" %.0f more CPUs lost a tenth or more.", t->grounds->count)
			     : "");
}

static const char *tell_steal(const struct telling *t)
{
	return WORDS(
		"The hypervisor kept the CPUs for %s, which is %.0f%% of the time that they were "
		"wanted.%s",
		t->lost, t->grounds->culprit_pct,
		t->finding->victim.name ? WORDS(" %s wanted them most.", t->victim) : "");
}

static const char *tell_hung(const struct telling *t)
{
	const struct wait *wait = t->grounds->wait;
	struct brief age = brief_duration(real(wait->max_ns));

	if (wait->kind == BLOCK_STOPPED)
		return WORDS("%s %s stopped for %s, by a signal or a debugger.", t->victim,
			     wait->ongoing ? "has been" : "was", age.s);
	return WORDS("%s %s for %s in %.64s%s, in a wait that no ordinary signal ends.", t->victim,
		     wait->ongoing ? "has hung" : "hung", age.s, wait->on ? wait->on : "the kernel",
		     wait->file ? WORDS(" on %.300s", wait->file) : "");
}

static const char *tell_drops(const struct telling *t)
{
	const struct ring *ring = t->grounds->row;
	double share = 100 * t->grounds->count / real(ring->produced);

	return WORDS("The %s ring %.100s%s lost %s events%s, so its trace has holes.",
		     name_in(ring_kind_names, ring->kind), ring->name,
		     ring->pid == NONE ? "" : WORDS(" of %s", t->victim),
		     brief_count(t->grounds->count).s,
		     share <= 100 ? WORDS(", %s%% of all", brief_percent(share).s) : "");
}

static const char *tell_disagreement(const struct telling *t)
{
	return WORDS("vmstat and top are wrong about %s of %s.",
		     brief_duration(t->finding->seconds * 1e9).s,
		     report_alarm(t->grounds->row, false).s);
}

static const char *(*const tellers[FINDING_KINDS])(const struct telling *t) = {
	[FINDING_CPU] = tell_cpu,	[FINDING_CONTENTION] = tell_contention,
	[FINDING_QUOTA] = tell_quota,	[FINDING_LOCK] = tell_lock,
	[FINDING_DISK] = tell_disk,	[FINDING_NETWORK] = tell_network,
	[FINDING_MEMORY] = tell_memory, [FINDING_RECLAIM] = tell_reclaim,
	[FINDING_FORKS] = tell_forks,	[FINDING_INTERRUPTS] = tell_interrupts,
	[FINDING_STEAL] = tell_steal,	[FINDING_HUNG] = tell_hung,
	[FINDING_DROPS] = tell_drops,	[FINDING_DISAGREE] = tell_disagreement,
};

/* A chain is told from its far end to its root. */
static const char *chain_in_words(const struct finding *root, const struct frame *frame,
				  struct arena *arena)
{
	const char *text = NULL;

	for (const struct finding *link = root; link; link = finding_grounds(link)->held_up) {
		struct telling telling = {
			link,
			finding_grounds(link),
			frame,
			party_in_words(&link->victim, arena),
			party_in_words(&link->culprit, arena),
			arena_strdup(arena,
				     brief_duration(finding_grounds(link)->suffered * 1e9).s),
			arena,
		};
		const char *own = tellers[link->kind](&telling);

		text = text ? arena_printf(arena, "%s %s", own, text) : own;
	}
	return text;
}

static const char *phase_in_words(const struct phase *phase, const char *text, struct arena *arena)
{
	double seconds = phase->frame->seconds;
	struct brief end = date_local(phase->frame->time, "%H:%M:%S");

	if (phase->seconds < seconds + GLIMPSE_SECONDS)
		return arena_printf(arena, "In the %.0f s before %s: %s", seconds, end.s, text);
	return arena_printf(arena, "During %s, and worst in the %.0f s before %s: %s",
			    long_time(phase->seconds).s, seconds, end.s, text);
}

static struct finding_party party_copy(struct finding_party party, struct arena *arena)
{
	party.name = arena_strdup(arena, party.name);
	party.cgroup = arena_strdup(arena, party.cgroup);
	party.function = arena_strdup(arena, party.function);
	party.path = arena_strdup(arena, party.path);
	return party;
}

struct worded_finding finding_in_words(const struct finding *finding, const struct frame *frame,
				       struct arena *arena)
{
	const struct phase *phase = &finding_grounds(finding)->phase;
	const char *text = chain_in_words(finding, phase->frame ? phase->frame : frame, arena);

	return (struct worded_finding){ finding->kind,
					finding_kinds(finding),
					finding->seconds,
					party_copy(finding_first_link(finding)->victim, arena),
					party_copy(finding->culprit, arena),
					phase->frame ? phase_in_words(phase, text, arena) : text,
					arena_strdup(arena, finding_advice(finding, arena)) };
}
