/* Loads that send and receive on loopback in every way, and count the bytes. */
#include <arpa/inet.h>
#include <fcntl.h>
#include <linux/tcp.h>
#include <netdb.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/sendfile.h>
#include <sys/wait.h>

#include "ring.h"

#define CHUNK 4096

static char chunk[CHUNK];

/* A socket with a port of its own, and the address that leads to it. */
struct server {
	int fd, type;
	struct sockaddr_storage address;
	socklen_t size;
};

static int port_of(int fd)
{
	struct sockaddr_in6 address = { 0 }; /* the port is at the same place in both */

	getsockname(fd, (struct sockaddr *)&address, &(socklen_t){ sizeof(address) });
	return ntohs(address.sin6_port);
}

static struct server serve(const char *host, int type, int backlog)
{
	struct server server = { .type = type, .size = sizeof(server.address) };
	struct addrinfo *found;

	must(!getaddrinfo(host, "0", &(struct addrinfo){ AI_NUMERICHOST }, &found), host);
	server.fd = socket(found->ai_family, type, 0);
	must(!bind(server.fd, found->ai_addr, found->ai_addrlen), "bind");
	must(type != SOCK_STREAM || !listen(server.fd, backlog), "listen");
	getsockname(server.fd, (struct sockaddr *)&server.address, &server.size);
	freeaddrinfo(found);
	return server;
}

static int connect_to(const struct server *server)
{
	int fd = socket(server->address.ss_family, server->type, 0);

	must(!connect(fd, (const struct sockaddr *)&server->address, server->size), "connect");
	return fd;
}

static bool forks_server(pid_t *child)
{
	*child = fork();
	if (!*child)
		prctl(PR_SET_NAME, "server");
	return !*child;
}

static long through_pipe(int from, int to)
{
	static int ends[2];

	must(ends[1] || !pipe(ends), "pipe");

	long bytes = splice(from, NULL, ends[1], NULL, CHUNK, 0);

	must(bytes <= 0 || splice(ends[0], NULL, to, NULL, bytes, 0) == bytes, "splice");
	return bytes;
}

static long move_chunk(int fd, const char *how, bool sends)
{
	static int file;
	struct mmsghdr message = { { .msg_iov = &(struct iovec){ chunk, CHUNK },
				     .msg_iovlen = 1 } };

	if (!file)
		file = sends ? memfd_create("data", 0) : open("/dev/null", O_WRONLY);
	if (strstr(how, "splice") || strstr(how, "sendfile"))
		must(pwrite(file, chunk, CHUNK, 0) == CHUNK && !lseek(file, 0, SEEK_SET), "pwrite");
	if (strstr(how, "splice"))
		return sends ? through_pipe(file, fd) : through_pipe(fd, file);
	if (strstr(how, "sendfile") && sends)
		return sendfile(fd, file, NULL, CHUNK);
	if (strstr(how, "ring"))
		return ring_run(
			(struct io_uring_sqe){ .opcode = sends ? IORING_OP_SEND : IORING_OP_RECV,
					       .fd = fd,
					       .addr = (uintptr_t)chunk,
					       .len = CHUNK });
	if (strstr(how, "vector"))
		return (sends ? sendmmsg(fd, &message, 1, 0)
			      : recvmmsg(fd, &message, 1, 0, NULL)) == 1
			       ? (long)message.msg_len
			       : -1;
	if (strstr(how, "peek") && !sends)
		recv(fd, chunk, CHUNK, MSG_PEEK);
	return sends ? write(fd, chunk, CHUNK) : recv(fd, chunk, CHUNK, 0);
}

/* UDP goes one datagram at a time, so that none is dropped. */
void load_transfer(struct job *job)
{
	const char *how = job->rest[1];
	bool is_udp = strstr(how, "udp");
	struct server server = serve(job->rest[2], is_udp ? SOCK_DGRAM : SOCK_STREAM, 1);
	long all = job->number << 10, bytes = 0;
	int answers[2];
	pid_t child;

	must(!pipe(answers), "pipe");

	bool sends = !forks_server(&child);
	int fd = sends ? connect_to(&server) : is_udp ? server.fd : accept(server.fd, NULL, NULL);

	while (bytes < all) {
		long moved = move_chunk(fd, how, sends);

		must(moved > 0, how);
		bytes += moved;
		if (is_udp)
			must((sends ? read(answers[0], chunk, 1) : write(answers[1], chunk, 1)) ==
				     1,
			     "pipe");
	}
	if (!sends)
		_exit(0);
	waitpid(child, NULL, 0);
	report(job, "\"bytes\":%ld,\"server\":%d,\"server_port\":%d,\"port\":%d,", bytes, child,
	       port_of(server.fd), port_of(fd));
}

