#include "io/html/diff_page.h"

#include "io/html/flames.h"
#include "report/diff/diff.h"

static void add_rows(json *data, const struct diff *diff, const char *title, bool real,
		     struct arena *arena)
{
	diff_row_list rows = { 0 };

	list_each(row, &diff->rows)
		if (row->real == real)
			*list_add(arena, &rows) = row;
	page_add_table(page_add_part(data, title), NULL, diff_report_table(title, &rows));
}

char *diff_page_text(const struct diff *diff, size_t *size)
{
	json *data = json_object_new_object(), *part = page_add_part(data, "Comparison");
	struct arena arena = { 0 };
	name_list notes = diff_report_notes(diff, &arena);
	struct diff_flame flame;

	page_add_text(data, "title", "A against B");
	page_add_text(part, "headline", diff_report_headline(diff).s);
	for (int side = 0; side < SIDES; side++)
		page_add_note(part, diff_report_side(diff, side).s);
	page_add_note(part, diff_report_verdict(diff).s);
	list_each(note, &notes)
		page_add_note(part, *note);
	add_rows(data, diff, "Real changes", true, &arena);
	if (diff_flame_make(&flame, diff, false)) {
		page_add_diff_flame(page_add_part(data, "Stacks"), &flame, &arena);
		diff_flame_free(&flame);
	}
	add_rows(data, diff, "Changes that may be chance", false, &arena);
	arena_free(&arena);
	return page_text(data, size);
}
