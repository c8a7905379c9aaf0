/*
 * Makes a frame's waits: those that have ended are in the bank, and those that go on are counted
 * here. Only threads that have had an event, or that mattered in the last frame, are looked at.
 */
#pragma once

#include "collect/collection.h"
#include "collect/waits/quotas.h"
#include "collect/waits/reasons.h"

/* Whose walls and ordinary waits are wanted, beyond the tasks that pass the filters. */
struct following {
	struct subject subject;
	int64_t uid;		       /* NONE for any */
	char name[64];		       /* part of it */
	const struct members *members; /* of the subject, if that is a group */
};

/* What lasts from one frame to the next. */
struct account {
	struct wait_programs programs;
	struct reasons reasons;
	struct following following;
	uint64_t *carried; /* a bit for each thread state that is to be looked at in any case */
	struct quota_mark *quotas;
	uint64_t unseen; /* by the programs, so far */
};

void account_open(struct account *account); /* once its programs are loaded */
void account_close(struct account *account);
/* Takes effect in the frame that is read next. */
void account_follow(struct account *account, const struct following *following);
/* The stacks get their weights too, unless `profiler` is NULL. */
void account_read(struct account *account, struct reading *reading, struct profiler *profiler);
