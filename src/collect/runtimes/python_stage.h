/* Loads the unwinder's stage for Python. */
#pragma once

#include "collect/bpf/object.h"

#include "bpf/unwind/stacks.h"

/* A copy for one taker of an object, which lasts as long as its table of stages. Returns an errno.
 */
int python_stage_add(const struct object *owner, const struct bpf_program *taker,
		     const struct bpf_map *stages, const struct stack_limits *limits);
