/* The Spans view: a row for each span, the selected one in detail, and the list to add one from. */
#include "base/clock.h"
#include "feed/span_spec.h"
#include "model/sum.h"
#include "report/spans/calls.h"
#include "report/histogram.h"
#include "report/spans/spans.h"
#include "ui/requests.h"
#include "ui/views/spans/slow_calls.h"

#define HIST_WIDTH 38
#define SLOWEST_KEPT_NS ((int64_t)(60 * NS_PER_SEC))

struct spans_state {
	struct frame_sum
		totals;	      /* of the spans alone: each since it was added, whatever the source */
	struct scroll scroll; /* of the spans */
	size_t histogram;     /* 0 for time, then each counter */
	struct scroll buckets;	 /* of that histogram */
	struct message *catalog; /* the reply that lists what can be added */
	struct scroll picker;	 /* of those that match */
	uint64_t opened; /* the hash of the name of the span whose slow calls are open, or 0 */
	struct slow_calls slow_calls;
};

static const struct term terms[] = {
	{ "SPAN CALL/s",
	  "calls that ended; they are paired in the kernel, so ring drops cannot spoil them" },
	{ "ERRORS",
	  "negative returns, or a non-zero error field; a dash where the exit has neither" },
	{ "TOTAL MEAN MAX", "time from entry to exit, with part of the probes' own; in the warning "
			    "colour if some calls' times end at a tail call" },
	{ "P50 P99", "from a histogram, within 6.25%; dashes if most calls are unmatched" },
	{ "LOST",
	  "entries with no exit, exits with no entry, and those that found the table full" },
	{ "OPEN", "calls still in flight" },
	{ "Dropped", "its probes in a program have been taken out, so its figures are dashes" },
	{ "FROM CALLS", "the histogram, a row for each power of two; one with a + has several" },
	{ "TID TASK", "who made the calls" },
	{ "SLOWEST AT", "the slowest calls of the last minute, and when they began, in seconds "
			"since the start" },
	{ "SLOW USUAL",
	  "the time in a mean call: of those marked > in the histogram, and of those near "
	  "the median. % is the share in what the slow ones took longer" },
	{ "RAN IN", "the running time, shared out by the samples that fell in those calls" },
	{ "SPLIT", "# running, . runnable, - throttled, = blocked and ! interrupted. Running "
		   "includes steal" },
	{ "unmeasured", "the task lost the CPU during the call, or the counter was not running" },
	{ 0 },
};

static span_list summed_spans(const struct spans_state *state, struct ui *ui)
{
	return frame_sum_result(&state->totals, &state->totals.frame, &ui->scratch).spans;
}

static span_list shown_spans(const struct spans_state *state, struct ui *ui)
{
	return ui->totals ? summed_spans(state, ui) : ui->shown->frame.spans;
}

static const struct span *selected_span(const struct spans_state *state, span_list spans)
{
	return (size_t)state->scroll.selected < spans.n ? &spans.v[state->scroll.selected] : NULL;
}

static bool picking(const struct ui *ui)
{
	return ui->prompt.question.lists;
}

/* Those of the catalog that have the typed text in them. */
static name_list matches(const struct spans_state *state, const char *typed, struct arena *arena)
{
	name_list found = { 0 };

	if (!state->catalog)
		return found;
	list_each(name, &state->catalog->reply.names) {
		if (!strcasestr(*name, text_skip_space(typed)))
			continue;
		*list_add(arena, &found) = *name;
		/* What was typed in full comes first. */
		if (!strcasecmp(*name, typed) || !strcasecmp(span_spec_bare(*name), typed)) {
			found.v[found.n - 1] = found.v[0];
			found.v[0] = *name;
		}
	}
	return found;
}

static void match_row(const struct table *table, size_t index, struct cells *out)
{
	cell_text(out, ((const char *const *)table->data)[index]);
}

static void draw_picker(struct spans_state *state, struct ui *ui, struct box box)
{
	static const struct column columns[] = { { "Pairs and system calls of this kernel", -1,
						   0 } };
	name_list found = matches(state, ui->prompt.text, &ui->scratch);
	struct table table = TABLE("", columns, found.n, match_row, NULL, found.v);

	draw_table(&box, &table, &state->picker);
	if (!found.n)
		box_paragraph(&box, ROLE_FAINT, 3, " ",
			      "None match. Enter takes it as typed: count:TRACEPOINT, " SPAN_FORMS);
}

