/* What is made of frames: rows, totals, the heat map, the event log and JSON. */
#include <json-c/json.h>

#include "generate.h"
#include "io/json/json.h"
#include "model/names.h"
#include "report/events.h"
#include "report/ipis.h"
#include "report/tasks/rows.h"
#include "stats/event_log.h"
#include "stats/history.h"
#include "unit.h"

static const struct task_filter no_filter = { .uid = NONE };

static struct message *busy_frame(int cpus, int tasks)
{
	struct message *message = generate_frame(cpus, 0);
	struct random random = random_seeded(5);

	list_each(cpu, &message->frame.cpus)
		generate_load(cpu, &random, 0.4, 0.3);
	for (int i = 0; i < tasks; i++)
		generate_task(message, &message->frame.cpus.v[i % cpus], 1000000 + i,
			      "a-long-taskname");
	return message;
}

static char *as_json(const struct message *message)
{
	char *text;
	size_t size;
	FILE *out = open_memstream(&text, &size);

	json_write(out, message, &no_filter);
	fclose(out);
	return text;
}

TEST(a_frame_of_1024_cpus_under_all_to_all_ipis_is_capped_and_under_2_mb)
{
	struct message *message = busy_frame(1024, TASKS_MAX(1024));
	const struct ipi *ipi = &message->frame.ipi;
	struct heat *heat = xcalloc(1, sizeof(*heat));
	uint64_t total = 1000ULL * 1024 * 1023, flows = 0, senders = 0, cells = 0;

	generate_all_to_all(message, 1000);
	list_each(flow, &ipi->flows)
		flows += flow->count;
	list_each(sender, &ipi->senders)
		senders += sender->count;
	assert_true(ipi->flows.n == FLOWS_MAX && flows + ipi->flows_rest == total);
	assert_true(ipi->senders.n == SENDERS_MAX && senders + ipi->senders_rest == total);

	heat_build(heat, &message->frame, heat_whole(&message->frame), 12);
	for (int i = 0; i < heat->cells * heat->cells; i++)
		cells += heat->count[i / heat->cells][i % heat->cells];
	assert_true(heat->complete && heat->cells <= 12 && cells == total);
	heat_build(heat, &message->frame, (struct area){ 0, 16, 16 }, 16);
	assert_true(!heat->complete && heat->span == 1 && heat->count[1][3] == 1000);

	char *text = as_json(message);

	print_message("%zu bytes\n", strlen(text));
	assert_true(strlen(text) < 2000000);
	free(text);
	free(heat);
	message_drop(message);
}

TEST(json_has_null_for_unknown_and_keeps_names_as_data)
{
	struct message *message = busy_frame(1, 1);
	struct json_object *value;

	text_copy(message->frame.tasks.v[0].comm, COMM_SIZE, "\"}\n\033\\\xe6\x97");
	message->frame.cpus.v[0].pct.known = false;
	message->frame.cpus.v[0].ipi.all = (struct ipi_counts){ UNKNOWN, 1ULL << 63, 0 };

	char *text = as_json(message);
	struct json_object *parsed = json_tokener_parse(text);

	assert_int_equal(json_pointer_get(parsed, "/tasks/0/comm", &value), 0);
	assert_string_equal(json_object_get_string(value), "\"}\n\033\\\xef\xbf\xbd\xef\xbf\xbd");
	assert_contains(text, "\"pct\":null");
	assert_contains(text, "\"raise\":null,\"entry\":9223372036854775808");
	assert_ptr_equal(strchr(text, '\n'), text + strlen(text) - 1);
	json_object_put(parsed);
	free(text);
	message_drop(message);
}

