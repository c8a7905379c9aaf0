/* Loads that wait for a known reason, and time their own waits. */
#include <fcntl.h>
#include <linux/userfaultfd.h>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "load.h"

#define NAP_NS 200000000

/* The main thread's clock, and the scheduler's account of it. */
struct clocks {
	uint64_t wall, ran, delayed;
};

static uint64_t waits, blocked_ns;
static volatile pid_t partner; /* the thread that it waits for */

static uint64_t delayed_so_far(void)
{
	static int schedstat = -1;
	char text[128] = "";
	uint64_t delayed;

	schedstat = schedstat < 0 ? open("/proc/self/schedstat", O_RDONLY) : schedstat;
	must(pread(schedstat, text, sizeof(text) - 1, 0) > 0, "schedstat");
	must(sscanf(text, "%*u %lu", &delayed) == 1, "schedstat");
	return delayed;
}

/* The three are of one moment only if it has not been preempted between them. */
static struct clocks read_clocks(void)
{
	struct clocks clocks;
	struct timespec ran;

	do {
		clocks.delayed = delayed_so_far();
		/* Unlike the run time in the file, this one is up to date. */
		clock_gettime(CLOCK_THREAD_CPUTIME_ID, &ran);
		clocks.wall = now();
	} while (clocks.delayed != delayed_so_far());
	clocks.ran = ran.tv_sec * 1000000000ULL + ran.tv_nsec;
	return clocks;
}

/* It was blocked for as long as it neither ran nor could have. */
static void end_wait(struct clocks before)
{
	struct clocks after = read_clocks();

	blocked_ns += (after.wall - before.wall) - (after.ran - before.ran) -
		      (after.delayed - before.delayed);
	waits++;
}

#define TIMED(statement)                              \
	do {                                          \
		struct clocks before = read_clocks(); \
		statement;                            \
		end_wait(before);                     \
	} while (0)

static uint64_t delayed_at_start;

static void report_waits(const struct job *job)
{
	struct clocks clocks = read_clocks();

	report(job,
	       "\"waits\":%lu,\"blocked_ns\":%ld,\"ran_ns\":%lu,\"delayed_ns\":%lu,"
	       "\"delayed_in_loop_ns\":%lu,\"partner\":%d,",
	       waits, blocked_ns, clocks.ran, clocks.delayed, clocks.delayed - delayed_at_start,
	       partner);
}

static void nap(void)
{
	syscall(SYS_nanosleep, &(struct timespec){ 0, NAP_NS }, NULL);
}

static void start_partner(void *(*run)(void *), void *argument)
{
	pthread_t thread;

	must(!pthread_create(&thread, NULL, run, argument), "pthread_create");
}

static void become_partner(const char *name)
{
	prctl(PR_SET_NAME, name);
	partner = gettid();
}

void load_naps(struct job *job)
{
	while (running(job))
		TIMED(nap());
	report_waits(job);
}

void load_pipe(struct job *job)
{
	int ends[2];
	char byte;

	must(!pipe(ends), "pipe");

	pid_t child = fork();

	if (!child) {
		prctl(PR_SET_NAME, "feeder");
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		close(ends[0]);
		do
			nap();
		while (write(ends[1], "", 1) == 1);
		_exit(0);
	}
	partner = child;
	while (running(job))
		TIMED(must(read(ends[0], &byte, 1) == 1, "read"));
	report_waits(job);
}

/* Both ends are on one CPU, so it sends no IPIs. */
void load_chatter(struct job *job)
{
	int there[2], back[2];
	char byte;

	must(!pipe(there) && !pipe(back), "pipe");
	if (!fork()) {
		close(there[1]);
		while (read(there[0], &byte, 1) == 1 && write(back[1], "", 1) == 1)
			continue;
		_exit(0);
	}
	for (; running(job); waits++)
		must(write(there[1], "", 1) == 1 && read(back[0], &byte, 1) == 1, "pipe");
	report_waits(job);
}

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static sem_t asked;
static volatile bool taken; /* its reader clears it, so that one who is late still sees it */

static void *hold_lock(void *nothing)
{
	become_partner("holder");
	for (;;) {
		while (sem_wait(&asked))
			continue;
		pthread_mutex_lock(&lock);
		taken = true;
		nap();
		pthread_mutex_unlock(&lock);
	}
	return NULL;
}

void load_mutex(struct job *job)
{
	sem_init(&asked, 0, 0);
	start_partner(hold_lock, NULL);
	while (running(job)) {
		sem_post(&asked);
		while (!taken)
			sched_yield();
		taken = false;
		TIMED(pthread_mutex_lock(&lock));
		pthread_mutex_unlock(&lock);
	}
	report_waits(job);
}

void load_fsync(struct job *job)
{
	static char block[1 << 20];
	int fd = open("synced", O_WRONLY | O_CREAT, 0600);

	for (unlink("synced"); running(job);) {
		must(pwrite(fd, block, sizeof(block), 0) > 0, "pwrite");
		TIMED(must(!fsync(fd), "fsync"));
	}
	report_waits(job);
}

void load_direct_writes(struct job *job)
{
	static _Alignas(4096) char block[4096];
	int fd = open("/proc/self/fd/0", O_WRONLY | O_DIRECT | O_DSYNC);

	for (long i = 0; i < job->number; i++)
		must(write(fd, block, sizeof(block)) > 0 && !fdatasync(fd), "write");
	report(job, "\"writes\":%ld,", job->number);
}

static void *serve_faults(void *descriptor)
{
	size_t size = (size_t)getpagesize();
	int faults = *(int *)descriptor;
	struct uffd_msg message;

	become_partner("pager");
	while (read(faults, &message, sizeof(message)) > 0) {
		nap();
		ioctl(faults, UFFDIO_ZEROPAGE,
		      &(struct uffdio_zeropage){ { message.arg.pagefault.address, size } });
	}
	return NULL;
}

