#include "report/rings.h"

#include <stdio.h>

#include "model/names.h"
#include "report/status.h"
#include "stats/findings/rings.h"

#define STRIP_LENGTH 40

/* A ring's id, after an event's name if the strip is that event's. */
struct strip_key {
	char text[128];
};

struct strip {
	char marks[STRIP_LENGTH + 1]; /* the latest first */
};

static struct strip_key key_of(const struct ring *ring, const struct ring_event *event)
{
	struct strip_key key = { "" };

	snprintf(key.text, sizeof(key.text), "%s %s", event ? event->name : "", ring->id);
	return key;
}

static const char *strip_of(const struct strips *strips, const struct ring *ring,
			    const struct ring_event *event)
{
	struct strip_key key = key_of(ring, event);
	const struct strip *strip = strips ? map_find(&strips->by_name, &key) : NULL;

	return strip ? strip->marks : "";
}

/* One character for each power of 100 a second. */
static void extend(struct map *next, const struct strips *strips, const struct ring *ring,
		   const struct ring_event *event, double rate)
{
	struct strip_key key = key_of(ring, event);
	struct strip *strip = map_get(next, &key);

	strip->marks[0] =
		isnan(rate) ? '-' : ".:+*#"[rate > 0 ? CLAMP((int)(log10(rate) / 2) + 1, 1, 4) : 0];
	text_copy(strip->marks + 1, STRIP_LENGTH, strip_of(strips, ring, event));
}

/* Unknown if the drops are, whatever is known of overwriting. */
static uint64_t lost_by(const struct ring *ring)
{
	return ring->dropped == UNKNOWN ? UNKNOWN : count_sum(ring->dropped, ring->overwritten);
}

/* The map is made anew, so that a ring that has gone takes its strips with it. */
void strips_add(struct strips *strips, const struct frame *frame)
{
	struct map next = MAP_OF(struct strip_key, struct strip);

	list_each(ring, &frame->rings) {
		extend(&next, strips, ring, NULL, frame_rate(frame, lost_by(ring)));
		list_each(event, &ring->events)
			extend(&next, strips, ring, event, frame_rate(frame, event->hits));
	}
	map_clear(&strips->by_name);
	strips->by_name = next;
}

void strips_free(struct strips *strips)
{
	map_clear(&strips->by_name);
}

static void cell_loss(struct cells *out, const struct frame *frame, uint64_t count)
{
	cell_rate(out, frame, count);
	cell_tone(out, real(count) > 0 ? TONE_WARNING : TONE_PLAIN);
}

/* In full while it fits, so that it can be held against another tool's figure. */
static void cell_total(struct cells *out, uint64_t count)
{
	if (count < 100000000)
		cell_add(out, "%llu", (unsigned long long)count);
	else
		cell_text(out, brief_count(real(count)).s);
}

/* No loss is 0% even if it is unknown how many events there were. */
static double lost_pct(const struct ring *ring)
{
	double lost = real(lost_by(ring));

	return lost > 0 ? isnan(real(ring->produced)) ? NAN
						      : fmin(100, 100 * lost / real(ring->produced))
			: lost;
}

static void ring_row(const struct table *table, size_t index, struct cells *out)
{
	const struct frame *frame = table->frame;
	const struct ring *ring = &frame->rings.v[index];
	bool named = ring->kind == RING_BPF && ring->comm;

	cell_text(out, name_in(ring_kind_names, ring->kind));
	cell_id(out, ring->pid);
	cell_add(out, "%s%s%s", named ? ring->comm : "", named ? ":" : "", ring->name);
	cell_text(out, brief_size(ring->size).s);
	cell_text(out, ring->ended ? "ended" : brief_percent(ring->fill_pct).s);
	cell_rate(out, frame, ring->bytes);
	cell_rate(out, frame, ring->produced);
	cell_loss(out, frame, ring->dropped);
	cell_rate(out, frame, ring->overwritten);
	cell_percent(out, lost_pct(ring));
	cell_total(out, ring->dropped_total);
	cell_text(out, strip_of(table->data, ring, NULL));
}

static uint64_t ring_identity(const struct table *table, size_t index)
{
	return text_hash(table->frame->rings.v[index].id) * 2 + 1;
}

