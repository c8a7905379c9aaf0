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

bool span_spec_parse(struct span_spec *spec, const char *text, struct error *error)
{
	static const char *const prefixes[SPAN_KINDS] = {
		[SPAN_SYSCALL] = "syscall", [SPAN_FUNCTION] = "func", [SPAN_COUNT] = "count"
	};
	char item[2 * SPAN_NAME_SIZE];
	const char *rest = text, *name = item;

	*spec = (struct span_spec){ SPAN_TRACEPOINTS, "", "", "" };
	parse_item(&rest, item, sizeof(item));
	for (int kind = 0; kind < SPAN_KINDS; kind++) {
		const char *own = prefixes[kind] ? after(item, prefixes[kind], ':') : NULL;

		if (own) {
			spec->kind = kind;
			name = own;
		}
	}

	bool ok = take_name(spec->entry, name);

	while (ok && parse_item(&rest, item, sizeof(item))) {
		name = after(item, "key", '=');
		ok = spec->kind == SPAN_TRACEPOINTS &&
		     (name ? take_name(spec->key, name) : take_name(spec->exit, item));
	}
	return ok || fail_usage(error,
				"'%.60s' is no span; write ENTRY,EXIT[,key=FIELD], syscall:NAME "
				"or func:NAME",
				text);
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
bool span_spec_suggest(const name_list *names, const char *wanted, struct error *error)
{
	struct {
		const char *name;
		int distance;
	} best[4] = { 0 }; /* the last is the newcomer's place */

	list_each(name, names) {
		int away = distance(span_spec_bare(*name), span_spec_bare(wanted)), place = 3;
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
		text_append(error->text, sizeof(error->text), "%s %s",
			    i ? "," : "; the nearest are", best[i].name);
	return false;
}
