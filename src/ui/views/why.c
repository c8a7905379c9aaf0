/* The Why view: what is wrong, weightiest first, with the way to each finding's evidence. */
#include <limits.h>

#include "report/tasks/tasks.h"
#include "report/why/checks.h"
#include "report/why/why.h"
#include "stats/wait_picture.h"
#include "ui/widgets/ranked.h"

#define LEAD_WIDTH 8
/* A finding passes the one above it only if it weighs so many times as much. */
#define OVERTAKING 1.25
#define READING_SECONDS 15

/* Where a finding's evidence is. */
struct lead {
	uint64_t identity; /* of the finding */
	int view, stacks_of;
	struct subject subject;
	uint64_t row;
	int y, lines; /* as it was last drawn */
};

struct why_state {
	struct recent recent;
	struct evidence totals;
	struct phases phases;	/* of the totals */
	struct subject subject; /* whom it is about */

	/* What is shown. It is made anew only when one of the first three has changed. */
	struct message *frame;
	bool of_totals, is_current;
	struct diagnosis diagnosis;
	struct lead leads[FINDINGS_MAX];
	struct arena arena;

	int selected, top;
	double held_still; /* the seconds for which no finding changes its place, after a key */
};

static const struct term terms[] = {
	{ "LOST", "the seconds of someone's time that the cause has taken or wasted, summed over "
		  "threads. It is of the last 10 s, or of the totals" },
	{ "±", "the 95% margin of a share that comes from samples; all times are measured" },
	{ "a chain",
	  "where the holder of a lock, or a server, is held up itself, one finding goes on "
	  "to the root, and has the time of all links" },
	{ "Checked", "the kinds that were looked for. Waits and I/O pause for 30 s if their hooks "
		     "take over 4% of a CPU and nothing points to them" },
	{ 0 },
};

/* Several processes of one name, or short-lived ones, are that program's group. */
static struct subject subject_of(const struct finding_party *party)
{
	struct subject subject = { party->pid, NONE, party->pid == NONE ? party->cpu : NONE };
	struct task task = { 0 };

	if (!party->name || (party->pid != NONE && !party->namesakes))
		return subject;
	text_copy(task.process, COMM_SIZE, party->name);
	return (struct subject){ NONE, NONE, NONE, group_of_task(GROUP_NAME, &task) };
}

/* Waits are their victim's, and all other evidence is the culprit's. */
static struct lead lead_of(const struct finding *finding)
{
	const struct wait *wait = finding_grounds(finding)->wait;
	bool of_victim = finding->view == VIEW_WAITS || finding->view == VIEW_NOISE ||
			 finding->kind == FINDING_RECLAIM;
	struct lead lead = { finding_identity(finding), finding->view, STACKS_OF_CPU,
			     subject_of(of_victim ? &finding->victim : &finding->culprit) };

	if (finding->view == VIEW_COMPARE || finding->view == VIEW_NOISE)
		lead.subject = (struct subject){ NONE, NONE, finding->victim.cpu };
	if (finding->kind == FINDING_MEMORY && finding->culprit.function) {
		lead.view = VIEW_STACKS;
		lead.stacks_of = STACKS_OF_MEMORY;
	}
	if (wait) {
		struct wait shown = *wait;

		wait_blame_holder(&shown);
		lead.row = wait_group_identity(&shown);
	}
	return lead;
}

static size_t place_before(const struct why_state *state, const struct finding *finding)
{
	size_t place = 0;

	while (place < state->diagnosis.findings.n &&
	       state->leads[place].identity != finding_identity(finding))
		place++;
	return place;
}

static bool goes_above(const struct why_state *state, const struct finding *lower,
		       const struct finding *upper)
{
	size_t ours = place_before(state, lower), theirs = place_before(state, upper);

	return ours < theirs &&
	       (state->held_still > 0 || upper->seconds < OVERTAKING * lower->seconds);
}

