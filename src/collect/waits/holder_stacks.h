/* Gives a frame's waits the stacks of their holders, and weighs the set `holder`. */
#pragma once

#include "collect/waits/account.h"

/* `holders` has a struct thread for the tid of each. `profiler` is NULL unless stacks are taken. */
void holder_stacks_read(struct account *account, const struct reading *reading,
			const struct map *holders, struct profiler *profiler);
