#include "collect/cgroup.h"

#include <fcntl.h>
#include <limits.h>
#include <mntent.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"

#define FILEID_KERNFS 0xfe /* a file handle that is a cgroup's id */

/* The first of that type, and with that option unless it is NULL. */
static bool find_mount(const char *type, const char *option, char *out, size_t size)
{
	FILE *mounts = setmntent("/proc/self/mounts", "re");
	struct mntent mount;
	char strings[4096];

	out[0] = 0;
	while (!out[0] && mounts && getmntent_r(mounts, &mount, strings, sizeof(strings)))
		if (!strcmp(mount.mnt_type, type) && (!option || hasmntopt(&mount, option)))
			text_copy(out, size, mount.mnt_dir);
	if (mounts)
		endmntent(mounts);
	return out[0];
}

bool cgroup_mount(char *out, size_t size)
{
	return find_mount("cgroup2", NULL, out, size);
}

bool cgroup_mount_of_cpu(char *out, size_t size)
{
	return find_mount("cgroup", "cpu", out, size) || cgroup_mount(out, size);
}

/* realpath() follows links and "..", after which the path must still be inside the hierarchy. */
const char *cgroup_resolve(const char *path, struct arena *arena, struct error *error)
{
	char root[PATH_MAX], given[2 * PATH_MAX] = "", full[PATH_MAX];

	if (!cgroup_mount(root, sizeof(root))) {
		fail(error, "cgroup v2 is not mounted; use: mount -t cgroup2 none /sys/fs/cgroup");
		return NULL;
	}

	size_t length = strlen(root);

	text_append(given, sizeof(given), "%s/%s/.", strncmp(path, root, length) ? root : "", path);
	if (!realpath(given, full) || strncmp(full, root, length) != 0) {
		fail(error,
		     "there is no cgroup '%.100s' under %.100s; /proc/PID/cgroup names a task's",
		     path, root);
		return NULL;
	}
	return arena_strdup(arena, full[length] ? full + length : "/");
}

uint64_t cgroup_id(const char *path)
{
	char full[2 * PATH_MAX];
	struct stat folder;

	cgroup_mount(full, PATH_MAX);
	text_append(full, sizeof(full), "%s", path);
	return stat(full, &folder) ? UINT64_MAX : folder.st_ino;
}

/* It takes CAP_DAC_READ_SEARCH. `full` is empty on failure. */
static void path_by_handle(const char *mount, uint64_t id, char *full)
{
	struct file_handle *handle = xcalloc(1, sizeof(*handle) + sizeof(id));
	/* Opened each time, since to hold it would keep others from unmounting it. */
	int tree = open(mount, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	char link[32];

	*handle = (struct file_handle){ .handle_bytes = sizeof(id), .handle_type = FILEID_KERNFS };
	memcpy(handle->f_handle, &id, sizeof(id));

	int folder = tree < 0 ? -1 : open_by_handle_at(tree, handle, O_PATH | O_CLOEXEC);

	snprintf(link, sizeof(link), "/proc/self/fd/%d", folder);

	ssize_t length = folder < 0 ? -1 : readlink(link, full, PATH_MAX - 1);

	full[MAX(length, 0)] = 0;
	if (folder >= 0)
		close(folder);
	if (tree >= 0)
		close(tree);
	free(handle);
}

/* The line of cgroup v2 starts with "0::". */
static void path_by_task(const char *mount, int tid, char *full)
{
	char lines[4 * PATH_MAX] = "\n";

	file_read(lines + 1, sizeof(lines) - 1, "/proc/%d/cgroup", tid);

	const char *unified = strstr(lines, "\n0::");

	full[0] = 0;
	if (unified)
		text_append(full, PATH_MAX, "%s%.*s", mount, (int)strcspn(unified + 4, "\n"),
			    unified + 4);
}

/* A task may have moved on, and a handle leads out of a container's own part of the tree. */
static bool leads_to(const char *full, const char *mount, uint64_t id)
{
	struct stat folder;

	return !strncmp(full, mount, strlen(mount)) && !stat(full, &folder) && folder.st_ino == id;
}

bool cgroup_path(const char *mount, uint64_t id, int tid, char *path)
{
	size_t length = strlen(mount);

	path_by_handle(mount, id, path);
	if (!leads_to(path, mount, id))
		path_by_task(mount, tid, path);
	if (!leads_to(path, mount, id))
		return false;
	text_copy(path, PATH_MAX, path[length] ? path + length : "/");
	return true;
}
