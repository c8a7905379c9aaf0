#include "io/export/export.h"

#include <errno.h>
#include <inttypes.h>

#include "io/export/formats.h"
#include "io/text.h"

bool exports_open(struct exports *exports, struct error *error)
{
	for (int format = 0; format < EXPORT_FORMATS; format++) {
		const char *path = exports->paths[format];

		if (path &&
		    !output_open(&exports->files[format], path,
				 (struct output_rules){ .replaces = exports->overwrite }, error))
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
	struct stack_sets sets = filter_stacks(exports->filter, frame, &arena);
	struct stacks stacks = stacks_of_kind(&sets, exports->of);

	list_detach(&arena, &stacks.rows);
	list_each(row, &stacks.rows)
		row->pid = row->tid = row->cpu = NONE;

	struct frame part = { .stacks = stack_sets_of(&stacks) };

	if (!exports->sum.has_parts)
		exports->began = frame->time - (frame->end_ns - frame->start_ns);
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

	int first = message->type == MSG_FRAME ? stack_sets_first(&message->frame.stacks) : NONE;

	if (first == NONE)
		return;
	if (exports->of == NONE)
		exports->of = first;
	if (message->frame.stacks.of[exports->of].counts.known)
		take_frame(exports, &message->frame);
	else
		exports->other_kind = stack_kind_names[first];
}

static bool write_format(struct exports *exports, int format, struct error *error)
{
	struct output *file = &exports->files[format];
	struct stacks all = stacks_of_kind(&exports->sum.frame.stacks, exports->of);
	struct stack_detail detail = exports->detail;
	struct arena arena = { 0 };

	if (!output_begin(file, error))
		return false;
	detail.lines |= format == EXPORT_PPROF;

	struct stacks stacks = stacks_in_detail(&all, detail, &arena);
	bool ok = (format == EXPORT_FOLDED ? folded_write(file->fd, &stacks)
					   : pprof_write(file->fd, &stacks, exports->began)) ||
		  errno == EPIPE || output_fail(file, error);

	arena_free(&arena);
	return ok;
}

/* A part of a profile would pass for the whole, so a file that is not whole is taken away. */
static bool write_files(struct exports *exports, struct error *error)
{
	bool run_failed = error->text[0], ok = true;

	for (int format = 0; format < EXPORT_FORMATS; format++) {
		struct output *file = &exports->files[format];

		if (file->open &&
		    !(exports->sum.has_parts && write_format(exports, format, error))) {
			output_discard(file);
			ok = false;
		}
	}
	for (int format = 0; format < EXPORT_FORMATS; format++) {
		struct output *file = &exports->files[format];

		if (file->open && ((ok && !run_failed) || !file->has_old))
			ok = output_keep(file, error) && ok;
		output_close(file);
	}
	return ok;
}

bool exports_finish(struct exports *exports, struct error *error)
{
	bool has_stacks = exports->sum.has_parts, ok = has_stacks || !any_open(exports);

	if (!ok && !error->text[0] && exports->other_kind)
		fail(error, "its stacks are those of %s; leave out --stacks-of",
		     exports->other_kind);
	else if (!ok && !error->text[0])
		fail(error, "there are no stacks to write; make the recording with -g, and with "
			    "any --to or --reason");
	ok = write_files(exports, error) && ok;
	if (has_stacks && exports->skipped)
		text_write_note(text_sentence("the stacks lack %" PRIu64
					      " frames, which a slow link or disk had skipped",
					      exports->skipped)
					.text);
	frame_sum_clear(&exports->sum);
	return ok;
}
