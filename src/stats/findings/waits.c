#include "stats/findings/waits.h"

#include <assert.h>

#include "base/map.h"
#include "base/text.h"

/* What the groups of one suspect have in common. */
enum { BY_REASON, BY_WAKER, BY_CULPRIT };

/* Some groups that are alike in one way. `first` is the heaviest. */
struct wait_suspect {
	const struct wait_group *first;
	int by;
	uint64_t key, ns;
};

struct wait_inquiry {
	const struct wait_picture *picture;
	const char *comm; /* only the threads of this name count, unless it is NULL */
	bool only_locks;
	bool idlers_count; /* where a task keeps them waiting */
};

/* 0 for a wait that has no part in a suspect of that sort. On the machine, each name is apart. */
static uint64_t key_of(const struct wait_inquiry *inquiry, const struct wait *wait, int by)
{
	uint64_t whose = inquiry->picture->walls.n ? 0 : text_hash(wait->thread.comm);

	if ((inquiry->comm && strcmp(inquiry->comm, wait->thread.comm) != 0) ||
	    (inquiry->only_locks && !wait->lock.kind))
		return 0;
	if (by == BY_REASON)
		return (whose + text_hash(wait->on) * 3 + text_hash(wait->cgroup) * 5 +
			wait_lock_key(&wait->lock) * 7) *
			       8 +
		       (uint64_t)wait->state;
	if (by == BY_WAKER &&
	    (wait->state != STATE_BLOCKED || wait->lock.kind || wait->by.kind != CULPRIT_TASK))
		return 0;
	return ((whose + text_hash(wait->by.name) * 3) * 8 + (uint64_t)wait->by.kind) * 4 + 2 +
	       wait->ongoing;
}

static bool belongs_to(const struct wait_inquiry *inquiry, const struct wait *wait,
		       const struct wait_suspect *suspect)
{
	return key_of(inquiry, wait, suspect->by) == suspect->key;
}

/* A server's spare threads sleep all the time, and that is no cause of anything. */
static uint64_t weight_of(const struct wait_inquiry *inquiry, const struct wait_group *group)
{
	if (inquiry->comm || (inquiry->idlers_count && group->sum.by.kind == CULPRIT_TASK))
		return group->sum.ns;
	return group->sum.ns - group->idle_ns;
}

