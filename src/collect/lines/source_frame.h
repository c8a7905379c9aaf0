/* One of the functions that an address is in: an inlined one, or the last, which is not. */
#pragma once

#define SOURCE_FRAMES_MAX 64

struct source_frame {
	const char *name;   /* mangled or not; NULL if it is not known */
	const char *folder; /* that a relative `source` is in, or NULL */
	const char *source; /* NULL if there is no line */
	int line;
};
