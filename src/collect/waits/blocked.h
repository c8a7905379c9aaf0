/*
 * Between frames: looks over the threads that are blocked, for deadlocks, and for those whose lock
 * or stack no hook has seen.
 */
#pragma once

#include "collect/waits/account.h"
#include "collect/waits/sleepers.h"

struct blocked_threads {
	struct sleepers sleepers;
	struct inquiries *inquiries;
	bool has_deadlock;
	bool is_unfinished; /* the last look has left some for the next */
};

void blocked_open(struct blocked_threads *blocked, const struct account *account);
void blocked_close(struct blocked_threads *blocked);
/* In both of these, `profiler` is NULL unless it has its unwind tables. */
void blocked_take_answers(struct blocked_threads *blocked, struct account *account,
			  struct profiler *profiler);
void blocked_look(struct blocked_threads *blocked, struct account *account,
		  struct profiler *profiler, const struct settings *settings);
void blocked_find_deadlocks(struct blocked_threads *blocked, struct account *account);
