#include "feed/triggers/episodes.h"

#include "stats/history.h"

#define BY_HAND "SIGUSR1"

void episodes_init(struct episodes *episodes, double hold_off, const struct task_filter *filter)
{
	episodes->count = 0;
	episodes->filter = filter && filter_is_set(filter) ? filter : NULL;
	episodes->hold_off = hold_off;
	episodes_restart(episodes);
}

void episodes_restart(struct episodes *episodes)
{
	for (size_t i = 0; i < episodes->count; i++)
		episodes->conditions[i] =
			(struct watched_condition){ .condition = episodes->conditions[i].condition,
						    .met_at = -INFINITY };
	episodes->clock = 0;
	episodes->fired_at = -INFINITY;
	episodes->held_off = 0;
}

bool episodes_add(struct episodes *episodes, const struct condition *condition, struct error *error)
{
	for (size_t i = 0; i < episodes->count; i++)
		if (!strcmp(episodes->conditions[i].condition.text, condition->text))
			return true;
	if (episodes->count == CONDITIONS_MAX)
		return fail_usage(error, "there can be %d conditions at most; leave one out",
				  CONDITIONS_MAX);
	episodes->conditions[episodes->count++] =
		(struct watched_condition){ .condition = *condition, .met_at = -INFINITY };
	return true;
}

/* A very short frame can show that something has happened, but not that it has stopped. */
static void follow(struct watched_condition *watched, const struct frame *frame, struct gauge gauge)
{
	const struct condition *condition = &watched->condition;
	bool holds = gauge_meets(&gauge, condition);
	bool is_short = frame->seconds < GLIMPSE_SECONDS ||
			(frame->partial && condition->kind == WATCH_FINDING);

	watched->gauge = gauge;
	if (is_short && (condition->below || !holds))
		return;
	watched->blind = isnan(watched->gauge.value) && (watched->blind || !frame->partial);
	watched->measured |= !isnan(watched->gauge.value);
	watched->held = holds ? watched->held + frame->seconds : 0;
	watched->met = holds && watched->held + SLACK_SECONDS >= condition->lasts;
}

/* Whether a condition was met in that stretch of time, other than one that has yet to fire. */
static bool is_going_on(const struct episodes *episodes, double since)
{
	for (size_t i = 0; i < episodes->count; i++)
		if (episodes->conditions[i].met_at >= since && !episodes->conditions[i].waits)
			return true;
	return false;
}

/*
 * An episode lasts until its condition has not been met for the hold-off. Another that begins that
 * soon after a firing belongs to it if the two overlap, and otherwise waits for the hold-off to
 * end.
 */
const struct watched_condition *episodes_take(struct episodes *episodes, const struct frame *whole)
{
	struct arena arena = { 0 };
	struct frame frame =
		episodes->filter ? filter_frame(episodes->filter, whole, &arena) : *whole;
	double calm_since = episodes->clock - episodes->hold_off + SLACK_SECONDS;
	bool is_early = episodes->fired_at > calm_since,
	     overlaps = is_going_on(episodes, episodes->clock);
	const struct watched_condition *fired = NULL;

	episodes->clock += frame.seconds;
	for (size_t i = 0; i < episodes->count; i++) {
		struct watched_condition *watched = &episodes->conditions[i];
		bool was_met = watched->met, waited = watched->waits;

		follow(watched, &frame,
		       watched->condition.kind == WATCH_FINDING
			       ? gauge_of_findings(&watched->condition, whole, episodes->filter)
			       : gauge_read(&watched->condition, &frame));

		bool begins = watched->met && !was_met;
		bool is_new = watched->met && (waited || (begins && watched->met_at <= calm_since));

		watched->waits = is_new && is_early && (waited || !overlaps);
		if (is_new && !is_early && !fired)
			fired = watched;
		else if ((begins || waited) && !watched->waits)
			episodes->held_off++;
		if (watched->met)
			watched->met_at = episodes->clock;
	}
	if (fired)
		episodes->fired_at = episodes->clock;
	arena_free(&arena);
	return fired;
}

const struct watched_condition *episodes_any_met(const struct episodes *episodes)
{
	for (size_t i = 0; i < episodes->count; i++)
		if (episodes->conditions[i].met)
			return &episodes->conditions[i];
	return NULL;
}

static const char *in_words(const struct watched_condition *fired, struct arena *arena)
{
	const struct gauge *gauge = &fired->gauge;
	char words[128] = "";

	text_append(words, sizeof(words), "%s", condition_value(&fired->condition, gauge->value).s);
	if (gauge->margin > 0)
		text_append(words, sizeof(words), " (margin %s)", brief_percent(gauge->margin).s);
	if (gauge->cpu != NONE)
		text_append(words, sizeof(words), " on cpu%d", gauge->cpu);
	if (gauge->who[0])
		text_append(words, sizeof(words), ", by %s", gauge->who);
	return arena_strdup(arena, words);
}

struct message *episodes_firing(const struct watched_condition *fired, const struct frame *frame)
{
	struct message *message = message_new(MSG_TRIGGER);

	message->firing = (struct firing){
		.ns = frame->end_ns,
		.time = frame->time,
		.condition = arena_strdup(&message->arena, fired ? fired->condition.text : BY_HAND),
		.value = fired ? fired->gauge.value : NAN,
		.cpu = fired ? fired->gauge.cpu : NONE,
		.seen = fired ? in_words(fired, &message->arena) : "by hand",
	};
	return message;
}
