/* Values as people type them. Spaces and letter case do not matter. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "base/error.h"

#define HZ_MIN 11
#define BUDGET_MIN 0.01
#define BUDGET_MAX 25.0
#define DELAY_MIN 0.1
#define DELAY_MAX 86400.0
#define PERIOD_MAX 86400.0
#define RING_SIZE_MAX (1ULL << 30)

bool parse_integer(const char *text, long low, long high, long *value, struct error *error);
bool parse_rate(const char *text, int *hz, struct error *error);	  /* 997, 4k, 997hz */
bool parse_delay(const char *text, double *seconds, struct error *error); /* 0.5, 0,5, 500ms */
bool parse_budget(const char *text, double *pct, struct error *error);	  /* 0.1, 1%; 0 for none */
bool parse_ring_size(const char *text, uint64_t *bytes, struct error *error); /* 4k, 8M */
bool parse_file_size(const char *text, uint64_t *bytes, struct error *error);
bool parse_signal(const char *text, int *number, struct error *error); /* term, SIGKILL, 9 */
double parse_seconds(const char *text); /* 90, 0,5, 500ms, 5m, 2h; NaN if it is none of these */
/* These three give NaN too. */
double parse_duration(const char *text);  /* in seconds: also 250us, 800ns */
double parse_percent(const char *text);	  /* 50, 0.5% */
double parse_frequency(const char *text); /* 200, 10k, 10k/s */
double parse_byte_rate(const char *text); /* 500k, 1.5G, 100M/s */
bool parse_period(const char *text, double *seconds, struct error *error); /* from 0 to a day */

/* `names` ends with NULL. `what` is the thing named, for the message. */
bool parse_choice(const char *text, const char *const *names, const char *what, int *index,
		  struct error *error);

/* Takes the next item of a comma-separated list, trimmed. False at the end. */
bool parse_item(const char **list, char *item, size_t size);
