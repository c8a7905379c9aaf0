#include "io/record_file.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/date.h"
#include "base/file.h"
#include "base/owner.h"
#include "io/json/json.h"

bool record_file_name_is_compressed(const char *path)
{
	const char *suffix = strrchr(path, '.');

	return suffix && !strcasecmp(suffix, ".zst");
}

const char *record_file_suffix(bool compress)
{
	return compress ? ".jsonl.zst" : ".jsonl";
}

/* Writing to a pipe or a device replaces nothing. */
static bool is_stream(const char *path)
{
	struct stat node;

	return !stat(path, &node) && (S_ISFIFO(node.st_mode) || S_ISCHR(node.st_mode));
}

static bool refuse(const char *path, int code, struct error *error)
{
	if (code == EEXIST)
		return fail(error, "%.200s exists already; choose another name, or add --overwrite",
			    path);
	return fail(error, "cannot record to %.200s: %s; %s", path, strerror(code),
		    file_remedy(code));
}

bool record_file_check(const struct record_file *file, const char *path, struct error *error)
{
	struct stat node;

	if (is_stream(path))
		return !file->size_max ||
		       fail_usage(error, "--record-max needs a file, and %.200s is none", path);
	return file->overwrite || lstat(path, &node) || refuse(path, EEXIST, error);
}

/* Always a new file, so that it has our mode and owner, and no link is followed. */
static bool create(struct record_file *file, bool overwrite)
{
	uid_t uid;
	gid_t gid;

	if (overwrite && unlink(file->path) && errno != ENOENT)
		return false;
	file->fd = open(file->path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	if (file->fd >= 0 && owner_ids(&uid, &gid))
		(void)!fchown(file->fd, uid, gid); /* some file systems have no owners */
	return file->fd >= 0;
}

/* After a failure the file is cut back to its last whole line. */
static bool append_bytes(struct record_file *file, const char *bytes, size_t size,
			 struct error *error)
{
	if (file_write_all(file->fd, bytes, size)) {
		file->size += size;
		return true;
	}
	fail(error,
	     "the recording stopped: cannot write %.200s: %s. Its frames so far are whole; %s",
	     file->path, strerror(errno), file_remedy(errno));
	(void)!ftruncate(file->fd, (off_t)file->size);
	record_file_close(file);
	return false;
}

static bool append(struct record_file *file, const char *text, size_t size, struct error *error)
{
	const char *bytes = file->packer ? packer_pack(file->packer, text, &size, false) : text;

	return append_bytes(file, bytes, size, error);
}

bool record_file_complete(struct record_file *file, struct error *error)
{
	size_t size = 0;
	const char *end = file->packer ? packer_pack(file->packer, "", &size, true) : "";

	return append_bytes(file, end, size, error);
}

static void end_file(struct record_file *file)
{
	if (file->open)
		close(file->fd);
	file->open = false;
	packer_free(file->packer);
	file->packer = NULL;
}

/* Each file of a rotated recording has the header, so that it plays alone. */
static bool begin_file(struct record_file *file, struct error *error)
{
	file->open = true;
	file->terminal = isatty(file->fd);
	file->size = 0;
	file->packer = file->compress && !file->terminal ? packer_new() : NULL;

	bool ok = !file->header || append(file, file->header, strlen(file->header), error);

	file->header_size = file->size;
	return ok;
}

/* The open does not wait for a pipe's reader to come, but writes do wait for it to read. */
static int open_stream(const char *path)
{
	int fd = open(path, O_WRONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);

	if (fd >= 0)
		fcntl(fd, F_SETFL, 0);
	return fd;
}

/* Numbers that are taken are passed over. */
static bool next_file(struct record_file *file, bool overwrite, struct error *error)
{
	do
		snprintf(file->path, sizeof(file->path), "%s.%04u", file->base, ++file->part);
	while (!create(file, overwrite) && errno == EEXIST);
	return file->fd >= 0 ? begin_file(file, error) : refuse(file->path, errno, error);
}

bool record_file_open(struct record_file *file, const char *path, struct error *error)
{
	struct brief name =
		date_local((int64_t)clock_read(CLOCK_REALTIME), "sampletop-%Y%m%d-%H%M%S");

	snprintf(file->base, sizeof(file->base), "%s%s", path ? path : name.s,
		 path ? "" : record_file_suffix(file->compress));
	text_copy(file->path, sizeof(file->path), file->base);
	file->part = 0;
	if (path && !strcmp(path, "-"))
		file->fd = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
	else if (path && is_stream(path))
		file->fd = open_stream(path);
	else if (!create(file, path && file->overwrite) && !path && errno == EEXIST)
		return next_file(file, false, error);
	return file->fd >= 0 ? begin_file(file, error) : refuse(file->path, errno, error);
}

bool record_file_create(struct record_file *file, const char *path, struct error *error)
{
	text_copy(file->path, sizeof(file->path), path);
	return create(file, false) ? begin_file(file, error) : refuse(path, errno, error);
}

static bool append_for_terminal(struct record_file *file, const char *lines, struct error *error)
{
	size_t size;
	char *safe;
	FILE *out = xmemstream(&safe, &size);

	json_write_for_terminal(out, lines);
	fclose(out);

	bool ok = append(file, safe, size, error);

	free(safe);
	return ok;
}

bool record_file_write(struct record_file *file, const char *lines, bool is_header,
		       struct error *error)
{
	size_t size = strlen(lines);

	if (is_header) {
		free(file->header);
		file->header = xstrdup(lines);
	}
	/* What they compress to is not known yet, but it is less. */
	if (file->size_max && file->size > file->header_size &&
	    file->size + size > file->size_max) {
		if (!record_file_complete(file, error))
			return false;
		end_file(file);
		if (!next_file(file, file->overwrite, error))
			return false;
		if (is_header)
			return true; /* the new file has begun with it */
	}

	bool begins = is_header && !file->size;
	bool ok = file->terminal ? append_for_terminal(file, lines, error)
				 : append(file, lines, size, error);

	if (begins)
		file->header_size = file->size;
	return ok;
}

void record_file_close(struct record_file *file)
{
	end_file(file);
	free(file->header);
	file->header = NULL;
}
