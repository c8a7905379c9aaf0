/* Lines, plumbing and late names, through sums, bounds and JSON; and a script among native frames.
 */
#include "base/text.h"
#include "collect/runtimes/interleave.h"
#include "io/json/json.h"
#include "model/stacks/detail.h"
#include "model/stacks/section.h"
#include "unit.h"

/* A frame is a letter, and then a digit for its line, ~ for plumbing, or ? and a pending id. */
static int add_path(struct frame_sum *sum, const char *text)
{
	int call = NONE;

	while (*text) {
		struct function function = { (char[]){ *text++, 0 }, "app" };

		if (*text >= '0' && *text <= '9') {
			function.line = *text++ - '0';
			function.source = "app.c";
		}
		if ((function.plumbing = *text == '~'))
			text++;
		if (*text == '?') {
			function.pending = (uint64_t)text[1];
			text += 2;
		}
		call = stacks_call(sum, call, stacks_function(sum, &function));
	}
	return call;
}

static void add_stack(struct frame_sum *sum, const char *text, int cut, uint64_t count)
{
	stacks_count(sum, STACKS_OF_CPU,
		     &(struct stack){ 1, 1, 0, cut, add_path(sum, text), "app", { count } });
}

static void assert_shown(const struct frame_sum *sum, struct stack_detail detail,
			 const char *wanted)
{
	struct arena arena = { 0 };
	struct stacks all = stacks_of_kind(&sum->frame.stacks, STACKS_OF_CPU);
	struct stacks shown = stacks_in_detail(&all, detail, &arena);
	int path[STACK_DEPTH_MAX];
	char text[256] = "";

	list_each(row, &shown.rows) {
		text_append(text, sizeof(text), "%s%s", *text ? " " : "",
			    row->cut == NONE ? "" : "!");
		for (int depth = stacks_path(&shown.calls, row->call, path); depth--;)
			text_append(text, sizeof(text), "%s%.0d",
				    shown.functions.v[path[depth]].name,
				    shown.functions.v[path[depth]].line);
		text_append(text, sizeof(text), "=%d", (int)row->weight.count);
	}
	assert_string_equal(text, wanted);
	arena_free(&arena);
}

static void merge_through_json(struct frame_sum *sum, struct frame_sum *part)
{
	struct message *sent = message_new(MSG_FRAME);
	struct error error = { "" };
	size_t size;

	sent->frame =
		(struct frame){ .seconds = 1, .end_ns = 1000000000, .stacks = part->frame.stacks };
	list_add(&sent->arena, &sent->frame.cpus);

	char *text = json_text(sent, NULL, &size);
	struct message *read = json_read(text, size - 1, &error);

	assert_string_equal(error.text, "");
	stacks_merge(sum, &read->frame.stacks);
	message_drop(sent);
	message_drop(read);
	free(text);
	frame_sum_clear(part);
}

TEST(late_names_finish_the_stacks_of_earlier_frames)
{
	struct frame_sum sum = { 0 }, part = { 0 };
	struct stack_tally tally = { 0 };

	add_stack(&part, "m1p~f?A", NONE, 2);
	add_stack(&part, "f?B", CUT_NOT_READ, 3);
	add_stack(&part, "f?C", CUT_NOT_READ, 1);
	stack_tally_add(&tally, &part.frame.stacks);
	merge_through_json(&sum, &part);
	assert_shown(&sum, (struct stack_detail){ 0 }, "mf=2 !f=4");

	add_stack(&part, "m2f4", NONE, 5);
	stacks_name_late(&part, (struct late_name){ 'A', add_path(&part, "f3i7") });
	stacks_name_late(&part, (struct late_name){ 'B', add_path(&part, "m1f?A"), true, NONE });
	stack_tally_add(&tally, &part.frame.stacks);
	merge_through_json(&sum, &part);
	assert_int_equal(tally.counts.whole, 10);
	assert_int_equal(tally.counts.cut[CUT_NOT_READ], 1);
	for (int is_settled = 0; is_settled < 2; is_settled++) {
		assert_shown(&sum, (struct stack_detail){ 0 }, "mfi=5 !f=1 mf=5");
		assert_shown(&sum, (struct stack_detail){ .lines = true }, "m1f3i7=5 !f=1 m2f4=5");
		assert_shown(&sum, (struct stack_detail){ .plumbing = true },
			     "mpfi=2 mfi=3 !f=1 mf=5");
		stacks_settle(&sum);
	}
	assert_int_equal(sum.frame.stacks.late.n, 0);
	stack_tally_free(&tally);
	frame_sum_clear(&sum);
}

