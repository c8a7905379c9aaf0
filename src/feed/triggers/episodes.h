/* Conditions from frame to frame: when an episode begins, and what only goes on with one. */
#pragma once

#include "feed/message.h"
#include "feed/triggers/gauge.h"

struct watched_condition {
	struct condition condition;
	double held;	    /* the seconds for which it has held without a break */
	double met_at;	    /* by the clock below; -INFINITY if it never was */
	bool met;	    /* it has held for as long as it must */
	bool waits;	    /* it is a fault of its own, which fires if it outlasts the hold-off */
	bool measured;	    /* ever */
	bool blind;	    /* the last whole frame could not tell */
	struct gauge gauge; /* of the last frame */
};

struct episodes {
	struct watched_condition conditions[CONDITIONS_MAX];
	size_t count;
	const struct task_filter *filter; /* the tasks that count; NULL for all */
	double hold_off;
	double clock, fired_at; /* in the seconds of the frames so far */
	uint64_t held_off;	/* times that a condition was met anew, and did not fire */
};

void episodes_init(struct episodes *episodes, double hold_off, const struct task_filter *filter);
void episodes_restart(struct episodes *episodes); /* forgets the frames, and keeps the conditions */
/* One that is there already is not added again. */
bool episodes_add(struct episodes *episodes, const struct condition *condition,
		  struct error *error);
/* Returns the condition that fires at this frame, or NULL. */
const struct watched_condition *episodes_take(struct episodes *episodes, const struct frame *frame);
const struct watched_condition *episodes_any_met(const struct episodes *episodes); /* or NULL */
/* The message of that firing, which has no snapshot yet. With no `fired`, it is one by hand. */
struct message *episodes_firing(const struct watched_condition *fired, const struct frame *frame);
