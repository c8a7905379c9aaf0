/* Loads that make tasks. */
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "load.h"

void load_forks(struct job *job)
{
	long children = 0;

	for (; running(job) && (!job->number || children < job->number); children++) {
		pid_t child = fork();

		must(child >= 0, "fork");
		if (!child) {
			prctl(PR_SET_NAME, "mayfly");
			spin_until(now() + 500000);
			_exit(0);
		}
		waitpid(child, NULL, 0);
	}
	report(job, "\"children\":%ld,", children);
}

static void *doze(void *argument)
{
	const struct job *job = argument;
	long nap_ms = job->rest[1] ? strtol(job->rest[1], NULL, 10) : 20;

	prctl(PR_SET_NAME, "dozer");
	while (running(job)) {
		spin_until(now() + 200000);
		usleep(nap_ms * 1000);
	}
	return NULL;
}

void load_threads(struct job *job)
{
	pthread_t *threads = calloc(job->number, sizeof(*threads));

	for (long i = 0; i < job->number; i++)
		must(!pthread_create(&threads[i], NULL, doze, job), "pthread_create");
	for (long i = 0; i < job->number; i++)
		pthread_join(threads[i], NULL);
	free(threads);
	report(job, "\"threads\":%ld,", job->number);
}

static uint64_t own_cpu_ns(void)
{
	struct timespec time;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
	return time.tv_sec * 1000000000ULL + time.tv_nsec;
}

/* The cost of waking up is part of its share, and a late period is made up for. */
void load_duty(struct job *job)
{
	const char *period_us = job->number ? job->rest[1] : NULL;
	uint64_t period = period_us ? 1000 * strtoull(period_us, NULL, 10) : 10000000;
	uint64_t start = now(), used = own_cpu_ns();

	for (uint64_t due = start; running(job); due += period) {
		clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME,
				&(struct timespec){ due / 1000000000, due % 1000000000 }, NULL);
		while (own_cpu_ns() - used < (due - start) / 1000 * job->number)
			spin_until(now() + 5000);
	}
	report(job, "%s", "");
}

void load_resident(struct job *job)
{
	size_t size = (size_t)job->number << 20;
	char *memory = mmap(NULL, size, PROT_READ | PROT_WRITE,
			    MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);

	must(memory != MAP_FAILED, "mmap");
	report(job, "%s", "");
	fflush(stdout);
	sleep((unsigned)job->seconds);
}

void load_named(struct job *job)
{
	load_spin(job);
}

static pthread_barrier_t gathered;

static void *wait_then_spin(void *job)
{
	pthread_barrier_wait(&gathered);
	while (running(job))
		spin_until(now() + 100000);
	return NULL;
}

/* One more than there are threads must come to the barrier. */
static void gather(struct job *job)
{
	pthread_attr_t small;
	pthread_t thread;

	pthread_barrier_init(&gathered, NULL, job->number + 1);
	pthread_attr_init(&small);
	pthread_attr_setstacksize(&small, 128 << 10);
	for (long i = 0; i < job->number; i++)
		must(!pthread_create(&thread, &small, wait_then_spin, job), "pthread_create");
	report(job, "\"threads\":%ld,", job->number);
	fflush(stdout);
}

void load_sleepers(struct job *job)
{
	gather(job);
	while (running(job))
		sleep(1);
}

void load_crowd(struct job *job)
{
	gather(job);
	wait_then_spin(job);
}

void load_hog(struct job *job)
{
	must(!sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){ (int)job->number }), "FIFO");
	load_spin(job);
}
