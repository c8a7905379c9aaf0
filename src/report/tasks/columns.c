#include "report/tasks/columns.h"

#include <assert.h>

#include "base/parse.h"

static double id_value(int id)
{
	return id == NONE ? NAN : (double)id;
}

static double pid(const struct task *task)
{
	return id_value(task->tid != NONE ? task->tid : task->pid);
}

static double parent(const struct task *task)
{
	return id_value(task->ppid);
}

static double priority(const struct task *task)
{
	return id_value(task->prio) - 100;
}

static double state(const struct task *task)
{
	return task->state[0];
}

static double last_cpu(const struct task *task)
{
	return id_value(task->last_cpu);
}

static double busy_pct(const struct task *task)
{
	return shares_busy(&task->pct);
}

static double margin(const struct task *task)
{
	return task->margin;
}

static double user_pct(const struct task *task)
{
	return shares_split(&task->pct).pct[SPLIT_USER];
}

static double kernel_pct(const struct task *task)
{
	return shares_split(&task->pct).pct[SPLIT_KERNEL];
}

static double guest_pct(const struct task *task)
{
	return task->pct.pct[CLASS_GUEST];
}

static double runnable_ns(const struct task *task)
{
	return real(task->runnable_ns);
}

static double user_samples(const struct task *task)
{
	return (double)(task->samples.n[CLASS_USER] + task->samples.n[CLASS_GUEST]);
}

static double kernel_samples(const struct task *task)
{
	return (double)(task->samples.n[CLASS_KERNEL] + task->samples.n[CLASS_SOFTIRQ]);
}

static double ipis_raised(const struct task *task)
{
	return real(task->ipi_raised);
}

static double ipis_received(const struct task *task)
{
	return real(task->ipi_received);
}

static double life_ns(const struct task *task)
{
	return real(task->total_ns);
}

/* Unknown comes last. */
static int compare_text(const char *a, const char *b)
{
	return a && b ? strcmp(a, b) : COMPARE(!a, !b);
}

static int by_user(const struct task *a, const struct task *b)
{
	return compare_text(a->user, b->user);
}

static int by_cgroup(const struct task *a, const struct task *b)
{
	return compare_text(a->cgroup, b->cgroup);
}

static int by_name(const struct task *a, const struct task *b)
{
	return strcasecmp(a->comm, b->comm);
}

static void as_integer(struct cells *out, const struct task_cell *cell)
{
	cell_text(out, isnan(cell->value) ? NULL : brief_id((long)cell->value).s);
}

static void as_rate(struct cells *out, const struct task_cell *cell)
{
	cell_text(out, brief_count(cell->value / cell->frame->seconds).s);
}

static void as_part_of_frame(struct cells *out, const struct task_cell *cell)
{
	cell_percent(out, cell->value / 1e7 / cell->frame->seconds);
}

static void as_share(struct cells *out, const struct task_cell *cell)
{
	cell_share(out, cell->value, cell->task->margin);
}

/* The margin is the widest class's, and would make a small part look more doubtful than it is. */
static void as_part_of_share(struct cells *out, const struct task_cell *cell)
{
	cell_share(out, cell->value, fmin(cell->task->margin, cell->value + 1));
}

static void as_margin(struct cells *out, const struct task_cell *cell)
{
	cell_percent(out, cell->value);
	cell_tone(out, TONE_FAINT);
}

/* These two show a dash for a task that ran only where nothing is sampled. */
static void as_sampled_percent(struct cells *out, const struct task_cell *cell)
{
	cell_percent(out, cell->task->pct.known ? cell->value : NAN);
}

static void as_sampled_count(struct cells *out, const struct task_cell *cell)
{
	cell_text(out, brief_count(cell->task->pct.known ? cell->value : NAN).s);
}

static void as_user(struct cells *out, const struct task_cell *cell)
{
	const struct task *task = cell->task;

	cell_text(out, task->user || task->uid == NONE ? task->user : brief_id(task->uid).s);
}

static void as_state(struct cells *out, const struct task_cell *cell)
{
	cell_text(out, cell->task->state[0] ? cell->task->state : NULL);
}

static void as_time(struct cells *out, const struct task_cell *cell)
{
	unsigned long long centis = cell->task->total_ns / 10000000, minutes = centis / 6000;

	if (isnan(cell->value))
		cell_text(out, NULL);
	else if (minutes < 1000)
		cell_add(out, "%llu:%02llu.%02llu", minutes, centis / 100 % 60, centis % 100);
	else
		cell_add(out, "%lluh%02llu", minutes / 60, minutes % 60);
}

