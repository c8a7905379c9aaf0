/* The names of the files and sockets that threads have waited on, by their ids. */
#pragma once

#include "collect/bpf/kernel.h"

#include "bpf/common/open_files.h"

struct file_names {
	__u64 *tags; /* these two are the programs' own memory */
	struct open_file *files;
	struct map by_id;
	struct arena arena;
};

/* Learns the new ones, and makes room for more. What the next has returned may then go. */
void file_names_refresh(struct file_names *names);
void file_names_learn(struct file_names *names); /* the same, but it forgets nothing */
const char *file_names_find(const struct file_names *names, uint64_t id); /* or NULL */
/* NULL unless it is a socket that is connected. */
const struct endpoints *file_names_connection(const struct file_names *names, uint64_t id);
void file_names_free(struct file_names *names);
/* A path, "tcp 10.0.0.1:4000 > 10.0.0.2:5432", or as /proc has it: "pipe:[8831]". */
const char *file_names_describe(const struct open_file *file, struct arena *arena);
/* As the process has it. One that is too long begins with "...". */
const char *file_names_path(const struct path_names *names, struct arena *arena);

enum { END_LOCAL, END_REMOTE };

/* "10.0.0.1:4000" or "[::1]:80" */
struct address {
	char s[56];
};

struct address address_of_end(const struct endpoints *ends, int end);