/* They come weightiest first, and go back to their old order as far as that is allowed. */
static void keep_places(const struct why_state *state, finding_list *findings)
{
	for (size_t next = 1; next < findings->n; next++) {
		for (struct finding *at = &findings->v[next];
		     at > findings->v && goes_above(state, at, at - 1); at--) {
			struct finding upper = at[-1];

			at[-1] = *at;
			*at = upper;
		}
	}
}

static void diagnose_anew(struct why_state *state, struct ui *ui, const struct evidence *evidence)
{
	struct subject subject = state->subject;
	struct members members =
		subject.group.kind ? ui_members(ui, &subject.group) : (struct members){ 0 };
	struct frame frame = evidence_frame(evidence, &ui->scratch);
	struct why_scope scope = { subject, &ui->show.listing.filter,
				   subject.group.kind ? &members : NULL };
	struct conclusion conclusion = diagnose(&frame, &evidence->coverage, scope, &ui->scratch);
	finding_list *findings = &conclusion.findings;
	uint64_t selected = state->leads[state->selected].identity;
	bool follows = state->selected || state->held_still > 0;

	if (state->of_totals)
		phases_diagnose(&state->phases, scope, findings, &ui->scratch);
	keep_places(state, findings);
	arena_free(&state->arena);
	state->diagnosis = diagnosis_in_words(&conclusion, &frame, &evidence->coverage,
					      &ui->header->header, &state->arena);
	state->selected = CLAMP(state->selected, 0, (int)findings->n - 1);
	for (size_t i = 0; i < findings->n; i++) {
		state->leads[i] = lead_of(&findings->v[i]);
		if (follows && state->leads[i].identity == selected)
			state->selected = (int)i;
	}
	members_free(&members);
}

static void update(struct why_state *state, struct ui *ui)
{
	bool of_totals = ui->totals && state->totals.sum.has_parts;

	if (state->is_current && state->frame == ui->shown && state->of_totals == of_totals)
		return;
	message_keep(&state->frame, ui->shown);
	state->of_totals = of_totals;
	state->is_current = true;
	if (of_totals) {
		diagnose_anew(state, ui, &state->totals);
		return;
	}

	struct evidence evidence = { 0 };

	/* A paused screen may have gone to a frame from long ago. */
	if (recent_has(&state->recent, ui->shown))
		evidence = recent_evidence(&state->recent, &ui->show.listing.filter);
	else
		evidence_add(&evidence, &ui->shown->frame, NULL);
	diagnose_anew(state, ui, &evidence);
	evidence_clear(&evidence);
}

static struct line scope_in_words(const struct why_state *state, struct ui *ui)
{
	struct line filters =
		listing_filters_in_words(&(struct listing){ .filter = ui->show.listing.filter });
	struct task task = { .process = "process" };
	struct line line = { "" };

	subject_sum(state->subject, &ui->shown->frame, &task);
	if (state->subject.group.kind)
		say(line, ", for %s", group_in_words(&state->subject.group).s);
	else if (state->subject.pid != NONE)
		say(line, ", for %s", task_in_words(task.process, state->subject.pid).s);
	else if (filters.s[0])
		say(line, ", for %s", filters.s);
	if (line.s[0])
		say(line, "; = for all");
	return line;
}

static int lines_of(struct box box, const char *lead, const char *text)
{
	box.height = 0;
	return box_paragraph(&box, ROLE_PLAIN, INT_MAX, lead, text);
}

/* With the blank line that follows it. */
static int height_of(struct box box, const struct worded_finding *finding)
{
	box_take_left(&box, LEAD_WIDTH);
	return lines_of(box, "", finding->text) + lines_of(box, "", finding->advice) + 1;
}

static void draw_finding(struct box box, const struct worded_finding *finding, bool is_selected)
{
	struct box lead = box_take_left(&box, LEAD_WIDTH);
	struct pen pen = box_line(&lead);

	pen_printf(&pen, is_selected ? ROLE_SELECTED : ROLE_TITLE, "%c%6s", is_selected ? '>' : ' ',
		   finding_weight_in_words(finding->seconds).s);
	box_paragraph(&box, is_selected ? ROLE_TITLE : ROLE_PLAIN, box.height, "", finding->text);
	box_paragraph(&box, ROLE_FAINT, box.height, "", finding->advice);
}

