#include "collect/tasks/task_names.h"

#include <limits.h>

#include "base/clock.h"
#include "base/text.h"
#include "collect/tasks/lookup.h"

#define LOOKUP_WAIT_NS (100 * NS_PER_MS)
#define REMOVED_DEPTH_MAX 32

struct removal {
	struct removed_cgroup cgroup;
	uint64_t number;
};

/* A cgroup as those that have been removed, the innermost first, below one that still exists. */
struct lineage {
	const struct removed_cgroup *removed[REMOVED_DEPTH_MAX];
	int depth;
	uint64_t living;
};

void task_names_init(struct task_names *names, const char *cgroup)
{
	*names = (struct task_names){ .lookup = lookup_new(),
				      .cgroup = cgroup,
				      .removed = MAP_OF(uint64_t, struct removal) };
}

void task_names_free(struct task_names *names)
{
	lookup_free(names->lookup);
	lookup_free(names->cmdlines);
	map_clear(&names->removed);
}

static bool is_recent(void *names, void *removal)
{
	return ((struct removal *)removal)->number + REMOVED_CGROUPS >=
	       ((struct task_names *)names)->removals;
}

/* Returns whether there were any. */
static bool take_removals(struct task_names *names, const struct kernel *kernel)
{
	uint64_t total = __atomic_load_n(&kernel->control->cgroups_removed, __ATOMIC_SEQ_CST);
	/* The oldest of the kernel's notes is the one that it may be writing over. */
	uint64_t first = MAX(names->removals, total - MIN(total, REMOVED_CGROUPS - 1));

	for (uint64_t number = first; number < total; number++) {
		struct removal removal = { kernel->removed_cgroups[number % REMOVED_CGROUPS],
					   number };

		*(struct removal *)map_get(&names->removed, &removal.cgroup.id) = removal;
	}
	names->removals = total;
	if (names->removed.count > (size_t)2 * REMOVED_CGROUPS)
		map_keep(&names->removed, is_recent, names);
	return first < total;
}

static struct lineage lineage_of(const struct task_names *names, uint64_t id)
{
	struct lineage lineage = { .living = id };

	for (const struct removal *removal;
	     lineage.depth < REMOVED_DEPTH_MAX &&
	     (removal = map_find(&names->removed, &lineage.living));) {
		lineage.removed[lineage.depth++] = &removal->cgroup;
		lineage.living = removal->cgroup.parent_id;
	}
	return lineage;
}

/*
 * One that has been removed is named by its nearest living ancestor and the names that the kernel
 * noted.
 */
static const char *name_cgroup(struct task_names *names, const struct unnamed_task *row,
			       struct arena *arena)
{
	const char *known = lookup_name(names->lookup, LOOKUP_CGROUP, row->cgroup, arena);
	struct lineage lineage = lineage_of(names, row->cgroup);
	char path[PATH_MAX];

	if (known)
		return known;
	known = lookup_name(names->lookup, LOOKUP_CGROUP, lineage.living, arena);
	if (!known && !row->in_cgroup)
		return NULL;

	const char *top = known ? known : names->cgroup;

	text_copy(path, sizeof(path), strcmp(top, "/") ? top : "");
	if (!known)
		text_append(path, sizeof(path), "/(removed)");
	while (known && lineage.depth--)
		text_append(path, sizeof(path), "/%.255s", lineage.removed[lineage.depth]->name);
	return arena_strdup(arena, path);
}

/* The name keeps an exited process from getting the line of the last one that had its pid. */
static uint64_t cmdline_id(const struct task *task)
{
	return text_hash(task->process) << 32 | (uint32_t)task->pid;
}

static void ask(struct task_names *names, const struct unnamed_task *row)
{
	const struct task *task = row->task;

	lookup_ask(names->lookup, LOOKUP_USER, (uint64_t)task->uid, NONE);
	lookup_ask(names->lookup, LOOKUP_CGROUP, lineage_of(names, row->cgroup).living,
		   task->tid != NONE ? task->tid : task->ppid);
}

/* A thread of their own: another process's lock must not hold up the names of users. */
static void read_cmdlines(struct task_names *names, const struct unnamed_task *rows, size_t count,
			  uint64_t deadline)
{
	for (const struct unnamed_task *row = rows; row < rows + count; row++) {
		if (!row->wants_cmdline)
			continue;
		names->cmdlines = names->cmdlines ? names->cmdlines : lookup_new();
		/* A process changes its command line only by running. */
		if (!row->task->asleep ||
		    !lookup_was_asked(names->cmdlines, LOOKUP_CMDLINE, cmdline_id(row->task)))
			lookup_ask(names->cmdlines, LOOKUP_CMDLINE, cmdline_id(row->task),
				   row->task->pid);
	}
	if (names->cmdlines)
		lookup_wait(names->cmdlines, deadline);
}

/* The sleeping threads of a process come in a row, and by the thousand. */
static bool is_like_last(const struct unnamed_task *row, const struct unnamed_task *first)
{
	return row > first && row->task->asleep && row->task->uid == row[-1].task->uid &&
	       row->cgroup == row[-1].cgroup;
}

void task_names_fill(struct task_names *names, const struct unnamed_task *rows, size_t count,
		     struct reading *reading)
{
	uint64_t deadline = clock_now() + LOOKUP_WAIT_NS;
	struct arena *arena = reading->arena;

	take_removals(names, reading->kernel);
	/* A second round is for a cgroup that was removed during the first. */
	for (int round = 0; round < 2 && (!round || take_removals(names, reading->kernel));
	     round++) {
		for (const struct unnamed_task *row = rows; row < rows + count; row++)
			if (!is_like_last(row, rows))
				ask(names, row);
		lookup_wait(names->lookup, deadline);
	}
	read_cmdlines(names, rows, count, deadline);
	for (const struct unnamed_task *row = rows; row < rows + count; row++) {
		struct task *task = row->task;

		if (is_like_last(row, rows)) {
			task->user = row[-1].task->user;
			task->cgroup = row[-1].task->cgroup;
		} else {
			task->user =
				lookup_name(names->lookup, LOOKUP_USER, (uint64_t)task->uid, arena);
			task->cgroup = name_cgroup(names, row, arena);
		}
		if (row->wants_cmdline)
			task->cmdline = lookup_name(names->cmdlines, LOOKUP_CMDLINE,
						    cmdline_id(task), arena);
	}
}

const char *task_names_user(struct task_names *names, int64_t uid, struct arena *arena)
{
	lookup_ask(names->lookup, LOOKUP_USER, (uint64_t)uid, NONE);
	return lookup_name(names->lookup, LOOKUP_USER, (uint64_t)uid, arena);
}
