/* The stacks as JSON, and the lists of hot functions. */
#include "io/json/sections.h"

#define COUNT_MAX (UINT64_C(1) << 40) /* of one row, so that no sum overflows */
#define SUM_MAX (UINT64_C(1) << 56)   /* of its excess, its time and its variance */

/* Fields of the object that is weighed. Its count has one name in a row, and another elsewhere. */
static void codec_weight(struct codec o, const char *count_key, struct weight *weight)
{
	codec_count(&o, count_key, &weight->count);
	if (WRITTEN_IF(weight->excess))
		FIELD(amount, weight, excess);
	if (WRITTEN_IF(weight->ns)) {
		FIELD(amount, weight, ns);
		FIELD(amount, weight, variance_us2);
	}
}

static void codec_hot_function(struct codec *c, const char *key, struct hot_function *function)
{
	OBJECT;

	FIELD(long_text, function, name);
	FIELD(text, function, file);
	FIELD(bool, function, kernel);
	codec_weight(o, "samples", &function->weight);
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
	codec_weight(o, "samples", &counts->all);
	FIELD(count, counts, whole);

	struct codec cut = codec_object(&o, "cut", NULL);

	for (int cause = 0; cause < CUT_CAUSES; cause++)
		codec_amount(&cut, cut_names[cause], &counts->cut[cause]);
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

	bool kernel = function_in_kernel(function);
	int runtime = function->kind >= FUNCTION_JIT ? function->kind - FUNCTION_JIT : NONE;

	codec_bool(&o, "kernel", &kernel);
	if (WRITTEN_IF(runtime != NONE))
		codec_name(&o, "runtime", &runtime, runtime_names);
	if (o.in)
		function->kind = kernel		   ? FUNCTION_KERNEL
				 : runtime == NONE ? FUNCTION_NATIVE
						   : FUNCTION_JIT + runtime;
	if (WRITTEN_IF(function->source))
		FIELD(text, function, source);
	if (WRITTEN_IF(function->line))
		FIELD(id, function, line);
	if (WRITTEN_IF(function->inlined))
		FIELD(bool, function, inlined);
	if (WRITTEN_IF(function->plumbing))
		FIELD(bool, function, plumbing);
	if (WRITTEN_IF(function->pending))
		FIELD(amount, function, pending);
	if (o.in && (function->line == NONE || !function->source))
		function->line = 0;
}

/* A cause that a later release has added must not make a stack whole. */
static void codec_cut(struct codec o, int *cut)
{
	codec_name(&o, "cut", cut, cut_names);
	if (o.in && *cut == NONE && json_object_object_get(o.node, "cut"))
		*cut = CUT_NO_TABLE;
}

static void codec_late_name(struct codec *c, const char *key, struct late_name *late)
{
	OBJECT;

	FIELD(amount, late, id);
	FIELD(id, late, call);
	if (WRITTEN_IF(late->is_stack)) {
		codec_bool(&o, "stack", &late->is_stack);
		codec_cut(o, &late->cut);
	}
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
	codec_cut(o, &stack->cut);
	FIELD(id, stack, call);
	codec_weight(o, "count", &stack->weight);
	codec_require(&o, "excess, ns and variance_us2",
		      (stack->weight.excess | stack->weight.ns | stack->weight.variance_us2) <
			      SUM_MAX,
		      "below 2^56");
}

static bool is_a_tree(const struct stack_sets *stacks)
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
	list_each(row, &stacks->rows)
		codec_require(&o, "rows",
			      row->call < (int)stacks->calls.n && row->weight.count &&
				      row->weight.count <= COUNT_MAX,
			      "stacks with a call of the list, and a count from 1 to 2^40");
	if (o.in->failed)
		return;

	struct stack_counts stated = stacks->counts;

	stacks_recount(stacks);
	codec_require(&o, "samples and whole",
		      stated.all.count == stacks->counts.all.count &&
			      stated.whole == stacks->counts.whole,
		      "the sums of the rows");
}

/* Where a recording has only counts, each stands for one period of the frame's rate. */
static void weigh_counts(struct stacks *stacks, int hz)
{
	list_each(row, &stacks->rows)
		if (!row->weight.ns && stacks->counts.of == STACKS_OF_CPU && hz > 0)
			row->weight = weight_of_time(row->weight.count, row->weight.excess,
						     (double)row->weight.count * 1e9 / hz);
}

/* The rest of a set whose counts `o` has. */
static void codec_rows(struct codec o, struct frame *frame, struct stacks *stacks)
{
	FIELD_LIST(stacks, rows, codec_stack);
	if (!o.in)
		return;
	stacks->seconds = frame->seconds;
	stacks->calls = frame->stacks.calls;
	weigh_counts(stacks, frame->source.hz);
	check_stacks(o, stacks);
	codec_require(&o, "of", !frame->stacks.of[stacks->counts.of].counts.known,
		      "a kind that no other set has");
	stack_sets_put(&frame->stacks, stacks);
}

/* The sets after the first, which have no functions and calls of their own. */
static void codec_others(struct codec o, struct frame *frame, int of)
{
	size_t count = 0;

	for (int next = of; !o.in && (next = stack_sets_next(&frame->stacks, next)) != NONE;)
		count++;
	if (!WRITTEN_IF(count))
		return;

	struct codec others = codec_array(&o, "others", &count, &(bool){ false });

	while (count--) {
		of = o.in ? NONE : stack_sets_next(&frame->stacks, of);

		struct stacks stacks = stacks_of_kind(&frame->stacks, of);
		struct codec set = codec_stack_counts(&others, NULL, &stacks.counts);

		if (stacks.counts.known)
			codec_rows(set, frame, &stacks);
	}
}

/* A first set of a kind that a later release has added still has the names of the others. */
static void fields(struct codec frame_object, struct frame *frame)
{
	struct stack_sets *sets = &frame->stacks;
	struct stacks first = stacks_of_kind(sets, stack_sets_first(sets));
	struct codec o = codec_stack_counts(&frame_object, "stacks", &first.counts);

	if (!o.node)
		return;
	FIELD_LIST(sets, functions, codec_function);
	FIELD_LIST(sets, calls, codec_call);
	if (WRITTEN_IF(sets->late.n))
		FIELD_LIST(sets, late, codec_late_name);
	if (WRITTEN_IF(sets->note))
		FIELD(text, sets, note);
	if (o.in) {
		sets->late.unknown = false;
		list_each(late, &sets->late)
			codec_require(&o, "late",
				      late->call != NONE && late->call < (int)sets->calls.n,
				      "names with a call of the list");
		sets->first = first.counts.of;
		codec_require(&o, "calls", is_a_tree(sets),
			      "pairs of an earlier call and a function, at most 1,024 deep");
	}
	if (first.counts.known)
		codec_rows(o, frame, &first);
	codec_others(o, frame, first.counts.of);
}

const struct io_section stacks_io = { .fields = fields };
