/* Keys that change what is measured: each becomes a request, and its reply a note. */
#include "base/clock.h"
#include "base/cpuset.h"
#include "base/parse.h"
#include "model/names.h"
#include "ui/state.h"
#include "ui/terminal.h"

static const int ladder[] = { 11, 19, 47, 97, 199, 499, 997, 1999, 4999, 9973, 19997, 49999 };

void requests_send(struct ui *ui, struct request request, const char *undo)
{
	struct message *message = message_new(MSG_REQUEST);

	if (request.op != OP_WATCH && request.op != OP_PREFER && request.op != OP_RECORD) {
		request.id = ++ui->requests.sent;
		ui->requests.undo = undo;
		ui->requests.op = request.op;
	}
	message->request = request;
	message->request.settings = settings_copy(&message->arena, &request.settings);
	message->request.span = arena_strdup(&message->arena, request.span);
	queue_push(&ui->port->requests, message);
}

/* The next key builds on this one, whether or not the reply has come. */
static void ask_source(struct ui *ui, int name, int hz, bool force, const char *undo)
{
	struct requests *requests = &ui->requests;

	if (name == SOURCE_TICK && requests->source.name != SOURCE_TICK && undo)
		requests->before_tick = requests->source.name;
	requests->settings.hz = hz == NONE ? requests->settings.hz : hz;
	requests->source = (struct source){ name, requests->settings.hz, NAN };
	requests_send(
		ui, (struct request){ .op = OP_SOURCE, .source = requests->source, .force = force },
		undo);
}

static void ask_stream(struct ui *ui, bool on, unsigned kinds, const char *undo)
{
	ui->requests.settings.stream = on;
	ui->requests.settings.kinds = kinds;
	requests_send(ui, (struct request){ .op = OP_STREAM, .settings = ui->requests.settings },
		      undo);
}

static bool has_rate(struct ui *ui, struct error *error)
{
	if (ui->requests.source.name == SOURCE_TICK)
		return fail(error,
			    "The tick's rate is the kernel's own (CONFIG_HZ=%d). Press t for a "
			    "source whose rate you can set",
			    ui->header->header.tick_hz);
	return ui->requests.source.name != SOURCE_NONE ||
	       fail(error, "Nothing is being sampled. Press s for a source");
}

static void step_rate(struct ui *ui, int direction)
{
	struct source source = ui->requests.source;
	struct error error;
	int next = NONE;

	if (!has_rate(ui, &error)) {
		screen_note(ui, ROLE_NOTICE, "%s", error.text);
		return;
	}
	for (size_t i = 0; i < COUNT_OF(ladder); i++)
		if (direction > 0 ? next == NONE && ladder[i] > source.hz : ladder[i] < source.hz)
			next = ladder[i];
	if (next == NONE)
		screen_note(ui, ROLE_NOTICE,
			    "That is the end of the ladder; F takes any rate from %d Hz", HZ_MIN);
	else
		ask_source(ui, source.name, next, false,
			   direction > 0 ? "- goes back" : "+ goes back");
}

static bool accept_rate(struct ui *ui, const char *text, struct error *error)
{
	int hz;

	if (!parse_rate(text, &hz, error))
		return false;
	ask_source(ui, ui->requests.source.name, hz, false, "F or + and - change it");
	return true;
}

static bool accept_delay(struct ui *ui, const char *text, struct error *error)
{
	struct request request = { .op = OP_DELAY };

	if (!parse_delay(text, &request.settings.delay, error))
		return false;
	requests_send(ui, request, "d changes it");
	return true;
}

static bool accept_ring_size(struct ui *ui, const char *text, struct error *error)
{
	struct request request = { .op = OP_RING_SIZE };

	if (!parse_ring_size(text, &request.settings.ring_size, error))
		return false;
	requests_send(ui, request, "b changes it");
	return true;
}

static bool check_cpus(const struct ui *ui, const char *list, struct error *error)
{
	struct cpuset valid = { 0 }, set;

	list_each(cpu, &ui->latest->frame.cpus)
		cpuset_add(&valid, cpu->cpu);
	return cpuset_parse_among(&set, list, &valid, error);
}

