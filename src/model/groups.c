#include "model/groups.h"

#include "base/text.h"

const char *const group_kind_names[GROUP_KINDS + 1] = {
	[GROUP_NONE] = "none",
	[GROUP_NAME] = "name",
	[GROUP_USER] = "user",
	[GROUP_CGROUP] = "cgroup",
	[GROUP_CGROUP_BRANCH] = "cgroup_branch",
	[GROUP_BRANCH] = "branch",
};

enum { SEEN_INSIDE = 1, SEEN_OUTSIDE = 2, SEEN_ON_BOTH_SIDES = 3 };

struct membership {
	bool belongs, ended;
};

struct map parents_of(const struct frame *frame)
{
	struct map parents = MAP_OF(int, int);

	list_each(task, &frame->tasks)
		if (task->pid != NONE)
			*(int *)map_get(&parents, &task->pid) = task->ppid;
	return parents;
}

int parents_above(const struct map *parents, const struct task *task)
{
	return task->ancestor <= 0 || map_find(parents, &task->ppid) ? task->ppid : task->ancestor;
}

int parents_next(const struct map *parents, int pid)
{
	const int *parent = map_find(parents, &pid);

	return parent ? *parent : NONE;
}

struct task_group group_make(int kind, uint64_t id, const char *name)
{
	struct task_group group = { .kind = kind, .id = id };
	size_t length = strlen(name);

	if (length < sizeof(group.name))
		text_copy(group.name, sizeof(group.name), name);
	else
		text_append(group.name, sizeof(group.name), "...%s",
			    name + length - (sizeof(group.name) - sizeof("...")));
	return group;
}

/* The kernel cuts a name in mid-character, and JSON does not keep such bytes. */
static uint64_t name_hash(const char *comm)
{
	char repaired[3 * COMM_SIZE];

	return text_hash(text_repair(repaired, comm));
}

uint64_t group_id_of_task(int kind, const struct task *task)
{
	return kind == GROUP_USER   ? (uint64_t)task->uid
	       : kind == GROUP_NAME ? name_hash(task->process)
				    : text_hash(task->cgroup);
}

struct task_group group_of_task(int kind, const struct task *task)
{
	const char *name = kind == GROUP_NAME	? task->process
			   : kind == GROUP_USER ? task->user
						: task->cgroup;
	struct brief uid = brief_id(task->uid);

	if (!name)
		name = kind == GROUP_USER && task->uid != NONE ? uid.s : "(not known)";
	return group_make(kind, group_id_of_task(kind, task), name);
}

/* A hash cannot be held against the start of a path, so each cgroup on the way down is hashed. */
static bool is_below_cgroup(const char *path, uint64_t top)
{
	if (!path || top == text_hash("/"))
		return top == text_hash(path ? "/" : NULL);
	for (size_t end = 0; path[end];) {
		end += 1 + strcspn(path + end + 1, "/");
		if (text_hash_start(path, end) == top)
			return true;
	}
	return false;
}

static bool is_below_process(const struct map *parents, const struct task *task, uint64_t top)
{
	int pid = task->pid != NONE ? task->pid : parents_above(parents, task);

	for (int depth = 0; pid != NONE && depth <= TREE_DEPTH_MAX; depth++) {
		if ((uint64_t)pid == top)
			return true;
		pid = parents_next(parents, pid);
	}
	return false;
}

bool group_has_task(const struct task_group *group, const struct map *parents,
		    const struct task *task)
{
	switch (group->kind) {
	case GROUP_NONE:
		return false;
	case GROUP_BRANCH:
		return is_below_process(parents, task, group->id);
	case GROUP_CGROUP_BRANCH:
		return is_below_cgroup(task->cgroup, group->id);
	default:
		return group_id_of_task(group->kind, task) == group->id;
	}
}

static struct map parents_for(const struct task_group *group, const struct frame *frame)
{
	return group->kind == GROUP_BRANCH ? parents_of(frame) : MAP_OF(int, int);
}

bool subject_sum(struct subject subject, const struct frame *frame, struct task *sum)
{
	struct map parents = parents_for(&subject.group, frame);
	bool found = false;

	list_each(task, &frame->tasks) {
		if (!subject_has_task(subject, task) &&
		    !group_has_task(&subject.group, &parents, task))
			continue;
		if (found)
			task_add(sum, task);
		else
			*sum = *task;
		found = true;
		if (subject.group.kind)
			text_copy(sum->comm, COMM_SIZE, subject.group.name);
		else if (subject.tid == NONE && task->pid != NONE)
			memcpy(sum->comm, task->process, COMM_SIZE);
	}
	map_clear(&parents);
	return found;
}

static void note_name(struct members *members, const char *comm, bool belongs)
{
	unsigned *seen = map_get(&members->names, &(uint64_t){ name_hash(comm) });

	*seen |= belongs ? SEEN_INSIDE : SEEN_OUTSIDE;
	if (*seen == SEEN_ON_BOTH_SIDES)
		memcpy(members->shared_name, comm, COMM_SIZE);
}

void members_add(struct members *members, const struct task_group *group,
		 const struct task_filter *filter, const struct frame *frame)
{
	struct map parents = parents_for(group, frame), told = MAP_OF(int, bool);

	if (!members->processes.key_size)
		*members = (struct members){ MAP_OF(int, struct membership),
					     MAP_OF(uint64_t, unsigned) };
	list_each(task, &frame->tasks) {
		bool belongs = group_has_task(group, &parents, task);

		if (task->pid == NONE) {
			if (!task->threads && filter_keeps(filter, task))
				note_name(members, task->comm, belongs);
			else if (belongs) /* of a process that may have no row */
				note_name(members, task->comm, true);
			continue;
		}

		struct membership *process = map_get(&members->processes, &task->pid);
		bool *is_told = map_get(&told, &task->pid);

		/* The threads of one process can be in several cgroups, and then any will do. */
		process->belongs = belongs || (*is_told && process->belongs);
		process->ended = task_has_ended(task) &&
				 (*is_told ? process->ended : task->tid == task->pid);
		*is_told = true;
	}
	map_clear(&told);
	map_clear(&parents);
}

static bool lives_on(void *nothing, void *value)
{
	const struct membership *process = value;

	return process->belongs && !process->ended;
}

void members_age(struct members *members)
{
	map_keep(&members->processes, lives_on, NULL);
	map_clear(&members->names);
	members->shared_name[0] = 0;
}

static unsigned sides_of(const struct members *members, int pid, const char *comm)
{
	const struct membership *process = map_find(&members->processes, &pid);
	const unsigned *seen =
		process ? NULL : map_find(&members->names, &(uint64_t){ name_hash(comm) });

	return seen ? *seen : process && process->belongs ? SEEN_INSIDE : SEEN_OUTSIDE;
}

bool members_have(const struct members *members, int pid, const char *comm)
{
	return sides_of(members, pid, comm) == SEEN_INSIDE;
}

bool members_doubt(const struct members *members, int pid, const char *comm)
{
	return sides_of(members, pid, comm) == SEEN_ON_BOTH_SIDES;
}

void members_free(struct members *members)
{
	map_clear(&members->processes);
	map_clear(&members->names);
	members->shared_name[0] = 0;
}
