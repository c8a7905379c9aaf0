/*
 * The maps that every object declares and the loader makes them share, and the way into a bank.
 * Sizes of 1 are set at load.
 */
#pragma once

#include "bpf/common/ktypes.h"
#include "bpf/common/shared.h"

char LICENSE[] SEC("license") = "GPL";

const volatile struct constants constants;

#define MAPPED_ARRAY(name, value_type)                  \
	struct {                                        \
		__uint(type, BPF_MAP_TYPE_ARRAY);       \
		__uint(map_flags, BPF_F_MMAPABLE);      \
		__uint(max_entries, 1);                 \
		__uint(key_size, sizeof(__u32));        \
		__uint(value_size, sizeof(value_type)); \
	} name SEC(".maps")

#define HASH(name, key_type, value_type)                \
	struct {                                        \
		__uint(type, BPF_MAP_TYPE_HASH);        \
		__uint(max_entries, 1);                 \
		__uint(key_size, sizeof(key_type));     \
		__uint(value_size, sizeof(value_type)); \
	} name SEC(".maps")

/* For a program that is loaded only while it is needed. It must be of its caller's type. */
#define TAIL_CALL_SLOTS(name, count)                   \
	struct {                                       \
		__uint(type, BPF_MAP_TYPE_PROG_ARRAY); \
		__uint(max_entries, count);            \
		__uint(key_size, sizeof(__u32));       \
		__uint(value_size, sizeof(__u32));     \
	} name SEC(".maps")

#define TAIL_CALL_SLOT(name) TAIL_CALL_SLOTS(name, 1)

#define BANKED_HASH(name, key_type, value_type) \
	HASH(name##0, key_type, value_type);    \
	HASH(name##1, key_type, value_type)

#define BANKED(name, scope) ((scope)->bank ? (void *)&name##1 : (void *)&name##0)

MAPPED_ARRAY(control, struct control);
MAPPED_ARRAY(cpu_states, struct cpu_state);
MAPPED_ARRAY(cpu_banks, struct cpu_bank);

#define add(place, amount) ((void)__sync_fetch_and_add(&(place), amount))

static __always_inline void *element(void *array, __u32 index)
{
	return bpf_map_lookup_elem(array, &index);
}

/* With an index that it could foresee, the kernel would patch its code at each change. */
static __always_inline void tail_call(void *ctx, void *slot, const struct control *shared)
{
	bpf_tail_call(ctx, slot, shared->zero);
}

/* A kernel pointer's value. The verifier lets no pointer be used as a number, but copies any. */
static __always_inline __u64 as_number(const void *pointer)
{
	__u64 number = 0;

	bpf_probe_read_kernel(&number, sizeof(number), &pointer);
	return number;
}

static __always_inline bool same_name(const char *name, const char *wanted, int size)
{
	for (int i = 0; i < size; i++)
		if (name[i] != wanted[i])
			return false;
	return true;
}

#define IS_NAMED(name, wanted) same_name(name, wanted, sizeof(wanted))

static __always_inline struct cpu_state *this_cpu(void)
{
	return element(&cpu_states, bpf_get_smp_processor_id());
}

/* The kernel inlines a look-up only where a call has one map, so the two must not be merged. */
static __always_inline void *find_in_bank(void *map0, void *map1, __u32 bank, const void *key)
{
	void *value;

	if (bank) {
		value = bpf_map_lookup_elem(map1, key);
		asm volatile("%0 = %0" : "+r"(value));
	} else {
		value = bpf_map_lookup_elem(map0, key);
		asm volatile("goto +0" : "+r"(value));
	}
	return value;
}

#define BOTH(name) &name##0, &name##1

/* Only an atomic whose result is used is a memory barrier on arm64. */
static __always_inline void add_ordered(__u64 *place, __u64 amount)
{
	__u64 old = __sync_fetch_and_add(place, amount);

	asm volatile("" : : "r"(old) : "memory");
}

/* What a program can run in the middle of, on its own CPU. */
enum nesting {
	NESTS_IN_ORDER, /* only code of a lower level, task below softirq below interrupt */
	NESTS_ANYWHERE, /* also code that has interrupts off: an NMI, or what one can call */
};

/*
 * One program run's hold on a bank. After a flip, the collector waits for that bank's in_flight.
 *
 * From Linux 7.0 a tracepoint's program can be preempted, as an fentry's always could. So what
 * such a program shares with other tasks on its CPU, it changes by atomics. The plain fields of
 * cpu_state and cpu_bank are written only where the kernel itself has preemption off: in
 * interrupts, softirqs, the scheduler and the sending of an IPI.
 */
struct scope {
	struct control *control;
	struct bank_settings *settings;
	struct cpu_state *state;
	struct cpu_bank *counts;
	__u64 *in_flight;
	__u32 cpu, epoch, bank, flags;
	__u32 nesting;
};

static __always_inline void scope_leave(struct scope *scope)
{
	add_ordered(scope->in_flight, -1);
}

/* Returns the epoch, having joined those in flight in its bank. */
static __always_inline __u32 join_bank(const struct control *shared, struct cpu_state *state)
{
	const volatile __u32 *current = &shared->epoch;
	__u32 epoch = *current;

	add_ordered(&state->in_flight[epoch & 1], 1);
	if (*current == epoch)
		return epoch;
	/* A flip came between. With both banks held, no other can slip by. */
	add_ordered(&state->in_flight[~epoch & 1], 1);
	epoch = *current;
	add_ordered(&state->in_flight[~epoch & 1], -1);
	return epoch;
}

/* Returns whether it could. With `joins` it takes a hold on the bank in use; else on none. */
static __always_inline bool scope_fill(struct scope *scope, bool joins, __u32 epoch)
{
	__u32 cpu = bpf_get_smp_processor_id();
	struct control *shared = element(&control, 0);
	struct cpu_state *state = element(&cpu_states, cpu);

	if (!shared || !state)
		return false;
	if (joins)
		epoch = join_bank(shared, state);

	__u32 bank = epoch & 1;

	*scope = (struct scope){ .control = shared,
				 .settings = &shared->bank[bank],
				 .state = state,
				 .counts = element(&cpu_banks, cpu * 2 + bank),
				 .in_flight = &state->in_flight[bank],
				 .cpu = cpu,
				 .epoch = epoch,
				 .bank = bank,
				 .flags = state->flags[bank],
				 .nesting = NESTS_IN_ORDER };
	if (!scope->counts && joins)
		scope_leave(scope);
	return scope->counts;
}

static __always_inline bool scope_enter(struct scope *scope)
{
	return scope_fill(scope, true, 0);
}

/* For a global function, which can be given no scope: that of its caller, who has entered it. */
static __always_inline bool scope_within(struct scope *scope, __u32 epoch)
{
	return scope_fill(scope, false, epoch);
}

/* For a program that has been handed a hold on a bank by a tail call. */
static __always_inline void leave_bank(__u32 bank)
{
	struct cpu_state *state = this_cpu();

	barrier_var(bank);
	if (state)
		add_ordered(&state->in_flight[bank & 1], -1);
}
