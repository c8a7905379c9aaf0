#include "report/stacks.h"

#include <inttypes.h>

#include "stats/flame.h"
#include "stats/shares.h"

#define TREE_LEAST_SHARE 0.005

static enum stack_measure measure_of(const struct stack_counts *counts)
{
	return stack_kinds[counts->of].measure;
}

/* NaN where every event has been counted. */
static double margin_of(const struct stack_counts *counts, struct weight part)
{
	if (measure_of(counts) == COUNTS_BYTES)
		return counts->all.excess ? weight_margin_of_bytes(part, counts->all) : NAN;
	return counts->of == STACKS_OF_CPU ? weight_margin(part, counts->all) : NAN;
}

struct line stack_report_whole(const struct stack_counts *counts)
{
	struct line line = { "" };

	if (counts->all.count)
		say(line, "%s%% whole",
		    brief_percent(floor(1000 * real(counts->whole) / real(counts->all.count)) / 10)
			    .s);
	else
		say(line, "no stacks");
	return line;
}

struct line stack_report_count(const struct stack_counts *counts, uint64_t count)
{
	struct line line = { "" };

	if (measure_of(counts) == COUNTS_MICROSECONDS)
		say(line, "%s of %s", brief_duration(1e3 * real(count)).s,
		    stack_kinds[counts->of].unit);
	else if (measure_of(counts) == COUNTS_BYTES && counts->all.excess)
		say(line, "%s ±%s %s", brief_bytes(real(count)).s,
		    brief_bytes(weight_bytes_reach(counts->all)).s, stack_kinds[counts->of].unit);
	else if (measure_of(counts) == COUNTS_BYTES)
		say(line, "%s %s", brief_bytes(real(count)).s, stack_kinds[counts->of].unit);
	else
		say(line, "%" PRIu64 " %s%s%s", count, counts->all.excess ? "weighted " : "",
		    stack_kinds[counts->of].unit, count == 1 ? "" : "s");
	return line;
}

struct brief stack_report_amount(const struct stack_counts *counts, uint64_t count)
{
	return measure_of(counts) == COUNTS_MICROSECONDS ? brief_duration(1e3 * real(count))
	       : measure_of(counts) == COUNTS_BYTES	 ? brief_bytes(real(count))
							 : brief_count(real(count));
}

/* Only a count of events is given in full. */
static struct brief exact_amount(const struct stack_counts *counts, uint64_t count)
{
	struct brief brief = stack_report_amount(counts, count);

	if (measure_of(counts) == COUNTS_EVENTS)
		snprintf(brief.s, sizeof(brief.s), "%" PRIu64, count);
	return brief;
}

struct line stack_report_cuts(const struct stack_counts *counts, int width)
{
	struct line line = { "" };

	for (int cause = 0; cause < CUT_CAUSES; cause++)
		if (counts->cut[cause])
			say(line, "%s %s %s", line.s[0] ? "," : "cut:", cut_words[cause],
			    exact_amount(counts, counts->cut[cause]).s);
	if (line.s[0] && text_width(line.s) > width)
		snprintf(line.s, sizeof(line.s), "%s cut",
			 stack_report_amount(counts, counts->all.count - counts->whole).s);
	return line;
}

struct line stack_report_share(const struct stack_counts *counts, struct weight part)
{
	struct line line = { "" };

	say(line, "%s%%", brief_percent(weight_percent(part, counts->all)).s);
	if (counts->of == STACKS_OF_CPU || !isnan(margin_of(counts, part)))
		say(line, " ±%s", brief_percent(margin_of(counts, part)).s);
	return line;
}

void stack_report_cells(struct cells *out, const struct stack_counts *counts, struct weight part)
{
	cell_share(out, weight_percent(part, counts->all),
		   counts->of == STACKS_OF_CPU &&
			   weight_samples(part.count ? part : counts->all) < FEW_SAMPLES);
	cell_percent(out, margin_of(counts, part));
	cell_tone(out, TONE_FAINT);
}

