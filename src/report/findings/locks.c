#include "report/findings/locks.h"

#define CYCLE_NAMED 4

struct line lock_in_words(const struct wait_lock *lock)
{
	struct line line = { "" };

	say(line, "%s%s",
	    lock->kind == LOCK_GIL	       ? "the "
	    : lock->kind == LOCK_FILE	       ? "the lock of "
	    : lock_name_is_address(lock->name) ? "the lock "
					       : "",
	    lock->name);
	return line;
}

struct line lock_holder_in_words(const struct wait *wait, int tid)
{
	const struct wait_lock *lock = &wait->lock;
	struct line line = { "" };

	if (lock->has_holder && lock->place.function)
		say(line, "held by %s in %s%s%s", task_in_words(lock->holder.comm, tid).s,
		    lock->place.caller ? lock->place.caller : "", lock->place.caller ? " > " : "",
		    lock->place.function);
	else if (lock->has_holder)
		say(line, "held by %s", task_in_words(lock->holder.comm, tid).s);
	else if (lock->handed_over)
		say(line, "being handed to a woken waiter");
	else if (wait->by.kind == CULPRIT_UNKNOWN)
		say(line, "holder not known");
	else
		say(line, "holder not known; woken by %s",
		    wait->by.kind == CULPRIT_TASK ? task_in_words(wait->by.name, tid).s
						  : culprit_interrupt(&wait->by).s);
	return line;
}

const char *lock_deadlock_in_words(const struct wait_picture *picture, struct arena *arena)
{
	const char *text = "Deadlock";
	int named = 0;

	list_each(group, &picture->groups) {
		const struct wait *wait = &group->sum;

		if (!wait->lock.deadlocked)
			continue;
		if (named == CYCLE_NAMED)
			return arena_printf(arena, "%s; and more", text);
		text = arena_printf(
			arena, "%s%s %s waits for %s, %s", text, named++ ? ";" : ":",
			task_in_words(wait->thread.comm,
				      group->several_threads ? NONE : wait->thread.tid)
				.s,
			lock_in_words(&wait->lock).s,
			lock_holder_in_words(wait, group->several_culprits ? NONE : wait->by.tid)
				.s);
	}
	return text;
}

const char *place_in_words(const struct place *place, struct arena *arena)
{
	size_t depth = place->stack.n;
	char text[2048] = "";

	for (size_t i = 0; place->function && i < place->stack.n; i++)
		if (!strcmp(place->stack.v[i], place->function))
			depth = MIN(i + 2, place->stack.n);
	/* Of a deep one, the inner end says most. */
	for (size_t first = depth - MIN(depth, 12), i = first; i < depth; i++)
		text_append(text, sizeof(text), "%s%.150s",
			    i > first ? " > "
			    : first   ? "... > "
				      : "",
			    place->stack.v[i]);
	return arena_strdup(arena, text);
}
