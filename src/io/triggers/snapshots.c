#include "io/triggers/snapshots.h"

#include <unistd.h>

#include "base/clock.h"
#include "base/date.h"
#include "io/json/json.h"
#include "report/why/why.h"

/* A whole window, and some more. Past that, what comes after a firing is skipped. */
#define BACKLOG_MAX (WINDOW_BYTES_MAX + WINDOW_EVENT_BYTES_MAX + (64 << 20))

#define FIRING_BYTES 8192 /* kept free under the cap, for its line */

enum { SNAPSHOT_OPEN, SNAPSHOT_MESSAGE, SNAPSHOT_CLOSE };

/* A file with no frame would only pass for a snapshot. */
static void close_file(struct snapshots *snapshots)
{
	if (snapshots->has_frame) {
		record_file_close(&snapshots->file);
		snapshots->bytes += snapshots->file.size;
	} else {
		record_file_discard(&snapshots->file);
		snapshots->lost++;
	}
}

static bool write_lines(struct snapshots *snapshots, const struct message *message,
			struct error *error)
{
	size_t size;
	char *text = json_text(message, NULL, &size);
	uint64_t spare = message->type == MSG_TRIGGER ? 0 : FIRING_BYTES;
	bool fits = snapshots->bytes + snapshots->file.size + size + spare <=
		    snapshots->setup.bytes_max;
	bool ok = fits && record_file_write(&snapshots->file, text, false, error);

	free(text);
	snapshots->full = snapshots->full || !fits;
	if (!fits && record_file_complete(&snapshots->file, error))
		fail(error, "the snapshots have reached their cap of %s; raise --snapshot-space",
		     brief_bytes((double)snapshots->setup.bytes_max).s);
	return ok;
}

/* Where the cap leaves no room for all, the firing is worth more than the calm before it. */
static bool begin_again(struct snapshots *snapshots, struct error *error)
{
	struct record_file *file = &snapshots->file;
	char path[sizeof(file->output.path)];

	memcpy(path, file->output.path, sizeof(path));
	record_file_discard(file);
	snapshots->has_frame = false;
	if (!snapshots->lacks_start)
		queue_push(snapshots->news,
			   message_note(true, "a snapshot lacks its start: %s", error->text));
	snapshots->lacks_start = true;
	return record_file_create(file, path, error) &&
	       write_lines(snapshots, snapshots->header, error);
}

/* After a firing's own line, any program can read the file, as --on-trigger's may want to. */
static bool write_message(struct snapshots *snapshots, struct message *message, struct error *error)
{
	if (message->type == MSG_HEADER)
		message_keep(&snapshots->header, message);

	bool ok = write_lines(snapshots, message, error);

	if (!ok && !snapshots->file.failed && snapshots->has_frame && !snapshots->has_firing)
		ok = begin_again(snapshots, error) && write_lines(snapshots, message, error);
	snapshots->has_frame |= ok && message->type == MSG_FRAME;
	snapshots->has_firing |= message->type == MSG_TRIGGER && message->firing.snapshot &&
				 !strcmp(message->firing.snapshot, snapshots->file.output.path);
	return ok &&
	       (message->type != MSG_TRIGGER || record_file_complete(&snapshots->file, error));
}

/* On the spool's thread. */
static void write_chunk(void *self, const struct chunk *chunk)
{
	struct snapshots *snapshots = self;
	struct record_file *file = &snapshots->file;
	struct error error;

	if (chunk->kind == SNAPSHOT_OPEN) {
		snapshots->has_frame = snapshots->has_firing = snapshots->lacks_start = false;
		if (record_file_create(file, chunk->message->firing.snapshot, &error))
			return;
		snapshots->lost++;
	} else if (file->output.open) {
		bool closes = chunk->kind == SNAPSHOT_CLOSE;
		bool ok = closes ? record_file_complete(file, &error)
				 : write_message(snapshots, chunk->message, &error);

		if (closes || !ok)
			close_file(snapshots);
		if (ok)
			return;
	} else {
		return;
	}
	queue_push(snapshots->news,
		   message_note(true, "a snapshot is %s: %s",
				snapshots->has_frame ? "cut short" : "lost", error.text));
}

void snapshots_init(struct snapshots *snapshots, const struct snapshot_setup *setup,
		    struct queue *news)
{
	*snapshots = (struct snapshots){ .setup = *setup,
					 .news = news,
					 .file = { .rules.as_owner = setup->as_owner,
						   .compress = setup->compress } };
	spool_init(&snapshots->spool, write_chunk, snapshots);
}

