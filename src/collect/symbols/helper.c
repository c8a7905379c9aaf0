#include "collect/symbols/helper.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "collect/lines/locations.h"

/* The largest real files take a few seconds. The first is its own time, so load does not count. */
#define JOB_CPU_NS (20 * NS_PER_SEC)
#define JOB_WALL_NS (120 * NS_PER_SEC)
#define LOOK_MS 20 /* at its CPU time, so that each frame gets its own part of that */
#define BORROWED_MAX (2 * JOB_OFFSETS_MAX + 1) /* files in one job */

/* Like our own CPU clock, this is the whole process's. */
static uint64_t spent_by_all_ns;

uint64_t helpers_cpu_time(void)
{
	return __atomic_load_n(&spent_by_all_ns, __ATOMIC_RELAXED);
}

static void count_time(struct helper *helper)
{
	struct timespec used;
	clockid_t clock;

	if (clock_getcpuclockid(helper->pid, &clock) || clock_gettime(clock, &used))
		return;

	uint64_t ns = (uint64_t)used.tv_sec * NS_PER_SEC + (uint64_t)used.tv_nsec;

	helper->spent_ns += ns - helper->counted_ns;
	__atomic_add_fetch(&spent_by_all_ns, ns - helper->counted_ns, __ATOMIC_RELAXED);
	helper->counted_ns = ns;
}

void helper_stop(struct helper *helper)
{
	if (!helper->pid)
		return;
	close(helper->socket);
	kill(helper->pid, SIGKILL);
	/* One that is stuck in the kernel is left to init. */
	for (int tries = 0; tries < 100 && !waitpid(helper->pid, NULL, WNOHANG); tries++)
		usleep(1000);
	helper->pid = 0;
}

static bool start(struct helper *helper)
{
	char *arguments[] = { SYMBOLIZER_NAME, NULL };
	posix_spawn_file_actions_t actions;
	int ends[2];

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends))
		return false;
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, ends[1], STDIN_FILENO);
	if (posix_spawn(&helper->pid, "/proc/self/exe", &actions, NULL, arguments, environ)) {
		close(ends[0]);
		helper->pid = 0;
	}
	posix_spawn_file_actions_destroy(&actions);
	close(ends[1]);
	helper->socket = ends[0];
	helper->counted_ns = 0;
	return helper->pid;
}

/* Hands it a file that it has asked for, if there is such a one. */
static bool lend(const struct helper *helper, const struct found_file *found, char *path)
{
	path[PATH_MAX - 1] = 0;

	int fd = finder_named_file(found, path);
	bool ok = job_send(helper->socket, &(struct job){ JOB_BORROWED }, &fd, fd >= 0);

	if (fd >= 0)
		close(fd);
	return ok;
}

/* With no `found`, it gets no further file. */
static bool await_answer(struct helper *helper, const struct found_file *found,
			 struct job_answer *answer)
{
	struct pollfd waits[] = { { helper->socket, POLLIN, 0 }, { helper->quit_fd, POLLIN, 0 } };
	uint64_t deadline = clock_now() + JOB_WALL_NS, allowed = helper->counted_ns + JOB_CPU_NS;
	int ready;

	for (int lent = 0; lent <= BORROWED_MAX; lent++) {
		do {
			ready = poll(waits, COUNT_OF(waits), LOOK_MS);
			count_time(helper);
		} while (ready <= 0 && clock_now() < deadline && helper->counted_ns < allowed);
		if (recv(helper->socket, answer, sizeof(*answer), MSG_DONTWAIT) != sizeof(*answer))
			return false;
		if (!answer->wanted[0])
			return !answer->has_failed;
		if (!found || !lend(helper, found, answer->wanted))
			return false;
	}
	return false;
}

static bool run_job(struct helper *helper, uint32_t kind, const int *fds, size_t count,
		    struct job_answer *answer)
{
	struct job job = { kind };

	/* One that has been killed between two jobs is no fault of this file's. */
	if (helper->pid && !job_send(helper->socket, &job, fds, count))
		helper_stop(helper);
	if ((helper->pid || (start(helper) && job_send(helper->socket, &job, fds, count))) &&
	    await_answer(helper, NULL, answer))
		return true;
	helper_stop(helper);
	return false;
}

