#include "io/triggers/sentry.h"

struct sentry *sentry_open(const struct trigger_setup *setup, const struct setup *measuring,
			   struct queue *news, struct error *error)
{
	struct sentry *sentry = xcalloc(1, sizeof(*sentry));
	bool ok = true;

	sentry->setup = *setup;
	sentry->measuring = measuring;
	sentry->news = news;
	sentry->window.keep = setup->keep;
	sentry->changed = setup->armed;
	episodes_init(&sentry->episodes, setup->hold_off, &measuring->filter);
	snapshots_init(&sentry->snapshots, &setup->snapshots, news);
	sentry->snapshots.patient = setup->searches;
	reaction_init(&sentry->reaction, setup->command, setup->on_screen, &sentry->snapshots.spool,
		      news);
	list_each(condition, &setup->conditions)
		ok = ok && episodes_add(&sentry->episodes, condition, error);
	if (ok && (!setup->armed || snapshots_prepare(&sentry->snapshots, error)))
		return sentry;
	free(sentry);
	return NULL;
}

/* Only the first header is judged: after a reconnection, a note says what has gone. */
bool sentry_check(const struct sentry *sentry, const struct header *header, struct error *error)
{
	const struct setup *measuring = sentry->measuring;
	struct error why;

	if (sentry->header || sentry->setup.searches)
		return true;
	list_each(condition, &sentry->setup.conditions)
		if (!condition_check(condition, header, measuring->source, &measuring->settings,
				     &why))
			return fail(error, "--trigger '%.60s': %.650s", condition->text, why.text);
	return true;
}

static void end_snapshot(struct sentry *sentry)
{
	snapshots_end(&sentry->snapshots);
	message_keep(&sentry->opener, NULL);
}

/* A new run counts its time anew, so no snapshot reaches from one into another. */
static void take_header(struct sentry *sentry, struct message *message)
{
	if (sentry->header && sentry->header->header.start != message->header.start) {
		end_snapshot(sentry);
		window_clear(&sentry->window);
	}
	message_keep(&sentry->header, message);
}

static void keep(struct sentry *sentry, struct message *message)
{
	if (!sentry->setup.armed || !sentry->setup.snapshots.folder)
		return;
	window_add(&sentry->window, message);
	snapshots_add(&sentry->snapshots, message);
	if (sentry->window.crowded && !sentry->told_crowded)
		queue_push(sentry->news, message_note(true,
						      "%d MB do not hold %g s of these frames, so "
						      "a snapshot will have less; raise --delay",
						      WINDOW_BYTES_MAX >> 20, sentry->setup.keep));
	sentry->told_crowded |= sentry->window.crowded;
}

/* A firing while a snapshot is open shares that. */
static void save(struct sentry *sentry, struct message *message)
{
	struct firing *firing = &message->firing;
	struct error why;

	if (sentry->opener) {
		firing->snapshot = arena_strdup(&message->arena, sentry->opener->firing.snapshot);
		return;
	}
	firing->snapshot = snapshots_name(&sentry->snapshots, firing->time, &message->arena, &why);
	if (!firing->snapshot) {
		if (!sentry->unsaved++)
			queue_push(
				sentry->news,
				message_note(true, "firings get no snapshot now, as %s", why.text));
		return;
	}
	message_keep(&sentry->opener, message);
	sentry->after_left = sentry->setup.after;
	snapshots_begin(&sentry->snapshots, &sentry->header->header, &sentry->window, message);
}

/* A condition that cannot be measured never fires, which must not pass for a calm night. */
static void tell_blindness(struct sentry *sentry)
{
	for (size_t i = 0; i < sentry->episodes.count && !sentry->setup.searches; i++) {
		const struct watched_condition *watched = &sentry->episodes.conditions[i];

		if (watched->blind && !sentry->told_blind[i])
			queue_push(sentry->news,
				   message_note(true, "the trigger '%s' cannot fire now: %s",
						watched->condition.text,
						condition_remedy(&watched->condition)));
		sentry->told_blind[i] = watched->blind;
	}
}

static struct message *take_frame(struct sentry *sentry, const struct frame *frame)
{
	const struct watched_condition *fired = episodes_take(&sentry->episodes, frame);
	struct message *message = fired || sentry->by_hand ? episodes_firing(fired, frame) : NULL;

