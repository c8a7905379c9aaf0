/*
 * Loads with known call stacks, and with no frame pointers. Each way to burn() is a route, named by
 * a function that only it passes through.
 */
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "load.h"

#define DEEP 200
#define TOO_DEEP 300

static volatile unsigned long sink;
static volatile int turns; /* of the loop in burn(), for the route that is running */

static double thread_seconds(void)
{
	struct timespec used;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
	return used.tv_sec + used.tv_nsec / 1e9;
}

static FRAME void burn(void)
{
	for (int i = turns * 100; i; i--)
		sink = sink * 7 + 3;
}

static FRAME void inner(void)
{
	burn();
}

static FRAME void route_plain(void)
{
	inner();
}

static FRAME int compare(const void *a, const void *b)
{
	burn();
	return 0;
}

static FRAME void route_library(void)
{
	void (*volatile sort)(void *, size_t, size_t, int (*)(const void *, const void *)) = qsort;
	int pair[2] = { 0 };

	sort(pair, 2, sizeof(int), compare);
}

static FRAME void on_signal(int signal)
{
	burn();
}

static FRAME void route_signal(void)
{
	raise(SIGUSR1);
}

static void (*at_bottom)(void) = burn;

static FRAME void descend(int depth)
{
	char room[128]; /* 200 of these are over three times what perf copies */

	if (depth > 1)
		descend(depth - 1);
	else
		at_bottom();
	__asm__("" : : "r"(room));
}

static FRAME void route_deep(void)
{
	descend(DEEP);
}

/* An array of unknown size that must be aligned makes for the most roundabout of frames. */
static FRAME void route_aligned(void)
{
	volatile char aligned[64] __attribute__((aligned(64)));
	volatile char *room = __builtin_alloca(turns % 64 + 1);

	aligned[0] = room[0] = 0;
	burn();
	room[0] = aligned[0];
}

static FRAME void route_vdso(void)
{
	struct timespec time;

	for (int i = turns * 4; i; i--)
		clock_gettime(CLOCK_MONOTONIC_COARSE, &time);
}

static FRAME void route_kernel(void)
{
	for (int i = turns; i; i--)
		syscall(SYS_getppid);
}

static const struct {
	const char *name;
	void (*run)(void);
	int weight;
} routes[] = {
	{ "plain", route_plain, 4 },	 { "library", route_library, 2 },
	{ "signal", route_signal, 2 },	 { "deep", route_deep, 2 },
	{ "aligned", route_aligned, 1 }, { "vdso", route_vdso, 3 },
	{ "kernel", route_kernel, 2 },
};

#define ROUTES (sizeof(routes) / sizeof(routes[0]))

/*
 * Each turn has a length of its own, so that no sampler can fall into step with it. A route's pace
 * is learned, as under emulation some are a hundred times slower than others.
 */
static FRAME void *take_routes(void *argument)
{
	const struct job *job = argument;
	double seconds[ROUTES] = { 0 }, all_turns[ROUTES] = { 0 }, before = thread_seconds();
	char text[512] = "";

	while (running(job)) {
		for (size_t i = 0; i < ROUTES; i++) {
			double wanted = routes[i].weight * (0.5 + drand48()) / 500;

			turns = 1 +
				(seconds[i] > 0 ? (int)(wanted * all_turns[i] / seconds[i]) : 10);
			routes[i].run();

			double after = thread_seconds();

			all_turns[i] += turns;
			seconds[i] += after - before;
			before = after;
		}
	}
	for (size_t i = 0; i < ROUTES; i++)
		snprintf(text + strlen(text), sizeof(text) - strlen(text), "%s\"route_%s\":%f",
			 i ? "," : "", routes[i].name, seconds[i]);
	report(job, "\"routes\":{%s},", text);
	return NULL;
}

void load_routes(struct job *job)
{
	pthread_t thread;

	signal(SIGUSR1, on_signal);
	if (!job->number) {
		take_routes(job);
		return;
	}
	must(!pthread_create(&thread, NULL, take_routes, job), "pthread_create");
	pthread_join(thread, NULL);
}

void load_descend(struct job *job)
{
	turns = 10000;
	while (running(job))
		descend(job->number ? (int)job->number : TOO_DEEP);
	report(job, "%s", "");
}

static struct job *deep_job;

static void measure_holes(void)
{
	load_holes(deep_job);
}

void load_deep_holes(struct job *job)
{
	deep_job = job;
	at_bottom = measure_holes;
	descend((int)job->number);
}

/* A page of its callers' frames is not in memory, as if it had been swapped out. */
static FRAME void burn_cut_off(void)
{
	static char kept[1 << 16];
	size_t page = getpagesize();
	char here, *above = (char *)(((uintptr_t)&here / page + 2) * page);

	memcpy(kept, above, page);
	must(!madvise(above, page, MADV_DONTNEED), "madvise");
	burn();
	memcpy(above, kept, page);
}

void load_cut_off(struct job *job)
{
	at_bottom = burn_cut_off;
	turns = 100000;
	while (running(job))
		descend(DEEP);
	report(job, "%s", "");
}

static FRAME void burn_to_the_end(void)
{
	while (running(deep_job))
		burn();
}

static void *sleep_for_ever(void *unused)
{
	pause();
	return NULL;
}

/* With one thread, NUMA balancing would leave alone the pages that are on its node. */
void load_stay_deep(struct job *job)
{
	pthread_t thread;

	must(!pthread_create(&thread, NULL, sleep_for_ever, NULL), "pthread_create");
	deep_job = job;
	at_bottom = burn_to_the_end;
	turns = 10000;
	descend(DEEP);
	report(job, "%s", "");
}

/* A function that keeps a frame pointer and calls its argument, as a JIT would write it. */
#ifdef __x86_64__
static const unsigned char caller[] = { 0x55, 0x48, 0x89, 0xe5, 0xff, 0xd7, 0x5d, 0xc3 };
#else
static const unsigned caller[] = { 0xa9bf7bfd, 0x910003fd, 0xd63f0000, 0xa8c17bfd, 0xd65f03c0 };
#endif

/* The map is written under the name in REST, if there is one, and the test removes it. */
FRAME void load_jit(struct job *job)
{
	char *code = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC,
			  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	char path[32];

	must(code != MAP_FAILED, "mmap");
	memcpy(code, caller, sizeof(caller));
	__builtin___clear_cache(code, code + sizeof(caller));
	snprintf(path, sizeof(path), "/tmp/perf-%d.map", getpid());
	if (job->rest[0]) {
		FILE *map = fopen(path, "w");

		must(map, path);
		fprintf(map, "%lx 100 overwritten\r\n%lx %zx %s\n", (long)code - 16, (long)code,
			sizeof(caller), job->rest[0]);
		fclose(map);
	}
	turns = 10000;
#ifdef __aarch64__
	/* There, a step by frame pointer can go on only in a caller that keeps one too. */
	sink = (unsigned long)__builtin_frame_address(0);
#endif
	while (running(job))
		((void (*)(void (*)(void)))code)(inner);
	report(job, "%s", "");
}
