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

/* The largest real files take a few seconds. The first is its own time, so load does not count. */
#define JOB_CPU_NS (20 * NS_PER_SEC)
#define JOB_WALL_NS (120 * NS_PER_SEC)
#define LOOK_MS 500

static void count_time(struct helper *helper)
{
	struct timespec used;
	clockid_t clock;

	if (clock_getcpuclockid(helper->pid, &clock) || clock_gettime(clock, &used))
		return;

	uint64_t ns = (uint64_t)used.tv_sec * NS_PER_SEC + (uint64_t)used.tv_nsec;

	helper->spent_ns += ns - helper->counted_ns;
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

static bool send_job(const struct helper *helper, int job, const int *fds, size_t count)
{
	union {
		struct cmsghdr header;
		char bytes[CMSG_SPACE(JOB_DESCRIPTORS_MAX * sizeof(int))];
	} rights = { .bytes = { 0 } };
	struct msghdr message = { .msg_iov = &(struct iovec){ &job, sizeof(job) },
				  .msg_iovlen = 1,
				  .msg_control = &rights,
				  .msg_controllen = CMSG_SPACE(count * sizeof(int)) };

	rights.header.cmsg_len = CMSG_LEN(count * sizeof(int));
	rights.header.cmsg_level = SOL_SOCKET;
	rights.header.cmsg_type = SCM_RIGHTS;
	memcpy(CMSG_DATA(&rights.header), fds, count * sizeof(int));
	return sendmsg(helper->socket, &message, MSG_DONTWAIT | MSG_NOSIGNAL) > 0;
}

static bool await_answer(struct helper *helper, struct elf_identity *answer)
{
	struct pollfd waits[] = { { helper->socket, POLLIN, 0 }, { helper->quit_fd, POLLIN, 0 } };
	uint64_t deadline = clock_now() + JOB_WALL_NS, allowed = helper->counted_ns + JOB_CPU_NS;
	int ready;

	do {
		ready = poll(waits, COUNT_OF(waits), LOOK_MS);
		count_time(helper);
	} while (ready <= 0 && clock_now() < deadline && helper->counted_ns < allowed);
	return recv(helper->socket, answer, sizeof(*answer), MSG_DONTWAIT) == sizeof(*answer);
}

static bool run_job(struct helper *helper, int job, const int *fds, size_t count,
		    struct elf_identity *answer)
{
	/* One that has been killed between two jobs is no fault of this file's. */
	if (helper->pid && !send_job(helper, job, fds, count))
		helper_stop(helper);
	if ((helper->pid || (start(helper) && send_job(helper, job, fds, count))) &&
	    await_answer(helper, answer))
		return true;
	helper_stop(helper);
	return false;
}

/* The answer goes into paths, so it must be no more than it claims to be. */
bool helper_identify(struct helper *helper, int fd, struct elf_identity *identity)
{
	if (!run_job(helper, JOB_IDENTIFY, &fd, 1, identity))
		return false;
	identity->build_id[sizeof(identity->build_id) - 1] = 0;
	identity->link[sizeof(identity->link) - 1] = 0;
	identity->build_id[strspn(identity->build_id, "0123456789abcdef")] = 0;
	if (strchr(identity->link, '/'))
		identity->link[0] = 0;
	return true;
}

bool helper_symbol_table(struct helper *helper, int job, int fd, const int *debug_fds,
			 size_t debug_count, struct symbol_table *symbol_table)
{
	int fds[JOB_DESCRIPTORS_MAX] = { fd, memfd_create("symbol-table", MFD_CLOEXEC) };

	if (fds[1] < 0)
		return false;
	for (size_t i = 0; i < debug_count; i++)
		fds[2 + i] = debug_fds[i];

	bool ok = run_job(helper, job, fds, 2 + debug_count, &(struct elf_identity){ 0 }) &&
		  symbol_table_read(symbol_table, fds[1]);

	close(fds[1]);
	return ok;
}
