/* Chooses the columns of the task table. */
#include "report/tasks/tasks.h"
#include "ui/view.h"

#define MEANING_LINES 3

struct choices {
	struct table tasks;
	const struct listing *listing;
	column_set shown;
};

static struct choices choices_of(struct ui *ui)
{
	struct choices choices = { task_table(&(entry_list){ 0 }, &ui->shown->frame,
					      &ui->show.listing, true, &ui->scratch),
				   &ui->show.listing };

	choices.shown = table_fit(&choices.tasks, COLS);
	return choices;
}

static void choice_row(const struct table *table, size_t index, struct cells *out)
{
	const struct choices *choices = table->data;
	column_set bit = COLUMN_BIT(index);

	cell_text(out, choices->shown & bit		? "[x]"
		       : choices->listing->wanted & bit ? "[+]"
							: "[ ]");
	cell_text(out, text_skip_space(choices->tasks.columns[index].title));
	cell_text(out, task_columns[index].name);
	cell_text(out, task_columns[index].meaning);
}

static void draw(void *self, struct ui *ui, struct box box)
{
	static const struct column columns[] = {
		{ "", 3, 0 }, { "COLUMN", -7, 0 }, { "NAME", -8, 1 }, { "MEANING", -30, 0 }
	};
	struct choices choices = choices_of(ui);
	struct table table =
		TABLE("Columns", columns, (size_t)task_column_count, choice_row, NULL, &choices);

	box_paragraph(&box, ROLE_FAINT, 1, " ",
		      "[x] shown   [+] chosen, but there is no room   [ ] hidden, or no room");

	/* A meaning is longer than most screens are wide, so the selected one is given in full. */
	struct box list = box_take(&box, box.height - (box.height > 10 ? MEANING_LINES : 0));
	struct scroll *scroll = self;

	draw_table(&list, &table, scroll);
	box_paragraph(&box, ROLE_NOTICE, MEANING_LINES,
		      arena_printf(&ui->scratch, " %s: ", task_columns[scroll->selected].name),
		      task_columns[scroll->selected].meaning);
}

static bool act(void *self, struct ui *ui, enum action_id action)
{
	struct listing *listing = &ui->show.listing;
	struct scroll *scroll = self;

	if (action == DO_ENTER) {
		column_set bit = COLUMN_BIT(MIN(scroll->selected, task_column_count - 1));
		bool hide = (choices_of(ui).shown | listing->wanted) & bit;

		listing->wanted = hide ? listing->wanted & ~bit : listing->wanted | bit;
		listing->unwanted = hide ? listing->unwanted | bit : listing->unwanted & ~bit;
	} else if (action == DO_CLEAR) {
		listing->wanted = listing->unwanted = 0;
	} else if (action == DO_BACK || action == DO_QUIT) {
		ui->choosing = false;
	} else {
		return scroll_act(scroll, action);
	}
	return true;
}

static enum action_id click(void *self, struct ui *ui, int y, int x)
{
	return scroll_click(self, y, x);
}

static const struct binding keys[] = {
	{ DO_ENTER, { ' ' }, NULL, "Toggle" },
	{ DO_CLEAR, { '=' }, NULL, "Defaults" },
	{ DO_BACK, { ESC_KEY, 'f', KEY_F(2) }, NULL, "Back" },
	{ 0 },
};

const struct view columns_view = {
	.title = "Columns",
	.keys = keys,
	.bar = ACTIONS(DO_ENTER, DO_CLEAR, DO_SAVE, DO_BACK),
	.modal = true,
	.size = sizeof(struct scroll),
	.draw = draw,
	.act = act,
	.click = click,
};
