#include <linux/types.h>
#include <math.h>
#include <stdio.h>

#include "base/cpuset.h"
#include "base/hist.h"
#include "base/map.h"
#include "base/parse.h"
#include "base/text.h"
#include "bpf/common/buckets.h"
#include "unit.h"

static struct error error;

TEST(cpu_lists_survive_a_round_trip)
{
	struct random random = random_seeded(1);
	static char text[CPUSET_TEXT_MAX];

	for (int round = 0; round < 300; round++) {
		struct cpuset set = { 0 }, back;
		double density = random_unit(&random);

		for (int cpu = random_below(&random, CPU_LIMIT); cpu >= 0; cpu--)
			if (random_unit(&random) < density)
				cpuset_add(&set, cpu);
		assert_true(cpuset_parse(&back, cpuset_format(&set, text, sizeof(text)), &error));
		assert_memory_equal(&set, &back, sizeof(set));
	}
}

TEST(cpu_lists_as_people_type_them)
{
	static const char *const bad[] = {
		"a", "1-", "-1", "3-1", "1,,2", "1.5", "99999999999999999999"
	};
	struct cpuset set, valid;
	char text[64];

	assert_true(cpuset_parse(&set, " 11, 0 - 4,5 6\t7-9,\r\n", &error));
	assert_string_equal(cpuset_format(&set, text, sizeof(text)), "0-9,11");
	for (size_t i = 0; i < COUNT_OF(bad); i++)
		assert_false(cpuset_parse(&set, bad[i], &error));
	cpuset_parse(&valid, "0-3,8", &error);
	assert_false(cpuset_parse_among(&set, "3-5", &valid, &error));
	assert_string_equal(error.text, "there is no CPU 4; choose from 0-3,8");
	assert_false(cpuset_parse_among(&set, "9999", &valid, &error));
	assert_string_equal(error.text, "there is no CPU 9999; choose from 0-3,8");
}

TEST(rates_delays_and_sizes)
{
	static const char *const bad[] = { "",	   "abc", "0",	 "-5",	"1e3",
					   "0x10", "nan", "inf", "4kk", "1.2.3" };
	uint64_t bytes;
	double seconds;
	int hz;

	assert_true(parse_rate("4k", &hz, &error) && hz == 4000);
	assert_true(parse_rate(" 997 Hz\r\n", &hz, &error) && hz == 997);
	assert_true(parse_rate("1.5KHZ", &hz, &error) && hz == 1500);
	assert_false(parse_rate("10", &hz, &error));
	assert_false(parse_rate("4,000", &hz, &error));
	assert_contains(error.text, "decimals or thousands");
	assert_true(parse_delay("0,5", &seconds, &error) && seconds == 0.5);
	assert_true(parse_delay("100ms", &seconds, &error) && seconds == 0.1);
	assert_true(parse_budget(" 0,1 %\r\n", &seconds, &error) && seconds == 0.1);
	assert_false(parse_budget("0.009", &seconds, &error) ||
		     parse_budget("-1", &seconds, &error));
	assert_false(parse_delay("0.09", &seconds, &error));
	assert_true(parse_ring_size("4k", &bytes, &error) && bytes == 4096);
	assert_true(parse_ring_size("8 MiB", &bytes, &error) && bytes == 8 << 20);
	assert_false(parse_ring_size("5k", &bytes, &error) ||
		     parse_ring_size("2G", &bytes, &error));
	for (size_t i = 0; i < COUNT_OF(bad); i++)
		assert_false(parse_rate(bad[i], &hz, &error) ||
			     parse_delay(bad[i], &seconds, &error) ||
			     parse_ring_size(bad[i], &bytes, &error));
}

TEST(parsers_take_any_bytes_and_give_only_values_in_range)
{
	struct random random = random_seeded(2);

	for (int round = 0; round < 50000; round++) {
		static const char alphabet[] = "0123456789,.- kKmMhzs\xff";
		char text[12] = "";
		struct cpuset set;
		uint64_t bytes;
		double seconds;
		int hz;

		for (int i = random_below(&random, 11); i >= 0; i--)
			text[i] = alphabet[random_below(&random, sizeof(alphabet) - 1)];
		assert_true(!parse_rate(text, &hz, &error) || hz >= HZ_MIN);
		assert_true(!parse_delay(text, &seconds, &error) ||
			    (seconds >= 0.1 && seconds <= DELAY_MAX));
		assert_true(!parse_ring_size(text, &bytes, &error) ||
			    __builtin_popcountll(bytes) == 1);
		assert_true(cpuset_parse(&set, text, &error) || error.usage);
	}
}

TEST(any_bytes_become_safe_text_and_valid_utf8)
{
	struct random random = random_seeded(3);

	for (int round = 0; round < 30000; round++) {
		char raw[16] = "", safe[128], valid[64];
		int width = random_below(&random, 16);
		wchar_t wide[64];

		for (int i = 0; i < 15; i++)
			raw[i] = (char)(round % 2 ? 1 + random_below(&random, 255)
						  : "\xe6\x97\xa5\xcc\x81\x1b\xc2\x9b"[random_below(
							    &random, 8)]);

		int used = text_fit(safe, sizeof(safe), raw, width);
		size_t length = mbstowcs(wide, safe, COUNT_OF(wide));

		assert_true(used <= width);
		assert_int_equal(wcswidth(wide, length), used); /* -1 if any were a control */
		assert_int_not_equal(mbstowcs(NULL, text_repair(valid, raw), 0), (size_t)-1);
	}
}

