#include "unit.h"

#include "generate.h"
#include "io/triggers/window.h"
#include "feed/triggers/episodes.h"

static struct condition parsed(const char *text)
{
	struct condition condition;
	struct error error;

	if (!condition_parse(&condition, text, &error))
		fail_msg("%s: %s", text, error.text);
	return condition;
}

TEST(conditions_are_read_as_people_type_them)
{
	static const struct {
		const char *text;
		struct condition is;
	} rows[] = {
		{ "kern>50 for 5s", { "", WATCH_KERN, NONE, "", false, 50, 5 } },
		{ " KERN : cpu3 > 50.5 %  FOR  2 min\r\n",
		  { "", WATCH_KERN, 3, "", false, 50.5, 120 } },
		{ "busy<0,5", { "", WATCH_BUSY, NONE, "", true, 0.5 } },
		{ "ipi:12>10k", { "", WATCH_IPI, 12, "", false, 10000 } },
		{ "drops", { "", WATCH_DROPS, NONE } },
		{ "disagree for 500ms", { "", WATCH_DISAGREE, NONE, "", false, 0, 0.5 } },
		{ "span:fsync>100ms", { "", WATCH_SPAN, NONE, "fsync", false, 0.1 } },
		{ "span:func:vfs_read>250us",
		  { "", WATCH_SPAN, NONE, "func:vfs_read", false, 250e-6 } },
		{ "wait>2", { "", WATCH_WAIT, NONE, "", false, 2 } },
		{ "task:Web Content>150", { "", WATCH_TASK, NONE, "Web Content", false, 150 } },
		{ "task:wait for it", { "", WATCH_TASK, NONE, "wait for it" } },
		{ "task:wait for it>5 for 3",
		  { "", WATCH_TASK, NONE, "wait for it", false, 5, 3 } },
		{ "task:kworker/0:1 for 3s", { "", WATCH_TASK, NONE, "kworker/0:1", false, 0, 3 } },
		{ "task:my fortune>5", { "", WATCH_TASK, NONE, "my fortune", false, 5 } },
	};

	for (size_t i = 0; i < COUNT_OF(rows); i++) {
		struct condition got = parsed(rows[i].text);

		assert_int_equal(got.kind, rows[i].is.kind);
		assert_int_equal(got.cpu, rows[i].is.cpu);
		assert_string_equal(got.name, rows[i].is.name);
		assert_int_equal(got.below, rows[i].is.below);
		assert_near(got.limit, rows[i].is.limit, 1e-9);
		assert_near(got.lasts, rows[i].is.lasts, 1e-9);
	}
}

TEST(a_condition_that_is_misspelt_or_can_never_hold_is_refused)
{
	static const char *const rows[][2] = {
		{ "kernel>50", "busy, user, kern" },
		{ "", "choose from" },
		{ "kern>", "like kern>50" },
		{ "kern>=50", "like kern>50" },
		{ "kern=50", "choose from" },
		{ "kern>50ms", "like kern>50" },
		{ "kern>100", "never hold" },
		{ "ipi<0", "never hold" },
		{ "kern:x>5", "no CPU" },
		{ "kern:1-3>5", "no CPU" },
		{ "drops:3", "whole machine" },
		{ "task>5", "needs a name" },
		{ "span:a/b", "no span" },
		{ "wait>5%", "like wait>50ms" },
		{ "drops for ever", "no time" },
		{ "ipi>1,000", "like ipi>10k" },
		{ "task:a>5 for", "no time" },
	};
	struct condition condition;
	struct error error;

	for (size_t i = 0; i < COUNT_OF(rows); i++) {
		assert_false(condition_parse(&condition, rows[i][0], &error));
		assert_true(error.usage);
		assert_contains(error.text, rows[i][1]);
	}
}

/* One frame of a second for each character: # is a busy CPU. Returns a ! for each that fires. */
static struct brief firings(const char *text, double hold_off, const char *pattern,
			    uint64_t *held_off)
{
	struct condition condition = parsed(text);
	struct episodes episodes;
	struct brief result = { "" };
	struct error error;

	episodes_init(&episodes, hold_off, NULL);
	assert_true(episodes_add(&episodes, &condition, &error));
	for (size_t i = 0; pattern[i]; i++) {
		struct cpu cpu = { .online = true,
				   .pct = { true, { pattern[i] == '#' ? 90 : 0 } },
				   .margin = 2 };
		struct frame frame = { .seconds = 0.999, .cpus = { &cpu, 1 } };

		result.s[i] = episodes_take(&episodes, &frame) ? '!' : '.';
	}
	*held_off = episodes.held_off;
	return result;
}