/* The slowest calls are those of the last minute, unless we are paused. */
static void draw_span(struct spans_state *state, struct ui *ui, struct box box,
		      const struct span *span)
{
	const struct span *recent = span_find(&state->totals.frame.spans, span->name);
	size_t which = state->histogram % (span->counters.n + 1);
	const struct span_counter *counter = which ? &span->counters.v[which - 1] : NULL;
	struct table hist =
		report_histogram(counter ? &counter->hist : &span->ns, "CALLS",
				 !counter || span_report_counts_time(counter), &ui->scratch);
	struct table tasks = span_report_tasks(span);
	const struct span *summed = recent && !ui->paused ? recent : span;
	struct table slowest = span_report_slowest(summed);

	box_paragraph(&box, ROLE_TITLE, 2, " ", span->name);
	if (summed->accounts.bands.n) {
		struct call_picture picture =
			call_picture_of(&summed->accounts, (struct call_range){ 0 }, &ui->scratch);
		struct box head = box_take(&box, box.width < 160 ? 2 : 1);

		box_paragraph(&head, ROLE_NOTICE, head.height, " ",
			      call_difference_in_words(&picture, &ui->scratch));
	}
	box_paragraph(&box, ROLE_PLAIN, MAX(3, box.height / 3), " ",
		      span_report_notes(span, &ui->scratch));
	list_each(each, &span->counters)
		box_paragraph(&box, each == counter ? ROLE_TITLE : ROLE_PLAIN, 1,
			      each == counter ? " > " : " ", span_report_counter(each).s);
	if (span->kind == SPAN_COUNT)
		return;

	struct box left = box_take_left(&box, HIST_WIDTH);

	box_take_left(&box, 1);

	struct box top = box_take(&box, MIN((int)tasks.rows + 1, box.height / 2));

	draw_table(&left, &hist, &state->buckets);
	draw_table(&top, &tasks, NULL);
	draw_table(&box, &slowest, NULL);
}

/* As the totals have it, unless we are paused. NULL if it has gone, or none is open. */
static const struct span *opened_span(const struct spans_state *state, const struct ui *ui)
{
	list_each(span, ui->paused ? &ui->shown->frame.spans : &state->totals.frame.spans)
		if (state->opened && text_hash(span->name) == state->opened)
			return span;
	return NULL;
}

static const char *why_no_accounts(const struct ui *ui)
{
	const struct feature *features = ui->header->header.features;

	if (ui_is_replay(ui))
		return "This part of the recording has no slow calls. That takes --explain, or "
		       "Enter on a span while recording";
	if (requests_gathers(ui, SETTING(explain)))
		return "The first accounts come with the next frame";
	return features[FEATURE_WAITS].why    ? features[FEATURE_WAITS].why
	       : features[FEATURE_STACKS].why ? features[FEATURE_STACKS].why
					      : "Slow calls are not being gathered; X starts that";
}

static void draw_opened(struct spans_state *state, struct ui *ui, struct box box,
			const struct span *span)
{
	struct pen pen = box_line(&box);

	pen_printf(&pen, ROLE_PLAIN, " %s", span_report_heading(span).s);
	if (span->accounts.known)
		slow_calls_draw(&state->slow_calls, ui, box, span);
	else
		box_paragraph(&box, ROLE_PLAIN, 3, " ", why_no_accounts(ui));
}

static void draw(void *self, struct ui *ui, struct box box)
{
	struct spans_state *state = self;

	if (picking(ui)) {
		draw_picker(state, ui, box);
		return;
	}

	if (opened_span(state, ui)) {
		draw_opened(state, ui, box, opened_span(state, ui));
		return;
	}

	span_list spans = shown_spans(state, ui);
	struct table table = span_report_spans(&spans);
	struct box top = box_take(&box, MIN((int)table.rows + 2, MAX(3, box.height / 3)));

	draw_table(&top, &table, &state->scroll);

	const struct span *selected = selected_span(state, spans);

	if (selected)
		draw_span(state, ui, box, selected);
	else if (ui_is_replay(ui))
		box_paragraph(&box, ROLE_PLAIN, 2, " ", "Nothing was being timed in this frame.");
	else
		box_paragraph(&box, ROLE_PLAIN, 2, " ",
			      "Nothing is being timed. Press A to choose a system call or a pair "
			      "of tracepoints. For a function, press A on it in Stacks.");
}

