/* The finding of the samples: the CPU with the worst verdict. */
#pragma once

#include "stats/findings/finding.h"

/* Its evidence is that `struct cpu`. */
finder samples_find;
/* In percent of the CPU's time: what /proc/stat gives to another class, or what nobody has seen. */
double samples_in_doubt(const struct cpu *cpu);
