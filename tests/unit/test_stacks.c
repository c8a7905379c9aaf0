/* Stacks through sums, bounds, JSON and the flame graph: no count may be lost or made. */
#include "base/text.h"
#include "collect/stacks/memory_layout.h"
#include "generate.h"
#include "io/json/json.h"
#include "model/stacks/section.h"
#include "report/stacks.h"
#include "stats/flame.h"
#include "unit.h"

static struct weight draw_weight(struct random *random)
{
	uint64_t count = 1 + random_below(random, 9);

	return weight_of_time(count, 0, (double)count * (1e6 + 2e6 * random_unit(random)));
}

/* Of the first so many kinds. */
static struct frame_sum draw_stacks(struct random *random, int rows, int kinds)
{
	struct frame_sum sum = { .frame.seconds = 1 };

	while (rows--) {
		int task = random_below(random, 6);
		struct stack stack = { 100 + task / 2, 100 + task, random_below(random, 4),
				       random_below(random, 3)
					       ? NONE
					       : random_below(random, CUT_TABLE_FULL),
				       .weight = draw_weight(random) };
		char frames[256] = "";

		snprintf(stack.comm, sizeof(stack.comm), "p%d", task / 2);
		for (int depth = random_below(random, 8); depth; depth--)
			text_append(frames, sizeof(frames), "%s%c", frames[0] ? ";" : "",
				    'g' + random_below(random, 6));
		generate_stack_of(&sum, kinds > 1 ? random_below(random, kinds) : 0, stack, frames);
	}
	return sum;
}

/* The same for any order of the lists, and for rows that are split or joined. */
static uint64_t fingerprint_of_set(const struct stacks *stacks)
{
	int path[STACK_DEPTH_MAX];
	uint64_t sum = 0;

	list_each(row, &stacks->rows) {
		char text[512] = "";

		text_append(text, sizeof(text), "%s %d %d %d %d", row->comm, row->pid, row->tid,
			    row->cpu, row->cut);
		for (int i = stacks_path(&stacks->calls, row->call, path); i--;)
			text_append(text, sizeof(text), ";%s", stacks->functions.v[path[i]].name);
		sum += text_hash(text) *
		       (row->weight.count + 3 * row->weight.ns + 7 * row->weight.variance_us2);
	}
	return sum;
}

static uint64_t fingerprint(const struct stack_sets *sets)
{
	uint64_t sum = 0;

	stack_sets_each(of, sets) {
		struct stacks stacks = stacks_of_kind(sets, of);

		sum += fingerprint_of_set(&stacks) * (uint64_t)(2 * of + 1);
	}
	return sum;
}

/* Each set counts differently, so that no row can go into another unseen. */
static uint64_t samples_in(const struct stack_sets *sets)
{
	uint64_t sum = 0;

	stack_sets_each(of, sets)
		sum += sets->of[of].counts.all.count << 12 * of;
	return sum;
}

static size_t rows_in(const struct stack_sets *sets)
{
	size_t rows = 0;

	stack_sets_each(of, sets)
		rows += sets->of[of].rows.n;
	return rows;
}

static void assert_counts_hold(const struct stack_sets *sets, uint64_t samples)
{
	assert_int_equal(samples_in(sets), samples);
	stack_sets_each(of, sets) {
		const struct stack_counts *stated = &sets->of[of].counts;
		struct stacks counted = stacks_of_kind(sets, of);

		stacks_recount(&counted);
		assert_int_equal(counted.counts.all.count, stated->all.count);
		assert_int_equal(counted.counts.whole, stated->whole);
		assert_memory_equal(counted.counts.cut, stated->cut, sizeof(stated->cut));
	}
}

