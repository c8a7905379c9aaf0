#include "feed/span_spec.h"

#include <ctype.h>
#include <stdio.h>

#include "base/parse.h"
#include "base/text.h"

/*
 * What follows `word` and `mark`, with spaces allowed around the mark; NULL if they are not there.
 */
static const char *after(const char *text, const char *word, char mark)
{
	if (strncasecmp(text, word, strlen(word)) != 0)
		return NULL;
	text = text_skip_space(text + strlen(word));
	return *text == mark ? text_skip_space(text + 1) : NULL;
}

/* Names go into paths under tracefs, so they may hold nothing but these. */
static bool take_name(char *out, const char *name)
{
	for (const char *at = name; *at; at++)
		if (!isalnum((unsigned char)*at) && !strchr("_:-.", *at))
			return false;
	if (*out || strchr(":-.", *name) || strlen(name) >= SPAN_NAME_SIZE)
		return false;
	text_copy(out, SPAN_NAME_SIZE, name);
	return true;
}

/* ENTRY[,EXIT][,key=FIELD], as far as the spec's kind has those. */
static bool take_names(struct span_spec *spec, const char *text)
{
	bool has_exit = spec->kind == SPAN_TRACEPOINTS || spec->kind == SPAN_USDT;
	char item[2 * SPAN_NAME_SIZE] = "";

	parse_item(&text, item, sizeof(item));

	bool ok = take_name(spec->entry, item);

	while (ok && parse_item(&text, item, sizeof(item))) {
		const char *key = after(item, "key", '=');

		ok = key ? spec->kind == SPAN_TRACEPOINTS && take_name(spec->key, key)
			 : has_exit && take_name(spec->exit, item);
	}
	return ok;
}

/* The path ends at the first colon, unless that is one of the two in a name of C++ or Rust. */
static bool take_path_and_names(struct span_spec *spec, const char *text, struct error *error)
{
	const char *colon = strchr(text, ':');
	size_t length = colon && colon[1] != ':' ? (size_t)(colon - text) + 1 : 0;
	char path[SPAN_PATH_SIZE] = "";

	if (length > sizeof(path) || strlen(text + length) >= SPAN_FUNCTION_SIZE)
		return fail_usage(error,
				  "a span's path has at most %d bytes, and its function %d; give a "
				  "link to the file, or the end of the name",
				  SPAN_PATH_SIZE - 1, SPAN_FUNCTION_SIZE - 1);
	memcpy(path, text, length ? length - 1 : 0);
	text_trim(spec->path, sizeof(spec->path), path);
	if (spec->kind == SPAN_USDT)
		return (length && take_names(spec, text + length)) ||
		       fail_usage(error,
				  "'usdt:%.60s' is no span; write usdt:PATH:ENTRY,EXIT, where each "
				  "probe is NAME or PROVIDER:NAME",
				  text);
	text_trim(spec->function, sizeof(spec->function), text + length);
	return (spec->function[0] && spec->function[0] != '/' &&
		strncmp(spec->function, "./", 2) != 0) ||
	       fail_usage(error, "'user:%.60s' names no function; write user:PATH:FUNCTION", text);
}

bool span_spec_parse(struct span_spec *spec, const char *text, struct error *error)
{
	const char *rest = text_skip_space(text);

	*spec = (struct span_spec){ SPAN_TRACEPOINTS, "", "", "" };
	for (int kind = SPAN_TRACEPOINTS + 1; kind < SPAN_KINDS && !spec->kind; kind++) {
		const char *own = after(rest, span_kind_names[kind], ':');

		if (own) {
			spec->kind = kind;
			rest = own;
		}
	}
	if (span_is_in_file(spec->kind))
		return take_path_and_names(spec, rest, error);
	return take_names(spec, rest) ||
	       fail_usage(error, "'%.60s' is no span; write " SPAN_FORMS, text);
}

bool span_spec_probes_file(const char *text)
{
	struct span_spec spec;

	return span_spec_parse(&spec, text, &(struct error){ "" }) && span_is_in_file(spec.kind);
}

