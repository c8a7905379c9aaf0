/* Themes and the config, as people really save them. */
#pragma once

#include <limits.h>

#include "base/error.h"

#define INI_FILE_MAX 65536
#define INI_LINE_MAX 500 /* bytes, without its comment */

/* Section and name are in lower case, with dashes for underscores. The value has no quotes. */
typedef bool ini_file_handler(void *context, const char *section, const char *name,
			      const char *value, struct error *error);

/* `text` has INI_FILE_MAX bytes. Under sudo it reads as the user. On failure, errno is set too. */
bool ini_file_read(const char *path, char *text, struct error *error);
/* A fault starts with `path` and the line. `format = N` is checked here. */
bool ini_file_parse(const char *path, const char *text, ini_file_handler *handler, void *context,
		    struct error *error);
/* The comment of one line that has no newline, with the blanks before it, or else "". */
const char *ini_file_comment(const char *line);
/* The user's own sampletop/NAME, in the XDG place. False if there is no home. */
bool ini_file_place(const char *name, char path[PATH_MAX]);
