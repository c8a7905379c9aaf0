/* Chooses the columns of the task table. */
#include "report/columns.h"
#include "ui/state.h"

struct choices {
	struct table tasks;
	const struct listing *listing;
	unsigned shown;
};

static struct choices choices_of(struct ui *ui)
{
	struct choices choices = { task_table(&(task_list){ 0 }, &ui->shown->frame,
					      &ui->show.listing, true, &ui->scratch),
				   &ui->show.listing };

	choices.shown = table_fit(&choices.tasks, COLS);
	return choices;
}

static void choice_row(const struct table *table, size_t index, struct cells *out)
{
	const struct choices *choices = table->data;
	unsigned bit = 1U << index;

	cell_text(out, choices->shown & bit		? "[x]"
		       : choices->listing->wanted & bit ? "[+]"
							: "[ ]");
	cell_text(out, text_skip_space(choices->tasks.columns[index].title));
	cell_text(out, column_names[index]);
	cell_text(out, column_meanings[index]);
}

static void draw(struct ui *ui, struct box box)
{
	static const struct column columns[] = {
		{ "", 3, 0 }, { "COLUMN", -7, 0 }, { "NAME", -8, 1 }, { "MEANING", -30, 0 }
	};
	struct choices choices = choices_of(ui);
	struct table table = TABLE("Columns", columns, SORT_COUNT, choice_row, NULL, &choices);

	box_paragraph(&box, ROLE_FAINT, 1, " ",
		      "[x] shown   [+] chosen, but there is no room   [ ] hidden, or no room");
	draw_table(&box, &table, &ui->columns);
}

static bool act(struct ui *ui, enum action_id action)
{
	struct listing *listing = &ui->show.listing;
	int rows = screen_movement(action, &ui->columns);
	unsigned bit = 1U << ui->columns.selected;

	scroll_by(&ui->columns, rows);
	if (action == DO_REDRAW || action == DO_ENTER) {
		bool hide = (choices_of(ui).shown | listing->wanted) & bit;

		listing->wanted = hide ? listing->wanted & ~bit : listing->wanted | bit;
		listing->unwanted = hide ? listing->unwanted | bit : listing->unwanted & ~bit;
	} else if (action == DO_CLEAR) {
		listing->wanted = listing->unwanted = 0;
	} else if (action == DO_BACK || action == DO_COLUMNS || action == DO_QUIT) {
		ui->choosing = false;
	} else {
		return rows;
	}
	return true;
}

const struct view columns_view = { "Tasks", "Space Toggle  = Defaults  W Save  Esc Back  ",
				   tasks_terms, draw, act };
