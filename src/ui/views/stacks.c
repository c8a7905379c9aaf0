/* The Stacks view: the totals' stacks as a flame graph, as a table of functions, or around one
 * function. */
#include "report/stacks.h"
#include "ui/requests.h"
#include "ui/view.h"
#include "ui/widgets/flame_graph.h"

enum stack_pane { PANE_FLAME, PANE_FUNCTIONS, PANE_RELATIVES };

struct stacks_state {
	/* A copy of the totals, which stays as it is while the screen is paused. */
	struct stacks all;
	struct arena all_arena;
	bool all_is_fresh;

	/* What the user has chosen. */
	struct subject subject;
	enum stack_pane pane, pane_before;
	bool reversed, by_total;
	char search[64];
	uint64_t centre;   /* the function whose relatives are listed */
	uint64_t function; /* that is selected in a table, with the next; 0 for the row that is
			      there */
	int relation;
	struct flame_graph graph;
	struct scroll scroll;

	/* What is made of the two above. */
	bool is_made;
	struct arena arena;
	struct stacks shown;
	uint64_t untold, matched;
	struct flame flame;
	struct function_listing listing;
	bool cuts_in_foot; /* as the top line has no room for them */
};

static const struct term terms[] = {
	{ "whole", "stacks that reach their thread's entry, or have no user side. The others hang "
		   "beneath [cut:CAUSE], with the frames that they have; none is guessed" },
	{ "box",
	  "a function, beneath its caller and as wide as its share. A gap below it is its own "
	  "time, and dots are callees too narrow to draw" },
	{ "user, kernel",
	  "in the colours of the CPUs' bars; without colour, filled with - and with =" },
	{ "% ±",
	  "the share of these stacks, and half its 95% interval. They add up until z, for each "
	  "source and rate apart" },
	{ "TOTAL% OWN%", "with its callees, and without" },
	{ "caller callee", "the stacks in which it calls the function ITSELF, or is called by it" },
	{ "FILE+0x1a40",
	  "a function with no name, by its start. [FILE] is code in no known function" },
	{ "not read yet", "the file was new, and its unwind table was still being made" },
	{ "no table", "code with no unwind table and no frame pointer" },
	{ "too deep", "over 256 user frames, or the kernel's limit, or a quarter of a CPU's time" },
	{ "not present", "a page of the stack was not in memory" },
	{ "table full", "there was no room for the stack, or for its file's table" },
	{ 0 },
};

static void take_totals(struct stacks_state *state, struct ui *ui)
{
	const struct frame *sum = history_sum(&ui->history, ui->shown->frame.source);
	struct stacks kept = sum ? filter_stacks(&ui->show.listing.filter, sum, &ui->scratch)
				 : (struct stacks){ 0 };

	arena_free(&state->all_arena);
	state->all = stacks_copy(&kept, &state->all_arena);
	state->all_is_fresh = true;
	state->is_made = false;
}

/* A large sum takes long to lay out, so that is done for a new frame or choice, and not for each
 * key. */
static void make(struct stacks_state *state, struct ui *ui)
{
	if (!state->all_is_fresh && !(ui->paused && state->all.counts.known))
		take_totals(state, ui);
	if (state->is_made)
		return;
	arena_free(&state->arena);
	state->shown =
		stacks_of_subject(&state->all, state->subject, &state->untold, &state->arena);
	state->flame = flame_build(&state->shown, state->reversed, &state->arena);
	state->matched = stacks_matching(&state->shown, state->search);
	state->listing = (struct function_listing){ &state->shown.counts };
	if (state->pane == PANE_FUNCTIONS)
		state->listing.functions = function_counts(&state->shown, state->search,
							   state->by_total, &state->arena);
	else if (state->pane == PANE_RELATIVES)
		state->listing.functions =
			function_relatives(&state->shown, state->centre, &state->arena);
	state->is_made = true;
}

static struct line subject_in_words(const struct stacks_state *state, const struct ui *ui)
{
	struct subject subject = state->subject;
	struct line line = { "" };
	struct task task;

	if (subject.cpu != NONE)
		say(line, "cpu%d", subject.cpu);
	else if (subject.pid == NONE)
		say(line, filter_is_set(&ui->show.listing.filter) ? "listed tasks" : "all tasks");
	else
		say(line, "%s (%d)",
		    subject_sum(subject, &ui->shown->frame, &task) ? task.comm
		    : state->shown.rows.n			   ? state->shown.rows.v->comm
								   : "task",
		    subject.tid == NONE ? subject.pid : subject.tid);
	return line;
}

