/* What the programs of user: and usdt: spans share with the collector and the symbolizer. */
#pragma once

#define PROBE_SITES_MAX 256
#define PROBED_BODIES_MAX 48

/* What it means that a thread has come to an instruction. One can have several roles. */
enum {
	SITE_ENTERS = 1,
	SITE_RETURNS = 2,
	SITE_RESTARTS = 4,    /* it jumps to the start of its own function, and the call goes on */
	SITE_JUMPS_OUT = 8,   /* a tail call of code that has no probes */
	SITE_HANDS_OVER = 16, /* a tail call of a timed function, which begins a call of its own */
	SITE_FOLLOWS_CALL = 32, /* a call of a timed function returns to it */
	SITE_IS_SHARED = 64,	/* its code also runs for others than the timed functions */
	SITE_IS_GO = 128,
};

#define ALWAYS_TAKEN (~0U)

/* Where an indirect jump goes. Each register is 1 more than its word in pt_regs, or 0 for none. */
struct jump_operand {
	__u8 base, index, scale;
	__u8 is_in_memory; /* the sum is not the target, but where that is kept */
	__s32 displacement;
};

/* Addresses are the file's own, as its symbols have them. */
struct probe_site {
	__u64 address;
	__u32 roles;
	__u32 taken_if; /* of a jump: a bit for each value of regs_conditions() */
	struct jump_operand operand;
	__u32 is_stepped; /* the kernel cannot emulate it, which costs a second trap */
};

struct code_range {
	__u64 start, end;
};

/* A probe's cookie is its site's place. */
struct probe_plan {
	__u32 site_count, body_count;
	__u32 timed_count; /* of the bodies, the first */
	struct probe_site sites[PROBE_SITES_MAX];
	struct code_range bodies[PROBED_BODIES_MAX]; /* whose ways out all have probes */
};

struct user_span_control {
	__u32 armed;	  /* all probes are set. Until then, some calls would lack an end */
	__u32 trap_ns[2]; /* what a hit costs, by is_stepped */
	struct probe_plan plan;
};

/* Of one CPU, ever. */
struct trap_costs {
	__u64 hits, ns;
} CACHE_ALIGNED;

/* Where an open call is, beside its struct call. Tasks and registers are kernel addresses. */
struct call_place {
	__u64 sp, return_address;
	__u64 leader, exec_id, regs;
	__s32 kernel_pid, kernel_tid;
	__u32 is_restarting, has_jumped_out, is_go;
};

#define GO_STACKS 4096

/* Where a goroutine's stack was at its last hit. */
struct go_stack {
	__u64 goroutine; /* a tag of it and its process */
	struct code_range range;
};

/* What ask_call() says of an open call. */
enum {
	CALL_IS_OPEN,
	CALL_IS_LEFT, /* its thread is elsewhere: after an exception, or in another coroutine */
	CALL_IS_GONE, /* with its process, or by an exec */
};
