#include "io/review.h"

#include <errno.h>

#include "base/clock.h"
#include "base/date.h"
#include "io/html/run_page.h"
#include "report/why/why.h"

#define NAMES_TRIED 100

/* On the spool's thread. */
static void write_chunk(void *self, const struct chunk *chunk)
{
	struct brief stem =
		date_local((int64_t)clock_read(CLOCK_REALTIME), "sampletop-%Y%m%d-%H%M%S");
	struct review *review = self;
	struct error error;
	char path[128];
	bool ok = false;

	errno = EEXIST;
	for (int n = 1; !ok && errno == EEXIST && n <= NAMES_TRIED; n++) {
		snprintf(path, sizeof(path), "%s%s%s.html", stem.s, n > 1 ? "-" : "",
			 n > 1 ? brief_id(n).s : "");
		ok = output_write_whole(path, (struct output_rules){ .no_stream = true },
					chunk->text, chunk->size, &error);
	}
	queue_push(review->news, ok ? message_note(false, "The report is in %s", path)
				    : message_note(true, "%s", error.text));
}

void review_init(struct review *review, struct queue *news)
{
	review->news = news;
	spool_init(&review->spool, write_chunk, review);
}

bool review_open(struct review *review, struct error *error)
{
	return !review->path ||
	       output_open(&review->file, review->path,
			   (struct output_rules){ .replaces = review->overwrite }, error);
}

static bool wants(const struct review *review, const struct frame *frame)
{
	return review->path || review->concludes ||
	       (review->has_key &&
		(frame->settings.why || review->presentation->origin == ORIGIN_REPLAY));
}

/* After Why has been stopped, the key's report begins at its next start. */
static bool starts_over(const struct review *review, const struct message *message)
{
	return message->type == MSG_REWIND ||
	       (message->type == MSG_FRAME && !wants(review, &message->frame) &&
		review->evidence.sum.has_parts);
}

static void forget(struct review *review)
{
	evidence_clear(&review->evidence);
	phases_clear(&review->phases);
	message_keep(&review->summary, NULL);
	review->course.count = 0;
	review->course.least_seconds = 0;
	review->skipped = 0;
}

void review_take(struct review *review, struct message *message)
{
	if (message->type == MSG_HEADER) {
		message_keep(&review->header, message);
	} else if (message->type == MSG_SUMMARY) {
		message_keep(&review->summary, message);
	} else if (message->type == MSG_SKIPPED) {
		review->skipped += message->skipped.frames;
	} else if (starts_over(review, message)) {
		forget(review);
	} else if (message->type == MSG_FRAME && wants(review, &message->frame)) {
		evidence_add(&review->evidence, &message->frame,
			     &review->presentation->listing.filter);
		phases_add(&review->phases, &message->frame, &review->presentation->listing.filter);
		course_add(&review->course, &message->frame);
	}
}

struct diagnosis review_diagnosis(const struct review *review, struct arena *arena)
{
	if (!review->concludes || !review->header)
		return (struct diagnosis){ 0 };
	return diagnosis_of(&review->evidence, &review->phases,
			    &review->presentation->listing.filter, &review->header->header, arena);
}

struct message *review_findings(const struct review *review)
{
	struct message *message = message_new(MSG_FINDINGS);

	message->diagnosis = review_diagnosis(review, &message->arena);
	if (message->diagnosis.known)
		return message;
	message_drop(message);
	return NULL;
}

static char *page_of(const struct review *review, size_t *size)
{
	struct whole_run run = { &review->header->header,
				 &review->evidence,
				 &review->phases,
				 &review->course,
				 review->summary ? &review->summary->summary : NULL,
				 review->skipped };

	return run_page_text(&run, review->presentation, size);
}

static bool has_frames(const struct review *review)
{
	return review->header && review->evidence.sum.has_parts;
}

void review_save(struct review *review)
{
	size_t size;

	if (!has_frames(review)) {
		queue_push(review->news,
			   message_note(true, "There is nothing to report yet; 0 gathers it"));
		return;
	}

	char *text = page_of(review, &size);

	spool_put(&review->spool, 0, text, size);
}

bool review_finish(struct review *review, struct error *error)
{
	struct output *file = &review->file;
	bool run_failed = error->text[0];
	size_t size;

	if (!file->open)
		return true;
	if (!has_frames(review) || (run_failed && file->has_old)) {
		output_discard(file);
		return !run_failed &&
		       fail(error, "there are no frames to report; let it run longer");
	}

	char *text = page_of(review, &size);
	bool ok = output_write(file, text, size, error) ? output_keep(file, error) : errno == EPIPE;

	(ok ? output_close : output_discard)(file);
	free(text);
	return ok;
}

void review_free(struct review *review)
{
	forget(review);
	message_keep(&review->header, NULL);
	spool_free(&review->spool);
}