static void scroll_to_selection(struct why_state *state, struct box box)
{
	const struct worded_finding *findings = state->diagnosis.findings.v;
	int first = state->selected, lines = height_of(box, &findings[first]) - 1;

	while (first > 0 && (lines += height_of(box, &findings[first - 1])) <= box.height)
		first--;
	state->top = CLAMP(state->top, first, state->selected);
}

static void draw_findings(struct why_state *state, struct box box)
{
	const worded_list *findings = &state->diagnosis.findings;
	struct pen titles = box_line(&box);
	int hidden = 0;

	scroll_to_selection(state, box);
	for (int i = 0; i < (int)findings->n; i++) {
		int lines = height_of(box, &findings->v[i]);
		bool fits = i == state->top || (i > state->top && lines - 1 <= box.height);
		struct box own = box_take(&box, fits ? lines : i < state->top ? 0 : box.height);

		state->leads[i].y = own.y;
		state->leads[i].lines = fits ? own.height : 0;
		hidden += !fits;
		if (fits)
			draw_finding(own, &findings->v[i], i == state->selected);
	}
	pen_text(&titles, ROLE_HEADING, "   LOST WHAT IS WRONG, AND WHAT TO TRY");
	if (hidden)
		pen_printf(&titles, ROLE_HEADING, " (the arrows go to %d more)", hidden);
	pen_fill(&titles, ROLE_HEADING, titles.end);
}

static void draw(void *self, struct ui *ui, struct box box)
{
	struct why_state *state = self;
	const struct diagnosis *diagnosis = &state->diagnosis;

	if (!ui_is_replay(ui) && !state->recent.frames.n) {
		box_paragraph(&box, ROLE_PLAIN, 2, " ",
			      ui->requests.settings.why
				      ? "The first findings come with the next frame"
				      : "Findings are not being gathered; X starts that");
		return;
	}
	update(state, ui);

	const char *passed = checks_passed_in_words(diagnosis, &ui->scratch);
	const char *left = checks_left_in_words(diagnosis, &ui->scratch);
	int left_lines = MIN(lines_of(box, " ", left), MAX(1, box.height / 6));

	box_paragraph(&box, ROLE_TITLE, 1, " ",
		      arena_printf(&ui->scratch, "%s%s", diagnosis_headline(diagnosis).s,
				   scope_in_words(state, ui).s));

	struct box foot = box;

	if (diagnosis->findings.n) {
		foot = ranked_take_foot(&box, 8, "", lines_of(box, " ", passed) + left_lines);
		draw_findings(state, box);
	}
	box_paragraph(&foot, ROLE_FAINT, foot.height - left_lines, " ", passed);
	box_paragraph(&foot, ROLE_NOTICE, foot.height, " ", left);
}

static void ask_about(struct why_state *state, struct subject subject)
{
	state->subject = subject_is_tasks(subject) ? subject : NO_SUBJECT;
	state->diagnosis.findings.n = 0;
	state->selected = state->top = 0;
	state->is_current = false;
	state->held_still = 0;
}

static void go_to_evidence(struct why_state *state, struct ui *ui)
{
	const struct lead *lead = &state->leads[state->selected];

	if (!state->diagnosis.findings.n) {
		ui_note(ui, ROLE_NOTICE, "There is no finding, and so no evidence to open");
		return;
	}
	state->held_still = READING_SECONDS;
	ui->excursion =
		(struct excursion){ true, lead->view, lead->subject, state->subject, lead->row };
	ui->subject = lead->subject;
	if (lead->view == VIEW_STACKS)
		ui->show.stacks_of = lead->stacks_of;
	ui_go_to_tab(ui, lead->view);
}

