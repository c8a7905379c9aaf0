/* The Tasks view: its terms, and the keys that filter, search and sort its rows. */
#include "feed/setup.h"
#include "ui/views/tasks/control.h"
#include "ui/views/tasks/draw.h"
#include "ui/views/tasks/groups.h"

static const struct term terms[] = {
	{ "CPU", "a bar of user, guest, kernel, h for hard interrupts, softirq and ? for unseen "
		 "time, each with a glyph of its own; i marks an isolated CPU, and a CPU that is "
		 "not sampled says why. "
		 "Many CPUs get short bars with their busy share, then one cell each" },
	{ "user kern", "percent of wall time, from the samples; user includes guest, and kern "
		       "includes interrupts and softirqs, as in vmstat" },
	{ "idle", "idle samples, and those that were due while the CPU slept" },
	{ "!", "sampling and /proc/stat disagree on that CPU; the line below says why" },
	{ "IPI sent/s", "IPIs raised, one for each target, counted at a tracepoint" },
	{ "taken/s done/s", "entries into IPI handlers on that CPU, and exits from them" },
	{ "memory", "used is all that is not available, as free has it" },
	{ "rings", "whether any recorder's trace buffer is dropping events, and which most; view 5 "
		   "lists them" },
	{ "ctxt/s fork/s", "context switches and new tasks, from /proc/stat" },
	{ "rows",
	  "the tasks that have run in the last few frames. i, M and F5 list those that sleep too" },
	{ "total", "under a filter or in a group, the sum of so many processes" },
	{ "dash in a row",
	  "no sample met the task, or it ran only on CPUs that are not sampled, or has exited" },
	{ 0 },
};

static bool accept_name(void *self, struct ui *ui, const char *text, struct error *error)
{
	text_copy(ui->show.listing.name, sizeof(ui->show.listing.name), text);
	return true;
}

/*
 * The filter takes a name as it is, unless it can be had only by asking this machine for its uid.
 */
static bool accept_user(void *self, struct ui *ui, const char *text, struct error *error)
{
	struct task_filter *filter = &ui->show.listing.filter;
	bool look_up = ui->show.origin == ORIGIN_LIVE;

	if (!*text_skip_space(text)) {
		filter->uid = NONE;
		filter->user[0] = 0;
		return true;
	}
	/* A name on the screen needs no look-up that could block. */
	list_each(task, &ui->latest->frame.tasks)
		look_up &= !task->user || strcmp(task->user, text) != 0;
	return setup_filter_user(filter, text, look_up, error);
}

static bool accept_search(void *self, struct ui *ui, const char *text, struct error *error)
{
	struct tasks_state *state = self;
	char search[sizeof(state->search)];

	text_trim(search, sizeof(search), text);
	if (*search && strcmp(search, state->search) != 0)
		state->seeking = SEEK_FROM_TOP;
	memcpy(state->search, search, sizeof(search));
	return !*search || tasks_view_has_match(ui, search) ||
	       fail(error, "No row has that%s",
		    listing_shown_sleepers(&ui->show.listing) || ui_is_replay(ui)
			    ? ""
			    : "; Esc and then i lists the tasks that sleep too");
}

static void search(struct tasks_state *state, struct ui *ui)
{
	if (prompt_is_open(&ui->prompt)) {
		if (ui->prompt.question.accept == accept_search && state->search[0])
			state->seeking = SEEK_NEXT;
		return;
	}
	state->search[0] = 0;
	prompt_open(&ui->prompt,
		    (struct question){ .label = "Search (F3 for the next)",
				       .accept = accept_search,
				       .self = state,
				       .eager = true,
				       .repeats = true },
		    NULL);
}

static void toggle_sleepers(struct ui *ui)
{
	struct listing *listing = &ui->show.listing;

	listing->all = !listing->all;
	ui_note(ui, ROLE_NOTICE, "%s; i goes back",
		listing->all ? "Sleeping tasks are listed too"
		: listing_shown_sleepers(listing)
			? "This order or tree still needs the tasks that sleep"
			: "Only tasks that have run lately are listed");
}