/* The share that is whole comes first, so that no screen is too narrow for it. */
static void draw_status(struct stacks_state *state, const struct ui *ui, struct pen pen)
{
	const struct stack_counts *counts = &state->shown.counts;

	pen_printf(&pen,
		   counts->whole < counts->samples - counts->samples / 20 ? ROLE_WARNING
									  : ROLE_TITLE,
		   " %s", stack_report_whole(counts).s);
	pen_printf(&pen, ROLE_TITLE, "  %s", subject_in_words(state, ui).s);
	pen_printf(&pen, ROLE_PLAIN, "  %s in %.0f s",
		   stack_report_count(counts, counts->samples).s, state->shown.seconds);
	if (state->untold)
		pen_printf(&pen, ROLE_NOTICE, ", and up to %s more",
			   brief_count(real(state->untold)).s);

	int room = pen.end - pen.x - 2;

	state->cuts_in_foot =
		!state->search[0] && text_width(stack_report_cuts(counts, CELL_SIZE).s) > room;
	if (!state->cuts_in_foot && text_width(stack_report_cuts(counts, room).s) <= room)
		pen_printf(&pen, ROLE_PLAIN, "  %s", stack_report_cuts(counts, room).s);
}

static const char *why_empty(const struct stacks_state *state, const struct ui *ui)
{
	const struct feature *feature = &ui->header->header.features[FEATURE_STACKS];

	if (ui_is_replay(ui) && !ui->shown->frame.stacks.counts.known)
		return "This part of the recording has no stacks. They are recorded with -g, or "
		       "once this view has been opened";
	if (feature->why && !ui_is_replay(ui))
		return feature->why;
	if (!ui->requests.settings.stacks)
		return "Stacks are not being gathered; X starts that";
	if (ui->shown->frame.source.name == SOURCE_NONE &&
	    ui->requests.settings.stacks_of == STACKS_OF_CPU)
		return "The source none takes no samples; s chooses another";
	if (!subject_equal(state->subject, NO_SUBJECT) && state->all.counts.known)
		return "It has no stacks so far, as it has not been seen running; = shows all "
		       "tasks";
	return "The first stacks come with the next frame in which something runs";
}

/* What the share is of, and what there is beyond the lines in sight. */
static void draw_hints(const struct stacks_state *state, struct pen pen)
{
	struct line hints = { "" };

	if (state->search[0] && !state->matched)
		pen_printf(&pen, ROLE_NOTICE, " \"%s\" is in none of the stacks", state->search);
	else if (state->search[0])
		pen_printf(&pen, ROLE_NOTICE, " \"%s\" is in %s of the stacks", state->search,
			   stack_report_share(&state->shown.counts, state->matched).s);
	if (state->cuts_in_foot)
		pen_printf(&pen, ROLE_PLAIN, " %s",
			   stack_report_cuts(&state->shown.counts, pen.end - pen.x - 1).s);
	if (state->pane != PANE_FLAME)
		return;
	if (state->reversed)
		say(hints, "  reversed");
	if (state->graph.zoomed)
		say(hints, "  zoomed");
	if (state->graph.above)
		say(hints, "  %d above", state->graph.above);
	if (state->graph.below)
		say(hints, "  %d below", state->graph.below);
	pen_right(&pen, ROLE_FAINT, hints.s);
}

/* Takes as many lines off the bottom as the name needs, and leaves the last of them free. */
static struct box take_foot(struct box *box, const char *text)
{
	struct box foot = *box, measure = { .theme = box->theme, .width = box->width };
	int lines =
		CLAMP(box_paragraph(&measure, ROLE_PLAIN, 0, " ", text), 1, box->height / 2 - 1);

	*box = box_take(&foot, foot.height - lines - (foot.height > 5));
	return foot;
}

/* After a long name, the figures share the last line with the hints. */
static void draw_foot(const struct stacks_state *state, struct box foot, const char *name,
		      const char *figures)
{
	struct pen last = { 0 };

	if (foot.height > 1) {
		struct box above = box_take(&foot, foot.height - 1);

		last = box_line(&foot);
		foot = above;
	}
	if (text_width(name) + text_width(figures) + 2 <= foot.width || !last.theme) {
		struct pen pen = box_line(&foot);

		pen_printf(&pen, ROLE_TITLE, " %s", name);
		pen_text(&pen, ROLE_PLAIN, figures);
	} else {
		box_paragraph(&foot, ROLE_TITLE, foot.height, " ", name);
		pen_text(&last, ROLE_PLAIN, figures + 1);
	}
	if (last.theme)
		draw_hints(state, last);
}

