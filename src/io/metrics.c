#include "io/metrics.h"

#include "io/section.h"

#define CONDITIONS_NAMED 64

struct metrics {
	struct message *header;
	struct series_set set;
	struct map conditions;	    /* that have fired, by the hash of their text */
	uint64_t held_off, unsaved; /* as the triggers last told */
};

/* Those of the run as a whole. Each instrument has its own beside its JSON. */
static const struct metric info = { .name = "info",
				    .help = "The release of sampletop, and the kernel." };
static const struct metric frames = { .name = "frames_total", .help = "Intervals measured." };
static const struct metric timestamp = { .name = "last_frame_timestamp_seconds",
					 .help = "The end of the last interval." };

static const struct metric triggers = { .name = "triggers_total",
					.help = "Firings, by condition." };
static const struct metric triggers_skipped = {
	.name = "triggers_skipped_total",
	.help = "Conditions met within the hold-off, and firings that have no snapshot."
};

struct metrics *metrics_new(void)
{
	struct metrics *metrics = xcalloc(1, sizeof(*metrics));

	metrics->conditions = MAP_OF(uint64_t, bool);
	return metrics;
}

void metrics_free(struct metrics *metrics)
{
	series_free(&metrics->set);
	map_clear(&metrics->conditions);
	message_drop(metrics->header);
	free(metrics);
}

static void note_frame(struct series_set *set, const struct header *header,
		       const struct frame *frame)
{
	set->frames++;
	series_note(set, &info, 1, "version=\"%s\",kernel=\"%s\"", series_label(header->version).s,
		    series_label(header->kernel).s);
	series_note(set, &frames, 1, NO_LABELS);
	series_note(set, &timestamp, (double)frame->time / 1e9, NO_LABELS);
	for (const struct io_section *const *section = io_sections; *section; section++)
		if ((*section)->metrics)
			(*section)->metrics(set, frame);
}

/* A counter that is there at 0 lets Prometheus see the first firing as an increase. */
static void note_armed(struct metrics *metrics, const struct armed *armed)
{
	struct series_set *set = &metrics->set;

	list_each(condition, &armed->conditions)
		series_note(set, &triggers, 0, "condition=\"%s\"", series_label(*condition).s);
	series_note(set, &triggers_skipped, real(armed->held_off - metrics->held_off),
		    "reason=\"hold_off\"");
	series_note(set, &triggers_skipped, real(armed->unsaved - metrics->unsaved),
		    "reason=\"unsaved\"");
	metrics->held_off = armed->held_off;
	metrics->unsaved = armed->unsaved;
}

/*
 * A recording may have any number of conditions, so past those that a run can have they are summed.
 */
static void note_firing(struct metrics *metrics, const struct firing *firing)
{
	uint64_t hash = text_hash(firing->condition);
	bool named = metrics->conditions.count < CONDITIONS_NAMED ||
		     map_find(&metrics->conditions, &hash);

	if (named)
		map_get(&metrics->conditions, &hash);
	series_note(&metrics->set, &triggers, 1, "condition=\"%s\"",
		    series_label(named ? firing->condition : "other").s);
}

void metrics_take(struct metrics *metrics, struct message *message)
{
	if (message->type == MSG_HEADER)
		message_keep(&metrics->header, message);
	if (message->type == MSG_FRAME)
		note_frame(&metrics->set, &metrics->header->header, &message->frame);
	if (message->type == MSG_ARMED)
		note_armed(metrics, &message->armed);
	if (message->type == MSG_TRIGGER)
		note_firing(metrics, &message->firing);
}

char *metrics_text(const struct metrics *metrics, size_t *size)
{
	char *text;
	FILE *out = xmemstream(&text, size);

	series_write(&metrics->set, out);
	fclose(out);
	return text;
}
