#include "collect/machine.h"

#include <ctype.h>
#include <linux/magic.h>
#include <sched.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/sysinfo.h>
#include <sys/utsname.h>
#include <sys/vfs.h>

#include "base/clock.h"
#include "base/file.h"

#define INITIAL_PID_NAMESPACE 0xeffffffcU

static bool read_cpus(struct cpuset *set, const char *name)
{
	char text[CPUSET_TEXT_MAX];
	struct error ignored;

	file_read(text, sizeof(text), "/sys/devices/system/cpu/%s", name);
	/* An unset nohz_full reads "(null)", which leaves the set empty too. */
	return cpuset_parse(set, text, &ignored) && cpuset_count(set);
}

void machine_refresh(struct machine *machine)
{
	read_cpus(&machine->present, "present");
	read_cpus(&machine->online, "online");
}

/*
 * The tick's period is the resolution of the coarse clock, which spares us reading the kernel's
 * config.
 */
bool machine_read(struct machine *machine, struct error *error)
{
	struct cpuset possible;
	struct timespec resolution;
	struct statfs filesystem;
	struct stat namespace;

	if (!read_cpus(&possible, "possible"))
		return fail(error,
			    "cannot read /sys/devices/system/cpu/possible; mount sysfs on /sys");
	if (statfs("/proc/stat", &filesystem))
		return fail(error, "cannot read /proc/stat; mount procfs on /proc");
	cpuset_each(cpu, &possible)
		machine->cpu_limit = cpu + 1;
	machine_refresh(machine);
	read_cpus(&machine->isolated, "isolated");
	read_cpus(&machine->nohz_full, "nohz_full");
	cpuset_each(cpu, &machine->nohz_full)
		cpuset_add(&machine->isolated, cpu);
	clock_getres(CLOCK_MONOTONIC_COARSE, &resolution);
	machine->tick_ns = (uint64_t)resolution.tv_nsec;
	clock_getres(CLOCK_MONOTONIC, &resolution);
	machine->high_resolution = (uint64_t)resolution.tv_nsec < machine->tick_ns;
	machine->in_pid_namespace =
		stat("/proc/self/ns/pid", &namespace) || namespace.st_ino != INITIAL_PID_NAMESPACE;
	machine->foreign_proc_stat = filesystem.f_type != PROC_SUPER_MAGIC;
	return true;
}

void machine_describe(const struct machine *machine, struct header *header, struct arena *arena)
{
	struct utsname names;
	char path[96];

	uname(&names);
	header->host = arena_strdup(arena, names.nodename);
	header->kernel = arena_strdup(arena, names.release);
	header->arch = arena_strdup(arena, names.machine);
	header->tick_hz = (int)((NS_PER_SEC + machine->tick_ns / 2) / machine->tick_ns);
	cpuset_each(cpu, &machine->present) {
		snprintf(path, sizeof(path),
			 "/sys/devices/system/cpu/cpu%d/topology/physical_package_id", cpu);
		*list_add(arena, &header->cpus) =
			(struct cpu_info){ cpu, (int)file_number(path, NONE),
					   cpuset_has(&machine->isolated, cpu),
					   cpuset_has(&machine->nohz_full, cpu) };
	}
}

/* If we were started on isolated CPUs alone, any other CPU will do. */
void machine_avoid_isolated(const struct machine *machine)
{
	struct cpuset allowed = { 0 }, kept = { 0 }, housekeeping = { 0 };

	if (!cpuset_count(&machine->isolated))
		return;
	sched_getaffinity(0, sizeof(allowed), (cpu_set_t *)&allowed);
	cpuset_each(cpu, &machine->present) {
		if (cpuset_has(&machine->isolated, cpu))
			continue;
		cpuset_add(&housekeeping, cpu);
		if (cpuset_has(&allowed, cpu))
			cpuset_add(&kept, cpu);
	}
	sched_setaffinity(0, sizeof(kept),
			  (cpu_set_t *)(cpuset_count(&kept) ? &kept : &housekeeping));
}

/* The line for all CPUs together has no number, and is skipped. */
static void read_cpu_line(const struct machine *machine, const char *line, struct proc_stat *stats)
{
	char *at;
	long cpu = strtol(line + 3, &at, 10);

	if (!isdigit((unsigned char)line[3]) || cpu >= machine->cpu_limit)
		return;
	stats[cpu].known = true;
	for (int i = 0; i < STAT_COLUMNS; i++)
		stats[cpu].column[i] = strtoull(at, &at, 10);
}

struct system machine_parse_stat(const struct machine *machine, FILE *file, struct proc_stat *stats)
{
	struct system system = { { NAN, NAN, NAN }, UNKNOWN, UNKNOWN };
	char line[512];

	memset(stats, 0, (size_t)machine->cpu_limit * sizeof(*stats));
	while (file && fgets(line, sizeof(line), file)) {
		if (!strncmp(line, "cpu", 3))
			read_cpu_line(machine, line, stats);
		else if (!strncmp(line, "ctxt ", 5))
			system.switches = strtoull(line + 5, NULL, 10);
		else if (!strncmp(line, "processes ", 10))
			system.forks = strtoull(line + 10, NULL, 10);
	}
	return system;
}

struct system machine_read_stat(const struct machine *machine, struct proc_stat *stats)
{
	FILE *file = fopen("/proc/stat", "re");
	struct system system = machine_parse_stat(machine, file, stats);
	struct sysinfo info;

	if (file)
		fclose(file);
	if (!sysinfo(&info))
		for (int i = 0; i < 3; i++)
			system.load[i] =
				round(100 * ldexp((double)info.loads[i], -SI_LOAD_SHIFT)) / 100;
	return system;
}

/* It follows the slash in /proc/loadavg. */
long machine_threads(void)
{
	char text[128];

	file_read(text, sizeof(text), "/proc/loadavg");
	return strchr(text, '/') ? strtol(strchr(text, '/') + 1, NULL, 10) : 0;
}