TEST(threads_sum_into_processes_and_filters_lose_no_sample)
{
	struct message *message = busy_frame(4, 4);
	struct listing listing = { .filter = no_filter, .sort = column_place(COLUMN_CPU) };
	struct task *tasks = message->frame.tasks.v;
	struct arena *arena = &message->arena;

	tasks[3].pid = tasks[2].pid;
	tasks[0].uid = 0;
	tasks[1].cgroup = "/system.slice2";

	entry_list rows = rows_build(&listing, &message->frame, arena);

	assert_true(rows.n == 3 && rows.v[0].task.pid == tasks[2].pid);
	assert_near(shares_busy(&rows.v[0].task.pct),
		    shares_busy(&tasks[2].pct) + shares_busy(&tasks[3].pct), 1e-4);
	listing = (struct listing){ .filter = no_filter,
				    .grouping = BY_THREAD,
				    .sort = column_place(COLUMN_PID),
				    .reverse = true };
	rows = rows_build(&listing, &message->frame, arena);
	assert_true(rows.n == 4 && rows.v[0].task.tid == tasks[3].tid);

	struct task_filter filter = { .uid = 1000, .cgroup = "/system.slice" };
	struct frame kept = filter_frame(&filter, &message->frame, arena);

	assert_int_equal(kept.tasks.n, 2);
	assert_int_equal(counts_total(&kept.filtered),
			 counts_total(&tasks[0].samples) + counts_total(&tasks[1].samples));
	message_drop(message);
}

TEST(totals_are_kept_for_each_source_and_rate)
{
	struct history *history = xcalloc(1, sizeof(*history));
	struct message *with_task = busy_frame(1, 1), *without = generate_frame(1, 1);
	struct frame faster = with_task->frame;

	faster.source.hz = 997;
	history_add(history, &with_task->frame, NULL);
	history_add(history, &faster, NULL);
	history_add(history, &without->frame, NULL);

	struct frame totals = history_totals(history, &without->frame, &without->arena);
	const struct task *task = with_task->frame.tasks.v;

	assert_true(history->totals.n == 2 && totals.seconds == 2 && totals.tasks.n == 1);
	assert_near(shares_busy(&totals.tasks.v[0].pct), shares_busy(&task->pct) / 2, 1e-4);
	assert_near(shares_busy(&totals.cpus.v[0].pct), shares_busy(&task->pct) / 2, 1e-4);
	assert_true(totals.tasks.v[0].margin < task->margin);
	assert_int_equal(history_point(history, 1)->source.hz, 997);
	history_free(history);
	free(history);
	message_drop(with_task);
	message_drop(without);
}

TEST(the_event_log_is_ordered_bounded_and_marks_what_it_let_pass)
{
	int targets[] = { 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 11 };
	struct event event = { .kind = EVENT_RAISE, .cpu = 10, .to = { targets, 11 } };
	event_list one = { &event, 1 };
	struct event_log log = { 0 };

	for (int i = 0; i < EVENT_LOG_SIZE + 100; i++) {
		event.ns = i ^ 1;
		event_log_add(&log, &one);
	}
	assert_int_equal(log.count, EVENT_LOG_SIZE);
	for (size_t i = 0; i < log.count; i++)
		assert_int_equal(event_log_at(&log, i)->ns, i + 100);
	assert_contains(report_event(event_log_at(&log, 0)).s, "to 0-9,11");
	event_log_hold(&log, true);
	event_log_add(&log, &one);
	event_log_hold(&log, false);
	assert_contains(report_event(event_log_at(&log, log.count - 1)).s, "1 events went by");
	event_log_free(&log);
}

TEST(reasons_take_our_names_and_the_kernels)
{
	struct error error;
	unsigned mask;

	assert_true(ipi_parse_reasons(" function CALL interrupts , res,IRQ_WORK", &mask, &error));
	assert_int_equal(mask, 1 << REASON_CALL | 1 << REASON_RESCHED | 1 << REASON_IRQ_WORK);
	assert_false(ipi_parse_reasons("TLB", &mask, &error));
	assert_contains(error.text, "resched, call, irq_work, timer, other");
}
