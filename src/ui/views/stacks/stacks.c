/* The Stacks view: the totals' stacks as a flame graph, as a table of functions, or around one
 * function. */
#include "ui/requests.h"
#include "ui/views/stacks/draw.h"

static const struct term terms[] = {
	{ "whole", "stacks that reach their thread's entry, or have no user side. The others hang "
		   "beneath [cut: CAUSE], with the frames that they have; none is guessed" },
	{ "kind", "cpu has the samples, ipi a count for each IPI that a task sent, wait the "
		  "time for which a task did not run, and holder the time that others waited for a "
		  "lock which it held" },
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
	{ "inlined", "the compiler has put this function's code into its caller's" },
	{ "python", "a script's function, with its file. The interpreter's own functions are left "
		    "out, and their time is that of the line that needed them" },
	{ "FILE+0x1a40",
	  "a function with no name, by its start. [FILE] is code in no known function" },
	{ "file still loading",
	  "the file is new; these are finished when its table has been made" },
	{ "no unwind info", "code with no unwind table, whose instructions do not tell either" },
	{ "too deep", "over 256 native frames, or 640 in Python, or the kernel's limit" },
	{ "stack paged out", "a page of the stack was not in memory, or could not be read" },
	{ "out of room", "there was no room for the stack, or for its file's table" },
	{ "may lack a caller", "a step by frame pointer may have passed over a function" },
	{ "skipped for load", "sampletop's hooks had taken their share of that CPU" },
	{ 0 },
};

static bool accept_search(void *self, struct ui *ui, const char *text, struct error *error)
{
	struct stacks_state *state = self;

	text_trim(state->search, sizeof(state->search), text);
	state->is_made = false;
	stacks_view_make(state, ui);
	if (state->pane == PANE_FLAME)
		flame_graph_seek(&state->graph, &state->flame, state->search, false);
	return true;
}

static void choose_pane(struct stacks_state *state, enum stack_pane pane)
{
	if (state->pane != PANE_RELATIVES)
		state->pane_before = state->pane;
	state->scroll = (struct scroll){ .keeps_first = pane == PANE_RELATIVES };
	if (pane == PANE_RELATIVES || state->pane == PANE_RELATIVES)
		state->scroll.kept = stack_report_identity(state->centre, RELATION_ITSELF);
	state->pane = pane;
}

/* NULL, with a note, if the selection is none. */
static const struct function *chosen_function(const struct stacks_state *state, struct ui *ui)
{
	const struct function_count *row = stacks_view_row(state);
	const struct function *function = state->pane == PANE_FLAME
						  ? stacks_view_box(state)->function
					  : row ? row->function
						: NULL;

	if (!function)
		ui_note(ui, ROLE_NOTICE, "Choose a function with the arrows first");
	return function;
}

static void show_relatives(struct stacks_state *state, struct ui *ui)
{
	const struct function *function = chosen_function(state, ui);

	if (!function)
		return;
	state->centre = function_key(function);
	choose_pane(state, PANE_RELATIVES);
}

static void show_source(struct stacks_state *state, struct ui *ui)
{
	const struct function *function = chosen_function(state, ui);

	if (!function)
		return;
	state->opened = function_identity(function);
	state->pane_under_source = state->pane;
	state->pane = PANE_SOURCE;
	state->source_scroll = (struct scroll){ .keeps_first = true };
	source_file_free(&state->file);
}

/* The process with the heaviest stack through it, which has the very file. NONE if none is told. */
static int process_with(const struct stacks *stacks, const struct function *function)
{
	const struct stack *heaviest = NULL;
	int path[STACK_DEPTH_MAX];

	list_each(row, &stacks->rows) {
		if (row->pid == NONE || (heaviest && row->weight.count <= heaviest->weight.count))
			continue;
		for (int depth = stacks_path(&stacks->calls, row->call, path); depth--;)
			if (function_identity(&stacks->functions.v[path[depth]]) ==
			    function_identity(function))
				heaviest = row;
	}
	return heaviest ? heaviest->pid : NONE;
}

