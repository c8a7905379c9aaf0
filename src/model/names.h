/*
 * The names of enums, as options and JSON have them. A table of names is indexed by its enum and
 * ends with NULL. Each section of the frame has its own; those that belong to none are here.
 */
#pragma once

#include "model/frame.h"

extern const char *const event_names[], *const feature_names[], *const feature_state_names[];

/* A value that a later release wrote is read as NONE. */
static inline const char *name_in(const char *const *names, int index)
{
	return index == NONE ? "unknown" : names[index];
}

/* A comma-separated list to a bit mask. `respell`, unless NULL, turns other names into ours. */
bool names_parse_mask(const char *list, const char *const *names,
		      const char *(*respell)(const char *name), const char *what, unsigned *mask,
		      struct error *error);
bool names_parse_kinds(const char *list, unsigned *mask, struct error *error); /* of events */
char *names_of_mask(const char *const *names, unsigned mask, char *out, size_t size);
