/* Reads recordings for a diff. */
#pragma once

#include "stats/diff/diff.h"

/*
 * `paths` are joined by commas. Damage is told on stderr. The list is the caller's, also after a
 * failure.
 */
bool profiles_read(profile_list *profiles, const char *paths, struct arena *arena,
		   struct error *error);
bool profiles_read_one(struct profile *profile, int fd, void (*tell)(const char *note),
		       struct error *error);
void profiles_free(profile_list *profiles);
