/*
 * A BPF object that is loaded only while something needs it. Its hooks, its mapped memory and its
 * share of the losses and of the detaching at the end are dealt with here.
 */
#pragma once

#include "collect/bpf/kernel.h"

struct object {
	struct kernel *kernel;
	struct bpf_object *bpf;
	struct bpf_object_skeleton *skeleton;
	void *generated; /* the struct of its skeleton's header */
	struct loader loader;
};

/* One of its maps: how many entries, or 0 to leave that, and where to put its memory's address. */
struct object_map {
	struct bpf_map *map;
	uint32_t entries;
	void *memory; /* the address of a pointer, or NULL */
};

/* Where a program is attached. With no program, the object only needs the kernel to have it. */
struct object_hook {
	const char *tracepoint, *program;
	bool optional;
	bool fallback; /* it is needed only if the hook before it is absent */
};

/* A list of them for object_load(). Both kinds of list end with a zeroed row. */
#define OBJECT_MAPS(...) ((const struct object_map[]){ __VA_ARGS__, { 0 } })

/* Opens NAME.skel.h with the constants and maps that all share. NULL, with errno, if it cannot. */
#define OBJECT_OPEN(object, kernel, NAME)                                            \
	({                                                                           \
		struct NAME##_bpf *opened_ =                                         \
			NAME##_bpf__open_opts(&(kernel)->loader.types.options);      \
		if (opened_) {                                                       \
			opened_->rodata->constants = (kernel)->constants;            \
			(object) = object_adopt(kernel, opened_, opened_->skeleton); \
		}                                                                    \
		opened_;                                                             \
	})

struct object *object_adopt(struct kernel *kernel, void *generated,
			    struct bpf_object_skeleton *skeleton);
/* Leaves out every program but those of the hooks. */
void object_keep_only(const struct object *object, const struct object_hook *hooks);
/* These two return an errno. It must be closed also after a failure. */
int object_load(struct object *object, const struct object_map *maps);
/* In the order of `hooks`; with NULL, each program goes to the hook that its section names. */
int object_attach(struct object *object, const struct object_hook *hooks);
void object_close(struct object *object); /* takes NULL too */

/* Of all that are open: the last to be opened goes first. */
void objects_detach(const struct kernel *kernel);
/* Runs that the kernel has skipped, of all that have ever been open. */
uint64_t objects_recursion_misses(const struct kernel *kernel);
