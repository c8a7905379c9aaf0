/* Totals over frames keep every count, and the rows that were asked for. */
#include "generate.h"
#include "report/tasks/rows.h"
#include "stats/history.h"
#include "unit.h"

static uint64_t flows_in(const struct ipi *ipi)
{
	uint64_t sum = ipi->flows_rest;

	list_each(flow, &ipi->flows)
		sum += flow->count;
	return sum;
}

static uint64_t senders_in(const struct ipi *ipi)
{
	uint64_t sum = ipi->senders_rest;

	list_each(sender, &ipi->senders)
		sum += sender->count;
	return sum;
}

/* One steady sender, among so many that come and go that the totals must be thinned. */
static uint64_t add_ipis(struct message *message, struct random *random)
{
	struct ipi *ipi = &message->frame.ipi;
	uint64_t raised = 0;

	for (int i = 0; i < SENDERS_MAX; i++) {
		struct sender sender = { .tid = i ? 100 + random_below(random, 1 << 20) : 7,
					 .comm = i ? "passer" : "steady",
					 .from = i ? random_below(random, 1024) : 0,
					 .to = i ? 2 + random_below(random, 1000) : 1,
					 .count = i ? 1 + random_below(random, 9) : 10 };

		*list_add(&message->arena, &ipi->senders) = sender;
		*list_add(&message->arena, &ipi->flows) =
			(struct flow){ sender.from, sender.to, 0, sender.count };
		raised += sender.count;
	}
	message->frame.cpus.v[0].ipi.by_reason[0].raise = raised;
	return raised;
}

TEST(totals_of_ipis_rings_and_losses_are_the_sums_of_their_frames)
{
	enum { FRAMES = 100 };
	struct history *history = xcalloc(1, sizeof(*history));
	struct random random = random_seeded(4);
	struct message *message = NULL;
	uint64_t raised = 0, dropped = 0;

	for (int seq = 0; seq < FRAMES; seq++) {
		message_drop(message);
		message = generate_frame(2, seq);
		raised += add_ipis(message, &random);

		struct ring *ring = list_add(&message->arena, &message->frame.rings);

		*ring = (struct ring){ "perf:1", "perf", .dropped = random_below(&random, 1000),
				       .delivered = UNKNOWN };
		*list_add(&message->arena, &ring->cpus) = (struct ring_cpu){ 1, 5, ring->dropped };
		*list_add(&message->arena, &ring->events) = (struct ring_event){ "faults", 3 };
		*list_add(&message->arena, &message->frame.ipi.handler_ns[0].buckets) =
			(struct bucket){ 1024, 1151, 2 };
		dropped += ring->dropped;
		message->frame.loss.recursion = 2;
		history_add(history, &message->frame, NULL);
	}

	struct frame sum = history_totals(history, &message->frame, &message->arena);
	const struct ring *ring = sum.rings.v;

	assert_true(flows_in(&sum.ipi) == raised && senders_in(&sum.ipi) == raised);
	assert_int_equal(sum.cpus.v[0].ipi.by_reason[0].raise, raised);
	assert_true(sum.ipi.flows.v[0].count == 10 * FRAMES && sum.ipi.senders.v[0].tid == 7);
	assert_true(sum.ipi.senders.v[0].count == 10 * FRAMES && sum.ipi.senders_rest > 0);
	assert_true(sum.ipi.handler_ns[0].count == 2 * FRAMES);
	assert_int_equal(sum.ipi.handler_ns[0].buckets.v[0].high, 1151);
	assert_true(ring->dropped == dropped && ring->cpus.v[0].dropped == dropped);
	assert_true(ring->delivered == UNKNOWN && ring->events.v[0].hits == 3 * FRAMES);
	assert_true(sum.loss.recursion == 2 * FRAMES && sum.system.forks == 12 * FRAMES);

	message->frame.settings.from = "0";
	history_add(history, &message->frame, NULL);
	sum = history_totals(history, &message->frame, &message->arena);
	assert_true(sum.seconds == 1 && flows_in(&sum.ipi) == flows_in(&message->frame.ipi));
	message_drop(message);
	history_free(history);
	free(history);
}

static struct task *add_task(struct message *message, int tid, uint64_t samples)
{
	struct task *task = list_add(&message->arena, &message->frame.tasks);

	*task = (struct task){ .pid = tid,
			       .tid = tid,
			       .comm = "task",
			       .process_ns = UNKNOWN,
			       .samples = { true, { samples } } };
	return task;
}

TEST(totals_forget_the_tasks_of_a_filter_last_however_large_the_others)
{
	struct listing listing = { .filter.uid = 54321 };
	struct history *history = xcalloc(1, sizeof(*history));
	struct message *message = generate_frame(2, 0);

	add_task(message, 1, 0)->uid = 54321;
	for (int tid = 2; tid < 5000; tid++)
		add_task(message, tid, 1ULL << 63);
	history_add(history, &message->frame, &listing.filter);

	struct frame sum = history_totals(history, &message->frame, &message->arena);

	assert_true(sum.tasks.n < 4999 && rows_build(&listing, &sum, &message->arena).n == 1);
	message_drop(message);
	history_free(history);
	free(history);
}

TEST(short_lived_tasks_of_two_cgroups_stay_two_rows_also_in_the_totals)
{
	struct listing listing = { .filter.uid = NONE };
	struct error error;
	struct history *history = xcalloc(1, sizeof(*history));
	struct message *message = generate_frame(2, 0);

	assert_true(column_parse("cgroup", &listing.sort, &error));
	for (int i = 0; i < 4; i++) {
		struct task *task = add_task(message, NONE, 1 + i % 2);

		task->kind = TASK_SHORT_LIVED;
		task->start_ns = NO_TIME;
		task->ppid = 100 + i;
		task->cgroup = arena_printf(&message->arena, "/%0300d", i % 2);
	}
	history_add(history, &message->frame, NULL);

	struct frame frames[] = { message->frame,
				  history_totals(history, &message->frame, &message->arena) };

	for (size_t i = 0; i < COUNT_OF(frames); i++) {
		entry_list rows = rows_build(&listing, &frames[i], &message->arena);

		assert_true(rows.n == 2 && strlen(rows.v[1].task.cgroup) == 301);
		assert_true(rows.v[0].task.samples.n[0] == 2 && rows.v[1].task.samples.n[0] == 4);
	}
	message_drop(message);
	history_free(history);
	free(history);
}
