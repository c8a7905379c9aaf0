/* The rows of the task table: exact CPU%, groups, trees, and who belongs to a group. */
#include "feed/descent.h"
#include "generate.h"
#include "model/groups.h"
#include "report/tasks/tasks.h"
#include "stats/history.h"
#include "unit.h"

#define NS_PER_PCT 10000000

static struct task *add(struct message *message, int pid, int ppid, const char *comm, double pct,
			int user, int kernel)
{
	struct cpu cpu = { .samples = { true, { user, kernel } },
			   .pct = { true, { user / 5.0, kernel / 5.0 } },
			   .margin = 3,
			   .busy_ns = (uint64_t)(pct * NS_PER_PCT) };
	struct task *task = generate_task(message, &cpu, pid, comm);

	task->ppid = ppid;
	task->rss_bytes = 1000;
	return task;
}

static void make_folded(struct task *task, int ancestor, uint64_t exited)
{
	task->kind = TASK_SHORT_LIVED;
	task->pid = task->tid = task->thread_count = NONE;
	task->start_ns = NO_TIME;
	task->ancestor = ancestor;
	task->exited = exited;
	task->state[0] = 'X';
	task->rss_bytes = task->total_ns = UNKNOWN;
}

static struct listing listing_by(int grouping)
{
	return (struct listing){ .filter.uid = NONE,
				 .grouping = grouping,
				 .sort = column_place(COLUMN_CPU) };
}

static const char *cell_of(struct message *message, const entry_list *rows, size_t row,
			   const char *column)
{
	struct listing listing = listing_by(BY_PROCESS);
	struct table table = task_table(rows, &message->frame, &listing, true, &message->arena);
	static struct cells cells;
	struct error error;
	int place;

	assert_true(column_parse(column, &place, &error));
	cells.count = 0;
	table.hidden = 0;
	table.row(&table, row, &cells);
	return arena_strdup(&message->arena, cells.cell[place].text);
}

TEST(cpu_is_the_run_time_and_samples_only_split_it)
{
	struct message *message = generate_frame(2, 0);
	struct listing listing = listing_by(BY_PROCESS);

	add(message, 10, 1, "many", 80, 618, 206)->margin = 45;
	add(message, 11, 1, "counted", 2, 0, 0)->runtime_ns = UNKNOWN;
	message->frame.tasks.v[1].pct.pct[CLASS_USER] = 40;
	add(message, 12, 1, "one", 1.1, 1, 0);
	add(message, 13, 1, "none", 0.1, 0, 0);
	add(message, 14, 1, "asleep", 0, 0, 0);

	entry_list rows = rows_build(&listing, &message->frame, &message->arena);
	const char *columns[] = { "cpu", "user%", "kern%", "margin", "sampled" };
	const char *expected[][5] = { { "80.0", "60.0", "20.0", "2.5", "165" },
				      { "~40.0", "-", "-", "40.0", "40.0" },
				      { "1.1", "~1.1", "~0.0", "0.9", "0.2" },
				      { "0.1", "-", "-", "0.1", "0.0" },
				      { "0.0", "0.0", "0.0", "0.0", "0.0" } };

	for (size_t row = 0; row < COUNT_OF(expected); row++)
		for (size_t i = 0; i < COUNT_OF(columns); i++)
			assert_string_equal(cell_of(message, &rows, row, columns[i]),
					    expected[row][i]);
	message_drop(message);
}

TEST(twelve_workers_outrank_one_process_and_exited_ones_count_too)
{
	struct message *message = generate_frame(2, 0);
	struct listing listing = listing_by(BY_NAME);

	add(message, 10, 1, "one", 11, 55, 0);
	for (int i = 0; i < 9; i++)
		add(message, 20 + i, 1, "worker", 4, 20, 0);
	add(message, 20, 1, "worker", 0, 0, 0)->tid = 99;
	make_folded(add(message, 0, 5, "worker", 12, 60, 0), 1, 3);

	entry_list rows = rows_build(&listing, &message->frame, &message->arena);

	assert_int_equal(rows.n, 2);
	assert_string_equal(cell_of(message, &rows, 0, "command"), " worker (3 exited)");
	assert_string_equal(cell_of(message, &rows, 0, "count"), "12");
	assert_string_equal(cell_of(message, &rows, 0, "cpu"), "48.0");
	assert_int_equal(rows.v[0].task.rss_bytes, 9000); /* once for each process that lives */
	message_drop(message);
}

