#include "ui/intake.h"

#include "base/clock.h"
#include "ui/replies.h"
#include "ui/triggers.h"
#include "ui/views.h"

#define EVENTS_REDRAW_NS (100 * NS_PER_MS)
#define REPLAY_REDRAW_NS (30 * NS_PER_MS) /* a frame's status comes right behind it */

/* All that the frames so far have added up to. */
static void forget(struct ui *ui)
{
	history_free(&ui->history);
	views_forget(ui);
}

/* A header that only repeats the one before, as in a rotated recording, starts nothing new. */
static void take_header(struct ui *ui, struct message *message)
{
	const struct header *old = ui->header ? &ui->header->header : NULL, *new = &message->header;

	if (old && (strcmp(old->host, new->host) != 0 || old->cpus.n != new->cpus.n))
		forget(ui);
	if (new->notice && (!old || old->start != new->start)) {
		ui_note(ui, ROLE_NOTICE, "Note: %s", new->notice);
		ui->note_ends = NEVER;
	}
	message_keep(&ui->header, message);
	ui->requests.settled = false;
}

static void take_frame(struct ui *ui, struct message *message)
{
	const struct frame *frame = &message->frame;

	if (frame->notice) {
		ui->waiting_notice = text_sentence("%s", frame->notice);
		ui_update_note(ui);
	}
	/* A snapshot opens with its findings. */
	if (!ui->latest && ui_is_replay(ui) && ui->header->header.moment && frame->settings.why &&
	    ui->show.view == VIEW_TASKS)
		views_choose_tab(ui, VIEW_WHY);
	history_add(&ui->history, frame, &ui->show.listing.filter);
	if (frame->seconds >= GLIMPSE_SECONDS || !ui->latest || ui_is_replay(ui))
		message_keep(&ui->latest, message);
	if (!ui->paused)
		message_keep(&ui->shown, ui->latest);
	/* A new run, as after a reconnection, has yet to be told what the tab needs. */
	if (replies_take_frame(ui, message)) {
		bool details = ui->details;

		views_choose_tab(ui, ui->show.view);
		ui->details = details;
	}
}

static void take_recording(struct ui *ui, struct message *message)
{
	if (message->recording)
		ui_note(ui, ROLE_NOTICE, "Recording to %s; w stops it", message->recording);
	else if (ui->recording)
		ui_note(ui, ROLE_NOTICE, "Recorded to %s; w starts a new file",
			ui->recording->recording);
	message_keep(&ui->recording, message->recording ? message : NULL);
}

static void take_summary(struct ui *ui, const struct summary *summary)
{
	ui_note(ui, ROLE_NOTICE,
		"%.60s ended with status %d: user %s, kernel %s. -b prints its summary",
		summary->command, summary->exit_status,
		brief_duration(summary->user.seconds * 1e9).s,
		brief_duration(summary->kernel.seconds * 1e9).s);
}

/* The sum between two marks is the totals, which began anew at the first. */
static void take_status(struct ui *ui, const struct status *status)
{
	if (status->summed != ui->status.summed)
		ui->totals = status->summed;
	if (status->found_pid) {
		ui->subject = (struct subject){ status->found_pid, NONE, NONE };
		ui->details = false;
	}
	ui->status = *status;
	ui->rewinding = false;
}

uint64_t intake_message(struct ui *ui, struct message *message)
{
	views_take(ui, message);
	switch (message->type) {
	case MSG_HEADER:
		take_header(ui, message);
		break;
	case MSG_FRAME:
		take_frame(ui, message);
		return ui_is_replay(ui) ? clock_now() + REPLAY_REDRAW_NS : 0;
	case MSG_EVENTS:
		return views[ui->show.view]->shows_events ? clock_now() + EVENTS_REDRAW_NS : NEVER;
	case MSG_REPLY:
		if (ui->requests.holder) {
			replies_take(ui, message);
			ui->note_is_refusal |= !message->reply.ok;
		}
		triggers_take_reply(ui, &message->reply);
		break;
	case MSG_SKIPPED:
		traffic_add(&ui->skipped, message->skipped);
		return message->skipped.frames ? 0 : NEVER;
	case MSG_SUMMARY:
		take_summary(ui, &message->summary);
		break;
	case MSG_NOTE:
		ui_note(ui, message->note.warning ? ROLE_WARNING : ROLE_NOTICE, "%s",
			message->note.text);
		break;
	case MSG_STATUS:
		take_status(ui, &message->status);
		break;
	case MSG_TRIGGER:
		triggers_take_firing(ui, message);
		break;
	case MSG_ARMED:
		message_keep(&ui->firings.armed, message);
		break;
	case MSG_TIMELINE:
		message_keep(&ui->timeline, message);
		return NEVER; /* a status comes right behind it */
	case MSG_REWIND:
		forget(ui);
		ui->rewinding = true;
		break;
	case MSG_RECORDING:
		take_recording(ui, message);
		break;
	default:
		ui->quit |= message->type == MSG_END;
	}
	return 0;
}
