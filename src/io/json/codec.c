#include "io/json/codec.h"

#include <limits.h>
#include <stdio.h>

#include "base/cpuset.h"
#include "base/date.h"
#include "base/parse.h"
#include "model/names.h"

#define INSTANT_MAX (INT64_C(1) << 61) /* 73 years, so that two can be added */
#define REAL_MAX 1e10

/* Takes over `value`, also where the object is null and so keeps nothing. */
static void put(struct codec *c, const char *key, json *value)
{
	if (!c->node)
		json_object_put(value);
	else if (key)
		json_object_object_add_ex(c->node, key, value,
					  JSON_C_OBJECT_ADD_KEY_IS_NEW |
						  JSON_C_OBJECT_KEY_IS_CONSTANT);
	else
		json_object_array_add(c->node, value);
}

void codec_require(struct codec *c, const char *key, bool holds, const char *what)
{
	if (c->in && !c->in->failed && !holds)
		c->in->failed = !fail(c->in->error, "%s%s%.40s must be %s", c->name ? c->name : "",
				      c->name && key ? "." : "", key ? key : "", what);
}

/* NULL if it is null, absent or of another type. Whole numbers and reals stand for each other. */
static json *get(struct codec *c, const char *key, enum json_type type, const char *what)
{
	json *value = NULL;

	if (c->node && !c->in->failed)
		value = key ? json_object_object_get(c->node, key)
			    : json_object_array_get_idx(c->node, c->next++);

	enum json_type found = json_object_get_type(value);
	bool fits = (found == json_type_double ? json_type_int : found) == type;

	codec_require(c, key, fits || (!value && (key || type != json_type_object)), what);
	return fits ? value : NULL;
}

struct codec codec_object(struct codec *c, const char *key, bool *known)
{
	struct codec inner = { c->in, .name = key ? key : c->name };

	if (c->in) {
		inner.node = get(c, key, json_type_object, "an object");
		if (known)
			*known = inner.node;
	} else if (c->node) {
		inner.node = !known || *known ? json_object_new_object() : NULL;
		put(c, key, inner.node);
	}
	return inner;
}

struct codec codec_array(struct codec *c, const char *key, size_t *count, bool *unknown)
{
	struct codec inner = { c->in, .name = key ? key : c->name };

	if (c->in) {
		inner.node = get(c, key, json_type_array, "a list");
		*unknown = !inner.node;
		*count = inner.node ? json_object_array_length(inner.node) : 0;
		codec_require(c, key, *count <= CODEC_LIST_MAX, "a list of at most 65,536");
		*count = c->in->failed ? 0 : *count;
	} else if (c->node) {
		inner.node = *unknown ? NULL : json_object_new_array_ext((int)MAX(*count, 1));
		put(c, key, inner.node);
	}
	return inner;
}

/* A number out of range fails the reading, so no arithmetic has to reckon with one. */
static json *get_number(struct codec *c, const char *key, double least, double most,
			const char *what)
{
	json *value = get(c, key, json_type_int, what);
	double number = json_object_get_double(value);
	bool within = !value || (number >= least && number <= most);

	codec_require(c, key, within, what);
	return within ? value : NULL;
}

void codec_count(struct codec *c, const char *key, uint64_t *count)
{
	if (c->in) {
		json *value = get_number(c, key, 0, 0x1.fffffffffffffp63, "a count");

		*count = value ? json_object_get_uint64(value) : UNKNOWN;
	} else {
		put(c, key, *count == UNKNOWN ? NULL : json_object_new_uint64(*count));
	}
}

/* For a count that has no unknown: null is read as 0. */
static void codec_some_count(struct codec *c, const char *key, uint64_t *count)
{
	codec_count(c, key, count);
	if (c->in && *count == UNKNOWN)
		*count = 0;
}

void codec_integer(struct codec *c, const char *key, int64_t *number, int64_t most)
{
	if (c->in) {
		json *value = get_number(c, key, 0, (double)most,
					 most == CPU_LIMIT - 1 ? "below the limit of 8,192 CPUs"
							       : "a whole number in range");

		*number = value ? json_object_get_int64(value) : NONE;
	} else {
		put(c, key, *number == NONE ? NULL : json_object_new_int64(*number));
	}
}

static void codec_int(struct codec *c, const char *key, int *number, int most)
{
	int64_t wide = *number;

	codec_integer(c, key, &wide, most);
	if (c->in)
		*number = (int)wide;
}

