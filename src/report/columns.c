#include "report/columns.h"

#include "base/parse.h"

#define ALL_COLUMNS ((1U << SORT_COUNT) - 1)
#define EXTRA_COLUMNS                                                                       \
	(1U << SORT_PARENT | 1U << SORT_PRIORITY | 1U << SORT_STATE | 1U << SORT_LAST_CPU | \
	 1U << SORT_CGROUP)

const char *const column_names[] = { "pid",	"ppid",	  "user",    "priority", "state",
				     "lastcpu", "cpu",	  "margin",  "user%",	 "kern%",
				     "guest%",	"usmp",	  "ksmp",    "ipi",	 "rcv",
				     "time",	"cgroup", "command", NULL };

static const struct column columns[SORT_COUNT] = {
	{ "PID", 7, 0 },
	{ "PPID", 7, 13 },
	{ "USER", -8, 5 },
	{ "PRI", 4, 12 },
	{ "S", 1, 10 },
	{ "LAST", 4, 11 },
	{ "CPU%", 5, 0 },
	{ "±", 4, 2 },
	{ "USER%", 6, 3 },
	{ "KERN%", 6, 3 },
	{ "GUEST%", 6, 9 },
	{ "USMP", 5, 6 },
	{ "KSMP", 5, 6 },
	{ "IPI/s", 6, 4 },
	{ "RCV/s", 6, 8 },
	{ "TIME+", 9, 7 },
	{ "CGROUP", -28, 14, .keeps_end = true },
	{ " COMMAND", -18, 0 },
};

const char *const column_meanings[] = {
	[SORT_PID] = "process, or as TID thread; none if it has exited or is outside our namespace",
	[SORT_PARENT] = "parent process",
	[SORT_USER] = "effective user",
	[SORT_PRIORITY] = "priority as top has it: 20 is nice 0, and below 0 is real time",
	[SORT_STATE] = "state when last seen: Running, Sleeping, Disk wait, Idle, sTopped, eXited",
	[SORT_LAST_CPU] = "the CPU it was last seen on",
	[SORT_CPU] = "the periods of its samples, in percent of one CPU's wall time",
	[SORT_MARGIN] = "half the 95% interval, in points; busy rows change places only beyond it",
	[SORT_USER_PCT] = "the part of CPU% in user mode or in a guest",
	[SORT_KERNEL_PCT] = "the part in the kernel, softirqs included",
	[SORT_GUEST_PCT] = "the part inside a KVM guest",
	[SORT_USER_SAMPLES] = "user samples, as counted in the kernel",
	[SORT_KERNEL_SAMPLES] = "kernel samples",
	[SORT_RAISED] = "IPIs a second that it raised, one for each target",
	[SORT_RECEIVED] = "IPIs a second that interrupted it",
	[SORT_TIME] = "run time in its whole life, by the scheduler",
	[SORT_CGROUP] = "cgroup v2 path; the end of it, if it is long",
	[SORT_COMMAND] = "name, or after c the command line; ×N exited sums short-lived tasks",
};

bool task_table_parse_column(const char *text, int *column, struct error *error)
{
	static const struct {
		const char *name;
		int column;
	} aliases[] = { { "%cpu", SORT_CPU },	     { "tid", SORT_PID },
			{ "parent", SORT_PARENT },   { "prio", SORT_PRIORITY },
			{ "comm", SORT_COMMAND },    { "name", SORT_COMMAND },
			{ "kern", SORT_KERNEL_PCT }, { "kernel", SORT_KERNEL_PCT },
			{ "guest", SORT_GUEST_PCT } };

	for (int i = 0; i < SORT_COUNT; i++)
		if (!strcasecmp(text, text_skip_space(columns[i].title)))
			text = column_names[i];
	for (size_t i = 0; i < COUNT_OF(aliases); i++)
		if (!strcasecmp(text, aliases[i].name))
			text = column_names[aliases[i].column];
	return parse_choice(text, column_names, "column", column, error);
}

