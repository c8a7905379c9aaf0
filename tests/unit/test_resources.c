/* The arithmetic of disk, network and memory, and their parsers, on seeded inputs. */
#include "base/clock.h"
#include "base/parse.h"
#include "collect/disks/dirtiers.h"
#include "collect/disks/diskstats.h"
#include "collect/pressure.h"
#include "generate.h"
#include "model/resources/scope.h"
#include "stats/resources/disk_rivals.h"
#include "stats/resources/trend.h"
#include "stats/shares.h"
#include "unit.h"

#define MB (UINT64_C(1) << 20)

static uint64_t bytes_of_files(const struct disk_io *io, int pid)
{
	uint64_t bytes = 0;

	list_each(file, &io->files)
		bytes += pid == NONE || file->process.pid == pid ? file_io_bytes(file) : 0;
	return bytes;
}

TEST(a_thinned_or_narrowed_sum_loses_no_byte_and_keeps_the_heaviest)
{
	struct random random = random_seeded(35);
	struct frame_sum sum = { 0 };
	struct arena arena = { 0 };
	uint64_t all = 0;

	for (int frames = 0; frames < 12; frames++) {
		struct frame part = { .seconds = 1, .disk_io.known = true, .network.known = true };

		for (int i = 0; i < FILES_MAX; i++) {
			struct process process = { i ? 2 + random_below(&random, 99) : 1, "app" };
			uint64_t bytes = i ? 1 + (uint64_t)random_below(&random, 9999) : MB;
			const char *name =
				arena_printf(&arena, "/%d", i ? frames * FILES_MAX + i : 0);

			*list_add(&arena, &part.disk_io.files) =
				(struct file_io){ process, OF_FILE, "vda", name,
						  .write_bytes = bytes };
			*list_add(&arena, &part.network.connections) =
				(struct connection){ process, PROTOCOL_TCP, name,
						     .sent_bytes = bytes };
			all += bytes;
		}
		frame_merge(&sum, &part);
		frame_sum_thin(&sum, &(struct thinning){ .latest = &part });
	}

	struct frame result = frame_sum_result(&sum, &sum.frame, &arena);

	assert_int_equal(result.disk_io.files.n, FILES_MAX);
	assert_int_equal(bytes_of_files(&result.disk_io, NONE) + result.disk_io.rest.all, all);
	scope_narrow(&(struct process_scope){ { 1, NONE, NONE } }, &result, &arena);
	assert_int_equal(bytes_of_files(&result.disk_io, NONE), 12 * MB);
	assert_int_equal(result.disk_io.rest.all, all - 12 * MB);
	assert_int_equal(result.network.connections.v->sent_bytes, 12 * MB);
	assert_int_equal(result.network.rest.all, all - 12 * MB);
	frame_sum_clear(&sum);
	arena_free(&arena);
}

TEST(each_dirtier_gets_what_it_has_dirtied_however_that_is_written)
{
	struct random random = random_seeded(36);

	for (int round = 0; round < 50; round++) {
		uint64_t dirtied[5] = { 0 }, waiting = 0, requests = 0;
		struct dirtiers dirtiers = { 0 };
		struct frame_sum sum = { 0 };

		for (int turn = 0; turn < 40 || waiting; turn++) {
			int pid = 1 + random_below(&random, 4);
			uint64_t bytes = 4096 * (1 + (uint64_t)random_below(&random, 50));

			if (turn < 40 && random_below(&random, 2)) {
				dirtiers_add(&dirtiers, 7,
					     &(struct file_io){ { pid, "app" },
								.path = "/log",
								.write_bytes = bytes },
					     1);
				dirtied[pid] += bytes;
				waiting += bytes;
			} else if ((bytes = MIN(bytes, waiting))) {
				dirtiers_share(&dirtiers, 7,
					       &(struct file_io){ { 99, "kworker" },
								  .disk = "vda",
								  .write_bytes = bytes,
								  .count = 3 },
					       &sum);
				waiting -= bytes;
				requests += 3;
			}
			dirtiers_age(&dirtiers, 2);
		}
		for (int pid = 1; pid < 5; pid++)
			assert_int_equal(bytes_of_files(&sum.frame.disk_io, pid), dirtied[pid]);
		list_each(file, &sum.frame.disk_io.files)
			requests -= file->count;
		assert_int_equal(requests, 0);
		assert_int_equal(dirtiers.files.count, 0);
		dirtiers_free(&dirtiers);
		frame_sum_clear(&sum);
	}
}

