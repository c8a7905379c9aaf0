#include "ui/replies.h"

#include "feed/aids.h"
#include "feed/settings.h"
#include "report/status.h"
#include "ui/requests.h"
#include "ui/transport.h"

/*
 * A reply comes before the frames that it brings about. So a frame with a source that no reply has
 * told of means that the feed has lowered the rate by itself.
 */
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

bool replies_take_frame(struct ui *ui, struct message *message)
{
	struct requests *requests = &ui->requests;

	/* Once the keys can change the settings, a frame may be older than what they have asked. */
	if (requests->settled) {
		follow_source(requests, &message->frame);
		return false;
	}
	message_keep(&requests->holder, message);
	requests->source = requests->actual = message->frame.source;
	requests->settings = aids_left_out(message->frame.settings);
	if (ui_is_replay(ui))
		return false;
	requests->settled = true;
	requests->asked_stacks = requests->settings.stacks ? requests->settings.stack_kinds : 0;
	requests->first_stacks = requests->settings.stacks_of;
	requests->preference = (struct preference){ .uid = NONE };
	requests->watched = NO_SUBJECT;
	requests->sleepers = message->frame.settings.sleepers;
	return true;
}

/* Says what a key has brought about, and how to take it back. */
static void tell(struct ui *ui, const struct reply *reply)
{
	const struct requests *requests = &ui->requests;
	const struct settings *settings = &reply->settings;
	struct line filter = requests_ipi_filter_in_words(settings), what = { "" };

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
	else if (requests->op == OP_GATHER)
		say(what, "%s %s gathered", setting_at(requests->instrument)->is,
		    *setting_switch(settings, requests->instrument) ? "now" : "no longer");
	else if (requests->op == OP_IPI_FILTER)
		say(what, "IPI filter: %s", filter.s[0] ? filter.s : "none");
	else
		say(what, "Done");
	ui_note(ui, ROLE_NOTICE, "%s; %s", what.s, requests->undo);
}

void replies_take(struct ui *ui, struct message *message)
{
	const struct reply *reply = &message->reply;
	struct requests *requests = &ui->requests;
	struct source asked = requests->source;

	requests->actual = reply->source;
	if (!reply->id || reply->id != requests->sent) {
		/* A later key has taken over, but a refusal must still be told. */
		if (!reply->ok)
			ui_note(ui, ROLE_WARNING, "Refused: %s", reply->why);
		return;
	}
	message_keep(&requests->holder, message);
	requests->source = reply->source;
	requests->settings = reply->settings;
	if (requests->suspended.name != NONE) {
		requests_stop_process(ui);
	} else if (requests->op == OP_RECONNECT) {
		transport_take_reconnect(ui, reply);
	} else if (reply->needs_force) {
		requests->costly = asked;
		ui_note(ui, ROLE_WARNING, "%s. Press Y to go ahead", reply->why);
	} else if (!reply->ok && (requests->op == OP_SIGNAL || requests->op == OP_RENICE)) {
		ui_note(ui, ROLE_WARNING, "%s", reply->why); /* which says how much has changed */
	} else if (!reply->ok && requests->op != OP_SOURCE) {
		ui_note(ui, ROLE_WARNING, "Nothing has changed: %s", reply->why);
	} else if (!reply->ok) {
		requests->refused = asked.name != reply->source.name ? asked.name : NONE;
		ui_note(ui, ROLE_WARNING, "Still on %s: %s", report_source(reply->source).s,
			reply->why);
	} else if (requests->undo && !(ui->note.text[0] && ui->note_role == ROLE_WARNING)) {
		tell(ui, reply);
	}
}
