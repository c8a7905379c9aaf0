#include "ui/views/stacks/state.h"

/* At a firing it is that frame's stacks, in which the moment is not lost among all others. */
static void take_totals(struct stacks_state *state, struct ui *ui)
{
	const struct frame *sum = ui->firings.visited
					  ? &ui->shown->frame
					  : history_sum(&ui->history, ui->shown->frame.source);
	struct stack_sets kept = sum ? filter_stacks(&ui->show.listing.filter, sum, &ui->scratch)
				     : (struct stack_sets){ 0 };

	arena_free(&state->all_arena);
	state->all = stack_sets_copy(&kept, &state->all_arena);
	state->all_is_fresh = true;
	state->firing = ui->firings.visited;
	state->is_made = false;
}

static void take_subject(struct stacks_state *state, const struct ui *ui)
{
	struct stacks all = stacks_of_kind(&state->all, state->of);

	if (!state->subject.group.kind) {
		state->shown =
			stacks_of_subject(&all, state->subject, &state->untold, &state->arena);
		return;
	}

	struct members members = ui_members(ui, &state->subject.group);

	state->shown = stacks_of_members(&all, &members, &state->untold, &state->arena);
	members_free(&members);
}

/* `shown` has all detail so far. Until the user moves, the selection is on the hottest line. */
static void take_source(struct stacks_state *state, struct stack_detail detail)
{
	detail.lines = true;

	struct stacks lined = stacks_in_detail(&state->shown, detail, &state->arena);
	function_count_list lines = function_lines(&lined, state->opened, &state->arena);
	const char *path = source_path(&lines);

	if (path)
		source_file_read(&state->file, path);
	state->source_of = lines.n ? lines.v->function : NULL;
	state->source = source_list(&state->shown.counts, &lines,
				    arena_strdup(&state->arena, path ? state->file.text : NULL),
				    &state->arena);
	if (state->source_scroll.kept || !lines.n)
		return;
	state->source_scroll.kept = source_identity(&state->source.rows.v[state->source.hottest]);
	state->source_scroll.top = (int)state->source.hottest - state->graph.drawn.height / 2;
}

int stacks_view_kind(const struct stacks_state *state, const struct ui *ui)
{
	if (ui->show.stacks_of != NONE)
		return ui->show.stacks_of;
	return ui_is_replay(ui) ? MAX(stack_sets_first(&state->all), 0) : ui->requests.first_stacks;
}

/*
 * A large sum takes long to lay out, so that is done for a new frame or choice, and not for each
 * key.
 */
void stacks_view_make(struct stacks_state *state, struct ui *ui)
{
	if (state->firing != ui->firings.visited ||
	    (!state->all_is_fresh && !(ui->paused && stack_sets_first(&state->all) != NONE)))
		take_totals(state, ui);
	if (!subject_equal(state->subject, ui->subject) ||
	    state->of != stacks_view_kind(state, ui)) {
		state->subject = ui->subject;
		state->of = stacks_view_kind(state, ui);
		state->graph = (struct flame_graph){ 0 };
		state->is_made = false;
	}
	if (state->is_made)
		return;
	arena_free(&state->arena);
	take_subject(state, ui);
	if (state->pane == PANE_SOURCE)
		take_source(state, ui->show.detail);
	state->shown = stacks_in_detail(&state->shown, ui->show.detail, &state->arena);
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

const struct flame_node *stacks_view_box(const struct stacks_state *state)
{
	return &state->flame.nodes.v[flame_find(&state->flame, state->graph.selected)];
}

const struct function_count *stacks_view_row(const struct stacks_state *state)
{
	const function_count_list *rows = &state->listing.functions;

	return rows->n ? &rows->v[CLAMP(state->scroll.selected, 0, (int)rows->n - 1)] : NULL;
}
