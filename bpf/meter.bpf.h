/*
 * How a program is put on a hook, so that its time is in the header's cost. To time every run would
 * cost more than most runs do, so one in METERED_ONE_IN is timed, and stands for the others.
 */
#pragma once

#define METERED_ONE_IN 128
#define METERED_NS_MAX 20000 /* a run that took longer was interrupted */

/* Steps of the golden ratio fall evenly on the programs, in whatever order those take turns. */
#define METER_STEP 0x9e3779b97f4a7c15ULL

/* Returns the time, or 0 if this run is not timed. */
static __always_inline __u64 meter_begin(void)
{
#ifdef TIMES_ITSELF
	return 0;
#else
	struct cpu_state *state = this_cpu();

	if (!state)
		return 0;
	state->meter_phase += METER_STEP;
	/* With a 0 that it knew, the verifier would go through each program twice. */
	return state->meter_phase <= ~0ULL / METERED_ONE_IN ? bpf_ktime_get_ns() : state->zero;
#endif
}

static __always_inline void meter_end(__u64 began)
{
	struct cpu_state *state = began ? this_cpu() : NULL;

	if (!state)
		return;

	__u64 took = bpf_ktime_get_ns() - began;

	add(state->hooks_ns, (took < METERED_NS_MAX ? took : METERED_NS_MAX) * METERED_ONE_IN);
}

#define METERED(...)                                \
	do {                                        \
		__u64 metered_from = meter_begin(); \
		__VA_ARGS__;                        \
		meter_end(metered_from);            \
	} while (0)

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