TEST(an_episode_fires_once_and_what_is_skipped_is_counted)
{
	uint64_t held_off;

	assert_string_equal(firings("busy>50", 3, "..########..", &held_off).s, "..!.........");
	assert_int_equal(held_off, 0);
	assert_string_equal(firings("busy>50", 3, "#.#..#..#...#", &held_off).s, "!...........!");
	assert_int_equal(held_off, 3);
	assert_string_equal(firings("busy>50", 0, "#.#..##", &held_off).s, "!.!..!.");
	assert_string_equal(firings("busy>50 for 3s", 0, "##.##.#####.", &held_off).s,
			    "........!...");
	assert_string_equal(firings("busy<50 for 2s", 0, "#.#...#", &held_off).s, "....!..");
}

/* In each frame, a is a busy CPU, b a ring that drops, and # both. Returns what fires in each. */
static struct brief firings_of_two(const char *pattern, uint64_t *held_off)
{
	struct condition conditions[] = { parsed("busy>50"), parsed("drops") };
	struct episodes episodes;
	struct brief result = { "" };
	struct error error;

	episodes_init(&episodes, 4, NULL);
	for (size_t i = 0; i < COUNT_OF(conditions); i++)
		episodes_add(&episodes, &conditions[i], &error);
	for (size_t i = 0; pattern[i]; i++) {
		struct cpu cpu = { .online = true,
				   .pct = { true, { strchr("a#", pattern[i]) ? 90 : 0 } } };
		struct ring ring = { .dropped = strchr("b#", pattern[i]) != NULL };
		const struct watched_condition *fired =
			episodes_take(&episodes, &(struct frame){ .seconds = 1,
								  .cpus = { &cpu, 1 },
								  .rings = { &ring, 1 } });

		result.s[i] = ".ab"[fired ? 1 + fired - episodes.conditions : 0];
	}
	*held_off = episodes.held_off;
	return result;
}

TEST(two_conditions_of_one_fault_fire_once_and_a_second_fault_is_not_lost)
{
	uint64_t held_off;

	assert_string_equal(firings_of_two("a#########", &held_off).s, "a.........");
	assert_int_equal(held_off, 1);
	assert_string_equal(firings_of_two("a.bbbbbbbb", &held_off).s, "a....b....");
	assert_int_equal(held_off, 0);
	assert_string_equal(firings_of_two("a.bb......", &held_off).s, "a.........");
	assert_int_equal(held_off, 1);
	assert_string_equal(firings_of_two("aaaaaaa##a", &held_off).s, "a......b..");
}

TEST(a_burst_fires_although_it_widens_the_margin_of_its_frame)
{
	struct condition condition = parsed("kern>10");
	struct cpu cpu = { .online = true,
			   .samples = { true, { 0, 230, 0, 0, 270 } },
			   .pct = { true, { 0, 46, 0, 0, 54 } },
			   .margin = 50 };
	struct gauge gauge =
		gauge_read(&condition, &(struct frame){ .seconds = 1, .cpus = { &cpu, 1 } });

	assert_true(gauge_meets(&gauge, &condition));
	assert_near(gauge.margin, 4.38, 0.01);
}

/*
 * A share that stands at the limit is past it in half of its frames, and past its margin in 1 of
 * 40.
 */
TEST(a_sampled_share_fires_only_beyond_its_margin)
{
	enum { FRAMES = 2000 };
	struct condition condition = parsed("kern>30");
	struct random random = random_seeded(20);
	int past = 0, met = 0;

	for (int i = 0; i < FRAMES; i++) {
		struct message *message = generate_frame(1, 0);

		generate_load(message->frame.cpus.v, &random, 0, 0.3);

		struct gauge gauge = gauge_read(&condition, &message->frame);

		past += gauge.value > 30;
		met += gauge_meets(&gauge, &condition);
		message_drop(message);
	}
	assert_in_range(past, FRAMES * 0.4, FRAMES * 0.6);
	assert_in_range(met, 1, FRAMES * 0.025 + 3 * sqrt(FRAMES * 0.025));
}

