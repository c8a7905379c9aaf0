#include "report/source.h"

#define CONTEXT_LINES 200 /* before the first line that has a share, and after the last */
#define TAB_STOP 4

/* The lines come with the heaviest first. */
const char *source_path(const function_count_list *lines)
{
	list_each(count, lines)
		if (count->function->line)
			return count->function->source;
	return NULL;
}

static bool is_in(const struct function *function, const char *path)
{
	return function->line && path && !strcmp(function->source, path);
}

static int by_line(const void *left, const void *right)
{
	const struct source_line *a = left, *b = right;

	if (!a->line != !b->line || !a->source != !b->source)
		return !a->line != !b->line ? COMPARE(!a->line, !b->line)
					    : COMPARE(!!a->source, !!b->source);
	return a->line != b->line ? COMPARE(a->line, b->line)
				  : COMPARE(a->total.count, b->total.count);
}

/* Adds a row for each line of the text that is near those in the listing. */
static void add_text(struct source_listing *listing, char *text, struct arena *arena)
{
	int first = INT_MAX, last = 0;

	list_each(row, &listing->rows) {
		if (row->line && !row->source) {
			first = MIN(first, row->line);
			last = MAX(last, row->line);
		}
	}
	for (int line = 1; text && *text && line - CONTEXT_LINES <= last; line++) {
		char *own = strsep(&text, "\n");

		own[strcspn(own, "\r")] = 0;
		if (line >= first - CONTEXT_LINES)
			*list_add(arena, &listing->rows) = (struct source_line){ line, own };
	}
}

/* Rows of one line are side by side. */
static void join_rows(struct source_listing *listing)
{
	size_t kept = 0;

	list_each(row, &listing->rows) {
		struct source_line *last = kept ? &listing->rows.v[kept - 1] : NULL;

		if (last && last->line == row->line && !last->source && !row->source) {
			weight_add(&last->total, row->total);
			weight_add(&last->own, row->own);
		} else {
			listing->rows.v[kept++] = *row;
		}
	}
	listing->rows.n = kept;
}

struct source_listing source_list(const struct stack_counts *counts,
				  const function_count_list *lines, char *text, struct arena *arena)
{
	struct source_listing listing = { counts, source_path(lines) };

	list_each(count, lines) {
		const struct function *function = count->function;

		*list_add(arena, &listing.rows) = (struct source_line){
			function->line, NULL,
			!function->line || is_in(function, listing.path) ? NULL : function->source,
			count->total, count->own
		};
	}
	add_text(&listing, text, arena);
	list_sort(&listing.rows, by_line);
	join_rows(&listing);
	for (size_t i = 0; i < listing.rows.n; i++)
		if (weight_size(listing.rows.v[i].total) >
		    weight_size(listing.rows.v[listing.hottest].total))
			listing.hottest = i;
	return listing;
}

static struct line without_tabs(const char *text)
{
	struct line line = { "" };

	for (size_t at = 0; *text && at + TAB_STOP < sizeof(line.s); text++) {
		do
			line.s[at++] = (char)(*text == '\t' ? ' ' : *text);
		while (*text == '\t' && at % TAB_STOP);
	}
	return line;
}

static void share_or_blank(struct cells *out, const struct stack_counts *counts, struct weight part)
{
	if (part.count) {
		stack_report_cells(out, counts, part);
	} else {
		cell_skip(out);
		cell_skip(out);
	}
}

static void source_cells(const struct table *table, size_t index, struct cells *out)
{
	const struct source_listing *listing = table->data;
	const struct source_line *row = &listing->rows.v[index];

	share_or_blank(out, listing->counts, row->total);
	share_or_blank(out, listing->counts, row->own);
	cell_id(out, row->line ? row->line : NONE);
	if (row->source)
		cell_add(out, "(in %s)", row->source);
	else
		cell_text(out, row->text   ? without_tabs(row->text).s
			       : row->line ? ""
					   : "(on no known line)");
	cell_tone(out, row->total.count ? TONE_PLAIN : TONE_FAINT);
}

uint64_t source_identity(const struct source_line *row)
{
	return (text_hash(row->source) * 31 + (uint64_t)row->line) * 2 + 1;
}

static uint64_t row_identity(const struct table *table, size_t index)
{
	return source_identity(&((const struct source_listing *)table->data)->rows.v[index]);
}

struct table source_table(const struct source_listing *listing)
{
	static const struct column columns[] = { { "TOTAL%", 6, 0 }, { "±", 4, 1 },
						 { "OWN%", 5, 0 },   { "±", 4, 2 },
						 { "LINE", 5, 0 },   { "SOURCE", -26, 0 } };
	struct table table = TABLE("Source", columns, listing->rows.n, source_cells, NULL, listing);

	table.identity = row_identity;
	return table;
}
