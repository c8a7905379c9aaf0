/*
 * Makes a frame's waits: those that have ended are in the bank, and those that go on are counted
 * here. Only threads that have had an event, or that mattered in the last frame, are looked at.
 */
#pragma once

#include "collect/collection.h"
#include "collect/threads/activity.h"
#include "collect/waits/locks.h"
#include "collect/waits/quotas.h"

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
	struct file_names files;
	const struct sockets *sockets; /* for their peers, while a frame is being read; or NULL */
	struct locks locks;
	struct activity activity;
	struct map edges;     /* of deadlocks.h, as of the last look */
	struct places places; /* of the frame that is being read */
	struct following following;
	uint64_t *carried; /* a bit for each thread state that is to be looked at in any case */
	struct quota_mark *quotas;
	uint64_t unseen; /* by the programs, so far */
};

void account_open(struct account *account); /* once its programs are loaded */
void account_close(struct account *account);
/* Takes effect in the frame that is read next. */
void account_follow(struct account *account, const struct following *following);
void account_carry(struct account *account, uint32_t slot); /* has the next frame look at it */
/* Whether its ordinary waits are wanted too. The subject is the one that it was last told of. */
bool account_follows(const struct account *account, const struct thread_state *thread_state);
/* A wait with no times. Its texts last until the frame has been sent. */
struct wait account_name_wait(struct account *account, const struct wait_reason *reason);
/* The stacks get their weights too, unless `profiler` is NULL. */
void account_read(struct account *account, struct reading *reading, struct profiler *profiler);
