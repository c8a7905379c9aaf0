/* What the holders of locks did while others waited, from the threads' activity. */
#pragma once

#include "collect/threads/activity.h"
#include "collect/threads/places.h"

/* Gives a wait that has a holder the place where that mostly was, in the waiter's time given. */
void holders_find_place(const struct activity *activity, struct places *places, struct wait *wait,
			uint64_t from, uint64_t until);
/*
 * Weighs the stacks of holders by the holds of that bank, from `start` on. `threads` has a struct
 * thread for each tid.
 */
void holders_weigh_stacks(const struct activity *activity, unsigned bank, uint64_t start,
			  const struct map *threads, struct kept_stacks *kept);
