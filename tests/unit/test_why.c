/* The rules of Why on made-up frames: what no guest can plant, and each rule's edges. */
#include "feed/aid_choice.h"
#include "generate.h"
#include "report/why/why.h"
#include "stats/command/critical_path.h"
#include "stats/why/course.h"
#include "unit.h"

#define MS UINT64_C(1000000)

static struct task *add_task(struct message *message, int pid, const char *comm, uint64_t ran_ms)
{
	struct task *task = list_add(&message->arena, &message->frame.tasks);

	*task = (struct task){ TASK_THREAD, pid, pid, 1, .cgroup = "/", .runtime_ns = ran_ms * MS };
	snprintf(task->comm, sizeof(task->comm), "%s", comm);
	snprintf(task->process, sizeof(task->process), "%s", comm);
	return task;
}

static void add_wait(struct message *message, struct wait wait)
{
	message->frame.waits.known = true;
	*list_add(&message->arena, &message->frame.waits.rows) = wait;
}

static struct wait behind(int pid, const char *comm, int rival, uint64_t ms)
{
	struct wait wait = { { pid, pid },
			     STATE_RUNNABLE,
			     NONE,
			     .by = { CULPRIT_TASK, rival, rival, "rival" },
			     .ns = ms * MS };

	snprintf(wait.thread.comm, sizeof(wait.thread.comm), "%s", comm);
	return wait;
}

static struct diagnosis diagnosis_for(struct message *message, struct subject subject)
{
	struct coverage coverage = { 0 };

	coverage_add(&coverage, &message->frame);

	struct conclusion conclusion = diagnose(&message->frame, &coverage,
						(struct why_scope){ subject }, &message->arena);

	return diagnosis_in_words(&conclusion, &message->frame, &coverage, NULL, &message->arena);
}

static size_t count_of(struct message *message)
{
	return diagnosis_for(message, NO_SUBJECT).findings.n;
}

static struct worded_finding only_finding(struct message *message, struct subject subject, int kind)
{
	struct diagnosis diagnosis = diagnosis_for(message, subject);

	assert_int_equal(diagnosis.findings.n, 1);
	assert_int_equal(diagnosis.findings.v->kind, kind);
	return diagnosis.findings.v[0];
}

TEST(steal_is_a_finding_only_beyond_its_margin)
{
	struct message *message = generate_frame(2, 0);
	uint64_t *column = message->frame.cpus.v[1].proc_stat.column;

	column[STAT_IDLE] = 0;
	column[STAT_USER] = 60;
	column[STAT_STEAL] = 11;
	assert_int_equal(count_of(message), 0);
	column[STAT_STEAL] = 40;
	assert_near(only_finding(message, NO_SUBJECT, FINDING_STEAL).seconds, 0.4, 1e-9);
	assert_contains(only_finding(message, NO_SUBJECT, FINDING_STEAL).text, "40% of the time");
	message_drop(message);
}

TEST(a_devices_interrupts_are_named_and_our_own_samples_are_not)
{
	struct message *message = generate_frame(2, 0);

	message->frame.cpus.v[1].pct.irq = message->frame.cost.sampling_pct = 30;
	assert_int_equal(count_of(message), 0);
	message->frame.cost.sampling_pct = message->frame.cost.hooks_pct = 0;
	*list_add(&message->arena, &message->frame.noise.rows) =
		(struct noise_row){ 1, .cause = NOISE_CAUSE(NOISE_IRQ, "eth0"), .ns = 290 * MS };

	struct worded_finding found = only_finding(message, NO_SUBJECT, FINDING_INTERRUPTS);

	assert_near(found.seconds, 0.3, 1e-9);
	assert_string_equal(found.culprit.name, "eth0");
	message_drop(message);
}

TEST(our_own_doings_and_idle_sleep_are_no_findings)
{
	struct message *message = generate_frame(2, 0);

	message->frame.cost.pid = 50;
	add_task(message, 50, "sampletop", 900);
	add_task(message, 51, "symbols", 900)->ppid = 50;
	add_task(message, 7, "api", 10);
	add_wait(message, behind(7, "api", 51, 500));
	add_wait(message, (struct wait){ { 7, 8, "pool" },
					 STATE_BLOCKED,
					 BLOCK_SLEEP,
					 "futex",
					 .by = NO_CULPRIT,
					 .ongoing = true,
					 .ns = 1000 * MS,
					 .max_ns = 99000 * MS });
	assert_int_equal(count_of(message), 0);
	assert_int_equal(diagnosis_for(message, (struct subject){ 7, NONE, NONE }).findings.n, 0);
	/* Another task cannot hide behind our name. */
	add_task(message, 60, "sampletop", 900);
	assert_int_equal(only_finding(message, NO_SUBJECT, FINDING_CPU).culprit.pid, 60);
	/* A shell that is followed with --children has us among them. */
	list_each(task, &message->frame.tasks)
		task->command = true;
	assert_int_equal(only_finding(message, NO_SUBJECT, FINDING_CPU).culprit.pid, 60);
	message_drop(message);
}