static struct line figures_of(const struct stack_counts *counts, const char *file, uint64_t total,
			      uint64_t own)
{
	struct line line = { "" };

	if (file)
		say(line, "  %.24s", file);
	say(line, "  %s", stack_report_share(counts, total).s);
	if (own != UNKNOWN)
		say(line, ", of which its own %s%%",
		    brief_percent(100 * real(own) / real(counts->samples)).s);
	return line;
}

static const struct flame_node *selected_box(const struct stacks_state *state)
{
	return &state->flame.nodes.v[flame_find(&state->flame, state->graph.selected)];
}

static void draw_flame(struct stacks_state *state, struct box box)
{
	flame_graph_settle(&state->graph, &state->flame);

	const struct flame_node *node = selected_box(state);
	struct box foot = take_foot(&box, node->name);

	flame_graph_draw(&state->graph, &state->flame, box, state->search);
	draw_foot(state, foot, node->name,
		  figures_of(&state->shown.counts, node->file, node->total, node->own).s);
}

static const struct function_count *selected_row(const struct stacks_state *state)
{
	const function_count_list *rows = &state->listing.functions;

	return rows->n ? &rows->v[CLAMP(state->scroll.selected, 0, (int)rows->n - 1)] : NULL;
}

/* Rows change places, so the selection is found again by its function each time. */
static void draw_functions(struct stacks_state *state, struct box box)
{
	struct table table = stack_report_functions(&state->listing, state->pane == PANE_RELATIVES);

	list_each(row, &state->listing.functions)
		if (row->relation == state->relation &&
		    function_identity(row->function) == state->function)
			state->scroll.selected = (int)(row - state->listing.functions.v);

	const struct function_count *row = selected_row(state);
	struct box foot = take_foot(&box, row ? row->function->name : "");

	draw_table(&box, &table, &state->scroll);
	if (state->pane == PANE_FUNCTIONS)
		draw_sort_mark(&table, &state->scroll, state->by_total ? 1 : 3, false);
	if (!row) {
		draw_foot(state, foot, "No such function is in these stacks", " ");
		return;
	}
	if (state->scroll.selected || state->pane == PANE_RELATIVES) {
		state->function = function_identity(row->function);
		state->relation = row->relation;
	}
	draw_foot(state, foot, row->function->name,
		  figures_of(&state->shown.counts, row->function->file, row->total, row->own).s);
}

static void draw(void *self, struct ui *ui, struct box box)
{
	struct stacks_state *state = self;
	const char *limit = ui->header->header.features[FEATURE_USER_STACKS].why;

	make(state, ui);
	draw_status(state, ui, box_line(&box));
	if (!state->shown.counts.samples) {
		box_paragraph(&box, ROLE_PLAIN, 3, " ", why_empty(state, ui));
		return;
	}
	if (limit)
		box_paragraph(&box, ROLE_NOTICE, 2, " ", limit);
	if (state->pane == PANE_FLAME)
		draw_flame(state, box);
	else
		draw_functions(state, box);
}

static bool accept_search(void *self, struct ui *ui, const char *text, struct error *error)
{
	struct stacks_state *state = self;

	text_trim(state->search, sizeof(state->search), text);
	state->is_made = false;
	make(state, ui);
	if (state->pane == PANE_FLAME)
		flame_graph_seek(&state->graph, &state->flame, state->search, false);
	return true;
}

static void choose_pane(struct stacks_state *state, enum stack_pane pane)
{
	if (state->pane != PANE_RELATIVES)
		state->pane_before = state->pane;
	state->function =
		pane == PANE_RELATIVES || state->pane == PANE_RELATIVES ? state->centre : 0;
	state->relation = RELATION_ITSELF;
	state->pane = pane;
	state->scroll = (struct scroll){ 0 };
}

static void show_relatives(struct stacks_state *state, struct ui *ui)
{
	const struct flame_node *node = selected_box(state);
	const struct function_count *row = selected_row(state);

	if (state->pane == PANE_FLAME ? !node->file : !row) {
		ui_note(ui, ROLE_NOTICE, "Choose a function with the arrows first");
		return;
	}
	state->centre = function_identity(
		row ? row->function
		    : &(struct function){ node->name, node->file, node->kind == FLAME_KERNEL });
	choose_pane(state, PANE_RELATIVES);
}

/* Each Esc takes back one thing. */
static void go_back(struct stacks_state *state)
{
	if (state->pane == PANE_RELATIVES)
		choose_pane(state, state->pane_before);
	else if (state->search[0])
		state->search[0] = 0;
	else if (state->pane == PANE_FUNCTIONS)
		choose_pane(state, PANE_FLAME);
	else if (state->graph.zoomed)
		state->graph.zoomed = 0;
	else
		state->subject = NO_SUBJECT;
}