	sentry->by_hand = false;
	sentry->after_left -= frame->seconds;
	tell_blindness(sentry);
	if (message) {
		sentry->fired++;
		sentry->changed = true;
		if (sentry->setup.snapshots.folder)
			save(sentry, message);
		keep(sentry, message);
	}
	if (sentry->after_left <= SLACK_SECONDS)
		end_snapshot(sentry);
	if (message)
		reaction_start(&sentry->reaction, message);
	return message;
}

struct message *sentry_take(struct sentry *sentry, struct message *message)
{
	if (message->type == MSG_HEADER)
		take_header(sentry, message);
	else if (message_forms[message->type].recorded && sentry->header)
		keep(sentry, message);
	return message->type == MSG_FRAME && sentry->setup.armed
		       ? take_frame(sentry, &message->frame)
		       : NULL;
}

struct message *sentry_news(struct sentry *sentry)
{
	const struct episodes *episodes = &sentry->episodes;
	uint64_t unsaved = sentry->unsaved + sentry->snapshots.lost;

	if (!sentry->changed && sentry->told_skipped == episodes->held_off + unsaved)
		return NULL;

	struct message *message = message_new(MSG_ARMED);

	message->armed = (struct armed){ .fired = sentry->fired,
					 .held_off = episodes->held_off,
					 .unsaved = unsaved };
	for (size_t i = 0; i < episodes->count; i++)
		*list_add(&message->arena, &message->armed.conditions) =
			arena_strdup(&message->arena, episodes->conditions[i].condition.text);
	sentry->changed = false;
	sentry->told_skipped = episodes->held_off + unsaved;
	return message;
}

void sentry_arm(struct sentry *sentry, const char *text)
{
	struct condition condition;
	struct error error;

	if (!text) {
		sentry->episodes.count = 0;
		memset(sentry->told_blind, 0, sizeof(sentry->told_blind));
	} else if (condition_parse(&condition, text, &error) &&
		   snapshots_prepare(&sentry->snapshots, &error) &&
		   episodes_add(&sentry->episodes, &condition, &error)) {
		sentry->setup.armed = true;
	} else {
		queue_push(sentry->news, message_note(true, "It is not armed: %s", error.text));
	}
	sentry->changed = true;
}

void sentry_fire(struct sentry *sentry)
{
	sentry->by_hand = sentry->setup.armed;
	if (!sentry->setup.armed)
		queue_push(sentry->news,
			   message_note(true, "SIGUSR1 has nothing to save; start with --keep or "
					      "--trigger, or press !"));
}

bool sentry_check_search(const struct sentry *sentry, struct error *error)
{
	for (size_t i = 0; i < sentry->episodes.count && sentry->setup.searches; i++) {
		const struct condition *condition = &sentry->episodes.conditions[i].condition;

		if (!sentry->episodes.conditions[i].measured)
			return fail(error,
				    "--trigger '%.60s': no frame of this recording can tell, as %s",
				    condition->text, condition_remedy(condition));
	}
	return true;
}

void sentry_finish(struct sentry *sentry)
{
	end_snapshot(sentry);
}

/* Firings have been told one by one, but not what was skipped, nor that a search found nothing. */
static void sum_up(const struct sentry *sentry)
{
	uint64_t held_off = sentry->episodes.held_off,
		 unsaved = sentry->unsaved + sentry->snapshots.lost;
	char text[256] = "";

	if (!held_off && !unsaved && (sentry->fired || !sentry->setup.searches))
		return;
	text_append(text, sizeof(text), "triggers: %llu fired", (unsigned long long)sentry->fired);
	if (unsaved)
		text_append(text, sizeof(text), ", %llu of them with no snapshot",
			    (unsigned long long)unsaved);
	if (held_off)
		text_append(text, sizeof(text),
			    "; %llu more were skipped within the hold-off of %g s",
			    (unsigned long long)held_off, sentry->setup.hold_off);
	queue_push(sentry->news, message_note(false, "%s", text));
}

void sentry_close(struct sentry *sentry)
{
	reaction_finish(&sentry->reaction);
	snapshots_free(&sentry->snapshots);
	sum_up(sentry);
	window_clear(&sentry->window);
	message_drop(sentry->header);
	message_drop(sentry->opener);
	free(sentry);
}