const char *stack_report_mode(const struct function *function)
{
	return function_in_kernel(function)	? "kernel"
	       : function->inlined		? "inlined"
	       : function_is_scripted(function) ? runtime_names[function->kind - FUNCTION_JIT]
						: "user";
}

static void function_row(const struct table *table, size_t index, struct cells *out)
{
	static const char *const relations[RELATIONS] = { [RELATION_CALLER] = "caller",
							  [RELATION_ITSELF] = "ITSELF",
							  [RELATION_CALLEE] = "callee" };
	const struct function_listing *listing = table->data;
	const struct function_count *count = &listing->functions.v[index];
	struct arena arena = { 0 };

	cell_text(out, relations[count->relation]);
	stack_report_cells(out, listing->counts, count->total);
	stack_report_cells(out, listing->counts, count->own);
	cell_text(out, stack_report_mode(count->function));
	cell_text(out, count->function->file);
	cell_text(out, count->function->line ? function_label(count->function, &arena)
					     : count->function->name);
	arena_free(&arena);
}

uint64_t stack_report_identity(uint64_t function, int relation)
{
	return (function * 31 + (uint64_t)relation) * 2 + 1;
}

static uint64_t row_identity(const struct table *table, size_t index)
{
	const struct function_count *row =
		&((const struct function_listing *)table->data)->functions.v[index];

	return stack_report_identity(function_key(row->function), row->relation);
}

struct table stack_report_functions(const struct function_listing *listing, bool relatives)
{
	static const struct column columns[] = { { "IS", -6, 0 },    { "TOTAL%", 6, 0 },
						 { "±", 4, 1 },	     { "OWN%", 5, 0 },
						 { "±", 4, 2 },	     { "MODE", -6, 3 },
						 { "FILE", -12, 4 }, { "FUNCTION", -26, 0 } };
	struct table table =
		TABLE("Functions", columns, listing->functions.n, function_row, NULL, listing);

	table.identity = row_identity;
	table.hidden = relatives ? 0 : COLUMN_BIT(0);
	return table;
}

static void write_counts(struct sheet *sheet, const char *lead, const struct stack_counts *counts)
{
	struct line cuts = stack_report_cuts(counts, CELL_SIZE);

	fprintf(sheet->out, "%s%s, %s%s%s\n", lead, stack_report_count(counts, counts->all.count).s,
		stack_report_whole(counts).s, cuts.s[0] ? "; " : "", cuts.s);
}

static void write_branch(struct sheet *sheet, const struct stack_counts *counts,
			 struct weight total, uint64_t own, int depth)
{
	fprintf(sheet->out, " %6s %4s %5s %8s %*s",
		brief_percent(weight_percent(total, counts->all)).s,
		brief_percent(margin_of(counts, total)).s,
		brief_percent(100 * real(own) / real(weight_size(counts->all))).s,
		exact_amount(counts, total.count).s, depth, "");
}

/* Of a function that does nothing here but call itself. */
static const struct flame_node *end_of_recursion(const struct flame *flame,
						 const struct flame_node *node)
{
	while (node->children && flame_child(flame, node, 0)->total == node->total &&
	       flame_child(flame, node, 0)->kind == node->kind &&
	       !strcmp(flame_child(flame, node, 0)->name, node->name))
		node = flame_child(flame, node, 0);
	return node;
}

/* Light branches are summed into one line, so that the children of each line still add up. */
static void write_children(struct sheet *sheet, const struct stack_counts *counts,
			   const struct flame *flame, const struct flame_node *node, int indent)
{
	struct weight rest = { 0 };
	int nth = 0;

	for (; nth < node->children; nth++) {
		const struct flame_node *child = flame_child(flame, node, nth);

		if (real(child->total) < TREE_LEAST_SHARE * real(weight_size(counts->all)))
			break;

		const struct flame_node *last = end_of_recursion(flame, child);

		write_branch(sheet, counts, child->weight, last->own, indent);
		sheet_text(sheet, child->name);
		fputs(child->kind == FLAME_KERNEL ? " [k]" : "", sheet->out);
		fputs(child->function && child->function->inlined ? " [i]" : "", sheet->out);
		if (last != child)
			fprintf(sheet->out, ", %d deep", last->depth - child->depth + 1);
		fputc('\n', sheet->out);
		write_children(sheet, counts, flame, last, indent + 1);
	}
	for (int light = nth; light < node->children; light++)
		weight_add(&rest, flame_child(flame, node, light)->weight);
	if (!rest.count)
		return;
	write_branch(sheet, counts, rest, UNKNOWN, indent);
	fprintf(sheet->out, "(%d more, each under %g%%)\n", node->children - nth,
		100 * TREE_LEAST_SHARE);
}

