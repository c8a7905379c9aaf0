/* frame_merge() on seeded frames in which tasks, senders, rings and spans come and go. */
#include <json-c/json.h>

#include "base/text.h"
#include "generate.h"
#include "io/json/json.h"
#include "model/sum.h"
#include "unit.h"

#define CPUS 4

struct drawing {
	struct random random;
	struct message *message;
	uint64_t pending; /* in our own ring, from frame to frame */
	int ids;	  /* how many different tasks there can be */
};

static int below(struct drawing *d, int limit)
{
	return random_below(&d->random, limit);
}

static uint64_t count_or_unknown(struct drawing *d)
{
	return below(d, 5) ? below(d, 1000) : UNKNOWN;
}

static const char *some_name(struct drawing *d)
{
	return arena_printf(&d->message->arena, "name%d", below(d, 3));
}

static struct hist some_hist(struct drawing *d)
{
	uint64_t counts[64] = { 0 };
	struct hist hist = { .sum = below(d, 100000), .max = below(d, 1000) };

	for (int n = 1 + below(d, 4); n; n--)
		counts[below(d, COUNT_OF(counts))] += 1 + below(d, 50);
	hist_fill(&hist, &d->message->arena, counts, COUNT_OF(counts));
	return hist;
}

/* A CPU's samples are dealt out to a task, to `filtered` and to `unattributed`. */
static void add_load(struct drawing *d, struct cpu *cpu)
{
	struct frame *frame = &d->message->frame;

	generate_load(cpu, &d->random, random_unit(&d->random) / 2, random_unit(&d->random) / 2);
	cpu->missed = count_or_unknown(d);
	cpu->why = below(d, 2) ? some_name(d) : NULL;
	cpu->ipi.all.raise = count_or_unknown(d);

	struct task *task = generate_task(d->message, cpu, 100 + below(d, d->ids), some_name(d));

	task->cgroup = some_name(d);
	task->ipi_raised = count_or_unknown(d);
	if (!below(d, 3)) {
		task->kind = TASK_SHORT_LIVED;
		task->pid = task->tid = NONE;
		task->start_ns = NO_TIME;
	}
	for (int i = 0; i < CLASS_COUNT; i++) {
		uint64_t hidden = below(d, (int)task->samples.n[i] + 1);

		task->samples.n[i] -= hidden;
		frame->filtered.n[i] += hidden / 2;
		frame->unattributed.n[i] += cpu->samples.n[i] - task->samples.n[i] - hidden / 2;
	}
	if (!below(d, 5)) {
		cpu->pct = task->pct = (struct shares){ 0 };
		cpu->margin = task->margin = NAN;
	}
}

static void add_ipis(struct drawing *d, struct ipi *ipi)
{
	struct arena *arena = &d->message->arena;

	for (int n = 1 + below(d, 5); n; n--) {
		struct sender sender = { .tid = below(d, d->ids),
					 .comm = some_name(d),
					 .from = below(d, 2),
					 .to = below(d, 2),
					 .count = 1 + below(d, 99),
					 .ns = NO_TIME };

		*list_add(arena, &ipi->senders) = sender;
		*list_add(arena, &ipi->flows) =
			(struct flow){ sender.from, sender.to, 0, sender.count };
	}
	for (int n = below(d, 200); n; n--)
		*list_add(arena, &ipi->isolated_hits) =
			(struct sender){ .comm = some_name(d), .ns = n };
	ipi->flows_rest = below(d, 20) ? below(d, 9) : UNKNOWN;
	ipi->isolated_hits_rest = below(d, 9);
	ipi_grid_init(&ipi->grid, arena, 2, 2);
	ipi->grid.counts.v[below(d, 2)].v[below(d, 2)] = below(d, 99);
	ipi->handlers_known = true;
	for (int reason = 0; reason < REASON_COUNT; reason++)
		ipi->handler_ns[reason] = some_hist(d);
}

