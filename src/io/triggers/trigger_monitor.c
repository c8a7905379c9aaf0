#include "io/triggers/trigger_monitor.h"

struct trigger_monitor *trigger_monitor_open(const struct trigger_setup *setup,
					     const struct setup *measuring, struct queue *news,
					     struct error *error)
{
	struct trigger_monitor *trigger_monitor = xcalloc(1, sizeof(*trigger_monitor));
	bool ok = true;

	trigger_monitor->setup = *setup;
	trigger_monitor->measuring = measuring;
	trigger_monitor->news = news;
	trigger_monitor->window.keep = setup->keep;
	trigger_monitor->changed = setup->armed;
	episodes_init(&trigger_monitor->episodes, setup->hold_off, &measuring->filter);
	snapshots_init(&trigger_monitor->snapshots, &setup->snapshots, news);
	trigger_monitor->snapshots.patient = setup->searches;
	trigger_command_init(&trigger_monitor->trigger_command, setup->command, setup->on_screen,
			     &trigger_monitor->snapshots.spool, news);
	list_each(condition, &setup->conditions)
		ok = ok && episodes_add(&trigger_monitor->episodes, condition, error);
	if (ok && (!setup->armed || snapshots_prepare(&trigger_monitor->snapshots, error)))
		return trigger_monitor;
	free(trigger_monitor);
	return NULL;
}

/* Only the first header is judged: after a reconnection, a note says what has gone. */
bool trigger_monitor_check(const struct trigger_monitor *trigger_monitor,
			   const struct header *header, struct error *error)
{
	const struct setup *measuring = trigger_monitor->measuring;
	struct error why;

	if (trigger_monitor->header || trigger_monitor->setup.searches)
		return true;
	list_each(condition, &trigger_monitor->setup.conditions)
		if (!condition_check(condition, header, measuring->source, &measuring->settings,
				     &why))
			return fail(error, "--trigger '%.60s': %.650s", condition->text, why.text);
	return true;
}

static void end_snapshot(struct trigger_monitor *trigger_monitor)
{
	snapshots_end(&trigger_monitor->snapshots);
	message_keep(&trigger_monitor->opener, NULL);
}

/* A new run counts its time anew, so no snapshot reaches from one into another. */
static void take_header(struct trigger_monitor *trigger_monitor, struct message *message)
{
	if (trigger_monitor->header &&
	    trigger_monitor->header->header.start != message->header.start) {
		end_snapshot(trigger_monitor);
		window_clear(&trigger_monitor->window);
	}
	message_keep(&trigger_monitor->header, message);
}

static void keep(struct trigger_monitor *trigger_monitor, struct message *message)
{
	if (!trigger_monitor->setup.armed || !trigger_monitor->setup.snapshots.folder)
		return;
	window_add(&trigger_monitor->window, message);
	snapshots_add(&trigger_monitor->snapshots, message);
	if (trigger_monitor->window.crowded && !trigger_monitor->told_crowded)
		queue_push(trigger_monitor->news,
			   message_note(true,
					"%d MB do not hold %g s of these frames, so "
					"a snapshot will have less; raise --delay",
					WINDOW_BYTES_MAX >> 20, trigger_monitor->setup.keep));
	trigger_monitor->told_crowded |= trigger_monitor->window.crowded;
}

/* A firing while a snapshot is open shares that. */
static void save(struct trigger_monitor *trigger_monitor, struct message *message)
{
	struct firing *firing = &message->firing;
	struct error why;

	if (trigger_monitor->opener) {
		firing->snapshot =
			arena_strdup(&message->arena, trigger_monitor->opener->firing.snapshot);
		return;
	}
	firing->snapshot =
		snapshots_name(&trigger_monitor->snapshots, firing->time, &message->arena, &why);
	if (!firing->snapshot) {
		if (!trigger_monitor->unsaved++)
			queue_push(
				trigger_monitor->news,
				message_note(true, "firings get no snapshot now, as %s", why.text));
		return;
	}
	message_keep(&trigger_monitor->opener, message);
	trigger_monitor->after_left = trigger_monitor->setup.after;
	snapshots_begin(&trigger_monitor->snapshots, &trigger_monitor->header->header,
			&trigger_monitor->window, &trigger_monitor->measuring->filter, message);
}

/* A condition that cannot be measured never fires, which must not pass for a calm night. */
static void tell_blindness(struct trigger_monitor *trigger_monitor)
{
	for (size_t i = 0; i < trigger_monitor->episodes.count && !trigger_monitor->setup.searches;
	     i++) {
		const struct watched_condition *watched = &trigger_monitor->episodes.conditions[i];

		if (watched->blind && !trigger_monitor->told_blind[i])
			queue_push(trigger_monitor->news,
				   message_note(true, "the trigger '%s' cannot fire now: %s",
						watched->condition.text,
						condition_remedy(&watched->condition)));
		trigger_monitor->told_blind[i] = watched->blind;
	}
}