void codec_id(struct codec *c, const char *key, int *id)
{
	codec_int(c, key, id, INT_MAX);
}

void codec_cpu(struct codec *c, const char *key, int *cpu)
{
	codec_int(c, key, cpu, CPU_LIMIT - 1);
}

void codec_some_cpu(struct codec *c, const char *key, int *cpu)
{
	codec_cpu(c, key, cpu);
	codec_require(c, key, *cpu != NONE, "a CPU's number");
}

void codec_instant(struct codec *c, const char *key, int64_t *ns)
{
	if (c->in) {
		json *value = get_number(c, key, -(double)INSTANT_MAX, (double)INSTANT_MAX,
					 "nanoseconds");

		*ns = value ? json_object_get_int64(value) : NO_TIME;
	} else {
		put(c, key, *ns == NO_TIME ? NULL : json_object_new_int64(*ns));
	}
}

void codec_change(struct codec *c, const char *key, int64_t *change)
{
	if (c->in)
		*change = json_object_get_int64(get_number(c, key, -(double)INSTANT_MAX,
							   (double)INSTANT_MAX,
							   "a whole number in range"));
	else
		put(c, key, json_object_new_int64(*change));
}

void codec_date(struct codec *c, const char *key, int64_t *time)
{
	const char *what = "an RFC 3339 time";

	if (c->in) {
		json *value = get(c, key, json_type_string, what);

		codec_require(c, key,
			      !value || date_parse_rfc3339(json_object_get_string(value), time),
			      what);
	} else {
		put(c, key, json_object_new_string(date_rfc3339(*time).s));
	}
}

/* It is written from our own text, as json-c would give it 17 digits. */
void codec_real(struct codec *c, const char *key, double *number, int decimals)
{
	char text[64];

	if (c->in) {
		json *value = get_number(c, key, -1, REAL_MAX, "a number from 0 to 1e10");

		*number = value ? json_object_get_double(value) : NAN;
	} else {
		snprintf(text, sizeof(text), "%.*f", decimals, *number);
		put(c, key, isfinite(*number) ? json_object_new_double_s(*number, text) : NULL);
	}
}

void codec_bool(struct codec *c, const char *key, bool *value)
{
	if (c->in)
		*value = json_object_get_boolean(get(c, key, json_type_boolean, "true or false"));
	else
		put(c, key, json_object_new_boolean(*value));
}

/* json-c must be given valid UTF-8. */
json *codec_string(const char *text)
{
	char *valid = xcalloc(3 * strlen(text) + 1, 1);
	json *value = json_object_new_string(text_repair(valid, text));

	free(valid);
	return value;
}

static const char *get_text(struct codec *c, const char *key)
{
	json *value = get(c, key, json_type_string, "text");
	bool fits = json_object_get_string_len(value) <= CODEC_TEXT_MAX;

	codec_require(c, key, fits, "text of at most 16 kB");
	return fits ? json_object_get_string(value) : NULL;
}

void codec_text(struct codec *c, const char *key, const char **text)
{
	if (c->in)
		*text = arena_strdup(c->in->arena, get_text(c, key));
	else
		put(c, key, *text ? codec_string(*text) : NULL);
}

void codec_some_text(struct codec *c, const char *key, const char **text)
{
	codec_text(c, key, text);
	if (c->in && !*text)
		*text = "";
}

/* Each bad byte of it may have become the three of U+FFFD. */
void codec_long_text(struct codec *c, const char *key, const char **text)
{
	if (!c->in) {
		codec_text(c, key, text);
		return;
	}

	json *value = get(c, key, json_type_string, "text");

	codec_require(c, key, json_object_get_string_len(value) <= 3 * FUNCTION_NAME_MAX,
		      "text of at most 192 kB");
	*text = value && !c->in->failed ? arena_strdup(c->in->arena, json_object_get_string(value))
					: "";
}

/* U+FFFD stood for one bad byte, and becomes one again, so that a name of 15 bytes still fits. */
void codec_chars(struct codec *c, const char *key, char *out, size_t size)
{
	if (!c->in) {
		put(c, key, codec_string(out));
		return;
	}

	const char *text = get_text(c, key);

	for (size_t i = 0; text && *text && i < size - 1; i++) {
		bool replaced = !strncmp(text, "\xef\xbf\xbd", 3);

		out[i] = (char)(replaced ? '\xff' : *text);
		text += replaced ? 3 : 1;
	}
}

