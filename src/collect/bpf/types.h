/*
 * The few of the kernel's types that one BPF object uses, as a file of BTF. libbpf goes through all
 * the types that it is given once for each that it seeks, and the kernel has 150,000.
 */
#pragma once

#include <bpf/libbpf.h>

#include "base/memory.h"

struct types_file {
	const struct btf *kernel;
	LIST(struct named_type) named; /* its structures, enums and typedefs, which are a tenth */
	int fd;
	char path[32];
	struct bpf_object_open_opts options; /* with which the object is to be opened */
};

/* If there can be no such file, the options leave libbpf to the kernel's, which is only slower. */
void types_open(struct types_file *file, const struct btf *kernel);
bool types_has_typedef(const struct types_file *file, const char *name);
/* Call between opening the object and loading it. Returns an errno. */
int types_fill(const struct types_file *file, const struct bpf_object *object);
void types_close(struct types_file *file);
