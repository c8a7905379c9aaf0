/* The noise instrument: when its programs are there, and how their bank becomes a frame's section.
 */
#include <errno.h>

#include "collect/bpf/features.h"
#include "collect/instrument.h"
#include "collect/noise/names.h"
#include "model/sum.h"

#define QUIET_NS 10000000	  /* the longest tick */
#define NS_PER_STAT_TICK 10000000 /* /proc/stat counts hundredths of a second */

struct noise_gathering {
	struct noise_programs programs;
	uint64_t unseen, unfollowed; /* so far */
};

/* Only --check pays for loading the programs just to see. */
static void check(void *self, struct collection *collection)
{
	struct kernel *kernel = &collection->kernel;
	struct noise_programs trial = { 0 };

	if (features_require_hooks(kernel, FEATURE_NOISE, noise_hooks, "what interrupts a task") &&
	    collection->setup.check)
		features_note_load(kernel, FEATURE_NOISE, noise_programs_load(&trial, kernel));
	object_close(trial.object);
	if (!loader_has_tracepoint(&kernel->loader, "nmi_handler"))
		features_set(
			kernel, FEATURE_NOISE_NMI, FEATURE_UNSUPPORTED,
			"this kernel offers no hook on NMIs, which only x86 has; their time is in "
			"what they stopped, or in the row of their interrupt");
}

static bool wanted(const struct settings *settings)
{
	return settings->noise;
}

static bool open_noise(void *self, struct collection *collection, struct error *error)
{
	struct noise_programs *programs = &((struct noise_gathering *)self)->programs;
	struct kernel *kernel = &collection->kernel;
	int code =
		kernel_has(kernel, FEATURE_NOISE) ? noise_programs_load(programs, kernel) : ENOTSUP;

	if (!code) {
		noise_programs_follow(programs, collection->watched);
		code = noise_programs_start(programs);
	}
	return features_explain(kernel, FEATURE_NOISE, code, "noise cannot be measured here",
				error);
}

static void arm(void *self, struct collection *collection)
{
	noise_programs_follow(&((struct noise_gathering *)self)->programs, collection->watched);
}

static void take_rows(const struct noise_programs *programs, const struct reading *reading,
		      int table, struct frame_sum *sum)
{
	size_t slots = (size_t)programs->limits.row_sets * SLOT_WAYS;
	size_t first = (reading->bank * ROW_TABLES + (size_t)table) * slots;

	for (size_t slot = first; slot < first + slots; slot++) {
		struct source_row *raw = &programs->rows[slot];

		if (!programs->tags[slot])
			continue;

		struct noise_row row = {
			.cpu = table == ROWS_BY_CPU ? (int)raw->cpu : NONE,
			.victim = names_of_sufferer(&raw->victim),
			.followed = table == ROWS_OF_WANTED,
			.cause = names_of_source(reading->kernel, &raw->by, raw->pid, raw->tid,
						 &sum->arena),
			.count = raw->count,
			.ns = raw->ns,
			.idle_ns = raw->idle_ns,
			.max_ns = raw->max_ns,
		};

		for (int octave = 0; octave < NOISE_OCTAVES; octave++)
			row.octaves[octave] = raw->octaves[octave];
		if (row.ns || row.count)
			noise_count(sum, &row);
		*raw = (struct source_row){ 0 };
		programs->tags[slot] = 0;
	}
}

static int first_begun_first(const void *left, const void *right)
{
	const struct disturbance_step *a = left, *b = right;

	return COMPARE(a->began_ns, b->began_ns);
}

static void take_disturbance(struct raw_disturbance raw, int cpu, const struct reading *reading,
			     struct frame_sum *sum)
{
	struct disturbance disturbance = {
		.cpu = cpu,
		.victim = names_of_sufferer(&raw.victim),
		.followed = raw.wanted,
		.start_ns = (int64_t)(raw.start_ns - reading->origin),
		.ns = raw.ns,
	};
	LIST(struct disturbance_step) steps = { raw.step, MIN(raw.steps, NOISE_STEPS) };

	list_sort(&steps, first_begun_first);
	list_each(step, &steps)
		*list_add(&sum->arena, &disturbance.steps) =
			(struct noise_step){ names_of_source(reading->kernel, &step->by, step->pid,
							     step->tid, &sum->arena),
					     step->ns };
	noise_count_disturbance(sum, &disturbance);
}

static void take_cpu(const struct noise_programs *programs, int cpu, const struct reading *reading,
		     struct frame_sum *sum)
{
	size_t place = (size_t)cpu * 2 + reading->bank;
	struct noise_bank *bank = &programs->banks[place];
	struct noise *noise = &sum->frame.noise;