/* Of a second with 1,000 requests of 0.1 ms, of which 80 ms are known not to overlap. */
static uint64_t busy_ms_of(int kernels_ms, int in_flight)
{
	struct diskstats stats = { 0 };
	struct frame_sum sum = { 0 };
	struct disk disk = { "zram9", 4096, .count = 1000, .busy_ns = 80 * NS_PER_MS,
			     .ns = { .sum = 100 * NS_PER_MS, .max = 100000 } };
	char line[80];

	for (int turn = 0; turn < 2; turn++) {
		snprintf(line, sizeof(line), "251 9 zram9 0 0 %d 0 0 0 0 0 %d %d 0 0 0 0 0",
			 8 * turn, in_flight, kernels_ms * turn);
		diskstats_take_line(&stats, line);
		stats.has_begun = true;
	}
	hist_fill(&disk.ns, &sum.arena, &disk.count, 1);
	disks_count(&sum, &disk);
	diskstats_complete(&stats, &sum, NS_PER_SEC);

	uint64_t ms = sum.frame.disk_io.disks.v[0].busy_ns / NS_PER_MS;

	frame_sum_clear(&sum);
	map_clear(&stats.disks);
	return ms;
}

TEST(the_kernels_busy_time_is_held_to_that_of_the_requests_unless_one_hangs)
{
	assert_int_equal(busy_ms_of(4, 0), 80);
	assert_int_equal(busy_ms_of(92, 0), 92);
	assert_int_equal(busy_ms_of(1000, 0), 100);
	assert_int_equal(busy_ms_of(1004, 1), 1000);
}

TEST(what_diskstats_has_beyond_our_count_is_a_row_of_its_own)
{
	struct diskstats stats = { 0 };
	struct frame_sum sum = { 0 };

	/* Nothing but its name says that zram does its own transfers. */
	diskstats_take_line(&stats, " 251 9 zram9 1 0 100 0 1 0 100 0 0 10 0 0 0 0 0");
	stats.has_begun = true;
	diskstats_take_line(&stats, " 251 9 zram9 9 0 124 0 9 0 108 0 0 35 0 0 0 0 0");
	disks_count(&sum, &(struct disk){ "zram9", 4096, 8192 });
	diskstats_complete(&stats, &sum, NS_PER_SEC);

	const struct disk_io *io = &sum.frame.disk_io;

	assert_int_equal(io->disks.v->read_bytes, 24 * 512);
	assert_int_equal(io->disks.v->busy_ns, 25 * NS_PER_MS);
	assert_int_equal(io->files.n, 1);
	assert_int_equal(io->files.v->kind, OF_UNSEEN);
	assert_int_equal(io->files.v->read_bytes, 8192);
	assert_int_equal(io->files.v->write_bytes, 0);
	frame_sum_clear(&sum);

	/* The kernel's count catches up with what we had first. */
	diskstats_take_line(&stats, " 251 9 zram9 9 0 124 0 9 0 116 0 0 35 0 0 0 0 0");
	diskstats_complete(&stats, &sum, NS_PER_SEC);
	assert_int_equal(io->files.n, 0);
	frame_sum_clear(&sum);
	map_clear(&stats.disks);
}

