/* What the user may type for a trigger, and what it takes to measure that. */
#pragma once

#include "feed/setup.h"

#define CONDITIONS_MAX 16
#define CONDITION_SIZE 200

/* What a condition is about. */
enum {
	WATCH_BUSY,
	WATCH_USER,
	WATCH_KERN,
	WATCH_IPI,
	WATCH_NOISE,
	WATCH_ISOLATED,
	WATCH_DROPS,
	WATCH_DISAGREE,
	WATCH_TASK,
	WATCH_SPAN,
	WATCH_WAIT,
	WATCH_DISK,
	WATCH_NET,
	WATCH_RETRANSMITS,
	WATCH_GROWTH,
	WATCH_OOM,
	WATCH_PRESSURE,
	WATCH_FINDING,
	WATCH_KINDS
};

struct condition {
	char text[CONDITION_SIZE]; /* as it was typed */
	int kind;
	int cpu;		   /* NONE for any */
	char name[CONDITION_SIZE]; /* of a task or a span */
	bool below;
	double limit; /* in percent, a second, bytes a second, CPUs or seconds, by its kind */
	double lasts; /* the seconds for which it must hold */
	int resource; /* of pressure; NONE for any */
	int finding;  /* its kind; likewise */
};

typedef LIST(struct condition) condition_list;

/* NAME[:WHICH][>VALUE or <VALUE][ for TIME] */
bool condition_parse(struct condition *condition, const char *text, struct error *error);
struct brief condition_value(const struct condition *condition, double value); /* with its unit */
bool condition_needs_only_cpus(const struct condition *condition); /* of a frame's lists */
bool condition_names_span(const struct condition *condition, const char *span);

/* The switch of the instrument that it needs, as SETTING() gives it; 0 for none. */
size_t condition_instrument(const struct condition *condition);
/* The span to add for it, as --span takes it; NULL if it needs none, or one of `spans` will do. */
const char *condition_span(const struct condition *condition, const name_list *spans,
			   struct arena *arena);
/* Refuses what that machine cannot measure with this source and these settings. */
bool condition_check(const struct condition *condition, const struct header *header,
		     struct source source, const struct settings *settings, struct error *error);
const char *condition_remedy(const struct condition *condition); /* for frames that cannot tell */
