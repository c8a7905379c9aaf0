#include "collect/tasks/known.h"

#include <bpf/bpf.h>

#include "samples.skel.h"

struct known_task *known_remember(struct map *known, const struct task_key *key, const void *row)
{
	struct known_task *task = map_get(known, key);

	*task = (struct known_task){ .key = *key };
	memcpy(task->row, row, sizeof(task->row));
	return task;
}

bool known_has(const struct map *known, int id)
{
	size_t cursor = 0;

	for (const struct known_task *task; (task = map_next(known, &cursor));) {
		const struct task_row *row = (const void *)task->row;

		if (row->pid == id || row->tid == id)
			return true;
	}
	return false;
}

/* Visits a struct described_task for each thread of that id. Returns whether there was any. */
static bool describe(struct kernel *kernel, int id, record_visitor *visit, void *context)
{
	kernel->samples->bss->wanted_pid = id;
	return loader_iterate(kernel->samples->progs.ask_tasks, 0, sizeof(struct described_task),
			      visit, context);
}

static void remember(void *known, const void *record)
{
	const struct described_task *task = record;

	known_remember(known, &task->key, task->row);
}

bool known_find(struct map *known, struct kernel *kernel, int id)
{
	return describe(kernel, id, remember, known);
}

static void tag(void *tagged, const void *record)
{
	const struct described_task *task = record;

	bpf_map_update_elem(bpf_map__fd(tagged), &task->address, &(uint64_t){ 1 }, BPF_ANY);
}

bool known_tag(struct kernel *kernel, int pid)
{
	return describe(kernel, pid, tag, kernel->samples->maps.tagged);
}
