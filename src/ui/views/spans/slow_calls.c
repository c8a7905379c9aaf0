#include "ui/views/spans/slow_calls.h"

#include "report/spans/calls.h"
#include "report/findings/locks.h"
#include "ui/widgets/ranked.h"

#define HISTOGRAM_WIDTH 24
#define BAR_WIDTH 7
#define SENTENCE_LINES 3

static uint64_t next_band(uint64_t from_ns)
{
	return from_ns ? from_ns * 2 : 1;
}

/* In the bands that begin from `first_ns` to `last_ns`. */
static uint64_t calls_in(const struct call_accounts *accounts, uint64_t first_ns, uint64_t last_ns)
{
	uint64_t count = 0;

	list_each(band, &accounts->bands)
		if (band->from_ns >= first_ns && band->from_ns <= last_ns)
			count += band->count;
	return count;
}

/*
 * The highest band that the histogram's first row takes in. It is chosen so that the other rows
 * reach one band beyond the range, and it stays below the range where any band does.
 */
static uint64_t end_of_first_row(const struct slow_calls *page, int rows)
{
	uint64_t band = page->range.last_ns < page->highest_ns ? next_band(page->range.last_ns)
							       : page->highest_ns;

	for (int row = 1; row < rows; row++)
		band /= 2;
	return MAX(MIN(band, page->range.first_ns / 2), page->lowest_ns);
}

/*
 * A row for each power of two. Where they do not all fit, the first and the last row take in the
 * bands beyond them and get a +, so that the usual calls stay in sight.
 */
static void draw_bands(const struct slow_calls *page, struct ui *ui, struct box box,
		       const struct call_accounts *accounts)
{
	struct pen pen = box_line(&box);
	struct row {
		uint64_t from_ns, count;
		bool is_slow, has_several;
	} *rows = arena_alloc(&ui->scratch, (size_t)MAX(box.height, 1) * sizeof(*rows));
	uint64_t from = page->lowest_ns, last = end_of_first_row(page, box.height), most = 1;
	int count = 0;

	for (; count < box.height && from <= page->highest_ns; from = last = next_band(last)) {
		bool is_slow = from >= page->range.first_ns && from <= page->range.last_ns;

		if (count == box.height - 1 && from >= page->range.first_ns)
			last = is_slow ? MIN(page->range.last_ns, page->highest_ns)
				       : page->highest_ns;
		rows[count] =
			(struct row){ from, calls_in(accounts, from, last), is_slow, last > from };
		most = MAX(most, rows[count].count);
		count++;
	}
	pen_printf(&pen, ROLE_HEADING, "  %6s %6s", "FROM", "CALLS");
	pen_fill(&pen, ROLE_HEADING, pen.end);
	for (const struct row *row = rows; row < rows + count; row++) {
		pen = box_line(&box);
		pen_printf(&pen, row->is_slow ? ROLE_TITLE : ROLE_PLAIN, "%s %6s%c%6s %.*s",
			   row->is_slow ? ">" : " ", brief_duration((double)row->from_ns).s,
			   row->has_several ? '+' : ' ', brief_count(real(row->count)).s,
			   (int)ceil(BAR_WIDTH * real(row->count) / real(most)), "#######");
	}
}

/* The functions that ran share the room with the causes, where running is a part of the answer. */
static void draw_causes(struct box box, const struct call_picture *picture, struct scroll *scroll)
{
	struct table causes = call_report_causes(picture),
		     functions = call_report_functions(picture);

	if (call_report_has_functions(picture) && box.height > 4) {
		struct box top =
			box_take(&box, MIN((int)causes.rows + 1, MAX(2, box.height * 2 / 5)));

		draw_table(&box, &functions, NULL);
		box = top;
	}
	if (scroll)
		draw_table_in_full(box, &causes, scroll);
	else
		draw_table(&box, &causes, NULL);
}

static void draw_comparison(struct slow_calls *page, struct ui *ui, struct box box,
			    const struct span *span)
{
	const struct call_accounts *accounts = &span->accounts;
	struct call_picture picture = call_picture_of(accounts, page->range, &ui->scratch);
	struct table calls = call_report_calls(&picture);
	struct line unexplained = call_report_unexplained(span);

	if (!accounts->bands.n) {
		box_paragraph(&box, ROLE_PLAIN, 3, " ",
			      unexplained.s[0] ? unexplained.s : "No call has ended yet.");
		return;
	}

	struct box head = box_take(&box, box.width < 160 && box.height > 12 ? SENTENCE_LINES : 2);

	box_paragraph(&head, ROLE_TITLE, head.height, " ",
		      call_difference_in_words(&picture, &ui->scratch));
	page->range = picture.range;
	page->lowest_ns = accounts->bands.v[0].from_ns;
	page->highest_ns = accounts->bands.v[accounts->bands.n - 1].from_ns;

	struct box foot = ranked_take_foot(&box, 12, "", unexplained.s[0] != 0);
	struct box middle =
		box_take(&box, box.height - MIN((int)calls.rows + 2, box.height * 2 / 5));

	box_paragraph(&foot, ROLE_FAINT, 1, " ", unexplained.s);
	draw_bands(page, ui, box_take_left(&middle, HISTOGRAM_WIDTH), accounts);
	box_take_left(&middle, 1);
	draw_causes(middle, &picture, NULL);
	draw_table_in_full(box, &calls, &page->calls);
}

static const struct call_cause *selected_cause(const struct slow_calls *page,
					       const struct call_picture *picture)
{
	return (size_t)page->causes.selected < picture->causes.n
		       ? &picture->causes.v[page->causes.selected]
		       : NULL;
}

