#include "model/waits.h"

#include "model/section.h"

#define SUM_WAITS_MAX ((size_t)4 * WAITS_MAX)

const char *const state_names[STATE_COUNT + 1] = {
	[STATE_RUNNING] = "running",
	[STATE_RUNNABLE] = "runnable",
	[STATE_THROTTLED] = "throttled",
	[STATE_BLOCKED] = "blocked",
};

const char *const block_names[BLOCK_KINDS + 1] = {
	[BLOCK_DISK] = "disk",
	[BLOCK_UNINTERRUPTIBLE] = "uninterruptible",
	[BLOCK_SLEEP] = "sleep",
	[BLOCK_STOPPED] = "stopped",
};

const char *const lock_names[LOCK_KINDS] = { "futex", "gil", "file", "kernel" };

struct place place_copy(const struct place *place, struct arena *arena)
{
	struct place copy = { place->stack, arena_strdup(arena, place->function),
			      arena_strdup(arena, place->caller) };

	list_detach(arena, &copy.stack);
	list_each(name, &copy.stack)
		*name = arena_strdup(arena, *name);
	return copy;
}

struct wait wait_copy(const struct wait *wait, struct arena *arena)
{
	struct wait copy = *wait;

	copy.on = arena_strdup(arena, wait->on);
	copy.cgroup = arena_strdup(arena, wait->cgroup);
	copy.file = arena_strdup(arena, wait->file);
	copy.function = arena_strdup(arena, wait->function);
	copy.disk = arena_strdup(arena, wait->disk);
	copy.rival.path = arena_strdup(arena, wait->rival.path);
	copy.lock.name = arena_strdup(arena, wait->lock.name);
	copy.lock.place = place_copy(&wait->lock.place, arena);
	return copy;
}

void wait_blame_holder(struct wait *wait)
{
	const struct thread *holder = &wait->lock.holder;

	if (!wait->lock.has_holder && !wait->lock.handed_over)
		return;
	wait->ongoing = false;
	wait->by = NO_CULPRIT;
	if (!wait->lock.has_holder)
		return;
	wait->by = (struct culprit){ CULPRIT_TASK, holder->pid, holder->tid };
	memcpy(wait->by.name, holder->comm, COMM_SIZE);
}

uint64_t wait_lock_key(const struct wait_lock *lock)
{
	return !lock->kind ? 0
			   : (lock->address ? lock->address : text_hash(lock->name)) * LOCK_KINDS +
				     (uint64_t)lock->kind;
}

struct brief culprit_interrupt(const struct culprit *culprit)
{
	const char *name = culprit->name;
	struct brief brief = { "" };

	text_append(brief.s, sizeof(brief.s), "%s%s",
		    !strcmp(name, "timer")     ? "a "
		    : !strcmp(name, "IPI")     ? "an "
		    : strstr(name, " softirq") ? ""
					       : "irq ",
		    name);
	return brief;
}

/* A thread keeps its row when it takes another name. */
static uint64_t name_in_key(const struct thread *thread)
{
	return thread->tid == NONE ? text_hash(thread->comm) : 0;
}

static uint64_t holder_in_key(const struct wait_lock *lock)
{
	return lock->has_holder ? key_pair(lock->holder.pid, lock->holder.tid) * 31 +
					  name_in_key(&lock->holder)
				: lock->handed_over;
}

static struct row_key key_of(const struct wait *wait)
{
	return ROW_KEY("waits", key_pair(wait->thread.pid, wait->thread.tid),
		       name_in_key(&wait->thread) * 31 + wait_lock_key(&wait->lock),
		       key_pair(wait->state * 4 + wait->joins * 2 + wait->ongoing,
				wait->kind * 8 + wait->by.kind),
		       (text_hash(wait->on) * 31 + text_hash(wait->cgroup)) * 31 +
			       text_hash(wait->file),
		       key_pair(wait->by.pid, wait->by.tid),
		       text_hash(wait->by.name) * 31 + holder_in_key(&wait->lock));
}

void waits_count(struct frame_sum *sum, const struct wait *wait)
{
	bool is_new;
	struct wait *row = sum_row(sum, &sum->frame.waits.rows, key_of(wait), &is_new);
	struct wait before = *row;

	*row = *wait;
	row->on = sum_text(sum, before.on, wait->on);
	row->cgroup = sum_text(sum, before.cgroup, wait->cgroup);
	row->lock.name = sum_text(sum, before.lock.name, wait->lock.name);
	row->lock.deadlocked |= before.lock.deadlocked;
	row->file = sum_text(sum, before.file, wait->file);
	row->function = NULL;
	row->disk = wait->disk ? sum_text(sum, before.disk, wait->disk) : before.disk;
	row->peer = wait->peer.known ? wait->peer : before.peer;
	/* A rival stays until a part that outweighs all before it has another, or none. */
	if (wait->ns > before.ns ||
	    (wait->rival.known && !before.rival.known && wait->ns > before.ns / 8))
		row->rival.path = sum_text(sum, before.rival.path, wait->rival.path);
	else
		row->rival = before.rival;
	/* The holder's place is that of the heavier part. */
	if (before.lock.place.stack.n && (!wait->lock.place.stack.n || wait->ns <= before.ns))
		row->lock.place = before.lock.place;
	else
		row->lock.place = place_copy(&wait->lock.place, &sum->arena);
	row->count += before.count;
	row->ns += before.ns;
	row->earlier_ns += before.earlier_ns;
	row->max_ns = MAX(row->max_ns, before.max_ns);
}

