/* What this kernel can give. A feature is on until an instrument turns it off, with the reason. */
#pragma once

#include "collect/bpf/kernel.h"

void features_set(struct kernel *kernel, int feature, int state, const char *why);
/* Turns it off if one of the programs is not attached, unless it is off for another reason. */
void features_require(struct kernel *kernel, int feature, struct bpf_program *const *programs,
		      const char *remedy);
/* Turns it off for want of that hook. */
void features_lack(struct kernel *kernel, int feature, const char *hook, const char *remedy);
