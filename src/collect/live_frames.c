/* The live feed from frame to frame. */
#include "base/clock.h"
#include "collect/ipis/ipis.h"
#include "collect/live_state.h"

#define LATE_NS (50 * NS_PER_MS)

static uint64_t since_last(uint64_t *mark, uint64_t now)
{
	uint64_t change = now - *mark;

	*mark = now;
	return change;
}

/* Runs that the kernel skipped, and steps that the guard of bpf/locks.bpf.h left out. */
static uint64_t skipped_for_nesting(const struct kernel *kernel)
{
	uint64_t skipped = loader_recursion_misses(&kernel->loader);

	for (int cpu = 0; cpu < kernel->machine.cpu_limit; cpu++)
		skipped += __atomic_load_n(&kernel->states[cpu].locks_refused, __ATOMIC_RELAXED);
	return skipped;
}

static void take_trouble(struct kernel *kernel, struct frame *frame, struct arena *arena)
{
	frame->loss.unread = kernel->unread;
	frame->notice = arena_strdup(arena, kernel->trouble.text[0] ? kernel->trouble.text : NULL);
	kernel->unread = 0;
	kernel->trouble.text[0] = 0;
}

static void drain(struct live *live, uint32_t epoch, bool whole)
{
	while (stream_drain(live->stream, live->sink, live->origin, epoch, whole))
		continue;
}

static struct message *read_frame(struct live *live, uint64_t end, bool partial, bool stream_ends)
{
	struct kernel *kernel = &live->kernel;
	struct message *message = message_new(MSG_FRAME);
	struct frame *frame = &message->frame;
	struct reading reading = { kernel,
				   !kernel_bank(kernel),
				   live->origin,
				   live->frame_start,
				   end,
				   frame,
				   &message->arena,
				   xcalloc((size_t)kernel->machine.cpu_limit,
					   sizeof(struct scale)) };
	uint64_t cpu_time = since_last(&live->cpu_time, clock_read(CLOCK_PROCESS_CPUTIME_ID));

	frame->seq = live->seq;
	frame->time = (int64_t)(clock_read(CLOCK_REALTIME) - (clock_now() - end));
	frame->start_ns = (int64_t)(reading.start - live->origin);
	frame->end_ns = (int64_t)(end - live->origin);
	frame->seconds = (double)(end - reading.start) / 1e9;
	frame->partial = partial;
	frame->late =
		live->frame_end && end > live->frame_end + MAX(live_delay_ns(live) / 10, LATE_NS);
	frame->settings = settings_copy(&message->arena, &live->plan.settings);
	cpus_read(&live->marks, live->sampler, &reading);
	tasks_read(&live->tasks, &reading);
	ipis_read(&reading);
	details_read(live->details, &reading);
	if (live->stream) {
		drain(live, kernel->control->epoch - 1, stream_ends);
		stream_read(live->stream, live->sink, &reading);
		frame->rings.v[0].ended = stream_ends;
	}
	frame->loss.ipi_unseen = live->audit ? audit_frame(live->audit, frame) : UNKNOWN;
	if (end > live->origin)
		rings_read(live->rings, &reading);
	frame->cost.monitor_pct = (double)cpu_time / 1e7 / frame->seconds;
	if (source_interrupts(frame->source.name))
		frame->cost.sampling_pct = cost_pct(live->sample_ns, frame->source.hz);
	frame->loss.recursion = since_last(&live->recursion, skipped_for_nesting(kernel));
	spans_read(&live->spans, &reading);
	take_trouble(kernel, frame, &message->arena);
	banks_clear(kernel, reading.bank);
	free(reading.scales);
	return message;
}

/* Flips to a bank that measures by `plan` with `sampler`, and returns the frame that ended. */
static struct message *turn(struct live *live, const struct plan *plan, struct sampler *sampler,
			    bool partial)
{
	struct kernel *kernel = &live->kernel;
	bool switching = sampler != live->sampler;

	sampler_step(live->sampler);
	plan_arm(plan, kernel, sampler ? sampler->source.name : SOURCE_NONE);
	if (switching) {
		kernel->control->switch_ns = clock_now();
		sampler_stop(live->sampler);
	}

	if (live->audit)
		audit_read(live->audit);

	uint64_t end = banks_flip(kernel);

	cpus_mark(&live->marks, kernel, !kernel_bank(kernel), end);

	struct message *message = read_frame(live, end, partial, !plan->settings.stream);

	if (switching) {
		struct sampler *old = live->sampler;

		if (sampler)
			sampler_start(sampler);
		live->sampler = sampler;
		sampler_close(old);
	}
	if (!plan->settings.stream) {
		stream_close(live->stream);
		live->stream = NULL;
	}
	live->frame_start = end;
	return message;
}

