#include "cli/options.h"

#include <assert.h>
#include <getopt.h>

#include "base/cpuset.h"
#include "base/parse.h"
#include "cli/config.h"
#include "cli/settle.h"
#include "model/names.h"
#include "report/sheet.h"
#include "report/tasks/columns.h"
#include "ui/ui.h"

#define PIDS_MAX 1024

static bool parse_pids(struct options *options, const char *list, struct error *error)
{
	int_list *pids = &options->presentation.listing.filter.pids;
	char item[32];
	long pid;

	do {
		parse_item(&list, item, sizeof(item));
		if (!parse_integer(item, 1, INT_MAX, &pid, error))
			return false;
		if (pids->n == PIDS_MAX)
			return fail_usage(error, "more than %d pids; try --user or --cgroup",
					  PIDS_MAX);
		*list_add(&options->arena, pids) = (int)pid;
	} while (list[strspn(list, ", \t\r\n")]);
	return true;
}

static bool take_span(struct options *options, const char *text, struct error *error)
{
	struct span_spec spec;

	*list_add(&options->arena, &options->live.spans) = text;
	if (options->live.spans.n > SPANS_MAX)
		return fail_usage(error, "there can be %d spans and counts at most; leave one out",
				  SPANS_MAX);
	if (options->restricted && span_spec_probes_file(text))
		return fail_usage(error, SPAN_IS_RESTRICTED);
	return span_spec_parse(&spec, text, error);
}

static bool take_condition(struct options *options, const char *text, struct error *error)
{
	condition_list *conditions = &options->triggers.conditions;

	if (conditions->n == CONDITIONS_MAX)
		return fail_usage(error, "there can be %d conditions at most; leave one out",
				  CONDITIONS_MAX);
	return condition_parse(list_add(&options->arena, conditions), text, error);
}

static bool take_side(struct options *options, const char *files, struct error *error)
{
	if (options->sides[1])
		return fail_usage(error, "--diff has two sides; join the recordings of each with "
					 "commas, as in --diff a1,a2 b1,b2");
	options->sides[options->sides[0] != NULL] = files;
	return true;
}

static bool take_cpus(const char **setting, const char *list, struct error *error)
{
	struct cpuset set;

	*setting = list;
	/* A number that is too high is left to the feed, which knows the CPUs to choose from. */
	if (list[strspn(list, "0123456789,- \t\r\n")])
		return cpuset_parse(&set, list, error);
	return *text_skip_space(list) ||
	       fail_usage(error, "the list is empty; write it like 0,2,7-42");
}

/* Where an option with no value is kept; NULL for any other option. */
static bool *switch_of(struct options *o, int key)
{
	struct listing *listing = &o->presentation.listing;
	bool *const switches[OPT_END] = {
		['b'] = &o->batch,
		['J'] = &o->json,
		['q'] = &o->quiet,
		['h'] = &o->help,
		['V'] = &o->version,
		[OPT_ALL] = &listing->all,
		[OPT_CHILDREN] = &listing->filter.children,
		[OPT_READONLY] = &o->presentation.readonly,
		['c'] = &listing->command_line,
		[OPT_HIDE_KTHREADS] = &listing->hide_kthreads,
		[OPT_REVERSE] = &listing->reverse,
		[OPT_LINES] = &o->presentation.detail.lines,
		[OPT_INTERPRETER] = &o->presentation.detail.plumbing,
		[OPT_FORCE] = &o->live.force,
		[OPT_WATCH_RINGS] = &o->live.watch_bpf_rings,
		[OPT_VERBOSE] = &o->live.verbose,
		[OPT_OVERWRITE] = &o->overwrite,
		[OPT_COMPRESS] = &o->triggers.snapshots.compress,
		[OPT_FAIL_ON_TRIGGER] = &o->fail_on_trigger,
		[OPT_SSH_SUDO] = &o->ssh.sudo,
		[OPT_ASCII] = &o->ascii,
		[OPT_NO_COLOR] = &o->presentation.no_color,
		[OPT_NO_MOUSE] = &o->presentation.no_mouse,
		[OPT_NO_CONFIG] = &o->no_config,
		[OPT_CHECK] = &o->check,
	};

	return switches[key];
}

/* Where an option whose value is plain text is kept. */
static const char **text_of(struct options *o, int key)
{
	const char **const texts[OPT_END] = {
		['u'] = &o->user,
		[OPT_CGROUP] = &o->cgroup,
		[OPT_RECORD] = &o->record,
		[OPT_FOLDED] = &o->folded,
		[OPT_PPROF] = &o->pprof,
		[OPT_REPORT] = &o->report,
		[OPT_REPLAY] = &o->replay,
		[OPT_PROMETHEUS] = &o->prometheus,
		[OPT_SNAPSHOTS] = &o->triggers.snapshots.folder,
		[OPT_ON_TRIGGER] = &o->triggers.command,
		[OPT_SUMMARY] = &o->summary_path,
		[OPT_CONFIG] = &o->config,
		[OPT_RUN_AS] = &o->run_as,
		[OPT_SSH] = &o->ssh.host,
		[OPT_SSH_COMMAND] = &o->ssh.command,
		[OPT_SSH_PATH] = &o->ssh.path,
		[OPT_THEME] = &o->presentation.theme,
	};

	return texts[key];
}

