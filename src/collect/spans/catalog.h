/* What this kernel offers to time: tracepoints and their fields, system calls and functions. */
#pragma once

#include "base/text.h"
#include "feed/span_spec.h"

struct catalog {
	int tracefs; /* -1 if it cannot be read */
	name_list tracepoints;
	struct arena arena;
};

struct syscall_name {
	const char *name;
	long number;
};

/* Made from the C library's headers at build time. It ends with a NULL name. */
extern const struct syscall_name syscall_names[];

/* Reads it anew each time, since modules come and go. */
void catalog_open(struct catalog *catalog, int tracefs);
void catalog_close(struct catalog *catalog);

/* "group:name", or NULL with the nearest names, or the module to load, in `error`. */
const char *catalog_tracepoint(struct catalog *catalog, const char *name, struct error *error);
long catalog_tracepoint_id(const struct catalog *catalog, const char *tracepoint);
/* A numeric field. If there is none, `choices` gets the names of those that there are. */
bool catalog_field(const struct catalog *catalog, const char *tracepoint, const char *field,
		   unsigned *offset, unsigned *size, bool *is_signed, struct sentence *choices);
long catalog_syscall(struct catalog *catalog, const char *name, struct error *error);  /* or -1 */
bool catalog_function(struct catalog *catalog, const char *name, struct error *error); /* exists */
