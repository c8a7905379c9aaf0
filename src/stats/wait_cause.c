#include "stats/wait_cause.h"

#include "base/map.h"
#include "base/text.h"

#define CALLS_NAMED 3
#define WORTH_A_WORD_PCT 1

/* What the groups of one suspect have in common. */
enum { BY_REASON, BY_WAKER, BY_CULPRIT };

/* Some groups that are alike in one way. `first` is the heaviest. */
struct wait_suspect {
	const struct wait_group *first;
	int by;
	uint64_t key, ns;
};

struct inquiry {
	const struct wait_picture *picture;
	const char *comm; /* only the threads of this name count, unless it is NULL */
	bool has_children;
	bool idlers_count; /* where a task keeps them waiting */
	struct arena *arena;
};

/* A parent that waits for its children says nothing that their own waits do not. */
static bool awaits_children(const struct wait *wait)
{
	static const char *const calls[] = { "wait4", "waitid", "rt_sigsuspend",
					     "vfork", "clone",	"clone3" };

	for (size_t i = 0; wait->on && i < COUNT_OF(calls); i++)
		if (!strcmp(wait->on, calls[i]))
			return true;
	return false;
}

/* 0 for a wait that has no part in a suspect of that sort. On the machine, each name is apart. */
static uint64_t key_of(const struct inquiry *inquiry, const struct wait *wait, int by)
{
	uint64_t whose = inquiry->picture->walls.n ? 0 : text_hash(wait->thread.comm);

	if ((inquiry->comm && strcmp(inquiry->comm, wait->thread.comm) != 0) ||
	    (inquiry->has_children && awaits_children(wait)))
		return 0;
	if (by == BY_REASON)
		return (whose + text_hash(wait->on) * 3 + text_hash(wait->cgroup) * 5) * 8 +
		       (uint64_t)wait->state;
	if (by == BY_WAKER && (wait->state != STATE_BLOCKED || wait->by.kind != CULPRIT_TASK))
		return 0;
	return ((whose + text_hash(wait->by.name) * 3) * 8 + (uint64_t)wait->by.kind) * 4 + 2 +
	       wait->ongoing;
}

static bool belongs_to(const struct inquiry *inquiry, const struct wait *wait,
		       const struct wait_suspect *suspect)
{
	return key_of(inquiry, wait, suspect->by) == suspect->key;
}

/* A server's spare threads sleep all the time, and that is no cause of anything. */
static uint64_t weight_of(const struct inquiry *inquiry, const struct wait_group *group)
{
	if (inquiry->comm || (inquiry->idlers_count && group->sum.by.kind == CULPRIT_TASK))
		return group->sum.ns;
	return group->sum.ns - group->idle_ns;
}

/* The heaviest suspect of that sort, among all groups or those of `within`. It may be empty. */
static struct wait_suspect heaviest(const struct inquiry *inquiry, int by,
				    const struct wait_suspect *within)
{
	struct map suspects = MAP_OF(uint64_t, struct wait_suspect);
	struct wait_suspect best = { 0 };

	list_each(group, &inquiry->picture->groups) {
		uint64_t key = key_of(inquiry, &group->sum, by);

		if (!key || !weight_of(inquiry, group) ||
		    (within && !belongs_to(inquiry, &group->sum, within)))
			continue;

		struct wait_suspect *suspect = map_get(&suspects, &key);

		if (!suspect->first)
			*suspect = (struct wait_suspect){ group, by, key };
		suspect->ns += weight_of(inquiry, group);
		if (suspect->ns > best.ns)
			best = *suspect;
	}
	map_clear(&suspects);
	return best;
}

/*
 * One task that holds up several calls, as the slow stage of a pipeline does, outweighs each. So it
 * does where the heaviest wait is its own, since that is then told as the next link.
 */
static struct wait_suspect main_suspect(const struct inquiry *inquiry)
{
	struct wait_suspect reason = heaviest(inquiry, BY_REASON, NULL);
	struct wait_suspect waker = heaviest(inquiry, BY_WAKER, NULL);

	bool leads_there = waker.first && reason.first && inquiry->picture->walls.n &&
			   !strcmp(waker.first->sum.by.name, reason.first->sum.thread.comm) &&
			   strcmp(waker.first->sum.thread.comm, reason.first->sum.thread.comm) != 0;

	return waker.ns > reason.ns / (leads_there ? 2 : 1) ? waker : reason;
}