static void as_cgroup(struct cells *out, const struct task_cell *cell)
{
	cell_text(out, cell->task->cgroup);
}

static void as_command(struct cells *out, const struct task_cell *cell)
{
	const struct task *task = cell->task;
	bool gone = real(task->exited) > 0;
	struct line count = { "" };

	if (gone && task->pid == NONE)
		say(count, " ×%llu", (unsigned long long)task->exited);
	cell_add(out, " %s%s%s%s",
		 cell->listing->command_line && task->cmdline ? task->cmdline : task->comm, count.s,
		 gone ? " exited" : "", task->kind == TASK_FOREIGN ? " (outside)" : "");
}

/*
 * From left to right. Scripts rely on the columns of -b, so a new one must be `extra`. The command
 * stays last, as the last column takes what is left of the width.
 */
const struct task_column task_columns[] = {
	{ .name = "pid",
	  .aliases = { "tid" },
	  .id = COLUMN_PID,
	  .layout = { "PID", 7 },
	  .meaning = "process, or as TID thread; none if it has exited or is outside our namespace",
	  .rising = true,
	  .value = pid,
	  .format = as_integer },
	{ .name = "ppid",
	  .aliases = { "parent" },
	  .layout = { "PPID", 7, .drop = 13 },
	  .meaning = "parent process",
	  .extra = true,
	  .rising = true,
	  .value = parent,
	  .format = as_integer },
	{ .name = "user",
	  .layout = { "USER", -8, .drop = 5 },
	  .meaning = "effective user",
	  .rising = true,
	  .compare = by_user,
	  .format = as_user },
	{ .name = "priority",
	  .aliases = { "prio" },
	  .layout = { "PRI", 4, .drop = 12 },
	  .meaning = "priority as top has it: 20 is nice 0, and below 0 is real time",
	  .extra = true,
	  .rising = true,
	  .value = priority,
	  .format = as_integer },
	{ .name = "state",
	  .layout = { "S", 1, .drop = 10 },
	  .meaning = "state when last seen: Running, Sleeping, Disk wait, Idle, sTopped, eXited",
	  .extra = true,
	  .rising = true,
	  .value = state,
	  .format = as_state },
	{ .name = "lastcpu",
	  .layout = { "LAST", 4, .drop = 11 },
	  .meaning = "the CPU it was last seen on",
	  .extra = true,
	  .rising = true,
	  .value = last_cpu,
	  .format = as_integer },
	{ .name = "cpu",
	  .aliases = { "%cpu" },
	  .id = COLUMN_CPU,
	  .layout = { "CPU%", 5 },
	  .meaning = "the periods of its samples, in percent of one CPU's wall time",
	  .sampled = true,
	  .value = busy_pct,
	  .format = as_share },
	{ .name = "margin",
	  .layout = { "±", 4, .drop = 2 },
	  .meaning = "half the 95% interval, in points; busy rows change places only beyond it",
	  .value = margin,
	  .format = as_margin },
	{ .name = "user%",
	  .layout = { "USER%", 6, .drop = 3 },
	  .meaning = "the part of CPU% in user mode or in a guest",
	  .sampled = true,
	  .value = user_pct,
	  .format = as_part_of_share },
	{ .name = "kern%",
	  .aliases = { "kern", "kernel" },
	  .layout = { "KERN%", 6, .drop = 3 },
	  .meaning = "the part in the kernel, softirqs included",
	  .sampled = true,
	  .value = kernel_pct,
	  .format = as_part_of_share },
	{ .name = "guest%",
	  .aliases = { "guest" },
	  .layout = { "GUEST%", 6, .drop = 9 },
	  .meaning = "the part inside a KVM guest",
	  .value = guest_pct,
	  .format = as_sampled_percent },
	{ .name = "wait%",
	  .aliases = { "wait" },
	  .layout = { "WAIT%", 6, .drop = 8 },
	  .meaning = "the time that it could have run and did not, by the scheduler, as each wait "
		     "ends, so it can pass 100. That may include throttling by a quota; view 8 "
		     "tells them apart",
	  .extra = true,
	  .value = runnable_ns,
	  .format = as_part_of_frame },
	{ .name = "usmp",
	  .layout = { "USMP", 5, .drop = 6 },
	  .meaning = "user samples, as counted in the kernel",
	  .value = user_samples,
	  .format = as_sampled_count },
	{ .name = "ksmp",
	  .layout = { "KSMP", 5, .drop = 6 },
	  .meaning = "kernel samples",
	  .value = kernel_samples,
	  .format = as_sampled_count },
	{ .name = "ipi",
	  .layout = { "IPI/s", 6, .drop = 4 },
	  .meaning = "IPIs a second that it raised, one for each target",
	  .value = ipis_raised,
	  .format = as_rate },
	{ .name = "rcv",
	  .id = COLUMN_RECEIVED,
	  .layout = { "RCV/s", 6, .drop = 8 },
	  .meaning = "IPIs a second that interrupted it",
	  .value = ipis_received,
	  .format = as_rate },
	{ .name = "time",
	  .id = COLUMN_TIME,
	  .layout = { "TIME+", 9, .drop = 7 },
	  .meaning = "run time in its whole life, by the scheduler",
	  .value = life_ns,
	  .format = as_time },
	{ .name = "cgroup",
	  .layout = { "CGROUP", -28, .drop = 14, .keeps_end = true },
	  .meaning = "cgroup v2 path; the end of it, if it is long",
	  .extra = true,
	  .rising = true,
	  .compare = by_cgroup,
	  .format = as_cgroup },
	{ .name = "command",
	  .aliases = { "comm", "name" },
	  .id = COLUMN_COMMAND,
	  .layout = { " COMMAND", -18 },
	  .meaning = "name, or after c the command line; ×N exited sums short-lived tasks",
	  .rising = true,
	  .compare = by_name,
	  .format = as_command },
};