/* The heaviest suspect of that sort, among all groups or those of `within`. It may be empty. */
static struct wait_suspect heaviest(const struct wait_inquiry *inquiry, int by,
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
static struct wait_suspect main_suspect(const struct wait_inquiry *inquiry)
{
	struct wait_suspect reason = heaviest(inquiry, BY_REASON, NULL);
	struct wait_suspect waker = heaviest(inquiry, BY_WAKER, NULL);

	bool leads_there = waker.first && reason.first && inquiry->picture->walls.n &&
			   !strcmp(waker.first->sum.by.name, reason.first->sum.thread.comm) &&
			   strcmp(waker.first->sum.thread.comm, reason.first->sum.thread.comm) != 0;

	return waker.ns > reason.ns / (leads_there ? 2 : 1) ? waker : reason;
}

static bool has_call(const struct main_wait *main, const char *call)
{
	for (int i = 0; i < main->call_count; i++)
		if (text_hash(main->calls[i]) == text_hash(call))
			return true;
	return false;
}

static struct main_wait main_wait_of(const struct wait_inquiry *inquiry,
				     const struct wait_suspect *suspect)
{
	struct main_wait main = { suspect->first, suspect->ns };

	list_each(group, &inquiry->picture->groups)
		if (suspect->first && main.call_count < WAIT_CALLS_NAMED &&
		    belongs_to(inquiry, &group->sum, suspect) && !has_call(&main, group->sum.on) &&
		    weight_of(inquiry, group) &&
		    (!main.call_count || group->sum.ns >= suspect->ns / 10))
			main.calls[main.call_count++] = group->sum.on;
	list_each(wall, &inquiry->picture->walls) {
		if (inquiry->comm && strcmp(wall->thread.comm, inquiry->comm) != 0)
			continue;
		main.running_ns += wall->ns[STATE_RUNNING];
		main.wall_ns += wall_total(wall);
	}
	list_each(wait, &inquiry->picture->passed)
		if (!inquiry->comm || !strcmp(wait->thread.comm, inquiry->comm))
			main.wall_ns -= MIN(wait->ns, main.wall_ns - main.running_ns);
	return main;
}

/* Sets who counts in the inquiry, and returns their main suspect. */
static struct wait_suspect choose_victims(struct wait_inquiry *inquiry)
{
	struct wait_suspect suspect = main_suspect(inquiry);

	inquiry->only_locks = true;

	struct wait_suspect lock = heaviest(inquiry, BY_REASON, NULL);

	/* Threads sleep of their own accord, but nobody means to wait for a lock. */
	inquiry->only_locks = false;
	if (lock.first && suspect.first && wait_is_ordinary(&suspect.first->sum) &&
	    lock.ns > suspect.ns / 10)
		return lock;
	if (suspect.ns >= inquiry->picture->total.ns[STATE_RUNNING] / 4)
		return suspect;

	/* Where nothing much holds up the busy threads, it may be they who hold up the others. */
	inquiry->idlers_count = true;

	struct wait_suspect other = main_suspect(inquiry);

	inquiry->idlers_count = other.ns > 2 * suspect.ns;
	return inquiry->idlers_count ? other : suspect;
}

/* The name of the threads that have had over half of the run time; NULL if there is none. */
static const char *main_runner(const struct wait_picture *picture)
{
	struct map by_name = MAP_OF(uint64_t, uint64_t);
	const char *runner = NULL;

	list_each(wall, &picture->walls) {
		uint64_t *ns = map_get(&by_name, &(uint64_t){ text_hash(wall->thread.comm) });

		*ns += wall->ns[STATE_RUNNING];
		if (*ns > picture->total.ns[STATE_RUNNING] / 2 && wall->thread.comm[0])
			runner = wall->thread.comm;
	}
	map_clear(&by_name);
	return runner;
}

static struct wait_cause cause_of(const struct wait_picture *picture)
{
	struct wait_inquiry inquiry = { picture };
	struct wait_suspect suspect = choose_victims(&inquiry);
	struct wait_suspect blamed = heaviest(&inquiry, BY_CULPRIT, &suspect);
	struct wait_cause cause = { .picture = *picture,
				    .victim = main_wait_of(&inquiry, &suspect),
				    .blamed = blamed.first,
				    .is_blamed_for_most =
					    blamed.first && blamed.ns >= suspect.ns / 2 };
	uint64_t idle = 0;

	list_each(group, &picture->groups)
		cause.has_deadlock |= group->sum.lock.deadlocked;
	cause.runner = picture->passed.n ? main_runner(picture) : NULL;
	list_each(group, &picture->groups)
		idle += inquiry.idlers_count ? 0 : group->idle_ns;
	cause.lacks_idlers = idle < cause.victim.wall_ns && idle > cause.victim.wall_ns / 100;
	if (cause.lacks_idlers)
		cause.victim.wall_ns -= idle;
	if (cause.is_blamed_for_most &&
	    strcmp(blamed.first->sum.by.name, blamed.first->sum.thread.comm) != 0) {
		struct wait_inquiry next = { picture, blamed.first->sum.by.name };
		struct wait_suspect theirs = main_suspect(&next);

		cause.culprit = main_wait_of(&next, &theirs);
	}
	return cause;
}

static struct finding_party victim_of(const struct wait_group *group)
{
	const struct thread *thread = &group->sum.thread;

	return group->several_threads
		       ? (struct finding_party){ NONE, NONE, NONE, thread->comm }
		       : (struct finding_party){ thread->pid, thread->tid, NONE, thread->comm };
}

static struct finding_party culprit_of(const struct wait_cause *cause)
{
	const struct wait *main = &cause->victim.first->sum;

	if (main->state == STATE_THROTTLED)
		return (struct finding_party){ NONE, NONE, NONE, main->cgroup };
	if (!cause->is_blamed_for_most || cause->blamed->sum.by.kind == CULPRIT_UNKNOWN)
		return NO_PARTY;

	const struct culprit *by = &cause->blamed->sum.by;

	return cause->blamed->several_culprits
		       ? (struct finding_party){ NONE, NONE, NONE, by->name }
		       : (struct finding_party){ by->pid, by->tid, NONE, by->name };
}

struct finding wait_finding(const struct wait_picture *picture, struct arena *arena)
{
	struct wait_cause found = cause_of(picture);
	const struct wait_cause *cause = arena_copy(arena, &found, sizeof(found));
	struct finding finding = { .kind = FINDING_NOTHING,
				   .victim = NO_PARTY,
				   .culprit = NO_PARTY,
				   .view = VIEW_WAITS,
				   .evidence = cause };

	if (!cause->victim.first)
		return finding;

	const struct wait *main = &cause->victim.first->sum;

	assert(cause->victim.call_count > 0);
	finding.kind = main->state == STATE_RUNNABLE	? FINDING_CONTENTION
		       : main->state == STATE_THROTTLED ? FINDING_QUOTA
		       : main->lock.kind		? FINDING_LOCK
		       : main->kind == BLOCK_DISK	? FINDING_DISK
							: FINDING_BLOCKED;
	finding.victim = victim_of(cause->victim.first);
	finding.culprit = culprit_of(cause);
	finding.seconds = (double)cause->victim.ns / 1e9;
	if (!wait_is_ordinary(main) && finding.seconds > NOTABLE_LOSS * picture->seconds)
		finding.severity = SEVERITY_NOTICE;
	if (cause->has_deadlock)
		finding.severity = SEVERITY_WARNING;
	return finding;
}

void waits_find(struct finding_scope scope, finding_list *findings)
{
	if (!scope.frame->waits.known)
		return;

	struct wait_picture picture = wait_picture_of(
		scope.frame, (struct wait_scope){ NO_SUBJECT, scope.filter }, scope.arena);

	*list_add(scope.arena, findings) = wait_finding(&picture, scope.arena);
}
