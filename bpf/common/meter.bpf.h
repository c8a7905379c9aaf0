/*
 * How a program is put on a hook, so that its time is in the header's cost. To time every run would
 * cost more than most runs do, so one in METERED_ONE_IN is timed, and stands for the others.
 *
 * That time is also held to a share of each CPU. Beyond it, the programs count and do no more.
 */
#pragma once

#include "bpf/common/shared.bpf.h"

#define METERED_ONE_IN 128
#define METERED_NS_MAX 20000 /* a run that took longer was held up, as by a hypervisor */

/* Steps of the golden ratio fall evenly on the programs, in whatever order those take turns. */
#define METER_STEP 0x9e3779b97f4a7c15ULL

/* Hooks and unwinding together may take a quarter of a CPU, after a burst. */
#define HOOKS_SHARE 4
#define HOOKS_BURST_NS 25000000

/* The debt has a limit, so that detail is back soon after a storm that counting alone made dear. */
static __always_inline void meter_charge(struct cpu_state *state, __u64 ns, __u64 now)
{
	__u64 as_of = state->debt_as_of_ns, earned = now > as_of ? (now - as_of) / HOOKS_SHARE : 0;
	__u64 debt = (state->debt_ns > earned ? state->debt_ns - earned : 0) + ns;

	state->debt_ns = debt < 2 * HOOKS_BURST_NS ? debt : 2 * HOOKS_BURST_NS;
	state->debt_as_of_ns = now;
}

/* Whether to leave out one event's detail, such as its stack. If so, that has been counted. */
static __always_inline bool sheds_detail(struct cpu_state *state)
{
	if (state->debt_ns < HOOKS_BURST_NS)
		return false;
	add(state->shed, 1);
	return true;
}

/* What lasts this long is what the user looks for, and no thread can have many of those. */
#define NEVER_SHED_NS 10000000

/* The same for a call, a wait or a disturbance of that length. */
__noinline int sheds_short(__u64 ns)
{
	struct cpu_state *state = this_cpu();

	return ns < NEVER_SHED_NS && state && sheds_detail(state);
}

/*
 * The start is kept with the CPU, as some programs have no stack to spare on Linux 6.1. A run that
 * another interrupts is then not timed, which is as well.
 */
static __always_inline void meter_begin(void)
{
	struct cpu_state *state = this_cpu();

	if (!state)
		return;
	state->meter_phase += METER_STEP;
	state->metered_from_ns =
		state->meter_phase <= ~0ULL / METERED_ONE_IN ? bpf_ktime_get_ns() : 0;
}

/* Seldom called, and global so that each program has it verified once. */
__noinline int meter_record(__u64 now)
{
	struct cpu_state *state = this_cpu();
	__u64 began = state ? state->metered_from_ns : 0;

	if (!began)
		return 0;

	__u64 took = now - began;

	took = (took < METERED_NS_MAX ? took : METERED_NS_MAX) * METERED_ONE_IN;
	state->metered_from_ns = 0;
	add(state->hooks_ns, took);
	add(state->hook_runs, METERED_ONE_IN);
	meter_charge(state, took, now);
	return 0;
}

static __always_inline void meter_end(void)
{
	struct cpu_state *state = this_cpu();

	if (state && state->metered_from_ns)
		meter_record(bpf_ktime_get_ns());
}

#ifdef TIMES_ITSELF
#define METERED(...) __VA_ARGS__
#else
#define METERED(...)           \
	do {                   \
		meter_begin(); \
		__VA_ARGS__;   \
		meter_end();   \
	} while (0)
#endif

/* A program of one statement. */
#define PROGRAM(section, name, action)    \
	SEC(section) int name(__u64 *ctx) \
	{                                 \
		METERED(action);          \
		return 0;                 \
	}

/* A program whose body follows, as that of a function of `ctx`. */
#define HOOK(section, name)                                  \
	static __always_inline void name##_body(__u64 *ctx); \
	PROGRAM(section, name, name##_body(ctx))             \
	static __always_inline void name##_body(__u64 *ctx)
