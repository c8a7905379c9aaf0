#include "collect/symbols/finder.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <linux/openat2.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"

#ifndef FUSE_SUPER_MAGIC /* which the kernel's headers have from 5.17 */
#define FUSE_SUPER_MAGIC 0x65735546
#endif

#define IDENTITY_TRIES 8
#define DEBUG_TOP "/usr/lib/debug"

static void close_if_open(int fd)
{
	if (fd >= 0)
		close(fd);
}

/* Of a task, or with 0 our own. */
static int open_root(int tid)
{
	char path[32];

	snprintf(path, sizeof(path), tid ? "/proc/%d/root" : "/", tid);
	return open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
}

/* Holds a path without opening what it leads to. No link leads out of the root. */
static int hold_in(int root, const char *path, unsigned flags)
{
	struct open_how how = { .flags = O_PATH | O_CLOEXEC | flags,
				.resolve = RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS };

	return (int)syscall(SYS_openat2, root, path, &how, sizeof(how));
}

static long file_system_of(int fd)
{
	struct statfs system;

	return fstatfs(fd, &system) ? 0 : system.f_type;
}

/*
 * Opens what is held, if it is a regular file, and lets go of it. To open or read a device, a FIFO
 * or one of the kernel's own files can have effects; those of /proc and tracefs have no size.
 */
