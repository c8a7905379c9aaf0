/* Adds a piece of lost time to its CPU's row, and to the rows and disturbances of its victims. */
#pragma once

#include "bpf/common/slots.bpf.h"
#include "bpf/common/meter.bpf.h"
#include "bpf/noise/noise.h"

const volatile struct noise_limits noise_limits;

MAPPED_ARRAY(noise_cpus, struct noise_cpu);
MAPPED_ARRAY(noise_banks, struct noise_bank);
MAPPED_ARRAY(victims, struct victim);
MAPPED_ARRAY(source_tags, struct slot_set);
MAPPED_ARRAY(source_rows, struct source_row);
MAPPED_ARRAY(worst_disturbances, struct raw_disturbance); /* by CPU, bank and list */

/* One source's time, or the part of it that has not been counted yet. */
struct lost_time {
	struct noise_source by;
	__u64 tag; /* of `by` */
	__u64 ns, earlier_ns;
	__u64 collected_ns; /* of earlier_ns, what is in no disturbance yet */
	__u64 began_ns, now;
	__s32 pid, tid;
	__u32 victims; /* a bit for each */
	__u32 ended;
	__u32 cpu, bank;
};

static __always_inline __u64 lesser(__u64 a, __u64 b)
{
	return a < b ? a : b;
}

static __always_inline struct victim *victim_at(__u32 cpu, __u32 place)
{
	return element(&victims, cpu * VICTIMS + place);
}

__noinline int octave_of(__u64 ns)
{
	__u64 rest = ns >> 6;
	int octave = 0;

	for (int step = 16; step; step /= 2)
		octave += rest >> octave >> step ? step : 0;
	return octave;
}

/* `victim` is NULL for the CPU's own row. Returns whether there was room. */
__noinline int add_to_row(const struct lost_time *lost, const struct victim *victim, __u64 ns)
{
	if (!lost)
		return false;

	__u32 sets = noise_limits.row_sets;
	__u32 table = !victim			   ? ROWS_BY_CPU
		      : victim->disturbance.wanted ? ROWS_OF_WANTED
						   : ROWS_OF_OTHERS;
	__u64 tag = slot_mix(lost->tag, victim ? victim->tag : lost->cpu) | 1;
	struct source_row *row = element(
		&source_rows, slot_or_spill(&source_tags, (lost->bank * ROW_TABLES + table) * sets,
					    sets, tag, true));

	if (!row)
		return false;
	if (!row->used) {
		row->by = lost->by;
		row->cpu = lost->cpu;
		row->pid = lost->pid;
		row->tid = lost->tid;
		if (victim)
			row->victim = victim->disturbance.victim;
		row->used = true;
	}
	if (row->pid != lost->pid)
		row->pid = SEVERAL_TASKS;
	if (row->tid != lost->tid)
		row->tid = SEVERAL_TASKS;
	add(row->ns, ns);
	if (!lost->victims)
		add(row->idle_ns, ns);
	/* A victim may have come after the source did. */
	ns += victim ? lesser(lost->earlier_ns, victim->disturbance.ns) : lost->earlier_ns;
	if (ns > row->max_ns)
		row->max_ns = ns;
	if (lost->ended) {
		add(row->count, 1);
		add(row->octaves[octave_of(ns) & (ROW_OCTAVES - 1)], 1);
	}
	return true;
}

/* A source has one step, however often it comes. With no room, the shortest gives way. */
__noinline int add_step(struct raw_disturbance *disturbance, const struct lost_time *lost, __u64 ns)
{
	if (!disturbance || !lost)
		return 0;

	struct disturbance_step *place = NULL;
	__u64 shortest = ns;

	for (__u32 i = 0; i < DISTURBANCE_STEPS; i++) {
		struct disturbance_step *step = &disturbance->step[i];

		if (i >= disturbance->steps) {
			disturbance->steps++;
			place = step;
			break;
		}
		if (step->tag == lost->tag) {
			step->ns += ns;
			return 0;
		}
		if (step->ns < shortest) {
			shortest = step->ns;
			place = step;
		}
	}
	if (place)
		*place = (struct disturbance_step){ .by = lost->by,
						    .tag = lost->tag,
						    .began_ns = lost->began_ns,
						    .ns = ns,
						    .pid = lost->pid,
						    .tid = lost->tid };
	return 0;
}

