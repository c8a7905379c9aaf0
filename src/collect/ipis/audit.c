#include "collect/ipis/audit.h"

#include <stdio.h>

/*
 * A deficit is by how many entries the kernel's count is ahead of ours, since we began to follow.
 */
struct audited {
	uint32_t reading, last; /* the kernel's counters wrap at 32 bits */
	bool read, following;
	int64_t deficit, last_deficit;
	int64_t reported;
};

struct audit {
	int cpu_limit;
	struct audited cpus[];
};

struct audit *audit_new(int cpu_limit)
{
	struct audit *audit =
		xcalloc(1, sizeof(*audit) + (size_t)cpu_limit * sizeof(struct audited));

	audit->cpu_limit = cpu_limit;
	return audit;
}

void audit_free(struct audit *audit)
{
	free(audit);
}

/* The descriptions are the same on x86 and arm64, where the labels are not. */
static bool is_traced_ipi(const char *line)
{
	return strstr(line, "Rescheduling interrupts") ||
	       strstr(line, "Function call interrupts") || strstr(line, "IRQ work interrupts") ||
	       strstr(line, "Timer broadcast interrupts");
}

void audit_parse(struct audit *audit, FILE *file)
{
	int_list columns = { 0 }; /* only online CPUs have one */
	char *line = NULL, *at;
	size_t size = 0;

	for (int cpu = 0; cpu < audit->cpu_limit; cpu++)
		audit->cpus[cpu].reading = audit->cpus[cpu].read = 0;
	if (file && getline(&line, &size, file) > 0)
		for (at = line; (at = strstr(at, "CPU"));)
			*list_add(NULL, &columns) = (int)strtol(at + 3, &at, 10);
	while (file && getline(&line, &size, file) > 0) {
		at = is_traced_ipi(line) ? strchr(line, ':') : NULL;
		if (!at)
			continue;
		at++;
		list_each(cpu, &columns) {
			uint32_t count = (uint32_t)strtoul(at, &at, 10);

			if (*cpu < 0 || *cpu >= audit->cpu_limit)
				continue;
			audit->cpus[*cpu].reading += count;
			audit->cpus[*cpu].read = true;
		}
	}
	free(line);
	free(columns.v);
}

void audit_read(struct audit *audit)
{
	FILE *file = fopen("/proc/interrupts", "re");

	audit_parse(audit, file);
	if (file)
		fclose(file);
}

/*
 * The two counts are never read at the same instant, so a deficit counts only once it has lasted.
 */
uint64_t audit_frame(struct audit *audit, const struct frame *frame)
{
	uint64_t unseen = UNKNOWN;
	bool starting = false;

	list_each(row, &frame->cpus) {
		struct audited *cpu = &audit->cpus[row->cpu];

		cpu->following &= cpu->read && row->ipi.all.entry != UNKNOWN;
		starting |= cpu->read && !cpu->following;
		if (!cpu->following)
			continue;
		cpu->last_deficit = cpu->deficit;
		cpu->deficit += (int64_t)(cpu->reading - cpu->last) - (int64_t)row->ipi.all.entry;
		cpu->last = cpu->reading;

		int64_t news = MAX(0, MIN(cpu->deficit, cpu->last_deficit) - cpu->reported);

		cpu->reported += news;
		unseen = count_sum(unseen, (uint64_t)news);
	}
	/* The first reading comes after the flip, for the same reason that the rest come before. */
	if (starting)
		audit_read(audit);
	for (struct audited *cpu = audit->cpus; cpu < audit->cpus + audit->cpu_limit; cpu++)
		if (!cpu->following)
			*cpu = (struct audited){ .last = cpu->reading, .following = cpu->read };
	return unseen;
}