struct table ring_report_rings(const struct frame *frame, const struct strips *strips)
{
	static const struct column columns[] = {
		{ "KIND", -6, 2 },  { "PID", 7, 0 },	{ "NAME", -10, 0 },  { "SIZE", 5, 3 },
		{ "FILL%", 5, 1 },  { "BYTE/s", 6, 5 }, { "EVENT/s", 7, 0 }, { "DROP/s", 6, 0 },
		{ "OVER/s", 6, 4 }, { "LOST%", 5, 1 },	{ "DROPPED", 8, 0 }, { "NOW<", -4, 0 },
	};
	struct table table = TABLE("Rings", columns, frame->rings.n, ring_row, frame, strips);

	table.identity = ring_identity;
	return table;
}

static void cpu_row(const struct table *table, size_t index, struct cells *out)
{
	const struct ring_cpu *cpu = &((const struct ring *)table->data)->cpus.v[index];

	cell_text(out, cpu->cpu == NONE ? "any" : brief_id(cpu->cpu).s);
	cell_percent(out, cpu->fill_pct);
	cell_rate(out, table->frame, cpu->produced);
	cell_loss(out, table->frame, cpu->dropped);
	cell_total(out, cpu->dropped_total);
	cell_rate(out, table->frame, cpu->overwritten);
	cell_total(out, cpu->overwritten_total);
}

struct table ring_report_cpus(const struct frame *frame, const struct ring *ring)
{
	static const struct column columns[] = {
		{ "CPU", 4, 0 },	  { "FILL%", 6, 0 },   { "EVENT/s", 8, 0 },
		{ "DROP/s", 8, 0 },	  { "DROPPED", 9, 0 }, { "OVER/s", 8, 1 },
		{ "OVERWRITTEN", 12, 1 },
	};

	return TABLE("By CPU", columns, ring->cpus.n, cpu_row, frame, ring);
}

struct ring_events {
	const struct ring *ring;
	const struct strips *strips;
};

static void event_row(const struct table *table, size_t index, struct cells *out)
{
	const struct ring_events *data = table->data;
	const struct ring_event *event = &data->ring->events.v[index];

	cell_text(out, event->name);
	cell_rate(out, table->frame, event->hits);
	cell_loss(out, table->frame, event->dropped);
	cell_total(out, event->dropped_total);
	cell_text(out, event->longest_silence_ns ? brief_duration(real(event->longest_silence_ns)).s
						 : "none");
	cell_text(out, strip_of(data->strips, data->ring, event));
}

struct table ring_report_events(const struct frame *frame, const struct ring *ring,
				const struct strips *strips, struct arena *arena)
{
	static const struct column columns[] = {
		{ "EVENT", -26, 0 }, { "HIT/s", 6, 0 },	  { "DROP/s", 6, 0 },
		{ "DROPPED", 8, 1 }, { "SILENCE", 7, 0 }, { "NOW<", -4, 0 },
	};
	struct ring_events data = { ring, strips };

	return TABLE("By event", columns, ring->events.n, event_row, frame,
		     arena_copy(arena, &data, sizeof(data)));
}

struct line ring_report_note(const struct ring *ring)
{
	struct line line = { "" };

	say(line, "%s", name_in(ring_kind_names, ring->kind));
	if (strcmp(line.s, ring->name) != 0)
		say(line, " %s", ring->name);
	if (ring->mode)
		say(line, " (%s)", ring->mode);
	if (ring->advice)
		say(line, ": %s", ring->advice);
	else if (ring->dropped_total == UNKNOWN)
		say(line, ": loss is unknown; %s",
		    ring->kind == RING_BPF ? "it takes --watch-bpf-rings"
					   : "a ring that overwrites counts none");
	else if (ring->dropped_total || real(ring->overwritten_total) > 0)
		say(line, ": lost events earlier, none in the last frame");
	else
		say(line, ": this ring counted no loss, which does not prove a trace complete");
	return line;
}

/* A flight recorder that nobody reads is meant to overwrite. */
static const char *tell(const struct finding *finding, struct audience audience)
{
	const struct ring *ring = finding->evidence;

	return arena_printf(audience.arena, "%s (%s) drops %s/s", ring->name,
			    ring->pid == NONE ? name_in(ring_kind_names, ring->kind)
					      : brief_id(ring->pid).s,
			    brief_count(ring_events_lost(ring) / audience.frame->seconds).s);
}

struct line ring_report_brief(const struct frame *frame, bool *losing)
{
	const struct ring *own = NULL;
	struct arena arena = { 0 };
	finding_list losers = { 0 };
	struct line line = { "rings" };
	size_t watched = 0;