static int open_regular(int held, struct stat *file)
{
	char self[32];
	int fd = -1;

	if (held < 0)
		return -1;
	snprintf(self, sizeof(self), "/proc/self/fd/%d", held);
	/* With O_NONBLOCK, a lease on it is not waited for. */
	if (!fstat(held, file) && S_ISREG(file->st_mode) && file->st_size &&
	    file_system_of(held) != SYSFS_MAGIC && file_system_of(held) != PROC_SUPER_MAGIC)
		fd = open(self, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	close(held);
	return fd;
}

/* The programs know a file by what is mapped, so a page of it is, and is never touched. */
static bool maps_as_event(int fd, const struct file_event *file_event, int identifier)
{
	void *page = mmap(NULL, 1, PROT_READ, MAP_PRIVATE, fd, 0);
	uint64_t arguments[] = { (uint64_t)page, file_event->tag };
	LIBBPF_OPTS(bpf_test_run_opts, run, .ctx_in = arguments, .ctx_size_in = sizeof(arguments),
		    .retval = IDENTITY_BUSY);

	if (page == MAP_FAILED)
		return false;
	for (int tries = 0; tries < IDENTITY_TRIES && run.retval == IDENTITY_BUSY; tries++)
		bpf_prog_test_run_opts(identifier, &run);
	munmap(page, 1);
	return run.retval == IDENTITY_SAME;
}

/*
 * On most file systems the inode tells. But an overlay maps the file beneath it, which may have
 * another number and, with metacopy, another time; and btrfs has one number in many subvolumes.
 */
static int open_event(int held, const struct file_event *file_event, int identifier)
{
	struct stat file;
	int fd = open_regular(held, &file);

	if (fd < 0)
		return -1;

	long system = file_system_of(fd);
	bool renumbered = system == OVERLAYFS_SUPER_MAGIC || system == FUSE_SUPER_MAGIC ||
			  system == NFS_SUPER_MAGIC;
	bool is_alike = (uint64_t)file.st_mtim.tv_sec == file_event->modified_seconds &&
			(uint64_t)file.st_mtim.tv_nsec == file_event->modified_ns &&
			(renumbered || file.st_ino == file_event->inode);

	if ((uint64_t)file.st_size == file_event->size &&
	    (is_alike ? system != BTRFS_SUPER_MAGIC || maps_as_event(fd, file_event, identifier)
		      : system == OVERLAYFS_SUPER_MAGIC &&
				maps_as_event(fd, file_event, identifier)))
		return fd;
	close(fd);
	return -1;
}

void finder_path_text(char text[PATH_TEXT_MAX], const struct path_names *path, size_t length)
{
	length = MIN(length, sizeof(path->names) - 1);
	text[length] = 0;
	for (size_t at = 0, size; at < length; at += size + 1) {
		size = strnlen(path->names + at, length - at - 1);
		text[length - at - size - 1] = '/';
		memcpy(text + length - at - size, path->names + at, size);
	}
}

/* A process that has gone has no root, but its parent's may be the same, or lie around it. */
static void open_by_path(struct found_file *found, const struct file_event *file_event,
			 int identifier)
{
	const int tasks[] = { file_event->tid, file_event->ppid, 0 };
	const size_t lengths[] = { file_event->path.inner_length, file_event->path.length };

	for (size_t i = 0; i < COUNT_OF(tasks) && found->fd < 0; i++) {
		int root = open_root(tasks[i]);

		for (size_t k = 0; root >= 0 && k < COUNT_OF(lengths) && found->fd < 0; k++) {
			finder_path_text(found->path, &file_event->path, lengths[k]);
			found->fd =
				open_event(hold_in(root, found->path, 0), file_event, identifier);
		}
		if (found->fd >= 0)
			found->root = root;
		else
			close_if_open(root);
	}
}

/* Every 64-bit process has the one that we have. Its section headers are at its end. */
static int copy_vdso(void)
{
	const Elf64_Ehdr *image = (const void *)getauxval(AT_SYSINFO_EHDR);
	int fd = image ? memfd_create("vdso", MFD_CLOEXEC) : -1;

	if (fd >= 0)
		file_write_all(fd, (const char *)image,
			       image->e_shoff + (size_t)image->e_shnum * image->e_shentsize);
	return fd;
}

bool finder_open(struct found_file *found, const struct file_event *file_event, int identifier)
{
	char mapping[80];

	*found = (struct found_file){ .fd = -1, .root = -1 };
	if (file_event->kind == CODE_VDSO)
		return (found->fd = copy_vdso()) >= 0;
	open_by_path(found, file_event, identifier);
	/* This reaches a deleted file too, but only while it is mapped, and takes CAP_SYS_ADMIN. */
	snprintf(mapping, sizeof(mapping), "/proc/%d/map_files/%llx-%llx", file_event->tid,
		 file_event->start, file_event->end);
	if (found->fd < 0)
		found->fd = open_event(open(mapping, O_PATH | O_CLOEXEC), file_event, identifier);
	return found->fd >= 0;
}

static bool open_named(struct found_file *found, int held)
{
	if (held < 0)
		return false;
	errno = ENOEXEC;
	found->fd = open_regular(held, &(struct stat){ 0 });
	return found->fd >= 0;
}

bool finder_open_path(struct found_file *found, int pid, const char *path)
{
	*found = (struct found_file){ .fd = -1, .root = open_root(pid) };
	text_copy(found->path, sizeof(found->path), path);
	return found->root >= 0 && open_named(found, hold_in(found->root, path, 0));
}

bool finder_open_link(struct found_file *found, const char *link)
{
	*found = (struct found_file){ .fd = -1, .root = -1 };
	return open_named(found, open(link, O_PATH | O_CLOEXEC));
}

void finder_close(struct found_file *found)
{
	close_if_open(found->fd);
	close_if_open(found->root);
}

static PRINTF_LIKE(4) void try_debug_file(int *fds, size_t *count, int root, const char *format,
					  ...)
{
	char path[PATH_MAX];
	va_list args;

	va_start(args, format);
	text_format(path, sizeof(path), format, args);
	va_end(args);
	if (root >= 0 && *count < DEBUG_FILES_MAX &&
	    (fds[*count] = open_regular(hold_in(root, path, 0), &(struct stat){ 0 })) >= 0)
		++*count;
}

/* The places that gdb knows. A container's debug files may be installed outside it. */
size_t finder_debug_files(const struct found_file *found, const struct elf_identity *identity,
			  int *fds)
{
	const char *id = identity->build_id, *link = identity->link, *path = found->path;
	int roots[] = { found->root, open_root(0) };
	size_t count = 0;

	for (size_t i = 0; strlen(id) > 2 && i < COUNT_OF(roots); i++)
		try_debug_file(fds, &count, roots[i], DEBUG_TOP "/.build-id/%.2s/%s.debug", id,
			       id + 2);
	close_if_open(roots[1]);
	if (found->root < 0 || !*link)
		return count;

	int folder = (int)(strrchr(path, '/') - path);

	try_debug_file(fds, &count, found->root, "%.*s/%s", folder, path, link);
	try_debug_file(fds, &count, found->root, "%.*s/.debug/%s", folder, path, link);
	try_debug_file(fds, &count, found->root, DEBUG_TOP "%.*s/%s", folder, path, link);
	/* A package may know /usr/lib by its old name, /lib. */
	if (!strncmp(path, "/usr/", 5))
		try_debug_file(fds, &count, found->root, DEBUG_TOP "%.*s/%s", folder - 4, path + 4,
			       link);
	return count;
}

/* Where it says, where a package would have it, and beside the program, if that has been moved. */
int finder_named_file(const struct found_file *found, const char *path)
{
	const char *packaged = strstr(path, ".dwz/"), *slash = strrchr(path, '/');
	int roots[] = { found->root, open_root(0) }, fds[DEBUG_FILES_MAX], chosen = -1;
	size_t count = 0;
	char magic[SELFMAG];

	for (size_t i = 0; i < COUNT_OF(roots); i++) {
		if (*path == '/')
			try_debug_file(fds, &count, roots[i], "%s", path);
		else if (packaged)
			try_debug_file(fds, &count, roots[i], DEBUG_TOP "/%s", packaged);
	}
	close_if_open(roots[1]);
	if (found->root >= 0)
		try_debug_file(fds, &count, found->root, "%.*s/%s",
			       (int)(strrchr(found->path, '/') - found->path), found->path,
			       *path == '/' ? slash + 1 : path);
	for (size_t i = 0; i < count; i++) {
		if (chosen < 0 && pread(fds[i], magic, SELFMAG, 0) == SELFMAG &&
		    !memcmp(magic, ELFMAG, SELFMAG))
			chosen = fds[i];
		else
			close(fds[i]);
	}
	return chosen;
}

/* One that was last written before the process began is that of an earlier holder of its pid. */
static bool is_older_than_process(const struct stat *file, const struct forebear *process)
{
	uint64_t born = clock_read(CLOCK_REALTIME) - clock_read(CLOCK_BOOTTIME) + process->born_ns;

	return file->st_mtim.tv_sec + 2 < (time_t)(born / NS_PER_SEC);
}

int finder_perf_map(const struct file_event *file_event, const struct forebear *process,
		    bool our_root, struct stat *file)
{
	int root = our_root || file_event->tid ? open_root(our_root ? 0 : file_event->tid) : -1;
	char path[32];

	/* The thread that was reported may have ended before its process. */
	if (root < 0 && file_event->pid)
		root = open_root(file_event->pid);
	if (root < 0 && process > file_event->lineage && file_event->ppid)
		root = open_root(file_event->ppid);
	if (root < 0)
		return -1;
	snprintf(path, sizeof(path), "/tmp/perf-%d.map", (int)process->inner_pid);

	int fd = open_regular(hold_in(root, path, O_NOFOLLOW), file);

	close(root);
	if (fd >= 0 && file->st_nlink == 1 && (!file->st_uid || file->st_uid == file_event->uid) &&
	    !is_older_than_process(file, process))
		return fd;
	close_if_open(fd);
	return -1;
}
