#include "base/parse.h"

#include <errno.h>
#include <limits.h>
#include <math.h>
#include <signal.h>
#include <strings.h>

#include "base/memory.h"
#include "base/text.h"

struct unit {
	const char *suffix;
	double factor;
};

/* A plain decimal and one of the units, which end with NULL. NaN if it is anything else. */
static double scaled(const char *text, const struct unit *units, bool decimal_comma)
{
	char copy[64], *end;

	if (strlen(text) >= sizeof(copy))
		return NAN;
	text_trim(copy, sizeof(copy), text);
	if (decimal_comma && (end = strchr(copy, ',')))
		*end = '.';

	double value = strtod(copy, &end);

	if (end == copy || end != copy + strspn(copy, "0123456789."))
		return NAN;
	for (; units->suffix; units++)
		if (!strcasecmp(text_skip_space(end), units->suffix))
			return value * units->factor;
	return NAN;
}

bool parse_integer(const char *text, long low, long high, long *value, struct error *error)
{
	char *end;

	errno = 0;
	*value = strtol(text, &end, 10);
	if (errno || end == text || *text_skip_space(end) || *value < low || *value > high)
		return fail_usage(error, "'%.40s' will not do; give a whole number from %ld to %ld",
				  text, low, high);
	return true;
}

bool parse_rate(const char *text, int *hz, struct error *error)
{
	static const struct unit units[] = { { "", 1 },	     { "hz", 1 },  { "k", 1e3 },
					     { "khz", 1e3 }, { "m", 1e6 }, { "mhz", 1e6 },
					     { 0 } };
	double value = scaled(text, units, false);

	if (isnan(value) && strchr(text, ','))
		return fail_usage(error,
				  "the comma in '%.40s' could mark decimals or thousands; "
				  "write the rate like 4000 or 4.5k",
				  text);
	if (isnan(value))
		return fail_usage(error, "'%.40s' is no rate; write it like 997, 4k or 997hz",
				  text);
	if (value < HZ_MIN)
		return fail_usage(error, "a rate of %g Hz is too low; use at least %d", value,
				  HZ_MIN);
	/* The sampler refuses what is too high, as it knows the kernel's limit. */
	*hz = (int)fmin(round(value), INT_MAX);
	return true;
}

double parse_seconds(const char *text)
{
	static const struct unit units[] = { { "", 1 },	  { "s", 1 },	 { "ms", 1e-3 },
					     { "m", 60 }, { "min", 60 }, { "h", 3600 },
					     { 0 } };

	return scaled(text, units, true);
}

double parse_duration(const char *text)
{
	static const struct unit units[] = {
		{ "us", 1e-6 }, { "µs", 1e-6 }, { "ns", 1e-9 }, { 0 }
	};
	double brief = scaled(text, units, true);

	return isnan(brief) ? parse_seconds(text) : brief;
}

double parse_percent(const char *text)
{
	static const struct unit units[] = { { "", 1 }, { "%", 1 }, { 0 } };

	return scaled(text, units, true);
}

double parse_frequency(const char *text)
{
	static const struct unit units[] = { { "", 1 },	     { "/s", 1 },  { "k", 1e3 },
					     { "k/s", 1e3 }, { "m", 1e6 }, { "m/s", 1e6 },
					     { 0 } };

	return scaled(text, units, false);
}

bool parse_period(const char *text, double *seconds, struct error *error)
{
	*seconds = parse_seconds(text);
	return *seconds <= PERIOD_MAX ||
	       fail_usage(error, "'%.40s' is no time; give up to 24h, like 0, 500ms, 30s or 5m",
			  text);
}

bool parse_delay(const char *text, double *seconds, struct error *error)
{
	double value = parse_seconds(text);

	if (!(value >= DELAY_MIN && value <= DELAY_MAX))
		return fail_usage(error, "'%.40s' is no delay; give seconds from %g to %g", text,
				  DELAY_MIN, DELAY_MAX);
	*seconds = value;
	return true;
}

static double parse_bytes(const char *text)
{
	static const struct unit units[] = {
		{ "", 1 },	   { "k", 0x1p10 }, { "kb", 0x1p10 },
		{ "kib", 0x1p10 }, { "m", 0x1p20 }, { "mb", 0x1p20 },
		{ "mib", 0x1p20 }, { "g", 0x1p30 }, { "gb", 0x1p30 },
		{ "gib", 0x1p30 }, { 0 },
	};

	return scaled(text, units, false);
}

double parse_byte_rate(const char *text)
{
	char size[64];

	text_trim(size, sizeof(size), text);

	size_t length = strlen(size);

	if (length > 2 && !strcasecmp(size + length - 2, "/s"))
		size[length - 2] = 0;
	return parse_bytes(size);
}

bool parse_file_size(const char *text, uint64_t *bytes, struct error *error)
{
	double value = parse_bytes(text);

	if (!(value >= 1024 && value <= 0x1p50))
		return fail_usage(error,
				  "'%.40s' is no size; give at least 1k, like 500k, 100M or 1.5G",
				  text);
	*bytes = (uint64_t)value;
	return true;
}

bool parse_ring_size(const char *text, uint64_t *bytes, struct error *error)
{
	double value = parse_bytes(text);
	int exponent;

	if (!(value >= 4096 && value <= RING_SIZE_MAX) || frexp(value, &exponent) != 0.5)
		return fail_usage(error,
				  "'%.40s' is no ring size; give a power of two from 4k to 1G, "
				  "like 512k or 8M",
				  text);
	*bytes = (uint64_t)value;
	return true;
}

bool parse_choice(const char *text, const char *const *names, const char *what, int *index,
		  struct error *error)
{
	char word[64];

	text_trim(word, sizeof(word), text);
	for (int i = 0; names[i]; i++) {
		if (!strcasecmp(word, names[i])) {
			*index = i;
			return true;
		}
	}
	fail_usage(error, "there is no %s '%s'; choose from", what, word);
	for (int i = 0; names[i]; i++)
		text_append(error->text, sizeof(error->text), "%s %s", i ? "," : "", names[i]);
	return false;
}

/* Empty items are skipped, so a stray comma does no harm. */
bool parse_item(const char **list, char *item, size_t size)
{
	*list += strspn(*list, ", \t\r\n");

	size_t length = strcspn(*list, ",");

	text_copy(item, MIN(size, length + 1), *list);
	text_trim(item, size, item);
	*list += length;
	return length;
}

bool parse_signal(const char *text, int *number, struct error *error)
{
	char name[32];
	long value;

	text_trim(name, sizeof(name), text);

	const char *bare = name + (name[0] == '-');

	bare += strncasecmp(bare, "SIG", 3) ? 0 : 3;
	if (parse_integer(bare, 1, SIGRTMAX, &value, error))
		return (*number = (int)value);
	for (*number = 1; *number < SIGRTMIN; ++*number)
		if (sigabbrev_np(*number) && !strcasecmp(bare, sigabbrev_np(*number)))
			return true;
	return fail_usage(error,
			  "'%.20s' is no signal; give a name such as TERM, KILL, HUP, STOP or "
			  "CONT, or a number from 1 to %d",
			  name, SIGRTMAX);
}

/* To three decimals, as a recording has it. */
bool parse_budget(const char *text, double *pct, struct error *error)
{
	double value = parse_percent(text);

	if (value != 0 && !(value >= BUDGET_MIN && value <= BUDGET_MAX))
		return fail(error,
			    "'%.40s' is no budget; give a percent of each CPU from %g to %g, or 0 "
			    "for none",
			    text, BUDGET_MIN, BUDGET_MAX);
	*pct = round(value * 1000) / 1000;
	return true;
}
