/* Our side of one symbolizer: it is started when it is needed, and ended if it fails. These block.
 */
#pragma once

#include <sys/types.h>

#include "collect/symbols/symbolizer.h"

/* With a pid of 0, none is running. */
struct helper {
	int quit_fd; /* ends any wait when it is readable */
	pid_t pid;
	int socket;
	uint64_t counted_ns; /* of its CPU time */
	uint64_t spent_ns;   /* by all that have run, since the caller last took this */
};

bool helper_identify(struct helper *helper, int fd, struct elf_identity *identity);
bool helper_symbol_table(struct helper *helper, int job, int fd, const int *debug_fds,
			 size_t debug_count, struct symbol_table *symbol_table);
void helper_stop(struct helper *helper);
