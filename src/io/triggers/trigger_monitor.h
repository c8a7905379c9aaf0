/* Watches the messages of a run for its triggers, and sees to all that a firing brings about. */
#pragma once

#include "feed/triggers/episodes.h"
#include "io/triggers/trigger_command.h"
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

struct trigger_monitor {
	struct trigger_setup setup;
	const struct setup *measuring;
	struct queue *news;
	struct episodes episodes;
	struct window window;
	struct snapshots snapshots;
	struct trigger_command trigger_command;
	struct message *header;
	struct message *opener; /* the firing whose snapshot is open */
	double after_left;	/* of that, in seconds */
	bool by_hand;		/* the next frame fires */
	uint64_t fired, unsaved;
	bool told_blind[CONDITIONS_MAX], told_crowded;
	bool changed; /* since trigger_monitor_news() */
	uint64_t told_skipped;
};

/* NULL if the snapshots cannot be written. */
struct trigger_monitor *trigger_monitor_open(const struct trigger_setup *setup,
					     const struct setup *measuring, struct queue *news,
					     struct error *error);
/* At a header: refuses the conditions that its machine cannot measure. */
bool trigger_monitor_check(const struct trigger_monitor *trigger_monitor,
			   const struct header *header, struct error *error);
/* Takes every message. Returns the firing that follows it, or NULL. */
struct message *trigger_monitor_take(struct trigger_monitor *trigger_monitor,
				     struct message *message);
struct message *trigger_monitor_news(
	struct trigger_monitor *trigger_monitor); /* a MSG_ARMED if that has changed, or NULL */
void trigger_monitor_arm(struct trigger_monitor *trigger_monitor,
			 const char *condition);		    /* NULL takes them all away */
void trigger_monitor_fire(struct trigger_monitor *trigger_monitor); /* by hand, as the frame ends */
/* After a search: refuses a condition of which no frame could tell. */
bool trigger_monitor_check_search(const struct trigger_monitor *trigger_monitor,
				  struct error *error);
void trigger_monitor_finish(
	struct trigger_monitor *trigger_monitor); /* then wait for the spool of its snapshots */
void trigger_monitor_close(
	struct trigger_monitor *trigger_monitor); /* which leaves its last notes in `news` */
