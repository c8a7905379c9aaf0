/* The one table of options, behind the command line, the config and --help. */
#pragma once

#include "feed/settings.h"

/* An option with a letter has that for its key. */
enum {
	OPT_FORCE = 256,
	OPT_BUDGET,
	OPT_CGROUP,
	OPT_VIEW,
	OPT_REVERSE,
	OPT_HIDE_KTHREADS,
	OPT_COLUMNS,
	OPT_GROUP,
	OPT_ALL,
	OPT_CHILDREN,
	OPT_READONLY,
	OPT_RUN_AS,
	OPT_FROM,
	OPT_TO,
	OPT_REASON,
	OPT_STREAM,
	OPT_KIND,
	OPT_RING_SIZE,
	OPT_WATCH_RINGS,
	OPT_SPAN,
	OPT_COUNTER,
	OPT_COUNT,
	OPT_STACKS_OF,
	OPT_FOLDED,
	OPT_PPROF,
	OPT_REPORT,
	OPT_LINES,
	OPT_INTERPRETER,
	OPT_RECORD,
	OPT_OVERWRITE,
	OPT_RECORD_MAX,
	OPT_REPLAY,
	OPT_COMPRESS,
	OPT_TRIGGER,
	OPT_KEEP,
	OPT_AFTER,
	OPT_HOLD_OFF,
	OPT_SNAPSHOTS,
	OPT_SNAPSHOT_COUNT,
	OPT_SNAPSHOT_SPACE,
	OPT_ON_TRIGGER,
	OPT_FAIL_ON_TRIGGER,
	OPT_DIFF,
	OPT_PROMETHEUS,
	OPT_SSH,
	OPT_SSH_COMMAND,
	OPT_SSH_PATH,
	OPT_SSH_SUDO,
	OPT_SERVE,
	OPT_FIRST_DELAY,
	OPT_THEME,
	OPT_ASCII,
	OPT_NO_COLOR,
	OPT_NO_MOUSE,
	OPT_CONFIG,
	OPT_NO_CONFIG,
	OPT_MAX_TASKS,
	OPT_RT,
	OPT_SUMMARY,
	OPT_CHECK,
	OPT_VERBOSE,
	OPT_SETTINGS, /* from here on, the instruments' switches by their rows in feed/settings.c */
	OPT_END = OPT_SETTINGS + SETTINGS_MAX
};

enum {
	FLAG_MEASURES = 1, /* it makes no sense in a replay */
	FLAG_ONCE = 2,	   /* for one run, so not for the config */
	FLAG_HARMLESS =
		4, /* it opens no file, runs nothing and lifts no guard: see --serve=restricted */
};

struct flag {
	int key;
	const char *name, *value; /* `value` is NULL for a switch */
	unsigned traits;
	const char *help;
};

#define FLAGS_MAX 96

const struct flag *flags_all(void); /* the last has no name */
const struct flag *flag_by_key(int key);
void flags_print_help(void);
