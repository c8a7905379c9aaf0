/* Loads that own a ring, overfill it, and know how much it lost. */
#include <linux/bpf.h>
#include <linux/perf_event.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "load.h"

static void idle(const struct job *job)
{
	while (running(job))
		usleep(10000);
}

static void *open_faults(void *fd)
{
	struct perf_event_attr attr = {
		.size = sizeof(attr),
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_PAGE_FAULTS,
		.sample_period = 1,
		.sample_type = PERF_SAMPLE_TIME,
		.read_format = PERF_FORMAT_LOST,
	};

	*(int *)fd = (int)syscall(SYS_perf_event_open, &attr, getpid(), -1, -1, 0);
	return NULL;
}

/* REST may say "overwrite", or "orphan" for an event whose opening thread has gone. */
void load_perf_ring(struct job *job)
{
	const char *how = job->rest[0] && job->rest[1] ? job->rest[1] : "";
	char *page = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	uint64_t values[2];
	pthread_t thread;
	int fd;

	if (strcmp(how, "orphan") != 0)
		open_faults(&fd);
	else
		must(!pthread_create(&thread, NULL, open_faults, &fd) &&
			     !pthread_join(thread, NULL),
		     "thread");
	must(fd >= 0 && dup(fd) >= 0, "perf_event_open");
	must(mmap(NULL, 2 * sysconf(_SC_PAGESIZE),
		  strcmp(how, "overwrite") ? PROT_READ | PROT_WRITE : PROT_READ, MAP_SHARED, fd,
		  0) != MAP_FAILED,
	     "mmap");
	for (long i = 0; i < job->number && running(job); i++) {
		*(volatile char *)page = 1;
		madvise(page, 4096, MADV_DONTNEED);
	}
	must(!ioctl(fd, PERF_EVENT_IOC_DISABLE, 0) && read(fd, values, sizeof(values)) > 0, "read");
	report(job, "\"hits\":%llu,\"lost\":%llu,", (unsigned long long)values[0],
	       (unsigned long long)values[1]);
	fflush(stdout);
	idle(job);
}

static int bpf(int command, union bpf_attr attr)
{
	return (int)syscall(SYS_bpf, command, &attr, sizeof(attr));
}

/* Runs NUMBER times a program that writes 8 bytes to a ring of 16k, which nobody reads. */
void load_bpf_ring(struct job *job)
{
	union bpf_attr map = { 0 }, program = { 0 }, run = { 0 };
	long failed = 0;

	map.map_type = BPF_MAP_TYPE_RINGBUF;
	map.max_entries = 16384;
	memcpy(map.map_name, "victim", sizeof("victim"));

	struct bpf_insn code[] = {
		{ BPF_ST | BPF_MEM | BPF_DW, BPF_REG_10, 0, -8, 0 },
		{ BPF_LD | BPF_IMM | BPF_DW, BPF_REG_1, BPF_PSEUDO_MAP_FD, 0,
		  bpf(BPF_MAP_CREATE, map) },
		{ 0 },
		{ BPF_ALU64 | BPF_MOV | BPF_X, BPF_REG_2, BPF_REG_10 },
		{ BPF_ALU64 | BPF_ADD, BPF_REG_2, .imm = -8 },
		{ BPF_ALU64 | BPF_MOV | BPF_K, BPF_REG_3, .imm = 8 },
		{ BPF_ALU64 | BPF_MOV | BPF_K, BPF_REG_4, .imm = BPF_RB_NO_WAKEUP },
		{ BPF_JMP | BPF_CALL, .imm = BPF_FUNC_ringbuf_output },
		{ BPF_JMP | BPF_EXIT },
	};

	program.prog_type = BPF_PROG_TYPE_RAW_TRACEPOINT;
	program.insns = (uintptr_t)code;
	program.insn_cnt = sizeof(code) / sizeof(code[0]);
	program.license = (uintptr_t) "GPL";
	run.test.prog_fd = bpf(BPF_PROG_LOAD, program);
	for (long i = 0; i < job->number; i++) {
		must(!syscall(SYS_bpf, BPF_PROG_TEST_RUN, &run, sizeof(run)), "bpf");
		failed += run.test.retval != 0;
	}
	report(job, "\"failed\":%ld,", failed);
	fflush(stdout);
	idle(job);
}

/* On x86, a program that has a stack for each CPU begins by adding its CPU's offset to r9. */
void load_bpf_stack(struct job *job)
{
	static char code[1 << 20];
	struct bpf_prog_info info = { .jited_prog_len = sizeof(code),
				      .jited_prog_insns = (uintptr_t)code };
	union bpf_attr by_id = { 0 }, asking = { 0 };

	by_id.prog_id = (uint32_t)job->number;
	asking.info.bpf_fd = (uint32_t)bpf(BPF_PROG_GET_FD_BY_ID, by_id);
	asking.info.info_len = sizeof(info);
	asking.info.info = (uintptr_t)&info;
	must(!bpf(BPF_OBJ_GET_INFO_BY_FD, asking), "bpf");
	report(job, "\"is_uprobe\":%d,\"is_private\":%d,", info.type == BPF_PROG_TYPE_KPROBE,
	       !!memmem(code, sizeof(code), "\x65\x4c\x03\x0c\x25", 5));
}

