/* Loads that leak memory, give it back, or want more than there is. */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include "load.h"

#define MB (1L << 20)

static char *map(long bytes)
{
	char *pages = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	must(pages != MAP_FAILED, "mmap");
	return pages;
}

/* Inline, so that its caller is the function that touches the pages. */
static inline __attribute__((always_inline)) void touch(volatile char *pages, long bytes)
{
	for (long at = 0; at < bytes; at += 4096)
		pages[at] = 1;
}

static FRAME void leak(char *pages, long bytes)
{
	touch(pages, bytes);
}

static FRAME void churn(long bytes)
{
	char *pages = map(bytes);

	touch(pages, bytes);
	munmap(pages, bytes);
}

static void sleep_until(uint64_t end)
{
	for (uint64_t time; (time = now()) < end;)
		usleep((useconds_t)((end - time) / 1000));
}

static volatile sig_atomic_t signals;

static void count_signal(int signal)
{
	signals++;
}

/* Each page comes in turn with one of `others`, so they leave holes between them when they go. */
static void leak_between(char *pages, char *others)
{
	for (long at = 0; at < MB; at += 4096) {
		leak(pages + at, 4096);
		touch(others + at, 4096);
	}
}

/* With stay, it gives half of it back at SIGUSR1, and never ends. */
void load_leak(struct job *job)
{
	const char *how = job->rest[1] ? job->rest[1] : "";
	long bytes = job->number * MB;
	char *pages = map(bytes), *others = map(bytes);
	uint64_t began = now();

	madvise(pages, bytes, strstr(how, "huge") ? MADV_HUGEPAGE : MADV_NOHUGEPAGE);
	madvise(others, bytes, MADV_NOHUGEPAGE);
	for (long at = 0; at < bytes; at += MB) {
		if (strstr(how, "scattered"))
			leak_between(pages + at, others + at);
		else
			leak(pages + at, MB);
		if (!strstr(how, "alone"))
			churn(10 * MB);
		sleep_until(began +
			    (uint64_t)(job->seconds * 1e9 * (double)(at + MB) / (double)bytes));
	}
	munmap(others, bytes);
	signal(SIGUSR1, count_signal);
	signal(SIGTERM, SIG_DFL);
	report(job, "\"bytes\":%ld,", bytes);
	fflush(stdout);
	while (strstr(how, "stay")) {
		usleep(10000);
		if (signals)
			madvise(pages, bytes / 2, MADV_DONTNEED);
	}
}

/* It takes NUMBER MB in five steps of 100 ms, and gives all back. */
void load_sawtooth(struct job *job)
{
	long step = job->number * MB / 5;
	char *pages = map(5 * step);

	for (long turn = 0; running(job); turn++) {
		if (turn % 5 == 0)
			madvise(pages, 5 * step, MADV_DONTNEED);
		touch(pages + turn % 5 * step, step);
		usleep(100000);
	}
	report(job, "%s", "");
}

/* It goes through NUMBER MB twice. */
void load_thrash(struct job *job)
{
	char *pages = map(job->number * MB);
	struct rusage before, after;

	getrusage(RUSAGE_SELF, &before);
	madvise(pages, job->number * MB, MADV_NOHUGEPAGE);
	touch(pages, job->number * MB);
	touch(pages, job->number * MB);
	getrusage(RUSAGE_SELF, &after);
	report(job, "\"major_faults\":%ld,", after.ru_majflt - before.ru_majflt);
}