static __always_inline void find_least(struct worst_list *list, __u32 first)
{
	list->least_ns = ~0ULL;
	for (__u32 i = 0; i < WORST_KEPT; i++) {
		const struct raw_disturbance *kept = element(&worst_disturbances, first + i);

		if (kept && kept->ns < list->least_ns) {
			list->least_ns = kept->ns;
			list->least = i;
		}
	}
}

/* Nothing tells that a disturbance is over, so it is kept anew each time that it grows. */
__noinline int keep_if_worse(struct victim *victim, __u32 cpu_and_bank)
{
	struct noise_bank *bank = element(&noise_banks, cpu_and_bank);

	if (!victim || !bank)
		return 0;

	struct worst_list *list = victim->disturbance.wanted ? &bank->worst[1] : &bank->worst[0];
	__u32 first = (cpu_and_bank * 2 + victim->disturbance.wanted) * noise_limits.disturbances;

	if (victim->disturbance.ns <= list->least_ns)
		return 0;

	struct raw_disturbance *kept = element(&worst_disturbances, first + victim->kept - 1);

	if (!kept || victim->kept - 1 >= list->used ||
	    kept->start_ns != victim->disturbance.start_ns) {
		victim->kept =
			list->used < noise_limits.disturbances ? ++list->used : list->least + 1;
		kept = element(&worst_disturbances, first + victim->kept - 1);
	}
	if (kept)
		bpf_probe_read_kernel(kept, sizeof(*kept), &victim->disturbance);
	if (list->used == noise_limits.disturbances)
		find_least(list, first);
	return 0;
}

/* No program waits for this: one that has interrupted the holder does without. */
static __always_inline bool may_edit(struct noise_cpu *cpu)
{
	return !__sync_lock_test_and_set(&cpu->editing, true);
}

/* Returns how much of the piece that victim has suffered. */
__noinline __u64 suffer(struct noise_cpu *cpu, const struct lost_time *lost, __u32 place)
{
	if (!cpu || !lost)
		return 0;

	struct noise_bank *bank = element(&noise_banks, lost->cpu * 2 + lost->bank);
	struct victim *victim = victim_at(lost->cpu, place);
	__u64 ns = lost->ns;

	if (!victim || !bank)
		return 0;
	if (victim->gone_ns && victim->gone_ns < lost->now)
		ns -= lesser(ns, lost->now - victim->gone_ns);
	if (!victim->passes || (victim->gone_ns && !ns))
		return ns;
	if (lost->collected_ns)
		add(victim->disturbance.ns, lost->collected_ns);

	bool shed = sheds_short(lost->earlier_ns + ns);

	if (shed || !add_to_row(lost, victim, ns))
		add(bank->victims_rest_ns, ns);
	add(victim->disturbance.ns, ns);
	victim->disturbance.end_ns = lost->now;
	if (!shed && may_edit(cpu)) {
		add_step(&victim->disturbance, lost, ns + lost->collected_ns);
		keep_if_worse(victim, lost->cpu * 2 + lost->bank);
		cpu->editing = false;
	}
	return ns;
}

static __always_inline void count_in_scope(struct noise_cpu *cpu, struct lost_time *lost,
					   struct cpu_bank *counts)
{
	__u64 most = 0;

	lost->tag = slot_mix(1, (__u64)lost->by.number << 32 | lost->by.kind << 1 | lost->by.own);
#pragma unroll
	for (int i = 0; i < 4; i++)
		lost->tag = slot_mix(lost->tag, lost->by.name[i]);
	for (__u32 place = 0; place < VICTIMS; place++) {
		__u64 ns = lost->victims >> place & 1 ? suffer(cpu, lost, place) : 0;

		most = ns > most ? ns : most;
	}

	/* A task is noise only while somebody waits for it. */
	__u64 ns = lost->by.kind == NOISE_OF_TASK ? most : lost->ns;

	if (add_to_row(lost, NULL, ns))
		return;

	struct noise_bank *bank = element(&noise_banks, lost->cpu * 2 + lost->bank);

	add(counts->full[FULL_NOISE], 1);
	if (bank)
		add(bank->rest_ns, ns);
}

/* It fills in the piece's tag, CPU and bank. */
__noinline int count_lost_time(struct noise_cpu *cpu, struct lost_time *lost)
{
	struct scope scope;

	if (!cpu || !lost || !scope_enter(&scope))
		return 0;
	lost->cpu = scope.cpu;
	lost->bank = scope.bank;
	if (scope.settings->noise)
		count_in_scope(cpu, lost, scope.counts);
	scope_leave(&scope);
	return 0;
}