TEST(rivals_are_one_finding_and_each_is_the_victim_when_it_is_asked_about)
{
	struct message *message = generate_frame(2, 0);

	add_task(message, 7, "api", 400);
	add_task(message, 9, "encoder", 600);
	add_wait(message, behind(7, "api", 9, 600));
	add_wait(message, behind(9, "encoder", 7, 400));

	struct worded_finding found = only_finding(message, NO_SUBJECT, FINDING_CONTENTION);

	assert_int_equal(found.victim.pid, 7);
	assert_int_equal(found.culprit.pid, 9);
	assert_near(found.seconds, 0.6, 1e-9);
	assert_contains(found.advice, "idle CPUs");

	struct diagnosis other = diagnosis_for(message, (struct subject){ 9, NONE, NONE });

	assert_int_equal(other.findings.n, 2);
	assert_int_equal(other.findings.v[0].kind, FINDING_CPU);
	assert_int_equal(other.findings.v[1].culprit.pid, 7);
	message_drop(message);
}

TEST(many_light_rivals_add_up)
{
	struct message *message = generate_frame(2, 0);

	add_task(message, 7, "api", 200);
	for (int rival = 10; rival < 18; rival++) {
		add_task(message, rival, arena_printf(&message->arena, "job%d", rival), 100);
		add_wait(message, behind(7, "api", rival, 100));
	}
	assert_near(only_finding(message, NO_SUBJECT, FINDING_CONTENTION).seconds, 0.8, 1e-9);
	message_drop(message);
}

static struct message *lock_behind_disk(uint64_t disk_ms, uint64_t ran_ms)
{
	struct message *message = generate_frame(2, 0);

	add_task(message, 7, "orders", 10);
	add_task(message, 8, "compactor", ran_ms);
	add_task(message, 9, "backup", 50);
	add_wait(message, (struct wait){ { 7, 7, "orders" },
					 STATE_BLOCKED,
					 BLOCK_SLEEP,
					 .ns = 800 * MS,
					 .lock = { LOCK_FILE, "/db/lock", .has_holder = true,
						   .holder = { 8, 8, "compactor" } } });
	add_wait(message, (struct wait){ { 8, 8, "compactor" },
					 STATE_BLOCKED,
					 BLOCK_DISK,
					 .ns = disk_ms * MS,
					 .disk = "vda" });
	message->frame.disk_io.known = true;
	*list_add(&message->arena, &message->frame.disk_io.files) = (struct file_io){
		{ 9, "backup" }, OF_FILE, "vda", "/srv/dump", .write_bytes = 9 << 20
	};
	return message;
}

TEST(a_chain_is_one_finding_whose_culprit_is_at_its_root)
{
	struct message *message = lock_behind_disk(700, 50);
	struct worded_finding found = only_finding(message, NO_SUBJECT, FINDING_DISK);

	assert_string_equal(found.victim.name, "orders");
	assert_string_equal(found.culprit.name, "backup");
	assert_string_equal(found.culprit.path, "/srv/dump");
	assert_near(found.seconds, 1.5, 1e-9);
	assert_contains(found.text, "compactor (8) waited 700ms for vda");
	found = only_finding(message, (struct subject){ 7, NONE, NONE }, FINDING_DISK);
	assert_near(found.seconds, 0.8, 1e-9);
	message_drop(message);
}

TEST(a_holder_that_mostly_runs_is_the_culprit_itself)
{
	struct message *message = lock_behind_disk(15, 780);

	assert_string_equal(only_finding(message, NO_SUBJECT, FINDING_LOCK).culprit.name,
			    "compactor");
	message_drop(message);
}

TEST(a_client_waits_for_its_server_and_an_idle_server_for_nobody)
{
	struct message *message = generate_frame(2, 0);
	struct subject subject = { 7, NONE, NONE };

	add_task(message, 7, "api", 1);
	add_wait(message, (struct wait){ { 7, 7, "api" },
					 STATE_BLOCKED,
					 BLOCK_SLEEP,
					 "recvfrom",
					 .by = NO_CULPRIT,
					 .ns = 900 * MS,
					 .file = "tcp 10.0.0.1:40000 > 10.0.0.2:5432" });
	assert_int_equal(count_of(message), 0);
	assert_contains(only_finding(message, subject, FINDING_NETWORK).text, "10.0.0.2:5432");
	message->frame.waits.rows.v->file = "tcp 10.0.0.1:80 > 10.0.0.2:40000";
	assert_int_equal(diagnosis_for(message, subject).findings.n, 0);
	message_drop(message);
}

TEST(what_was_not_gathered_is_not_called_fine)
{
	struct message *message = generate_frame(2, 0);
	struct diagnosis diagnosis = diagnosis_for(message, NO_SUBJECT);

	for (int kind = 0; kind < FINDING_KINDS; kind++)
		assert_true(!(diagnosis.checked & 1U << kind) != !diagnosis.unchecked[kind]);
	assert_contains(diagnosis.unchecked[FINDING_LOCK], "--why");
	assert_non_null(diagnosis.unchecked[FINDING_MEMORY]);
	assert_null(diagnosis.unchecked[FINDING_CPU]);
	message_drop(message);
}

