/* The names and lines of Python's code objects, from the copies that the kernel has made. */
#pragma once

#include <linux/types.h>

#include "base/map.h"
#include "model/stacks/functions.h"

#include "bpf/common/slots.h"
#include "bpf/unwind/stacks.h"

/* Zeroed, it is empty. What is not copied again within a generation is forgotten. */
struct python_codes {
	struct {
		struct map by_key;
		struct arena arena;
	} young, old;
};

/* The copy comes from a process's memory, and is not trusted. */
void python_codes_take(struct python_codes *codes, const struct python_code_copy *copy);
/* Begins a generation if it is full, and returns whether it has. */
bool python_codes_age(struct python_codes *codes);
/* Of a frame as bpf/unwind/python.h has it. It is good until two generations have begun. */
struct function python_codes_function(const struct python_codes *codes, uint64_t frame);
void python_codes_free(struct python_codes *codes);