void load_slow_faults(struct job *job)
{
	static int faults;
	size_t size = (size_t)getpagesize();
	char *page = mmap(NULL, size, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	faults = (int)syscall(SYS_userfaultfd, 0);
	must(faults >= 0 && !ioctl(faults, UFFDIO_API, &(struct uffdio_api){ UFFD_API }) &&
		     !ioctl(faults, UFFDIO_REGISTER,
			    &(struct uffdio_register){ { (uintptr_t)page, size },
						       UFFDIO_REGISTER_MODE_MISSING }),
	     "userfaultfd");
	start_partner(serve_faults, &faults);
	while (running(job)) {
		madvise(page, size, MADV_DONTNEED);
		TIMED((void)*(volatile char *)page);
	}
	report_waits(job);
}

/* A SIGCONT that comes before the stop does nothing, and the next one ends it. */
void load_stopped(struct job *job)
{
	pid_t parent = getpid(), child = fork();

	if (!child) {
		prctl(PR_SET_NAME, "resumer");
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		do
			nap();
		while (!kill(parent, SIGCONT));
		_exit(0);
	}
	partner = child;
	while (running(job))
		TIMED(kill(parent, SIGSTOP));
	report_waits(job);
}

static int outlast_parent(void *job)
{
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	while (running(job))
		nap();
	return 0;
}

/* As after vfork, only a fatal signal ends the wait for the child. */
void load_hung(struct job *job)
{
	static char stack[1 << 16] __attribute__((aligned(16)));

	signal(SIGTERM, SIG_DFL);
	TIMED(clone(outlast_parent, stack + sizeof(stack), CLONE_VFORK | SIGCHLD, job));
	report_waits(job);
}

static void move_about(const struct job *job, pid_t moved)
{
	for (int turn = 1; running(job); turn++) {
		cpu_set_t set;

		usleep(23000);
		CPU_ZERO(&set);
		CPU_SET(job->cpus[turn % job->cpu_count], &set);
		sched_setaffinity(moved, sizeof(set), &set);
	}
}

void load_move(struct job *job)
{
	move_about(job, (pid_t)job->number);
}

static void *move_main_thread(void *job)
{
	become_partner("mover");
	move_about(job, getpid());
	return NULL;
}

/* With several CPUs another thread moves it among them, also while it waits for one. */
/* Until its loop begins, it waits after wake-ups and moves, and not for having been preempted. */
void load_contend(struct job *job)
{
	delayed_at_start = delayed_so_far();
	if (job->cpu_count > 1)
		start_partner(move_main_thread, job);
	while (running(job))
		spin_until(now() + 1000000);
	report_waits(job);
}

static long preemptions(void)
{
	struct rusage usage;

	must(!getrusage(RUSAGE_THREAD, &usage), "getrusage");
	return usage.ru_nivcsw;
}

/*
 * A gap lies between two readings of the clock, and the counts around those take in all of it.
 * A guest's task can have a whole turn while the host runs none of it. That ends a wait but not the
 * gap, and the longest of the waits in a gap is then at least their mean.
 */
void load_starve(struct job *job)
{
	uint64_t longest = 0, longest_mean = 0;

	must(!setpriority(PRIO_PROCESS, 0, 19), "setpriority");

	long before = preemptions(), between = before;

	for (uint64_t last = now(); running(job);) {
		uint64_t gap = now() - last;
		long after = preemptions();

		if (gap > longest)
			longest = gap;
		if (after > before && gap / (after - before) > longest_mean)
			longest_mean = gap / (after - before);
		last += gap;
		before = between;
		between = after;
	}
	report(job, "\"longest_gap_ns\":%lu,\"longest_mean_ns\":%lu,", longest, longest_mean);
}

/* A load cannot time its own exit. The file of a zombie has it, once its last switch is over. */
void load_outlive(struct job *job)
{
	unsigned long ran = 0, delayed = 0, born = now();
	pid_t child = fork();
	char path[64];

	if (!child) {
		execvp(job->rest[0], job->rest);
		give_up("exec");
	}
	must(!waitid(P_PID, child, &(siginfo_t){ 0 }, WEXITED | WNOWAIT), "waitid");

	unsigned long lived = now() - born;

	nap();
	snprintf(path, sizeof(path), "/proc/%d/schedstat", child);

	FILE *file = fopen(path, "r");

	must(file && fscanf(file, "%lu %lu", &ran, &delayed) == 2, "schedstat");
	fclose(file);
	waitpid(child, NULL, 0);
	printf("{\"life_ns\":%lu,\"life_ran_ns\":%lu,\"life_delayed_ns\":%lu}\n", lived, ran,
	       delayed);
}

/* Each route is a function of its own, for the stacks of waits. */
static __attribute__((noinline)) void nap_thrice(void)
{
	for (int i = 0; i < 3; i++)
		nap();
	__asm__ volatile("");
}

static __attribute__((noinline)) void nap_once(void)
{
	nap();
	__asm__ volatile("");
}

/* It stands still while the thread runs, which in an emulator can take a part of a nap's time. */
static uint64_t off_cpu_ns(void)
{
	struct clocks clocks = read_clocks();

	return clocks.wall - clocks.ran;
}

void load_two_naps(struct job *job)
{
	uint64_t long_ns = 0, short_ns = 0;

	while (running(job)) {
		uint64_t start = off_cpu_ns();

		nap_thrice();
		long_ns += off_cpu_ns() - start;
		start = off_cpu_ns();
		nap_once();
		short_ns += off_cpu_ns() - start;
	}
	report(job, "\"nap_thrice\":%lu,\"nap_once\":%lu,", long_ns, short_ns);
}