void waits_count_wall(struct frame_sum *sum, const struct wall *wall)
{
	struct row_key key = ROW_KEY("walls", key_pair(wall->thread.pid, wall->thread.tid),
				     name_in_key(&wall->thread));
	bool is_new;
	struct wall *row = sum_row(sum, &sum->frame.waits.walls, key, &is_new);

	row->thread = wall->thread;
	for (int state = 0; state < STATE_COUNT; state++)
		row->ns[state] += wall->ns[state];
}

void waits_count_runnable(struct frame_sum *sum, struct runnable_wait longest)
{
	if (longest.ns > sum->frame.waits.longest_runnable.ns)
		sum->frame.waits.longest_runnable = longest;
}

static void take_over(struct frame_sum *sum, struct wait *ended, const struct wait *sought)
{
	struct wait *ongoing =
		ended->earlier_ns ? sum_find(sum, &sum->frame.waits.rows, key_of(sought)) : NULL;

	if (!ongoing)
		return;

	uint64_t moved = MIN(ongoing->ns, ended->earlier_ns);

	/* The stack of a process's main thread says nothing of the thread that had the lock. */
	if (ongoing->lock.place.stack.n && sought->lock.holder.tid == ended->lock.holder.tid &&
	    (moved > ended->ns || !ended->lock.place.stack.n))
		ended->lock.place = ongoing->lock.place;
	ended->lock.deadlocked |= moved && ongoing->lock.deadlocked;
	ongoing->ns -= moved;
	ongoing->max_ns = ongoing->ns ? ongoing->max_ns : 0;
	ended->ns += moved;
	ended->earlier_ns -= moved;
}

/*
 * Now that a long wait has ended, its time in the earlier frames has a culprit too. Those may not
 * have known its file, the holder of its lock, or that it was a lock at all.
 */
static struct wait take_over_ongoing(struct frame_sum *sum, struct wait ended)
{
	struct wait sought = ended;

	sought.ongoing = true;
	sought.joins = false;
	sought.by = NO_CULPRIT;
	take_over(sum, &ended, &sought);
	sought.file = NULL;
	if (ended.file)
		take_over(sum, &ended, &sought);
	if (!ended.lock.kind)
		return ended;
	/* A file's lock names only a process, until its release shows the thread. */
	if (ended.lock.kind == LOCK_FILE && ended.lock.has_holder) {
		sought.lock.holder.tid = ended.lock.holder.pid;
		take_over(sum, &ended, &sought);
		sought.lock.holder = ended.lock.holder;
	}
	sought.lock.has_holder = sought.lock.handed_over = false;
	take_over(sum, &ended, &sought);
	sought.lock.kind = LOCK_NONE;
	take_over(sum, &ended, &sought);
	return ended;
}

/* The delays of two subjects have no sum. */
static void merge_delays(struct frame_sum *sum, struct wake_delays *total,
			 const struct wake_delays *part)
{
	if (!part->known)
		return;
	if (!total->known || !subject_equal(total->subject, part->subject))
		*total = (struct wake_delays){ .known = true, .subject = part->subject };
	if (part->ns.max >= total->ns.max && (part->ns.count || !total->ns.count)) {
		total->worst = part->worst;
		total->worst_end_ns = part->worst_end_ns;
	}
	hist_merge(&total->ns, &part->ns, &sum->arena);
}

/* The ongoing waits come last, as they began after those of their threads that have ended. */
static void merge(struct frame_sum *sum, const struct frame *frame)
{
	const struct waits *part = &frame->waits;
	struct waits *total = &sum->frame.waits;

	if (!part->known)
		return;
	total->known = true;
	total->narrowed = part->narrowed;
	total->rest_ns += part->rest_ns;
	sum_expect(sum, &total->rows, part->rows.n);
	list_each(wait, &part->rows) {
		if (wait->ongoing)
			continue;

		struct wait whole = take_over_ongoing(sum, *wait);

		waits_count(sum, &whole);
	}
	list_each(wait, &part->rows)
		if (wait->ongoing && wait->ns)
			waits_count(sum, wait);
	list_each(wall, &part->walls)
		waits_count_wall(sum, wall);
	merge_delays(sum, &total->delays, &part->delays);
	merge_delays(sum, &total->subject_delays, &part->subject_delays);
	waits_count_runnable(sum, part->longest_runnable);
}

