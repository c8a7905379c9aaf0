/* The parsers of the pressure instrument. */
#pragma once

#include "model/resources/pressure.h"

/* A file of /proc/pressure. The times are since boot. */
struct pressure_time pressure_parse(const char *text);
/* A cgroup's cpu.stat, of either version. Returns whether it has ever had a quota. */
bool pressure_parse_cpu_stat(const char *text, struct throttle *throttle);
/*
 * The cgroup that has the CPU controller, from /proc/PID/cgroup. `path` is empty if there is none.
 */
void pressure_parse_cgroups(const char *text, char *path, size_t size);
