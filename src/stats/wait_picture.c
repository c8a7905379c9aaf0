#include "stats/wait_picture.h"

#include "base/map.h"
#include "base/text.h"

#define IDLE_SHARE 10 /* a thread idles if another of its process runs so many times as long */

/* A thread has a name too if its process does. */
static struct map processes_named(const struct frame *frame, const char *name)
{
	struct map pids = MAP_OF(int, bool);

	list_each(task, &frame->tasks)
		if (task->pid != NONE && strcasestr(task->process, name))
			map_get(&pids, &task->pid);
	list_each(wall, &frame->waits.walls)
		if (wall->thread.tid != NONE && wall->thread.tid == wall->thread.pid &&
		    strcasestr(wall->thread.comm, name))
			map_get(&pids, &wall->thread.pid);
	return pids;
}

static bool is_named(const struct thread *thread, const char *name, const struct map *pids)
{
	return strcasestr(thread->comm, name) || map_find(pids, &thread->pid);
}

static struct waits waits_within(const struct frame *frame, struct wait_scope scope,
				 struct arena *arena)
{
	bool selected = scope.subject.pid != NONE;
	struct waits waits =
		scope.filter && !selected ? filter_waits(scope.filter, frame, arena) : frame->waits;

	list_detach(arena, &waits.rows);
	list_detach(arena, &waits.walls);
	if (selected) {
		list_keep(wait, &waits.rows, subject_has_thread(scope.subject, &wait->thread));
		list_keep(wall, &waits.walls, subject_has_thread(scope.subject, &wall->thread));
	} else if (scope.members) {
		list_keep(wait, &waits.rows,
			  members_have(scope.members, wait->thread.pid, wait->thread.comm));
		list_keep(wall, &waits.walls,
			  members_have(scope.members, wall->thread.pid, wall->thread.comm));
	} else if (scope.name && *scope.name) {
		struct map pids = processes_named(frame, scope.name);

		list_keep(wait, &waits.rows, is_named(&wait->thread, scope.name, &pids));
		list_keep(wall, &waits.walls, is_named(&wall->thread, scope.name, &pids));
		map_clear(&pids);
	}
	return waits;
}

uint64_t wait_group_identity(const struct wait *wait)
{
	const uint64_t parts[] = { text_hash(wait->thread.comm), text_hash(wait->on),
				   text_hash(wait->cgroup),	 text_hash(wait->by.name),
				   (uint64_t)wait->by.kind,	 (uint64_t)wait->state,
				   (uint64_t)wait->kind,	 wait->ongoing,
				   wait_lock_key(&wait->lock),	 wait->lock.has_holder,
				   wait->lock.handed_over,	 text_hash(wait->file) };
	uint64_t identity = 0;

	for (size_t i = 0; i < COUNT_OF(parts); i++)
		identity = (identity ^ parts[i]) * 0x9e3779b97f4a7c15 + 1;
	return identity;
}

static void add_to_group(struct wait_group *group, const struct wait *wait)
{
	struct wait *sum = &group->sum;

	group->several_threads |= wait->thread.tid != sum->thread.tid;
	group->several_culprits |= wait->by.tid != sum->by.tid;
	sum->lock.deadlocked |= wait->lock.deadlocked;
	if (!sum->lock.place.stack.n)
		sum->lock.place = wait->lock.place;
	sum->count += wait->count;
	sum->ns += wait->ns;
	sum->max_ns = MAX(sum->max_ns, wait->max_ns);
}

static int heaviest_first(const void *left, const void *right)
{
	const struct wait *a = left, *b = right; /* which a group begins with too */

	return a->ns != b->ns ? COMPARE(b->ns, a->ns)
			      : COMPARE(wait_group_identity(a), wait_group_identity(b));
}

/* The run time of each thread, under its ids; and under a tid of NONE, of the busiest of each
 * process. */
static struct map run_times(const wall_list *walls, const wait_list *rows)
{
	struct map times = MAP_OF(int[2], uint64_t);

	list_each(wall, walls) {
		uint64_t *most = map_get(&times, (int[2]){ wall->thread.pid, NONE });

		/* Beside a heartbeat, a thread that sleeps may be the one that hangs. */
		if (wall->ns[STATE_BLOCKED] < wall_total(wall) - wall_total(wall) / IDLE_SHARE)
			*most = MAX(*most, wall->ns[STATE_RUNNING]);
		if (wall->thread.tid != NONE)
			*(uint64_t *)map_get(&times,
					     (int[2]){ wall->thread.pid, wall->thread.tid }) =
				wall->ns[STATE_RUNNING];
	}
	/* One that waits for a lock has work to do. */
	list_each(wait, rows)
		if (wait->lock.kind && wait->thread.tid != NONE)
			*(uint64_t *)map_get(
				&times, (int[2]){ wait->thread.pid, wait->thread.tid }) += wait->ns;
	return times;
}

/* Threads that have had to give up their ids are the least busy. */
static bool is_idle(const struct thread *thread, const struct map *times)
{
	const uint64_t *most = map_find(times, (int[2]){ thread->pid, NONE });
	const uint64_t *own = map_find(times, (int[2]){ thread->pid, thread->tid });

	return thread->pid != NONE && most &&
	       (own && thread->tid != NONE ? *own : 0) < *most / IDLE_SHARE;
}

/* These need no waker to show it, and so also tell a wait that is still going on. */
static bool awaits_children(const struct wait *wait)
{
	static const char *const calls[] = { "wait4", "waitid", "rt_sigsuspend",
					     "vfork", "clone",	"clone3" };

	for (size_t i = 0; wait->on && i < COUNT_OF(calls); i++)
		if (!strcmp(wait->on, calls[i]))
			return true;
	return false;
}

