/* The few kernel types that the programs touch. CO-RE finds the real offsets at load time. */
#pragma once

typedef unsigned char __u8;
typedef unsigned short __u16;
typedef unsigned int __u32;
typedef unsigned long long __u64;
typedef short __s16;
typedef int __s32;
typedef long long __s64;
typedef __u16 __be16;
typedef __u32 __be32;
typedef __u32 __wsum;
typedef _Bool bool;
#define true 1
#define false 0

enum {
	BPF_MAP_TYPE_HASH = 1,
	BPF_MAP_TYPE_ARRAY = 2,
	BPF_MAP_TYPE_PROG_ARRAY = 3,
	BPF_MAP_TYPE_PERF_EVENT_ARRAY = 4,
	BPF_MAP_TYPE_PERCPU_ARRAY = 6,
	BPF_MAP_TYPE_RINGBUF = 27,
};

#define BPF_ANY 0
#define BPF_NOEXIST 1
#define BPF_F_MMAPABLE (1U << 10)
#define BPF_F_CURRENT_CPU 0xffffffffULL
#define BPF_RB_NO_WAKEUP 1

#define PF_VCPU 0x00000001
#define PF_EXITING 0x00000004
#define PF_IO_WORKER 0x00000010
#define PF_WQ_WORKER 0x00000020
#define PF_FORKNOEXEC 0x00000040
#define PF_MEMALLOC 0x00000800
#define PF_KTHREAD 0x00200000
#define TASK_PARKED 0x40
#define TASK_WAKING 0x200
#define TASK_NOLOAD 0x400
#define TASK_RTLOCK_WAIT 0x1000 /* for what is a spinlock without PREEMPT_RT */
#define TASK_FROZEN 0x8000	/* by the freezer of cgroup v1, or for a suspend */
#define MAX_RT_PRIO 100

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct pid_namespace;

struct upid {
	int nr;
	struct pid_namespace *ns;
};

struct pid {
	unsigned int level;
	struct upid numbers[1];
};

typedef struct {
	unsigned int val;
} kuid_t;

struct cred {
	kuid_t euid;
};

struct kernfs_node {
	__u64 id;
	const char *name;
};

struct cgroup_root {
	int hierarchy_id; /* 0 for cgroup v2 */
};

struct cgroup_subsys_state {
	struct cgroup *cgroup;
	struct cgroup_subsys_state *parent;
};

struct cgroup {
	struct cgroup_subsys_state self;
	struct kernfs_node *kn;
	struct cgroup_root *root;
};

struct css_set {
	struct cgroup_subsys_state *subsys[1];
	struct cgroup *dfl_cgrp;
};

struct hrtimer {
	void *function;
	__s64 _softexpires;
	__u8 is_soft;
};

struct hrtimer_sleeper {
	struct task_struct *task;
};

struct cfs_bandwidth {
	__s64 period;
	__u64 runtime;
	struct hrtimer period_timer;
};

struct task_group {
	struct cgroup_subsys_state css;
	struct cfs_rq **cfs_rq;
	struct cfs_bandwidth cfs_bandwidth;
};

struct rq {
	__u64 clock, clock_task, clock_pelt;
	unsigned long lost_idle_time;
};

struct cfs_rq {
	struct rq *rq;
	struct task_group *tg;
	struct sched_entity *curr;
	int runtime_enabled;
	__s64 runtime_remaining;
	int throttled; /* one bit from Linux 6.18 */
	int throttle_count;
	__u64 throttled_clock_pelt_time;
};

struct sched_avg {
	__u64 last_update_time;
};

struct sched_entity {
	__u64 exec_start;
	__u64 sum_exec_runtime;
	struct sched_entity *parent;
	struct cfs_rq *cfs_rq;
	struct sched_avg avg;
};

struct sched_dl_entity {
	unsigned int dl_throttled : 1;
};

struct sched_info {
	__u64 run_delay, last_arrival, last_queued;
};

struct irqaction {
	const char *name;
	struct irqaction *next;
	unsigned int flags;
};

struct work_struct {
	void *func;
};

typedef struct {
	int counter;
} atomic_t;

typedef struct {
	unsigned long sig[1];
} sigset_t;

struct sigpending {
	sigset_t signal;
};

struct signal_struct {
	struct sigpending shared_pending;
	int nr_threads;
	atomic_t live;
};

struct task_io_accounting {
	__u64 read_bytes, write_bytes;
};

struct list_head {
	struct list_head *next, *prev;
};

struct thread_info {
	unsigned long flags;
	__u32 cpu;
	__u32 status;
};

struct restart_block {
	void *fn;
};

struct task_struct {
	struct thread_info thread_info;
	unsigned int __state;
	unsigned int flags;
	int prio;
	int pid;
	int tgid;
	unsigned int on_cpu; /* one byte in newer kernels */
	unsigned int on_rq;  /* likewise */
	int exit_state;
	struct sched_entity se;
	struct sched_dl_entity dl;
	struct sched_info sched_info;
	struct task_io_accounting ioac;
	struct task_struct *real_parent;
	struct task_struct *group_leader;
	struct pid *thread_pid;
	__u64 utime;
	__u64 stime;
	__u64 gtime;
	unsigned long nvcsw;
	unsigned long nivcsw;
	__u64 start_time;
	const struct cred *real_cred;
	char comm[16];
	struct css_set *cgroups;
	struct signal_struct *signal;
	struct sigpending pending;
	sigset_t blocked;
	struct files_struct *files;
	struct list_head perf_event_list;
	struct mm_struct *mm;
	struct restart_block restart_block;
	struct fs_struct *fs;
	struct nsproxy *nsproxy;
	struct bio_list *bio_list;
	__u64 start_boottime;
	__u64 self_exec_id;
	unsigned int in_execve : 1;
	unsigned int in_iowait : 1;
	unsigned int frozen : 1; /* by cgroup v2 */
	unsigned int sched_contributes_to_load : 1;
};

struct cpumask {
	unsigned long bits[1];
};

struct bpf_iter_meta {
	struct seq_file *seq;
};

struct bpf_iter__task {
	struct bpf_iter_meta *meta;
	struct task_struct *task;
};

struct bpf_iter__task_file {
	struct bpf_iter_meta *meta;
	struct task_struct *task;
	struct file *file;
};

#pragma clang attribute pop

#include <bpf/bpf_helpers.h>
#include <bpf/bpf_core_read.h>
