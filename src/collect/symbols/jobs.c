#include "collect/symbols/jobs.h"

#include <sys/socket.h>

union job_rights {
	struct cmsghdr header;
	char bytes[CMSG_SPACE(JOB_DESCRIPTORS_MAX * sizeof(int))];
};

bool job_send(int socket, const struct job *job, const int *fds, size_t count)
{
	union job_rights rights = { .bytes = { 0 } };
	struct msghdr message = { .msg_iov = &(struct iovec){ (void *)job, sizeof(*job) },
				  .msg_iovlen = 1,
				  .msg_control = &rights,
				  .msg_controllen = count ? CMSG_SPACE(count * sizeof(int)) : 0 };

	rights.header.cmsg_len = CMSG_LEN(count * sizeof(int));
	rights.header.cmsg_level = SOL_SOCKET;
	rights.header.cmsg_type = SCM_RIGHTS;
	memcpy(CMSG_DATA(&rights.header), fds, count * sizeof(int));
	return sendmsg(socket, &message, MSG_DONTWAIT | MSG_NOSIGNAL) > 0;
}

int job_receive(int socket, struct job *job, int fds[JOB_DESCRIPTORS_MAX])
{
	union job_rights rights;
	struct msghdr message = { .msg_iov = &(struct iovec){ job, sizeof(*job) },
				  .msg_iovlen = 1,
				  .msg_control = &rights,
				  .msg_controllen = sizeof(rights) };

	if (recvmsg(socket, &message, 0) != sizeof(*job))
		return -1;

	size_t size = CMSG_FIRSTHDR(&message) ? rights.header.cmsg_len - CMSG_LEN(0) : 0;

	memcpy(fds, CMSG_DATA(&rights.header), size);
	return (int)(size / sizeof(int));
}
