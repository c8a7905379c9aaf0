/* The file of a recording, and its successors. Any call here can block on the storage. */
#pragma once

#include <limits.h>
#include <stdint.h>

#include "base/memory.h"

struct record_file {
	bool overwrite;
	uint64_t size_max; /* of each file; 0 for no limit */

	bool open, terminal;
	int fd;
	char base[PATH_MAX], path[PATH_MAX + 16]; /* the first file, and the current one */
	unsigned part;
	uint64_t size, header_size;
	char *header; /* the line that each file begins with, or NULL */
};

/* Says early what record_file_open() would refuse, and changes nothing. */
bool record_file_check(const struct record_file *file, const char *path, struct error *error);
/* With no `path`, it makes up a new name in the current directory. With -, it is standard output.
 */
bool record_file_open(struct record_file *file, const char *path, struct error *error);
/* Whole lines, at once, so that kill -9 loses none. If this fails, the file has been closed. */
bool record_file_write(struct record_file *file, const char *lines, bool is_header,
		       struct error *error);
void record_file_close(struct record_file *file);
