#include "cli/settle.h"

#include <unistd.h>

#include "base/owner.h"
#include "cli/combinations.h"
#include "collect/cgroup.h"
#include "feed/settings.h"
#include "report/sheet.h"
#include "report/tasks/columns.h"
#include "ui/ui.h"

#define WHY_HZ 99

/* A user or a cgroup can be looked up only on this machine. For another, it stays as typed. */
static bool settle_filter(struct options *options, struct error *error)
{
	struct task_filter *filter = &options->presentation.listing.filter;
	bool local = options->presentation.origin == ORIGIN_LIVE;
	struct error why;

	if (options->user && !setup_filter_user(filter, options->user, local, &why))
		return fail_usage(error, "--user: %s", why.text);
	if (options->cgroup &&
	    !(filter->cgroup = local ? cgroup_resolve(options->cgroup, &options->arena, &why)
				     : filter_plain_cgroup(options->cgroup, &options->arena)))
		return fail_usage(error, "--cgroup: %s", why.text);
	options->live.filter = *filter;
	return true;
}

static bool is_given(const struct options *options, size_t setting)
{
	int key = OPT_SETTINGS + (int)(setting_at(setting) - settings_table);

	return options->typed[key] || options->configured[key];
}

/* A condition turns on the instrument that it needs. */
static void settle_triggers(struct options *options)
{
	struct trigger_setup *triggers = &options->triggers;
	struct setup *live = &options->live;
	const bool *typed = options->typed;

	triggers->armed = triggers->conditions.n || typed[OPT_KEEP] || typed[OPT_AFTER] ||
			  typed[OPT_SNAPSHOTS] || triggers->command || options->fail_on_trigger;
	triggers->searches = options->replay;
	triggers->snapshots.compress |=
		options->record && record_file_name_is_compressed(options->record);
	triggers->snapshots.as_owner = options->configured[OPT_SNAPSHOTS];
	if ((options->replay && !typed[OPT_SNAPSHOTS]) || options->restricted)
		triggers->snapshots.folder = NULL;
	list_each(condition, &triggers->conditions) {
		const char *span = condition_span(condition, &live->spans, &options->arena);

		if (condition_instrument(condition))
			*setting_switch(&live->settings, condition_instrument(condition)) = true;
		if (condition->kind == WATCH_SPAN && !is_given(options, SETTING(explain)))
			live->explains_if_able = true;
		if (span)
			*list_add(&options->arena, &live->spans) = span;
	}
}

/*
 * Most of what --why adds to a busy CPU is a stack for each sample, and to name the hottest
 * function takes few. Whoever asks for stacks wants them all, and a server has its rate from its
 * client.
 */
static void settle_rate(struct options *options)
{
	struct setup *live = &options->live;

	live->rate_named = options->typed['F'];
	if (options->why && !live->rate_named && !options->configured['F'] &&
	    !live->settings.stacks && !(live->settings.budget > 0) && !options->serve)
		live->source.hz = WHY_HZ;
}

/* Whoever can write a config could have root run anything, so ssh then runs as that user. */
static bool settle_ssh_user(struct options *options, struct error *error)
{
	struct stat config = { 0 };
	uid_t uid;
	gid_t gid;

	if (!options->ssh.host || geteuid() ||
	    !(options->configured[OPT_SSH_COMMAND] || options->configured[OPT_SSH_PATH]))
		return true;
	if (!owner_ids(&uid, &gid) && !stat(options->config_read, &config))
		uid = config.st_uid;
	options->ssh.login = uid ? &options->login : NULL;
	return !uid || login_find(&options->login, brief_id(uid).s, &options->arena, error);
}

bool options_settle(struct options *options, struct error *error)
{
	struct presentation *presentation = &options->presentation;
	struct setup *live = &options->live;

	presentation->origin = options->replay || options->diff ? ORIGIN_REPLAY
			       : options->ssh.host		? ORIGIN_SSH
								: ORIGIN_LIVE;
	options->why = live->settings.why || presentation->view == VIEW_WHY;
	live->settings.why |= options->report != NULL;
	if (options->why && !options->typed[OPT_VIEW])
		presentation->view = VIEW_WHY;
	else if (!options->typed[OPT_VIEW] &&
		 (options->typed[OPT_SPAN] || options->typed[OPT_COUNT]))
		presentation->view = VIEW_SPANS;
	settle_triggers(options);
	live->check = options->check;
	if (options->folded || options->pprof ||
	    (options->typed[OPT_STACKS_OF] && !options->typed['g']))
		live->settings.stacks = true;
	settle_rate(options);
	settings_mend(&live->settings);
	presentation->stacks_of = options->typed[OPT_STACKS_OF] ? live->settings.stacks_of : NONE;
	live->settings.waits |=
		live->settings.explain || live->settings.stack_kinds & STACKS_THAT_NEED_WAITS;
	/* A screen could be left before the recording's end, or play a part of it twice. */
	if ((options->replay || options->diff) &&
	    (options->folded || options->pprof || options->report) && !options->typed['b'] &&
	    !options->typed['J'])
		options->quiet = true;
	/* For the same reason, a search that is to leave files or a status has no screen. */
	if (options->replay && (options->fail_on_trigger || options->typed[OPT_SNAPSHOTS]))
		options->batch = true;
	if (reports[presentation->view]->needs)
		reports[presentation->view]->needs(&live->settings);
	columns_need(&presentation->listing, &live->settings);
	live->settings.cmdlines = presentation->listing.command_line;
	live->readonly = presentation->readonly || options->serve;
	live->settings.kinds = presentation->kinds ? presentation->kinds
			       : presentation->view == VIEW_EVENTS && !live->settings.stream
				       ? IPI_KINDS
				       : ALL_KINDS;
	return combinations_check(options, error) && settle_filter(options, error) &&
	       settle_ssh_user(options, error) &&
	       (!options->run_as ||
		login_find(&options->login, options->run_as, &options->arena, error)) &&
	       (!options->typed[OPT_THEME] || ui_check_theme(presentation->theme, error));
}
