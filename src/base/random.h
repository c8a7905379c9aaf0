/* Random numbers with their own state, for jitter and for tests. */
#pragma once

#include <stdlib.h>

/* Seeded and repeatable; not for secrets. */
struct random {
	unsigned short state[3];
};

static inline struct random random_seeded(unsigned long long seed)
{
	seed *= 0x9e3779b97f4a7c15ULL;
	return (struct random){ { (unsigned short)(seed >> 16), (unsigned short)(seed >> 32),
				  (unsigned short)(seed >> 48) } };
}

/* Uniform in [0, 1). */
static inline double random_unit(struct random *random)
{
	return erand48(random->state);
}