const int task_column_count = COUNT_OF(task_columns);

static_assert(COUNT_OF(task_columns) <= COLUMNS_MAX, "a column_set has a bit for each");

int column_place(enum column_id id)
{
	int place = 0;

	while (task_columns[place].id != id) {
		place++;
		assert(place < task_column_count);
	}
	return place;
}

int column_compare(int place, const struct task *a, const struct task *b)
{
	const struct task_column *column = &task_columns[place];

	if (column->compare)
		return column->compare(a, b);

	double left = column->value(a), right = column->value(b);

	if (isnan(left) || isnan(right))
		return !!isnan(left) - !!isnan(right);
	return column->rising ? COMPARE(left, right) : COMPARE(right, left);
}

static bool is_also_called(const struct task_column *column, const char *text)
{
	for (size_t i = 0; i < COUNT_OF(column->aliases); i++)
		if (column->aliases[i] && !strcasecmp(text, column->aliases[i]))
			return true;
	return !strcasecmp(text, text_skip_space(column->layout.title));
}

bool column_parse(const char *text, int *place, struct error *error)
{
	const char *names[COUNT_OF(task_columns) + 1] = { 0 }, *name = text;

	for (int i = 0; i < task_column_count; i++) {
		names[i] = task_columns[i].name;
		if (is_also_called(&task_columns[i], text))
			name = names[i];
	}
	return parse_choice(name, names, "column", place, error);
}

bool column_parse_list(const char *list, struct listing *listing, struct error *error)
{
	char item[64];
	int place;

	listing->wanted = listing->unwanted = 0;
	for (bool first = true; parse_item(&list, item, sizeof(item)); first = false) {
		bool signed_item = item[0] == '+' || item[0] == '-';

		if (!column_parse(item + signed_item, &place, error))
			return false;
		if (first && !signed_item)
			listing->unwanted = FIRST_COLUMNS(task_column_count);
		listing->wanted &= ~COLUMN_BIT(place);
		listing->unwanted &= ~COLUMN_BIT(place);
		*(item[0] == '-' ? &listing->unwanted : &listing->wanted) |= COLUMN_BIT(place);
	}
	return true;
}

struct line column_format_list(const struct listing *listing)
{
	struct line line = { "" };

	for (int i = 0; i < task_column_count; i++)
		if ((listing->wanted | listing->unwanted) & COLUMN_BIT(i))
			say(line, "%s%c%s", line.s[0] ? "," : "",
			    listing->wanted & COLUMN_BIT(i) ? '+' : '-', task_columns[i].name);
	return line;
}