/* Parents are drawn at random, so there are gaps among them; and with `circles`, circles too. */
static struct message *draw_machine(uint64_t seed, bool circles)
{
	static const char *const cgroups[] = { "/", "/a", "/a/b", "/a/b/c", "/ab", "/x/y/z", NULL };
	struct message *message = generate_frame(2, 0);
	struct random random = random_seeded(seed);

	for (int pid = 2; pid < 80; pid++) {
		int ppid = 1 + random_below(&random, circles ? 80 : pid - 1),
		    uid = random_below(&random, 3);
		const char *name =
			arena_printf(&message->arena, "name%d", random_below(&random, 9));
		const char *cgroup = cgroups[random_below(&random, COUNT_OF(cgroups))];
		int threads = random_below(&random, 4);

		for (int thread = 0; thread < MAX(threads, 1) && pid % 11; thread++) {
			struct task *task =
				add(message, pid, ppid, name, random_below(&random, 3000) / 100.0,
				    random_below(&random, 50), random_below(&random, 9));

			task->tid = thread ? 1000 * thread + pid : pid;
			task->uid = uid;
			task->user = uid ? arena_printf(&message->arena, "user%d", uid) : NULL;
			task->cgroup = cgroup;
			task->rss_bytes = pid * 4096;
			task->ipi_raised =
				random_below(&random, 4) ? random_below(&random, 99) : UNKNOWN;
			if (!threads) {
				make_folded(task, ppid, 1 + random_below(&random, 5));
				task->ppid = 5000;
			}
		}
	}
	return message;
}

TEST(in_every_grouping_the_rows_add_up_to_the_total_and_a_group_is_its_members)
{
	for (int run = 0; run < 20 * GROUPINGS; run++) {
		bool circles = run / GROUPINGS % 2;
		struct message *message = draw_machine(run + 1, circles);
		struct listing listing = listing_by(run % GROUPINGS);
		entry_list rows = rows_build(&listing, &message->frame, &message->arena);
		struct task_entry total = rows_total(&listing, &message->frame, &message->arena);
		uint64_t runtime = 0, all = 0, resident = 0, processes = 0;

		list_each(task, &message->frame.tasks)
			all += task->runtime_ns;
		list_each(row, &rows) {
			struct listing opened = listing_by(BY_PROCESS);

			if (!row->twigs) {
				runtime += row->task.runtime_ns;
				resident = count_sum(resident, row->task.rss_bytes);
				processes += row->processes;
			}
			if (!row->subject.group.kind || circles)
				continue;
			opened.within = row->subject.group;

			struct task_entry members =
				rows_total(&opened, &message->frame, &message->arena);

			assert_int_equal(members.task.runtime_ns, row->task.runtime_ns);
			assert_int_equal(members.processes, row->count);
		}
		assert_true(runtime == all && total.task.runtime_ns == all);
		assert_true(listing.grouping == BY_THREAD ||
			    (resident == total.task.rss_bytes && processes == total.processes));
		message_drop(message);
	}
}

TEST(a_sorted_column_reads_in_order)
{
	for (int run = 0; run < 2 * BY_TREE * task_column_count; run++) {
		struct message *message = draw_machine(run + 1, false);
		struct listing listing = listing_by(run / task_column_count % BY_TREE);
		const struct task_column *column =
			&task_columns[listing.sort = run % task_column_count];
		double last = NAN;

		listing.reverse = run >= BY_TREE * task_column_count;

		entry_list rows = rows_build(&listing, &message->frame, &message->arena);

		for (size_t row = 0; column->value && row < rows.n; row++) {
			const char *text = cell_of(message, &rows, row, column->name);
			char *unit;
			double value = strtod(text + (*text == '~'), &unit);

			if (*unit)
				continue;
			assert_false(column->rising != listing.reverse ? value < last
								       : value > last);
			last = value;
		}
		message_drop(message);
	}
}