static struct message *take_frame(struct trigger_monitor *trigger_monitor,
				  const struct frame *frame)
{
	const struct watched_condition *fired = episodes_take(&trigger_monitor->episodes, frame);
	struct message *message =
		fired || trigger_monitor->by_hand ? episodes_firing(fired, frame) : NULL;

	trigger_monitor->by_hand = false;
	trigger_monitor->after_left -= frame->seconds;
	tell_blindness(trigger_monitor);
	if (message) {
		trigger_monitor->fired++;
		trigger_monitor->changed = true;
		if (trigger_monitor->setup.snapshots.folder)
			save(trigger_monitor, message);
		keep(trigger_monitor, message);
	}
	if (trigger_monitor->after_left <= SLACK_SECONDS)
		end_snapshot(trigger_monitor);
	if (message)
		trigger_command_start(&trigger_monitor->trigger_command, message);
	return message;
}

struct message *trigger_monitor_take(struct trigger_monitor *trigger_monitor,
				     struct message *message)
{
	if (message->type == MSG_HEADER)
		take_header(trigger_monitor, message);
	else if (message_forms[message->type].recorded && trigger_monitor->header)
		keep(trigger_monitor, message);
	return message->type == MSG_FRAME && trigger_monitor->setup.armed
		       ? take_frame(trigger_monitor, &message->frame)
		       : NULL;
}

struct message *trigger_monitor_news(struct trigger_monitor *trigger_monitor)
{
	const struct episodes *episodes = &trigger_monitor->episodes;
	uint64_t unsaved = trigger_monitor->unsaved + trigger_monitor->snapshots.lost;

	if (!trigger_monitor->changed &&
	    trigger_monitor->told_skipped == episodes->held_off + unsaved)
		return NULL;

	struct message *message = message_new(MSG_ARMED);

	message->armed = (struct armed){ .fired = trigger_monitor->fired,
					 .held_off = episodes->held_off,
					 .unsaved = unsaved };
	for (size_t i = 0; i < episodes->count; i++)
		*list_add(&message->arena, &message->armed.conditions) =
			arena_strdup(&message->arena, episodes->conditions[i].condition.text);
	trigger_monitor->changed = false;
	trigger_monitor->told_skipped = episodes->held_off + unsaved;
	return message;
}

void trigger_monitor_arm(struct trigger_monitor *trigger_monitor, const char *text)
{
	struct condition condition;
	struct error error;

	if (!text) {
		trigger_monitor->episodes.count = 0;
		memset(trigger_monitor->told_blind, 0, sizeof(trigger_monitor->told_blind));
	} else if (condition_parse(&condition, text, &error) &&
		   snapshots_prepare(&trigger_monitor->snapshots, &error) &&
		   episodes_add(&trigger_monitor->episodes, &condition, &error)) {
		trigger_monitor->setup.armed = true;
	} else {
		queue_push(trigger_monitor->news,
			   message_note(true, "It is not armed: %s", error.text));
	}
	trigger_monitor->changed = true;
}

void trigger_monitor_fire(struct trigger_monitor *trigger_monitor)
{
	trigger_monitor->by_hand = trigger_monitor->setup.armed;
	if (!trigger_monitor->setup.armed)
		queue_push(trigger_monitor->news,
			   message_note(true, "SIGUSR1 has nothing to save; start with --keep or "
					      "--trigger, or press !"));
}

bool trigger_monitor_check_search(const struct trigger_monitor *trigger_monitor,
				  struct error *error)
{
	for (size_t i = 0; i < trigger_monitor->episodes.count && trigger_monitor->setup.searches;
	     i++) {
		const struct condition *condition =
			&trigger_monitor->episodes.conditions[i].condition;

		if (!trigger_monitor->episodes.conditions[i].measured)
			return fail(error,
				    "--trigger '%.60s': no frame of this recording can tell, as %s",
				    condition->text, condition_remedy(condition));
	}
	return true;
}

void trigger_monitor_finish(struct trigger_monitor *trigger_monitor)
{
	end_snapshot(trigger_monitor);
}

/* Firings have been told one by one, but not what was skipped, nor that a search found nothing. */
static void sum_up(const struct trigger_monitor *trigger_monitor)
{
	uint64_t held_off = trigger_monitor->episodes.held_off,
		 unsaved = trigger_monitor->unsaved + trigger_monitor->snapshots.lost;
	char text[256] = "";

	if (!held_off && !unsaved && (trigger_monitor->fired || !trigger_monitor->setup.searches))
		return;
	text_append(text, sizeof(text), "triggers: %llu fired",
		    (unsigned long long)trigger_monitor->fired);
	if (unsaved)
		text_append(text, sizeof(text), ", %llu of them with no snapshot",
			    (unsigned long long)unsaved);
	if (held_off)
		text_append(text, sizeof(text),
			    "; %llu more were skipped within the hold-off of %g s",
			    (unsigned long long)held_off, trigger_monitor->setup.hold_off);
	queue_push(trigger_monitor->news, message_note(false, "%s", text));
}

void trigger_monitor_close(struct trigger_monitor *trigger_monitor)
{
	trigger_command_finish(&trigger_monitor->trigger_command);
	snapshots_free(&trigger_monitor->snapshots);
	sum_up(trigger_monitor);
	window_clear(&trigger_monitor->window);
	message_drop(trigger_monitor->header);
	message_drop(trigger_monitor->opener);
	free(trigger_monitor);
}
