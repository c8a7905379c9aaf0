#include "ui/views/stacks/draw.h"

#include "report/tasks/tasks.h"

static struct line subject_in_words(const struct stacks_state *state, const struct ui *ui)
{
	struct subject subject = state->subject;
	struct line line = { "" };
	struct task task;

	if (subject.cpu != NONE)
		say(line, "cpu%d", subject.cpu);
	else if (subject.group.kind)
		say(line, "%s", group_in_words(&subject.group).s);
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
		   counts->whole < counts->all.count - counts->all.count / 20 ? ROLE_WARNING
									      : ROLE_TITLE,
		   " %s", stack_report_whole(counts).s);
	pen_printf(&pen, ROLE_TITLE, "  %s", subject_in_words(state, ui).s);
	pen_printf(&pen, ROLE_PLAIN, "  %s in %.0f s",
		   stack_report_count(counts, counts->all.count).s, state->shown.seconds);
	if (state->untold)
		pen_printf(&pen, ROLE_NOTICE, ", and up to %s more",
			   stack_report_amount(counts, state->untold).s);

	int room = pen.end - pen.x - 2;

	state->cuts_in_foot =
		!state->search[0] && text_width(stack_report_cuts(counts, CELL_SIZE).s) > room;
	if (!state->cuts_in_foot && text_width(stack_report_cuts(counts, room).s) <= room)
		pen_printf(&pen, ROLE_PLAIN, "  %s", stack_report_cuts(counts, room).s);
}

static const char *why_empty(const struct stacks_state *state, struct ui *ui)
{
	const struct feature *feature = &ui->header->header.features[FEATURE_STACKS];
	bool is_known = state->shown.counts.known;

	if (ui_is_replay(ui) && stack_sets_first(&ui->shown->frame.stacks) == NONE)
		return "This part of the recording has no stacks. They are recorded with -g, or "
		       "once this view has been opened";
	if (ui_is_replay(ui) && !is_known)
		return arena_printf(&ui->scratch,
				    "These were not recorded; that takes --stacks-of %s. v shows "
				    "those that were",
				    stack_kind_names[state->of]);
	if (feature->why && !ui_is_replay(ui))
		return feature->why;
	if (!ui_is_replay(ui) && !settings_gather_stacks(&ui->requests.settings, state->of))
		return "Stacks are not being gathered; X starts that";
	if (ui->shown->frame.source.name == SOURCE_NONE && state->of == STACKS_OF_CPU)
		return "The source none takes no samples; s chooses another";
	if (!subject_equal(state->subject, NO_SUBJECT) && is_known)
		return state->of == STACKS_OF_CPU
			       ? "It has no stacks so far, as it has not been seen running; = "
				 "shows all tasks"
			       : "It has no stacks of this kind so far; = shows all tasks";
	return state->of == STACKS_OF_CPU
		       ? "The first stacks come with the next frame in which something runs"
		       : "There are no stacks of this kind so far; v goes on to the next kind";
}

/* What the share is of, and what there is beyond the lines in sight. */
static void draw_hints(const struct stacks_state *state, struct pen pen)
{
	struct line hints = { "" };

	if (state->search[0] && !state->matched.count)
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

static struct line figures_of(const struct stack_counts *counts, const struct function *function,
			      struct weight total, uint64_t own)
{
	struct line line = { "" };

	if (function && function_is_scripted(function))
		say(line, "  %s", stack_report_mode(function));
	else if (function)
		say(line, "  %s%.24s", function->inlined ? "inlined, in " : "", function->file);
	say(line, "  %s", stack_report_share(counts, total).s);
	if (own != UNKNOWN)
		say(line, ", of which its own %s%%",
		    brief_percent(100 * real(own) / real(weight_size(counts->all))).s);
	return line;
}

static void draw_flame(struct stacks_state *state, struct box box)
{
	flame_graph_settle(&state->graph, &state->flame);

	const struct flame_node *node = stacks_view_box(state);
	struct box foot = take_foot(&box, node->name);

	flame_graph_draw(&state->graph, &state->flame, box, state->search);
	draw_foot(state, foot, node->name,
		  figures_of(&state->shown.counts, node->function, node->weight, node->own).s);
}

static void draw_functions(struct stacks_state *state, struct ui *ui, struct box box)
{
	struct table table = stack_report_functions(&state->listing, state->pane == PANE_RELATIVES);

	scroll_follow(&state->scroll, &table);

	const struct function_count *row = stacks_view_row(state);
	const char *name = row ? function_label(row->function, &ui->scratch) : "";
	struct box foot = take_foot(&box, name);

	draw_table(&box, &table, &state->scroll);
	if (state->pane == PANE_FUNCTIONS)
		draw_sort_mark(&table, &state->scroll, state->by_total ? 1 : 3, false);
	if (!row) {
		draw_foot(state, foot, "No such function is in these stacks", " ");
		return;
	}
	draw_foot(state, foot, name,
		  figures_of(&state->shown.counts, row->function, row->total, weight_size(row->own))
			  .s);
}

static void draw_source(struct stacks_state *state, struct ui *ui, struct box box)
{
	const struct function *function = state->source_of;
	struct table table = source_table(&state->source);
	const char *path = state->source.path;

	if (!function) {
		box_paragraph(&box, ROLE_PLAIN, 1, " ", "That function is not in these stacks");
		return;
	}
	box_paragraph(
		&box, ROLE_TITLE, 2, " ",
		arena_printf(&ui->scratch, "%s  %s", function->name, path ? path : function->file));
	if (!path)
		box_paragraph(&box, ROLE_NOTICE, 2, " ",
			      function_in_kernel(function)
				      ? "The kernel's functions have no lines here"
				      : "No lines are known for it. They take debug information: "
					"build it with -g, or install its debug package");
	else if (state->file.why)
		box_paragraph(&box, ROLE_NOTICE, 1, " ",
			      arena_printf(&ui->scratch, "Its lines go by number, as %s",
					   state->file.why));
	scroll_follow(&state->source_scroll, &table);
	draw_table(&box, &table, &state->source_scroll);
}

void stacks_view_draw(void *self, struct ui *ui, struct box box)
{
	struct stacks_state *state = self;
	const char *limit = ui->header->header.features[FEATURE_USER_STACKS].why;

	stacks_view_make(state, ui);
	draw_status(state, ui, box_line(&box));
	if (!state->shown.counts.all.count) {
		box_paragraph(&box, ROLE_PLAIN, 3, " ", why_empty(state, ui));
		return;
	}
	if (limit)
		box_paragraph(&box, ROLE_NOTICE, 2, " ", limit);
	if (state->of == STACKS_OF_MEMORY)
		box_paragraph(&box, ROLE_FAINT, 2, " ", ALLOCATOR_REUSE_NOTE);
	if (state->all.note)
		box_paragraph(&box, ROLE_NOTICE, 2, " ", state->all.note);
	if (state->pane == PANE_FLAME)
		draw_flame(state, box);
	else if (state->pane == PANE_SOURCE)
		draw_source(state, ui, box);
	else
		draw_functions(state, ui, box);
}
