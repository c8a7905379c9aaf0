#include "collect/spans/user_files.h"

#include <errno.h>
#include <glob.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "base/text.h"

/* What is being sought, and where it goes. */
struct file_search {
	struct found_file *found;
	char *name;
};

static void close_found(struct found_file *found)
{
	int code = errno;

	finder_close(found);
	*found = (struct found_file){ .fd = -1, .root = -1 };
	errno = code;
}

/* In the root of that process, or with 0 in ours. */
static bool open_in_root(struct file_search search, int pid, const char *path)
{
	if (!finder_open_path(search.found, pid, path)) {
		close_found(search.found);
		return false;
	}
	search.name[0] = 0;
	if (pid)
		text_append(search.name, SPAN_PATH_SIZE, "/proc/%d/root", pid);
	text_append(search.name, SPAN_PATH_SIZE, "%s", path);
	return true;
}

/* The name keeps its last part also if that is a link, as redis-server is to redis-check-rdb. */
static bool open_own(struct file_search search, const char *path)
{
	char full[PATH_MAX], folder[PATH_MAX] = "";

	if (!realpath(path, full) || !open_in_root(search, 0, full))
		return false;
	text_append(folder, sizeof(folder), "%.*s.", (int)(basename(path) - path), path);
	if (realpath(folder, full)) {
		search.name[0] = 0;
		text_append(search.name, SPAN_PATH_SIZE, "%s/%s", full[1] ? full : "",
			    basename(path));
	}
	return true;
}

static bool is_same_file(int fd, const struct stat *wanted)
{
	struct stat file;

	return !fstat(fd, &file) && file.st_ino == wanted->st_ino && file.st_dev == wanted->st_dev;
}

/*
 * `link` leads to the very file, also in a container and once it has been replaced. A path is
 * better if it leads there too, as the debug files lie beside that.
 */
static bool open_linked(struct file_search search, int pid, const char *link)
{
	char path[PATH_MAX] = "";
	struct stat wanted;

	if (readlink(link, path, sizeof(path) - 1) < 0 || stat(link, &wanted))
		return false;
	for (int turn = 0; turn < 2; turn++) {
		if (open_in_root(search, turn ? pid : 0, path) &&
		    is_same_file(search.found->fd, &wanted))
			return true;
		close_found(search.found);
	}
	text_copy(search.name, SPAN_PATH_SIZE, link);
	return finder_open_link(search.found, link);
}

/* A library can go by the start of its name: libc is libc.so.6. */
static bool is_named(const char *path, const char *wanted)
{
	const char *own = basename(path);
	size_t length = strlen(wanted);

	return !strncmp(own, wanted, length) &&
	       (!own[length] || !strcmp(own + length, " (deleted)") ||
		(strstr(own, ".so") && own[length] == '.'));
}

static bool open_mapped(struct file_search search, int pid, const char *wanted)
{
	char line[PATH_MAX + 128], link[80];
	bool is_open = false;

	snprintf(link, sizeof(link), "/proc/%d/maps", pid);

	FILE *maps = fopen(link, "re");

	while (maps && !is_open && fgets(line, sizeof(line), maps)) {
		char *rest, *path = strchr(line, '/');
		unsigned long start = strtoul(line, &rest, 16), end = strtoul(rest + 1, &rest, 16);

		line[strcspn(line, "\n")] = 0;
		if (!path || rest[3] != 'x' || !is_named(path, wanted))
			continue;
		/* Such a link takes CAP_SYS_ADMIN. */
		snprintf(link, sizeof(link), "/proc/%d/map_files/%lx-%lx", pid, start, end);
		is_open = open_linked(search, pid, link) || open_in_root(search, pid, path);
	}
	if (maps)
		fclose(maps);
	return is_open;
}

/* `folders` have colons between them, and may be NULL. `ending` is a pattern. */
static bool open_among(struct file_search search, const char *folders, const char *wanted,
		       const char *ending)
{
	char *copy = xstrdup(folders), pattern[PATH_MAX];
	bool is_open = false;
	glob_t paths;

	for (char *rest = copy, *folder; !is_open && (folder = strsep(&rest, ":"));) {
		snprintf(pattern, sizeof(pattern), "%s/%s%s", *folder ? folder : ".", wanted,
			 ending);
		is_open = !glob(pattern, 0, NULL, &paths) && open_own(search, paths.gl_pathv[0]);
		globfree(&paths);
	}
	free(copy);
	return is_open;
}

/* A name that ends in .so is often a linker's script, so one with a version comes first. */
static bool open_library(struct file_search search, const char *wanted)
{
	static const char *const endings[] = { ".so.[0-9]*", ".[0-9]*", "", ".so" };
	const char *own = getenv("LD_LIBRARY_PATH");
	char folders[PATH_MAX] = "";
	struct utsname machine;

	uname(&machine);
	text_append(folders, sizeof(folders),
		    "%s%s/usr/local/lib:/usr/lib/%s-linux-gnu:/lib/%s-linux-gnu:/usr/lib64:/lib64:"
		    "/usr/lib:/lib",
		    own ? own : "", own ? ":" : "", machine.machine, machine.machine);
	for (size_t i = 0; i < COUNT_OF(endings); i++)
		if (open_among(search, folders, wanted, endings[i]))
			return true;
	return false;
}

static bool open_by_name(struct file_search search, const char *wanted, int pid,
			 const struct setup *setup)
{
	if (pid > 0 && open_mapped(search, pid, wanted))
		return true;
	list_each(each, &setup->filter.pids)
		if (open_mapped(search, *each, wanted))
			return true;
	if (setup->command && strchr(setup->command, '/') &&
	    !strcmp(basename(setup->command), wanted))
		return open_own(search, setup->command);
	return open_among(search, getenv("PATH"), wanted, "") || open_library(search, wanted) ||
	       open_own(search, wanted);
}

/* The links of /proc name files in another root, so their text must not be followed in ours. */
static bool open_by_path(struct file_search search, const char *path)
{
	char *rest = NULL;
	long pid = strncmp(path, "/proc/", 6) ? 0 : strtol(path + 6, &rest, 10);

	if (pid <= 0 || pid > INT_MAX)
		return open_own(search, path);
	if (!strncmp(rest, "/root/", 6))
		return open_in_root(search, (int)pid, rest + 5);
	return open_linked(search, (int)pid, path);
}

bool user_files_open(struct found_file *found, char name[SPAN_PATH_SIZE], const char *typed,
		     int pid, const struct setup *setup, struct error *error)
{
	struct file_search search = { found, name };
	char program[32];

	*found = (struct found_file){ .fd = -1, .root = -1 };
	if (!*typed && setup->command) {
		typed = setup->command;
	} else if (!*typed && setup->filter.pids.n == 1) {
		snprintf(program, sizeof(program), "/proc/%d/exe", setup->filter.pids.v[0]);
		typed = program;
	} else if (!*typed) {
		return fail_usage(error, "a function needs its file, unless there is a command or "
					 "one -p; write user:PATH:FUNCTION");
	}
	if (!strchr(typed, '/'))
		return open_by_name(search, typed, pid, setup) ||
		       fail_usage(
			       error,
			       "there is no program or library %.200s; give its path, or with -p "
			       "a process that has it",
			       typed);
	return open_by_path(search, typed) ||
	       fail_usage(error, "cannot read %.300s: %s; give the path of a program or a library",
			  typed, errno == ENOEXEC ? "it is no file of code" : strerror(errno));
}