static const char *where_in_words(const struct call_cause *cause, struct arena *arena)
{
	if (!cause || !cause->has_wait)
		return "";
	if (cause->wait.lock.place.stack.n)
		return arena_printf(arena, "Its holder was in %s",
				    place_in_words(&cause->wait.lock.place, arena));
	return cause->wait.function ? arena_printf(arena, "It waited in %s", cause->wait.function)
				    : "";
}

static void draw_call(struct slow_calls *page, struct ui *ui, struct box box)
{
	const struct slow_call *call = &page->call;
	struct call_picture picture = call_picture_of_one(call, &ui->scratch);
	char timeline[CELL_SIZE];

	call_report_timeline(call, timeline, (size_t)CLAMP(box.width - 4, 1, CELL_SIZE - 1));
	box_paragraph(&box, ROLE_TITLE, 2, " ", call_report_title(call).s);

	struct pen pen = box_line(&box);

	pen_printf(&pen, ROLE_PLAIN, " |%s|", timeline);
	box_paragraph(&box, ROLE_FAINT, 2, " ", call_report_legend(call).s);
	box_paragraph(&box, ROLE_PLAIN, MAX(1, box.height / 4), " ",
		      call_report_stack(call, &ui->scratch));

	struct box foot = ranked_take_foot(&box, 7, "", 2);

	draw_causes(box, &picture, &page->causes);
	box_paragraph(&foot, ROLE_PLAIN, 2, " ",
		      where_in_words(selected_cause(page, &picture), &ui->scratch));
}

void slow_calls_draw(struct slow_calls *page, struct ui *ui, struct box box,
		     const struct span *span)
{
	if (page->has_call)
		draw_call(page, ui, box);
	else
		draw_comparison(page, ui, box, span);
}

/* Neither edge passes the other, or the end of the histogram. */
static bool move_edge(struct slow_calls *page, enum action_id action)
{
	struct call_range *range = &page->range;

	if (action == DO_LEFT)
		range->first_ns = MAX(range->first_ns / 2, page->lowest_ns);
	else if (action == DO_RIGHT)
		range->first_ns = MIN(next_band(range->first_ns), page->highest_ns);
	else if (action == DO_RANGE_SHORTER)
		range->last_ns = MAX(MIN(range->last_ns, page->highest_ns) / 2, page->lowest_ns);
	else if (action == DO_RANGE_LONGER)
		range->last_ns =
			MIN(next_band(MIN(range->last_ns, page->highest_ns)), page->highest_ns);
	else
		return false;
	if (action == DO_RANGE_SHORTER)
		range->first_ns = MIN(range->first_ns, range->last_ns);
	range->last_ns = MAX(range->last_ns, range->first_ns);
	/* At the end of the histogram, it takes in slower calls as they come. */
	if (range->last_ns >= page->highest_ns)
		range->last_ns = UINT64_MAX;
	range->is_chosen = true;
	page->calls = (struct scroll){ 0 };
	return true;
}

static void open_call(struct slow_calls *page, struct ui *ui, const struct span *span)
{
	struct call_picture picture = call_picture_of(&span->accounts, page->range, &ui->scratch);
	struct table table = call_report_calls(&picture);

	scroll_follow(&page->calls, &table);
	if ((size_t)page->calls.selected >= picture.calls.n) {
		ui_note(ui, ROLE_NOTICE, "There is no call to open yet");
		return;
	}
	arena_free(&page->arena);
	page->call = slow_call_copy(picture.calls.v[page->calls.selected], &page->arena);
	page->causes = (struct scroll){ 0 };
	page->has_call = true;
}

/* To the one who is to blame, or where there is none, to the caller itself. */
static void go_on(const struct slow_calls *page, struct ui *ui, const struct call_cause *cause,
		  bool to_stacks)
{
	const struct culprit *by = cause && cause->has_wait ? &cause->wait.by : NULL;
	bool has_culprit = by && by->kind == CULPRIT_TASK;
	struct thread thread =
		has_culprit ? (struct thread){ by->pid, by->tid } : page->call.thread;
	struct subject subject = { thread.pid, thread.tid, NONE };

	if (!cause || !ranked_is_one_task(ui, thread))
		return;
	if (!to_stacks) {
		ui->subject = subject;
		ui_go_to_tab(ui, VIEW_WAITS);
	} else if (cause->wait.lock.has_holder) {
		ui_go_to_stacks(ui, STACKS_OF_HOLDER, subject);
	} else {
		ui_go_to_stacks(ui,
				cause->term == STATE_BLOCKED && !has_culprit ? STACKS_OF_WAIT
									     : STACKS_OF_CPU,
				subject);
	}
}

static bool act_on_call(struct slow_calls *page, struct ui *ui, enum action_id action)
{
	struct call_picture picture = call_picture_of_one(&page->call, &ui->scratch);

	if (action == DO_ENTER || action == DO_STACKS)
		go_on(page, ui, selected_cause(page, &picture), action == DO_STACKS);
	else if (action == DO_BACK)
		page->has_call = false;
	else
		return scroll_act(&page->causes, action);
	return true;
}

bool slow_calls_act(struct slow_calls *page, struct ui *ui, const struct span *span,
		    enum action_id action)
{
	if (page->has_call)
		return act_on_call(page, ui, action);
	if (action == DO_CLEAR)
		page->range.is_chosen = false;
	else if (action == DO_ENTER || action == DO_STACKS)
		open_call(page, ui, span);
	else
		return move_edge(page, action) || scroll_act(&page->calls, action);
	return action == DO_STACKS && page->has_call ? act_on_call(page, ui, action) : true;
}

enum action_id slow_calls_click(struct slow_calls *page, int y, int x)
{
	return scroll_click(page->has_call ? &page->causes : &page->calls, y, x);
}

void slow_calls_reset(struct slow_calls *page)
{
	arena_free(&page->arena);
	*page = (struct slow_calls){ 0 };
}
