/* Just enough of io_uring for one request at a time. */
#pragma once

#include <linux/io_uring.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "load.h"

/* Returns its result. Each process sets up its ring at its first call. */
static inline int ring_run(struct io_uring_sqe request)
{
	static struct io_uring_params layout;
	static struct io_uring_sqe *requests;
	static char *rings;
	static int fd;

	if (!rings) {
		fd = (int)syscall(SYS_io_uring_setup, 1, &layout);
		must(fd >= 0, "io_uring_setup");
		rings = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED, fd,
			     IORING_OFF_SQ_RING);
		requests =
			mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED, fd, IORING_OFF_SQES);
	}

	unsigned *head = (unsigned *)(rings + layout.cq_off.head);
	const struct io_uring_cqe *results = (void *)(rings + layout.cq_off.cqes);

	*requests = request;
	__atomic_fetch_add((unsigned *)(rings + layout.sq_off.tail), 1, __ATOMIC_SEQ_CST);
	must(syscall(SYS_io_uring_enter, fd, 1, 1, IORING_ENTER_GETEVENTS, NULL, 0) == 1,
	     "io_uring_enter");

	int result = results[*head % layout.cq_entries].res;

	__atomic_fetch_add(head, 1, __ATOMIC_SEQ_CST);
	return result;
}
