/* From the programs' word for what took a CPU to the model's. */
#pragma once

#include "collect/noise/programs.h"

/* `pid` and `tid` are those of a task, as the programs have them. The name is in the arena. */
struct noise_cause names_of_source(struct kernel *kernel, const struct noise_source *noise_source,
				   int pid, int tid, struct arena *arena);
struct thread names_of_sufferer(const struct sufferer *sufferer);