static bool accept_cpus(struct ui *ui, const char *text, struct error *error)
{
	if (!check_cpus(ui, text, error))
		return false;
	requests_send(ui, (struct request){ .op = OP_CPUS, .settings.cpus = text },
		      "C with an empty list goes back to all");
	return true;
}

void measuring_filter(struct ui *ui, const char *from, const char *to, unsigned reasons)
{
	struct settings settings = { .from = from, .to = to, .reasons = reasons };

	requests_send(ui, (struct request){ .op = OP_IPI_FILTER, .settings = settings },
		      "I changes it, = in the IPI view clears it");
}

/* "from 10,11 to 3 reason call": each part is optional, and "--from=" works too. */
static bool accept_filter(struct ui *ui, const char *text, struct error *error)
{
	static const char *const keywords[] = { "from", "to", "reason", NULL };
	char copy[sizeof(ui->prompt.text)], values[3][sizeof(copy)] = { "" }, *rest;
	unsigned reasons = ALL_REASONS;
	int current = NONE;

	text_copy(copy, sizeof(copy), text);
	for (char *word = strtok_r(copy, " =", &rest); word; word = strtok_r(NULL, " =", &rest)) {
		if (parse_choice(word + strspn(word, "-"), keywords, "filter", &current, error))
			continue;
		if (current == NONE)
			return false;
		text_append(values[current], sizeof(values[0]), "%s ", word);
	}
	if (!check_cpus(ui, values[0], error) || !check_cpus(ui, values[1], error) ||
	    (values[2][0] && !names_parse_reasons(values[2], &reasons, error)))
		return false;
	measuring_filter(ui, values[0], values[1], reasons);
	return true;
}

static struct line filter_in_words(const struct settings *settings)
{
	struct line line = report_settings(&(struct settings){
		.from = settings->from, .to = settings->to, .reasons = settings->reasons });

	text_copy(line.s, sizeof(line.s), text_skip_space(line.s));
	return line;
}

void measuring_span(struct ui *ui, enum op op, const char *span)
{
	requests_send(ui, (struct request){ .op = op, .span = span },
		      op == OP_SPAN_ADD	     ? "D deletes it"
		      : op == OP_SPAN_DELETE ? "A adds it again"
					     : NULL);
}

void measuring_clear_filter(struct ui *ui)
{
	if (filter_in_words(&ui->requests.settings).s[0])
		measuring_filter(ui, NULL, NULL, ALL_REASONS);
}

bool measuring_act(struct ui *ui, enum action_id action)
{
	struct requests *requests = &ui->requests;
	struct source costly = requests->costly;
	int source = requests->source.name, refused = requests->refused;
	struct error error;

	requests->costly.hz = 0;
	requests->refused = NONE;
	switch (action) {
	case DO_SOURCE:
		ask_source(ui, ((refused == NONE ? source : refused) + 1) % SOURCE_COUNT, NONE,
			   false, "s goes on to the next");
		break;
	case DO_TICK:
		ask_source(ui, source == SOURCE_TICK ? requests->before_tick : SOURCE_TICK, NONE,
			   false, "t goes back");
		break;
	case DO_FASTER:
	case DO_SLOWER:
		step_rate(ui, action == DO_FASTER ? 1 : -1);
		break;
	case DO_RATE:
		if (has_rate(ui, &error))
			prompt_open(ui, "Rate in Hz", NULL, accept_rate);
		else
			screen_note(ui, ROLE_NOTICE, "%s", error.text);
		break;
	case DO_CONFIRM:
		if (costly.hz)
			ask_source(ui, costly.name, costly.hz, true, "- goes back");
		break;
	case DO_CPUS:
		prompt_open(ui, "CPUs to sample (empty for all)", requests->settings.cpus,
			    accept_cpus);
		break;
	case DO_STREAM:
		requests->stream_for_view = false;
		ask_stream(ui, !requests->settings.stream,
			   ui->show.kinds		  ? ui->show.kinds
			   : ui->show.view == VIEW_EVENTS ? IPI_KINDS
							  : ALL_KINDS,
			   "E goes back");
		break;
	case DO_RING_SIZE:
		prompt_open(ui, "Ring size, from 4k to 1G", NULL, accept_ring_size);
		break;
	case DO_DELAY:
		prompt_open(ui, "Delay in seconds", NULL, accept_delay);
		break;
	case DO_COMMAND_LINE:
		requests->settings.cmdlines = ui->show.listing.command_line =
			!ui->show.listing.command_line;
		requests_send(ui,
			      (struct request){ .op = OP_CMDLINES, .settings = requests->settings },
			      NULL);
		screen_note(ui, ROLE_NOTICE,
			    !requests->settings.cmdlines ? "Names; c goes back"
			    : ui->show.origin == ORIGIN_REPLAY
				    ? "Command lines, where they were recorded; c goes back"
				    : "Command lines, from the next frame; c goes back");
		break;
	case DO_IPI_FILTER:
		prompt_open(ui, "from LIST to LIST reason LIST",
			    filter_in_words(&requests->settings).s, accept_filter);
		break;
	default:
		return false;
	}
	return true;
}

