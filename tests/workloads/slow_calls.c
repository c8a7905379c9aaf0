/* A function whose calls are quick, but for a few that are slow for one planted cause. */
#include <arpa/inet.h>
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "load.h"

#define SLOW_NS 50000000
#define SLOW_CALLS 6
#define QUICK_CALLS 40 /* before each slow one */
#define APART __attribute__((noinline))

static volatile int sink;
static int client, server;
static _Atomic uint64_t rival_until;

/* A macro, so that the time is the caller's own in any build. */
#define compute(ns)                                     \
	for (uint64_t end = now() + (ns); now() < end;) \
		for (int i = 0; i < 5000; i++)          \
	sink++

static APART void parse_request(void)
{
	compute(200000);
}

static APART void rebuild_index(void)
{
	compute(SLOW_NS);
}

/* In many pieces, more than a thread's log has stretches for. */
static APART void poll_peer(void)
{
	for (uint64_t end = now() + SLOW_NS; now() < end;)
		usleep(100);
}

static APART void ask_backend(void)
{
	char byte = 0;

	must(write(client, &byte, 1) == 1 && read(client, &byte, 1) == 1, "the backend");
}

static bool caller_sleeps(void)
{
	FILE *file = fopen("/proc/self/stat", "r");
	char state = 0;

	must(file && fscanf(file, "%*s %*s %c", &state) == 1 && !fclose(file), "/proc/self/stat");
	return state == 'S';
}

/* On a busy machine the answer could otherwise be there before the caller has come to wait. */
static void *serve_backend(void *unused)
{
	prctl(PR_SET_NAME, "backend");
	for (char byte; read(server, &byte, 1) == 1; sink += (int)write(server, &byte, 1)) {
		while (!caller_sleeps())
			usleep(100);
		usleep(SLOW_NS / 1000);
	}
	return NULL;
}

/* It takes the CPU whenever it is let. */
static void *rival(void *unused)
{
	prctl(PR_SET_NAME, "rival");
	for (char byte; read(server, &byte, 1) == 1;)
		while (now() < rival_until)
			continue;
	return NULL;
}

static APART void wake_rival(void)
{
	rival_until = now() + SLOW_NS;
	must(write(client, "", 1) == 1, "write");
	while (now() < rival_until)
		sched_yield();
}

APART void handle_request(void (*slow_part)(void))
{
	parse_request();
	if (slow_part)
		slow_part();
	sink++;
}

/* The decoy: far longer than any call, and in none. */
static APART void wait_for_work(void)
{
	usleep(SLOW_NS / 1000);
	compute(SLOW_NS / 5);
}

static int connect_to_self(void)
{
	struct sockaddr_in address = { AF_INET, 0, { htonl(INADDR_LOOPBACK) } };
	int listener = socket(AF_INET, SOCK_STREAM, 0);

	client = socket(AF_INET, SOCK_STREAM, 0);
	must(!bind(listener, (void *)&address, sizeof(address)) && !listen(listener, 1) &&
		     !getsockname(listener, (void *)&address, &(socklen_t){ sizeof(address) }) &&
		     !connect(client, (void *)&address, sizeof(address)) &&
		     (server = accept(listener, NULL, NULL)) >= 0,
	     "a connection on loopback");
	return ntohs(address.sin_port);
}

APART void accept_requests(void (*slow_part)(void), char *list, size_t size)
{
	for (int round = 0; round < SLOW_CALLS; round++) {
		wait_for_work();
		for (int i = 0; i < QUICK_CALLS; i++)
			handle_request(NULL);

		uint64_t began = now();

		handle_request(slow_part);
		snprintf(list + strlen(list), size - strlen(list), "%s%lu", round ? "," : "",
			 (unsigned long)(now() - began));
	}
}

void load_requests(struct job *job)
{
	const char *cause = job->rest[0] ? job->rest[0] : "";
	bool has_rival = !strcmp(cause, "rival");
	int port = connect_to_self();
	char list[SLOW_CALLS * 24] = "";
	pthread_t thread;

	pthread_create(&thread, NULL, has_rival ? rival : serve_backend, NULL);
	do {
		list[0] = 0;
		accept_requests(has_rival		    ? wake_rival
				: !strcmp(cause, "compute") ? rebuild_index
				: !strcmp(cause, "poll")    ? poll_peer
							    : ask_backend,
				list, sizeof(list));
	} while (running(job));
	report(job, "\"port\":%d,\"slow_ns\":[%s],", port, list);
}
