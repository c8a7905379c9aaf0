#include "ui/views/stacks/source_file.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "base/owner.h"

/* To open a device, a FIFO or one of the kernel's own files can have effects. */
static const char *why_not_source(int held)
{
	struct statfs system;
	struct stat file;

	if (held < 0)
		return errno == EACCES ? "you may not read it" : "it is not on this machine";
	if (fstat(held, &file) || !S_ISREG(file.st_mode) || !file.st_size ||
	    fstatfs(held, &system) || system.f_type == SYSFS_MAGIC ||
	    system.f_type == PROC_SUPER_MAGIC)
		return "it is no plain file";
	return file.st_size > SOURCE_BYTES_MAX ? "it is over 16 MiB" : NULL;
}

static char *read_held(int held)
{
	char self[32], *text = NULL;

	snprintf(self, sizeof(self), "/proc/self/fd/%d", held);

	/* The check goes without any capabilities that the program file has given us. */
	int fd = access(self, R_OK) ? -1 : open(self, O_RDONLY | O_NONBLOCK | O_CLOEXEC);

	if (fd < 0)
		return NULL;
	text = xcalloc(SOURCE_BYTES_MAX + 1, 1);

	ssize_t got = read(fd, text, SOURCE_BYTES_MAX);

	close(fd);
	return xallocated(realloc(text, (size_t)MAX(got, 0) + 1));
}

void source_file_read(struct source_file *file, const char *path)
{
	if (file->path && !strcmp(file->path, path))
		return;
	source_file_free(file);
	file->path = xstrdup(path);
	owner_act(true);

	int held = open(path, O_PATH | O_CLOEXEC);

	file->why = why_not_source(held);
	if (!file->why && !(file->text = read_held(held)))
		file->why = "you may not read it";
	owner_act(false);
	if (held >= 0)
		close(held);
}

void source_file_free(struct source_file *file)
{
	free(file->path);
	free(file->text);
	*file = (struct source_file){ 0 };
}