/* A name that a later release has added is read as NONE, except in a request. */
void codec_name(struct codec *c, const char *key, int *index, const char *const *names)
{
	if (!c->in) {
		put(c, key, *index == NONE ? NULL : json_object_new_string(names[*index]));
		return;
	}

	const char *text = get_text(c, key);

	*index = NONE;
	for (int i = 0; text && names[i]; i++)
		*index = strcmp(text, names[i]) ? *index : i;
	if (text && *index == NONE && c->in->strict)
		c->in->failed = !parse_choice(text, names, key ? key : "name", index, c->in->error);
}

/* Absent is all of them. */
void codec_mask(struct codec *c, const char *key, unsigned *mask, const char *const *names)
{
	size_t count = 0;
	bool absent = false;
	struct codec items = codec_array(c, key, &count, &absent);
	int index = NONE;

	for (int i = 0; names[i]; i++) {
		if (absent)
			*mask |= 1U << i;
		else if (!c->in && *mask & 1U << i)
			codec_name(&items, NULL, &i, names);
	}
	while (count--) {
		codec_name(&items, NULL, &index, names);
		*mask |= index == NONE ? 0 : 1U << index;
	}
}

void codec_counts(struct codec *c, const char *key, struct counts *counts)
{
	struct codec o = codec_object(c, key, &counts->known);

	for (int i = 0; o.node && i < CLASS_COUNT; i++)
		codec_some_count(&o, class_names[i], &counts->n[i]);
}

/* Within shares that are known, one that is absent is 0. */
static void codec_share(struct codec *c, const char *key, double *pct)
{
	codec_real(c, key, pct, 2);
	if (c->in && isnan(*pct))
		*pct = 0;
}

void codec_shares(struct codec *c, const char *key, struct shares *shares, bool with_unseen)
{
	struct codec o = codec_object(c, key, &shares->known);

	for (int i = 0; o.node && i < CLASS_COUNT; i++)
		codec_share(&o, class_names[i], &shares->pct[i]);
	if (o.node && with_unseen)
		codec_share(&o, "unseen", &shares->unseen);
}

void codec_amount(struct codec *c, const char *key, uint64_t *amount)
{
	codec_count(c, key, amount);
	if (c->in && *amount == UNKNOWN)
		*amount = 0;
	codec_require(c, key, *amount < UINT64_C(1) << 62, "below 2^62");
}

void codec_bucket(struct codec *c, const char *key, struct bucket *bucket)
{
	size_t count = 3;
	struct codec triple = codec_array(c, key, &count, &(bool){ false });

	codec_some_count(&triple, NULL, &bucket->low);
	codec_some_count(&triple, NULL, &bucket->high);
	codec_some_count(&triple, NULL, &bucket->count);
	codec_require(c, key, count >= 3 && bucket->low <= bucket->high && bucket->count,
		      "[low, high, count]");
}

/* An empty one has no maximum, which is written as null. */
void codec_hist(struct codec *c, const char *key, struct hist *hist)
{
	uint64_t none = UNKNOWN;
	OBJECT;

	FIELD(some_count, hist, count);
	FIELD(some_count, hist, sum);
	codec_some_count(&o, "max", WRITTEN_IF(hist->count) ? &hist->max : &none);
	FIELD(count, hist, p50);
	FIELD(count, hist, p99);
	FIELD_LIST(hist, buckets, codec_bucket);
	for (size_t i = 1; i < hist->buckets.n; i++)
		codec_require(&o, "buckets", hist->buckets.v[i - 1].high < hist->buckets.v[i].low,
			      "in rising order");
}

/* json-c lets the C1 controls through, and some terminals obey them. */
void codec_write(FILE *out, json *value)
{
	const char *text = json_object_to_json_string_ext(
		value, JSON_C_TO_STRING_PLAIN | JSON_C_TO_STRING_NOSLASHESCAPE);

	for (const char *lead; (lead = strchr(text, '\xc2')); text = lead + 2) {
		unsigned char code = (unsigned char)lead[1];

		fwrite(text, 1, (size_t)(lead - text) + (code < 0xa0 ? 0 : 2), out);
		if (code < 0xa0)
			fprintf(out, "\\u%04x", code);
	}
	fputs(text, out);
	json_object_put(value);
}

struct codec codec_begin_line(const char *type)
{
	struct codec o = { .node = json_object_new_object() };

	codec_text(&o, "type", &type);
	return o;
}

void codec_end_line(FILE *out, struct codec o)
{
	codec_write(out, o.node);
	fputc('\n', out);
}