TEST(costly_aids_pause_unless_a_finding_needs_them)
{
	struct message *calm = generate_frame(2, 0), *locked = lock_behind_disk(15, 780);
	struct aid_choice choice = { 0 };
	unsigned cheap = AID(MEMORY) | AID(CPU_STACKS);

	assert_int_equal(aid_choice_take(&choice, &calm->frame), FIRST_AIDS);
	/* A small cost goes on, and so does a short burst. */
	for (int second = 0; second < 100; second++) {
		calm->frame.cost.hooks_pct = second % 10 ? 3 : 10;
		assert_int_equal(aid_choice_take(&choice, &calm->frame), FIRST_AIDS);
	}
	calm->frame.cost.hooks_pct = locked->frame.cost.hooks_pct = 15;
	for (int second = 0; second < 30; second++)
		assert_int_equal(aid_choice_take(&choice, &calm->frame), cheap);
	assert_int_equal(aid_choice_take(&choice, &calm->frame), FIRST_AIDS);
	assert_int_equal(aid_choice_take(&choice, &locked->frame),
			 cheap | AID(WAITS) | AID(HOLDER_STACKS));
	message_drop(calm);
	message_drop(locked);
}

TEST(waits_stay_on_for_what_may_become_a_hang)
{
	struct message *message = generate_frame(2, 0);
	struct aid_choice choice = { 0 };

	message->frame.cost.hooks_pct = 15;
	add_wait(message, (struct wait){ { 7, 7, "logger" },
					 STATE_BLOCKED,
					 BLOCK_UNINTERRUPTIBLE,
					 .ongoing = true,
					 .ns = 1000 * MS,
					 .max_ns = 1000 * MS });
	assert_true(aid_choice_take(&choice, &message->frame) & AID(WAITS));
	choice = (struct aid_choice){ 0 };
	message->frame.waits.rows.v->kind = BLOCK_SLEEP;
	assert_false(aid_choice_take(&choice, &message->frame) & AID(WAITS));
	message_drop(message);
}

TEST(aids_never_take_away_what_the_user_has_asked_for)
{
	struct random random = { { 36 } };

	for (int round = 0; round < 2000; round++) {
		struct settings asked = { .why = true,
					  .waits = random_below(&random, 2),
					  .io = random_below(&random, 2),
					  .stacks = true,
					  .stacks_of = random_below(&random, STACKS_KINDS) };
		unsigned aids = (unsigned)random_below(&random, 1 << AIDS);

		asked.stack_kinds =
			1U << asked.stacks_of | (unsigned)random_below(&random, 1 << STACKS_KINDS);

		struct settings lent = aids_added(
			aids_added(asked, (unsigned)random_below(&random, 1 << AIDS)), aids);
		struct settings back = aids_left_out(lent);

		assert_int_equal(aids_on(&lent) & aids, aids);
		assert_int_equal(aids_on(&back), aids_on(&asked));
		assert_int_equal(back.stack_kinds, asked.stack_kinds);
		assert_int_equal(lent.stacks_of, asked.stacks_of);
	}
}

TEST(the_chain_that_sets_a_commands_length_leaves_out_what_ran_beside_it)
{
	/* make runs a short and a long compile side by side, and then links. */
	struct lifetime rows[] = { { 3, 1, "short", NULL, 10, 30 },
				   { 5, 4, "cc1", NULL, 12, 58 },
				   { 4, 1, "long", NULL, 11, 60 },
				   { 6, 1, "link", NULL, 61, 90 },
				   { 1, 99, "make", NULL, 0, 100 } };
	struct arena arena = { 0 };
	process_chart chart =
		process_chart_of(&(struct lifetimes){ { rows, COUNT_OF(rows) } }, &arena);

	assert_int_equal(chart.n, COUNT_OF(rows));
	list_each(process, &chart)
		assert_int_equal(process->is_critical, process->life->pid != 3);
	arena_free(&arena);
}

TEST(a_long_course_keeps_all_its_time_in_even_steps)
{
	struct message *message = generate_frame(2, 0);
	struct course *course = xcalloc(1, sizeof(*course));
	double seconds = 0, runnable = 0;

	message->frame.cpus.v[0].runnable_ns = 250 * MS;
	for (int frame = 0; frame < 86400; frame++)
		course_add(course, &message->frame);
	assert_in_range(course->count, COURSE_STEPS / 2, COURSE_STEPS);
	for (size_t i = 0; i < course->count; i++) {
		assert_true(course->steps[i].seconds <= 1.25 * course->steps[0].seconds);
		seconds += course->steps[i].seconds;
		runnable += course->steps[i].sums[COURSE_RUNNABLE];
	}
	assert_near(seconds, 86400, 1e-6);
	assert_near(runnable, 21600, 1e-6);
	free(course);
	message_drop(message);
}
