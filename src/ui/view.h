/* What a view gives the screen. Its state is private: other files know only the size of it. */
#pragma once

#include "feed/settings.h"
#include "ui/state.h"
#include "ui/widgets/key_bar.h"
#include "ui/widgets/scroll.h"

/* For the help: what a column or a mark means, and how it was measured. */
struct term {
	const char *name, *meaning;
};

/* For a function bar: the keys that play a recording. */
#define PLAYING_ACTIONS DO_PLAY, DO_STEP_BACK, DO_STEP, DO_GO

#define QUESTION_MAX 25

/* Any operation but `draw` and `act` may be NULL. */
struct view {
	const char *title;
	char key;	      /* that opens a tab; 0 if it has none */
	const char *question; /* that a tab answers, in up to QUESTION_MAX characters */
	size_t gathers;	      /* the SETTING() that turns on a tab's instrument; 0 for none */
	int stacks_of;	      /* the kind of stacks that S opens from it; 0 for the run's own */
	const struct binding *keys; /* its own */
	const enum action_id *bar;  /* for the function bar, the most useful first */
	const struct term *terms;   /* they end with no name */
	bool modal;		    /* the function bar has its actions alone */
	bool has_task_columns;	    /* which the help explains too */
	bool shows_events;	    /* it is drawn again as they come */
	size_t size;		    /* of its state, `self`, which starts zeroed */

	/* Sets whatever of its state is not to start as zero. */
	void (*open)(void *self);
	/*
	 * Sees each message from the feed, also while it is hidden, and before `ui` has taken it
	 * in. It must hold a message that it keeps.
	 */
	void (*take)(void *self, const struct ui *ui, struct message *message);
	/* Starts its totals again, at `z`. */
	void (*zero)(void *self);
	/*
	 * Frees all that it has from the feed: at a jump in a replay, for another machine, and at
	 * the end.
	 */
	void (*forget)(void *self);
	/*
	 * Called for every view each time that a tab is chosen, and for the one `in_sight` last.
	 * This is where it has the feed turn on what only it needs, and off again.
	 */
	void (*show)(void *self, struct ui *ui, bool in_sight);

	/* Draws ui->frame. What it allocates in ui->scratch lasts until the drawing is done. */
	void (*draw)(void *self, struct ui *ui, struct box box);
	/* Carries out a key's action. False leaves it to the keys that work in every view. */
	bool (*act)(void *self, struct ui *ui, enum action_id action);
	/* What an action is called on the function bar just now: NULL as usual, "" to leave it out.
	 */
	const char *(*label)(const void *self, const struct ui *ui, enum action_id action);
	/* Says what action a click within its last drawing is, or DO_NOTHING. */
	enum action_id (*click)(void *self, struct ui *ui, int y, int x);
	/* As it is left, for one whose cursor becomes ui->subject only then. */
	void (*leave)(void *self, struct ui *ui);
	/* Adds a few words on something that the user should come and look at. */
	void (*alert)(const void *self, struct line *alerts);
	/* How long its totals are, if they are not those of ui->frame. NaN if it has none. */
	double (*totals_seconds)(const void *self, const struct ui *ui);
};

extern const struct view *const views[ALL_VIEWS]; /* in instruments.c */
