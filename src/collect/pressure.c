/* The pressure instrument: PSI, and the quotas above the busiest tasks, from the kernel's files. */
#include "collect/pressure.h"

#include <fcntl.h>
#include <limits.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "collect/bpf/features.h"
#include "collect/cgroup.h"
#include "collect/instrument.h"

#define TASKS_ASKED 4	/* in one frame, of the busiest */
#define BUSY_SHARE 0.01 /* of the frame, from which a task may be under a quota that it uses up */
#define ASK_AGAIN_NS (10 * NS_PER_SEC)
#define ASKED_KEPT 1024
#define MICROSECONDS_MAX (UINT64_C(1) << 52)

struct watched_quota {
	struct throttle totals; /* its cgroup is from malloc() */
	uint64_t used_at;
};

struct pressure_gathering {
	int files[PRESSURES]; /* each 1 more than a descriptor, or 0 */
	struct pressure_time totals[PRESSURES];
	char mount[PATH_MAX]; /* of the hierarchy that has the CPU controller */
	struct map asked;     /* when each process was, by its pid */
	LIST(struct watched_quota) quotas;
};

/* The number after the first `name`; UNKNOWN if there is none, or it is absurd. */
static uint64_t number_after(const char *text, const char *name, uint64_t most)
{
	const char *found = text ? strstr(text, name) : NULL;
	uint64_t number = found ? strtoull(found + strlen(name), NULL, 10) : UNKNOWN;

	return number < most ? number : UNKNOWN;
}

static uint64_t ns_after(const char *text, const char *name)
{
	uint64_t us = number_after(text, name, MICROSECONDS_MAX);

	return us == UNKNOWN ? UNKNOWN : us * NS_PER_US;
}

struct pressure_time pressure_parse(const char *text)
{
	uint64_t some_ns = ns_after(strstr(text, "some "), "total=");

	return some_ns == UNKNOWN
		       ? (struct pressure_time){ 0 }
		       : (struct pressure_time){ true, some_ns,
						 ns_after(strstr(text, "full "), "total=") };
}

bool pressure_parse_cpu_stat(const char *text, struct throttle *throttle)
{
	throttle->periods = count_sum(number_after(text, "nr_periods ", MICROSECONDS_MAX), 0);
	throttle->throttled_periods =
		count_sum(number_after(text, "nr_throttled ", MICROSECONDS_MAX), 0);
	throttle->ns =
		count_sum(count_sum(ns_after(text, "throttled_usec "),
				    number_after(text, "throttled_time ", UINT64_C(1) << 62)),
			  0);
	return throttle->periods;
}

/*
 * A line is ID:CONTROLLERS:PATH. That of cgroup v2 has no controllers, and counts if no other does.
 */
void pressure_parse_cgroups(const char *text, char *path, size_t size)
{
	char *copy = xstrdup(text), *rest = copy;

	path[0] = 0;
	for (char *line; (line = strsep(&rest, "\n"));) {
		strsep(&line, ":");

		char *controllers = strsep(&line, ":");
		bool has_cpu = false, is_unified = line && !*controllers;

		for (const char *name; line && (name = strsep(&controllers, ","));)
			has_cpu |= !strcmp(name, "cpu");
		if (has_cpu || (is_unified && !path[0]))
			text_copy(path, size, line);
	}
	free(copy);
}

static void check(void *self, struct collection *collection)
{
	char text[256] = "";

	file_read(text, sizeof(text), "/proc/pressure/cpu");
	if (!pressure_parse(text).known)
		features_set(&collection->kernel, FEATURE_PRESSURE, FEATURE_UNSUPPORTED,
			     "this kernel does not count pressure; boot it with psi=1, or one "
			     "built with "
			     "CONFIG_PSI");
}

static bool open_pressure(void *self, struct collection *collection, struct error *error)
{
	struct pressure_gathering *pressure = self;

	for (int of = 0; of < PRESSURES && kernel_has(&collection->kernel, FEATURE_PRESSURE);
	     of++) {
		char path[32];

		snprintf(path, sizeof(path), "/proc/pressure/%s", pressure_names[of]);
		pressure->files[of] = open(path, O_RDONLY | O_CLOEXEC) + 1;
	}
	cgroup_mount_of_cpu(pressure->mount, sizeof(pressure->mount));
	pressure->asked = MAP_OF(int, uint64_t);
	return true;
}

static uint64_t rise(uint64_t before, uint64_t now)
{
	return now == UNKNOWN || before == UNKNOWN ? UNKNOWN : now - MIN(before, now);
}

