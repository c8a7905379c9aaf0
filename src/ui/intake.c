/* What each message from the feed does to the state of the screen. */
#include "base/clock.h"
#include "ui/state.h"

#define EVENTS_REDRAW_NS (100 * NS_PER_MS)
#define REPLAY_REDRAW_NS (30 * NS_PER_MS) /* a frame's status comes right behind it */
#define SLOWEST_KEPT_NS ((int64_t)(60 * NS_PER_SEC))
#define DETAIL_FRAMES 2 /* a recorded one stays so long, if no other follows */

void intake_forget(struct ui *ui)
{
	history_free(&ui->history);
	span_totals_free(&ui->spans.totals);
	strips_free(&ui->drops.strips);
	event_log_free(&ui->log);
	ipi_clear_hits(&ui->ipi);
	map_clear(&ui->order);
	message_keep(&ui->detail, NULL);
	ui->events.selected = NONE;
}

/* A header that only repeats the one before, as in a rotated recording, starts nothing new. */
static void take_header(struct ui *ui, struct message *message)
{
	const struct header *old = ui->header ? &ui->header->header : NULL, *new = &message->header;

	if (old && (strcmp(old->host, new->host) != 0 || old->cpus.n != new->cpus.n))
		intake_forget(ui);
	else if (old && old->start != new->start)
		event_log_free(&ui->log);
	if (new->notice && (!old || old->start != new->start)) {
		screen_note(ui, ROLE_NOTICE, "Note: %s", new->notice);
		ui->note_ends = NEVER;
	}
	message_keep(&ui->header, message);
	ui->requests.settled = false;
}

static void take_frame(struct ui *ui, struct message *message)
{
	const struct frame *frame = &message->frame;
	bool replay = ui->show.origin == ORIGIN_REPLAY;

	if (frame->notice)
		screen_note(ui, ROLE_WARNING, "Note: %s", frame->notice);
	history_add(&ui->history, frame, &ui->show.listing.filter);
	span_totals_add(&ui->spans.totals, frame, frame->end_ns - SLOWEST_KEPT_NS);
	strips_add(&ui->drops.strips, frame);
	ipi_take_hits(&ui->ipi, frame);
	if (frame->seconds >= GLIMPSE_SECONDS || !ui->latest || replay)
		message_keep(&ui->latest, message);
	if (!ui->paused)
		message_keep(&ui->shown, ui->latest);
	if (replay && ++ui->detail_age > DETAIL_FRAMES)
		message_keep(&ui->detail, NULL);
	measuring_take_frame(ui, message);
}

static void take_recording(struct ui *ui, struct message *message)
{
	if (message->recording)
		screen_note(ui, ROLE_NOTICE, "Recording to %s; w stops it", message->recording);
	else if (ui->recording)
		screen_note(ui, ROLE_NOTICE, "Recorded to %s; w starts a new file",
			    ui->recording->recording);
	message_keep(&ui->recording, message->recording ? message : NULL);
}

static void take_summary(struct ui *ui, const struct summary *summary)
{
	screen_note(ui, ROLE_NOTICE,
		    "%.60s ended with status %d: user %s, kernel %s. -b prints its summary",
		    summary->command, summary->exit_status,
		    brief_duration(summary->user.seconds * 1e9).s,
		    brief_duration(summary->kernel.seconds * 1e9).s);
}

uint64_t intake_message(struct ui *ui, struct message *message)
{
	switch (message->type) {
	case MSG_HEADER:
		take_header(ui, message);
		break;
	case MSG_FRAME:
		take_frame(ui, message);
		return ui->show.origin == ORIGIN_REPLAY ? clock_now() + REPLAY_REDRAW_NS : 0;
	case MSG_EVENTS:
		event_log_add(&ui->log, &message->events);
		return ui->show.view == VIEW_EVENTS ? clock_now() + EVENTS_REDRAW_NS : NEVER;
	case MSG_DETAIL:
		if (!ui->paused || !ui->detail)
			message_keep(&ui->detail, message);
		ui->detail_age = 0;
		break;
	case MSG_REPLY:
		if (ui->requests.holder)
			measuring_take_reply(ui, message);
		break;
	case MSG_SKIPPED:
		traffic_add(&ui->skipped, message->skipped);
		event_log_skip(&ui->log, message->skipped.events);
		return message->skipped.frames ? 0 : NEVER;
	case MSG_SUMMARY:
		take_summary(ui, &message->summary);
		break;
	case MSG_NOTE:
		screen_note(ui, message->note.warning ? ROLE_WARNING : ROLE_NOTICE, "%s",
			    message->note.text);
		break;
	case MSG_STATUS:
		ui->status = message->status;
		ui->rewinding = false;
		break;
	case MSG_REWIND:
		intake_forget(ui);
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
