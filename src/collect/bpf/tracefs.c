#include "collect/bpf/tracefs.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <linux/mount.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "base/file.h"
#include "collect/bpf/access.h"

/* glibc has functions for these calls only from 2.36. */
static int detached_mount(void)
{
	int context = (int)syscall(SYS_fsopen, "tracefs", FSOPEN_CLOEXEC), mount = -1;

	if (context < 0)
		return -1;
	if (!syscall(SYS_fsconfig, context, FSCONFIG_CMD_CREATE, NULL, NULL, 0))
		mount = (int)syscall(SYS_fsmount, context, FSMOUNT_CLOEXEC, MOUNT_ATTR_RDONLY);
	close(context);
	return mount;
}

int tracefs_open(struct error *error)
{
	/*
	 * Under lockdown ours would be its only mount, and the last unmount can crash Linux 6.12.
	 */
	if (access_locked_down()) {
		fail(error, "kernel lockdown (confidentiality) closes tracefs; boot with "
			    "lockdown=integrity");
		return -1;
	}

	/* Our own comes first, since holding the usual one would keep it from being unmounted. */
	int fd = detached_mount(), code = errno;
	struct statfs filesystem;

	if (fd < 0)
		fd = open("/sys/kernel/tracing", O_PATH | O_CLOEXEC);
	if (fd >= 0 && !fstatfs(fd, &filesystem) && filesystem.f_type == TRACEFS_MAGIC) {
		char text[8];

		if (file_read(text, sizeof(text), "/proc/self/fd/%d/buffer_size_kb", fd) > 0)
			return fd;
		code = errno;
	}
	if (fd >= 0)
		close(fd);
	fail(error, "cannot read tracefs (%s); that takes root, and a kernel with CONFIG_FTRACE",
	     strerror(code));
	return -1;
}
