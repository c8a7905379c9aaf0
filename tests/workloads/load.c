#include "load.h"

#include <sched.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <time.h>
#include <unistd.h>

static const struct {
	const char *name;
	void (*run)(struct job *job);
	const char *help;
} loads[] = {
	{ "spin", load_spin, "user code only" },
	{ "tick-sync", load_tick_sync, "in the kernel for 20% of the time, around each tick" },
	{ "tick-dodge", load_tick_dodge, "75% busy, asleep at each tick" },
	{ "clock-sync", load_clock_sync, "in the kernel for 30% of each 1/NUMBER s" },
	{ "functions", load_functions, "70% in seventy(), 30% in thirty()" },
	{ "growing", load_growing, "SECONDS of CPU, a fifth in grows(), and NUMBER% more in that" },
	{ "phases", load_phases,
	  "SECONDS of CPU in each of four functions, and then in the kernel; or the first NUMBER "
	  "of those" },
	{ "routes", load_routes, "known call stacks; with a NUMBER, in a second thread" },
	{ "descend", load_descend, "spins NUMBER calls deep, or 300" },
	{ "deep-holes", load_deep_holes, "is holes, NUMBER calls deep" },
	{ "cut-off", load_cut_off, "spins beneath a page of stack that cannot be read" },
	{ "stay-deep", load_stay_deep, "spins beneath pages of stack that it never touches again" },
	{ "jit", load_jit, "spins beneath code that it has written, and names that REST" },
	{ "holes", load_holes, "measures the time that interrupts take from it" },
	{ "disturbed", load_disturbed,
	  "likewise, while a thread on the second CPU injects REST: rival, tlb, tlb-often, work or "
	  "nothing" },
	{ "forks", load_forks, "children that live 0.5 ms; NUMBER of them, if given" },
	{ "threads", load_threads, "NUMBER threads that run a little every 20 ms, or NUMBER MS" },
	{ "sleepers", load_sleepers, "NUMBER threads that sleep; it reports once they are there" },
	{ "crowd", load_crowd, "NUMBER threads that are always runnable" },
	{ "hog", load_hog, "spins under SCHED_FIFO at priority NUMBER" },
	{ "duty", load_duty,
	  "runs for NUMBER thousandths of each 10 ms, by its own CPU clock; a second number is "
	  "another period, in us" },
	{ "resident", load_resident, "touches NUMBER MB, reports, and sleeps" },
	{ "named", load_named, "spins under the name in REST" },
	{ "membarrier", load_membarrier,
	  "IPIs from the first CPU to the rest; NUMBER calls, or 0 RATE" },
	{ "tlb", load_tlb, "TLB shootdowns from the first CPU to the rest" },
	{ "wakeups", load_wakeups, "two threads on two CPUs wake each other" },
	{ "perf-ring", load_perf_ring, "NUMBER page faults into a perf ring that nobody reads" },
	{ "bpf-ring", load_bpf_ring, "NUMBER writes to a BPF ring that nobody reads" },
	{ "bpf-stack", load_bpf_stack, "says if the BPF program NUMBER has a stack for each CPU" },
	{ "descriptors", load_descriptors, "holds NUMBER descriptors" },
	{ "calls", load_calls, "NUMBER calls of getuid, and some of getsid that fail" },
	{ "exits", load_exits, "NUMBER rounds of functions that end in every way" },
	{ "framed", load_framed, "calls framed() as fast as it can, or every NUMBER us" },
	{ "sleeps", load_sleeps, "NUMBER sleeps, moving from CPU to CPU" },
	{ "faults", load_faults, "NUMBER calls of pread that take 16 page faults" },
	{ "naps", load_naps, "sleeps for 200 ms at a time" },
	{ "pipe", load_pipe, "reads a pipe that a child feeds slowly" },
	{ "chatter", load_chatter, "passes a byte to a child and back, as fast as it can" },
	{ "mutex", load_mutex, "waits for a mutex that a thread holds" },
	{ "convoy", load_convoy,
	  "REST is mutex|heap|pi|rwlock|flock|bytes, which workers wait for" },
	{ "deadlock", load_deadlock, "two threads take two mutexes in opposite orders" },
	{ "mapper", load_mapper, "maps memory, while a thread holds mmap_lock" },
	{ "turns", load_turns, "threads take one mutex for NUMBER steps, as fast as they can" },
	{ "requests", load_requests, "REST is backend|compute|poll|rival, which makes some slow" },
	{ "fsync", load_fsync, "writes a file here, and waits for the disk" },
	{ "direct-writes", load_direct_writes,
	  "NUMBER synchronous writes, and as many flushes, to the disk that is its stdin" },
	{ "file", load_file,
	  "REST is MB HOW PATH [FROM_MB]; HOW has any of write, direct, mapped, ring, cold, "
	  "deleted, sync" },
	{ "many-files", load_many_files, "writes NUMBER small files here, and a heavy one" },
	{ "small-reads", load_small_reads, "reads 4 kB at a time from the file in REST, directly" },
	{ "transfer", load_transfer,
	  "REST is KB HOW HOST; HOW has any of udp, sendfile, splice, ring, vector, peek" },
	{ "short-connections", load_short_connections,
	  "makes NUMBER connections, one after the other" },
	{ "many-sockets", load_many_sockets, "sends to NUMBER addresses, and much to one" },
	{ "full-backlog", load_full_backlog, "connects to a server that does not accept" },
	{ "slow-server", load_slow_server, "waits for a server's answer" },
	{ "small-sends", load_small_sends, "sends 64 bytes at a time by UDP" },
	{ "leak", load_leak,
	  "REST is MB HOW, beside ten times as much churn; HOW has any of huge, alone, scattered, "
	  "stay" },
	{ "sawtooth", load_sawtooth, "takes NUMBER MB and gives them back, twice a second" },
	{ "thrash", load_thrash, "goes through NUMBER MB twice" },
	{ "stack-disk", load_stack_disk,
	  "puts /dev/dm-0 on the disk in REST, or takes it away; for guests" },
	{ "slow-faults", load_slow_faults, "takes page faults that a thread serves slowly" },
	{ "stopped", load_stopped, "stops itself, and a child lets it go on" },
	{ "hung", load_hung, "waits, and no signal but a fatal one ends that" },
	{ "starve", load_starve, "spins at nice 19, and reports the longest gap in its running" },
	{ "contend", load_contend, "spins and reports its delay; it is moved among its CPUs" },
	{ "move", load_move, "moves the task NUMBER among those CPUs" },
	{ "outlive", load_outlive, "runs the command in REST, and gives its whole schedstat" },
	{ "two-naps", load_two_naps, "sleeps in nap_thrice() and in nap_once()" },
	{ "getppid", load_getppid, "calls getppid as fast as it can" },
	{ "empty-hook", load_empty_hook, "an empty BPF program on each context switch" },
	{ "empty-sampler", load_empty_sampler, "an empty BPF program on a cpu-clock of NUMBER Hz" },
	{ "slow-timers", load_slow_timers,
	  "makes each timer, or a tracepoint that follows, take NUMBER us longer; for guests" },
	{ "retitle", load_retitle, "at SIGUSR1, writes x over REST in its command line" },
	{ "exec", load_exec, "at SIGUSR1, becomes the command in REST" },
	{ "thread-exec", load_thread_exec, "the same, from a second thread" },
	{ "terminal", load_terminal, "REST is TEXT COMMAND...: runs it until its screen has TEXT" },
	{ "guest", load_guest, "a KVM guest that spins" },
	{ "confine", load_confine, "REST is nobody|caps|no-bpf|no-perf|userns COMMAND..." },
};