/* Each sends 100 bytes and gets 10 back. */
void load_short_connections(struct job *job)
{
	struct server server = serve("127.0.0.1", SOCK_STREAM, 16);
	pid_t child;
	bool serves = forks_server(&child);

	for (long i = 0; i < job->number; i++) {
		int fd = serves ? accept(server.fd, NULL, NULL) : connect_to(&server);

		must(serves ? read(fd, chunk, 100) == 100 && write(fd, chunk, 10) == 10
			    : write(fd, chunk, 100) == 100 && read(fd, chunk, 10) == 10,
		     "exchange");
		close(fd);
	}
	if (serves)
		_exit(0);
	waitpid(child, NULL, 0);
	report(job, "\"server\":%d,\"server_port\":%d,", child, port_of(server.fd));
}

/* A datagram to each of NUMBER addresses of loopback, and then many to one. */
void load_many_sockets(struct job *job)
{
	struct server server = serve("0.0.0.0", SOCK_DGRAM, 0);
	struct sockaddr_in *address = (struct sockaddr_in *)&server.address;

	for (long i = job->number; i >= 0; i--) {
		address->sin_addr.s_addr = htonl(INADDR_LOOPBACK + (uint32_t)i);

		int fd = connect_to(&server);

		for (int turn = 0; turn < (i ? 1 : 10000); turn++)
			must(write(fd, chunk, 100) == 100, "write");
		close(fd);
	}
	report(job, "\"bytes\":%ld,\"heavy_bytes\":1000000,\"server_port\":%d,",
	       job->number * 100 + 1000000, port_of(server.fd));
}

/* The server accepts nothing for SECONDS, so the third connect() has to send its SYN again. */
void load_full_backlog(struct job *job)
{
	struct server server;
	struct tcp_info info;
	int answers[2], fd = -1;
	pid_t child;

	must(!pipe(answers), "pipe");
	if (forks_server(&child)) {
		server = serve("127.0.0.1", SOCK_STREAM, 1);
		must(write(answers[1], &server, sizeof(server)) == sizeof(server), "write");
		usleep((useconds_t)(job->seconds * 1e6));
		while (accept(server.fd, NULL, NULL) >= 0)
			continue;
	}
	must(read(answers[0], &server, sizeof(server)) == sizeof(server), "read");
	for (int i = 0; i < 3; i++)
		fd = connect_to(&server);
	must(!getsockopt(fd, IPPROTO_TCP, TCP_INFO, &info, &(socklen_t){ sizeof(info) }),
	     "TCP_INFO");
	kill(child, SIGKILL);
	waitpid(child, NULL, 0);
	report(job, "\"server\":%d,\"server_port\":%d,\"retransmits\":%u,", child,
	       ntohs(((struct sockaddr_in *)&server.address)->sin_port), info.tcpi_total_retrans);
}

/* It reports, and then waits in recv() for a server that answers after SECONDS. */
void load_slow_server(struct job *job)
{
	struct server server = serve("127.0.0.1", SOCK_STREAM, 1);
	pid_t child;

	if (forks_server(&child)) {
		int fd = accept(server.fd, NULL, NULL);

		prctl(PR_SET_PDEATHSIG, SIGKILL);
		must(read(fd, chunk, 1) == 1, "read");
		usleep((useconds_t)(job->seconds * 1e6));
		_exit(write(fd, chunk, 1) != 1);
	}

	int fd = connect_to(&server);

	must(write(fd, chunk, 1) == 1, "write");
	report(job, "\"server\":%d,\"server_port\":%d,\"port\":%d,", child, port_of(server.fd),
	       port_of(fd));
	fflush(stdout);
	signal(SIGTERM, SIG_DFL);
	must(recv(fd, chunk, 1, 0) == 1, "recv");
}

/* Nobody reads them, so each is dropped as it arrives. */
void load_small_sends(struct job *job)
{
	struct server server = serve("127.0.0.1", SOCK_DGRAM, 0);
	int fd = connect_to(&server);
	long calls = 0;

	for (; calls % 64 || running(job); calls++)
		must(send(fd, chunk, 64, 0) == 64, "send");
	report(job, "\"calls\":%ld,", calls);
}