static void sort_by(struct tasks_state *state, struct ui *ui, int column, bool reverse)
{
	ui->show.listing.sort = column;
	ui->show.listing.reverse = reverse;
	if (!tasks_view_follows(state, ui))
		state->scroll.selected = state->scroll.top = 0;
	ui_note(ui, ROLE_NOTICE, "Sorted by %s%s", task_columns[column].name,
		reverse ? ", reversed" : "");
}

static bool accept_sort(void *self, struct ui *ui, const char *text, struct error *error)
{
	int column;

	if (!column_parse(text, &column, error))
		return false;
	sort_by(self, ui, column, ui->show.listing.reverse);
	return true;
}

/* The next column that is in sight; a hidden one ends where the one before it does. */
static int neighbour(const struct scroll *scroll, int start, int step)
{
	const int *ends = scroll->column_ends;
	int column = start;

	do
		column = (column + task_column_count + step) % task_column_count;
	while (column != start && ends[column] == (column ? ends[column - 1] : 0));
	return column;
}

/* The column that a key sorts by, or NONE if it is no such key. */
static int column_for(const struct tasks_state *state, enum action_id action, int sorted)
{
	switch (action) {
	case DO_SORT_CPU:
		return column_place(COLUMN_CPU);
	case DO_SORT_MEMORY:
		return column_place(COLUMN_RESIDENT);
	case DO_SORT_PID:
		return column_place(COLUMN_PID);
	case DO_SORT_TIME:
		return column_place(COLUMN_TIME);
	case DO_SORT_LEFT:
		return neighbour(&state->scroll, sorted, -1);
	case DO_SORT_RIGHT:
		return neighbour(&state->scroll, sorted, 1);
	case DO_REVERSE:
		return sorted;
	default:
		return NONE;
	}
}

static bool act(void *self, struct ui *ui, enum action_id action)
{
	struct listing *listing = &ui->show.listing;
	struct tasks_state *state = self;
	int column = column_for(state, action, listing->sort);

	if (column != NONE) {
		sort_by(state, ui, column, listing->reverse != (action == DO_REVERSE));
		return true;
	}
	if (scroll_act(&state->scroll, action)) {
		/* The next drawing finds who is there. */
		ui->subject = state->marked.subject = NO_SUBJECT;
		state->picks = action != DO_HOME;
		return true;
	}
	if (tasks_view_group(state, ui, action) || tasks_view_control(state, ui, action))
		return true;
	switch (action) {
	case DO_ENTER:
		if (subject_equal(state->marked.subject, NO_SUBJECT))
			ui_note(ui, ROLE_NOTICE,
				"That row is no living task of ours, so it has no details");
		tasks_view_pick(state, ui);
		ui_open_details(ui, ui->subject);
		break;
	case DO_STACKS:
		if (subject_equal(state->marked.subject, NO_SUBJECT))
			ui_note(ui, ROLE_NOTICE,
				"No single task is marked, so these are the stacks of all; / finds "
				"a name");
		tasks_view_pick(state, ui);
		return false;
	case DO_SEARCH:
		search(state, ui);
		break;
	case DO_SLEEPERS:
		toggle_sleepers(ui);
		break;
	case DO_BACK:
		if (!tasks_view_follows(state, ui) && !listing->name[0])
			return false;
		state->picks = false;
		ui->subject = NO_SUBJECT;
		listing->name[0] = 0;
		break;
	case DO_FILTER:
		prompt_open(
			&ui->prompt,
			(struct question){ .label = "Name", .accept = accept_name, .eager = true },
			listing->name);
		break;
	case DO_USER:
		prompt_open(
			&ui->prompt,
			(struct question){ .label = "User (empty for all)", .accept = accept_user },
			NULL);
		break;
	case DO_SORT_NAME:
		prompt_open(&ui->prompt,
			    (struct question){ .label = "Sort by column",
					       .accept = accept_sort,
					       .self = state },
			    NULL);
		break;
	case DO_COLUMNS:
		ui->choosing = true;
		break;
	case DO_KTHREADS:
		listing->hide_kthreads = !listing->hide_kthreads;
		break;
	default:
		return false;
	}
	return true;
}