static bool act(void *self, struct ui *ui, enum action_id action)
{
	struct why_state *state = self;
	int count = (int)state->diagnosis.findings.n;
	int movement = scroll_movement(&(struct scroll){ .page = 3, .rows = count }, action);

	if (movement) {
		state->selected =
			CLAMP(state->selected + CLAMP(movement, -count, count), 0, count - 1);
		state->held_still = READING_SECONDS;
		return true;
	}
	switch (action) {
	case DO_POINT:
		return true;
	case DO_ENTER:
		go_to_evidence(state, ui);
		return true;
	case DO_STACKS:
		if (count)
			ui->subject =
				subject_of(&state->diagnosis.findings.v[state->selected].culprit);
		return false;
	case DO_CLEAR:
		ui->show.listing.filter = (struct task_filter){ .uid = NONE };
		ask_about(state, ui->subject = NO_SUBJECT);
		return true;
	case DO_BACK:
		if (!subject_is_tasks(state->subject))
			return false;
		ask_about(state, ui->subject = NO_SUBJECT);
		return true;
	default:
		return false;
	}
}

static enum action_id click(void *self, struct ui *ui, int y, int x)
{
	struct why_state *state = self;

	for (int i = 0; i < (int)state->diagnosis.findings.n; i++) {
		if (y < state->leads[i].y || y >= state->leads[i].y + state->leads[i].lines)
			continue;
		if (i == state->selected)
			return DO_ENTER;
		state->selected = i;
		state->held_still = READING_SECONDS;
		return DO_POINT;
	}
	return DO_NOTHING;
}

/* A run without --why keeps nothing here, so that it costs nothing. */
static void take(void *self, const struct ui *ui, struct message *message)
{
	struct why_state *state = self;

	if (message->type != MSG_FRAME)
		return;
	if (!ui_is_replay(ui) && !message->frame.settings.why) {
		recent_clear(&state->recent);
		return;
	}
	state->held_still = fmax(0, state->held_still - message->frame.seconds);
	recent_add(&state->recent, message);
	evidence_add(&state->totals, &message->frame, &ui->show.listing.filter);
	phases_add(&state->phases, &message->frame, &ui->show.listing.filter);
}

static void show(void *self, struct ui *ui, bool in_sight)
{
	struct why_state *state = self;
	struct subject picked = subject_is_tasks(ui->subject) ? ui->subject : NO_SUBJECT;

	if (in_sight && !subject_equal(picked, state->subject))
		ask_about(state, picked);
	state->is_current = false;
}

static void open_view(void *self)
{
	ask_about(self, NO_SUBJECT);
}

static void zero(void *self)
{
	struct why_state *state = self;

	evidence_clear(&state->totals);
	phases_clear(&state->phases);
	state->is_current = false;
}

static void forget(void *self)
{
	struct why_state *state = self;

	zero(state);
	recent_clear(&state->recent);
	message_keep(&state->frame, NULL);
	arena_free(&state->arena);
	state->diagnosis = (struct diagnosis){ 0 };
	state->selected = state->top = 0;
}

static double totals_seconds(const void *self, const struct ui *ui)
{
	return ((const struct why_state *)self)->totals.sum.frame.seconds;
}

static const struct binding keys[] = {
	{ DO_ENTER, { ENTER_KEYS }, "open the finding's evidence", "Evidence" },
	{ DO_CLEAR, { '=' }, "ask of the whole machine", "All" },
	{ DO_GATHER, { 'X' }, "stop gathering, or start", "Stop", IF_MEASURING },
	{ 0 },
};

const struct view why_view = {
	.title = "Why",
	.key = '0',
	.question = "What is wrong, and why?",
	.gathers = SETTING(why),
	.keys = keys,
	.bar = ACTIONS(DO_ENTER, DO_REPORT, DO_STACKS, DO_TOTALS, DO_CLEAR, DO_ZERO, DO_GATHER),
	.terms = terms,
	.size = sizeof(struct why_state),
	.open = open_view,
	.take = take,
	.zero = zero,
	.forget = forget,
	.show = show,
	.draw = draw,
	.act = act,
	.click = click,
	.totals_seconds = totals_seconds,
};
