/* Loads and attaches BPF objects so that a missing hook costs only what needs it. */
#pragma once

#include <bpf/libbpf.h>
#include <stdint.h>

#include "base/memory.h"
#include "collect/bpf/types.h"

/* Some programs of a skeleton, as a list that ends with NULL. */
#define PROGRAMS(...) ((struct bpf_program *const[]){ __VA_ARGS__, NULL })

struct loader {
	struct btf *btf; /* the kernel's; only until loader_done() */
	struct types_file types;
	bool irq_work_loops; /* see hazards.c; the hooks that would make it count as absent */
	LIST(struct bpf_link *) links;
	LIST(int) programs; /* descriptors of those attached */
	LIST(struct mapped_array) mappings;
};

bool loader_init(struct loader *loader, bool verbose, struct error *error);
/* Whether a hook on that tracepoint would keep a CPU in irq_work for ever. */
bool loader_avoids(const struct loader *loader, const char *tracepoint);
bool loader_avoids_pair(const struct loader *loader, const char *tracepoint); /* or its end */
void loader_done(struct loader *loader); /* frees the BTF, which is megabytes */
void loader_detach(struct loader *loader);
void loader_free(struct loader *loader);

bool loader_hides(const char *hook); /* SAMPLETOP_HIDE_HOOKS names it */
/* Leaves out the programs whose hook this kernel lacks, or SAMPLETOP_HIDE_HOOKS names. */
void loader_drop_absent(const struct loader *loader, struct bpf_object *object);
void loader_drop(struct bpf_program *const *programs); /* so that they are not loaded */
void loader_drop_all(struct bpf_object *object);
/* The hook of the first that was left out or would not attach; NULL if all are in use. */
const char *loader_missing(struct bpf_program *const *programs);

/* Makes each map of `object` the map of that name in `owner`, where there is one. */
void loader_share_maps(struct bpf_object *object, struct bpf_object *owner);
/*
 * Loads one that was opened with the options of the loader's `types`. Returns an errno, which is
 * EMFILE if there would be too few descriptors to attach it too.
 */
int loader_load(struct loader *loader, struct bpf_object_skeleton *skeleton);
/* An array's memory, until loader_free(); NULL if it cannot be mapped. */
void *loader_map_memory(struct loader *loader, const struct bpf_map *map);
/* Runs a program that has no hook, here and now. False, with errno, if the kernel did not. */
bool loader_run(const struct bpf_program *program, uint64_t first, uint64_t second);
/* Keeps a link until loader_free(). False if it is NULL. */
bool loader_keep(struct loader *loader, const struct bpf_program *program, struct bpf_link *link);
/* Whether it is to be loaded, and attached to a hook that its section names. */
bool loader_would_attach(const struct bpf_program *program);
/* Attaches every tracing program. One that fails counts as missing from then on. */
void loader_attach(struct loader *loader, struct bpf_object *object);
/* The same, beginning with the programs whose names begin with `first`. */
void loader_attach_in_order(struct loader *loader, struct bpf_object *object, const char *first);
bool loader_attach_to(struct loader *loader, const struct bpf_program *program,
		      const char *tracepoint);
/* Runs of the attached programs that the kernel has skipped, ever. */
uint64_t loader_recursion_misses(const struct loader *loader);

typedef void record_visitor(void *context, const void *record);

/*
 * Runs an iterator that writes records of one size: over one process, or with 0 over all. Returns
 * how many there were.
 */
size_t loader_iterate(const struct bpf_program *program, int pid, size_t size,
		      record_visitor *visit, void *context);

bool loader_has_function(const struct loader *loader, const char *name);
bool loader_has_tracepoint(const struct loader *loader,
			   const char *name); /* and does not hide it */
bool loader_has_member(const struct loader *loader, const char *type, const char *member);
/* The name of the type of a member of a kernel struct; "" if there is no such member. */
const char *loader_member_type(const struct loader *loader, const char *type, const char *member);
