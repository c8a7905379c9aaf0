/* The help: the keys that work here, what each term means, and what this machine cannot measure. */
#include "model/names.h"
#include "report/tasks/tasks.h"
#include "ui/view.h"

#define KEY_WIDTH 9
#define KEY_COLUMN (KEY_WIDTH + 2 + BINDING_HELP_MAX)
#define TERM_WIDTH 15

static const struct term header_terms[] = {
	{ "missed", "samples that were due on a busy CPU and did not come" },
	{ "overhead", "sampletop's own CPU, plus what its samples and hooks take from one CPU" },
	{ "budget", "the most that samples may take of a CPU; each gets its own rate for that" },
	{ "load", "the load averages of 1, 5 and 15 minutes" },
	{ "LATE", "the frame ended well after it was due; its rates use its true length. --rt "
		  "keeps frames on time" },
	{ "~", "a share that rests on fewer than 30 samples" },
	{ "-", "not measured, which is never shown as 0" },
	{ 0 },
};

static const struct term timeline_terms[] = {
	{ "the strip", "the whole recording. Its height is the CPUs in use, up to the peak "
		       "beside it. A click goes there, and the wheel steps" },
	{ "! d s", "a trigger fired; a ring dropped events; the source or rate was switched" },
	{ "| ^ [ ]", "the frame on the screen; the ends of a sum" },
	{ "? -", "not indexed yet; not sampled" },
	{ 0 },
};

static const struct term condition_terms[] = {
	{ "condition", "NAME, NAME>VALUE or NAME<VALUE, and then perhaps: for TIME" },
	{ "busy user kern", "percent of any CPU, or of one as in kern:3; only beyond the margin" },
	{ "ipi noise", "IPIs a second, and percent lost; of any CPU, or of one" },
	{ "isolated drops", "IPIs aimed at isolated CPUs, and events that rings drop, a second" },
	{ "disagree", "CPUs on which /proc/stat and the samples disagree" },
	{ "task:NAME", "the CPU% of all tasks of that name" },
	{ "span:NAME wait",
	  "the slowest call, as in span:fsync>100ms; the longest wait that is no ordinary sleep" },
	{ "disk", "the slowest request of any disk" },
	{ "net retransmits",
	  "bytes sent and received, as in net>100M, and segments sent again, a second" },
	{ "growth oom", "bytes a second by which any process grows; kills for memory" },
	{ "pressure",
	  "percent of the time in which some task waited: for any resource, or as in pressure:io" },
	{ 0 },
};

/* A page that is longer than its box. */
struct page {
	struct box box;
	int above; /* lines that have scrolled out of sight */
	int lines;
};

/* A line that has scrolled out of sight gets a pen that writes nothing. */
static struct pen next_line(struct page *page)
{
	struct box none = { page->box.theme };

	return box_line(page->lines++ < page->above ? &none : &page->box);
}

static void draw_title(struct page *page, const char *title)
{
	struct pen pen = next_line(page);

	pen_printf(&pen, ROLE_HEADING, " %s", title);
	pen_fill(&pen, ROLE_HEADING, pen.end);
}

/* A name that is too long for its column has a line to itself. */
static void draw_term(struct page *page, const char *name, const char *meaning)
{
	struct pen pen = next_line(page);
	char line[CELL_SIZE];

	pen_printf(&pen, ROLE_KEY, " %s", name);
	for (bool first = text_width(name) < TERM_WIDTH; *meaning; first = false) {
		pen = first ? pen : next_line(page);
		meaning = text_wrap(line, sizeof(line), meaning, page->box.width - TERM_WIDTH - 2,
				    true);
		pen_fill(&pen, ROLE_PLAIN, page->box.x + TERM_WIDTH + 1);
		pen_text(&pen, ROLE_PLAIN, line);
	}
}

static void draw_terms(struct page *page, const char *title, const struct term *terms)
{
	draw_title(page, title);
	for (; terms->name; terms++)
		draw_term(page, terms->name, terms->meaning);
}