static volatile sig_atomic_t stopped;
static uint64_t started;

uint64_t now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec * 1000000000ULL + time.tv_nsec;
}

bool running(const struct job *job)
{
	return !stopped && now() < job->end;
}

void give_up(const char *what)
{
	perror(what);
	exit(1);
}

void pin(int cpu)
{
	cpu_set_t set;

	CPU_ZERO(&set);
	CPU_SET(cpu, &set);
	must(!sched_setaffinity(0, sizeof(set), &set), "sched_setaffinity");
}

void spin_until(uint64_t end)
{
	/* Mostly arithmetic: where the clock is a system call, reading it is kernel time. */
	while (now() < end)
		for (volatile int i = 0; i < 2000;)
			i++;
}

void report(const struct job *job, const char *more, ...)
{
	struct timespec used;
	va_list args;

	clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &used);
	putchar('{');
	va_start(args, more);
	vprintf(more, args);
	va_end(args);
	printf("\"pid\":%d,\"seconds\":%f,\"cpu_seconds\":%f}\n", getpid(), (now() - started) / 1e9,
	       used.tv_sec + used.tv_nsec / 1e9);
}

static void stop(int signal)
{
	stopped = 1;
}

int main(int argc, char **argv)
{
	for (size_t i = 0; argc >= 4 && i < sizeof(loads) / sizeof(loads[0]); i++) {
		if (strcmp(argv[1], loads[i].name) != 0)
			continue;

		struct job job = { .seconds = strtod(argv[3], NULL), .rest = argv + 4 };

		for (char *at = argv[2]; *at && *at != '-' && job.cpu_count < JOB_CPUS;
		     at += *at == ',')
			job.cpus[job.cpu_count++] = (int)strtol(at, &at, 10);
		if (job.cpu_count)
			pin(job.cpus[0]);
		job.number = argc > 4 ? strtol(argv[4], NULL, 10) : 0;
		prctl(PR_SET_NAME, loads[i].run == load_named ? argv[4] : loads[i].name);
		signal(SIGTERM, stop);
		started = now();
		job.end = started + (uint64_t)(job.seconds * 1e9);
		loads[i].run(&job);
		return 0;
	}
	fputs("Usage: load KIND CPU[,CPU...]|- SECONDS [NUMBER|REST...]\n", stderr);
	for (size_t i = 0; i < sizeof(loads) / sizeof(loads[0]); i++)
		fprintf(stderr, "  %-11s %s\n", loads[i].name, loads[i].help);
	return 2;
}
