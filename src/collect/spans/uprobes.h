/* Sets uprobes in a file, and finds out what one costs. */
#pragma once

#include <bpf/libbpf.h>

#include "model/values.h"

struct uprobe_request {
	int program, file; /* descriptors */
	int pid;	   /* 0 for every process, also those that start later */
	size_t count;
	const uint64_t *offsets, *semaphores; /* a probe's cookie is its place among these */
};

/* Call it on the program before that is loaded. */
void uprobes_prepare(struct bpf_program *program);
/* Adds to `links`, also if it fails half way. Returns an errno. */
int uprobes_set(int_list *links, const struct uprobe_request *request);
void uprobes_remove(int_list *links);
bool uprobes_exist(void); /* in this kernel */
/*
 * What a hit costs in nanoseconds: of an instruction that is emulated, and of one that is stepped.
 * It probes our own code, with a program that must do nothing as yet. Returns an errno.
 */
int uprobes_measure(int program, uint32_t trap_ns[2]);
