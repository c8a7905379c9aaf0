/* The stacks as JSON, and the lists of hot functions. */
#include "io/json/sections.h"

#define COUNT_MAX (UINT64_C(1) << 40) /* of one row, so that no sum overflows */
#define EXCESS_MAX (UINT64_C(1) << 56)

static void codec_hot_function(struct codec *c, const char *key, struct hot_function *function)
{
	OBJECT;

	FIELD(long_text, function, name);
	FIELD(text, function, file);
	FIELD(bool, function, kernel);
	FIELD(count, function, samples);
	if (WRITTEN_IF(function->excess))
		FIELD(amount, function, excess);
}

void codec_hot_functions(struct codec *c, const char *key, hot_list *functions)
{
	CODEC_LIST(c, key, functions, codec_hot_function);
}

struct codec codec_stack_counts(struct codec *c, const char *key, struct stack_counts *counts)
{
	struct codec o = codec_object(c, key, &counts->known);

	if (!o.node)
		return o;
	FIELD(name, counts, of, stack_kind_names);
	FIELD(count, counts, samples);
	FIELD(count, counts, whole);
	if (WRITTEN_IF(counts->excess))
		FIELD(amount, counts, excess);

	struct codec cut = codec_object(&o, "cut", NULL);

	for (int cause = 0; cause < CUT_CAUSES; cause++)
		codec_count(&cut, cut_names[cause], &counts->cut[cause]);
	/* A kind that a later release has added is nothing that we could show. */
	if (o.in && counts->of == NONE)
		*counts = (struct stack_counts){ 0 };
	return o;
}

static void codec_function(struct codec *c, const char *key, struct function *function)
{
	OBJECT;

	FIELD(long_text, function, name);
	FIELD(some_text, function, file);
	FIELD(bool, function, kernel);
}

/* A pair, since there are tens of thousands. */
static void codec_call(struct codec *c, const char *key, struct stack_call *call)
{
	struct codec pair = codec_array(c, key, &(size_t){ 2 }, &(bool){ false });

	codec_id(&pair, NULL, &call->caller);
	codec_id(&pair, NULL, &call->function);
}

static void codec_stack(struct codec *c, const char *key, struct stack *stack)
{
	OBJECT;

	FIELD(id, stack, pid);
	FIELD(id, stack, tid);
	FIELD_CHARS(stack, comm);
	FIELD(cpu, stack, cpu);
	FIELD(name, stack, cut, cut_names);
	FIELD(id, stack, call);
	FIELD(count, stack, count);
	if (WRITTEN_IF(stack->excess))
		FIELD(amount, stack, excess);
	codec_require(&o, "excess", stack->excess <= EXCESS_MAX, "at most 2^56");
	/* A cause that a later release has added must not make a stack whole. */
	if (o.in && stack->cut == NONE && json_object_object_get(o.node, "cut"))
		stack->cut = CUT_NO_TABLE;
}

static bool is_a_tree(const struct stacks *stacks)
{
	int *depths = xcalloc(stacks->calls.n, sizeof(int));
	bool ok = true;

	for (int i = 0; ok && i < (int)stacks->calls.n; i++) {
		const struct stack_call *call = &stacks->calls.v[i];

		ok = call->caller < i && call->function != NONE &&
		     call->function < (int)stacks->functions.n &&
		     (depths[i] = call->caller == NONE ? 1 : depths[call->caller] + 1) <=
			     STACK_DEPTH_MAX;
	}
	free(depths);
	return ok;
}

static void check_stacks(struct codec o, struct stacks *stacks)
{
	codec_require(&o, "calls", is_a_tree(stacks),
		      "pairs of an earlier call and a function, at most 1,024 deep");
	list_each(row, &stacks->rows)
		codec_require(&o, "rows",
			      row->call < (int)stacks->calls.n && row->count &&
				      row->count <= COUNT_MAX,
			      "stacks with a call of the list, and a count from 1 to 2^40");
	if (o.in->failed)
		return;

	struct stack_counts stated = stacks->counts;

	stacks_recount(stacks);
	codec_require(&o, "samples and whole",
		      stated.samples == stacks->counts.samples &&
			      stated.whole == stacks->counts.whole,
		      "the sums of the rows");
}

static void fields(struct codec frame_object, struct frame *frame)
{
	struct stacks *stacks = &frame->stacks;
	struct codec o = codec_stack_counts(&frame_object, "stacks", &stacks->counts);

	if (!stacks->counts.known)
		return;
	FIELD_LIST(stacks, functions, codec_function);
	FIELD_LIST(stacks, calls, codec_call);
	FIELD_LIST(stacks, rows, codec_stack);
	if (o.in) {
		stacks->seconds = frame->seconds;
		check_stacks(o, stacks);
	}
}

static void arguments(struct codec o, struct request *request)
{
	if (request->op == OP_STACKS)
		FIELD(bool, &request->settings, stacks);
}

const struct io_section stacks_io = { .fields = fields, .arguments = arguments };