TEST(merged_stacks_are_the_sum_of_their_parts_however_they_are_bracketed)
{
	struct random random = random_seeded(16);

	for (int round = 0; round < 20; round++) {
		struct frame_sum flat = { 0 }, inner = { 0 }, outer = { 0 };
		uint64_t print = 0, samples = 0;

		for (int i = 0; i < 4; i++) {
			struct frame_sum part = draw_stacks(&random, 200, 1 + i % STACKS_KINDS);

			print += fingerprint(&part.frame.stacks);
			samples += samples_in(&part.frame.stacks);
			frame_merge(&flat, &part.frame);
			frame_merge(i > round % 3 ? &inner : &outer, &part.frame);
			frame_merge(&flat, &(struct frame){ 0 }); /* in which stacks were off */
			frame_sum_clear(&part);
		}
		frame_merge(&outer, &inner.frame);
		assert_int_equal(fingerprint(&flat.frame.stacks), print);
		assert_int_equal(fingerprint(&outer.frame.stacks), print);
		assert_int_equal(rows_in(&outer.frame.stacks), rows_in(&flat.frame.stacks));
		assert_counts_hold(&outer.frame.stacks, samples);
		frame_sum_clear(&flat);
		frame_sum_clear(&inner);
		frame_sum_clear(&outer);
	}
}

TEST(stacks_fit_any_bounds_and_the_heaviest_goes_last)
{
	struct random random = random_seeded(17);

	for (int round = 0; round < 60; round++) {
		struct frame_sum sum = draw_stacks(&random, 1000, 1 + round % STACKS_KINDS);
		struct stack_bounds bounds = { STACKS_KINDS + 1 + random_below(&random, 1200),
					       3 + random_below(&random, 2500),
					       3 + random_below(&random, 8),
					       20 + random_below(&random, 40) };
		const struct stack_sets *sets = &sum.frame.stacks;

		generate_stack(&sum,
			       (struct stack){ 1, 1, 1, NONE, .comm = "heavy",
					       weight_of_time(100000, 0, 2e11) },
			       "g;h;i");

		uint64_t samples = samples_in(sets), whole = sets->of[STACKS_OF_CPU].counts.whole;

		stacks_fit(&sum, bounds);

		struct stacks sampled = stacks_of_kind(sets, STACKS_OF_CPU), *stacks = &sampled;

		assert_true(rows_in(sets) <= bounds.rows && stacks->calls.n <= bounds.calls &&
			    stacks->functions.n <= bounds.functions);
		assert_counts_hold(sets, samples);
		assert_true(stacks->counts.whole <= whole &&
			    stacks->counts.whole + stacks->counts.cut[CUT_TABLE_FULL] >= whole);
		if (bounds.functions >= 6 && bounds.name_bytes >= 27 && bounds.rows > 200)
			assert_true(stacks_matching(stacks, "heavy").count == 100000 &&
				    stacks->counts.whole >= 100000);
		frame_sum_clear(&sum);
	}
}

static void assert_boxes_tile(const struct flame *flame, bool reversed)
{
	list_each(node, &flame->nodes) {
		uint64_t end = node->start;

		for (int nth = 0; nth < node->children; nth++) {
			const struct flame_node *child = flame_child(flame, node, nth);

			assert_true(child->start == end && child->depth == node->depth + 1);
			assert_true(!nth ||
				    child->total <= flame_child(flame, node, nth - 1)->total);
			end += child->total;
		}
		assert_true(end <= node->start + node->total);
		assert_true(reversed || end + node->own == node->start + node->total);
	}
}