/* `value` is NULL for a bare switch. In the list of words, each second one is a yes. */
static bool take_switch(bool *setting, const char *value, struct error *error)
{
	static const char *const words[] = { "no",   "yes", "off", "on", "false",
					     "true", "0",   "1",   NULL };
	int index = 1;

	if (value && !parse_choice(value, words, "answer", &index, error))
		return false;
	*setting = index % 2;
	return true;
}

/* A no undoes only that grouping, since a saved config has it beside any other. */
static bool take_threads(int *grouping, const char *value, struct error *error)
{
	bool threads;

	if (!take_switch(&threads, value, error))
		return false;
	if (threads || *grouping == BY_THREAD)
		*grouping = threads ? BY_THREAD : BY_PROCESS;
	return true;
}

static bool take_number(int *setting, const char *text, int most, struct error *error)
{
	long number;

	if (!parse_integer(text, 1, most, &number, error))
		return false;
	*setting = (int)number;
	return true;
}

static bool take_setting(struct settings *settings, const struct setting *setting,
			 const char *value, struct error *error)
{
	if (setting->parse)
		return setting->parse(value, settings, error);
	if (setting->type == SETTING_CPUS)
		return take_cpus(setting_in(settings, setting->place), value, error);
	assert(setting->type == SETTING_SWITCH);
	return take_switch(setting_switch(settings, setting->place), value, error);
}

/* `value` must last as long as the options. */
static bool apply(struct options *options, int key, const char *value, struct error *error)
{
	struct setup *live = &options->live;
	struct listing *listing = &options->presentation.listing;
	int frames = 0;

	switch (key) {
	case 'S':
		live->source_named = true;
		return parse_choice(value, source_names, "source", &live->source.name, error);
	case 'F':
		return parse_rate(value, &live->source.hz, error);
	case OPT_FIRST_DELAY:
		return parse_delay(value, &live->first_delay, error);
	case OPT_SPAN:
		return take_span(options, value, error);
	case OPT_COUNT:
		return take_span(options, arena_printf(&options->arena, "count:%s", value), error);
	case OPT_COUNTER:
		for (char name[256]; parse_item(&value, name, sizeof(name));)
			*list_add(&options->arena, &live->counters) =
				arena_strdup(&options->arena, name);
		return true;
	case OPT_VIEW:
		return report_parse_view(value, &options->presentation.view, error);
	case 'p':
		return parse_pids(options, value, error);
	case 'H':
		return take_threads(&listing->grouping, value, error);
	case OPT_GROUP:
		return parse_choice(value, grouping_names, "grouping", &listing->grouping, error);
	case 'o':
		return column_parse(value, &listing->sort, error);
	case OPT_COLUMNS:
		return column_parse_list(value, listing, error);
	case OPT_KIND:
		return names_parse_kinds(value, &options->presentation.kinds, error);
	case OPT_RECORD_MAX:
		return parse_file_size(value, &options->record_max, error);
	case OPT_TRIGGER:
		return take_condition(options, value, error);
	case OPT_KEEP:
		return parse_period(value, &options->triggers.keep, error);
	case OPT_AFTER:
		return parse_period(value, &options->triggers.after, error);
	case OPT_HOLD_OFF:
		return parse_period(value, &options->triggers.hold_off, error);
	case OPT_SNAPSHOT_COUNT:
		return take_number(&options->triggers.snapshots.count_max, value, 1000000, error);
	case OPT_SNAPSHOT_SPACE:
		return parse_file_size(value, &options->triggers.snapshots.bytes_max, error);
	case OPT_DIFF:
		options->diff = true;
		return !value || take_side(options, value, error);
	case 'n':
		return take_number(&frames, value, INT_MAX, error) &&
		       (live->frames = (uint64_t)frames);
	case OPT_MAX_TASKS:
		return take_number(&live->max_tasks, value, 4 << 20, error);
	case OPT_SERVE:
		options->restricted = value && !strcasecmp(value, "restricted");
		return take_switch(&options->serve, options->restricted ? NULL : value, error);
	case OPT_RT:
		return take_number(&live->rt_priority, value, 99, error);
	default:
		break;
	}
	settings_each(setting)
		if (setting->option && !strcmp(setting->option, flag_by_key(key)->name))
			return take_setting(&live->settings, setting, value, error);
	if (switch_of(options, key))
		return take_switch(switch_of(options, key), value, error);
	*text_of(options, key) = value;
	return *value || fail_usage(error, "it is empty; give a %s", flag_by_key(key)->value);
}