bool snapshots_prepare(const struct snapshots *snapshots, struct error *error)
{
	const char *folder = snapshots->setup.folder;
	struct error why;

	return !folder || output_make_folder(folder, snapshots->file.rules, &why) ||
	       fail(error, "--snapshots: %.700s", why.text);
}

/*
 * The pid and the count make the name ours alone without a look at the storage, which could block.
 */
const char *snapshots_name(struct snapshots *snapshots, int64_t time, struct arena *arena,
			   struct error *why)
{
	const struct snapshot_setup *setup = &snapshots->setup;
	char path[PATH_MAX];

	if (snapshots->patient)
		spool_wait(&snapshots->spool, NEVER);
	if (snapshots->full)
		fail(why, "the cap of %s is reached; raise --snapshot-space",
		     brief_bytes((double)setup->bytes_max).s);
	else if (snapshots->begun - snapshots->lost >= (unsigned)setup->count_max)
		fail(why, "the cap of %d is reached; raise --snapshot-count", setup->count_max);
	else if (spool_backlog(&snapshots->spool) > WINDOW_EVENT_BYTES_MAX)
		fail(why, "the storage is still busy with the last; give --snapshots a faster one");
	else
		why->text[0] = 0;
	if (why->text[0])
		return NULL;
	snprintf(path, sizeof(path), "%s%ssnapshot-%s-%d-%u%s", setup->folder,
		 setup->folder[strlen(setup->folder) - 1] == '/' ? "" : "/",
		 date_local(time, "%Y%m%d-%H%M%S").s, getpid(), snapshots->begun + 1,
		 record_file_suffix(setup->compress));
	return arena_strdup(arena, path);
}

static void post(void *self, struct message *message)
{
	spool_post(&((struct snapshots *)self)->spool, SNAPSHOT_MESSAGE, message);
}

/* The header is the run's, with the moment at which a replay is to open. */
static void post_header(struct snapshots *snapshots, const struct header *header, int64_t moment)
{
	struct message marked = { MSG_HEADER, .header = *header }, *copy = message_new(MSG_HEADER);
	size_t size;

	marked.header.moment = moment;

	char *line = json_text(&marked, NULL, &size);

	line[size - 1] = 0;
	*list_add(&copy->arena, &copy->lines) = arena_strdup(&copy->arena, line);
	free(line);
	post(snapshots, copy);
	message_drop(copy);
}

static void keep_recent(void *recent, struct message *message)
{
	if (message->type == MSG_FRAME)
		recent_add(recent, message);
}

/* Of the seconds that led up to the firing, where --why was on. */
static void post_findings(struct snapshots *snapshots, const struct header *header,
			  const struct window *window, const struct task_filter *filter)
{
	struct recent recent = { 0 };

	window_each(window, keep_recent, &recent);
	if (recent.frames.n && recent.frames.v[recent.frames.n - 1]->frame.settings.why) {
		struct evidence evidence = recent_evidence(&recent, filter);
		struct message *message = message_new(MSG_FINDINGS);

		message->diagnosis = diagnosis_of(&evidence, NULL, filter, header, &message->arena);
		post(snapshots, message);
		message_drop(message);
		evidence_clear(&evidence);
	}
	recent_clear(&recent);
}

void snapshots_begin(struct snapshots *snapshots, const struct header *header,
		     const struct window *window, const struct task_filter *filter,
		     struct message *firing)
{
	snapshots->begun++;
	snapshots->open = true;
	spool_post(&snapshots->spool, SNAPSHOT_OPEN, firing);
	post_header(snapshots, header, firing->firing.time);
	post_findings(snapshots, header, window, filter);
	window_each(window, post, snapshots);
}

/* Marks the hole in the file itself. */
static void tell_skipped(struct snapshots *snapshots)
{
	struct message *message = message_skipped(&snapshots->skipped);

	if (message)
		post(snapshots, message);
	message_drop(message);
}

void snapshots_add(struct snapshots *snapshots, struct message *message)
{
	if (!snapshots->open)
		return;
	if (snapshots->patient)
		spool_wait(&snapshots->spool, NEVER);
	if (spool_backlog(&snapshots->spool) < BACKLOG_MAX) {
		tell_skipped(snapshots);
		post(snapshots, message);
	} else {
		traffic_add(&snapshots->skipped, message->type == MSG_SKIPPED
							 ? message->skipped
							 : message_traffic(message));
	}
}

void snapshots_end(struct snapshots *snapshots)
{
	if (!snapshots->open)
		return;
	tell_skipped(snapshots);
	spool_post(&snapshots->spool, SNAPSHOT_CLOSE, NULL);
	snapshots->open = false;
}

void snapshots_free(struct snapshots *snapshots)
{
	spool_free(&snapshots->spool);
	message_drop(snapshots->header);
	record_file_close(&snapshots->file);
}
