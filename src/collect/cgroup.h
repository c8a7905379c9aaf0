/* Paths in the cgroup v2 hierarchy. */
#pragma once

#include <stdint.h>

#include "base/memory.h"

bool cgroup_mount(char *out, size_t size);
bool cgroup_mount_of_cpu(char *out, size_t size); /* which may be one of cgroup v1 */
/* Of a path that cgroup_resolve() gave. If it has gone, an id that no cgroup has. */
uint64_t cgroup_id(const char *path);
/* A path with or without the mount point, as frames have it: "/system.slice". NULL if none. */
const char *cgroup_resolve(const char *path, struct arena *arena, struct error *error);
/*
 * The path of a cgroup that exists, with no walk of the tree. `tid` is a task that is likely to be
 * in it, or NONE; it is needed only without CAP_DAC_READ_SEARCH. `path` has PATH_MAX bytes.
 */
bool cgroup_path(const char *mount, uint64_t id, int tid, char *path);
