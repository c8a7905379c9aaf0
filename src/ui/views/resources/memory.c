/* The Memory view: who grows, who is held up for want of memory, and who has been killed for it. */
#include "report/resources/memory.h"
#include "report/resources/pressure.h"
#include "report/tasks/tasks.h"
#include "ui/views/resources/panes.h"

#define KILLS_SHOWN 3

enum { PANE_GROWTH, PANE_STALLS };

static const struct term terms[] = {
	{ "RES GROW/s", "the process's resident memory, from /proc, and its change in this frame" },
	{ "CHANGE IN",
	  "its change since it began to change, and the time of that, up to 20 minutes" },
	{ "GRAPH", "RES over that time, from its least to its most" },
	{ "TREND",
	  "climbs: its least value keeps rising, as with a leak. sawtooth: it gives back what it "
	  "takes. grew, shrank: in some other way" },
	{ "LOST", "the sum of the next four, over its threads; each is counted as it ends" },
	{ "RECLAIM", "time in which it had to free memory itself before it got any" },
	{ "COMPACT", "or to move pages together, as for a huge page" },
	{ "SWAP-IN FAULTS", "time in major faults: on its own memory, and on mapped files" },
	{ "LIMIT OF", "who was short of memory when it had to reclaim: a cgroup or the machine" },
	{ 0 },
};

/* A kill is over in an instant, so those since the totals were zeroed stay in sight. */
static void draw_kills(const struct panes *panes, struct ui *ui, struct box *box)
{
	struct frame totals = { .memory_use = panes->totals.frame.memory_use,
				.tasks = ui->shown->frame.tasks };
	struct memory_use use = panes_narrow(panes, ui, &totals).memory_use;
	size_t shown = MIN(use.kills.n, (size_t)CLAMP(box->height / 8, 1, KILLS_SHOWN));

	for (size_t i = use.kills.n - shown; i < use.kills.n; i++) {
		const struct oom_kill *kill = &use.kills.v[i];
		double ago = (double)ui->shown->frame.end_ns - (double)kill->at_ns;

		box_paragraph(
			box, ROLE_WARNING, 2, " ! ",
			arena_printf(
				&ui->scratch, "%s, %s ago", kill_in_words(kill, &ui->scratch),
				brief_duration(kill->at_ns == NO_TIME ? NAN : fmax(ago, 0)).s));
	}
}

static void draw_tables(struct panes *panes, struct box box, const struct frame *growth,
			const struct frame *stalls)
{
	const struct table tables[PANES] = { growth_report_table(growth),
					     stall_report_table(stalls) };
	const char *const empty[PANES] = {
		"", stalls->memory_use.stalls.unknown
			    ? ""
			    : "No task has lost time to reclaim, compaction or major faults"
	};

	panes_draw(panes, box, tables, empty);

	int row = panes_selected(panes, tables);

	if (row != NONE)
		panes->selected = panes->focus == PANE_GROWTH
					  ? growth->memory_use.growers.v[row].process
					  : stalls->memory_use.stalls.v[row].process;
}

/* Growth has its own reach back in time, so it is the same with totals. */
static void draw(void *self, struct ui *ui, struct box box)
{
	struct panes *panes = self;
	struct frame whole = panes_whole_frame(panes, ui);

	if (!whole.memory_use.known) {
		ranked_draw_absence(ui, box, FEATURE_MEMORY_STALLS);
		return;
	}

	struct frame growth = panes_narrow(panes, ui, &ui->shown->frame),
		     stalls = panes_narrow(panes, ui, &whole);
	const char *suffering = stall_report_headline(&stalls, &ui->scratch);

	box_paragraph(&box, ROLE_TITLE, 1, " ", growth_report_headline(&growth, &ui->scratch));
	if (box.height >= 12) {
		struct box second = box_take(&box, box.width >= 160 ? 1 : 2);

		box_paragraph(&second, ROLE_TITLE, second.height, " ", suffering ? suffering : "");
		box_paragraph(&box, ROLE_PLAIN, 1, " ",
			      arena_printf(&ui->scratch, "%s  %s",
					   task_report_memory(&whole.memory).s,
					   pressure_report_brief(&ui->shown->frame).s));
	}
	draw_kills(panes, ui, &box);
	panes_draw_scope(panes, ui, &box);
	ranked_take_foot(&box, 8, memory_report_losses(&whole).s, 0);
	draw_tables(panes, box, &growth, &stalls);
}

static void take(void *self, const struct ui *ui, struct message *message)
{
	if (message->type != MSG_FRAME || !message->frame.memory_use.known)
		return;

	const struct frame *frame = &message->frame;
	struct frame part = { .seconds = frame->seconds,
			      .memory_use = frame->memory_use,
			      .loss = frame->loss };

	part.memory_use.growers.n = 0;
	panes_take(self, &part);
}

static const char *label(const void *self, const struct ui *ui, enum action_id action)
{
	return action == DO_NEXT_PANE && ((const struct panes *)self)->focus == PANE_STALLS
		       ? "Growth"
		       : NULL;
}

static const struct binding keys[] = {
	{ DO_ENTER, { ENTER_KEYS }, "go to this process's waits", "Waits" },
	{ DO_NEXT_PANE, { 'v' }, "select stalls, or growth", "Stalls" },
	{ DO_FILTER, { '/', KEY_F(4) }, "filter by name or cgroup", "Filter" },
	{ DO_CLEAR, { '=' }, "show all processes", "All" },
	{ DO_GATHER, { 'X' }, "stop gathering, or start", "Stop", IF_MEASURING },
	{ 0 },
};

const struct view memory_view = {
	.title = "Memory",
	.key = 'U',
	.question = "Who grows, who suffers?",
	.gathers = SETTING(memory),
	.stacks_of = STACKS_OF_MEMORY,
	.keys = keys,
	.bar = ACTIONS(DO_STACKS, DO_NEXT_PANE, DO_ENTER, DO_TOTALS, DO_FILTER, DO_CLEAR, DO_ZERO,
		       DO_GATHER),
	.terms = terms,
	.size = sizeof(struct panes),
	.take = take,
	.zero = panes_forget,
	.forget = panes_forget,
	.draw = draw,
	.act = panes_act,
	.label = label,
	.click = panes_click,
	.totals_seconds = panes_totals_seconds,
};