TEST(a_frame_of_a_moment_is_no_high_rate_and_ends_no_episode)
{
	struct condition condition = parsed("ipi>1k");
	struct cpu cpu = { .online = true, .ipi.all.entry = 5 };
	struct frame frame = { .seconds = 0.001, .partial = true, .cpus = { &cpu, 1 } };
	struct episodes episodes;
	struct error error;

	episodes_init(&episodes, 0, NULL);
	episodes_add(&episodes, &condition, &error);
	assert_null(episodes_take(&episodes, &frame));
	cpu.ipi.all.entry = 5000;
	frame.seconds = 1;
	assert_non_null(episodes_take(&episodes, &frame));
	cpu.ipi.all.entry = 0;
	frame.seconds = 0.001;
	episodes_take(&episodes, &frame);
	assert_non_null(episodes_any_met(&episodes));
}

struct kept {
	uint64_t first_seq, frames, events, skipped;
	size_t bytes;
	bool in_order;
	int64_t last_ns;
};

static void count_kept(void *self, struct message *message)
{
	struct kept *kept = self;
	int64_t ns = message->type == MSG_FRAME	   ? message->frame.end_ns
		     : message->type == MSG_EVENTS ? message->events.v->ns
						   : 0;

	kept->in_order &= ns >= kept->last_ns;
	kept->last_ns = ns;
	kept->bytes += message_size(message);
	kept->skipped += message->type == MSG_SKIPPED ? message->skipped.events : 0;
	kept->events += message_traffic(message).events;
	if (message->type == MSG_FRAME && !kept->frames++)
		kept->first_seq = message->frame.seq;
}

/*
 * Each frame has a batch of one event before it. The sizes are only claimed, to keep the test
 * small.
 */
static struct kept fill_window(double keep, int frames, size_t frame_bytes, size_t batch_bytes)
{
	struct window window = { .keep = keep };
	struct kept kept = { .in_order = true };

	for (int i = 0; i < frames; i++) {
		struct message *batch = message_new(MSG_EVENTS), *frame = message_new(MSG_FRAME);

		list_add(&batch->arena, &batch->events)->ns = 2 * i;
		frame->frame =
			(struct frame){ .seq = (uint64_t)i, .end_ns = 2 * i + 1, .seconds = 1 };
		batch->arena.size = batch_bytes;
		frame->arena.size = frame_bytes;
		window_add(&window, batch);
		window_add(&window, frame);
		message_drop(batch);
		message_drop(frame);
	}
	window_each(&window, count_kept, &kept);
	window_clear(&window);
	assert_true(kept.in_order);
	assert_true(kept.bytes <= (size_t)WINDOW_BYTES_MAX + WINDOW_EVENT_BYTES_MAX);
	assert_int_equal(kept.first_seq + kept.frames, frames);
	return kept;
}

TEST(the_window_has_its_seconds_and_a_flood_of_events_costs_no_frame)
{
	struct kept calm = fill_window(30, 1000, 0, 0), flood = fill_window(30, 1000, 0, 10 << 20);

	assert_int_equal(calm.frames, 31); /* the one that fires, and 30 s before it */
	assert_int_equal(calm.events, 31);
	assert_int_equal(flood.frames, 31);
	assert_int_equal(flood.events, 6);
	assert_int_equal(flood.skipped, 25);
	assert_int_equal(fill_window(0, 10, 0, 0).frames, 1);
	assert_int_equal(fill_window(2.5, 10, 0, 0).frames, 4);
	assert_int_equal(fill_window(30, 1000, 10 << 20, 0).frames, 19);
}

TEST(each_peak_of_a_timeline_is_found_once_at_its_top)
{
	static const double loads[] = { 0.2, 0.25, 1, 1.9, 1.5, 0.2, NAN, 0.3, 0.2, 1.1, 0.2, 0.9 };
	struct spot spots[COUNT_OF(loads)], sum;
	struct timeline timeline = { { spots, COUNT_OF(spots) }, 1, COUNT_OF(spots), 1 };

	for (size_t i = 0; i < COUNT_OF(loads); i++)
		spots[i] = (struct spot){ loads[i], i };
	assert_int_equal(timeline_next_peak(&timeline, 0), 3);
	assert_int_equal(timeline_next_peak(&timeline, 4), 9);
	assert_int_equal(timeline_next_peak(&timeline, 10), 11);
	assert_int_equal(timeline_next_peak(&timeline, 12), UNKNOWN);
	assert_true(timeline_part(&timeline, 0.5, 1, &sum) && sum.peak_frame == 9);
	assert_true(timeline_part(&timeline, 0, 0.25, &sum) && sum.peak_frame == 2);
	timeline.spots.n = 2;
	assert_int_equal(timeline_next_peak(&timeline, 0), UNKNOWN);
}
