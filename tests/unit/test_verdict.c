#include "generate.h"
#include "stats/shares.h"
#include "stats/verdict.h"
#include "unit.h"

struct trial {
	struct judge *judge;
	struct random random;
	struct message *last;
};

typedef void distortion(struct frame *frame, struct cpu *cpu, struct random *random);

static struct trial trial_new(bool container)
{
	return (struct trial){ judge_new(1, GENERATED_TICK_HZ, container), random_seeded(7) };
}

/* Some seconds of one CPU, 70% user and 30% kernel, run by task 42. */
static const struct cpu *run(struct trial *trial, int seconds, int source, distortion *distort)
{
	while (seconds--) {
		struct message *message = generate_frame(1, 0);
		struct cpu *cpu = message->frame.cpus.v;

		message->frame.source.name = source;
		generate_load(cpu, &trial->random, 0.7, 0.3);
		if (distort)
			distort(&message->frame, cpu, &trial->random);
		generate_task(message, cpu, 42, "mixer");
		judge_frame(trial->judge, &message->frame, &message->arena);
		message_drop(trial->last);
		trial->last = message;
	}
	return trial->last->frame.cpus.v;
}

static void trial_end(struct trial *trial)
{
	message_drop(trial->last);
	judge_free(trial->judge);
}

static void expect(int source, distortion *distort, int verdict, int cause, int suspect)
{
	struct trial trial = trial_new(cause == CAUSE_CONTAINER);

	run(&trial, 7, source, NULL);

	const struct cpu *cpu = run(&trial, 10, source, distort);

	assert_int_equal(cpu->verdict, verdict);
	assert_int_equal(cpu->cause, cause);
	assert_int_equal(cpu->suspect_tid, suspect);
	trial_end(&trial);
}

static void tick_sees_kernel(struct frame *frame, struct cpu *cpu, struct random *random)
{
	cpu->tick = (struct counts){ true, .n[CLASS_KERNEL] = GENERATED_TICK_HZ };
	cpu->proc_stat = (struct proc_stat){ true, .column[STAT_SYSTEM] = 100 };
}

static void samples_see_kernel(struct frame *frame, struct cpu *cpu, struct random *random)
{
	cpu->pct = (struct shares){ true, .pct[CLASS_KERNEL] = 100 };
}

static void samples_see_idle(struct frame *frame, struct cpu *cpu, struct random *random)
{
	cpu->pct = (struct shares){ true, .pct[CLASS_IDLE] = 100 };
}

static void tick_sees_idle(struct frame *frame, struct cpu *cpu, struct random *random)
{
	generate_load(cpu, random, 0.75, 0);
	cpu->tick = (struct counts){ true };
	cpu->proc_stat = (struct proc_stat){ true, .column[STAT_IDLE] = 25 };
	if (frame->source.name == SOURCE_TICK)
		samples_see_idle(frame, cpu, random);
}

static void interrupts_off(struct frame *frame, struct cpu *cpu, struct random *random)
{
	cpu->pct = (struct shares){ true, { 70, 5 }, .unseen = 25 };
	cpu->missed = 125;
}

static void throttled(struct frame *frame, struct cpu *cpu, struct random *random)
{
	interrupts_off(frame, cpu, random);
	cpu->throttled = cpu->missed;
}

static void stolen(struct frame *frame, struct cpu *cpu, struct random *random)
{
	cpu->pct = (struct shares){ true, { 49, 21 }, .unseen = 30 };
	cpu->proc_stat =
		(struct proc_stat){ true,
				    { [STAT_USER] = 49, [STAT_SYSTEM] = 21, [STAT_STEAL] = 30 } };
	cpu->missed = 150;
}

static void in_a_guest(struct frame *frame, struct cpu *cpu, struct random *random)
{
	cpu->pct.pct[CLASS_GUEST] = cpu->pct.pct[CLASS_USER];
	cpu->pct.pct[CLASS_USER] = 0;
}

