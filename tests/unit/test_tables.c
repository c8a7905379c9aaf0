/* What the compiler cannot see in the tables that wire the program together. */
#include "base/ini_file.h"
#include "collect/instrument.h"
#include "model/names.h"
#include "report/sheet.h"
#include "report/tasks/columns.h"
#include "unit.h"

static int names_in(const char *const *names)
{
	int count = 0;

	while (names[count])
		count++;
	return count;
}

/* A hole would end the table early, and the names after it would be read as unknown. */
TEST(every_value_of_an_enum_has_its_name)
{
	assert_int_equal(names_in(class_names), CLASS_COUNT);
	assert_int_equal(names_in(source_names), SOURCE_COUNT);
	assert_int_equal(names_in(verdict_names), VERDICT_COUNT);
	assert_int_equal(names_in(unsampled_names), UNSAMPLED_COUNT);
	assert_int_equal(names_in(cause_names), CAUSE_COUNT);
	assert_int_equal(names_in(stat_names), STAT_COLUMNS);
	assert_int_equal(names_in(task_kind_names), TASK_KINDS);
	assert_int_equal(names_in(reason_names), REASON_COUNT);
	assert_int_equal(names_in(context_names), CONTEXT_COUNT);
	assert_int_equal(names_in(ring_kind_names), RING_KINDS);
	assert_int_equal(names_in(pairing_names), PAIRINGS);
	assert_int_equal(names_in(span_kind_names), SPAN_KINDS);
	assert_int_equal(names_in(event_names), EVENT_KINDS);
	assert_int_equal(names_in(feature_names), FEATURE_COUNT);
	assert_int_equal(names_in(feature_state_names), FEATURE_STATES);
	assert_int_equal(names_in(op_names), OP_GATHER);
}

TEST(every_request_that_can_be_sent_has_an_instrument_to_take_it)
{
	/* These belong to the live feed and to the server. */
	uint64_t taken = OP_BIT(OP_DELAY) | OP_BIT(OP_GATHER) | OP_BIT(OP_IPI_FILTER) |
			 OP_BIT(OP_STREAM) | OP_BIT(OP_ACK);

	for (const struct instrument *const *row = instruments; *row; row++)
		taken |= (*row)->requests;
	assert_int_equal(taken,
			 (OP_BIT(OP_REMOTE_END) - 1) | OP_BIT(OP_SIGNAL) | OP_BIT(OP_RENICE));
}

TEST(each_view_and_each_column_is_found_by_every_name_that_it_has)
{
	struct error error;
	int found;

	for (int view = 0; view < VIEW_COUNT; view++)
		assert_true(report_parse_view(reports[view]->name, &found, &error) &&
			    found == view);
	for (int place = 0; place < task_column_count; place++) {
		const struct task_column *column = &task_columns[place];
		const char *names[] = { column->name, text_skip_space(column->layout.title),
					column->aliases[0], column->aliases[1] };

		assert_true(column->meaning && column->format &&
			    !column->value != !column->compare);
		for (size_t i = 0; i < COUNT_OF(names) && names[i]; i++)
			assert_true(column_parse(names[i], &found, &error) && found == place);
	}
}

TEST(a_choice_of_every_column_fits_on_a_line_of_the_config)
{
	struct listing chosen = { .wanted = FIRST_COLUMNS(task_column_count) }, read = { 0 };
	struct line line = column_format_list(&chosen);
	struct error error;

	assert_true(strlen("columns = ") + strlen(line.s) <= INI_LINE_MAX);
	assert_true(column_parse_list(line.s, &read, &error) && read.wanted == chosen.wanted);
}

static void numbered_row(const struct table *table, size_t index, struct cells *out)
{
	while (out->count < table->column_count)
		cell_id(out, out->count);
}

TEST(a_table_may_have_64_columns)
{
	struct column columns[COLUMNS_MAX], fitted[COLUMNS_MAX];
	struct table table = TABLE("", columns, 1, numbered_row, NULL, NULL);

	for (int i = 0; i < COLUMNS_MAX; i++)
		columns[i] = (struct column){ "N", 1, .drop = i == 40 };
	assert_true(COLUMNS_MAX >= 64 && table_fit(&table, 2 * COLUMNS_MAX) == UINT64_MAX);
	assert_true(table_fit(&table, 2 * COLUMNS_MAX - 1) == ~COLUMN_BIT(40));
	table_widen(&table, UINT64_MAX, 0, 1, 1000, fitted);
	assert_int_equal(fitted[63].width, 2);
}