TEST(a_wait_for_a_disk_is_blamed_on_another_process_and_never_the_journal)
{
	struct file_io files[] = {
		{ { 1, "orders" }, OF_FILE, "vda", "/db", .read_bytes = 50, .ns = 900 },
		{ { 2, "jbd2" }, OF_JOURNAL, "vda", .write_bytes = 30 },
		{ { 3, "backup" }, OF_FILE, "vda", "/dump", .write_bytes = 20 },
		{ { 4, "other" }, OF_FILE, "vdb", "/x", .write_bytes = 999 },
	};
	struct disk disks[] = { { "vda", 50, 50 }, { "vdb", 0, 999 } };
	struct wait rows[] = {
		{ { 1, 5, "orders" }, STATE_BLOCKED, BLOCK_DISK, "page_fault" },
		{ { 4, 4, "other" }, STATE_BLOCKED, BLOCK_DISK, "write", .file = "/x" }
	};
	struct arena arena = { 0 };

	disk_rivals_find(&(struct disk_io){ true, { disks, 2 }, { files, 4 } },
			 &(struct waits){ .rows = { rows, 2 } }, &arena);
	assert_string_equal(rows[0].file, "/db");
	assert_string_equal(rows[0].rival.path, "/dump");
	assert_near(rows[0].rival.pct, 20, 0.01);
	assert_string_equal(rows[1].disk, "vdb");
	assert_false(rows[1].rival.known);
	arena_free(&arena);
}

/* A line of `slope` MB a reading, with teeth of 100 MB that have that period. */
static int trend_of(int readings, double slope, double period, double phase)
{
	struct rss_history history = { 0 };

	for (int i = 0; i < readings; i++)
		rss_history_add(&history,
				(uint64_t)((500 + slope * i +
					    (period > 0 ? 100 * fmod(phase + i / period, 1) : 0)) *
					   MB),
				1);
	return rss_history_trend(&history);
}

TEST(a_climb_is_told_from_a_sawtooth_of_any_period_and_phase)
{
	struct random random = random_seeded(37);
	int false_climbs = 0;

	for (int round = 0; round < 1000; round++) {
		int readings = 40 + random_below(&random, 500);
		double period = 1.2 + random_unit(&random) * readings / 4,
		       phase = random_unit(&random);

		assert_int_equal(trend_of(readings, 0.05 + random_unit(&random), 0, 0),
				 TREND_CLIMBS);
		assert_int_equal(trend_of(readings, 400.0 / readings, period, phase), TREND_CLIMBS);
		assert_int_equal(trend_of(readings, -0.5, 0, 0), TREND_SHRANK);
		false_climbs += trend_of(readings, 0, period, phase) != TREND_SAWTOOTH;
	}
	/* A period that is nearly a whole number of readings looks like a slow one. */
	assert_in_range(false_climbs, 0, 10);
	assert_int_equal(trend_of(100, 0, 0, 0), TREND_FLAT);
}

TEST(one_step_up_is_no_climb_and_does_not_hide_a_slow_one)
{
	for (uint64_t leak = 0; leak < 2; leak++) {
		struct rss_history history = { 0 };

		rss_history_add(&history, MB, 1);
		for (uint64_t i = 0; i < 30; i++)
			rss_history_add(&history, 900 * MB + leak * i * MB / 8, 1);
		assert_int_equal(rss_history_trend(&history), leak ? TREND_CLIMBS : TREND_GREW);
	}
}

TEST(a_frame_that_is_cut_short_does_not_end_a_climb)
{
	struct random random = random_seeded(38);

	for (int round = 0; round < 1000; round++) {
		struct rss_history history = { .delay = 1 };
		double now = 0;

		for (int frame = 0, whole = 0; frame < 80; frame++) {
			bool is_cut = !random_below(&random, 4);
			double seconds = is_cut ? random_unit(&random) : 1;

			now += seconds;
			whole += frame && !is_cut;
			rss_history_add(&history, (uint64_t)((20 + 10 * now) * MB), seconds);
			if (whole >= 4)
				assert_int_equal(rss_history_trend(&history), TREND_CLIMBS);
		}
	}
}

