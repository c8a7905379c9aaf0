/* Messages from JSON Lines: a recording, or the output of another machine. */
#pragma once

#include "feed/message.h"
#include "io/lines.h"

/* Numbers of lines and frames go on from here after a jump to where none has counted yet. */
#define UNCOUNTED (UINT64_C(1) << 48)

struct reader {
	struct lines lines;
	const char *name; /* of the file or the host, for messages */
	bool noisy;	  /* what comes before the first header is no part of it */

	struct text_place place; /* of the last line of the message last returned */
	uint64_t frames;	 /* lines that are frames, or were before they were damaged */
	bool has_header, ended;
	struct error failure; /* why it ended, if that is an error */

	bool valid, has_content;
	uint64_t damaged;
	uint64_t damage_notes, untold; /* damaged lines that had a note, and that had none */
	struct error damage;	       /* the first */
	struct {
		struct message *message;
		struct text_place place;
	} ahead[4];
	size_t ahead_count;
};

/* NULL if there is none yet, or none any more. A damaged line gives a note. */
struct message *reader_next(struct reader *reader);
struct message *reader_wait(struct reader *reader); /* the same, but NULL only at the end */
void reader_seek(struct reader *reader, struct text_place place, uint64_t number, uint64_t frames);
void reader_free(struct reader *reader);
/* Whether it starts as our own writer starts a line of that type. */
bool reader_line_is(const struct text_line *line, const char *type);
