/* Watches the messages of a run for its triggers, and sees to all that a firing brings about. */
#pragma once

#include "feed/triggers/episodes.h"
#include "io/triggers/reaction.h"
#include "io/triggers/snapshots.h"

struct trigger_setup {
	condition_list conditions;
	bool armed; /* also with no condition, for a firing by hand */
	double keep, after, hold_off;
	struct snapshot_setup snapshots;
	const char *command; /* NULL for none */
	bool on_screen;
	bool searches; /* a recording, which says nothing of what this machine can measure */
};

struct sentry {
	struct trigger_setup setup;
	const struct setup *measuring;
	struct queue *news;
	struct episodes episodes;
	struct window window;
	struct snapshots snapshots;
	struct reaction reaction;
	struct message *header;
	struct message *opener; /* the firing whose snapshot is open */
	double after_left;	/* of that, in seconds */
	bool by_hand;		/* the next frame fires */
	uint64_t fired, unsaved;
	bool told_blind[CONDITIONS_MAX], told_crowded;
	bool changed; /* since sentry_news() */
	uint64_t told_skipped;
};

/* NULL if the snapshots cannot be written. */
struct sentry *sentry_open(const struct trigger_setup *setup, const struct setup *measuring,
			   struct queue *news, struct error *error);
/* At a header: refuses the conditions that its machine cannot measure. */
bool sentry_check(const struct sentry *sentry, const struct header *header, struct error *error);
/* Takes every message. Returns the firing that follows it, or NULL. */
struct message *sentry_take(struct sentry *sentry, struct message *message);
struct message *sentry_news(struct sentry *sentry); /* a MSG_ARMED if that has changed, or NULL */
void sentry_arm(struct sentry *sentry, const char *condition); /* NULL takes them all away */
void sentry_fire(struct sentry *sentry);		       /* by hand, as the frame ends */
/* After a search: refuses a condition of which no frame could tell. */
bool sentry_check_search(const struct sentry *sentry, struct error *error);
void sentry_finish(struct sentry *sentry); /* then wait for the spool of its snapshots */
void sentry_close(struct sentry *sentry);  /* which leaves its last notes in `news` */
