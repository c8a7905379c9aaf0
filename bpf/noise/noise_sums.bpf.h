/* Adds a stretch of lost time to its CPU's row, and to the rows and episodes of its victims. */
#pragma once

#include "bpf/common/slots.bpf.h"
#include "bpf/common/meter.bpf.h"
#include "bpf/noise/noise.h"

const volatile struct noise_limits noise_limits;

MAPPED_ARRAY(noise_cpus, struct noise_cpu);
MAPPED_ARRAY(noise_banks, struct noise_bank);
MAPPED_ARRAY(victims, struct victim);
MAPPED_ARRAY(taker_tags, struct slot_set);
MAPPED_ARRAY(taker_rows, struct taker_row);
MAPPED_ARRAY(worst_episodes, struct episode); /* by CPU, bank and list */

/* One taker's time, or the part of it that has not been counted yet. */
struct stretch {
	struct taker by;
	__u64 tag; /* of `by` */
	__u64 ns, earlier_ns;
	__u64 collected_ns; /* of earlier_ns, what is in no episode yet */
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
__noinline int add_to_row(const struct stretch *stretch, const struct victim *victim, __u64 ns)
{
	if (!stretch)
		return false;

	__u32 sets = noise_limits.row_sets;
	__u32 table = !victim		       ? ROWS_BY_CPU
		      : victim->episode.wanted ? ROWS_OF_WANTED
					       : ROWS_OF_OTHERS;
	__u64 tag = slot_mix(stretch->tag, victim ? victim->tag : stretch->cpu) | 1;
	struct taker_row *row = element(
		&taker_rows, slot_or_spill(&taker_tags, (stretch->bank * ROW_TABLES + table) * sets,
					   sets, tag, true));

	if (!row)
		return false;
	if (!row->used) {
		row->by = stretch->by;
		row->cpu = stretch->cpu;
		row->pid = stretch->pid;
		row->tid = stretch->tid;
		if (victim)
			row->victim = victim->episode.victim;
		row->used = true;
	}
	if (row->pid != stretch->pid)
		row->pid = SEVERAL_TASKS;
	if (row->tid != stretch->tid)
		row->tid = SEVERAL_TASKS;
	add(row->ns, ns);
	if (!stretch->victims)
		add(row->idle_ns, ns);
	/* A victim may have come after the taker did. */
	ns += victim ? lesser(stretch->earlier_ns, victim->episode.ns) : stretch->earlier_ns;
	if (ns > row->max_ns)
		row->max_ns = ns;
	if (stretch->ended) {
		add(row->count, 1);
		add(row->octaves[octave_of(ns) & (ROW_OCTAVES - 1)], 1);
	}
	return true;
}

/* A taker has one step, however often it comes. With no room, the shortest gives way. */
__noinline int add_step(struct episode *episode, const struct stretch *stretch, __u64 ns)
{
	if (!episode || !stretch)
		return 0;

	struct episode_step *place = NULL;
	__u64 shortest = ns;

	for (__u32 i = 0; i < EPISODE_STEPS; i++) {
		struct episode_step *step = &episode->step[i];

		if (i >= episode->steps) {
			episode->steps++;
			place = step;
			break;
		}
		if (step->tag == stretch->tag) {
			step->ns += ns;
			return 0;
		}
		if (step->ns < shortest) {
			shortest = step->ns;
			place = step;
		}
	}
	if (place)
		*place = (struct episode_step){ .by = stretch->by,
						.tag = stretch->tag,
						.began_ns = stretch->began_ns,
						.ns = ns,
						.pid = stretch->pid,
						.tid = stretch->tid };
	return 0;
}

static __always_inline void find_least(struct worst_list *list, __u32 first)
{
	list->least_ns = ~0ULL;
	for (__u32 i = 0; i < WORST_KEPT; i++) {
		const struct episode *kept = element(&worst_episodes, first + i);

		if (kept && kept->ns < list->least_ns) {
			list->least_ns = kept->ns;
			list->least = i;
		}
	}
}

/* Nothing tells that an episode is over, so it is kept anew each time that it grows. */
__noinline int keep_if_worse(struct victim *victim, __u32 cpu_and_bank)
{
	struct noise_bank *bank = element(&noise_banks, cpu_and_bank);

	if (!victim || !bank)
		return 0;

	struct worst_list *list = victim->episode.wanted ? &bank->worst[1] : &bank->worst[0];
	__u32 first = (cpu_and_bank * 2 + victim->episode.wanted) * noise_limits.episodes;

	if (victim->episode.ns <= list->least_ns)
		return 0;

	struct episode *kept = element(&worst_episodes, first + victim->kept - 1);

	if (!kept || victim->kept - 1 >= list->used || kept->start_ns != victim->episode.start_ns) {
		victim->kept = list->used < noise_limits.episodes ? ++list->used : list->least + 1;
		kept = element(&worst_episodes, first + victim->kept - 1);
	}
	if (kept)
		bpf_probe_read_kernel(kept, sizeof(*kept), &victim->episode);
	if (list->used == noise_limits.episodes)
		find_least(list, first);
	return 0;
}

/* No program waits for this: one that has interrupted the holder does without. */
static __always_inline bool may_edit(struct noise_cpu *cpu)
{
	return !__sync_lock_test_and_set(&cpu->editing, true);
}

/* Returns how much of the stretch that victim has suffered. */
__noinline __u64 suffer(struct noise_cpu *cpu, const struct stretch *stretch, __u32 place)
{
	if (!cpu || !stretch)
		return 0;

	struct noise_bank *bank = element(&noise_banks, stretch->cpu * 2 + stretch->bank);
	struct victim *victim = victim_at(stretch->cpu, place);
	__u64 ns = stretch->ns;

	if (!victim || !bank)
		return 0;
	if (victim->gone_ns && victim->gone_ns < stretch->now)
		ns -= lesser(ns, stretch->now - victim->gone_ns);
	if (!victim->passes || (victim->gone_ns && !ns))
		return ns;
	if (stretch->collected_ns)
		add(victim->episode.ns, stretch->collected_ns);

	bool shed = sheds_short(stretch->earlier_ns + ns);

	if (shed || !add_to_row(stretch, victim, ns))
		add(bank->victims_rest_ns, ns);
	add(victim->episode.ns, ns);
	victim->episode.end_ns = stretch->now;
	if (!shed && may_edit(cpu)) {
		add_step(&victim->episode, stretch, ns + stretch->collected_ns);
		keep_if_worse(victim, stretch->cpu * 2 + stretch->bank);
		cpu->editing = false;
	}
	return ns;
}

static __always_inline void count_in_scope(struct noise_cpu *cpu, struct stretch *stretch,
					   struct cpu_bank *counts)
{
	__u64 most = 0;