const char *wait_task_in_words(const char *name, int tid, struct arena *arena)
{
	return tid == NONE ? name : arena_printf(arena, "%s (%d)", name, tid);
}

static const char *call_in_words(const struct wait *wait)
{
	return !wait->on			 ? "an unknown place"
	       : !strcmp(wait->on, "page_fault") ? "page faults"
						 : wait->on;
}

/* "write and read" */
static const char *calls_in_words(const struct inquiry *inquiry, const struct wait_suspect *suspect)
{
	const char *calls[CALLS_NAMED] = { "", "", "" };
	int count = 0;

	list_each(group, &inquiry->picture->groups) {
		const char *call = call_in_words(&group->sum);

		if (count < CALLS_NAMED && belongs_to(inquiry, &group->sum, suspect) &&
		    strcmp(call, calls[0]) != 0 && strcmp(call, calls[1]) != 0 &&
		    weight_of(inquiry, group) && (!count || group->sum.ns >= suspect->ns / 10))
			calls[count++] = call;
	}
	return arena_printf(inquiry->arena, "%s%s%s%s%s", calls[0],
			    count == 3	 ? ", "
			    : count == 2 ? " and "
					 : "",
			    calls[1], count == 3 ? " and " : "", calls[2]);
}

static struct brief whole_percent(double pct)
{
	struct brief brief = { "" };

	text_append(brief.s, sizeof(brief.s), "%.*f%%", pct < 1 || (pct > 99 && pct < 99.95), pct);
	return brief;
}

/* "blocked 62% of the time in fdatasync", where `amount` is the middle of that. */
static const char *suspect_in_words(const struct inquiry *inquiry,
				    const struct wait_suspect *suspect, const char *amount)
{
	const struct wait *wait = &suspect->first->sum;
	struct arena *arena = inquiry->arena;

	if (wait->state == STATE_RUNNABLE)
		return arena_printf(arena, "runnable %s", amount);
	if (wait->state == STATE_THROTTLED)
		return arena_printf(arena, "throttled %s by the quota of %s", amount,
				    wait->cgroup ? wait->cgroup : "its cgroup");
	if (wait->kind == BLOCK_STOPPED)
		return arena_printf(arena, "stopped %s by a %s", amount,
				    wait->on && !strcmp(wait->on, "ptrace_stop") ? "debugger"
										 : "signal");
	return arena_printf(arena, "blocked %s in %s", amount, calls_in_words(inquiry, suspect));
}

/* The next link of the chain: what the tasks of that name did, if they were followed too. */
static const char *doings_of(const struct inquiry *outer, const char *comm)
{
	struct inquiry inquiry = { outer->picture, comm, .arena = outer->arena };
	struct wait_suspect suspect = main_suspect(&inquiry);
	uint64_t running = 0, wall = 0;

	list_each(each, &inquiry.picture->walls) {
		if (strcmp(each->thread.comm, comm) != 0)
			continue;
		running += each->ns[STATE_RUNNING];
		wall += wall_total(each);
	}
	if (!wall)
		return "";

	const char *amount = arena_printf(
		inquiry.arena, "%s of its time",
		whole_percent(100 * (double)MAX(running, suspect.ns) / (double)wall).s);

	return running >= suspect.ns ? arena_printf(inquiry.arena, ", which ran %s", amount)
				     : arena_printf(inquiry.arena, ", which was %s",
						    suspect_in_words(&inquiry, &suspect, amount));
}

/* Only one who has had at least half of the suspect's time is named. */
static const char *blame_in_words(const struct inquiry *inquiry, const struct wait_suspect *suspect)
{
	struct wait_suspect culprit = heaviest(inquiry, BY_CULPRIT, suspect);
	const struct wait_group *group = culprit.first;
	struct arena *arena = inquiry->arena;

	if (!group || group->sum.state == STATE_THROTTLED)
		return "";

	const struct wait *wait = &group->sum;
	const char *task = wait_task_in_words(wait->by.name,
					      group->several_culprits ? NONE : wait->by.tid, arena);

	if (wait->by.kind == CULPRIT_UNKNOWN && !wait->ongoing)
		return "";
	if (culprit.ns < suspect->ns / 2)
		return wait->state == STATE_RUNNABLE ? ", behind several tasks" : "";
	if (wait->ongoing)
		return arena_printf(arena, ", and not woken in %s",
				    brief_duration((double)wait->max_ns).s);
	if (wait->by.kind == CULPRIT_IDLE)
		return ", while its CPU woke from idle";
	if (wait->state == STATE_RUNNABLE)
		return arena_printf(arena, ", while %s had its CPU", task);
	if (wait->by.kind == CULPRIT_INTERRUPT)
		return arena_printf(arena,
				    wait->kind == BLOCK_DISK ? ", waiting for the disk (%s)"
							     : ", woken by %s",
				    culprit_interrupt(&wait->by).s);
	if (wait->kind == BLOCK_STOPPED)
		return arena_printf(arena, ", until %s let it go on", task);
	return arena_printf(
		arena, ", waiting for %s%s", task,
		!strcmp(wait->by.name, wait->thread.comm) ? "" : doings_of(inquiry, wait->by.name));
}