static void send_frame(struct live *live, struct message *message)
{
	judge_frame(live->judge, &message->frame, &message->arena);
	live->seq++;
	live->sink->send(live->sink, message);
	details_report(live->details, live->sink);
}

void live_cut_frame(struct live *live, const struct plan *plan, struct sampler *sampler)
{
	send_frame(live, turn(live, plan, sampler, true));
	live->frame_end = live->frame_start + live_delay_ns(live);
}

static void end_last_frame(struct live *live, bool partial)
{
	static const struct plan nothing;

	send_frame(live, turn(live, &nothing, NULL, partial));
	live->feed.finished = true;
}

static void end_frame_on_timer(struct live *live)
{
	bool partial = !live->seq && live->config.first_delay > 0;

	if (!partial && ++live->full_frames == live->config.frames) {
		end_last_frame(live, false);
		return;
	}
	send_frame(live, turn(live, &live->plan, live->sampler, partial));
	/* Keep the beat, unless we were held up: then the next frame gets its whole length. */
	if (live->frame_start > live->frame_end + live_delay_ns(live) / 10)
		live->frame_end = live->frame_start;
	live->frame_end += live_delay_ns(live);
}

struct message *live_header(struct live *live)
{
	struct message *message = message_new(MSG_HEADER);
	struct header *header = &message->header;

	header->format = FORMAT;
	header->version = PACKAGE_VERSION;
	header->start = (int64_t)(clock_read(CLOCK_REALTIME) - (clock_now() - live->origin));
	header->start_monotonic = (double)live->origin / 1e9;
	header->notice =
		arena_strdup(&message->arena, live->notice.text[0] ? live->notice.text : NULL);
	machine_describe(&live->kernel.machine, header, &message->arena);
	for (int i = 0; i < FEATURE_COUNT; i++) {
		header->features[i] = live->kernel.features[i];
		header->features[i].why = arena_strdup(&message->arena, header->features[i].why);
	}
	return message;
}

/* What was counted while the programs were being attached is thrown away. */
static void begin(struct live *live)
{
	struct kernel *kernel = &live->kernel;
	struct stream *stream = live->stream;
	struct map pinned = live->tasks.known;
	struct message *header;

	rings_step(live->rings);
	plan_arm(&live->plan, kernel, live->sampler->source.name);
	live->origin = banks_flip(kernel);
	cpus_mark(&live->marks, kernel, !kernel_bank(kernel), live->origin);
	live->stream = NULL;
	live->tasks.known = (struct map){ pinned.key_size, pinned.value_size, 0, 0, NULL };
	message_drop(read_frame(live, live->origin, true, false));
	map_clear(&live->tasks.known);
	live->tasks.known = pinned;
	live->stream = stream;
	sampler_start(live->sampler);
	live->frame_start = live->origin;
	live->frame_end = live->origin + (live->config.first_delay > 0
						  ? (uint64_t)(live->config.first_delay * 1e9)
						  : live_delay_ns(live));
	header = live_header(live);
	live->sink->send(live->sink, header);
}

/* A verdict is on the last seconds, however long the frame. Returns when to call again. */
static uint64_t peek_step(struct live *live)
{
	uint64_t due = live->frame_end - VERDICT_RECENT_SECONDS * NS_PER_SEC;

	if (live->frame_end - live->frame_start <= VERDICT_WINDOW_SECONDS * NS_PER_SEC ||
	    live->marks.peek_ns >= due)
		return NEVER;
	if (clock_now() < due)
		return due;
	cpus_peek(&live->marks, live->sampler);
	return NEVER;
}

uint64_t live_step(struct feed *feed)
{
	struct live *live = (struct live *)feed;

	if (!live->origin)
		begin(live);
	if (clock_now() >= live->frame_end)
		end_frame_on_timer(live);
	if (feed->finished)
		return NEVER;

	uint64_t check = live_guard_step(live);
	uint64_t redraw = sampler_step(live->sampler), scan = rings_step(live->rings);
	uint64_t peek = peek_step(live), next = MIN(MIN(redraw, scan), MIN(peek, live->frame_end));

	if (live->stream && clock_now() >= live->next_drain) {
		bool more = stream_drain(live->stream, live->sink, live->origin,
					 live->kernel.control->epoch, false);

		live->next_drain = clock_now() + (more ? 0 : STREAM_DRAIN_NS);
	}
	if (live->stream)
		next = MIN(next, live->next_drain);

	uint64_t answer = details_step(live->details, live->sink, &feed->fds[0]);

	return MIN(next, MIN(check, answer));
}

void live_finish(struct feed *feed)
{
	end_last_frame((struct live *)feed, true);
}