	stretch->tag = slot_mix(1, (__u64)stretch->by.number << 32 | stretch->by.kind << 1 |
					   stretch->by.own);
#pragma unroll
	for (int i = 0; i < 4; i++)
		stretch->tag = slot_mix(stretch->tag, stretch->by.name[i]);
	for (__u32 place = 0; place < VICTIMS; place++) {
		__u64 ns = stretch->victims >> place & 1 ? suffer(cpu, stretch, place) : 0;

		most = ns > most ? ns : most;
	}

	/* A task is noise only while somebody waits for it. */
	__u64 ns = stretch->by.kind == TAKER_TASK ? most : stretch->ns;

	if (add_to_row(stretch, NULL, ns))
		return;

	struct noise_bank *bank = element(&noise_banks, stretch->cpu * 2 + stretch->bank);

	add(counts->full[FULL_NOISE], 1);
	if (bank)
		add(bank->rest_ns, ns);
}

/* It fills in the stretch's tag, CPU and bank. */
__noinline int count_stretch(struct noise_cpu *cpu, struct stretch *stretch)
{
	struct scope scope;

	if (!cpu || !stretch || !scope_enter(&scope))
		return 0;
	stretch->cpu = scope.cpu;
	stretch->bank = scope.bank;
	if (scope.settings->noise)
		count_in_scope(cpu, stretch, scope.counts);
	scope_leave(&scope);
	return 0;
}
