/* What passes between us and the symbolizer, over a socket that keeps messages apart. */
#pragma once

#include "collect/runtimes/python_file.h"
#include "feed/span_spec.h"

#define DEBUG_FILES_MAX 8
#define JOB_DESCRIPTORS_MAX (2 + DEBUG_FILES_MAX)
#define JOB_OFFSETS_MAX 256
#define VARIABLE_NAME_SIZE 256

/* The descriptors that come with each. An answer goes into an empty file. */
enum {
	JOB_IDENTIFY,		 /* the file */
	JOB_FUNCTIONS,		 /* the file, the answer, and any debug files */
	JOB_FUNCTIONS_AND_TABLE, /* likewise */
	JOB_PERF_MAP,		 /* a map, the answer, and any maps that count more than it */
	JOB_OPEN_LINES,		 /* the file, and any debug files. It keeps them */
	JOB_LINES,		 /* the answer */
	JOB_SITES,		 /* the file, the answer, and any debug files */
	JOB_SITES_AND_INLINING,	 /* likewise */
	JOB_VARIABLE,		 /* the file, and any debug files */
	JOB_BORROWED,		 /* the file that it has asked for, if it may have it */
};

struct job {
	uint32_t kind, count;
	union {
		uint64_t offsets[JOB_OFFSETS_MAX]; /* whose lines are wanted; or one, of a variable
						    */
		struct span_spec span;		   /* whose sites are */
	};
};

struct job_answer {
	char wanted[PATH_MAX]; /* a file that it needs to go on; empty if the job is done */
	uint32_t has_failed;
	struct elf_identity identity;
	struct python_identity python;
	char variable[VARIABLE_NAME_SIZE];
};

bool job_send(int socket, const struct job *job, const int *fds, size_t count);
/* Returns how many descriptors came with it; -1 once the socket has closed. */
int job_receive(int socket, struct job *job, int fds[JOB_DESCRIPTORS_MAX]);
