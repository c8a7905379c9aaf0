#include "feed/recent.h"

#define FRAMES_MAX 128

void recent_add(struct recent *recent, struct message *frame)
{
	size_t young = 0;

	*list_add(NULL, &recent->frames) = message_hold(frame);
	for (double seconds = 0;
	     young < MIN(recent->frames.n, FRAMES_MAX) && seconds < WINDOW_SECONDS - SLACK_SECONDS;)
		seconds += recent->frames.v[recent->frames.n - ++young]->frame.seconds;

	size_t gone = recent->frames.n - young;

	for (size_t i = 0; i < gone; i++)
		message_drop(recent->frames.v[i]);
	list_keep(each, &recent->frames, each >= recent->frames.v + gone);
}

bool recent_has(const struct recent *recent, const struct message *frame)
{
	list_each(message, &recent->frames)
		if (*message == frame)
			return true;
	return false;
}

struct evidence recent_evidence(const struct recent *recent, const struct task_filter *filter)
{
	struct evidence evidence = { 0 };

	list_each(message, &recent->frames)
		evidence_add(&evidence, &(*message)->frame, filter);
	return evidence;
}

void recent_clear(struct recent *recent)
{
	list_each(message, &recent->frames)
		message_drop(*message);
	free(recent->frames.v);
	*recent = (struct recent){ 0 };
}
