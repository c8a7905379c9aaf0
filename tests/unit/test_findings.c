/* Findings: who loses how much to whom, in which order they come, and their words. */
#include "generate.h"
#include "report/sheet.h"
#include "unit.h"

#define MS UINT64_C(1000000)

static void add_wait(struct message *message, struct wait wait)
{
	message->frame.waits.known = true;
	*list_add(&message->arena, &message->frame.waits.rows) = wait;
}

static void add_interrupts(struct message *message, uint64_t ms, uint64_t idle_ms)
{
	message->frame.noise.known = true;
	*list_add(&message->arena, &message->frame.noise.rows) =
		(struct noise_row){ .cpu = 1,
				    .victim = { NONE, NONE },
				    .cause = NOISE_CAUSE(NOISE_IRQ, "eth0"),
				    .count = 1000,
				    .ns = ms * MS,
				    .idle_ns = idle_ms * MS };
}

static finding_list found_in(struct message *message)
{
	return findings_of((struct finding_scope){ &message->frame, .arena = &message->arena });
}

static const char *words_of(struct message *message, const struct finding *finding)
{
	return report_finding(finding, (struct audience){ &message->frame, true, &message->arena });
}

TEST(findings_come_by_severity_and_weight_with_their_victims_and_culprits)
{
	struct message *message = generate_frame(2, 0);
	struct arena *arena = &message->arena;

	assert_int_equal(found_in(message).n, 0);
	add_interrupts(message, 300, 0);
	add_wait(message, (struct wait){ { 7, 8, "api" },
					 STATE_RUNNABLE,
					 NONE,
					 .by = { CULPRIT_TASK, 20, 21, "hog" },
					 .ns = 600 * MS });
	*list_add(arena, &message->frame.rings) =
		(struct ring){ "id",	 "perf",	   .kind = RING_PERF,
			       .pid = 5, .produced = 1000, .dropped = 50 };

	finding_list findings = found_in(message);
	const struct finding *drops = findings.v, *wait = drops + 1, *noise = drops + 2;

	assert_int_equal(findings.n, 3);
	assert_true(drops->kind == FINDING_DROPS && drops->victim.pid == 5);
	assert_float_equal(drops->seconds, 0.05, 1e-6);
	assert_string_equal(words_of(message, drops), "perf (5) drops 50/s");

	assert_true(wait->kind == FINDING_CONTENTION && wait->view == VIEW_WAITS);
	assert_true(wait->victim.pid == 7 && wait->victim.tid == 8);
	assert_true(wait->culprit.pid == 20 && wait->culprit.tid == 21);
	assert_float_equal(wait->seconds, 0.6, 1e-6);
	assert_string_equal(
		words_of(message, wait),
		"The most waiting: api (8) was runnable for 600ms, while hog (21) had its CPU");

	assert_true(noise->kind == FINDING_INTERRUPTS && noise->victim.cpu == 1);
	assert_float_equal(noise->seconds, 0.3, 1e-6);
	assert_string_equal(words_of(message, noise),
			    "cpu1 lost the most, 30.0% of its time; the main cause is eth0");
	message_drop(message);
}

TEST(the_culprit_of_throttling_is_the_cgroup)
{
	struct message *message = generate_frame(2, 0);

	add_wait(message, (struct wait){ { 7, 7, "api" },
					 STATE_THROTTLED,
					 NONE,
					 .cgroup = "/batch",
					 .by = NO_CULPRIT,
					 .ns = 800 * MS });

	struct finding finding = found_in(message).v[0];

	assert_true(finding.kind == FINDING_QUOTA && finding.severity == SEVERITY_NOTICE);
	assert_string_equal(finding.culprit.name, "/batch");
	message_drop(message);
}

TEST(a_small_wait_and_the_noise_of_an_idle_cpu_are_details)
{
	struct message *message = generate_frame(2, 0);

	add_interrupts(message, 300, 290);
	add_wait(message,
		 (struct wait){
			 { 7, 7, "api" }, STATE_RUNNABLE, NONE, .by = NO_CULPRIT, .ns = 20 * MS });

	finding_list findings = found_in(message);

	assert_int_equal(findings.n, 2);
	list_each(finding, &findings)
		assert_int_equal(finding->severity, SEVERITY_DETAIL);
	message_drop(message);
}

TEST(a_disagreement_weighs_the_time_that_proc_stat_gives_to_the_wrong_class)
{
	struct message *message = generate_frame(2, 0);
	struct cpu *cpu = &message->frame.cpus.v[1];
	struct random random = random_seeded(5);

	generate_load(cpu, &random, 1, 0);

	struct proc_stat all_user = cpu->proc_stat;

	generate_load(cpu, &random, 0, 1);
	cpu->proc_stat = all_user;
	cpu->verdict = VERDICT_DISAGREE;
	cpu->cause = CAUSE_TICK_SYNC;
	cpu->suspect_tid = 42;

	struct finding finding = found_in(message).v[0];

	assert_true(finding.kind == FINDING_DISAGREE && finding.severity == SEVERITY_WARNING);
	assert_true(finding.victim.cpu == 1 && finding.culprit.tid == 42);
	assert_float_equal(finding.seconds, 1, cpu->margin / 100);
	message_drop(message);
}