static void time_function(const struct stacks_state *state, struct ui *ui)
{
	const struct function *function = chosen_function(state, ui);
	struct request request = { .op = OP_SPAN_ADD };

	if (!function)
		return;
	if (function->kind >= FUNCTION_JIT || function->name[0] == '[' || !function->file) {
		ui_note(ui, ROLE_NOTICE,
			"Only a compiled function of a file or of the kernel can be timed");
		return;
	}

	/* One that has no name is called FILE+ADDRESS. */
	const char *address = strstr(function->name, "+0x");

	request.subject.pid = process_with(&state->shown, function);
	request.span = function_in_kernel(function)
			       ? arena_printf(&ui->scratch, "func:%s", function->name)
			       : arena_printf(&ui->scratch, "user:%s:%s", function->file,
					      address ? address + 1 : function->name);
	requests_send(ui, request, "6 shows it");
}

/* The source lies over another pane, to which any key that is not its own goes back. */
static bool act_in_source(struct stacks_state *state, enum action_id action)
{
	static const enum action_id leaving[] = { DO_BACK,	DO_SOURCE_CODE, DO_ENTER,
						  DO_FUNCTIONS, DO_CALLERS,	DO_REVERSE,
						  DO_SEARCH,	DO_CLEAR,	DO_FUNCTION_ORDER };

	for (size_t i = 0; i < COUNT_OF(leaving); i++) {
		if (leaving[i] == action) {
			state->pane = state->pane_under_source;
			state->is_made = false;
			return action == DO_BACK || action == DO_SOURCE_CODE || action == DO_ENTER;
		}
	}
	return scroll_act(&state->source_scroll, action);
}

/* The boxes change, so the zoom and the selection cannot stay. */
static void toggle_detail(struct stacks_state *state, struct ui *ui, bool *detail, const char *on,
			  const char *off)
{
	*detail = !*detail;
	state->graph = (struct flame_graph){ 0 };
	if (state->pane == PANE_RELATIVES)
		choose_pane(state, state->pane_before);
	ui_note(ui, ROLE_NOTICE, "%s", *detail ? on : off);
}

/* Each Esc takes back one thing. False if there is none. */
static bool go_back(struct stacks_state *state, struct ui *ui)
{
	if (state->pane == PANE_RELATIVES)
		choose_pane(state, state->pane_before);
	else if (state->search[0])
		state->search[0] = 0;
	else if (state->pane == PANE_FUNCTIONS)
		choose_pane(state, PANE_FLAME);
	else if (state->graph.zoomed)
		state->graph.zoomed = 0;
	else if (!subject_equal(ui->subject, NO_SUBJECT))
		ui->subject = NO_SUBJECT;
	else
		return false;
	return true;
}

/* A replay has only the kinds that were recorded. */
static void next_kind(struct stacks_state *state, struct ui *ui)
{
	int of = state->of;

	do
		of = (of + 1) % STACKS_KINDS;
	while (ui_is_replay(ui) && of != state->of && !state->all.of[of].counts.known);
	if (of == state->of) {
		ui_note(ui, ROLE_NOTICE,
			"No other kind was recorded; that takes a list, as in --stacks-of "
			"cpu,wait");
		return;
	}
	ui->show.stacks_of = of;
	ui_note(ui, ROLE_NOTICE, "These stacks show %s; v goes on to the next kind",
		stack_kinds[of].purpose);
	if (!ui_is_replay(ui))
		requests_stacks(ui, of, NULL);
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
	case DO_FUNCTIONS:
		choose_pane(state, state->pane == PANE_FUNCTIONS ? PANE_FLAME : PANE_FUNCTIONS);
		break;
	case DO_CALLERS:
	case DO_ENTER:
		show_relatives(state, ui);
		break;
	case DO_SOURCE_CODE:
		show_source(state, ui);
		break;
	case DO_ADD_SPAN:
		time_function(state, ui);
		break;
	case DO_LINES:
		toggle_detail(state, ui, &ui->show.detail.lines,
			      "Each line of a function is apart; # joins them again",
			      "The lines of a function are joined");
		break;
	case DO_INTERPRETER:
		toggle_detail(state, ui, &ui->show.detail.plumbing,
			      "Python's own functions are shown; i hides them again",
			      "Python's own functions are hidden");
		break;
	case DO_NEXT_PANE:
		next_kind(state, ui);
		break;
	case DO_GATHER:
		if (settings_gather_stacks(&ui->requests.settings, state->of))
			return false;
		requests_stacks(ui, state->of, "X changes that back");
		break;
	case DO_FUNCTION_ORDER:
		state->by_total = !state->by_total;
		choose_pane(state, PANE_FUNCTIONS);
		break;
	case DO_BACK:
		if (!go_back(state, ui))
			return false;
		break;
	case DO_CLEAR:
		ui->subject = NO_SUBJECT;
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

	if (state->pane == PANE_SOURCE && act_in_source(state, action))
		return true;
	stacks_view_make(state, ui);

	bool in_flame = state->pane == PANE_FLAME;

	if (in_flame && flame_graph_act(&state->graph, &state->flame, action))
		return true;
	if (!in_flame && scroll_act(&state->scroll, action))
		return true;
	if (action == DO_SEARCH)
		prompt_open(&ui->prompt,
			    (struct question){ .label = "Search",
					       .accept = accept_search,
					       .self = state,
					       .eager = true },
			    state->search);
	else if (action == DO_NEXT_MATCH && in_flame && state->search[0])
		flame_graph_seek(&state->graph, &state->flame, state->search, true);
	else
		return choose(state, ui, action);
	return true;
}