static void draw_questions(struct page *page, const struct view *const *tabs)
{
	int across = MAX(1, page->box.width / KEY_COLUMN);
	struct pen pen = { 0 };

	draw_title(page, "Which view");
	for (int i = 0; i < VIEW_COUNT; i++) {
		pen = i % across ? pen : next_line(page);
		pen_fill(&pen, ROLE_PLAIN, i % across * KEY_COLUMN);
		pen_printf(&pen, ROLE_PLAIN, " %-*s ", QUESTION_MAX, tabs[i]->question);
		pen_printf(&pen, ROLE_KEY, "%s ", key_in_words(tabs[i]->key).s);
		pen_text(&pen, ROLE_PLAIN, tabs[i]->title);
	}
}

/* Those that work with this feed, in as many columns as fit. */
static void draw_keys(struct page *page, const char *title, const struct binding *table,
		      enum frame_origin origin)
{
	struct keymap keys = { 0 };

	keymap_add(&keys, table, (int)origin);

	int rows = howmany((int)keys.n, MAX(1, page->box.width / KEY_COLUMN));

	draw_title(page, title);
	for (int row = 0; row < rows; row++) {
		struct pen pen = next_line(page);

		for (int i = row; i < (int)keys.n; i += rows) {
			pen_fill(&pen, ROLE_PLAIN, i / rows * KEY_COLUMN);
			pen_printf(&pen, ROLE_KEY, " %*s ", KEY_WIDTH,
				   binding_key_names(keys.v[i]).s);
			pen_text(&pen, ROLE_PLAIN, keys.v[i]->help);
		}
	}
}

static void draw_page(struct ui *ui, struct page *page)
{
	const struct view *under = ui->explained;
	const struct feature *features = ui->header->header.features;
	struct table tasks =
		task_table(&(entry_list){ 0 }, &ui->frame, &ui->show.listing, true, &ui->scratch);
	bool titled = false;

	draw_questions(page, ui->tabs);
	draw_keys(page, arena_printf(&ui->scratch, "Keys in %s", under->title), under->keys,
		  ui->show.origin);
	draw_keys(page, "Keys in every view", common_keys, ui->show.origin);
	draw_terms(page, under->title, under->terms);
	for (int i = 0; under->has_task_columns && i < task_column_count; i++)
		draw_term(page, text_skip_space(tasks.columns[i].title), task_columns[i].meaning);
	draw_terms(page, "In every view", header_terms);
	if (ui_is_replay(ui))
		draw_terms(page, "The timeline", timeline_terms);
	draw_terms(page, "Conditions, for the key !", condition_terms);
	for (int i = 0; i < FEATURE_COUNT; i++) {
		if (!features[i].why)
			continue;
		if (!titled)
			draw_title(page, "What is not measured on this machine, and why");
		titled = true;
		draw_term(page, feature_names[i], features[i].why);
	}
}

static void draw(void *self, struct ui *ui, struct box box)
{
	struct scroll *scroll = self;
	/* It is drawn once out of sight, to count its lines. */
	struct page measure = { .box = box, .above = INT32_MAX };

	draw_page(ui, &measure);
	scroll->page = MAX(1, box.height - 1);
	scroll->top = CLAMP(scroll->top, 0, measure.lines - box.height);
	draw_page(ui, &(struct page){ box, scroll->top });
}

static void open_view(void *self)
{
	*(struct scroll *)self = (struct scroll){ .selected = NONE };
}

static void show(void *self, struct ui *ui, bool in_sight)
{
	open_view(self);
}

static bool act(void *self, struct ui *ui, enum action_id action)
{
	if (action != DO_BACK && action != DO_ENTER && action != DO_QUIT && action != DO_HELP)
		return scroll_act(self, action);
	ui->help = false;
	open_view(self);
	return true;
}

const struct view help_view = {
	.title = "Help",
	.keys = (const struct binding[]){ { 0 } },
	.bar = ACTIONS(DO_PAGE_DOWN, DO_PAGE_UP, DO_MENU, DO_BACK),
	.modal = true,
	.size = sizeof(struct scroll),
	.open = open_view,
	.show = show,
	.draw = draw,
	.act = act,
};