static int longest_first(const void *left, const void *right)
{
	const struct wait *a = left, *b = right;

	return a->ns != b->ns ? COMPARE(b->ns, a->ns) : COMPARE(a->thread.tid, b->thread.tid);
}

/* A thread that only sleeps has the most time, and the least to say. */
static int busiest_first(const void *left, const void *right)
{
	const struct wall *a = left, *b = right;
	uint64_t first = a->ns[STATE_RUNNING] + a->ns[STATE_RUNNABLE] + a->ns[STATE_THROTTLED];
	uint64_t second = b->ns[STATE_RUNNING] + b->ns[STATE_RUNNABLE] + b->ns[STATE_THROTTLED];

	return first != second ? COMPARE(second, first) : COMPARE(a->thread.tid, b->thread.tid);
}

/* What a row can give up, from the least loss to the greatest. */
enum { SHED_CULPRIT, SHED_THREAD, SHED_PROCESS, SHED_ALL };

static void shed_ids(struct thread *thread, int what)
{
	thread->tid = what >= SHED_THREAD ? NONE : thread->tid;
	thread->pid = what >= SHED_PROCESS ? NONE : thread->pid;
}

/* All but the heaviest half of `most` give up one thing, and then some of them are the same. */
static void shed(struct waits *waits, size_t most, int what)
{
	list_sort(&waits->rows, longest_first);
	list_sort(&waits->walls, busiest_first);
	for (size_t i = most / 2; waits->rows.n > most && i < waits->rows.n; i++) {
		struct wait *wait = &waits->rows.v[i];

		shed_ids(&wait->thread, what);
		wait->file = NULL;
		wait->peer.known = false;
		if (wait->by.kind == CULPRIT_TASK)
			wait->by.pid = wait->by.tid = NONE;
		if (wait->lock.has_holder)
			wait->lock.holder.pid = wait->lock.holder.tid = NONE;
		waits->rest_ns += what == SHED_ALL ? wait->ns : 0;
	}
	if (what == SHED_ALL && waits->rows.n > most)
		waits->rows.n = most / 2;
	for (size_t i = most / 2; waits->walls.n > most && i < waits->walls.n; i++) {
		struct thread *thread = &waits->walls.v[i].thread;

		shed_ids(thread, what);
		if (what == SHED_ALL)
			*thread = (struct thread){ NONE, NONE };
	}
}

bool waits_fit(struct frame_sum *sum, size_t most)
{
	struct waits *waits = &sum->frame.waits;
	int what = 0;

	for (; what <= SHED_ALL && MAX(waits->rows.n, waits->walls.n) > most; what++) {
		struct frame_sum fewer = { 0 };

		shed(waits, most, what);
		merge(&fewer, &sum->frame);
		*waits = waits_copy(&fewer.frame.waits, &sum->arena);
		arena_free(&fewer.arena);
		map_clear(&fewer.places);
	}
	return what;
}

static bool thin(struct frame_sum *sum, const struct thinning *thinning)
{
	return waits_fit(sum, SUM_WAITS_MAX);
}

struct waits waits_copy(const struct waits *waits, struct arena *arena)
{
	struct waits copy = *waits;

	list_detach(arena, &copy.rows);
	list_detach(arena, &copy.walls);
	list_detach(arena, &copy.delays.ns.buckets);
	list_detach(arena, &copy.subject_delays.ns.buckets);
	list_keep(wait, &copy.rows, wait->ns || wait->count);
	list_each(wait, &copy.rows)
		*wait = wait_copy(wait, arena);
	list_sort(&copy.rows, longest_first);
	list_sort(&copy.walls, busiest_first);
	return copy;
}

bool lock_name_is_address(const char *name)
{
	return !strncmp(name, "0x", 2);
}

/*
 * A lock can get its name frames after its first waits, whose rows may not come again. The first
 * pass finds each lock's best name, and the second gives it to the rows that came before that.
 */
static void share_lock_names(wait_list *rows)
{
	struct map names = MAP_OF(uint64_t[2], const char *);

	for (int pass = 0; pass < 2; pass++) {
		list_each(wait, rows) {
			const char *own = wait->lock.name;

			if (!wait->lock.address || !own || wait->thread.pid == NONE)
				continue;

			const char **best =
				map_get(&names, (uint64_t[2]){ (uint64_t)wait->thread.pid,
							       wait_lock_key(&wait->lock) });

			if (!*best || (lock_name_is_address(*best) &&
				       (!lock_name_is_address(own) || strlen(own) > strlen(*best))))
				*best = own;
			if (lock_name_is_address(own))
				wait->lock.name = *best;
		}
	}
	map_clear(&names);
}

static void finish(const struct frame_sum *sum, const struct frame *latest, struct frame *result,
		   struct arena *arena)
{
	result->waits = waits_copy(&result->waits, arena);
	share_lock_names(&result->waits.rows);
}

const struct section waits_section = { .merge = merge, .thin = thin, .finish = finish };