static void few_samples(struct frame *frame, struct cpu *cpu, struct random *random)
{
	frame->source.hz = 11;
	frame->seconds = 0.1;
	cpu->margin = wilson_margin(0.5, 1.1);
}

TEST(each_cause_gets_its_own_verdict_within_ten_seconds)
{
	expect(SOURCE_JITTER, NULL, VERDICT_AGREE, NONE, NONE);
	expect(SOURCE_JITTER, tick_sees_kernel, VERDICT_DISAGREE, CAUSE_TICK_SYNC, 42);
	expect(SOURCE_JITTER, tick_sees_idle, VERDICT_DISAGREE, CAUSE_TICK_DODGE, 42);
	expect(SOURCE_CLOCK, samples_see_kernel, VERDICT_DISAGREE, CAUSE_CLOCK_SYNC, 42);
	expect(SOURCE_JITTER, in_a_guest, VERDICT_AGREE, CAUSE_GUEST, 42);
	expect(SOURCE_JITTER, stolen, VERDICT_UNSURE, CAUSE_STEAL, NONE);
	expect(SOURCE_JITTER, interrupts_off, VERDICT_UNSURE, CAUSE_IRQS_OFF, NONE);
	expect(SOURCE_JITTER, throttled, VERDICT_UNSURE, CAUSE_MISSED, NONE);
	expect(SOURCE_JITTER, few_samples, VERDICT_UNSURE, CAUSE_FEW_SAMPLES, NONE);
	expect(SOURCE_JITTER, tick_sees_kernel, VERDICT_UNSURE, CAUSE_CONTAINER, NONE);
}

TEST(the_tick_never_agrees_with_itself_but_run_time_can_contradict_it)
{
	expect(SOURCE_TICK, NULL, VERDICT_UNSURE, CAUSE_SAME_CLOCK, NONE);
	expect(SOURCE_TICK, tick_sees_idle, VERDICT_DISAGREE, CAUSE_TICK_DODGE, 42);
}

TEST(between_two_fixed_clocks_run_time_or_jitter_decides)
{
	struct trial trial = trial_new(false);

	assert_contains(run(&trial, 10, SOURCE_CLOCK, tick_sees_kernel)->why,
			"clock or with the tick");
	assert_contains(run(&trial, 10, SOURCE_CLOCK, samples_see_idle)->why, "believe run time");
	assert_int_equal(run(&trial, 10, SOURCE_CLOCK, tick_sees_idle)->cause, CAUSE_TICK_DODGE);
	run(&trial, 5, SOURCE_JITTER, tick_sees_kernel);
	assert_int_equal(run(&trial, 5, SOURCE_CLOCK, tick_sees_kernel)->cause, CAUSE_TICK_SYNC);
	run(&trial, 5, SOURCE_JITTER, NULL);
	assert_contains(run(&trial, 5, SOURCE_CLOCK, samples_see_kernel)->why,
			"believe /proc/stat");
	trial_end(&trial);
}

TEST(a_fault_that_has_ended_is_forgotten_within_ten_seconds)
{
	struct trial trial = trial_new(false);

	run(&trial, 13, SOURCE_JITTER, tick_sees_kernel);
	assert_int_equal(run(&trial, 10, SOURCE_JITTER, NULL)->verdict, VERDICT_AGREE);
	trial_end(&trial);
}

TEST(a_thousand_honest_cpus_never_disagree_in_a_thousand_frames)
{
	struct judge *judge = judge_new(1024, GENERATED_TICK_HZ, false);
	struct random random = random_seeded(11);

	for (uint64_t seq = 0; seq < 1000; seq++) {
		struct message *message = generate_frame(1024, seq);

		list_each(cpu, &message->frame.cpus) {
			double busy = cpu->cpu % 32 / 31.0, user = busy * (cpu->cpu >> 5) / 31;

			generate_load(cpu, &random, user, busy - user);
		}
		judge_frame(judge, &message->frame, &message->arena);
		list_each(cpu, &message->frame.cpus)
			assert_int_equal(cpu->verdict, VERDICT_AGREE);
		message_drop(message);
	}
	judge_free(judge);
}
