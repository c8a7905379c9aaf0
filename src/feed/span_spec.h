/* What the user may type for a span, and how to find the names in it. */
#pragma once

#include "model/spans/spans.h"

#define SPANS_MAX 16
#define SPAN_NAME_SIZE 128
#define SPAN_PATH_SIZE 768
#define SPAN_FUNCTION_SIZE 1024
#define SPAN_FORMS                                                                \
	"ENTRY,EXIT[,key=FIELD], syscall:NAME, func:NAME, user:PATH:FUNCTION or " \
	"usdt:PATH:ENTRY,EXIT"
#define SPAN_IS_RESTRICTED \
	"--serve=restricted sets no probe in a file; log in as root for user: and usdt: spans"

struct span_spec {
	int kind;
	char entry[SPAN_NAME_SIZE], exit[SPAN_NAME_SIZE]; /* `exit` may be empty */
	char key[SPAN_NAME_SIZE];			  /* empty for none */
	char path[SPAN_PATH_SIZE];	   /* empty for the program that is watched */
	char function[SPAN_FUNCTION_SIZE]; /* of user:, in place of `entry` */
};

/* One of SPAN_FORMS, or count:TRACEPOINT. */
bool span_spec_parse(struct span_spec *spec, const char *text, struct error *error);
/* Whether that text is a span that sets probes in a file. */
bool span_spec_probes_file(const char *text);

/* `tracepoints` are "group:name". A name is found with or without its group, in any case. */
const char *span_spec_find(const name_list *tracepoints, const char *name);
const char *span_spec_partner(const name_list *tracepoints, const char *entry);
const char *span_spec_bare(const char *tracepoint); /* without its group */
/* Appends "; the nearest are a, b, c" to the error. Returns false. */
bool span_spec_suggest(const name_list *names, const char *wanted, struct error *error);
/* The same, by the part of each name that `bare` gives. */
bool span_spec_suggest_by(const char *(*bare)(const char *), const name_list *names,
			  const char *wanted, struct error *error);
