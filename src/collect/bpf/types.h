/*
 * The few of the kernel's types that our BPF objects use, as a file of BTF. libbpf goes through all
 * the types that it is given once for each that it seeks, and the kernel has 150,000.
 */
#pragma once

#include <bpf/libbpf.h>

#include "base/map.h"
#include "base/memory.h"

struct types_file {
	LIST(struct named_type) named; /* the kernel's structures, enums and typedefs: a tenth */
	struct btf *copies;	       /* for all objects so far */
	struct map copy_ids;	       /* by the kernel's ids */
	int fd;
	char path[32];
	struct bpf_object_open_opts options; /* with which an object is to be opened */
};

/* If there can be no such file, the options leave libbpf to the kernel's, which is only slower. */
void types_open(struct types_file *file, const struct btf *kernel);
bool types_has_typedef(const struct types_file *file, const char *name);
/* Whether the object uses a type of the kernel's that no earlier one has. */
bool types_lack(const struct types_file *file, const struct bpf_object *object);
/* Adds the types that it lacks. Call between opening and loading it. Returns an errno. */
int types_fill(struct types_file *file, const struct btf *kernel, const struct bpf_object *object);
void types_close(struct types_file *file); /* takes a zeroed one too */