/* NUMBER descriptors, in as many processes as the limit requires. */
void load_descriptors(struct job *job)
{
	struct rlimit limit;
	long held = 0;

	getrlimit(RLIMIT_NOFILE, &limit);
	limit.rlim_cur = limit.rlim_max;
	setrlimit(RLIMIT_NOFILE, &limit);
	while (held < job->number && dup(STDIN_FILENO) >= 0)
		held++;
	for (long total = held; total < job->number && fork(); total += held)
		continue;
	idle(job);
}

/* The least that any BPF sampler can cost. It reports once it is sampling. */
void load_empty_sampler(struct job *job)
{
	struct bpf_insn code[] = { { BPF_ALU64 | BPF_MOV | BPF_K }, { BPF_JMP | BPF_EXIT } };
	struct perf_event_attr attr = { PERF_TYPE_SOFTWARE, sizeof(attr), PERF_COUNT_SW_CPU_CLOCK,
					.sample_period = 1000000000 / job->number };
	int event = (int)syscall(SYS_perf_event_open, &attr, -1, job->cpus[1], -1, 0);
	union bpf_attr program = { 0 };

	program.prog_type = BPF_PROG_TYPE_PERF_EVENT;
	program.insns = (uintptr_t)code;
	program.insn_cnt = 2;
	program.license = (uintptr_t) "GPL";
	must(!ioctl(event, PERF_EVENT_IOC_SET_BPF, bpf(BPF_PROG_LOAD, program)), "attach");
	report(job, "\"hz\":%ld,", job->number);
	fflush(stdout);
	idle(job);
}

/* The least that any hook on the scheduler can cost. It reports once that is attached. */
void load_empty_hook(struct job *job)
{
	struct bpf_insn code[] = { { BPF_ALU64 | BPF_MOV | BPF_K }, { BPF_JMP | BPF_EXIT } };
	union bpf_attr program = { 0 }, hook = { 0 };

	program.prog_type = BPF_PROG_TYPE_RAW_TRACEPOINT;
	program.insns = (uintptr_t)code;
	program.insn_cnt = 2;
	program.license = (uintptr_t) "GPL";
	hook.raw_tracepoint.name = (uintptr_t) "sched_switch";
	hook.raw_tracepoint.prog_fd = bpf(BPF_PROG_LOAD, program);
	must(bpf(BPF_RAW_TRACEPOINT_OPEN, hook) >= 0, "attach");
	report(job, "\"attached\":true,");
	fflush(stdout);
	idle(job);
}

/* A program that spins at each timer's expiry. It reports once that is attached. */
void load_slow_timers(struct job *job)
{
	enum { TURNS_MAX = 8000 }; /* about the most that the verifier takes; 1 ms in a guest */
	struct bpf_insn code[] = {
		{ BPF_JMP | BPF_CALL, .imm = BPF_FUNC_ktime_get_ns },
		{ BPF_ALU64 | BPF_MOV | BPF_X, BPF_REG_6, BPF_REG_0 },
		{ BPF_ALU64 | BPF_MOV | BPF_K, BPF_REG_7, .imm = TURNS_MAX },
		{ BPF_JMP | BPF_CALL, .imm = BPF_FUNC_ktime_get_ns },
		{ BPF_ALU64 | BPF_SUB | BPF_X, BPF_REG_0, BPF_REG_6 },
		{ BPF_JMP | BPF_JGT | BPF_K, BPF_REG_0, .off = 2, .imm = (int)job->number * 1000 },
		{ BPF_ALU64 | BPF_SUB | BPF_K, BPF_REG_7, .imm = 1 },
		{ BPF_JMP | BPF_JNE | BPF_K, BPF_REG_7, .off = -5 },
		{ BPF_ALU64 | BPF_MOV | BPF_K },
		{ BPF_JMP | BPF_EXIT },
	};
	union bpf_attr program = { 0 }, hook = { 0 };

	program.prog_type = BPF_PROG_TYPE_RAW_TRACEPOINT;
	program.insns = (uintptr_t)code;
	program.insn_cnt = sizeof(code) / sizeof(code[0]);
	program.license = (uintptr_t) "GPL";
	hook.raw_tracepoint.name =
		(uintptr_t)(job->rest[1] ? job->rest[1] : "hrtimer_expire_entry");
	hook.raw_tracepoint.prog_fd = bpf(BPF_PROG_LOAD, program);
	must(bpf(BPF_RAW_TRACEPOINT_OPEN, hook) >= 0, "attach");
	report(job, "\"us\":%ld,", job->number);
	fflush(stdout);
	idle(job);
}
