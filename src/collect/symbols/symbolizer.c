#include "collect/symbols/symbolizer.h"

#include <malloc.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <unistd.h>

#include "collect/symbols/perf_map.h"
#include "collect/symbols/sandbox.h"
#include "collect/symbols/symbols.h"
#include "collect/symbols/unwind_table.h"

void symbolizer_symbol_table(struct symbol_table *symbol_table, int fd, bool table,
			     const int *debug_fds, size_t debug_count)
{
	struct elf_file file;

	if (!elf_file_open(&file, fd))
		return;

	fde_list fdes = fdes_read(&file);

	symbols_read(symbol_table, &file, &fdes, debug_fds, debug_count);
	if (table)
		unwind_table_make(symbol_table, &file, &fdes);
	free(fdes.v);
	elf_file_close(&file);
}

static struct elf_identity identify(int fd)
{
	struct elf_identity identity = { 0 };
	struct elf_file file;

	if (elf_file_open(&file, fd)) {
		identity = elf_file_identity(&file);
		elf_file_close(&file);
	}
	return identity;
}

static void write_symbol_table(int job, const int *fds, size_t count)
{
	struct symbol_table symbol_table = { 0 };

	if (job == JOB_PERF_MAP)
		perf_map_read(&symbol_table, fds[0]);
	else
		symbolizer_symbol_table(&symbol_table, fds[0], job == JOB_FUNCTIONS_AND_TABLE,
					fds + 2, count - 2);
	symbol_table_write(&symbol_table, fds[1]);
	symbol_table_free(&symbol_table);
	malloc_trim(0);
}

/* Returns how many descriptors came with it; 0 once the socket has closed. */
static size_t receive_job(int *job, int *fds)
{
	union {
		struct cmsghdr header;
		char bytes[CMSG_SPACE(JOB_DESCRIPTORS_MAX * sizeof(int))];
	} rights;
	struct msghdr message = { .msg_iov = &(struct iovec){ job, sizeof(*job) },
				  .msg_iovlen = 1,
				  .msg_control = &rights,
				  .msg_controllen = sizeof(rights) };

	if (recvmsg(STDIN_FILENO, &message, 0) != sizeof(*job) || !CMSG_FIRSTHDR(&message))
		return 0;

	size_t size = rights.header.cmsg_len - CMSG_LEN(0);

	memcpy(fds, CMSG_DATA(&rights.header), size);
	return size / sizeof(int);
}

int symbolizer_main(void)
{
	int job, fds[JOB_DESCRIPTORS_MAX];

	prctl(PR_SET_NAME, SYMBOLIZER_NAME);
	/* Reading large files is no reason to go ahead of other tasks, as the monitor does. */
	sched_setscheduler(0, SCHED_OTHER, &(struct sched_param){ 0 });
	setpriority(PRIO_PROCESS, 0, MAX(0, getpriority(PRIO_PROCESS, 0)));
	closefrom(STDERR_FILENO + 1);
	/* What a library prints must reach neither the terminal nor a file that takes its number.
	 */
	for (int fd = STDOUT_FILENO; fd <= STDERR_FILENO; fd++)
		dup2(STDIN_FILENO, fd);
	if (chdir("/") || !sandbox_enter())
		_exit(1);
	for (size_t count; (count = receive_job(&job, fds));) {
		struct elf_identity answer = { 0 };

		if (job == JOB_IDENTIFY)
			answer = identify(fds[0]);
		else if (count >= 2)
			write_symbol_table(job, fds, count);
		while (count)
			close(fds[--count]);
		send(STDIN_FILENO, &answer, sizeof(answer), MSG_NOSIGNAL);
	}
	_exit(0);
}