/* A thread that has given up its id goes by its name. */
static uint64_t thread_key(int tid, const char *name)
{
	return tid == NONE ? text_hash(name) : (uint64_t)tid;
}

static bool has_waker(const struct map *threads, const struct culprit *by)
{
	return map_find(threads, &(uint64_t){ thread_key(by->tid, by->name) }) ||
	       map_find(threads, &(uint64_t){ thread_key(NONE, by->name) });
}

/* Until a wait has ended, nothing says whose it is but the call. */
static bool passes_through(const struct wait *wait, const struct map *threads, bool has_children)
{
	if (wait->by.kind == CULPRIT_UNKNOWN)
		return has_children && awaits_children(wait) && wait->kind == BLOCK_SLEEP;
	return wait->by.kind == CULPRIT_TASK && wait->kind != BLOCK_DISK && !wait->lock.kind &&
	       (wait->joins || (has_children && awaits_children(wait))) &&
	       (wait->by.tid == NONE || has_waker(threads, &wait->by));
}

/* Moves such rows to the picture's `passed`. */
static void pass_through(struct wait_picture *picture, wait_list *rows, struct arena *arena)
{
	struct map threads = MAP_OF(uint64_t, bool);
	wait_list kept = { 0 };
	bool has_children = false;

	list_each(wall, &picture->walls) {
		has_children |= wall->thread.pid != picture->walls.v[0].thread.pid;
		map_get(&threads, &(uint64_t){ thread_key(wall->thread.tid, wall->thread.comm) });
	}
	list_each(wait, rows) {
		bool passes = passes_through(wait, &threads, has_children);

		*list_add(arena, passes ? &picture->passed : &kept) = *wait;
		picture->passed_ns += passes ? wait->ns : 0;
	}
	map_clear(&threads);

	uint64_t wall = wall_total(&picture->total);

	/* Where nothing else goes on, the children that they wait for are not among these tasks. */
	if (picture->passed_ns < wall - wall / 100) {
		*rows = kept;
		return;
	}
	picture->passed.n = 0;
	picture->passed_ns = 0;
}

static void make_groups(struct wait_picture *picture, wait_list rows, struct arena *arena)
{
	struct map places = MAP_OF(uint64_t, size_t); /* each 1 more */
	struct map times = run_times(&picture->walls, &rows);

	list_sort(&rows, heaviest_first);
	list_each(wait, &rows) {
		if (picture->of_machine && wait_is_ordinary(wait))
			continue;

		size_t *place = map_get(&places, &(uint64_t){ wait_group_identity(wait) });

		if (*place && picture->groups.v) {
			add_to_group(&picture->groups.v[*place - 1], wait);
		} else {
			list_add(arena, &picture->groups)->sum = *wait;
			*place = picture->groups.n;
		}
		picture->groups.v[*place - 1].idle_ns +=
			wait->kind == BLOCK_SLEEP && !wait->lock.kind &&
					is_idle(&wait->thread, &times)
				? wait->ns
				: 0;
	}
	list_sort(&picture->groups, heaviest_first);
	list_each(wall, &picture->walls)
		picture->idle_threads += is_idle(&wall->thread, &times);
	map_clear(&places);
	map_clear(&times);
}

/* The delays of all tasks stand for a subject's only if it is all that passes the filters. */
static const struct wake_delays *delays_within(const struct waits *all, struct subject subject,
					       size_t walls)
{
	if (subject.pid == NONE ||
	    (all->narrowed && walls == all->walls.n && walls && !all->subject_delays.known))
		return all->delays.known ? &all->delays : NULL;
	return all->subject_delays.known && subject_equal(all->subject_delays.subject, subject)
		       ? &all->subject_delays
		       : NULL;
}

struct wait_picture wait_picture_of(const struct frame *frame, struct wait_scope scope,
				    struct arena *arena)
{
	struct waits waits = waits_within(frame, scope, arena);
	struct wait_picture picture = {
		.of_machine = !waits.narrowed && scope.subject.pid == NONE && !scope.members &&
			      !(scope.filter && filter_is_set(scope.filter)) &&
			      !(scope.name && *scope.name),
		.seconds = frame->seconds,
		.rest_ns = waits.rest_ns,
		.delays = delays_within(&frame->waits, scope.subject, waits.walls.n),
	};

	picture.delays_of_others = picture.delays == &frame->waits.delays && !picture.of_machine &&
				   (!frame->waits.narrowed || waits.walls.n < frame->waits.walls.n);
	if (picture.delays == &frame->waits.delays && !picture.delays_of_others)
		picture.longest_runnable = frame->waits.longest_runnable;
	if (!picture.of_machine)
		picture.walls = waits.walls;
	list_each(wall, &picture.walls)
		for (int state = 0; state < STATE_COUNT; state++)
			picture.total.ns[state] += wall->ns[state];
	list_each(wait, &waits.rows)
		wait_blame_holder(wait);
	if (picture.walls.n > 1)
		pass_through(&picture, &waits.rows, arena);
	make_groups(&picture, waits.rows, arena);
	return picture;
}

double wait_picture_share(const struct wait_picture *picture, uint64_t ns)
{
	uint64_t wall = wall_total(&picture->total) - picture->passed_ns;

	return 100 * (double)ns / (wall ? (double)wall : 1e9 * picture->seconds);
}
