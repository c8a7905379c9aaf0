#include "ui/requests.h"

#include <assert.h>

#include "base/clock.h"
#include "feed/settings.h"
#include "report/status.h"
#include "ui/terminal.h"

void requests_send(struct ui *ui, struct request request, const char *undo)
{
	/*
	 * These go on beside the keys, and must not take the place of one that awaits its
	 * reply.
	 */
	if (request.op != OP_WATCH && request.op != OP_PREFER && request.op != OP_RECORD &&
	    request.op != OP_SLEEPERS && request.op != OP_REPORT && request.op != OP_TRIGGER) {
		request.id = ++ui->requests.sent;
		ui->requests.undo = undo;
		ui->requests.op = request.op;
	}
	queue_push(&ui->port->requests, message_request(&request));
}

/* The next key builds on this one, whether or not the reply has come. */
void requests_source(struct ui *ui, int name, int hz, bool force, const char *undo)
{
	struct requests *requests = &ui->requests;

	if (name == SOURCE_TICK && requests->source.name != SOURCE_TICK && undo)
		requests->before_tick = requests->source.name;
	requests->settings.hz = hz == NONE ? requests->settings.hz : hz;
	requests->source = (struct source){ name, requests->settings.hz, NAN };
	requests_send(ui,
		      (struct request){ .op = OP_SOURCE,
					.source = requests->source,
					.force = force,
					.suspends = requests->suspended.name != NONE },
		      undo);
}

void requests_stream(struct ui *ui, bool on, unsigned kinds, const char *undo)
{
	ui->requests.settings.stream = on;
	ui->requests.settings.kinds = kinds;
	requests_send(ui, (struct request){ .op = OP_STREAM, .settings = ui->requests.settings },
		      undo);
}

void requests_borrow_stream(struct ui *ui, bool needed)
{
	struct requests *requests = &ui->requests;

	if (needed && !requests->settings.stream) {
		requests->stream_borrowed = true;
		requests_stream(ui, true, ui->show.kinds ? ui->show.kinds : IPI_KINDS, NULL);
	} else if (!needed && requests->stream_borrowed) {
		requests->stream_borrowed = false;
		requests_stream(ui, false, requests->settings.kinds, NULL);
	}
}

bool requests_gathers(const struct ui *ui, size_t instrument)
{
	return *setting_switch(&ui->requests.settings, instrument);
}

/* The next key builds on what the feed will make of this one. */
void requests_gather(struct ui *ui, size_t instrument, bool on, const char *undo)
{
	struct request request = { .op = OP_GATHER,
				   .settings = ui->requests.settings,
				   .setting = instrument };

	assert(setting_at(instrument)->is);
	*setting_switch(&request.settings, instrument) = on;
	settings_take(&ui->requests.settings, &request);
	ui->requests.instrument = instrument;
	requests_send(ui, request, undo);
}

void requests_stacks(struct ui *ui, int of, const char *undo)
{
	struct settings *settings = &ui->requests.settings;
	unsigned kinds = ui->requests.asked_stacks | 1U << of;

	if (settings->stacks && settings->stack_kinds == kinds)
		return;
	settings->stack_kinds = kinds;
	requests_gather(ui, SETTING(stacks), true, undo);
}

void requests_ipi_filter(struct ui *ui, const char *from, const char *to, unsigned reasons)
{
	struct settings settings = { .from = from, .to = to, .reasons = reasons };

	requests_send(ui, (struct request){ .op = OP_IPI_FILTER, .settings = settings },
		      "I changes it, = in the IPI view clears it");
}

struct line requests_ipi_filter_in_words(const struct settings *settings)
{
	struct line line = report_settings(&(struct settings){
		.from = settings->from, .to = settings->to, .reasons = settings->reasons });

	text_copy(line.s, sizeof(line.s), text_skip_space(line.s));
	return line;
}

bool requests_clear_ipi_filter(struct ui *ui)
{
	bool is_set = requests_ipi_filter_in_words(&ui->requests.settings).s[0];

	if (is_set)
		requests_ipi_filter(ui, NULL, NULL, ALL_REASONS);
	return is_set;
}

/* The selected task keeps its row while it sleeps, and one with open details gives addresses. */
static void tell_subject(struct ui *ui)
{
	bool addresses = ui->details;
	struct subject subject =
		addresses || subject_is_tasks(ui->subject) ? ui->subject : NO_SUBJECT;
	struct requests *requests = &ui->requests;

	if (subject_equal(subject, requests->watched) && addresses == requests->watching_addresses)
		return;
	requests->watched = subject;
	requests->watching_addresses = addresses;
	requests_send(
		ui, (struct request){ .op = OP_WATCH, .subject = subject, .addresses = addresses },
		NULL);
}

static struct preference preference_of(const struct listing *listing)
{
	struct preference preference = { .uid = listing->filter.uid,
					 .within_cgroup = listing->filter.cgroup };

	text_copy(preference.user, sizeof(preference.user), listing->filter.user);
	text_copy(preference.name, sizeof(preference.name), listing->name);
	return preference;
}

/*
 * The filters work on the frames as they come, so a full frame must be told what to keep, and the
 * waits whose sleeps are wanted.
 */
static void tell_preference(struct ui *ui)
{
	struct preference now = preference_of(&ui->show.listing), *told = &ui->requests.preference;
	bool full = ui->latest && ui->latest->frame.tasks.n >= TASKS_MAX(ui->latest->frame.cpus.n);

	if ((!full && !ui->requests.settings.waits) ||
	    (now.uid == told->uid && now.within_cgroup == told->within_cgroup &&
	     !strcmp(now.user, told->user) && !strcmp(now.name, told->name)))
		return;
	*told = now;
	requests_send(ui, (struct request){ .op = OP_PREFER, .preference = now }, NULL);
}

/* Sleepers cost a walk over all tasks, so they are listed only while something here needs them. */
static void tell_sleepers(struct ui *ui)
{
	int sleepers = listing_sleepers(&ui->show.listing);

	if (sleepers == ui->requests.sleepers)
		return;
	ui->requests.sleepers = sleepers;
	requests_send(ui, (struct request){ .op = OP_SLEEPERS, .settings.sleepers = sleepers },
		      NULL);
}

void requests_follow_user(struct ui *ui)
{
	ui->history.followed = ui->subject.group;
	if (ui_is_replay(ui) || !ui->requests.settled)
		return;
	tell_subject(ui);
	tell_sleepers(ui);
	tell_preference(ui);
}

void requests_stop_process(struct ui *ui)
{
	int name = ui->requests.suspended.name;

	ui->requests.suspended.name = NONE;
	ui->requests.suspend_by = NEVER;
	terminal_suspend();
	if (name != NONE)
		requests_source(ui, name, NONE, false, NULL);
}

void requests_suspend(struct ui *ui)
{
	if (ui->lent || ui->requests.suspended.name != NONE)
		return;
	if (ui_is_replay(ui) || ui->status.stale) {
		requests_stop_process(ui);
	} else if (ui->shown) {
		ui->requests.suspended = ui->requests.source;
		ui->requests.suspend_by =
			ui->show.origin == ORIGIN_SSH ? clock_now() + NS_PER_SEC : NEVER;
		requests_source(ui, SOURCE_NONE, NONE, false, NULL);
	}
}
