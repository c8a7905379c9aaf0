#include "ui/transport.h"

#include "base/date.h"
#include "feed/triggers/condition.h"
#include "ui/requests.h"
#include "ui/terminal.h"
#include "ui/widgets/timeline.h"

static void ask(struct ui *ui, enum op op, int64_t amount)
{
	requests_send(ui, (struct request){ .op = op, .amount = amount }, NULL);
}

static bool accept_time(void *self, struct ui *ui, const char *text, struct error *error)
{
	int64_t time;

	if (!date_parse_typed(text, ui->status.first_time, ui->shown->frame.time, &time, error))
		return false;
	ask(ui, OP_SEEK, time);
	return true;
}

static bool accept_condition(void *self, struct ui *ui, const char *text, struct error *error)
{
	bool is_empty = !*text_skip_space(text);

	if (!is_empty && !condition_parse(&(struct condition){ 0 }, text, error))
		return false;
	requests_send(ui, (struct request){ .op = OP_TRIGGER, .text = is_empty ? NULL : text },
		      NULL);
	if (is_empty)
		ui_note(ui, ROLE_NOTICE, "j goes to the firings that were recorded");
	return true;
}

static bool accept_name(void *self, struct ui *ui, const char *text, struct error *error)
{
	char name[64];

	text_trim(name, sizeof(name), text);
	if (name[0])
		requests_send(ui, (struct request){ .op = OP_FIND_TASK, .text = name }, NULL);
	return true;
}

/*
 * The replay itself pauses and steps, so that the picture and its place in the file stay together.
 */
static bool act_in_replay(struct ui *ui, enum action_id action)
{
	switch (action) {
	case DO_PLAY:
		ask(ui, OP_PLAY, 0);
		break;
	case DO_STEP:
	case DO_STEP_BACK:
		ask(ui, OP_STEP, action == DO_STEP ? 1 : -1);
		break;
	case DO_PLAY_FASTER:
	case DO_PLAY_SLOWER:
		ask(ui, OP_SPEED, action == DO_PLAY_FASTER ? 1 : -1);
		break;
	case DO_GO:
		prompt_open(&ui->prompt,
			    (struct question){ .label = "Go to (14:02:11, +90, -5m, start, end)",
					       .accept = accept_time },
			    NULL);
		break;
	case DO_NEXT_SWITCH:
	case DO_NEXT_DROP:
		ask(ui, action == DO_NEXT_SWITCH ? OP_NEXT_SWITCH : OP_NEXT_DROP, 0);
		break;
	case DO_NEXT_PEAK:
	case DO_FIND_AGAIN:
		ask(ui, action == DO_NEXT_PEAK ? OP_NEXT_PEAK : OP_NEXT_MATCH, 0);
		break;
	case DO_LEAP:
	case DO_LEAP_BACK:
		ask(ui, OP_LEAP, action == DO_LEAP ? 1 : -1);
		break;
	case DO_MARK:
		ask(ui, OP_MARK, 0);
		break;
	case DO_FIND_CONDITION:
		prompt_open(&ui->prompt,
			    (struct question){ .label = "Find (kern>50 for 5s, wait>1s, drops)",
					       .accept = accept_condition },
			    NULL);
		break;
	case DO_FIND_TASK:
		prompt_open(&ui->prompt,
			    (struct question){ .label = "Find when a task ran; a part of its name",
					       .accept = accept_name },
			    NULL);
		break;
	default:
		return false;
	}
	return true;
}

bool transport_stop(struct ui *ui)
{
	bool is_busy = ui_is_replay(ui) && !isnan(ui->status.sought);

	if (is_busy)
		ask(ui, OP_STOP, 0);
	return is_busy;
}

bool transport_act(struct ui *ui, enum action_id action)
{
	if (ui_is_replay(ui))
		return act_in_replay(ui, action);
	if (action == DO_RECORD) {
		ask(ui, OP_RECORD, 0);
	} else if (action == DO_RECONNECT) {
		ui_note(ui, ROLE_NOTICE, ui->status.stale ? "Connecting again" : "The link is up");
		if (ui->status.stale)
			ask(ui, OP_RECONNECT, 0);
	} else {
		return false;
	}
	return true;
}

/* ssh is tried without the terminal first, so that the picture stays unless it has to ask. */
void transport_take_reconnect(struct ui *ui, const struct reply *reply)
{
	if (ui->lent)
		terminal_reclaim();
	ui->lent = reply->needs_force && !ui->lent;
	if (ui->lent) {
		terminal_lend();
		requests_send(ui, (struct request){ .op = OP_RECONNECT, .force = true }, NULL);
	} else if (reply->ok) {
		ui_note(ui, ROLE_NOTICE, "Connected again");
	} else {
		ui_note(ui, ROLE_WARNING, "%s. Press r to try again", reply->why);
	}
}

static void draw_replay(const struct status *status, const struct frame *frame, struct pen pen)
{
	pen_printf(&pen, ROLE_TITLE, " %s",
		   status->ended     ? "END"
		   : status->playing ? "PLAYING"
				     : "PAUSED");
	pen_printf(&pen, ROLE_NOTICE, " ×%g", status->speed);
	if (status->frame != UNKNOWN)
		pen_printf(&pen, ROLE_NOTICE, "  frame %llu", (unsigned long long)status->frame);
	if (status->frame != UNKNOWN && status->frames != UNKNOWN)
		pen_printf(&pen, ROLE_NOTICE, " of %llu", (unsigned long long)status->frames);
	if (status->summed)
		pen_printf(&pen, ROLE_TITLE, "  SUM %s to %s%s",
			   date_local(status->ends[0].time, "%H:%M:%S").s,
			   date_local(status->ends[1].time, "%H:%M:%S").s,
			   isnan(status->sought) ? " (B ends)" : "");
	else
		pen_printf(&pen, ROLE_NOTICE, "  %s",
			   date_local(frame->time, "%Y-%m-%d %H:%M:%S").s);
	if (!isnan(status->sought))
		pen_printf(&pen, ROLE_TITLE, "  %s %.0f%% (Esc)",
			   status->summed ? "summing" : "seeking", 100 * status->sought);
	else if (!isnan(status->indexed))
		pen_printf(&pen, ROLE_TITLE, "  indexing %.0f%%", 100 * status->indexed);
}

/* It takes more lines as the screen has them to spare, and on a low one none. */
static void draw_timeline(struct ui *ui, struct box *box)
{
	int lines = LINES >= 40 ? 3 : LINES >= 30 ? 2 : LINES >= 20;

	if (lines && ui->timeline && !isnan(ui->status.at) && !ui->help)
		ui->timeline_box =
			timeline_draw(box_take(box, lines), &ui->timeline->timeline, &ui->status);
}

bool transport_click(struct ui *ui, int y, int x, int wheel)
{
	if (!box_has(ui->timeline_box, y, x))
		return false;
	if (wheel)
		ask(ui, OP_STEP, wheel);
	else
		requests_send(ui,
			      (struct request){ .op = OP_POINT,
						.part = timeline_part_at(ui->timeline_box, x) },
			      NULL);
	return true;
}

void transport_draw(struct ui *ui, struct box *box)
{
	if (ui_is_replay(ui)) {
		draw_replay(&ui->status, &ui->shown->frame, box_line(box));
		draw_timeline(ui, box);
	} else if (ui->status.stale) {
		struct pen pen = box_line(box);

		pen_printf(&pen, ROLE_WARNING, " STALE: nothing has come since %s; r reconnects",
			   date_local(ui->latest->frame.time, "%H:%M:%S").s);
	}
}
