#include "io/replay/search.h"

#include "base/clock.h"
#include "io/json/json.h"
#include "io/reader.h"

void search_start(struct search *search, struct goal goal, struct index *index)
{
	uint64_t earliest =
		goal.frame >= UNCOUNTED ? goal.frame : goal.frame - MIN(goal.frame, goal.lead);
	const struct mark *from = goal.kind == GOAL_TIME
					  ? index_before_time(index, goal.time, &goal.frame)
					  : index_before_frame(index, earliest);

	skimmer_start(&search->skimmer, index->fd, from);
	episodes_restart(&search->conditions);
	message_keep(&search->finding, NULL);
	search->goal = goal;
	search->passed = 0;
	search->found = search->task_ran = false;
	search->pid = NONE;
}

void search_free(struct search *search)
{
	lines_free(&search->skimmer.lines);
	message_keep(&search->finding, NULL);
}

/* The frame, or NULL if it is damaged. */
static struct message *read_frame(const char *text, size_t length)
{
	struct error ignored;
	struct message *message = json_read(text, length, &ignored);

	if (message && message->type == MSG_FRAME)
		return message;
	message_drop(message);
	return NULL;
}

/* The tasks, and all that follows them, are most of a frame, and most of the time to parse it. */
static struct message *read_cpus(const struct text_line *line)
{
	const char *tasks = memmem(line->text, line->length, ",\"tasks\":", strlen(",\"tasks\":"));

	if (!tasks)
		return read_frame(line->text, line->length);

	size_t length = (size_t)(tasks - line->text);
	char *start = memcpy(xcalloc(length + 1, 1), line->text, length);

	start[length] = '}';

	struct message *message = read_frame(start, length + 1);

	free(start);
	if (message && message->frame.cpus.n)
		return message;
	message_drop(message); /* another program has written it, in another order */
	return read_frame(line->text, line->length);
}

static bool has_drops(const struct glance *glance)
{
	struct message *message = glance_may_have_drops(glance)
					  ? read_frame(glance->line.text, glance->line.length)
					  : NULL;
	bool dropped = false;

	if (message)
		list_each(ring, &message->frame.rings)
			dropped |= real(ring->dropped) > 0;
	message_drop(message);
	return dropped;
}

static bool meets_condition(struct search *search, const struct glance *glance, bool counts,
			    bool ongoing)
{
	struct episodes *conditions = &search->conditions;
	bool cpus_will_do = true;

	for (size_t i = 0; i < conditions->count; i++)
		cpus_will_do &= condition_needs_only_cpus(&conditions->conditions[i].condition);

	struct message *message = cpus_will_do ? read_cpus(&glance->line)
					       : read_frame(glance->line.text, glance->line.length);
	const struct watched_condition *met =
		message ? episodes_take(conditions, &message->frame) : NULL;

	if (message && !met && ongoing)
		met = episodes_any_met(conditions);
	if (met && counts)
		search->finding = episodes_firing(met, &message->frame);
	message_drop(message);
	return search->finding;
}

/*
 * JSON may spell other characters with escapes, so only a plain name can be looked for in its text.
 */
static bool may_name(const struct text_line *line, const char *name)
{
	for (const char *at = name; *at; at++)
		if (*at < ' ' || *at > '~' || strchr("\"\\/", *at))
			return true;

	char *text = memcpy(xcalloc(line->length + 1, 1), line->text, line->length);
	bool found = strcasestr(text, name);

	free(text);
	return found;
}

static const struct task *task_named(const struct frame *frame, const char *name)
{
	list_each(task, &frame->tasks)
		if (!task->asleep &&
		    (strcasestr(task->comm, name) || strcasestr(task->process, name) ||
		     (task->cmdline && strcasestr(task->cmdline, name))))
			return task;
	return NULL;
}

static bool has_task(struct search *search, const struct glance *glance, bool counts, bool ongoing)
{
	struct message *message = may_name(&glance->line, search->name)
					  ? read_frame(glance->line.text, glance->line.length)
					  : NULL;
	const struct task *task = message ? task_named(&message->frame, search->name) : NULL;

	if (task && counts && (ongoing || !search->task_ran)) {
		search->finding = message_note(
			false, "%s runs in this frame; j finds the next time that it starts to",
			task->comm);
		search->pid = task_pid(task);
	}
	search->task_ran = task;
	message_drop(message);
	return search->finding;
}

/* The frames before those that count tell whether something begins, or only goes on. */
static bool is_goal(struct search *search, const struct glance *glance)
{
	const struct goal *goal = &search->goal;
	bool counts = glance->mark.frames >= goal->frame;
	bool ongoing = goal->takes_ongoing && glance->mark.frames == goal->frame;

	switch (goal->kind) {
	case GOAL_FRAME:
		return counts;
	case GOAL_TIME:
		return counts && glance->mark.time >= goal->time;
	case GOAL_SWITCH:
		return counts && search->passed > 1 &&
		       !source_equal(glance->source, search->source);
	case GOAL_DROP:
		return counts && has_drops(glance);
	case GOAL_CONDITION:
		return meets_condition(search, glance, counts, ongoing);
	case GOAL_TASK:
		return has_task(search, glance, counts, ongoing);
	default:
		return false;
	}
}

static void search_line(struct search *search)
{
	struct glance glance;
	enum skimmed found = skimmer_next(&search->skimmer, &glance);

	if (found == SKIMMED_TRIGGER) {
		search->found = search->goal.kind == GOAL_TRIGGER && search->passed &&
				search_target(search)->frames >= search->goal.frame;
	} else if (found == SKIMMED_FRAME) {
		search->trail[search->passed++ % WARM_UP_FRAMES] = glance.mark;
		search->found = is_goal(search, &glance);
		search->source = glance.source;
	}
}

bool search_continue(struct search *search, uint64_t deadline)
{
	while (!search->found && !search->skimmer.ended && clock_now() < deadline)
		search_line(search);
	if (search->skimmer.ended &&
	    (search->goal.kind == GOAL_FRAME || search->goal.kind == GOAL_TIME))
		search->found = search->passed;
	return search->found || search->skimmer.ended;
}

/* The trail is a ring of the last frames passed; 0 steps is the latest. */
static const struct mark *trail_back(const struct search *search, uint64_t steps)
{
	return &search->trail[(search->passed - 1 - steps) % WARM_UP_FRAMES];
}

const struct mark *search_target(const struct search *search)
{
	return trail_back(search, 0);
}

/* As far back as the trail goes, but within one run and within WARM_UP_BYTES. */
const struct mark *search_warm_up(const struct search *search)
{
	const struct mark *target = search_target(search);
	uint64_t steps = 0;

	while (steps + 1 < MIN(search->passed, WARM_UP_FRAMES) &&
	       target->bytes - trail_back(search, steps + 1)->bytes <= WARM_UP_BYTES &&
	       !place_is_before(trail_back(search, steps + 1)->header, target->header) &&
	       trail_back(search, steps + 1)->has_header == target->has_header)
		steps++;
	return trail_back(search, steps);
}
