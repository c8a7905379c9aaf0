#include "io/export/export.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "io/export/formats.h"
#include "io/text.h"

static bool is_standard_output(const char *path)
{
	return !strcmp(path, "-");
}

bool exports_check(struct exports *exports, struct error *error)
{
	for (int format = 0; format < EXPORT_FORMATS; format++) {
		const char *path = exports->paths[format];

		exports->files[format].overwrite = exports->overwrite;
		if (path && !is_standard_output(path) &&
		    !record_file_check(&exports->files[format], path, error))
			return false;
	}
	return true;
}

bool exports_open(struct exports *exports, struct error *error)
{
	for (int format = 0; format < EXPORT_FORMATS; format++) {
		const char *path = exports->paths[format];

		if (path && !record_file_open(&exports->files[format], path, error))
			return false;
	}
	return true;
}

static bool any_open(const struct exports *exports)
{
	return exports->files[EXPORT_FOLDED].open || exports->files[EXPORT_PPROF].open;
}

/* Neither format tells tasks or CPUs apart, so far fewer rows will do. */
static void take_frame(struct exports *exports, const struct frame *frame)
{
	struct arena arena = { 0 };
	struct frame part = { .stacks = filter_stacks(exports->filter, frame, &arena) };

	list_detach(&arena, &part.stacks.rows);
	list_each(row, &part.stacks.rows)
		row->pid = row->tid = row->cpu = NONE;
	if (!exports->sum.has_parts)
		exports->began = frame->time - (frame->end_ns - frame->start_ns);
	if (frame->source.hz > 0)
		exports->cpu_seconds += (double)part.stacks.counts.samples / frame->source.hz;
	frame_merge(&exports->sum, &part);
	frame_sum_thin(&exports->sum, &(struct thinning){ .latest = &part });
	arena_free(&arena);
}

void exports_take(struct exports *exports, const struct message *message)
{
	if (!any_open(exports))
		return;
	if (message->type == MSG_SKIPPED)
		exports->skipped += message->skipped.frames;
	if (message->type != MSG_FRAME || !message->frame.stacks.counts.known)
		return;
	if (exports->of == NONE)
		exports->of = message->frame.stacks.counts.of;
	if (message->frame.stacks.counts.of == exports->of)
		take_frame(exports, &message->frame);
	else
		exports->other_kind = stack_kind_names[message->frame.stacks.counts.of];
}

static bool write_format(const struct exports *exports, int format, struct error *error)
{
	const struct record_file *file = &exports->files[format];
	const struct stacks *stacks = &exports->sum.frame.stacks;

	if (format == EXPORT_FOLDED
		    ? folded_write(file->fd, stacks)
		    : pprof_write(file->fd, stacks, exports->began, exports->cpu_seconds))
		return true;
	return errno == EPIPE || fail(error, "cannot write %.200s: %s; %s", file->path,
				      strerror(errno), file_remedy(errno));
}

/* A part of a profile would pass for the whole. */
static void remove_unfinished(const struct record_file *file)
{
	struct stat node;

	if (!is_standard_output(file->path) && !fstat(file->fd, &node) && S_ISREG(node.st_mode))
		unlink(file->path);
}

bool exports_finish(struct exports *exports, struct error *error)
{
	bool has_stacks = exports->sum.has_parts, ok = has_stacks || !any_open(exports);
	struct error note;

	if (!ok && !error->text[0] && exports->other_kind)
		fail(error, "its stacks are those of %s; leave out --stacks-of",
		     exports->other_kind);
	else if (!ok && !error->text[0])
		fail(error, "there are no stacks to write; make the recording with -g, and with "
			    "any --to or --reason");
	for (int format = 0; format < EXPORT_FORMATS; format++) {
		struct record_file *file = &exports->files[format];

		if (file->open && !(has_stacks && write_format(exports, format, error))) {
			remove_unfinished(file);
			ok = false;
		}
		record_file_close(file);
	}
	if (has_stacks && exports->skipped) {
		fail(&note,
		     "the stacks lack %" PRIu64 " frames, which a slow link or disk had skipped",
		     exports->skipped);
		text_write_note(note.text);
	}
	frame_sum_clear(&exports->sum);
	return ok;
}
