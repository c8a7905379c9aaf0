#include "model/filter.h"

const char *filter_plain_cgroup(const char *path, struct arena *arena)
{
	static const char mount[] = "/sys/fs/cgroup";

	path += strncmp(path, mount, strlen(mount)) ? 0 : strlen(mount);

	char *plain = arena_printf(arena, "/%s", path + strspn(path, "/"));

	for (size_t end = strlen(plain); end > 1 && plain[end - 1] == '/';)
		plain[--end] = 0;
	return plain;
}

bool filter_is_set(const struct task_filter *filter)
{
	return filter->pids.n || filter->uid != NONE || filter->user[0] || filter->cgroup;
}

bool filter_keeps(const struct task_filter *filter, const struct task *task)
{
	bool named = !filter->pids.n || (filter->children && task->descendant);

	list_each(pid, &filter->pids)
		named |= task->tid == *pid ||
			 subject_has_task((struct subject){ *pid, NONE, NONE }, task);
	return named && (filter->uid == NONE || task->uid == filter->uid) &&
	       (!filter->user[0] || (task->user && !strcmp(task->user, filter->user))) &&
	       (!filter->cgroup || cgroup_is_within(task->cgroup, filter->cgroup));
}
