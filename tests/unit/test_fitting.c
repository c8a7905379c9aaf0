/* Text that has to be cut is never passed off as whole. */
#include <locale.h>

#include "report/table.h"
#include "unit.h"

TEST(fitted_text_is_whole_or_has_a_mark_where_it_was_cut)
{
	static const char *const pieces[] = { "a", "7", "/", "日", "é", "e\u0301" };
	struct random random = random_seeded(9);

	for (int i = 0; i < 5000; i++) {
		char text[128] = "", start[256], end[256];
		int width = 1 + random_below(&random, 24);

		for (int n = random_below(&random, 20); n; n--)
			text_append(text, sizeof(text), "%s",
				    pieces[random_below(&random, COUNT_OF(pieces))]);

		int start_width = text_fit_marked(start, sizeof(start), text, width);
		int end_width = text_fit_end(end, sizeof(end), text, width);

		assert_true(start_width == text_width(start) && end_width == text_width(end));
		assert_true(text_width(start) <= width && text_width(end) <= width);
		if (text_width(text) <= width) {
			assert_true(!strcmp(start, text) && !strcmp(end, text));
			continue;
		}

		size_t head = strlen(start) - strlen("…"), tail = strlen(end) - strlen("…");

		assert_true(!strcmp(start + head, "…") && !strncmp(start, text, head));
		assert_true(!strncmp(end, "…", strlen("…")));
		assert_string_equal(end + strlen("…"), text + strlen(text) - tail);
	}
}

TEST(the_mark_is_a_plus_in_ascii_and_three_dots_in_a_full_buffer)
{
	char text[32], small[10] = "";

	setlocale(LC_CTYPE, "C");
	text_fit_marked(text, sizeof(text), "3000000017", 8);
	setlocale(LC_CTYPE, "C.UTF-8");
	assert_string_equal(text, "3000000+");
	text_append(small, sizeof(small), "%s", "123456789");
	assert_string_equal(small, "123456789");
	small[0] = 0;
	text_append(small, sizeof(small), "%s", "12345日本語");
	assert_string_equal(small, "12345...");
}

static void wide_row(const struct table *table, size_t index, struct cells *out)
{
	cell_text(out, "123456");
	cell_text(out, "3000000017");
	cell_text(out, table->data);
}

TEST(numbers_get_their_room_and_texts_share_the_rest)
{
	static const struct column columns[] = { { "N", 4 }, { "USER", -8 }, { "NAME", -8 } };
	struct table table = TABLE("", columns, 1, wide_row, NULL, "a name of twenty ch.");
	struct column fitted[COUNT_OF(columns)];

	table_widen(&table, 7, 0, 1, 80, fitted);
	assert_true(fitted[0].width == 6 && fitted[1].width == -10);
	table_widen(&table, 7, 0, 1, 3 + 6 + 8 + 20, fitted);
	assert_true(fitted[0].width == 6 && fitted[1].width == -10); /* the name gives way */
	table_widen(&table, 7, 0, 1, 3 + 6 + 8 + 8, fitted);
	assert_true(fitted[0].width == 6 && fitted[1].width == -8);
}