TEST(names_keep_what_is_printable)
{
	char out[64];

	assert_int_equal(text_fit(out, sizeof(out), "日本語", 5), 4);
	assert_string_equal(out, "日本");
	text_fit(out, sizeof(out),
		 "a\033[2J\n\xe2\x80\xae"
		 "b\xe6\x97",
		 20);
	assert_string_equal(out, "a?[2J??b??");
}

TEST(numbers_are_short_and_unknown_is_a_dash)
{
	assert_string_equal(brief_count(48123).s, "48.1k");
	assert_string_equal(brief_count(999999).s, "1.0M");
	assert_string_equal(brief_count(0.01).s, "0.1");
	assert_string_equal(brief_percent(99.97).s, "100");
	assert_string_equal(brief_duration(4502000).s, "4.50ms");
	assert_string_equal(brief_count(NAN).s, "-");
	assert_string_equal(brief_duration(NAN).s, "-");
}

TEST(the_kernels_buckets_are_the_ones_that_we_describe)
{
	for (unsigned i = 0; i < HIST_BUCKETS; i++) {
		struct bucket bucket = hist_bucket(i);

		assert_int_equal(bucket_of(bucket.low), i);
		assert_int_equal(bucket_of(bucket.high), i);
		assert_true(i == HIST_BUCKETS - 1 ? bucket.high == UINT64_MAX
						  : bucket.high + 1 == hist_bucket(i + 1).low);
	}
}

TEST(percentiles_are_within_a_sixteenth)
{
	uint64_t counts[HIST_BUCKETS] = { 0 };
	struct hist hist = { .max = 100000000 };
	struct arena arena = { 0 };

	for (uint64_t value = 1000; value <= hist.max; value += 1000)
		counts[bucket_of(value)]++;
	hist_fill(&hist, &arena, counts, HIST_BUCKETS);
	assert_int_equal(hist.count, 100000);
	assert_near((double)hist.p50, 5e7, 5e7 / 16);
	assert_near((double)hist.p99, 9.9e7, 9.9e7 / 16);
	arena_free(&arena);
}

TEST(a_map_keeps_what_it_is_given)
{
	struct map map = MAP_OF(int, long);
	size_t cursor = 0;
	long sum = 0;

	for (int i = 0; i < 20000; i++)
		*(long *)map_get(&map, &(int){ i % 5000 }) += i;
	for (long *value; (value = map_next(&map, &cursor));)
		sum += *value;
	assert_int_equal(map.count, 5000);
	assert_int_equal(sum, 19999L * 20000 / 2);
	assert_null(map_find(&map, &(int){ -1 }));
	map_clear(&map);
}

static bool is_not_multiple(void *divisor, void *value)
{
	return *(long *)value % *(long *)divisor;
}

TEST(a_thinned_map_holds_what_a_list_would_in_the_same_order)
{
	enum { KEYS = 600 };
	struct random random = random_seeded(2);
	struct map map = MAP_OF(char[11], long);
	long list[KEYS];
	size_t count = 0;

	for (int step = 0; step < 20000; step++) {
		long number = 1 + (long)random_below(&random, KEYS);
		size_t place = 0, cursor = 0;
		char key[11];

		snprintf(key, sizeof(key), "%10u", (unsigned)number);
		while (place < count && list[place] != number)
			place++;
		assert_int_equal(map_find(&map, key) != NULL, place < count);

		long *value = map_get(&map, key);

		assert_int_equal(*value, place < count ? number : 0);
		*value = list[place] = number;
		count += place == count;
		if (random_below(&random, 300))
			continue;

		long divisor = 1 + (long)random_below(&random, 5);
		size_t before = count;

		map_keep(&map, is_not_multiple, &divisor);
		for (place = count = 0; place < before; place++) {
			if (list[place] % divisor == 0)
				continue;
			list[count++] = list[place];
			assert_int_equal(*(long *)map_next(&map, &cursor), list[place]);
		}
		assert_int_equal(map.count, count);
	}
	map_clear(&map);
}

TEST(a_sentence_is_cut_between_words_at_every_width)
{
	const char *sentence = "  Sampling and /proc/stat agree on 1 of 2 CPUs; 2 shows the rest";
	char out[128];

	for (int width = 11; width <= (int)strlen(sentence); width++) {
		int used = text_fit_words(out, sizeof(out), sentence, width);
		size_t kept = 0;

		while (out[kept] && out[kept] == sentence[kept])
			kept++;
		assert_true(used <= width && used == text_width(out) && used > width - 12);
		assert_true(sentence[kept] == ' ' ? out[kept] : !sentence[kept]);
	}
	assert_int_equal(text_fit_words(out, sizeof(out), "a /path/with/no/space/in/it/at/all", 30),
			 30);
}

TEST(signals_are_taken_as_people_type_them)
{
	const char *kills[] = { "9", "-9", "KILL", " sigkill\r\n", "-Kill" };
	const char *wrong[] = { "", "0", "65", "SIG", "TERMy", "9 15" };
	struct error error;
	int number;

	for (size_t i = 0; i < COUNT_OF(kills); i++)
		assert_true(parse_signal(kills[i], &number, &error) && number == 9);
	for (size_t i = 0; i < COUNT_OF(wrong); i++) {
		assert_false(parse_signal(wrong[i], &number, &error));
		assert_contains(error.text, "such as TERM");
	}
}

TEST(bytes_are_five_characters_at_most)
{
	assert_string_equal(brief_bytes(0).s, "0");
	assert_string_equal(brief_bytes(4096).s, "4.0K");
	assert_string_equal(brief_bytes(1.5 * (1 << 30)).s, "1.5G");
	assert_string_equal(brief_bytes(NAN).s, "-");
	for (int step = 0; pow(1.01, step) < 1e19; step++)
		assert_true(strlen(brief_bytes(pow(1.01, step)).s) <= 5);
}
