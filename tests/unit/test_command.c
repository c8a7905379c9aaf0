/* A COMMAND's summary, from made-up frames: its verdict, its programs and its longest processes. */
#include "generate.h"
#include "stats/command/totals.h"
#include "unit.h"

/* One kind of second, in percent of a CPU. */
struct course {
	int seconds;
	double user, kernel, margin;
	double rusage_kernel; /* the share that getrusage gives the kernel */
	uint64_t lives;	      /* of folded processes a second; 0 for one that lasts */
};

static struct summary sum_up(struct course course, struct arena *arena)
{
	struct command_totals totals = { .doubts.tick_hz = GENERATED_TICK_HZ };
	double ran = (course.user + course.kernel) / 100 * course.seconds;
	long system_us = (long)(1e6 * ran * course.rusage_kernel),
	     user_us = (long)(1e6 * ran) - system_us;

	for (int seq = 0; seq < course.seconds; seq++) {
		struct message *message = generate_frame(1, seq);
		struct cpu cpu = { .samples = { true,
						{ (uint64_t)(course.user * 5),
						  (uint64_t)(course.kernel * 5) } },
				   .pct = { true, { course.user, course.kernel } },
				   .margin = course.margin,
				   .busy_ns = (uint64_t)(1e9 * ran / course.seconds) };
		struct task *task = generate_task(message, &cpu, course.lives ? NONE : 10, "job");

		task->command = true;
		task->kind = course.lives ? TASK_SHORT_LIVED : TASK_THREAD;
		task->exited = course.lives;
		command_totals_add(&totals, &message->frame);
		message_drop(message);
	}

	struct summary summary = command_totals_finish(
		&totals,
		&(struct rusage){ { user_us / 1000000, user_us % 1000000 },
				  { system_us / 1000000, system_us % 1000000 } },
		arena);

	command_totals_free(&totals);
	return summary;
}

TEST(a_commands_verdict_has_the_true_cause_and_no_false_one)
{
	const struct {
		struct course course;
		int verdict, cause;
	} cases[] = {
		/* Thousands of samples that agree, of a load that comes and goes. */
		{ { 5, 75, 18, 45, 0.195 }, VERDICT_AGREE, NONE },
		/* Programs that mostly wait, with a few samples and with none. */
		{ { 3, 2, 1, 3, 0.3 }, VERDICT_AGREE, NONE },
		{ { 1, 0.1, 0, 0.4, 0 }, VERDICT_AGREE, NONE },
		/* Lives of 0.8 ms, which getrusage calls user; and the same split in lives of 50
		   ms. */
		{ { 4, 24, 76, 4, 0.17, 1250 }, VERDICT_DISAGREE, CAUSE_SHORT_TASKS },
		{ { 4, 24, 76, 4, 0.17, 20 }, VERDICT_DISAGREE, CAUSE_TICK_SYNC },
		/* Short lives cannot make getrusage see more of the kernel. */
		{ { 4, 80, 20, 4, 0.98, 1250 }, VERDICT_DISAGREE, CAUSE_TICK_SYNC },
		{ { 4, 80, 20, 45, 0.6 }, VERDICT_UNSURE, NONE },
	};

	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		struct arena arena = { 0 };
		struct summary summary = sum_up(cases[i].course, &arena);

		assert_int_equal(summary.verdict, cases[i].verdict);
		assert_int_equal(summary.cause, cases[i].cause);
		assert_true(summary.user.margin <= summary.runtime &&
			    summary.kernel.margin <= summary.runtime);
		assert_near(summary.programs.v[0].seconds, summary.runtime, 1e-6);
		assert_int_equal(summary.programs.v[0].count,
				 MAX(1, cases[i].course.lives * cases[i].course.seconds));
		assert_near(summary.mean_cpus, summary.runtime / cases[i].course.seconds, 0.005);
		arena_free(&arena);
	}
}

TEST(the_longest_processes_are_the_same_in_any_order_and_across_frames)
{
	struct random random = random_seeded(3);
	struct frame_sum sum = { 0 };
	int order[200];

	for (int i = 0; i < 200; i++) {
		int other = random_below(&random, i + 1);

		order[i] = other < i ? order[other] : 0;
		order[other] = i;
	}
	for (int seq = 0; seq < 10; seq++) {
		struct message *message = generate_frame(1, seq);

		for (int i = 20 * seq; i < 20 * seq + 20; i++)
			ended_processes_add(
				&message->frame.ended,
				&(struct ended_process){
					.cmdline = arena_printf(&message->arena, "%d", order[i]),
					.runtime_ns = order[i] },
				&message->arena);
		frame_merge(&sum, &message->frame);
		message_drop(message);
	}
	assert_int_equal(sum.frame.ended.longest.n, LONGEST_PROCESSES);
	for (int place = 0; place < LONGEST_PROCESSES; place++)
		assert_int_equal(strtol(sum.frame.ended.longest.v[place].cmdline, NULL, 10),
				 199 - place);
	frame_sum_clear(&sum);
}
