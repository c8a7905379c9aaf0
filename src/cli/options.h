/* The config and the command line, as what to do. */
#pragma once

#include <limits.h>

#include "base/login.h"
#include "cli/flags.h"
#include "io/ssh/ssh.h"
#include "io/triggers/trigger_monitor.h"
#include "report/presentation.h"

struct options {
	struct setup live;
	struct presentation presentation;
	bool help, version, check, serve;
	bool restricted; /* --serve=restricted */
	bool batch, json, quiet, ascii, overwrite, no_config;
	const char *record, *replay, *prometheus, *summary_path, *config;
	const char *folded, *pprof, *report;
	bool why; /* the findings are asked for, and not only gathered for a trigger or a report */
	const char *run_as;
	struct login login;	    /* of `run_as`, or of a config that says how to run ssh */
	char config_read[PATH_MAX]; /* where a config was looked for */
	uint64_t record_max;
	struct trigger_setup triggers;
	bool fail_on_trigger;
	bool diff;
	const char *sides[2];  /* of --diff, each a list of files */
	struct ssh_target ssh; /* with no host unless --ssh */
	char **command;	       /* NULL for none */

	const char *user, *cgroup; /* as typed: what they mean depends on the machine */
	bool typed[OPT_END];	   /* on the command line */
	bool configured[OPT_END];  /* by the config */
	struct arena arena;
};

bool options_parse(struct options *options, int argc, char **argv, struct error *error);
/* Settles what depends on whether the frames go to a screen. A COMMAND has no need of it. */
void options_choose_output(struct options *options, bool screen);