	for (size_t list = 0; list < COUNT_OF(bank->worst); list++)
		for (size_t i = 0; i < MIN(bank->worst[list].used, programs->limits.disturbances);
		     i++)
			take_disturbance(
				programs->disturbances[(place * 2 + list) *
							       programs->limits.disturbances +
						       i],
				cpu, reading, sum);
	noise->rest_ns += bank->rest_ns;
	noise->victims_rest_ns += bank->victims_rest_ns;
	noise->unseen += programs->cpus[cpu].unseen;
	noise->unfollowed += programs->cpus[cpu].unfollowed;
	*bank = (struct noise_bank){ 0 };
}

/*
 * A real-time task on a CPU with no tick can keep others waiting with no event at all. Each event
 * moves since_ns before it changes anything, so if we can move it, what we have read is whole.
 */
static void take_quiet_rival(const struct noise_programs *programs, int number,
			     const struct reading *reading, struct frame_sum *sum)
{
	struct noise_cpu *cpu = &programs->cpus[number];
	__u64 since = __atomic_load_n(&cpu->since_ns, __ATOMIC_SEQ_CST);
	const struct noise_cpu seen = *cpu;
	struct noise_source rival = { .name = { seen.rival.comm[0], seen.rival.comm[1] },
				      .kind = NOISE_OF_TASK };

	if (!seen.levels[LEVEL_TASK].what || seen.departed || seen.levels[LEVEL_WORK].what ||
	    seen.levels[LEVEL_SOFTIRQ].what || seen.levels[LEVEL_INTERRUPT].what ||
	    since + QUIET_NS > reading->end ||
	    !__atomic_compare_exchange_n(&cpu->since_ns, &since, reading->end, false,
					 __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST))
		return;

	struct noise_row row = {
		.cpu = number,
		.victim = { NONE, NONE },
		.cause = names_of_source(reading->kernel, &rival, seen.rival.pid, seen.rival.tid,
					 &sum->arena),
		.ns = reading->end - MAX(since, reading->start),
		.max_ns = reading->end - seen.levels[LEVEL_TASK].began_ns,
	};

	__atomic_fetch_add(&cpu->collected_ns, reading->end - since, __ATOMIC_SEQ_CST);
	noise_count(sum, &row);
	for (int place = 0; place < VICTIMS; place++) {
		const struct victim *victim = &programs->victims[number * VICTIMS + place];

		row.cpu = NONE;
		row.victim = names_of_sufferer(&victim->disturbance.victim);
		row.followed = victim->disturbance.wanted;
		if (seen.waiting & 1U << place && victim->passes)
			noise_count(sum, &row);
	}
}

/* The hypervisor tells only the sum. */
static void take_steal(const struct frame *frame, struct frame_sum *sum)
{
	list_each(cpu, &frame->cpus)
		if (cpu->proc_stat.known && cpu->proc_stat.column[STAT_STEAL])
			noise_count(sum, &(struct noise_row){
						 .cpu = cpu->cpu,
						 .victim = { NONE, NONE },
						 .cause = NOISE_CAUSE(NOISE_STEAL, "hypervisor"),
						 .count = UNKNOWN,
						 .ns = cpu->proc_stat.column[STAT_STEAL] *
						       NS_PER_STAT_TICK,
						 .max_ns = UNKNOWN });
}

static void read_bank(void *self, struct reading *reading)
{
	struct noise_gathering *gathering = self;
	const struct noise_programs *programs = &gathering->programs;
	struct frame_sum sum = {
		.frame.noise = { .known = true, .narrowed = reading->kernel->constants.filtering }
	};

	for (int table = 0; table < ROW_TABLES; table++)
		take_rows(programs, reading, table, &sum);
	for (int cpu = 0; cpu < reading->kernel->machine.cpu_limit; cpu++) {
		take_cpu(programs, cpu, reading, &sum);
		take_quiet_rival(programs, cpu, reading, &sum);
	}
	take_steal(reading->frame, &sum);
	sum.frame.noise.unseen = since_last(&gathering->unseen, sum.frame.noise.unseen);
	sum.frame.noise.unfollowed = since_last(&gathering->unfollowed, sum.frame.noise.unfollowed);
	noise_fit(&sum, programs->limits.disturbances / WORST_KEPT);
	reading->frame->noise = noise_copy(&sum.frame.noise, reading->arena);
	frame_sum_clear(&sum);
}

static void close_noise(void *self)
{
	object_close(((struct noise_gathering *)self)->programs.object);
}

const struct instrument noise_instrument = {
	.size = sizeof(struct noise_gathering),
	.check = check,
	.wanted = wanted,
	.open = open_noise,
	.arm = arm,
	.read = read_bank,
	.close = close_noise,
};
