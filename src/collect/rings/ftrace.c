#include "collect/rings/ftrace.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "collect/bpf/kernel.h"

#include "bpf/rings/rings.h"

#include "rings.skel.h"

#define INSTANCES_MAX 256
#define WALKS_MAX 8 /* of the list of instances, while some are being removed from it */
#define BLOCK_HEADER_BYTES 16

bool ftrace_find(struct rings_bpf *programs, int tracefs)
{
	int fd = openat(tracefs, "tracing_on", O_PATH | O_CLOEXEC);

	if (fd < 0)
		return false;
	loader_run(programs->progs.trace_find_main, (uint64_t)fd, 0);
	close(fd);
	return programs->bss->main_instance;
}

/* NULL if the instance has been removed. */
static const struct trace_reading *read_part(struct rings_bpf *programs, uint64_t instance, int cpu)
{
	const struct trace_reading *part = &programs->bss->traced;

	return loader_run(programs->progs.trace_read, instance, (uint64_t)cpu) && part->listed
		       ? part
		       : NULL;
}

/* The main buffer is the oldest, so the list's own head comes after it. False if it changed. */
static bool list_instances(struct rings_bpf *programs, count_list *instances)
{
	uint64_t instance = programs->bss->main_instance, head = 0;

	for (instances->n = 0; instance != head && instances->n < INSTANCES_MAX;) {
		const struct trace_reading *part = read_part(programs, instance, 0);

		if (!part)
			return false;
		*list_add(NULL, instances) = instance;
		head = head ? head : part->older;
		instance = part->newer;
	}
	return true;
}

static void note_part(const struct trace_reading *part, bool is_main, int cpu,
		      struct ring_tracker *tracker)
{
	uint64_t block =
		((uint64_t)sysconf(_SC_PAGESIZE) << part->block_order) - BLOCK_HEADER_BYTES;
	char id[sizeof(part->name) + 8];

	snprintf(id, sizeof(id), "ftrace:%s", is_main ? "" : part->name);
	tracker_note(
		tracker,
		&(struct ring_reading){
			.kind = RING_FTRACE,
			.pid = NONE,
			.id = id,
			.name = is_main ? "main" : part->name,
			.mode = part->overwrites ? "overwrites the oldest" : "drops the newest",
			.part = (uint64_t)cpu,
			.cpu = cpu,
			.size = part->blocks * block / 1024 * 1024, /* as buffer_size_kb has it */
			.used = part->unread_bytes,
			.counters = { .produced = part->written + part->dropped,
				      .delivered = part->read,
				      .dropped = part->dropped,
				      .overwritten = part->overrun,
				      .bytes = UNKNOWN } });
}

void ftrace_scan(struct rings_bpf *programs, const struct cpuset *cpus,
		 struct ring_tracker *tracker)
{
	count_list instances = { 0 };

	for (int walks = 0; walks < WALKS_MAX && !list_instances(programs, &instances);)
		walks++;
	list_each(instance, &instances) {
		cpuset_each(cpu, cpus) {
			const struct trace_reading *part = read_part(programs, *instance, cpu);

			if (part && part->blocks)
				note_part(part, instance == instances.v, cpu, tracker);
		}
	}
	free(instances.v);
}