static void add_rings(struct drawing *d, ring_list *rings)
{
	struct arena *arena = &d->message->arena;
	struct ring own = { .id = "own", .name = "events", .produced = below(d, 1000) };
	uint64_t offered = d->pending + own.produced;

	own.dropped = below(d, (int)own.produced + 1);
	own.delivered = below(d, (int)(offered - own.dropped) + 1);
	own.pending = d->pending = offered - own.dropped - own.delivered;
	*list_add(arena, rings) = own;

	struct ring *other = list_add(arena, rings);

	*other = (struct ring){ .id = arena_printf(arena, "perf:%d", below(d, d->ids)),
				.kind = RING_PERF,
				.name = some_name(d),
				.dropped = count_or_unknown(d),
				.fill_pct = below(d, 100) };
	*list_add(arena, &other->cpus) = (struct ring_cpu){ below(d, CPUS), count_or_unknown(d) };
	*list_add(arena, &other->events) = (struct ring_event){ some_name(d), count_or_unknown(d) };
}

static void add_span(struct drawing *d, struct frame *frame)
{
	struct arena *arena = &d->message->arena;
	struct span *span = list_add(arena, &frame->spans);

	*span = (struct span){ .name = some_name(d),
			       .seconds = frame->seconds,
			       .count = below(d, 99),
			       .errors = count_or_unknown(d),
			       .longest_silence_ns = below(d, 99),
			       .ns = some_hist(d) };
	for (int n = 1 + below(d, 6); n; n--) {
		struct span_task task = { .tid = below(d, d->ids),
					  .count = below(d, 99),
					  .sum_ns = below(d, 99),
					  .max_ns = below(d, 99),
					  .start_ns = frame->start_ns + n };

		*list_add(arena, &span->tasks) = task;
		*list_add(arena, &span->slowest) = task;
	}
	*list_add(arena, &span->counters) =
		(struct span_counter){ "cycles", some_hist(d), below(d, 9), below(d, 9) };
}

static struct message *draw_frame(struct drawing *d, int seq)
{
	struct message *message = d->message = generate_frame(CPUS, seq);
	struct frame *frame = &message->frame;

	frame->seconds = 0.1 + 2 * random_unit(&d->random);
	frame->source.achieved_hz = below(d, 5) ? below(d, 499) : NAN;
	frame->exits = count_or_unknown(d);
	frame->loss.ipi_unseen = count_or_unknown(d);
	list_each(cpu, &frame->cpus)
		add_load(d, cpu);
	add_ipis(d, &frame->ipi);
	add_rings(d, &frame->rings);
	add_span(d, frame);
	return message;
}

/* As JSON, the whole of two frames can be compared, with any field that is added later. */
static json_object *as_json(const struct frame *frame)
{
	char *text =
		json_text(&(struct message){ MSG_FRAME, .frame = *frame }, NULL, &(size_t){ 0 });
	json_object *value = json_tokener_parse(text);

	free(text);
	assert_non_null(value);
	return value;
}

typedef void leaf_visitor(const char *path, json_object *a, json_object *b);

/* Walks two values that must have one shape. A path is like ".cpus.samples.user". */
static void walk(const char *path, json_object *a, json_object *b, leaf_visitor *visit)
{
	if (json_object_get_type(a) != json_object_get_type(b))
		fail_msg("%s: %s against %s", path, json_object_to_json_string(a),
			 json_object_to_json_string(b));
	if (json_object_is_type(a, json_type_array)) {
		assert_int_equal(json_object_array_length(a), json_object_array_length(b));
		for (size_t i = 0; i < json_object_array_length(a); i++)
			walk(path, json_object_array_get_idx(a, i), json_object_array_get_idx(b, i),
			     visit);
	} else if (json_object_is_type(a, json_type_object)) {
		assert_int_equal(json_object_object_length(a), json_object_object_length(b));
		json_object_object_foreach(a, key, value)
		{
			char inner[128] = "";

			text_append(inner, sizeof(inner), "%s.%s", path, key);
			walk(inner, value, json_object_object_get(b, key), visit);
		}
	} else {
		visit(path, a, b);
	}
}

/* A real may differ in its last bit, and so by one in the last of the two decimals that it has. */
static void require_equal(const char *path, json_object *a, json_object *b)
{
	if (json_object_is_type(a, json_type_double)
		    ? fabs(json_object_get_double(a) - json_object_get_double(b)) > 0.0100001
		    : !json_object_equal(a, b))
		fail_msg("%s: %s against %s", path, json_object_to_json_string(a),
			 json_object_to_json_string(b));
}