void measuring_set_view(struct ui *ui, int view)
{
	struct requests *requests = &ui->requests;

	ui->show.view = view;
	ui->opened = NO_SUBJECT;
	ui->help = ui->choosing = ui->drops.open = false;
	ui->lower.top = 0;
	if (ui->show.origin == ORIGIN_REPLAY)
		return;
	if (requests->settings.audit != (view == VIEW_DROPS)) {
		requests->settings.audit = view == VIEW_DROPS;
		requests_send(ui,
			      (struct request){ .op = OP_AUDIT, .settings = requests->settings },
			      NULL);
	}
	if (view == VIEW_EVENTS && !requests->settings.stream) {
		requests->stream_for_view = true;
		ask_stream(ui, true, ui->show.kinds ? ui->show.kinds : IPI_KINDS, NULL);
	} else if (view != VIEW_EVENTS && requests->stream_for_view) {
		requests->stream_for_view = false;
		ask_stream(ui, false, requests->settings.kinds, NULL);
	}
}

void measuring_watch(struct ui *ui)
{
	bool addresses = !subject_equal(ui->opened, NO_SUBJECT);
	struct subject subject = addresses ? ui->opened : ui->follow ? ui->selected : NO_SUBJECT;

	if (ui->show.origin == ORIGIN_REPLAY ||
	    (subject_equal(subject, ui->watched) && addresses == ui->watching_addresses))
		return;
	ui->watched = subject;
	ui->watching_addresses = addresses;
	message_keep(&ui->detail, NULL);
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

/* The filters work on the frames as they come, so a full frame must be told what to keep. */
void measuring_prefer(struct ui *ui)
{
	struct preference now = preference_of(&ui->show.listing), *told = &ui->requests.preference;

	if (ui->show.origin == ORIGIN_REPLAY || !ui->latest ||
	    ui->latest->frame.tasks.n < TASKS_MAX(ui->latest->frame.cpus.n) ||
	    (now.uid == told->uid && now.within_cgroup == told->within_cgroup &&
	     !strcmp(now.user, told->user) && !strcmp(now.name, told->name)))
		return;
	*told = now;
	requests_send(ui, (struct request){ .op = OP_PREFER, .preference = now }, NULL);
}

void measuring_stop_process(struct ui *ui)
{
	int name = ui->requests.suspended.name;

	ui->requests.suspended.name = NONE;
	ui->requests.suspend_by = NEVER;
	terminal_suspend();
	if (name != NONE)
		ask_source(ui, name, NONE, false, NULL);
}

/* Sampling stops first, and its reply stops the process. */
void measuring_suspend(struct ui *ui)
{
	if (ui->lent || ui->requests.suspended.name != NONE)
		return;
	if (ui->show.origin == ORIGIN_REPLAY || ui->status.stale) {
		measuring_stop_process(ui);
	} else if (ui->shown) {
		ui->requests.suspended = ui->requests.source;
		ui->requests.suspend_by =
			ui->show.origin == ORIGIN_SSH ? clock_now() + NS_PER_SEC : NEVER;
		ask_source(ui, SOURCE_NONE, NONE, false, NULL);
	}
}

/* A reply comes before the frames that it brings about, so this is the feed's own lowering. */
static void follow_source(struct requests *requests, const struct frame *frame)
{
	if (source_equal(frame->source, requests->actual))
		return;
	if (source_equal(requests->source, requests->actual)) { /* no key has asked for another */
		requests->source = frame->source;
		requests->settings.hz = frame->settings.hz;
	}
	requests->actual = frame->source;
}

void measuring_take_frame(struct ui *ui, struct message *message)
{
	struct requests *requests = &ui->requests;
	bool first = !requests->settled && ui->show.origin != ORIGIN_REPLAY;

	if (!first && ui->show.origin != ORIGIN_REPLAY) {
		follow_source(requests, &message->frame);
		return;
	}
	message_keep(&requests->holder, message);
	requests->source = requests->actual = message->frame.source;
	requests->settings = message->frame.settings;
	if (!first)
		return;

	struct subject opened = ui->opened;

	measuring_set_view(ui, ui->show.view);
	requests->settled = true;
	requests->preference = (struct preference){ .uid = NONE };
	ui->opened = opened;
	ui->watched = NO_SUBJECT;
}

static void tell(struct ui *ui, const struct reply *reply)
{
	const struct requests *requests = &ui->requests;
	const struct settings *settings = &reply->settings;
	struct line filter = filter_in_words(settings), what = { "" };

	if (requests->op == OP_SOURCE)
		say(what, "Source is now %s", report_source(reply->source).s);
	else if (requests->op == OP_DELAY)
		say(what, "A frame now lasts %g s", settings->delay);
	else if (requests->op == OP_CPUS)
		say(what, "Sampled CPUs: %s", settings->cpus ? settings->cpus : "all");
	else if (requests->op == OP_SPAN_ADD || requests->op == OP_SPAN_DELETE)
		say(what, "The span is %s from the next frame",
		    requests->op == OP_SPAN_ADD ? "there" : "gone");
	else if (requests->op == OP_RING_SIZE)
		say(what, "The ring's size is now %s", brief_size(settings->ring_size).s);
	else if (requests->op == OP_STREAM)
		say(what, "The event stream is %s", settings->stream ? "on" : "off");
	else
		say(what, "IPI filter: %s", filter.s[0] ? filter.s : "none");
	screen_note(ui, ROLE_NOTICE, "%s; %s", what.s, requests->undo);
}

void measuring_take_reply(struct ui *ui, struct message *message)
{
	const struct reply *reply = &message->reply;
	struct requests *requests = &ui->requests;
	struct source asked = requests->source;

	requests->actual = reply->source;
	if (reply->names.n)
		message_keep(&ui->spans.catalog, message);
	if (!reply->id || reply->id != requests->sent) {
		/* A later key has taken over, but a refusal must still be told. */
		if (!reply->ok)
			screen_note(ui, ROLE_WARNING, "Refused: %s", reply->why);
		return;
	}
	message_keep(&requests->holder, message);
	requests->source = reply->source;
	requests->settings = reply->settings;
	if (requests->suspended.name != NONE) {
		measuring_stop_process(ui);
	} else if (requests->op == OP_RECONNECT) {
		transport_take_reconnect(ui, reply);
	} else if (reply->needs_force) {
		requests->costly = asked;
		screen_note(ui, ROLE_WARNING, "%s. Press Y to go ahead", reply->why);
	} else if (!reply->ok && requests->op != OP_SOURCE) {
		screen_note(ui, ROLE_WARNING, "Nothing has changed: %s", reply->why);
	} else if (!reply->ok) {
		requests->refused = asked.name != reply->source.name ? asked.name : NONE;
		screen_note(ui, ROLE_WARNING, "Still on %s: %s", report_source(reply->source).s,
			    reply->why);
	} else if (requests->undo && !(ui->note.text[0] && ui->note_role == ROLE_WARNING)) {
		tell(ui, reply);
	}
}
