/*
 * How a failure travels: as a sentence for the user, filled in by the function that returns false.
 */
#pragma once

#include <stdbool.h>

#define PRINTF_LIKE(n) __attribute__((format(printf, n, (n) + 1)))
#define SENTENCE_SIZE 768

/* One sentence for the user: the cause, then the remedy. */
struct error {
	char text[SENTENCE_SIZE];
	bool usage; /* the fault is in what was asked for: exit status 2 */
};

/* Both return false, for `return fail(...)`. */
bool fail(struct error *error, const char *format, ...) PRINTF_LIKE(2);
bool fail_usage(struct error *error, const char *format, ...) PRINTF_LIKE(2);
