/* From the path of a user: or usdt: span, as it was typed, to the file. This can block. */
#pragma once

#include "collect/symbols/finder.h"
#include "feed/setup.h"

/*
 * A name with no slash is sought in the process `pid`, if that is above 0; then in those of -p, and
 * then where the shell and the dynamic linker would look. `name` gets a path that leads to the
 * file from any folder. Close `found` also if this fails.
 */
bool user_files_open(struct found_file *found, char name[SPAN_PATH_SIZE], const char *typed,
		     int pid, const struct setup *setup, struct error *error);
