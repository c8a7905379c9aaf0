#include "collect/spans/counters.h"

#include <errno.h>
#include <linux/bpf.h>
#include <linux/perf_event.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/parse.h"
#include "base/text.h"
#include "collect/bpf/access.h"

/* In the order of their configs: the hardware events, then the software ones. */
#define HARDWARE 6
#define COUNTABLE (HARDWARE + 9)

static const char *const event_names[] = {
	"cycles",	"instructions",	    "cache-references", "cache-misses",
	"branches",	"branch-misses",    "cpu-clock",	"task-clock",
	"page-faults",	"context-switches", "cpu-migrations",	"minor-faults",
	"major-faults", "alignment-faults", "emulation-faults", "dummy",
	"bpf-output",
};

const char *counters_name(uint32_t type, uint64_t config)
{
	if (type == PERF_TYPE_HARDWARE && config < HARDWARE)
		return event_names[config];
	return type == PERF_TYPE_SOFTWARE && config < COUNT_OF(event_names) - HARDWARE
		       ? event_names[HARDWARE + config]
		       : NULL;
}

static int open_counter(int which, int cpu, bool pinned)
{
	struct perf_event_attr attr = {
		.size = sizeof(attr),
		.pinned = pinned,
		.type = which < HARDWARE ? PERF_TYPE_HARDWARE : PERF_TYPE_SOFTWARE,
		.config = (unsigned)(which < HARDWARE ? which : which - HARDWARE),
	};

	/* The time of whichever task has the CPU is the CPU's time. */
	if (attr.type == PERF_TYPE_SOFTWARE && attr.config == PERF_COUNT_SW_TASK_CLOCK)
		attr.config = PERF_COUNT_SW_CPU_CLOCK;
	return (int)syscall(SYS_perf_event_open, &attr, -1, cpu, -1, PERF_FLAG_FD_CLOEXEC);
}

/* Lists the counters that do work here, by opening each. */
static bool explain(int which, int code, struct error *error)
{
	if (code != ENOENT && code != EOPNOTSUPP && code != ENODEV) {
		access_explain_perf(code, error);
		return false;
	}
	fail(error, "no counter %s: this machine has no PMU that counts it; these work:",
	     event_names[which]);
	for (int i = 0; i < COUNTABLE; i++) {
		int fd = open_counter(i, sched_getcpu(), false);

		if (fd >= 0) {
			text_append(error->text, sizeof(error->text), " %s", event_names[i]);
			close(fd);
		}
	}
	return false;
}

bool counters_open(struct counters *counters, const name_list *names, const struct machine *machine,
		   struct error *error)
{
	const char *choices[COUNTABLE + 1] = { 0 };
	int which;

	counters->pinned = names->n && !access_has_helper(BPF_FUNC_perf_event_read_value);
	memcpy(choices, event_names, COUNTABLE * sizeof(choices[0]));
	while (names->n && counters->fds.n < (size_t)machine->cpu_limit * COUNTERS_MAX)
		*list_add(NULL, &counters->fds) = -1;
	list_each(name, names) {
		bool repeated = false;

		if (!parse_choice(*name, choices, "counter", &which, error))
			return false;
		for (size_t i = 0; i < counters->count; i++)
			repeated |= counters->names[i] == event_names[which];
		if (repeated)
			continue;
		if (counters->count == COUNTERS_MAX)
			return fail_usage(error, "more than %d counters; leave one out",
					  COUNTERS_MAX);
		if (!access_has_descriptors((size_t)cpuset_count(&machine->online)))
			return access_explain_descriptors(error);
		cpuset_each(cpu, &machine->online) {
			int fd = open_counter(which, cpu, counters->pinned);

			if (fd < 0)
				return explain(which, errno, error);
			counters->fds.v[(size_t)cpu * COUNTERS_MAX + counters->count] = fd;
		}
		counters->names[counters->count++] = event_names[which];
	}
	return true;
}

void counters_close(struct counters *counters)
{
	list_each(fd, &counters->fds)
		if (*fd >= 0)
			close(*fd);
	free(counters->fds.v);
}