/* Takes the selected match, or with none the text as it was typed. */
static bool accept_span(void *self, struct ui *ui, const char *text, struct error *error)
{
	struct spans_state *state = self;
	name_list found = matches(state, text, &ui->scratch);
	struct span_spec spec;

	if (found.v && (size_t)state->picker.selected < found.n)
		text = found.v[state->picker.selected];
	if (!span_spec_parse(&spec, text, error))
		return false;
	requests_send(ui, (struct request){ .op = OP_SPAN_ADD, .span = text }, "D deletes it");
	return true;
}

static void start_picking(struct spans_state *state, struct ui *ui)
{
	prompt_open(&ui->prompt,
		    (struct question){ .label = "Add a span",
				       .accept = accept_span,
				       .self = state,
				       .lists = true },
		    NULL);
	state->picker.selected = 0;
	requests_send(ui, (struct request){ .op = OP_CATALOG }, NULL);
}

static bool delete_selected(const struct spans_state *state, struct ui *ui)
{
	const struct span *span = selected_span(state, shown_spans(state, ui));

	if (span)
		requests_send(ui, (struct request){ .op = OP_SPAN_DELETE, .span = span->name },
			      "A adds it again");
	return span;
}

static bool open_selected(struct spans_state *state, struct ui *ui)
{
	const struct span *span = selected_span(state, shown_spans(state, ui));

	if (!span)
		return false;
	if (span->kind == SPAN_COUNT || span->paired_by != PAIRED_BY_THREAD) {
		ui_note(ui, ROLE_NOTICE, "Only calls that one thread makes can be explained");
		return true;
	}
	slow_calls_reset(&state->slow_calls);
	state->opened = text_hash(span->name);
	if (!ui_is_replay(ui) && !requests_gathers(ui, SETTING(explain)))
		requests_gather(ui, SETTING(explain), true, "X in this view stops that");
	return true;
}

static bool act_on_opened(struct spans_state *state, struct ui *ui, enum action_id action)
{
	if (slow_calls_act(&state->slow_calls, ui, opened_span(state, ui), action))
		return true;
	if (action == DO_BACK)
		state->opened = 0;
	return action == DO_BACK;
}

static bool act(void *self, struct ui *ui, enum action_id action)
{
	struct spans_state *state = self;

	if (picking(ui))
		return scroll_act(&state->picker, action);
	if (opened_span(state, ui) && action != DO_ADD_SPAN && action != DO_EXPLAIN)
		return act_on_opened(state, ui, action);
	switch (action) {
	case DO_ENTER:
		return open_selected(state, ui);
	case DO_EXPLAIN:
		requests_gather(ui, SETTING(explain), !requests_gathers(ui, SETTING(explain)),
				"X changes that back");
		return true;
	case DO_ADD_SPAN:
		state->opened = 0;
		start_picking(state, ui);
		return true;
	case DO_DELETE_SPAN:
		return delete_selected(state, ui);
	case DO_NEXT_PANE:
		state->histogram++;
		return true;
	case DO_PAGE_UP:
	case DO_PAGE_DOWN:
		return scroll_act(&state->buckets, action);
	default:
		return scroll_act(&state->scroll, action);
	}
}

static enum action_id click(void *self, struct ui *ui, int y, int x)
{
	struct spans_state *state = self;

	if (opened_span(state, ui))
		return slow_calls_click(&state->slow_calls, y, x);
	return scroll_click(picking(ui) ? &state->picker : &state->scroll, y, x);
}

/* The slowest calls are those of the last minute, so that an old one cannot hide the new. */
static void expire_slowest(span_list *spans, int64_t now)
{
	list_each(span, spans)
		list_keep(call, &span->slowest,
			  call->start_ns + (int64_t)call->max_ns >= now - SLOWEST_KEPT_NS);
}

