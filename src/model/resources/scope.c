#include "model/resources/scope.h"

#include "base/text.h"

struct sieve {
	const struct process_scope *scope;
	/* Whether the filter keeps any task: by pid, and by the hash of a name. */
	struct map passes;
};

bool scope_has_all(const struct process_scope *scope)
{
	return !subject_is_tasks(scope->subject) && !scope->only_followed &&
	       !(scope->filter && filter_is_set(scope->filter)) && !(scope->text && *scope->text);
}

static struct sieve sieve_for(const struct process_scope *scope, const struct frame *frame)
{
	struct sieve sieve = { scope, MAP_OF(uint64_t, bool) };

	if (!scope->filter || !filter_is_set(scope->filter))
		return sieve;
	list_each(task, &frame->tasks) {
		uint64_t key = task_pid(task) == NONE ? text_hash(task->process)
						      : (uint64_t)task_pid(task);

		*(bool *)map_get(&sieve.passes, &key) |= filter_keeps(scope->filter, task);
	}
	return sieve;
}

/* A process that was short-lived has no row of its own, and one that is gone or asleep has none. */
static bool passes_filter(const struct sieve *sieve, const struct process *process)
{
	const struct task_filter *filter = sieve->scope->filter;

	if (!filter || !filter_is_set(filter))
		return true;

	const bool *own = map_find(&sieve->passes, &(uint64_t){ (uint64_t)process->pid });
	const bool *by_name = map_find(&sieve->passes, &(uint64_t){ text_hash(process->comm) });
	bool is_named = false;

	list_each(pid, &filter->pids)
		is_named |= *pid == process->pid;
	if (own || (filter->pids.n && !filter->children))
		return own ? *own : is_named;
	return by_name ? *by_name : process->followed;
}

static bool has_text(const char *text, const char *part)
{
	return text && strcasestr(text, part);
}

static bool keeps(const struct sieve *sieve, const struct process *process, const char *first,
		  const char *second)
{
	const struct process_scope *scope = sieve->scope;

	if (scope->only_followed && !process->followed)
		return false;
	if (scope->subject.pid != NONE)
		return process->pid == scope->subject.pid;
	if (scope->members)
		return members_have(scope->members, process->pid, process->comm);
	return passes_filter(sieve, process) &&
	       (!scope->text || has_text(process->comm, scope->text) ||
		has_text(first, scope->text) || has_text(second, scope->text));
}

static void narrow_traffic(const struct sieve *sieve, struct frame *frame, struct arena *arena)
{
	file_io_list files = { 0 };
	connection_list connections = { 0 };

	list_each(file, &frame->disk_io.files)
		if (keeps(sieve, &file->process, file->path, file->disk))
			*list_add(arena, &files) = *file;
		else
			frame->disk_io.rest.all += file_io_bytes(file);
	list_each(connection, &frame->network.connections)
		if (keeps(sieve, &connection->process, connection->local, connection->remote))
			*list_add(arena, &connections) = *connection;
		else
			frame->network.rest.all += connection_bytes(connection);
	frame->disk_io.files = files;
	frame->network.connections = connections;
	list_detach(arena, &frame->network.listeners);
	list_keep(each, &frame->network.listeners, keeps(sieve, &each->process, each->local, NULL));
}

void scope_narrow(const struct process_scope *scope, struct frame *frame, struct arena *arena)
{
	struct memory_use *use = &frame->memory_use;

	if (scope_has_all(scope) || !(frame->disk_io.known || frame->network.known || use->known))
		return;

	struct sieve sieve = sieve_for(scope, frame);

	narrow_traffic(&sieve, frame, arena);
	list_detach(arena, &use->growers);
	list_keep(each, &use->growers, keeps(&sieve, &each->process, NULL, NULL));
	list_detach(arena, &use->stalls);
	list_keep(each, &use->stalls, keeps(&sieve, &each->process, each->cgroup, NULL));
	list_detach(arena, &use->kills);
	list_keep(each, &use->kills, keeps(&sieve, &each->process, each->cgroup, NULL));
	map_clear(&sieve.passes);
}