/* A click on a title sorts by it, or turns the order round. The first on a row only selects it. */
static enum action_id click(void *self, struct ui *ui, int y, int x)
{
	const struct listing *listing = &ui->show.listing;
	struct tasks_state *state = self;
	int column = scroll_title_at(&state->scroll, task_column_count, y, x);
	enum action_id action = scroll_click(&state->scroll, y, x);
	bool was_following = tasks_view_follows(state, ui);

	if (column != NONE)
		sort_by(state, ui, column, column == listing->sort && !listing->reverse);
	if (action != DO_NOTHING)
		tasks_view_pick(state, ui);
	return action == DO_ENTER && !was_following ? DO_NOTHING : action;
}

/* Another view may have changed the subject. */
static void show(void *self, struct ui *ui, bool in_sight)
{
	((struct tasks_state *)self)->picks = false;
}

static void open_view(void *self)
{
	((struct tasks_state *)self)->marked =
		(struct marked_task){ NO_SUBJECT, .target.tid = NONE };
}

static void forget(void *self)
{
	map_clear(&((struct tasks_state *)self)->closed);
}

static const char *label(const void *self, const struct ui *ui, enum action_id action)
{
	int grouping = ui->show.listing.grouping;

	if (action == DO_TREE && grouping_is_tree(grouping))
		return "List";
	return action == DO_ENTER && grouping > BY_THREAD ? "Open" : NULL;
}

static const struct binding keys[] = {
	{ DO_ENTER, { ENTER_KEYS }, "details, or open a group", "Details" },
	{ DO_FILTER, { '/', KEY_F(4) }, "filter by name", "Filter" },
	{ DO_USER, { 'u' }, "filter by user" },
	{ DO_CLEAR, { '=' }, "clear the filters" },
	{ DO_SEARCH, { KEY_F(3) }, "search for a task", "Search" },
	{ DO_GROUP, { 'G' }, "group by name, user or cgroup", "Group" },
	{ DO_TREE, { KEY_F(5) }, "tree, or list", "Tree" },
	{ DO_LEFT, { KEY_LEFT }, "close a branch of the tree" },
	{ DO_RIGHT, { KEY_RIGHT }, "open a branch of the tree" },
	{ DO_THREADS, { 'H' }, "threads, or processes" },
	{ DO_KTHREADS, { 'K' }, "hide or show kernel threads" },
	{ DO_SLEEPERS, { 'i' }, "list sleeping tasks too" },
	{ DO_COLUMNS, { 'f', KEY_F(2) }, "choose the columns", "Columns" },
	{ DO_SORT_CPU, { 'P' }, "sort by CPU" },
	{ DO_SORT_MEMORY, { 'M' }, "sort by memory", "Memory" },
	{ DO_SORT_PID, { 'N' }, "sort by pid" },
	{ DO_SORT_TIME, { 'T' }, "sort by run time" },
	{ DO_SORT_LEFT, { '<' }, "sort by the column before" },
	{ DO_SORT_RIGHT, { '>' }, "sort by the next column" },
	{ DO_SORT_NAME, { KEY_F(6) }, "sort by a typed column" },
	{ DO_REVERSE, { 'R' }, "reverse the order" },
	{ DO_SIGNAL, { 'k', KEY_F(9) }, "send a signal, as kill does" },
	{ DO_NICE_LESS, { KEY_F(7) }, "lower the nice value" },
	{ DO_NICE_MORE, { KEY_F(8) }, "raise the nice value" },
	{ 0 },
};

const struct view tasks_view = {
	.title = "Tasks",
	.key = '1',
	.question = "Who uses the CPUs?",
	.keys = keys,
	.bar = ACTIONS(DO_TICK, DO_FASTER, DO_SLOWER, PLAYING_ACTIONS, DO_FILTER, DO_GROUP,
		       DO_ENTER, DO_TREE, DO_STACKS, DO_SOURCE, DO_SEARCH, DO_SORT_MEMORY,
		       DO_COLUMNS, DO_TOTALS),
	.terms = terms,
	.has_task_columns = true,
	.size = sizeof(struct tasks_state),
	.open = open_view,
	.forget = forget,
	.show = show,
	.draw = tasks_view_draw,
	.act = act,
	.label = label,
	.click = click,
};