static void gather(struct ui *ui, bool on, const char *undo)
{
	ui->requests.settings.stacks = on;
	requests_send(ui, (struct request){ .op = OP_STACKS, .settings = ui->requests.settings },
		      undo);
}

/* The keys that change what is laid out. */
static bool choose(struct stacks_state *state, struct ui *ui, enum action_id action)
{
	switch (action) {
	case DO_REVERSE:
		state->reversed = state->pane != PANE_FLAME || !state->reversed;
		state->graph = (struct flame_graph){ 0 };
		choose_pane(state, PANE_FLAME);
		break;
	case DO_COLUMNS:
		choose_pane(state, state->pane == PANE_FUNCTIONS ? PANE_FLAME : PANE_FUNCTIONS);
		break;
	case DO_COMMAND_LINE:
	case DO_ENTER:
		show_relatives(state, ui);
		break;
	case DO_SORT_LEFT:
	case DO_SORT_RIGHT:
		state->by_total = !state->by_total;
		choose_pane(state, PANE_FUNCTIONS);
		break;
	case DO_BACK:
		go_back(state);
		break;
	case DO_CLEAR:
		state->subject = NO_SUBJECT;
		state->search[0] = 0;
		state->graph = (struct flame_graph){ 0 };
		break;
	default:
		return false;
	}
	state->is_made = false;
	return true;
}

static bool act(void *self, struct ui *ui, enum action_id action)
{
	struct stacks_state *state = self;
	bool in_flame = state->pane == PANE_FLAME;

	make(state, ui);
	if (in_flame && flame_graph_act(&state->graph, &state->flame, action))
		return true;
	if (!in_flame && scroll_act(&state->scroll, action))
		state->function = 0;
	else if (action == DO_FILTER)
		prompt_open(&ui->prompt,
			    (struct question){ .label = "Search",
					       .accept = accept_search,
					       .self = state,
					       .eager = true },
			    state->search);
	else if (action == DO_NEXT && in_flame && state->search[0])
		flame_graph_seek(&state->graph, &state->flame, state->search, true);
	else if (action == DO_GATHER)
		gather(ui, !ui->requests.settings.stacks, "X changes that back");
	else
		return choose(state, ui, action);
	return true;
}

static enum action_id click(void *self, struct ui *ui, int y, int x)
{
	struct stacks_state *state = self;

	make(state, ui);
	if (!state->shown.counts.samples)
		return DO_NOTHING;
	return state->pane == PANE_FLAME ? flame_graph_click(&state->graph, &state->flame, y, x)
					 : scroll_click(&state->scroll, y, x);
}

static void open_view(void *self)
{
	((struct stacks_state *)self)->subject = NO_SUBJECT;
}

static void take(void *self, const struct ui *ui, struct message *message)
{
	((struct stacks_state *)self)->all_is_fresh &= message->type != MSG_FRAME;
}

static void forget(void *self)
{
	struct stacks_state *state = self;

	arena_free(&state->arena);
	arena_free(&state->all_arena);
	state->all = (struct stacks){ 0 };
	state->all_is_fresh = state->is_made = false;
}

/* Stacks stay on when the view is left, so that they are there for the next task that is chosen. */
static void show(void *self, struct ui *ui, bool in_sight)
{
	struct stacks_state *state = self;

	if (!in_sight) {
		forget(state);
		return;
	}
	if (ui->brings_subject && !subject_equal(state->subject, ui->brought)) {
		state->subject = ui->brought;
		state->graph = (struct flame_graph){ 0 };
		state->is_made = false;
	}
	if (!ui_is_replay(ui) && !ui->requests.settings.stacks)
		gather(ui, true, "X in this view stops that");
}

static double totals_seconds(const void *self, const struct ui *ui)
{
	return NAN;
}

const struct view stacks_view = {
	.title = "Stacks",
	.keys = "F1 Help  Enter Zoom  Esc Back  / Search  R Reverse  f Functions  c Callers  ",
	.more_keys = "= All  z Zero  t Tick  X Stop  Z Pause  q Quit  ",
	.keys_in_replay = true,
	.terms = terms,
	.size = sizeof(struct stacks_state),
	.open = open_view,
	.take = take,
	.zero = forget,
	.forget = forget,
	.show = show,
	.draw = draw,
	.act = act,
	.click = click,
	.totals_seconds = totals_seconds,
};