const char *span_spec_bare(const char *tracepoint)
{
	const char *colon = strchr(tracepoint, ':');

	return colon ? colon + 1 : tracepoint;
}

const char *span_spec_find(const name_list *tracepoints, const char *name)
{
	list_each(known, tracepoints)
		if (!strcasecmp(strchr(name, ':') ? *known : span_spec_bare(*known), name))
			return *known;
	return NULL;
}

/* The kernel has no list of pairs, so they are guessed from the usual endings of their names. */
const char *span_spec_partner(const name_list *tracepoints, const char *entry)
{
	static const char *const starts[] = { "_enter", "_entry", "_begin", "_start" };
	static const char *const ends[] = { "_exit", "_end",	  "_done",   "_finish",
					    "_stop", "_complete", "_written" };
	const char *call = strstr(entry, "sys_enter_"), *suffix = strrchr(entry, '_'),
		   *partner = NULL;
	char name[2 * SPAN_NAME_SIZE];

	if (call) {
		snprintf(name, sizeof(name), "%.*ssys_exit_%s", (int)(call - entry), entry,
			 call + strlen("sys_enter_"));
		return span_spec_find(tracepoints, name);
	}
	for (size_t s = 0; suffix && s < COUNT_OF(starts); s++) {
		for (size_t e = 0; !partner && !strcmp(suffix, starts[s]) && e < COUNT_OF(ends);
		     e++) {
			snprintf(name, sizeof(name), "%.*s%s", (int)(suffix - entry), entry,
				 ends[e]);
			partner = span_spec_find(tracepoints, name);
		}
	}
	return partner;
}

static bool alike(char a, char b)
{
	return tolower((unsigned char)a) == tolower((unsigned char)b);
}

/* Edits from one to the other, where two letters in the wrong order are one. */
static int distance(const char *name, const char *wanted)
{
	int length = (int)strnlen(wanted, SPAN_NAME_SIZE - 1), rows[3][SPAN_NAME_SIZE] = { 0 },
	    n = 0;

	for (int i = 0; i <= length; i++)
		rows[0][i] = i;
	for (; name[n]; n++) {
		int *row = rows[(n + 1) % 3], *above = rows[n % 3], *earlier = rows[(n + 2) % 3];

		row[0] = n + 1;
		for (int i = 1; i <= length; i++) {
			row[i] = MIN(above[i - 1] + !alike(name[n], wanted[i - 1]),
				     MIN(above[i], row[i - 1]) + 1);
			if (n && i > 1 && alike(name[n], wanted[i - 2]) &&
			    alike(name[n - 1], wanted[i - 1]))
				row[i] = MIN(row[i], earlier[i - 2] + 1);
		}
	}
	return rows[n % 3][length];
}

/* Keeps the three nearest in order, by insertion. */
bool span_spec_suggest_by(const char *(*bare)(const char *), const name_list *names,
			  const char *wanted, struct error *error)
{
	struct {
		const char *name;
		int distance;
	} best[4] = { 0 }; /* the last is the newcomer's place */

	list_each(name, names) {
		int away = distance(bare(*name), bare(wanted)), place = 3;
		bool listed = false; /* static functions can share a name */

		for (int i = 0; i < 3; i++)
			listed |= best[i].name && !strcmp(best[i].name, *name);
		if (listed)
			continue;
		for (; place && (!best[place - 1].name || away < best[place - 1].distance); place--)
			best[place] = best[place - 1];
		best[place].name = *name;
		best[place].distance = away;
	}
	for (int i = 0; i < 3 && best[i].name; i++)
		text_append(error->text, sizeof(error->text), "%s %.150s",
			    i ? "," : "; the nearest are", best[i].name);
	return false;
}

bool span_spec_suggest(const name_list *names, const char *wanted, struct error *error)
{
	return span_spec_suggest_by(span_spec_bare, names, wanted, error);
}
