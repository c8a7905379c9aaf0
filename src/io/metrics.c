#include "io/metrics.h"

#include "io/section.h"

struct metrics {
	struct message *header;
	struct series_set set;
};

/* Those of the run as a whole. Each instrument has its own beside its JSON. */
static const struct metric info = { .name = "info",
				    .help = "The release of sampletop, and the kernel." };
static const struct metric frames = { .name = "frames_total", .help = "Intervals measured." };
static const struct metric timestamp = { .name = "last_frame_timestamp_seconds",
					 .help = "The end of the last interval." };

struct metrics *metrics_new(void)
{
	return xcalloc(1, sizeof(struct metrics));
}

void metrics_free(struct metrics *metrics)
{
	series_free(&metrics->set);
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

void metrics_take(struct metrics *metrics, struct message *message)
{
	if (message->type == MSG_HEADER)
		message_keep(&metrics->header, message);
	if (message->type == MSG_FRAME)
		note_frame(&metrics->set, &metrics->header->header, &message->frame);
}

char *metrics_text(const struct metrics *metrics, size_t *size)
{
	char *text;
	FILE *out = xmemstream(&text, size);

	series_write(&metrics->set, out);
	fclose(out);
	return text;
}
