/* Where each version of CPython keeps what the stage in bpf/runtimes reads. */
#pragma once

#include <linux/types.h>
#include <stdbool.h>

#include "bpf/unwind/python.h"

/* From 3.13 an interpreter publishes its offsets, which can change within a minor version. */
struct python_field {
	__u16 value;
	__u16 published_at; /* in its _Py_DebugOffsets; 0 if `value` holds */
};

struct python_version {
	int minor;
	bool free_threaded;
	struct python_field fields[PY_FIELDS];
};

extern const struct python_version python_versions[]; /* the last is zeroed */
