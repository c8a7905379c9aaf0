/*
 * Our kinds of value to json-c and back. One function describes a structure for both directions, so
 * the two cannot drift apart. Unknown is null, and what is absent is read as unknown.
 */
#pragma once

#include <json-c/json.h>
#include <stdio.h>

#include "feed/message.h"

#define CODEC_LIST_MAX 65536
#define CODEC_TEXT_MAX 16384 /* a path of 4,096 bytes, each replaced by U+FFFD, still fits */

typedef struct json_object json;

struct decoding {
	struct arena *arena;
	struct error *error;
	bool strict; /* a name that we do not know is a fault */
	bool failed;
};

/* An object, whose values go by key, or an array, whose values come in turn. */
struct codec {
	struct decoding *in; /* NULL while writing, which changes no value */
	json *node;	     /* NULL if it is null or absent */
	const char *name;
	size_t next;
};

/* `known` is NULL for one that is always written. */
struct codec codec_object(struct codec *c, const char *key, bool *known);
struct codec codec_array(struct codec *c, const char *key, size_t *count, bool *unknown);
/* Fails the reading unless it holds. */
void codec_require(struct codec *c, const char *key, bool holds, const char *what);

/* A `key` must outlive the object. */
void codec_count(struct codec *c, const char *key, uint64_t *count);
void codec_amount(struct codec *c, const char *key, uint64_t *amount); /* absent is 0 */
void codec_integer(struct codec *c, const char *key, int64_t *value, int64_t most); /* or NONE */
void codec_id(struct codec *c, const char *key, int *id);
void codec_cpu(struct codec *c, const char *key, int *cpu); /* or NONE */
void codec_some_cpu(struct codec *c, const char *key, int *cpu);
void codec_instant(struct codec *c, const char *key, int64_t *ns);
void codec_change(struct codec *c, const char *key, int64_t *change); /* signed; absent is 0 */
void codec_date(struct codec *c, const char *key, int64_t *time);
void codec_real(struct codec *c, const char *key, double *value, int decimals);
void codec_bool(struct codec *c, const char *key, bool *value);
void codec_text(struct codec *c, const char *key, const char **text);
void codec_some_text(struct codec *c, const char *key, const char **text); /* never read as NULL */
void codec_long_text(struct codec *c, const char *key, const char **text); /* a function's name */
void codec_chars(struct codec *c, const char *key, char *text, size_t size);
void codec_name(struct codec *c, const char *key, int *index, const char *const *names);
void codec_mask(struct codec *c, const char *key, unsigned *mask, const char *const *names);
void codec_counts(struct codec *c, const char *key, struct counts *counts);
void codec_shares(struct codec *c, const char *key, struct shares *shares, bool with_unseen);
void codec_bucket(struct codec *c, const char *key, struct bucket *bucket);
void codec_hist(struct codec *c, const char *key, struct hist *hist);

json *codec_string(const char *text);
void codec_write(FILE *out, json *value); /* and frees it */
/* The object of one line: begin it, describe its fields, and end it. */
struct codec codec_begin_line(const char *type);
void codec_end_line(FILE *out, struct codec o);

/* A LIST, each item of which is described by `visit(codec, NULL, item)`. */
#define CODEC_LIST(c, key, list, visit)                                                           \
	do {                                                                                      \
		struct codec items = codec_array(c, key, &(list)->n, &(list)->unknown);           \
		if (items.in && ((list)->room = (list)->n))                                       \
			(list)->v = arena_alloc(items.in->arena, (list)->n * sizeof(*(list)->v)); \
		list_each(item, list)                                                             \
			visit(&items, NULL, item);                                                \
	} while (0)

/* Shorthand for the field of that name in the object `o`. */
#define OBJECT struct codec o = codec_object(c, key, NULL)
#define FIELD(kind, from, field, ...) codec_##kind(&o, #field, &(from)->field, ##__VA_ARGS__)
#define FIELD_LIST(from, field, visit) CODEC_LIST(&o, #field, &(from)->field, visit)
#define FIELD_CHARS(from, field) codec_chars(&o, #field, (from)->field, sizeof((from)->field))
/* For a field that may be left out. It is always looked for when reading. */
#define WRITTEN_IF(condition) (o.in || (condition))