TEST(both_flame_graphs_and_both_tables_agree_on_every_function)
{
	struct random random = random_seeded(18);
	struct frame_sum sum = draw_stacks(&random, 6000, 2);
	const struct stacks sampled = stacks_of_kind(&sum.frame.stacks, STACKS_OF_CPU),
			    *stacks = &sampled;
	struct arena arena = { 0 };
	struct flame down = flame_build(stacks, false, &arena),
		     up = flame_build(stacks, true, &arena);
	function_count_list counts = function_counts(stacks, "", false, &arena);

	assert_boxes_tile(&down, false);
	assert_boxes_tile(&up, true);
	assert_true(down.nodes.v->total == stacks->counts.all.ns && counts.n == 6);
	list_each(count, &counts) {
		function_count_list relatives =
			function_relatives(stacks, function_identity(count->function), &arena);
		uint64_t own = 0;

		list_each(node, &up.nodes)
			own += node->function && !strcmp(node->name, count->function->name)
				       ? node->own
				       : 0;
		assert_int_equal(own, count->own.ns);
		/* The names of the cuts have the other letters in them. */
		if (*count->function->name == 'j')
			assert_int_equal(stacks_matching(stacks, count->function->name).ns,
					 count->total.ns);
		list_each(relative, &relatives)
			assert_true(relative->relation == RELATION_ITSELF
					    ? relative->total.ns == count->total.ns
					    : relative->total.ns <= count->total.ns);
	}
	arena_free(&arena);
	frame_sum_clear(&sum);
}

TEST(a_flame_graph_of_too_many_boxes_is_bounded_and_still_adds_up)
{
	struct frame_sum sum = { 0 };
	struct arena arena = { 0 };
	char frames[2001] = "g";

	for (int depth = 1; depth < 1000; depth++)
		text_append(frames, sizeof(frames), ";g");
	for (int program = 0; program < 400; program++) {
		struct stack stack = { .cut = NONE, .weight.count = 1 + program };

		snprintf(stack.comm, sizeof(stack.comm), "p%d", program);
		generate_stack(&sum, stack, frames);
	}

	struct stacks stacks = stacks_of_kind(&sum.frame.stacks, STACKS_OF_CPU);
	struct flame flame = flame_build(&stacks, false, &arena);

	assert_in_range(flame.nodes.n, FLAME_NODES_MAX, FLAME_NODES_MAX + 2);
	assert_boxes_tile(&flame, false);
	assert_string_equal(flame.nodes.v[1].name, "p399");
	arena_free(&arena);
	frame_sum_clear(&sum);
}

TEST(a_filter_keeps_the_stacks_of_its_task_that_have_given_up_their_ids)
{
	struct message *message = generate_frame(1, 0);
	struct frame_sum sum = { 0 };
	struct task_filter filter = { .pids = { &(int){ 100 }, 1 }, .uid = NONE };

	generate_task(message, message->frame.cpus.v, 100, "mine");
	generate_task(message, message->frame.cpus.v, 200, "theirs");
	generate_stack(&sum, (struct stack){ 100, 100, 0, NONE, .comm = "mine", { 1 } }, "g");
	generate_stack(&sum, (struct stack){ NONE, NONE, NONE, NONE, .comm = "mine", { 2 } }, "g");
	generate_stack(&sum, (struct stack){ NONE, NONE, NONE, CUT_TABLE_FULL, .weight.count = 4 },
		       "");
	generate_stack(&sum, (struct stack){ 200, 200, 0, NONE, .comm = "theirs", { 8 } }, "g");
	generate_stack(&sum, (struct stack){ NONE, NONE, NONE, NONE, .comm = "theirs", { 16 } },
		       "g");
	message->frame.stacks = sum.frame.stacks;
	assert_int_equal(filter_stacks(&filter, &message->frame, &message->arena)
				 .of[STACKS_OF_CPU]
				 .counts.all.count,
			 7);
	frame_sum_clear(&sum);
	message_drop(message);
}

TEST(one_cut_stack_in_a_million_is_not_shown_as_all_whole)
{
	assert_string_equal(
		stack_report_whole(&(struct stack_counts){ .all.count = 1000000, .whole = 999999 })
			.s,
		"99.9% whole");
	assert_string_equal(
		stack_report_whole(&(struct stack_counts){ .all.count = 7, .whole = 7 }).s,
		"100% whole");
}