static void assert_same(const struct frame *a, const struct frame *b, leaf_visitor *visit)
{
	json_object *left = as_json(a), *right = as_json(b);

	walk("", left, right, visit);
	json_object_put(left);
	json_object_put(right);
}

/* The two sums of docs/json.md, for frames since the stream began. */
static void assert_sums_hold(const struct frame *frame)
{
	struct counts rows = frame->filtered, cpus = { 0 };
	const struct ring *own = frame->rings.v;

	counts_add(&rows, &frame->unattributed);
	list_each(task, &frame->tasks)
		counts_add(&rows, &task->samples);
	list_each(cpu, &frame->cpus)
		counts_add(&cpus, &cpu->samples);
	assert_true(counts_total(&cpus) > 0);
	assert_memory_equal(rows.n, cpus.n, sizeof(rows.n));
	assert_true(own && own->kind == RING_OWN &&
		    own->produced == own->delivered + own->dropped + own->pending);
}

/* Sums frames with brackets in random places. */
static void merge_bracketed(struct frame_sum *sum, struct message **frames, int count,
			    struct random *random)
{
	for (int taken; count; frames += taken, count -= taken) {
		struct frame_sum inner = { 0 };

		taken = 1 + random_below(random, count - 1);
		if (taken > 1)
			merge_bracketed(&inner, frames, taken, random);
		frame_merge(sum, taken > 1 ? &inner.frame : &frames[0]->frame);
		frame_sum_clear(&inner);
	}
}

TEST(merging_is_associative_and_keeps_both_sums)
{
	for (int seed = 0; seed < 100; seed++) {
		struct drawing d = { random_seeded(seed), .ids = 8 };
		struct frame_sum in_turn = { 0 }, bracketed = { 0 };
		struct message *frames[8];
		int count = COUNT_OF(frames);
		struct arena arena = { 0 };

		for (int i = 0; i < count; i++) {
			frames[i] = draw_frame(&d, i);
			frame_merge(&in_turn, &frames[i]->frame);
			assert_sums_hold(&in_turn.frame);
		}
		merge_bracketed(&bracketed, frames, count, &d.random);
		/* A sum keeps nothing of its parts, or the sanitizer would say so below. */
		for (int i = 0; i < count; i++)
			message_drop(frames[i]);

		struct frame a = frame_sum_result(&in_turn, &in_turn.frame, &arena);
		struct frame b = frame_sum_result(&bracketed, &bracketed.frame, &arena);

		assert_same(&in_turn.frame, &bracketed.frame, require_equal);
		assert_same(&a, &b, require_equal);
		assert_sums_hold(&b);
		frame_sum_clear(&in_turn);
		frame_sum_clear(&bracketed);
		arena_free(&arena);
	}
}

TEST(shares_are_averaged_over_time_and_their_margins_add_in_squares)
{
	struct message *busy = generate_frame(1, 0), *idle = generate_frame(1, 1);
	struct cpu *cpu = busy->frame.cpus.v;
	struct frame_sum sum = { 0 };

	cpu->pct = (struct shares){ true, .pct = { [CLASS_USER] = 80, [CLASS_IDLE] = 20 } };
	cpu->samples.n[CLASS_USER] = 400;
	cpu->margin = 12;
	generate_task(busy, cpu, 7, "busy");
	idle->frame.seconds = 3;
	idle->frame.cpus.v[0].margin = 3;
	frame_merge(&sum, &busy->frame);
	frame_merge(&sum, &idle->frame);

	struct frame result = frame_sum_result(&sum, &idle->frame, &idle->arena);

	assert_near(result.cpus.v[0].pct.pct[CLASS_USER], 20, 1e-6);
	assert_near(result.cpus.v[0].margin, 15 / 4.0, 1e-6); /* of 12 * 1 and 3 * 3 */
	assert_near(result.tasks.v[0].pct.pct[CLASS_USER], 20, 1e-6);
	assert_near(result.tasks.v[0].margin, 12 / 4.0, 1e-6);
	frame_sum_clear(&sum);
	message_drop(busy);
	message_drop(idle);
}

