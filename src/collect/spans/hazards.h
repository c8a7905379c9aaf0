/* The hooks on which any BPF program at all can hang the kernel, however little it does. */
#pragma once

#include "collect/bpf/kernel.h"

/* Finds out which of them this kernel has, while its BTF is at hand. */
void hazards_check(struct kernel *kernel);
/* False, with the reason, for one that must not be attached to. */
bool hazards_allow_tracepoint(const struct kernel *kernel, const char *name, struct error *error);
bool hazards_allow_function(const struct kernel *kernel, const char *name, struct error *error);
