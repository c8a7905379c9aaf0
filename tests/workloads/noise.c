/* A spinner that records its own holes, and the things that can be injected into it. */
#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

#include "load.h"

#define SHORTEST_HOLE_NS 500
#define LONG_HOLE_NS 20000
#define HOLES_MAX 200000

static struct {
	uint64_t start, ns;
	int64_t stolen;
} holes[HOLES_MAX];

/* How many holes there were of each length. */
#define LENGTH_STEP_NS 10
static uint32_t lengths[LONG_HOLE_NS / LENGTH_STEP_NS];

static atomic_ulong rival_seen, injected;
static atomic_bool over;

/* On the spinner's own CPU, for 10 ms of every 50. */
static void be_rival(const struct job *job)
{
	pin(job->cpus[0]);
	prctl(PR_SET_NAME, "rival");
	setpriority(PRIO_PROCESS, gettid(), -20);
	for (; !over; injected++) {
		usleep(40000);
		for (uint64_t end = now() + 10000000; rival_seen < end;)
			rival_seen = now();
	}
}

static void shoot_down(uint64_t pause_ns)
{
	char *page = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	for (; !over; injected++) {
		spin_until(now() + pause_ns);
		*(volatile char *)page = 1;
		madvise(page, 4096, MADV_DONTNEED);
	}
}

/* To read this file runs refresh_vm_stats() on every CPU, and changes nothing. */
static void queue_work(void)
{
	int file = open("/proc/sys/vm/stat_refresh", O_RDONLY);
	char nothing;

	must(file >= 0, "stat_refresh");
	for (; !over; injected++) {
		spin_until(now() + 500000);
		must(pread(file, &nothing, 1, 0) >= 0, "stat_refresh");
	}
}

static void *inject(void *argument)
{
	const struct job *job = argument;

	pin(job->cpus[1]);
	prctl(PR_SET_NAME, "injector");
	if (!strcmp(job->rest[0], "rival"))
		be_rival(job);
	else if (!strcmp(job->rest[0], "tlb"))
		shoot_down(200000);
	else if (!strcmp(job->rest[0], "tlb-often"))
		shoot_down(10000);
	else if (!strcmp(job->rest[0], "work"))
		queue_work();
	return NULL;
}

/* The clock less what the scheduler has counted as running or runnable: it grows by steal alone. */
static int64_t uncounted(int schedstat)
{
	struct timespec ran;
	char text[128] = "";

	must(pread(schedstat, text, sizeof(text) - 1, 0) > 0, "schedstat");
	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &ran);
	return (int64_t)now() - (ran.tv_sec * 1000000000 + ran.tv_nsec) -
	       strtoll(strchr(text, ' '), NULL, 10);
}

static uint64_t median_hole(uint64_t count)
{
	uint64_t step = 0;

	for (uint64_t seen = 0; step < LONG_HOLE_NS / LENGTH_STEP_NS && 2 * seen < count; step++)
		seen += lengths[step];
	return step * LENGTH_STEP_NS;
}

/* With a second word in REST, it also lists its long holes as [start, length, steal]. */
void load_disturbed(struct job *job)
{
	must(job->cpu_count == 2 && job->rest[0], "it takes two CPUs and a word");

	int schedstat = job->rest[1] ? open("/proc/thread-self/schedstat", O_RDONLY) : -1;
	int64_t stolen = schedstat < 0 ? 0 : uncounted(schedstat);
	uint64_t to_rival = 0, count = 0, all = 0;
	pthread_t injector;

	memset(holes, 0, job->rest[1] ? sizeof(holes) : 0); /* a page fault would be a hole */
	must(!pthread_create(&injector, NULL, inject, job), "pthread_create");
	for (uint64_t last = now(), time; running(job); last = time) {
		time = now();
		all += time - last > SHORTEST_HOLE_NS;
		if (time - last > SHORTEST_HOLE_NS && time - last < LONG_HOLE_NS)
			lengths[(time - last) / LENGTH_STEP_NS]++;
		if (time - last > LONG_HOLE_NS && rival_seen > last)
			to_rival += time - last;
		if (time - last > LONG_HOLE_NS && schedstat >= 0 && count < HOLES_MAX) {
			holes[count].start = last;
			holes[count].ns = time - last;
			holes[count].stolen = uncounted(schedstat) - stolen;
			stolen += holes[count++].stolen;
			time = now();
		}
	}
	over = true;
	pthread_join(injector, NULL);
	for (uint64_t i = 0; i < count; i++)
		printf("%s[%llu,%llu,%lld]%s", i ? "," : "{\"holes\":[",
		       (unsigned long long)holes[i].start, (unsigned long long)holes[i].ns,
		       (long long)holes[i].stolen, i == count - 1 ? "]}\n" : "");
	report(job, "\"rival_ns\":%llu,\"injected\":%lu,\"median_hole_ns\":%llu,",
	       (unsigned long long)to_rival, (unsigned long)injected,
	       (unsigned long long)median_hole(all));
}
