#include "collect/spans/counters.h"

#include <errno.h>
#include <linux/bpf.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/parse.h"
#include "base/text.h"
#include "collect/bpf/access.h"
#include "collect/spans/libpfm.h"

/* The kernel's generic events, in the order of their configs: hardware, then software. */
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

static struct perf_event_attr generic_event(int which)
{
	return (struct perf_event_attr){
		.type = which < HARDWARE ? PERF_TYPE_HARDWARE : PERF_TYPE_SOFTWARE,
		.config = (unsigned)(which < HARDWARE ? which : which - HARDWARE),
	};
}

/* A generic event gets its usual spelling in `name`. Any other is libpfm4's to know. */
static bool find_event(const char **name, struct perf_event_attr *attr, struct error *error)
{
	const char *choices[COUNTABLE + 1] = { 0 };
	pfm_perf_encode_arg_t result = { .attr = attr, .size = sizeof(result) };
	struct libpfm libpfm;
	struct error why;
	int which;

	memcpy(choices, event_names, COUNTABLE * sizeof(choices[0]));
	if (parse_choice(*name, choices, "counter", &which, &why)) {
		*name = event_names[which];
		*attr = generic_event(which);
		return true;
	}
	if (!libpfm_load(&libpfm, error)) {
		struct error absence = *error;

		return fail_usage(error, "%s; %s", why.text, absence.text);
	}
	*attr = (struct perf_event_attr){ .size = sizeof(*attr) };
	/* It knows tracepoints too, but those are for --count, which has their hazards in mind. */
	return (libpfm.initialize() == PFM_SUCCESS &&
		libpfm.encode(*name, PFM_PLM0 | PFM_PLM3, PFM_OS_PERF_EVENT, &result) ==
			PFM_SUCCESS &&
		attr->type != PERF_TYPE_TRACEPOINT) ||
	       fail_usage(error, "%s, or give an event of this CPU by libpfm4's name", why.text);
}

static int open_counter(struct perf_event_attr attr, int cpu, bool pinned)
{
	attr.size = sizeof(attr);
	attr.pinned = pinned;
	/* The time of whichever task has the CPU is the CPU's time. */
	if (attr.type == PERF_TYPE_SOFTWARE && attr.config == PERF_COUNT_SW_TASK_CLOCK)
		attr.config = PERF_COUNT_SW_CPU_CLOCK;
	return (int)syscall(SYS_perf_event_open, &attr, -1, cpu, -1, PERF_FLAG_FD_CLOEXEC);
}

/* Lists the counters that do work here, by opening each. */
static bool explain(const char *name, int code, struct error *error)
{
	if (code != ENOENT && code != EOPNOTSUPP && code != ENODEV && code != EINVAL) {
		access_explain_perf(code, error);
		return false;
	}
	fail(error, "no counter %s: this machine has no PMU that counts it; these work:", name);
	for (int i = 0; i < COUNTABLE; i++) {
		int fd = open_counter(generic_event(i), sched_getcpu(), false);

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
	counters->pinned = names->n && !access_has_helper(BPF_FUNC_perf_event_read_value);
	while (names->n && counters->fds.n < (size_t)machine->cpu_limit * COUNTERS_MAX)
		*list_add(NULL, &counters->fds) = -1;
	list_each(asked, names) {
		const char *name = *asked;
		struct perf_event_attr attr;
		bool repeated = false;

		if (!find_event(&name, &attr, error))
			return false;
		for (size_t i = 0; i < counters->count; i++)
			repeated |= !strcasecmp(counters->names[i], name);
		if (repeated)
			continue;
		if (counters->count == COUNTERS_MAX)
			return fail_usage(error, "more than %d counters; leave one out",
					  COUNTERS_MAX);
		if (!access_has_descriptors((size_t)cpuset_count(&machine->online)))
			return access_explain_descriptors(error);
		cpuset_each(cpu, &machine->online) {
			int fd = open_counter(attr, cpu, counters->pinned);

			if (fd < 0)
				return explain(name, errno, error);
			counters->fds.v[(size_t)cpu * COUNTERS_MAX + counters->count] = fd;
		}
		counters->names[counters->count++] = name;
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