TEST(stacks_give_up_plumbing_and_then_lines_before_any_caller)
{
	static const char *const shown[] = { "m1pf1=1 m2pf1=1 m2pf2=1", "m1f1=1 m2f1=1 m2f2=1",
					     "mf1=2 mf2=1", "mf=3" };
	static const size_t calls[] = { 7, 5, 3, 2 };
	struct frame_sum sum = { 0 };

	add_stack(&sum, "m1p~f1", NONE, 1);
	add_stack(&sum, "m2p~f1", NONE, 1);
	add_stack(&sum, "m2p~f2", NONE, 1);
	for (size_t i = 0; i < COUNT_OF(shown); i++) {
		stacks_fit(&sum, (struct stack_bounds){ 9, calls[i], 9, 999 });
		assert_shown(&sum, FULL_DETAIL, shown[i]);
	}
	frame_sum_clear(&sum);
}

/*
 * Both come with the innermost first. A native frame is o, s, i or l for its role, and a script's a
 * digit, with a dot if it is an entry. Plumbing comes out as a dash.
 */
static void assert_interleaved(const char *native, int outcome, const char *script,
			       int script_outcome, const char *wanted, int wanted_outcome)
{
	struct stack_record record = { .outcome = outcome, .runtime_outcome = script_outcome };
	struct placed_frame order[32];
	uint8_t roles[16];
	__u64 frames[16];
	char text[33] = "";

	for (const char *at = native; *at; at++)
		roles[record.user_frames++] = strcspn("osil", (char[]){ *at, 0 });
	for (; *script; script += 1 + (script[1] == '.'))
		frames[record.runtime_frames++] = *script | (script[1] == '.' ? PY_IS_ENTRY : 0);
	assert_int_equal(interleave(&record, roles, frames, order), wanted_outcome);
	for (int i = 0; i < record.user_frames + record.runtime_frames; i++)
		text[i] = order[i].is_scripted	 ? (char)frames[order[i].place]
			  : order[i].is_plumbing ? '-'
						 : native[order[i].place];
	assert_string_equal(text, wanted);
}

TEST(a_scripts_frames_go_where_the_interpreters_loop_is)
{
	enum { WHOLE = UNWIND_WHOLE };

	assert_interleaved("oilolis", WHOLE, "12.3.", WHOLE, "o-12-o3---", WHOLE);
	/* A call of the loop that has only just begun, and a program that embeds it. */
	assert_interleaved("lolos", WHOLE, "1.", WHOLE, "-o1-os", WHOLE);
	assert_interleaved("is", WHOLE, "", UNWIND_NOT_READ, "is", WHOLE);
	/* What is missing on either side cuts the stack. */
	assert_interleaved("ls", WHOLE, "", UNWIND_NOT_READ, "ls", UNWIND_NOT_READ);
	assert_interleaved("o", UNWIND_NO_TABLE, "1.2.", WHOLE, "o12", UNWIND_NO_TABLE);
	assert_interleaved("llls", WHOLE, "1.", WHOLE, "1----", UNWIND_UNSURE);
	assert_interleaved("ls", WHOLE, "1.2.", WHOLE, "1-s2", UNWIND_UNSURE);
}