bool task_table_parse_columns(const char *list, struct listing *listing, struct error *error)
{
	char item[64];
	int column;

	listing->wanted = listing->unwanted = 0;
	for (bool first = true; parse_item(&list, item, sizeof(item)); first = false) {
		bool signed_item = item[0] == '+' || item[0] == '-';

		if (!task_table_parse_column(item + signed_item, &column, error))
			return false;
		if (first && !signed_item)
			listing->unwanted = ALL_COLUMNS;
		listing->wanted &= ~(1U << column);
		listing->unwanted &= ~(1U << column);
		*(item[0] == '-' ? &listing->unwanted : &listing->wanted) |= 1U << column;
	}
	return true;
}

struct line task_table_format_columns(const struct listing *listing)
{
	struct line line = { "" };

	for (int i = 0; i < SORT_COUNT; i++)
		if ((listing->wanted | listing->unwanted) & 1U << i)
			say(line, "%s%c%s", line.s[0] ? "," : "",
			    listing->wanted & 1U << i ? '+' : '-', column_names[i]);
	return line;
}

struct task_rows {
	const struct task *tasks;
	bool command_line;
};

static void cells_of_identity(struct cells *out, const struct task *task)
{
	cell_id(out, task->tid != NONE ? task->tid : task->pid);
	cell_id(out, task->ppid);
	cell_text(out, task->user || task->uid == NONE ? task->user : brief_id(task->uid).s);
	cell_text(out, task->prio == NONE ? NULL : brief_id(task->prio - 100).s);
	cell_text(out, task->state[0] ? task->state : NULL);
	cell_id(out, task->last_cpu);
}

static void cells_of_samples(struct cells *out, const struct task *task)
{
	cell_share(out, shares_busy(&task->pct), task->margin);
	cell_percent(out, task->margin);
	cell_tone(out, TONE_FAINT);
	for (int i = SORT_USER_PCT; i <= SORT_KERNEL_PCT; i++)
		cell_share(out, rows_value(task, i), fmin(task->margin, rows_value(task, i) + 1));
	cell_percent(out, task->pct.known ? task->pct.pct[CLASS_GUEST] : NAN);
	for (int i = SORT_USER_SAMPLES; i <= SORT_KERNEL_SAMPLES; i++)
		cell_text(out, brief_count(task->pct.known ? rows_value(task, i) : NAN).s);
}

static void cell_time(struct cells *out, uint64_t ns)
{
	unsigned long long centis = ns / 10000000, minutes = centis / 6000;

	if (ns == UNKNOWN)
		cell_text(out, NULL);
	else if (minutes < 1000)
		cell_add(out, "%llu:%02llu.%02llu", minutes, centis / 100 % 60, centis % 100);
	else
		cell_add(out, "%lluh%02llu", minutes / 60, minutes % 60);
}

static void task_row(const struct table *table, size_t index, struct cells *out)
{
	const struct task_rows *rows = table->data;
	const struct task *task = &rows->tasks[index];
	bool gone = real(task->exited) > 0;
	struct line count = { "" };

	cells_of_identity(out, task);
	cells_of_samples(out, task);
	cell_rate(out, table->frame, task->ipi_raised);
	cell_rate(out, table->frame, task->ipi_received);
	cell_time(out, task->total_ns);
	cell_text(out, task->cgroup);
	if (gone && task->pid == NONE)
		say(count, " ×%llu", (unsigned long long)task->exited);
	cell_add(out, " %s%s%s%s", rows->command_line && task->cmdline ? task->cmdline : task->comm,
		 count.s, gone ? " exited" : "", task->kind == TASK_FOREIGN ? " (outside)" : "");
}

struct table task_table(const task_list *rows, const struct frame *frame,
			const struct listing *listing, bool screen, struct arena *arena)
{
	struct task_rows data = { rows->v, listing->command_line };
	struct table table = TABLE("Tasks", columns, rows->n, task_row, frame,
				   arena_copy(arena, &data, sizeof(data)));
	struct column *own = arena_copy(arena, columns, sizeof(columns));

	for (int i = 0; i < SORT_COUNT; i++)
		own[i].drop = i == listing->sort	  ? 0
			      : listing->wanted & 1U << i ? MIN(own[i].drop, 1)
							  : own[i].drop;
	own[SORT_PID].title = listing->threads ? "TID" : "PID";
	if (listing->command_line)
		own[SORT_COMMAND].width = -32;
	table.columns = own;
	table.hidden = listing->unwanted |
		       (screen ? 0 : EXTRA_COLUMNS & ~listing->wanted & ~(1U << listing->sort));
	return table;
}