static struct stacks in_detail(struct sheet *sheet, const struct stack_sets *sets, int of)
{
	struct stacks all = stacks_of_kind(sets, of);

	return stacks_in_detail(&all, sheet->detail, &sheet->arena);
}

static void write_tree(struct sheet *sheet, const struct stacks *stacks)
{
	static const char *const titles[] = {
		[COUNTS_EVENTS] = "COUNT", [COUNTS_MICROSECONDS] = "TIME", [COUNTS_BYTES] = "BYTES"
	};
	struct flame flame = flame_build(stacks, false, &sheet->arena);

	sheet_line(sheet, "",
		   arena_printf(&sheet->arena, " TOTAL%%    ±  OWN%% %8s PROGRAM AND CALLS",
				titles[measure_of(&stacks->counts)]));
	write_children(sheet, &stacks->counts, &flame, flame.nodes.v, 0);
	if (stacks->counts.of == STACKS_OF_MEMORY)
		sheet_paragraph(sheet, "", ALLOCATOR_REUSE_NOTE);
}

static void write_hot_function(struct sheet *sheet, const struct stack_counts *all,
			       const struct hot_function *function)
{
	bool names_file =
		!function->file ||
		strstr(function->name, arena_printf(&sheet->arena, "%s+0x", function->file));

	fprintf(sheet->out, "    %5s%%",
		brief_percent(weight_percent(function->weight, all->all)).s);
	sheet_text(sheet, arena_printf(&sheet->arena, " ±%-4s ",
				       brief_percent(margin_of(all, function->weight)).s));
	sheet_text(sheet, function->name);
	sheet_line(sheet, "",
		   names_file ? "" : arena_printf(&sheet->arena, " (%s)", function->file));
}

void stack_report_summary(struct sheet *sheet, const struct summary *summary, size_t functions)
{
	struct stack_counts all = { .all = functions_weight(&summary->functions,
							    summary->functions_rest,
							    summary->functions_rest_ns) };

	if (summary->functions.n)
		fputs("  hottest functions, by their own samples:\n", sheet->out);
	for (size_t i = 0; i < MIN(summary->functions.n, functions); i++)
		write_hot_function(sheet, &all, &summary->functions.v[i]);
	if (!summary->stacks.known)
		return;
	write_counts(sheet, "  stacks: ", &summary->stacks);
	stack_sets_each(of, &summary->trees) {
		struct stacks tree = in_detail(sheet, &summary->trees, of);

		if (of != summary->stacks.of)
			write_counts(sheet, "  stacks: ", &tree.counts);
		write_tree(sheet, &tree);
	}
}

static void write_frame(struct sheet *sheet, const struct frame *frame)
{
	struct stack_sets sets = filter_stacks(&sheet->listing->filter, frame, &sheet->arena);

	if (stack_sets_first(&sets) == NONE)
		sheet_line(sheet, "", "This frame has no stacks; they are recorded only with -g");
	stack_sets_each(of, &sets) {
		struct stacks stacks = in_detail(sheet, &sets, of);

		if (frame->source.name == SOURCE_NONE && of == STACKS_OF_CPU) {
			sheet_line(sheet, "",
				   "The source none takes no samples, so there are no stacks");
		} else {
			write_counts(sheet, "Stacks: ", &stacks.counts);
			write_tree(sheet, &stacks);
		}
	}
}

static void needs(struct settings *settings)
{
	settings->stacks = true;
}

const struct report stacks_report = { .name = "stacks", .needs = needs, .write = write_frame };