TEST(stacks_come_back_from_json_as_they_were)
{
	struct random random = random_seeded(19);
	struct frame_sum sum = draw_stacks(&random, 500, STACKS_KINDS);
	struct message *frame = generate_frame(2, 0);
	struct error error;
	size_t size;

	sum.frame.stacks.first = STACKS_OF_WAIT;
	sum.frame.stacks.functions.v->kind = FUNCTION_JIT;
	frame->frame.stacks = sum.frame.stacks;

	char *line = json_text(frame, NULL, &size);
	struct message *again = json_read(line, size - 1, &error);

	assert_non_null(again);
	assert_int_equal(fingerprint(&again->frame.stacks), fingerprint(&sum.frame.stacks));
	assert_counts_hold(&again->frame.stacks, samples_in(&sum.frame.stacks));
	assert_contains(line, "\"stacks\":{\"of\":\"wait\"");
	assert_int_equal(again->frame.stacks.first, STACKS_OF_WAIT);
	assert_int_equal(again->frame.stacks.functions.v->kind, FUNCTION_JIT);
	free(line);
	message_drop(again);
	message_drop(frame);
	frame_sum_clear(&sum);
}

TEST(stacks_that_point_outside_their_frame_are_refused)
{
	static const char *const faults[][2] = {
		{ "\"calls\":[[0,0]]", "stacks.calls" },
		{ "\"calls\":[[null,1]]", "stacks.calls" },
		{ "\"calls\":[null]", "stacks.calls" },
		{ "\"rows\":[{\"call\":0,\"count\":1}]", "stacks.rows" },
		{ "\"rows\":[{\"count\":9999999999999}]", "stacks.rows" },
		{ "\"rows\":[{\"count\":2}]", "the sums of the rows" },
		{ "\"rows\":[{\"count\":1}],\"others\":[{\"of\":\"cpu\",\"samples\":0,\"whole\":0}"
		  "]",
		  "no other set" },
		{ "\"rows\":[{\"count\":1}],\"others\":[{\"of\":\"ipi\",\"rows\":[{\"call\":0,"
		  "\"count\":1}]}]",
		  "a call of the list" },
	};

	for (size_t i = 0; i < COUNT_OF(faults); i++) {
		char line[512] = "";
		struct error error;

		text_append(line, sizeof(line),
			    "{\"type\":\"frame\",\"seconds\":1,\"start_ns\":0,\"end_ns\":1,"
			    "\"cpus\":[{\"cpu\":0}],\"stacks\":{\"of\":\"cpu\",\"samples\":1,"
			    "\"whole\":1,"
			    "\"functions\":[{\"name\":\"f\"}],%s}}",
			    faults[i][0]);
		assert_null(json_read(line, strlen(line), &error));
		assert_contains(error.text, faults[i][1]);
	}
}

TEST(the_page_tables_have_as_many_levels_as_the_direct_map_shows)
{
	const struct {
		uint64_t virtual;
		unsigned page_shift, top_shift;
	} cases[] = {
#ifdef __x86_64__
		{ 0xffff888000000000, 12, 39 },
		{ 0xffffc00040000000, 12, 39 },
		{ 0xff11000000000000, 12, 48 },
		{ 0xff80000040000000, 12, 48 },
#else
		{ 0xffff000000000000, 12, 39 },
		{ 0xffff7f0000000000, 16, 42 },
		{ 0xffffff8000000000, 12, 30 },
		{ 0xfff0000000000000, 16, 42 },
#endif
	};

	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		struct memory_layout layout = memory_layout_of(
			cases[i].virtual + 0x100000, 0x100000, 0x140000000, cases[i].page_shift);

		assert_int_equal(layout.direct_map, cases[i].virtual);
		assert_int_equal(layout.top_shift, cases[i].top_shift);
		assert_int_equal(layout.physical_mask, 0x200000000 - (1 << cases[i].page_shift));
	}
}
