/* Workloads with a known truth. Each prints one JSON line of what it really did. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define JOB_CPUS 64

#ifdef __clang__
#define FRAME __attribute__((noinline, disable_tail_calls))
#else
#define FRAME __attribute__((noipa, optimize("no-optimize-sibling-calls")))
#endif

struct job {
	double seconds;
	uint64_t end;		       /* on CLOCK_MONOTONIC; SIGTERM brings it forward */
	int cpus[JOB_CPUS], cpu_count; /* it runs on the first */
	long number;
	char **rest;
};

uint64_t now(void);
bool running(const struct job *job);
void pin(int cpu);
void spin_until(uint64_t end);
_Noreturn void give_up(const char *what);
#define must(ok, what) ((ok) ? (void)0 : give_up(what))
/* `more` is further JSON members, each followed by a comma. */
void report(const struct job *job, const char *more, ...) __attribute__((format(printf, 2, 3)));

void load_spin(struct job *job);
void load_tick_sync(struct job *job);
void load_tick_dodge(struct job *job);
void load_clock_sync(struct job *job);
void load_functions(struct job *job);
void load_growing(struct job *job);
void load_phases(struct job *job);
void load_routes(struct job *job);
void load_descend(struct job *job);
void load_deep_holes(struct job *job);
void load_cut_off(struct job *job);
void load_stay_deep(struct job *job);
void load_jit(struct job *job);
void load_holes(struct job *job);
void load_disturbed(struct job *job);
void load_forks(struct job *job);
void load_threads(struct job *job);
void load_duty(struct job *job);
void load_resident(struct job *job);
void load_named(struct job *job);
void load_membarrier(struct job *job);
void load_tlb(struct job *job);
void load_wakeups(struct job *job);
void load_perf_ring(struct job *job);
void load_bpf_ring(struct job *job);
void load_bpf_stack(struct job *job);
void load_descriptors(struct job *job);
void load_calls(struct job *job);
void load_exits(struct job *job);
void load_framed(struct job *job);
void load_sleeps(struct job *job);
void load_faults(struct job *job);
void load_naps(struct job *job);
void load_pipe(struct job *job);
void load_chatter(struct job *job);
void load_mutex(struct job *job);
void load_convoy(struct job *job);
void load_deadlock(struct job *job);
void load_mapper(struct job *job);
void load_turns(struct job *job);
void load_requests(struct job *job);
void load_fsync(struct job *job);
void load_direct_writes(struct job *job);
void load_slow_faults(struct job *job);
void load_stopped(struct job *job);
void load_hung(struct job *job);
void load_contend(struct job *job);
void load_move(struct job *job);
void load_starve(struct job *job);
void load_outlive(struct job *job);
void load_two_naps(struct job *job);
void load_guest(struct job *job);
void load_confine(struct job *job);
void load_terminal(struct job *job);
void load_sleepers(struct job *job);
void load_crowd(struct job *job);
void load_hog(struct job *job);
void load_getppid(struct job *job);
void load_empty_hook(struct job *job);
void load_empty_sampler(struct job *job);
void load_slow_timers(struct job *job);
void load_retitle(struct job *job);
void load_exec(struct job *job);
void load_thread_exec(struct job *job);
void load_file(struct job *job);
void load_many_files(struct job *job);
void load_small_reads(struct job *job);
void load_transfer(struct job *job);
void load_short_connections(struct job *job);
void load_many_sockets(struct job *job);
void load_full_backlog(struct job *job);
void load_slow_server(struct job *job);
void load_small_sends(struct job *job);
void load_leak(struct job *job);
void load_sawtooth(struct job *job);
void load_thrash(struct job *job);
void load_stack_disk(struct job *job);