static void read_times(struct pressure_gathering *pressure, struct reading *reading)
{
	for (int of = 0; of < PRESSURES; of++) {
		char text[256] = "";

		if (!pressure->files[of] ||
		    pread(pressure->files[of] - 1, text, sizeof(text) - 1, 0) <= 0)
			continue;

		struct pressure_time before = pressure->totals[of], now = pressure_parse(text);

		pressure->totals[of] = now;
		if (before.known && now.known)
			reading->frame->pressure.of[of] =
				(struct pressure_time){ true, rise(before.some_ns, now.some_ns),
							rise(before.full_ns, now.full_ns) };
	}
}

static bool read_quota(const struct pressure_gathering *pressure, struct throttle *totals)
{
	char text[1024] = "";

	file_read(text, sizeof(text), "%s%s/cpu.stat", pressure->mount, totals->cgroup);
	return pressure_parse_cpu_stat(text, totals);
}

/* Periods pass only while its tasks run, so one that has had none for a while is let go. */
static void read_quotas(struct pressure_gathering *pressure, struct reading *reading)
{
	list_each(quota, &pressure->quotas) {
		struct throttle before = quota->totals, *now = &quota->totals;
		bool is_there = read_quota(pressure, now);

		if (now->throttled_periods > before.throttled_periods)
			*list_add(reading->arena, &reading->frame->pressure.throttles) =
				(struct throttle){ arena_strdup(reading->arena, now->cgroup),
						   rise(before.periods, now->periods),
						   now->throttled_periods -
							   before.throttled_periods,
						   rise(before.ns, now->ns) };
		if (now->periods != before.periods)
			quota->used_at = reading->end;
		if (!is_there || reading->end > quota->used_at + 2 * ASK_AGAIN_NS) {
			free((char *)now->cgroup);
			now->cgroup = NULL;
		}
	}
	list_keep(quota, &pressure->quotas, quota->totals.cgroup);
}

static void watch_quotas_above(struct pressure_gathering *pressure, int pid, uint64_t now)
{
	char lines[4 * PATH_MAX] = "", path[PATH_MAX];

	file_read(lines, sizeof(lines), "/proc/%d/cgroup", pid);
	pressure_parse_cgroups(lines, path, sizeof(path));
	for (char *last; pressure->quotas.n < THROTTLES_MAX && (last = strrchr(path, '/'));
	     *last = 0) {
		struct throttle totals = { path };
		bool is_watched = false;

		list_each(quota, &pressure->quotas)
			is_watched |= !strcmp(quota->totals.cgroup, path);
		if (is_watched || !read_quota(pressure, &totals))
			continue;
		totals.cgroup = xstrdup(path);
		*list_add(NULL, &pressure->quotas) = (struct watched_quota){ totals, now };
	}
}

/* The rows come heaviest first. A task that was short-lived is most likely where its parent is. */
static void find_quotas(struct pressure_gathering *pressure, const struct reading *reading)
{
	double least_ns = BUSY_SHARE * (double)(reading->end - reading->start);
	int asked = 0;

	if (pressure->asked.count > ASKED_KEPT)
		map_clear(&pressure->asked);
	list_each(task, &reading->frame->tasks) {
		int pid = task->pid != NONE ? task->pid : task->ancestor;

		if (pid == NONE || task->kthread || !(real(task->runtime_ns) >= least_ns))
			continue;

		uint64_t *when = map_get(&pressure->asked, &pid);

		if (*when && reading->end < *when + ASK_AGAIN_NS)
			continue;
		*when = reading->end;
		watch_quotas_above(pressure, pid, reading->end);
		if (++asked == TASKS_ASKED)
			return;
	}
}

static void read_frame(void *self, struct reading *reading)
{
	struct pressure_gathering *pressure = self;

	read_times(pressure, reading);
	read_quotas(pressure, reading);
	if (pressure->mount[0] && !reading->discarded)
		find_quotas(pressure, reading);
}

static void close_pressure(void *self)
{
	struct pressure_gathering *pressure = self;

	for (int of = 0; of < PRESSURES; of++)
		if (pressure->files[of])
			close(pressure->files[of] - 1);
	list_each(quota, &pressure->quotas)
		free((char *)quota->totals.cgroup);
	free(pressure->quotas.v);
	map_clear(&pressure->asked);
}

const struct instrument pressure_instrument = {
	.size = sizeof(struct pressure_gathering),
	.check = check,
	.open = open_pressure,
	.read = read_frame,
	.close = close_pressure,
};
