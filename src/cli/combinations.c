#include "cli/combinations.h"

static bool is_dash(const char *path)
{
	return path && !strcmp(path, "-");
}

static bool goes_with_diff(int key)
{
	static const int keys[] = { OPT_DIFF,	   'b',		 'J',		OPT_THEME,
				    OPT_ASCII,	   OPT_NO_COLOR, OPT_NO_MOUSE,	OPT_CONFIG,
				    OPT_NO_CONFIG, OPT_REPORT,	 OPT_OVERWRITE, 'q' };

	for (size_t i = 0; i < COUNT_OF(keys); i++)
		if (keys[i] == key)
			return true;
	return false;
}

/* The combinations that make no sense, each with what to do about it. */
bool combinations_check(const struct options *o, struct error *error)
{
	bool exports = o->folded || o->pprof || o->report;
	bool piped = is_dash(o->folded) || is_dash(o->pprof);
	const struct task_filter *filter = &o->presentation.listing.filter;
	const struct {
		bool wrong;
		const char *why;
	} rules[] = {
		{ o->summary_path && !o->command,
		  "--summary needs a command: sampletop --summary FILE -- COMMAND" },
		{ o->run_as && !o->command,
		  "--run-as needs a command: sampletop --run-as USER -- COMMAND" },
		{ filter->children && o->command,
		  "a command's descendants are followed in any case; leave out --children" },
		{ filter->children && !filter->pids.n,
		  "--children needs a process to start from; add -p PID" },
		{ o->command && o->live.frames,
		  "-n would end before the command does; leave it out" },
		{ o->command && (o->replay || o->ssh.host || o->serve || o->check),
		  "a command is measured here and now; leave out --replay, --ssh, --serve and "
		  "--check" },
		{ o->serve && (o->ssh.host || (o->check && !o->restricted) || o->quiet),
		  "--serve measures this machine for another; leave out --ssh, --check and -q" },
		{ o->quiet && !o->record && !o->prometheus && !exports && !o->triggers.armed,
		  "-q would leave nothing; add --record or --prometheus, --folded or --pprof, "
		  "--report or --trigger" },
		{ o->triggers.armed && (o->serve || o->check),
		  "triggers are watched on the side that shows the frames; leave out --serve and "
		  "--check" },
		{ o->replay && o->triggers.armed && !o->triggers.conditions.n,
		  "a recording is searched for a condition; add --trigger CONDITION" },
		{ o->diff && !o->sides[1], "--diff needs two recordings: sampletop --diff A B" },
		{ o->overwrite && !o->record && !exports,
		  "--overwrite is for --record FILE, --report, --folded or --pprof; add that" },
		{ piped && !o->quiet && !o->command,
		  "the stacks would be mixed with the other output; add -q, or name a file" },
		{ exports && o->check,
		  "--check measures nothing; leave out --report, --folded and --pprof" },
		{ is_dash(o->report) && !o->quiet && !o->command,
		  "the page would be mixed with the other output; add -q, or name a file" },
		{ o->report && o->serve,
		  "the report is written on the side that shows the frames; leave out --serve" },
		{ is_dash(o->record), "--record needs a file; -J writes to standard output" },
		{ !o->ssh.host && (o->typed[OPT_SSH_COMMAND] || o->typed[OPT_SSH_PATH] ||
				   o->typed[OPT_SSH_SUDO]),
		  "the --ssh-* options need a machine; add --ssh HOST" },
	};

	for (size_t i = 0; i < COUNT_OF(rules); i++)
		if (rules[i].wrong)
			return fail_usage(error, "%s", rules[i].why);
	for (const struct flag *flag = flags_all(); o->replay && flag->name; flag++)
		if (o->typed[flag->key] && flag->traits & FLAG_MEASURES)
			return fail_usage(
				error,
				"--%s is for measuring, which a replay does not do; leave it out",
				flag->name);
	for (const struct flag *flag = flags_all(); o->diff && flag->name; flag++)
		if (o->typed[flag->key] && !goes_with_diff(flag->key))
			return fail_usage(error, "--%s does not go with --diff; leave it out",
					  flag->name);
	return !o->ssh.host || ssh_check_host(o->ssh.host, error);
}
