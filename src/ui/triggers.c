#include "ui/triggers.h"

#include "base/date.h"
#include "feed/settings.h"
#include "feed/triggers/condition.h"
#include "report/status.h"
#include "ui/requests.h"

static void arm(struct ui *ui, const char *text)
{
	requests_send(ui, (struct request){ .op = OP_TRIGGER, .text = text }, NULL);
	if (text)
		ui_note(ui, ROLE_NOTICE,
			"%s is armed; ! adds another, and with nothing typed clears them", text);
	else
		ui_note(ui, ROLE_NOTICE, "No condition is armed now");
}

/* Returns whether the feed had to be asked for it. */
static bool turn_on_instrument(struct ui *ui, const struct condition *condition)
{
	struct request request = { .op = OP_SPAN_ADD };
	name_list spans = { 0 };

	list_each(span, &ui->latest->frame.spans)
		if (span->kind != SPAN_COUNT)
			*list_add(&ui->scratch, &spans) = span->name;
	request.span = condition_span(condition, &spans, &ui->scratch);

	size_t instrument = condition_instrument(condition);
	const struct feature *features = ui->header->header.features;

	/* Its firing is worth an account, but does not depend on one. */
	if (condition->kind == WATCH_SPAN && !requests_gathers(ui, SETTING(explain)) &&
	    !features[FEATURE_WAITS].why && !features[FEATURE_STACKS].why)
		requests_gather(ui, SETTING(explain), true, NULL);
	if (request.span)
		requests_send(ui, request, NULL);
	else if (instrument && !requests_gathers(ui, instrument))
		requests_gather(ui, instrument, true, NULL);
	else
		return false;
	return true;
}

static bool accept_condition(void *self, struct ui *ui, const char *text, struct error *error)
{
	struct condition condition;

	if (!*text_skip_space(text)) {
		arm(ui, NULL);
		return true;
	}
	if (!condition_parse(&condition, text, error) ||
	    !condition_check(&condition, &ui->header->header, ui->requests.source,
			     &ui->requests.settings, error))
		return false;
	if (turn_on_instrument(ui, &condition)) {
		text_copy(ui->firings.awaiting, sizeof(ui->firings.awaiting), condition.text);
		ui->firings.awaited = ui->requests.sent;
	} else {
		arm(ui, condition.text);
	}
	return true;
}

/* A refusal is told as any other is. */
void triggers_take_reply(struct ui *ui, const struct reply *reply)
{
	if (reply->ok && reply->id && reply->id == ui->firings.awaited)
		arm(ui, ui->firings.awaiting);
}

void triggers_take_firing(struct ui *ui, struct message *message)
{
	struct firings *firings = &ui->firings;

	if (!ui->rewinding)
		ui_note(ui, ROLE_WARNING, "%s", report_firing(&message->firing).text);
	if (ui_is_replay(ui) || !ui->latest)
		return;

	size_t place = firings->count++ % FIRINGS_KEPT;

	message_keep(&firings->kept[place].firing, message);
	message_keep(&firings->kept[place].frame, ui->latest);
}

/* The latest first, then each earlier one that is kept, and round again. */
static void visit(struct ui *ui)
{
	struct firings *firings = &ui->firings;
	size_t oldest = firings->count - MIN(firings->count, FIRINGS_KEPT) + 1;

	if (!firings->count) {
		ui_note(ui, ROLE_NOTICE, "No trigger has fired; ! arms one");
		return;
	}
	firings->visited = firings->visited > oldest ? firings->visited - 1 : firings->count;

	size_t place = (firings->visited - 1) % FIRINGS_KEPT;

	ui->paused = true;
	ui->totals = false;
	message_keep(&ui->shown, firings->kept[place].frame);
	ui_note(ui, ROLE_NOTICE, "%s. This is its frame; Z goes on",
		report_firing(&firings->kept[place].firing->firing).text);
}

bool triggers_act(struct ui *ui, enum action_id action)
{
	if (action == DO_ARM)
		prompt_open(&ui->prompt,
			    (struct question){ .label = "Trigger (kern>50 for 5s, wait>1s, drops)",
					       .accept = accept_condition },
			    NULL);
	else if (action == DO_NEXT_FIRING)
		visit(ui);
	return action == DO_ARM || action == DO_NEXT_FIRING;
}

/* What has happened comes before the conditions, which may not all fit. */
void triggers_draw(struct ui *ui, struct box *box)
{
	const struct firings *firings = &ui->firings;
	const struct armed *armed = firings->armed ? &firings->armed->armed : NULL;

	if (!armed || (!armed->conditions.n && !firings->count))
		return;

	struct pen pen = box_line(box);

	if (firings->visited)
		pen_printf(&pen, ROLE_WARNING, " AT FIRING %zu of %zu", firings->visited,
			   firings->count);
	else if (firings->count)
		pen_printf(&pen, ROLE_WARNING, " FIRED %zu×, last at %s (j)", firings->count,
			   date_local(firings->kept[(firings->count - 1) % FIRINGS_KEPT]
					      .firing->firing.time,
				      "%H:%M:%S")
				   .s);
	else
		pen_text(&pen, ROLE_TITLE, " ARMED");
	mouse_button(&ui->buttons, &pen, box->x, 'j');
	if (armed->unsaved)
		pen_printf(&pen, ROLE_WARNING, "  %s unsaved", brief_count(real(armed->unsaved)).s);
	if (armed->held_off)
		pen_printf(&pen, ROLE_NOTICE, "  %s held off",
			   brief_count(real(armed->held_off)).s);
	list_each(condition, &armed->conditions)
		pen_printf(&pen, ROLE_PLAIN, "%s%s", condition == armed->conditions.v ? "  " : ", ",
			   *condition);
}

void triggers_free(struct ui *ui)
{
	message_drop(ui->firings.armed);
	for (size_t i = 0; i < FIRINGS_KEPT; i++) {
		message_drop(ui->firings.kept[i].firing);
		message_drop(ui->firings.kept[i].frame);
	}
}