/* Without a wall time there are no shares, so it names the task and its time. */
static const char *cause_on_machine(const struct inquiry *inquiry,
				    const struct wait_suspect *suspect)
{
	const struct wait_group *group = suspect->first;
	struct arena *arena = inquiry->arena;

	if (!group)
		return "No task waited for a CPU, a quota or the disk";
	return arena_printf(
		arena, "The most waiting: %s was %s%s",
		wait_task_in_words(group->sum.thread.comm,
				   group->several_threads ? NONE : group->sum.thread.tid, arena),
		suspect_in_words(
			inquiry, suspect,
			arena_printf(arena, "for %s", brief_duration((double)suspect->ns).s)),
		blame_in_words(inquiry, suspect));
}

/* `wall` is the time that the shares are of. */
static char *cause_in_shares(const struct inquiry *inquiry, const struct wait_suspect *suspect,
			     double wall)
{
	uint64_t running = inquiry->picture->total.ns[STATE_RUNNING];
	struct brief ran = whole_percent(100 * (double)running / wall);
	double share = 100 * (double)suspect->ns / wall;
	struct arena *arena = inquiry->arena;

	if (100 * (double)inquiry->picture->rest_ns / wall > fmax(share, WORTH_A_WORD_PCT))
		return arena_printf(
			arena,
			"running %s of the time; the main wait may be among those that have no row",
			ran.s);
	if (!suspect->first || (running > suspect->ns && share < WORTH_A_WORD_PCT))
		return arena_printf(arena, "running %s of the time, and hardly kept waiting",
				    ran.s);

	const char *blame = blame_in_words(inquiry, suspect);

	if (running > 2 * suspect->ns)
		return arena_printf(arena, "running %s of the time; %s%s", ran.s,
				    suspect_in_words(inquiry, suspect, whole_percent(share).s),
				    blame);

	const char *amount = arena_printf(arena, "%s of the time", whole_percent(share).s);

	return arena_printf(arena, "%s%s", suspect_in_words(inquiry, suspect, amount), blame);
}

const char *wait_cause(const struct wait_picture *picture, struct arena *arena)
{
	struct inquiry inquiry = { picture, .arena = arena };
	uint64_t wall = wall_total(&picture->total), idle = 0;

	list_each(each, &picture->walls)
		inquiry.has_children |= each->thread.pid != picture->walls.v[0].thread.pid;

	struct wait_suspect suspect = main_suspect(&inquiry);

	if (!wall)
		return cause_on_machine(&inquiry, &suspect);
	/* Where nothing else goes on, the children that they wait for are not among these tasks. */
	if (picture->total.ns[STATE_RUNNING] + suspect.ns < wall / 100) {
		inquiry.has_children = false;
		suspect = main_suspect(&inquiry);
	}
	/* Where nothing much holds up the busy threads, it may be they who hold up the others. */
	if (suspect.ns < picture->total.ns[STATE_RUNNING] / 4) {
		struct inquiry wider = inquiry;

		wider.idlers_count = true;

		struct wait_suspect other = main_suspect(&wider);

		if (other.ns > 2 * suspect.ns) {
			inquiry = wider;
			suspect = other;
		}
	}
	list_each(group, &picture->groups)
		idle += inquiry.idlers_count ? 0 : group->idle_ns;
	idle = idle < wall && idle > wall / 100 ? idle : 0;

	char *sentence = cause_in_shares(&inquiry, &suspect, (double)(wall - idle));

	sentence[0] += 'A' - 'a';
	return !idle ? sentence
		     : arena_printf(arena, "%s; %zu idle thread%s left out", sentence,
				    picture->idle_threads,
				    picture->idle_threads == 1 ? " is" : "s are");
}