TEST(short_lived_children_of_short_lived_parents_hang_from_their_ancestor)
{
	struct message *message = generate_frame(2, 0);
	struct listing listing = listing_by(BY_TREE);
	struct map closed = MAP_OF(uint64_t, bool);

	add(message, 1, 0, "init", 0, 0, 0);
	add(message, 10, 1, "make", 1, 5, 0);
	add(message, 11, 1, "other", 20, 100, 0);
	make_folded(add(message, 0, 500, "cc1", 40, 200, 0), 10, 1);
	make_folded(add(message, 0, 501, "cc1", 30, 150, 0), 10, 1);

	entry_list rows = rows_build(&listing, &message->frame, &message->arena);
	const char *expected[][3] = { { "init", "91.0", "0.0" },
				      { "make", "71.0", "1.0" },
				      { "cc1 ×2 exited", "70.0", "70.0" },
				      { "other", "20.0", "20.0" } };

	assert_int_equal(rows.n, COUNT_OF(expected));
	for (size_t row = 0; row < rows.n; row++) {
		assert_contains(cell_of(message, &rows, row, "command"), expected[row][0]);
		assert_string_equal(cell_of(message, &rows, row, "cpu"), expected[row][1]);
		assert_string_equal(cell_of(message, &rows, row, "own"), expected[row][2]);
	}
	map_get(&closed, &(uint64_t){ 10 });
	listing.closed = &closed;
	assert_int_equal(rows_build(&listing, &message->frame, &message->arena).n, 3);
	map_clear(&closed);
	message_drop(message);
}

TEST(a_chain_of_any_length_is_a_tree_that_loses_nobody)
{
	struct message *message = generate_frame(2, 0);
	struct listing listing = listing_by(BY_TREE);

	for (int pid = 2; pid < 20002; pid++)
		add(message, pid, pid - 1, "link", 0.01, 0, 0);
	assert_int_equal(rows_build(&listing, &message->frame, &message->arena).n, 20000);
	message_drop(message);
}

TEST(the_totals_of_a_long_build_keep_each_compiler_and_the_command_lines)
{
	struct history *history = xcalloc(1, sizeof(*history));
	struct listing listing = listing_by(BY_NAME);
	struct message *message = NULL;

	for (int seq = 0; seq < 100; seq++) {
		message_drop(message);
		message = generate_frame(2, seq);
		add(message, 5, 1, "make", 1, 500, 0)->cmdline = seq ? NULL : "make -j";
		add(message, 6, 1, seq ? "after-exec" : "before", 0.5, 400, 0)->cmdline =
			seq ? NULL : "before";
		add(message, 7, 1, "sleeper", 0, 0, 0)->asleep = true;
		for (int i = 0; i < 200; i++) {
			struct task *task = add(message, 100 + 200 * seq + i, 5, "cc1", 0.5, 2, 0);

			task->state[0] = 'X';
			task->exited = 1;
			if (i % 10 == 0) { /* and a thread of it, which is no further process */
				struct task thread = *task;

				thread.tid += 1000000;
				thread.runtime_ns = 0;
				*list_add(&message->arena, &message->frame.tasks) = thread;
			}
		}
		history_add(history, &message->frame, NULL);
	}

	struct frame sum = history_totals(history, &message->frame, &message->arena);
	entry_list rows = rows_build(&listing, &sum, &message->arena);

	assert_true(sum.tasks.n < 5000 && rows.n == 3);
	assert_int_equal(rows.v[0].count, 20000);
	assert_near(rows.v[0].cpu_pct, 100, 1e-6);
	listing = listing_by(BY_PROCESS);
	listing.command_line = listing.all = true;
	rows = rows_build(&listing, &sum, &message->arena);
	list_keep(row, &rows, row->task.pid != NONE && row->task.pid < 100);
	assert_int_equal(rows.n, 3);
	assert_string_equal(entry_name(&rows.v[0]), "make -j");
	assert_string_equal(entry_name(&rows.v[1]), "after-exec");
	message_drop(message);
	history_free(history);
	free(history);
}