/* Each value is checked, also one that the command line or a replay makes needless. */
static bool take_default(void *context, const struct flag *flag, const char *value,
			 struct error *error)
{
	struct options *options = context, *unused = xcalloc(1, sizeof(*unused));
	bool spans = flag->key == OPT_SPAN || flag->key == OPT_COUNT;
	bool groups = flag->key == 'H' || flag->key == OPT_GROUP;
	bool overridden = options->typed[flag->key] ||
			  (groups && (options->typed['H'] || options->typed[OPT_GROUP])) ||
			  (spans && (options->typed[OPT_SPAN] || options->typed[OPT_COUNT])) ||
			  (options->replay && flag->traits & FLAG_MEASURES) ||
			  (flag->key == 'J' && options->typed['b']);
	bool ok = apply(overridden ? unused : options, flag->key,
			arena_strdup(&options->arena, value), error) &&
		  (flag->key != OPT_THEME || overridden || ui_check_theme(value, error));

	options->configured[flag->key] = !overridden;
	arena_free(&unused->arena);
	free(unused);
	return ok;
}

/* For what getopt has refused, in our own words. */
static bool reject(int key, const char *word, struct error *error)
{
	if (key == ':')
		return fail_usage(error, "--%s needs a value; see --help",
				  flag_by_key(optopt)->name);
	if (optopt)
		return fail_usage(error, "there is no option -%c; see --help", optopt);
	return fail_usage(error, "the option %.40s is unknown or ambiguous; see --help", word);
}

/* getopt's tables are made from ours. The "+" stops it at the first word of a COMMAND. */
static bool read_command_line(struct options *options, int argc, char **argv, struct error *error)
{
	struct option longs[FLAGS_MAX] = { 0 }, *next = longs;
	char shorts[2 * FLAGS_MAX] = "+:";
	const char *last_value = NULL;
	struct error why;

	for (const struct flag *flag = flags_all(); flag->name; flag++) {
		*next++ = (struct option){ flag->name,
					   flag->value ? required_argument : optional_argument,
					   NULL, flag->key };
		if (flag->key < OPT_FORCE)
			text_append(shorts, sizeof(shorts), "%c%s", flag->key,
				    flag->value ? ":" : "");
	}
	for (int key; (key = getopt_long(argc, argv, shorts, longs, NULL)) != -1 ||
		      (options->diff && optind < argc);
	     last_value = optarg) {
		if (key == -1) {
			if (!take_side(options, argv[optind++], error))
				return false;
			continue;
		}
		if (key == ':' || key == '?')
			return reject(key, argv[optind - 1], error);
		if (options->restricted && !(flag_by_key(key)->traits & FLAG_HARMLESS))
			return fail_usage(error,
					  "--%s does not go with --serve=restricted; leave it out",
					  flag_by_key(key)->name);
		if (!apply(options, key, optarg, &why))
			return fail_usage(error, "--%s: %s", flag_by_key(key)->name, why.text);
		options->typed[key] = true;
		if (options->help || options->version)
			return true;
	}
	if (optind > 1 && !options->diff && !strcmp(argv[optind - 1], "--") &&
	    argv[optind - 1] != last_value) {
		options->command = argv + optind;
		return optind < argc || fail_usage(error, "a command must follow --");
	}
	return optind == argc || fail_usage(error,
					    "'%.40s' is no option; to run it as a command, put -- "
					    "before it, and to play it, --replay",
					    argv[optind]);
}

/* The command line is read first, since it may name the config, and wins over it. */
bool options_parse(struct options *options, int argc, char **argv, struct error *error)
{
	*options = (struct options){
		.live = { .source = { SOURCE_JITTER, DEFAULT_HZ, NAN },
			  .settings = { .delay = 1,
					.reasons = ALL_REASONS,
					.ring_size = 8 << 20 } },
		.presentation = { .listing = { .filter.uid = NONE,
					       .sort = column_place(COLUMN_CPU) },
				  .theme = "dark" },
		.triggers = { .keep = 30,
			      .after = 2,
			      .hold_off = 10,
			      .snapshots = { .folder = ".",
					     .count_max = 100,
					     .bytes_max = 1 << 30 } },
		.ssh = { .command = "ssh -T", .path = "sampletop" },
	};
	if (!read_command_line(options, argc, argv, error))
		return false;
	if (options->help || options->version)
		return true;
	/* The other end of --ssh is told everything. */
	return (options->no_config || options->serve ||
		config_load(options->config, options->config_read, take_default, options, error)) &&
	       options_settle(options, error);
}

/* What W has saved of the screen's groups and sleepers must not change what a script gets. */
void options_choose_output(struct options *options, bool screen)
{
	struct listing *listing = &options->presentation.listing, typed;

	if (!screen && !options->typed[OPT_GROUP] && listing->grouping != BY_THREAD)
		listing->grouping = BY_PROCESS;
	listing->all &= screen || options->typed[OPT_ALL];
	typed = *listing;
	if ((options->json || options->quiet) && !options->typed['o'])
		typed.sort = column_place(COLUMN_CPU);
	/* JSON has no total, so only a grouping asks it for the members that sleep. */
	options->live.settings.sleepers =
		(options->json || options->quiet) && typed.grouping <= BY_THREAD
			? listing_shown_sleepers(&typed)
			: listing_sleepers(&typed);
}
