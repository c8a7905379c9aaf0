#include "model/stacks/functions.h"

#include "model/section.h"

#define FUNCTIONS_KEPT 100000	    /* in a sum */
#define HOTTEST_BYTES_MAX (1 << 20) /* of names in one list, which must fit in a line of JSON */

const char *const runtime_names[FUNCTION_KINDS - FUNCTION_JIT + 1] = { "jit", "python" };

static const struct function others = { "(other functions)", "" };

uint64_t function_key(const struct function *function)
{
	uint64_t key = (text_hash(function->name) * 31 + text_hash(function->file)) * 31 +
		       text_hash(function->source);
	unsigned flags = (unsigned)function->kind * 4 + function->inlined * 2U + function->plumbing;

	return (key ^ key >> 29) * 0x9e3779b97f4a7c15 + key_pair(function->line, (int)flags) +
	       function->pending * 0xd6e8feb86659fd93;
}

/* The lines of a native function can be in several files. */
struct function function_without_line(struct function function)
{
	function.line = 0;
	function.pending = 0;
	if (!function_is_scripted(&function))
		function.source = NULL;
	return function;
}

uint64_t function_identity(const struct function *function)
{
	struct function whole = function_without_line(*function);

	whole.plumbing = false;
	return function_key(&whole);
}

struct function function_copy(struct function function, struct arena *arena)
{
	function.name = arena_strdup(arena, function.name);
	function.file = arena_strdup(arena, function.file);
	function.source = arena_strdup(arena, function.source);
	return function;
}

const char *function_label(const struct function *function, struct arena *arena)
{
	const char *slash = function->source ? strrchr(function->source, '/') : NULL;

	if (function->line && function->source)
		return arena_printf(arena, "%s (%s:%d)", function->name,
				    slash ? slash + 1 : function->source, function->line);
	return function_is_scripted(function)
		       ? arena_printf(arena, "%s (%s)", function->name, function->file)
		       : function->name;
}

void functions_count(struct frame_sum *sum, const struct function *function, struct weight weight)
{
	struct row_key key = ROW_KEY("functions", text_hash(function->name),
				     text_hash(function->file), function_in_kernel(function));
	bool is_new;

	/* Past the limit, new functions share one row, so the samples still add up. */
	if (sum->frame.functions.n >= FUNCTIONS_KEPT && function != &others &&
	    !map_find(&sum->places, &key)) {
		functions_count(sum, &others, weight);
		return;
	}

	struct hot_function *row = sum_row(sum, &sum->frame.functions, key, &is_new);

	if (is_new)
		*row = (struct hot_function){ arena_strdup(&sum->arena, function->name),
					      arena_strdup(&sum->arena, function->file),
					      function_in_kernel(function) };
	weight_add(&row->weight, weight);
}

static int hottest_first(const void *left, const void *right)
{
	const struct hot_function *a = left, *b = right;
	int order = COMPARE(weight_size(b->weight), weight_size(a->weight));

	return order ? order : strcmp(a->name, b->name);
}

struct weight functions_hottest(const hot_list *all, size_t most, hot_list *hottest,
				struct arena *arena)
{
	struct arena scratch = { 0 };
	hot_list sorted = *all;
	struct weight rest = { 0 };
	size_t bytes = 0;

	*hottest = (hot_list){ .unknown = all->unknown };
	list_detach(&scratch, &sorted);
	list_sort(&sorted, hottest_first);
	list_each(function, &sorted) {
		bytes += strlen(function->name);
		if (hottest->n == most || bytes > HOTTEST_BYTES_MAX)
			weight_add(&rest, function->weight);
		else
			*list_add(arena, hottest) =
				(struct hot_function){ arena_strdup(arena, function->name),
						       arena_strdup(arena, function->file),
						       function->kernel, function->weight };
	}
	arena_free(&scratch);
	return rest;
}

struct weight functions_weight(const hot_list *listed, uint64_t rest, uint64_t rest_ns)
{
	struct weight all = weight_of_time(count_sum(rest, 0), 0, (double)rest_ns);

	list_each(function, listed)
		weight_add(&all, function->weight);
	return all;
}

static void merge(struct frame_sum *sum, const struct frame *part)
{
	sum->frame.functions.unknown |= part->functions.unknown;
	list_each(row, &part->functions)
		functions_count(
			sum,
			&(struct function){ row->name, row->file,
					    row->kernel ? FUNCTION_KERNEL : FUNCTION_NATIVE },
			row->weight);
}

const struct section functions_section = { .merge = merge };