static void take_frame(struct spans_state *state, const struct frame *frame)
{
	struct frame part = { .seconds = frame->seconds, .spans = frame->spans };

	if (!frame->spans.n) {
		frame_sum_clear(&state->totals);
		return;
	}
	expire_slowest(&state->totals.frame.spans, frame->end_ns);
	frame_merge(&state->totals, &part);
	frame_sum_thin(&state->totals, &(struct thinning){ .latest = &part });
	expire_slowest(&state->totals.frame.spans, frame->end_ns); /* of a very long frame's own */
}

static void take(void *self, const struct ui *ui, struct message *message)
{
	struct spans_state *state = self;

	if (message->type == MSG_FRAME)
		take_frame(state, &message->frame);
	else if (message->type == MSG_REPLY && message->reply.names.n)
		message_keep(&state->catalog, message);
}

static void zero(void *self)
{
	frame_sum_clear(&((struct spans_state *)self)->totals);
}

static void forget(void *self)
{
	zero(self);
	slow_calls_reset(&((struct spans_state *)self)->slow_calls);
	message_keep(&((struct spans_state *)self)->catalog, NULL);
}

static double totals_seconds(const void *self, const struct ui *ui)
{
	const span_list *spans = &((const struct spans_state *)self)->totals.frame.spans;
	double longest = 0;

	list_each(span, spans)
		longest = fmax(longest, span->seconds);
	return spans->n ? longest : ui->frame.seconds;
}

static void open_view(void *self)
{
	((struct spans_state *)self)->buckets.selected = NONE;
}

static void show(void *self, struct ui *ui, bool in_sight)
{
	((struct spans_state *)self)->buckets.top = 0;
}

/* Each page has its own keys on the function bar. */
static const char *label(const void *self, const struct ui *ui, enum action_id action)
{
	const struct spans_state *state = self;
	bool is_open = opened_span(state, ui), has_call = is_open && state->slow_calls.has_call;

	switch (action) {
	case DO_ENTER:
		return has_call ? "Culprit" : is_open ? "Call" : NULL;
	case DO_BACK:
	case DO_STACKS:
		return is_open ? NULL : "";
	case DO_LEFT:
	case DO_RIGHT:
	case DO_RANGE_SHORTER:
	case DO_RANGE_LONGER:
		return is_open && !has_call ? NULL : "";
	case DO_ADD_SPAN:
	case DO_DELETE_SPAN:
	case DO_TOTALS:
	case DO_NEXT_PANE:
		return is_open ? "" : NULL;
	default:
		return NULL;
	}
}

static const struct binding keys[] = {
	{ DO_ENTER, { ENTER_KEYS }, "slow calls, a call, a culprit", "Explain" },
	{ DO_LEFT, { KEY_LEFT }, "slow begins at shorter calls", "From" },
	{ DO_RIGHT, { KEY_RIGHT }, "slow begins at longer calls", "From" },
	{ DO_RANGE_SHORTER, { '<' }, "slow ends at shorter calls", "To" },
	{ DO_RANGE_LONGER, { '>' }, "slow ends at longer calls", "To" },
	{ DO_CLEAR, { '=' }, "the default range for slow" },
	{ DO_EXPLAIN, { 'X' }, "stop explaining, or start", NULL, IF_MEASURING },
	{ DO_ADD_SPAN, { 'A' }, "add a span to time", "Add", IF_MEASURING },
	{ DO_DELETE_SPAN, { 'D' }, "delete the selected span", "Delete", IF_MEASURING },
	{ DO_NEXT_PANE, { 'v' }, "next histogram", "Next histogram" },
	{ 0 },
};

const struct view spans_view = {
	.title = "Spans",
	.key = '6',
	.question = "How long is that call?",
	.keys = keys,
	.bar = ACTIONS(DO_ENTER, DO_BACK, DO_LEFT, DO_RIGHT, DO_RANGE_SHORTER, DO_RANGE_LONGER,
		       DO_STACKS, DO_ADD_SPAN, DO_DELETE_SPAN, DO_TOTALS, DO_ZERO, DO_NEXT_PANE),
	.terms = terms,
	.size = sizeof(struct spans_state),
	.open = open_view,
	.take = take,
	.zero = zero,
	.forget = forget,
	.show = show,
	.draw = draw,
	.act = act,
	.label = label,
	.click = click,
	.totals_seconds = totals_seconds,
};
