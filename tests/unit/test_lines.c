/* Reading what was written: lines, frames and dates, and all that the fuzzer has found. */
#include <glob.h>
#include <time.h>
#include <unistd.h>

#include "base/date.h"
#include "base/file.h"
#include "base/text.h"
#include "generate.h"
#include "io/json/json.h"
#include "io/lines.h"
#include "tests/fuzz/targets.h"
#include "unit.h"

TEST(lines_are_the_same_however_a_pipe_cuts_them)
{
	static const char text[] = "\xef\xbb\xbfone\r\n\n  two words \nfar too long for it\nlast";
	struct random random = random_seeded(3);

	for (int round = 0; round < 200; round++) {
		enum lines_result result;
		struct text_line line;
		char seen[128] = "";
		size_t sent = 0;
		int ends[2];

		assert_int_equal(pipe(ends), 0);

		struct lines lines = lines_open(ends[0], 16);

		while ((result = lines_next(&lines, &line)) != LINES_END) {
			size_t more = 1 + random_below(&random, 9);

			if (result != LINES_LATER)
				text_append(seen, sizeof(seen), "%d:%.*s|", (int)line.number,
					    result == LINES_READY ? (int)line.length : 0,
					    line.text);
			else if (sent < strlen(text))
				sent += write(ends[1], text + sent, MIN(more, strlen(text) - sent));
			else
				close(ends[1]);
		}
		assert_string_equal(seen, "1:one|3:two words|4:|5:last|");
		lines_free(&lines);
		close(ends[0]);
	}
}

TEST(a_frame_that_is_read_is_written_the_same_again)
{
	struct random random = random_seeded(4);

	for (int round = 0; round < 30; round++) {
		struct message *first = generate_frame(1 + random_below(&random, 80), round);
		struct error error;
		size_t size;

		list_each(cpu, &first->frame.cpus) {
			char name[COMM_SIZE] = "";

			for (int i = random_below(&random, COMM_SIZE); i--;)
				name[i] = (char)(1 + random_below(&random, 255));
			generate_load(cpu, &random, random_unit(&random) / 2,
				      random_unit(&random) / 2);
			generate_task(first, cpu, 100 + cpu->cpu, name)->ipi_raised =
				(UINT64_C(1) << random_below(&random, 64)) - 1;
		}
		generate_all_to_all(first, 1 + round);

		char *text = json_text(first, NULL, &size);
		struct message *second = json_read(text, size - 1, &error);

		assert_non_null(second);
		second->lines.n = 0; /* so that it is written from what was understood */

		char *again = json_text(second, NULL, &size);

		assert_string_equal(again, text);
		free(text);
		free(again);
		message_drop(first);
		message_drop(second);
	}
}

TEST(dates_survive_a_round_trip_and_typed_ones_fall_within_the_recording)
{
	const int64_t second = 1000000000, hour = 3600 * second;
	struct random random = random_seeded(6);
	int64_t first, time;
	struct error error;

	for (int round = 0; round < 1000; round++) {
		first = (int64_t)(random_unit(&random) * 4e15) * 1000;
		assert_true(date_parse_rfc3339(date_rfc3339(first).s, &time) && time == first);
	}
	setenv("TZ", "UTC", 1);
	tzset();
	assert_true(date_parse_rfc3339("2026-03-01T01:00:30+01:00", &first));
	assert_true(date_parse_typed("23:30", first, first, &time, &error));
	assert_int_equal(time, first + 23 * hour + 1770 * second);
	assert_true(date_parse_typed(" 00:00 ", first, first + hour, &time, &error));
	assert_int_equal(time, first - 30 * second);
	assert_true(date_parse_typed("-5M", first, first + hour, &time, &error));
	assert_int_equal(time, first + 3300 * second);
}

TEST(the_fuzzers_seeds_and_findings_do_no_harm)
{
	char *data = xcalloc(1 << 20, 1), pattern[4096];

	for (const struct fuzz_target *target = fuzz_targets; target->name; target++) {
		glob_t found;

		snprintf(pattern, sizeof(pattern), TOP_SRCDIR "/tests/fuzz/inputs/%s/*",
			 target->name);
		assert_int_equal(glob(pattern, 0, NULL, &found), 0);
		for (size_t i = 0; i < found.gl_pathc; i++)
			target->run(data,
				    (size_t)file_read(data, 1 << 20, "%s", found.gl_pathv[i]));
		globfree(&found);
	}
	free(data);
}