	list_each(ring, &frame->rings) {
		watched += ring->dropped != UNKNOWN || ring->overwritten != UNKNOWN;
		if (ring->kind == RING_OWN)
			own = ring;
	}
	rings_find((struct finding_scope){ frame, .arena = &arena }, &losers);
	if (own)
		say(line, "  own: %s, %s events/s, drops %s/s", brief_size(own->size).s,
		    brief_count(frame_rate(frame, own->produced)).s,
		    brief_count(frame_rate(frame, own->dropped)).s);
	else if (!losers.n && watched)
		say(line, "  no trace buffer is dropping events");
	else if (!losers.n)
		say(line, "  no trace buffer is in use");
	if (own && own->dropped)
		say(line, " (%s%%)", brief_percent(lost_pct(own)).s);
	list_each(finding, &losers)
		say(line, "%s  %s", own ? " " : "",
		    tell(finding, (struct audience){ frame, .arena = &arena }));
	arena_free(&arena);

	struct line full = report_full_tables(frame->loss.table_full, frame->loss.full);

	if (full.s[0])
		say(line, "   %s", full.s);
	*losing = losers.n || (own && own->dropped) || full.s[0];
	return line;
}

struct line ring_report_loss(const struct frame *frame, bool *losing)
{
	const struct loss *loss = &frame->loss;
	const struct {
		const char *name;
		uint64_t count;
	} kinds[] = {
		{ "samples throttled", loss->throttled },
		{ "timer periods skipped", loss->skipped },
		{ "recursion", loss->recursion },
		{ "tables full", loss->table_full },
		{ "IPIs unseen", loss->ipi_unseen },
		{ "events in no gap", loss->unexplained },
	};
	struct line counts = { "" }, line = { "" };

	*losing = frame->rings.n && frame->rings.v[0].kind == RING_OWN && frame->rings.v[0].dropped;
	for (size_t i = 0; i < COUNT_OF(kinds); i++) {
		say(counts, "%s%s %s", i ? ", " : "", kinds[i].name,
		    brief_count(real(kinds[i].count)).s);
		*losing |= real(kinds[i].count) > 0;
	}
	if (real(loss->unread) > 0) {
		say(counts, ", unread %s", brief_count(real(loss->unread)).s);
		*losing = true;
	}
	if (real(loss->shed) > 0) {
		say(counts, ", details shed %s", brief_count(real(loss->shed)).s);
		*losing = true;
	}
	if (real(loss->switches_unseen) > 0) {
		say(counts, ", switches unseen %s", brief_count(real(loss->switches_unseen)).s);
		*losing = true;
	}
	if (real(loss->table_full) > 0)
		say(counts, "; %s", report_full_tables(loss->table_full, loss->full).s);
	say(line, "sampletop's own data %s: %s", *losing ? "has losses" : "is complete", counts.s);
	return line;
}

struct line ring_report_limits(const struct header *header)
{
	static const int features[] = { FEATURE_PERF_RINGS, FEATURE_FTRACE_RINGS, FEATURE_BPF_RINGS,
					FEATURE_BPF_DROPS };
	struct line line = { "" };

	for (size_t i = 0; i < COUNT_OF(features); i++) {
		const struct feature *feature = &header->features[features[i]];

		if (feature->why && feature->state != FEATURE_OFF)
			say(line, "%s%s: %s", line.s[0] ? ". " : "", feature_names[features[i]],
			    feature->why);
	}
	return line;
}

/* Plain text has one frame at a time, so its tables lack their last column, the strip. */
static void write_without_strip(struct sheet *sheet, struct table table)
{
	table.column_count--;
	sheet_table(sheet, table);
}

static void write_frame(struct sheet *sheet, const struct frame *frame)
{
	struct line limits = ring_report_limits(sheet->header);
	bool losing;

	write_without_strip(sheet, ring_report_rings(frame, NULL));
	list_each(ring, &frame->rings) {
		sheet_line(sheet, "", ring_report_note(ring).s);
		if (ring->events.n && !ring->ended)
			write_without_strip(sheet,
					    ring_report_events(frame, ring, NULL, &sheet->arena));
	}
	sheet_line(sheet, "", ring_report_loss(frame, &losing).s);
	if (limits.s[0])
		sheet_line(sheet, "", limits.s);
}

static void needs(struct settings *settings)
{
	settings->audit = true;
}

const struct report rings_report = {
	.tell = tell, .name = "drops", .needs = needs, .write = write_frame
};
