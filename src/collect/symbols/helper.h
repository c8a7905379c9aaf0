/* Our side of one symbolizer: it is started when it is needed, and ended if it fails. These block.
 */
#pragma once

#include <sys/types.h>

#include "collect/sites/site_plan.h"
#include "collect/symbols/finder.h"

/* With a pid of 0, none is running. */
struct helper {
	int quit_fd; /* ends any wait when it is readable */
	pid_t pid;
	int socket;
	uint64_t counted_ns; /* of its CPU time */
	uint64_t spent_ns;   /* by all that have run, since the caller last took this */
};

/* The answer is safe to use. */
bool helper_identify(struct helper *helper, int fd, struct job_answer *answer);
/* `others` are debug files, or with JOB_PERF_MAP further maps. */
bool helper_symbol_table(struct helper *helper, uint32_t job, int fd, const int *others,
			 size_t count, struct symbol_table *symbol_table);
/* From then on this helper is for that file's lines alone. */
bool helper_open_lines(struct helper *helper, int fd, const int *debug_fds, size_t debug_count);
/* Returns what locations_read() takes, which the caller frees; NULL after a failure. */
char *helper_lines(struct helper *helper, const struct found_file *found, const struct job *job,
		   size_t *size);
/* The plan is safe to use. `job` is for sites. */
bool helper_sites(struct helper *helper, const struct found_file *found, const struct job *job,
		  const int *debug_fds, size_t debug_count, struct site_plan *plan);
/* For `distance`, see variables_name(). The name is empty if there is none. */
void helper_variable(struct helper *helper, const struct found_file *found, uint64_t distance,
		     char name[VARIABLE_NAME_SIZE]);
/* In nanoseconds, of all that we have started. Any thread may ask, and it does not block. */
uint64_t helpers_cpu_time(void);
size_t helper_resident_bytes(const struct helper *helper);
void helper_stop(struct helper *helper);
