/* Folded stacks, as flamegraph.pl reads them. */
#include <inttypes.h>
#include <unistd.h>

#include "base/map.h"
#include "base/text.h"
#include "io/export/formats.h"

/* What could end a line, or be obeyed by a terminal. */
static bool is_control(uint32_t code)
{
	return code < ' ' || (code >= 0x7f && code < 0xa0) || code == 0x2028 || code == 0x2029 ||
	       (code >= 0x202a && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
}

/* Whether it ends in a space and a number, which flamegraph.pl would take for a second count. */
static bool ends_like_a_count(const char *name, const char *at)
{
	return *at == ' ' && at > name && !at[1 + strspn(at + 1, "0123456789. ")];
}

/* A name can neither become two frames, nor pass for a marked frame or for the mark of a cut. */
static const char *as_frame(const char *name, const char *mark, struct arena *arena)
{
	char *text = arena_alloc(arena, 3 * strlen(name) + sizeof("?_[k]")), *out = text;

	for (const char *at = name; *at;) {
		const char *start = at;
		uint32_t code = text_next(&at);

		if (code == ';')
			*out++ = ':';
		else if (is_control(code) || code == 0xfffd)
			*out++ = '?';
		else if (ends_like_a_count(name, start))
			*out++ = '_';
		else
			out = mempcpy(out, start, (size_t)(at - start));
	}
	if (out == text)
		*out++ = '?';
	if (!strncmp(text, "[cut:", 5))
		text[0] = '(';
	if (out - text >= 4 && out[-4] == '_' && out[-3] == '[' && out[-1] == ']')
		out[-4] = '-';
	memcpy(out, mark, strlen(mark) + 1);
	return text;
}

/* Functions of two files can have one name, so lines are summed by their text's hash. */
struct folded_line {
	const struct stack *row;
	const char *comm;
	int order; /* of its innermost call, by order_calls() */
	uint64_t size;
};

typedef LIST(struct folded_line) folded_lines;

/* Each call's place in a walk of the tree, depth first. Callers come before their callees. */
static int *order_calls(const struct stacks *stacks, struct arena *arena)
{
	int *order = arena_alloc(arena, stacks->calls.n * sizeof(int) + 1);
	int *beneath = arena_alloc(arena, stacks->calls.n * sizeof(int) + 1);
	int *next = arena_alloc(arena, stacks->calls.n * sizeof(int) + 1), next_root = 0;

	for (size_t i = stacks->calls.n; i--;)
		if (stacks->calls.v[i].caller != NONE)
			beneath[stacks->calls.v[i].caller] += beneath[i] + 1;
	for (size_t i = 0; i < stacks->calls.n; i++) {
		int caller = stacks->calls.v[i].caller;
		int *free_place = caller == NONE ? &next_root : &next[caller];

		order[i] = *free_place;
		next[i] = order[i] + 1;
		*free_place += beneath[i] + 1;
	}
	return order;
}

static int as_in_the_tree(const void *left, const void *right)
{
	const struct folded_line *a = left, *b = right;
	int order = strcmp(a->comm, b->comm);

	if (!order)
		order = COMPARE(a->row->cut, b->row->cut);
	return order ? order : COMPARE(a->order, b->order);
}

static folded_lines sum_lines(const struct stacks *stacks, const char *const *frames,
			      struct arena *arena)
{
	struct map lines = MAP_OF(uint64_t[3], struct folded_line);
	uint64_t *hashes = arena_alloc(arena, stacks->calls.n * sizeof(*hashes) + 1);
	const int *order = order_calls(stacks, arena);
	folded_lines sorted = { 0 };
	size_t cursor = 0;

	for (size_t i = 0; i < stacks->calls.n; i++) {
		const struct stack_call *call = &stacks->calls.v[i];
		uint64_t outer = call->caller == NONE ? 1 : hashes[call->caller];

		hashes[i] = (outer ^ outer >> 29) * 0x9e3779b97f4a7c15 +
			    text_hash(frames[call->function]);
	}
	list_each(row, &stacks->rows) {
		const char *comm = as_frame(row->comm[0] ? row->comm : NO_COMM, "", arena);
		struct folded_line *line =
			map_get(&lines, (uint64_t[3]){ text_hash(comm), (uint64_t)row->cut,
						       row->call == NONE ? 0 : hashes[row->call] });

		*line = (struct folded_line){ row, comm,
					      row->call == NONE ? NONE : order[row->call],
					      line->size + weight_size(row->weight) };
	}
	for (const struct folded_line *line; (line = map_next(&lines, &cursor));)
		*list_add(arena, &sorted) = *line;
	map_clear(&lines);
	list_sort(&sorted, as_in_the_tree);
	return sorted;
}

/*
 * A count is the line's time in mean periods, so that all add up to the number of samples. It is
 * the running sum that is rounded, which keeps every box of the flame graph within 1 of its weight.
 */
static uint64_t count_up_to(uint64_t size, struct weight all)
{
	return (uint64_t)(((unsigned __int128)size * all.count + weight_size(all) / 2) /
			  MAX(weight_size(all), 1));
}

bool folded_write(int fd, const struct stacks *stacks)
{
	FILE *out = fdopen(dup(fd), "w");
	struct arena arena = { 0 };
	int path[STACK_DEPTH_MAX];
	uint64_t size = 0, counted = 0;

	if (!out)
		return false;

	const char **frames = arena_alloc(&arena, stacks->functions.n * sizeof(*frames) + 1);

	for (size_t i = 0; i < stacks->functions.n; i++) {
		const struct function *function = &stacks->functions.v[i];

		frames[i] = as_frame(function_label(function, &arena),
				     function_in_kernel(function) ? "_[k]"
				     : function->inlined	  ? "_[i]"
								  : "",
				     &arena);
	}

	folded_lines lines = sum_lines(stacks, frames, &arena);

	list_each(line, &lines) {
		uint64_t count = count_up_to(size += line->size, stacks->counts.all) - counted;

		if (!count || ferror(out))
			continue;
		counted += count;
		fputs(line->comm, out);
		if (line->row->cut != NONE)
			fprintf(out, ";[cut:%s]", cut_names[line->row->cut]);
		for (int depth = stacks_path(&stacks->calls, line->row->call, path); depth--;)
			fprintf(out, ";%s", frames[path[depth]]);
		fprintf(out, " %" PRIu64 "\n", count);
	}
	arena_free(&arena);

	bool ok = !ferror(out);

	return !fclose(out) && ok;
}
