/* What the user may type for a span, and how to find the names in it. */
#pragma once

#include "model/spans.h"

#define SPANS_MAX 16
#define SPAN_NAME_SIZE 128

struct span_spec {
	int kind;
	char entry[SPAN_NAME_SIZE], exit[SPAN_NAME_SIZE]; /* `exit` may be empty */
	char key[SPAN_NAME_SIZE];			  /* empty for none */
};

/* ENTRY[,EXIT][,key=FIELD], syscall:NAME, func:NAME or count:TRACEPOINT. */
bool span_spec_parse(struct span_spec *spec, const char *text, struct error *error);

/* `tracepoints` are "group:name". A name is found with or without its group, in any case. */
const char *span_spec_find(const name_list *tracepoints, const char *name);
const char *span_spec_partner(const name_list *tracepoints, const char *entry);
const char *span_spec_bare(const char *tracepoint); /* without its group */
/* Appends "; the nearest are a, b, c" to the error. Returns false. */
bool span_spec_suggest(const name_list *names, const char *wanted, struct error *error);