TEST(a_thinned_sum_keeps_both_sums_and_stops_growing)
{
	struct drawing d = { random_seeded(1), .ids = 1 << 20 };
	struct frame_sum sum = { 0 };
	size_t largest[2] = { 0 }; /* in each half, both long enough for every list to be thinned */
	enum { FRAMES = 6000 };

	for (int i = 0; i < FRAMES; i++) {
		struct message *message = draw_frame(&d, i);
		struct frame *frame = &message->frame;

		frame->spans.v[0].name = "one that stays";
		frame->ipi.isolated_hits.n = MIN(frame->ipi.isolated_hits.n, 2);
		frame_merge(&sum, frame);
		frame_sum_thin(&sum, &(struct thinning){ .latest = frame, .tasks_max = 500 });
		message_drop(message);
		assert_sums_hold(&sum.frame);
		assert_true(sum.frame.tasks.n <= 500);
		largest[2 * i / FRAMES] = MAX(largest[2 * i / FRAMES], sum.places.count);
	}
	assert_true(largest[1] < largest[0] * 3 / 2);
	assert_true(sum.arena.size < 16 << 20);
	frame_sum_clear(&sum);
}

/* Whole numbers that are no count of their frame: ids, states, instants and extremes. */
static bool is_no_count(const char *path)
{
	static const char *const endings[] = {
		".seq",
		".start_ns",
		".end_ns",
		".hz",
		".ring_size",
		".cpu",
		".suspect_tid",
		".pid",
		".tid",
		".ppid",
		".uid",
		".prio",
		".last_cpu",
		".total_ns",
		".process_ns",
		".from",
		".to",
		".group_size",
		".size",
		".pending",
		".dropped_total",
		".overwritten_total",
		".longest_silence_ns",
		".in_flight",
		".max_ns",
		".max",
		".p50",
		".p99",
		".thread_count",
		".rss_bytes",
		".total_bytes",
		".available_bytes",
		".swap_total_bytes",
		".swap_free_bytes",
	};

	for (size_t i = 0; i < COUNT_OF(endings); i++)
		if (strlen(path) >= strlen(endings[i]) &&
		    !strcmp(path + strlen(path) - strlen(endings[i]), endings[i]))
			return true;
	return false;
}

/* A histogram's buckets must stay as they are to make sense, and its count goes with them. */
static bool is_free_count(const char *path, json_object *value)
{
	return json_object_is_type(value, json_type_int) && !is_no_count(path) &&
	       !strstr(path, ".buckets") && !strstr(path, "ns.count") &&
	       !strstr(path, "hist.count") &&
	       !(strstr(path, ".handler_ns.") && strstr(path, ".count"));
}

static void set_to_seven(const char *path, json_object *value, json_object *same)
{
	if (is_free_count(path, value))
		json_object_set_int(value, 7);
}

static void require_doubled(const char *path, json_object *once, json_object *twice)
{
	if (is_free_count(path, once) && json_object_get_int(twice) != 14)
		fail_msg(
			"%s is not summed; add it to its section's merge, or if it is no count, to "
			"is_no_count()",
			path);
}

/* The frame goes through JSON, so that a count that nobody has told this test of is in it too. */
TEST(every_count_in_the_json_of_a_frame_is_summed)
{
	struct drawing d = { random_seeded(2), .ids = 1 << 20 };
	struct message *drawn = draw_frame(&d, 0);
	struct frame_sum sum = { 0 };
	struct error error;

	/* These lists would grow, where all others have their rows summed. */
	drawn->frame.ipi.isolated_hits.n = drawn->frame.spans.v[0].slowest.n = 0;
	drawn->frame.ipi.flows.n = drawn->frame.tasks.n = 1;
	drawn->frame.tasks.v[0].cpus.n = 0;

	json_object *once = as_json(&drawn->frame);

	walk("", once, once, set_to_seven);

	const char *line = json_object_to_json_string(once);
	struct message *sevens = json_read(line, strlen(line), &error);

	assert_non_null(sevens);
	frame_merge(&sum, &sevens->frame);
	frame_merge(&sum, &sevens->frame);
	assert_same(&sevens->frame, &sum.frame, require_doubled);
	frame_sum_clear(&sum);
	json_object_put(once);
	message_drop(sevens);
	message_drop(drawn);
}
