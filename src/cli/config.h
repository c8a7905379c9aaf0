/* The config file: defaults for the options, under their long names. */
#pragma once

#include <limits.h>

#include "cli/flags.h"
#include "report/presentation.h"

typedef bool config_handler(void *context, const struct flag *flag, const char *value,
			    struct error *error);

/* `path` is NULL for the XDG place, where there need be no file. `place` gets either. */
bool config_load(const char *path, char place[PATH_MAX], config_handler *handler, void *context,
		 struct error *error);
/* Sets what keys can change, and keeps every other line. The paths are as above. */
bool config_save(const char *path, const struct presentation *presentation, int source,
		 const struct settings *settings, char place[PATH_MAX], struct error *error);