static enum action_id click(void *self, struct ui *ui, int y, int x)
{
	struct stacks_state *state = self;

	stacks_view_make(state, ui);
	if (!state->shown.counts.all.count)
		return DO_NOTHING;
	if (state->pane == PANE_SOURCE)
		return scroll_click(&state->source_scroll, y, x);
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
	source_file_free(&state->file);
	state->all = (struct stack_sets){ 0 };
	state->all_is_fresh = state->is_made = false;
}

static void show(void *self, struct ui *ui, bool in_sight)
{
	struct stacks_state *state = self;

	if (!in_sight)
		forget(state);
	else if (!ui_is_replay(ui) && ui->requests.settled)
		requests_stacks(ui, stacks_view_kind(state, ui), "X in this view stops that");
}

static double totals_seconds(const void *self, const struct ui *ui)
{
	return NAN;
}

static const char *label(const void *self, const struct ui *ui, enum action_id action)
{
	const struct stacks_state *state = self;

	if (action == DO_FUNCTIONS && state->pane == PANE_FUNCTIONS)
		return "Graph";
	if (state->pane == PANE_SOURCE && action == DO_ENTER)
		return "Close";
	return action == DO_ENTER && state->pane != PANE_FLAME ? "Callers" : NULL;
}

static const struct binding keys[] = {
	{ DO_ENTER, { ENTER_KEYS }, "zoom to the selected box", "Zoom" },
	{ DO_BACK, { ESC_KEY }, "take back the last choice", "Back" },
	{ DO_SEARCH, { '/', KEY_F(3), KEY_F(4) }, "search for a function", "Search" },
	{ DO_NEXT_MATCH, { 'n' }, "next match" },
	{ DO_FUNCTIONS, { 'f', KEY_F(2) }, "table of functions, or graph", "Functions" },
	{ DO_FUNCTION_ORDER, { '<', '>' }, "order by own or total share" },
	{ DO_NEXT_PANE, { 'v' }, "next kind of stacks", "Kind" },
	{ DO_CALLERS, { 'c' }, "callers and callees", "Callers" },
	{ DO_SOURCE_CODE, { 'l' }, "source, and each line's share", "Code" },
	{ DO_ADD_SPAN, { 'A' }, "time the function's calls", "Time", IF_MEASURING },
	{ DO_LINES, { '#' }, "lines apart, or joined" },
	{ DO_INTERPRETER, { 'i' }, "Python's own functions too" },
	{ DO_REVERSE, { 'R' }, "reverse the graph", "Reverse" },
	{ DO_CLEAR, { '=' }, "show all stacks again", "All" },
	{ DO_GATHER, { 'X' }, "stop gathering, or start", "Stop", IF_MEASURING },
	{ 0 },
};

const struct view stacks_view = {
	.title = "Stacks",
	.key = '7',
	.question = "Why is it busy?",
	.gathers = SETTING(stacks),
	.keys = keys,
	.bar = ACTIONS(DO_ENTER, DO_BACK, DO_SEARCH, DO_FUNCTIONS, DO_SOURCE_CODE, DO_NEXT_PANE,
		       DO_ADD_SPAN, DO_REVERSE, DO_CALLERS, DO_CLEAR, DO_ZERO, DO_TICK, DO_GATHER),
	.terms = terms,
	.size = sizeof(struct stacks_state),
	.open = open_view,
	.take = take,
	.zero = forget,
	.forget = forget,
	.show = show,
	.draw = stacks_view_draw,
	.act = act,
	.label = label,
	.click = click,
	.totals_seconds = totals_seconds,
};