TEST(a_sum_has_the_latest_frames_stacks_of_memory_and_all_of_the_disks)
{
	struct frame_sum sum = { 0 };

	for (uint64_t frames = 1; frames <= 50; frames++) {
		struct frame_sum part = { 0 };
		struct stack stack = { 1, 1, 0, NONE, .weight.count = frames };

		generate_stack_of(&part, STACKS_OF_MEMORY, stack,
				  frames % 2 ? "main;odd" : "main;even");
		generate_stack_of(&part, STACKS_OF_DISK, stack, "main;write");
		frame_merge(&sum, &part.frame);
		frame_sum_thin(&sum, &(struct thinning){ .latest = &part.frame });
		assert_int_equal(sum.frame.stacks.of[STACKS_OF_MEMORY].rows.n, 1);
		assert_int_equal(sum.frame.stacks.of[STACKS_OF_MEMORY].counts.all.count, frames);
		assert_int_equal(sum.frame.stacks.of[STACKS_OF_DISK].counts.all.count,
				 frames * (frames + 1) / 2);
		frame_sum_clear(&part);
	}
	frame_sum_clear(&sum);
}

static struct weight draw_pages(struct random *random, int pages)
{
	uint64_t samples = 0;

	while (pages--)
		samples += !random_below(random, 64);
	return (struct weight){ samples << 18, samples << 16 };
}

TEST(sampled_bytes_lie_within_their_margins_95_times_in_100)
{
	struct random random = random_seeded(38);
	int sum_misses = 0, share_misses = 0;

	for (int round = 0; round < 1000; round++) {
		int own = 100 + random_below(&random, 5000),
		    others = 1000 + random_below(&random, 5000);
		struct weight part = draw_pages(&random, own), all = draw_pages(&random, others);

		weight_add(&all, part);
		sum_misses +=
			fabs((double)all.count - 4096.0 * (own + others)) > weight_bytes_reach(all);
		share_misses += fabs(weight_percent(part, all) - 100.0 * own / (own + others)) >
				weight_margin_of_bytes(part, all);
	}
	/* 50 and three standard deviations; a margin far too wide would never miss. */
	assert_in_range(sum_misses, 10, 71);
	assert_in_range(share_misses, 10, 71);
}

TEST(the_kernels_files_of_pressure_and_quotas_are_read)
{
	struct pressure_time time =
		pressure_parse("some avg10=0.04 avg60=0 total=35\nfull avg10=0 total=22\n");
	struct throttle throttle;
	char path[64];

	assert_true(time.known && time.some_ns == 35000 && time.full_ns == 22000);
	assert_int_equal(pressure_parse("some avg10=0 total=1\n").full_ns, UNKNOWN);
	assert_false(pressure_parse("").known);
	assert_true(pressure_parse_cpu_stat(
		"usage_usec 9\nnr_periods 8\nnr_throttled 3\nthrottled_usec 7\n", &throttle));
	assert_true(throttle.periods == 8 && throttle.throttled_periods == 3 &&
		    throttle.ns == 7000);
	assert_true(pressure_parse_cpu_stat("nr_periods 8\nnr_throttled 3\nthrottled_time 7\n",
					    &throttle));
	assert_int_equal(throttle.ns, 7);
	assert_false(pressure_parse_cpu_stat("usage_usec 9\n", &throttle));
	pressure_parse_cgroups("3:cpuset:/no\n2:cpu,cpuacct:/a:b\n0::/c\n", path, sizeof(path));
	assert_string_equal(path, "/a:b");
	pressure_parse_cgroups("3:cpuset:/no\n0::/c\n", path, sizeof(path));
	assert_string_equal(path, "/c");
	assert_near(parse_byte_rate(" 1.5 mb/S "), 1.5 * MB, 1);
	assert_true(isnan(parse_byte_rate("fast")));
}
