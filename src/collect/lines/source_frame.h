/* One of the functions that an address is in: an inlined one, or the last, which is not. */
#pragma once

#include <stdbool.h>

#define SOURCE_FRAMES_MAX 64

struct source_frame {
	const char *name;   /* mangled or not; NULL if it is not known */
	const char *folder; /* that a relative `source` is in, or NULL */
	const char *source; /* NULL if there is no line */
	int line;
};

/* A search for the places where one function has been inlined. */
struct inlining_search {
	/* `symbol` is the mangled name, or NULL; `name` may lack the class and the namespace. */
	bool (*is_wanted)(const struct inlining_search *search, const char *name,
			  const char *symbol);
	const char *wanted;
	int closeness;

	unsigned places;
	const char *first_caller; /* mangled or not, or NULL */
	bool is_partial;	  /* the file is too large to be searched through */
};