TEST(members_are_known_by_pid_and_short_lived_ones_by_name)
{
	struct message *first = generate_frame(2, 0), *second = generate_frame(2, 1);
	struct task_group group = group_make(GROUP_BRANCH, 10, "make");
	struct members members = { 0 };

	add(first, 10, 1, "make", 1, 5, 0);
	add(first, 11, 10, "cc1", 1, 5, 0)->state[0] = 'X';
	add(first, 12, 1, "cc1", 1, 5, 0);
	make_folded(add(first, 0, 500, "cc1", 1, 5, 0), 10, 1);
	members_add(&members, &group, &(struct task_filter){ .uid = NONE }, &first->frame);
	assert_true(members_have(&members, 11, "cc1") && members_have(&members, 777, "cc1"));
	assert_false(members_have(&members, 12, "cc1") || members_have(&members, 777, "as"));
	make_folded(add(first, 0, 501, "cc1", 1, 5, 0), 1, 1); /* of another build */
	members_add(&members, &group, &(struct task_filter){ .uid = NONE }, &first->frame);
	assert_true(members_have(&members, 11, "cc1") && !members_have(&members, 777, "cc1"));
	assert_true(members_doubt(&members, 777, "cc1") && !members_doubt(&members, 12, "cc1"));
	members_age(&members);
	members_add(&members, &group, &(struct task_filter){ .uid = NONE }, &second->frame);
	assert_true(members_have(&members, 10, "make") && !members_have(&members, 11, "cc1"));
	members_free(&members);
	message_drop(first);
	message_drop(second);
}

TEST(a_replay_follows_descendants_across_frames_until_their_pids_are_free)
{
	struct task_filter filter = { .pids = { (int[]){ 10 }, 1 }, .children = true, .uid = NONE };
	struct descent descent = { &filter };
	const struct {
		int pid, ppid;
		char state;
		bool kept;
	} steps[] = { { 11, 10, 'S', true },
		      { 12, 11, 'S', true },
		      { 12, 1, 'X', true },
		      { 12, 1, 'S', false },
		      { 13, 12, 'S', false } };

	for (size_t i = 0; i < COUNT_OF(steps); i++) {
		struct message *message = generate_frame(2, i);
		struct task *task = add(message, steps[i].pid, steps[i].ppid, "task", 1, 5, 0);

		task->state[0] = steps[i].state;
		task->descendant = true; /* of some other process, when it was recorded */
		*list_add(&message->arena, &message->frame.children_of) = 99;
		descent_apply(&descent, message);
		assert_int_equal(filter_keeps(&filter, task), steps[i].kept);
		message_drop(message);
	}
	descent_free(&descent);
}

TEST(in_the_totals_samples_stand_in_for_the_frames_that_have_no_run_time)
{
	struct history *history = xcalloc(1, sizeof(*history));
	struct listing listing = listing_by(BY_PROCESS);
	struct message *message = NULL;

	for (int seq = 0; seq < 4; seq++) {
		message_drop(message);
		message = generate_frame(2, seq);
		add(message, 10, 1, "tickless", 0, seq ? 500 : 0, 0)->runtime_ns =
			seq ? UNKNOWN : 0;
		if (!seq)
			add(message, 11, 1, "gone-unseen", 1, 5, 0);
		history_add(history, &message->frame, NULL);
	}

	struct frame sum = history_totals(history, &message->frame, &message->arena);
	entry_list rows = rows_build(&listing, &sum, &message->arena);

	assert_string_equal(cell_of(message, &rows, 0, "cpu"), "~75.0");
	assert_string_equal(cell_of(message, &rows, 1, "res"), "-");
	message_drop(message);
	history_free(history);
	free(history);
}