/* The answer goes into paths, so it must be no more than it claims to be. */
bool helper_identify(struct helper *helper, int fd, struct job_answer *answer)
{
	struct elf_identity *identity = &answer->identity;

	if (!run_job(helper, JOB_IDENTIFY, &fd, 1, answer))
		return false;
	answer->python.version[sizeof(answer->python.version) - 1] = 0;
	if (answer->python.file.stage != STAGE_PYTHON)
		answer->python.file.stage = 0;
	identity->build_id[sizeof(identity->build_id) - 1] = 0;
	identity->link[sizeof(identity->link) - 1] = 0;
	identity->build_id[strspn(identity->build_id, "0123456789abcdef")] = 0;
	if (strchr(identity->link, '/'))
		identity->link[0] = 0;
	return true;
}

bool helper_symbol_table(struct helper *helper, uint32_t job, int fd, const int *others,
			 size_t count, struct symbol_table *symbol_table)
{
	int fds[JOB_DESCRIPTORS_MAX] = { fd, memfd_create("symbol-table", MFD_CLOEXEC) };

	if (fds[1] < 0)
		return false;
	for (size_t i = 0; i < count; i++)
		fds[2 + i] = others[i];

	bool ok = run_job(helper, job, fds, 2 + count, &(struct job_answer){ "" }) &&
		  symbol_table_read(symbol_table, fds[1]);

	close(fds[1]);
	return ok;
}

bool helper_open_lines(struct helper *helper, int fd, const int *debug_fds, size_t debug_count)
{
	int fds[JOB_DESCRIPTORS_MAX] = { fd };

	for (size_t i = 0; i < debug_count; i++)
		fds[1 + i] = debug_fds[i];
	return run_job(helper, JOB_OPEN_LINES, fds, 1 + debug_count, &(struct job_answer){ "" });
}

char *helper_lines(struct helper *helper, const struct found_file *found, const struct job *job,
		   size_t *size)
{
	int fd = memfd_create("lines", MFD_CLOEXEC);
	char *answer = NULL;
	struct stat file;

	if (fd < 0)
		return NULL;
	if (job_send(helper->socket, job, &fd, 1) &&
	    await_answer(helper, found, &(struct job_answer){ "" }) && !fstat(fd, &file) &&
	    file.st_size <= LOCATIONS_ANSWER_MAX) {
		answer = xcalloc((size_t)file.st_size + 1, 1);

		ssize_t got = pread(fd, answer, (size_t)file.st_size, 0);

		*size = (size_t)MAX(got, 0);
	} else {
		helper_stop(helper);
	}
	close(fd);
	return answer;
}

bool helper_sites(struct helper *helper, const struct found_file *found, const struct job *job,
		  const int *debug_fds, size_t debug_count, struct site_plan *plan)
{
	int fds[JOB_DESCRIPTORS_MAX] = { found->fd, memfd_create("sites", MFD_CLOEXEC) };

	if (fds[1] < 0)
		return false;
	for (size_t i = 0; i < debug_count; i++)
		fds[2 + i] = debug_fds[i];

	bool ok = (helper->pid || start(helper)) &&
		  job_send(helper->socket, job, fds, 2 + debug_count) &&
		  await_answer(helper, found, &(struct job_answer){ "" }) &&
		  site_plan_read(plan, fds[1]);

	close(fds[1]);
	if (!ok)
		helper_stop(helper);
	return ok;
}

void helper_variable(struct helper *helper, const struct found_file *found, uint64_t distance,
		     char name[VARIABLE_NAME_SIZE])
{
	int fds[JOB_DESCRIPTORS_MAX] = { found->fd };
	struct job_answer answer;

	name[0] = 0;
	if (!helper_identify(helper, found->fd, &answer))
		return;

	size_t count =
		answer.identity.stripped ? finder_debug_files(found, &answer.identity, fds + 1) : 0;

	if (job_send(helper->socket, &(struct job){ JOB_VARIABLE, 1, .offsets = { distance } }, fds,
		     1 + count) &&
	    await_answer(helper, NULL, &answer))
		snprintf(name, VARIABLE_NAME_SIZE, "%.*s", VARIABLE_NAME_SIZE - 1, answer.variable);
	while (count)
		close(fds[count--]);
}

size_t helper_resident_bytes(const struct helper *helper)
{
	char statm[128];
	const char *second =
		helper->pid && file_read(statm, sizeof(statm), "/proc/%d/statm", helper->pid) > 0
			? strchr(statm, ' ')
			: NULL;

	return second ? strtoul(second, NULL, 10) * (size_t)getpagesize() : 0;
}
