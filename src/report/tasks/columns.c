#include "report/tasks/columns.h"

#include <assert.h>

#include "base/parse.h"
#include "feed/settings.h"
#include "report/tasks/cells.h"

#define IN(grouping) (1U << BY_##grouping)
#define OF_GROUPS (IN(NAME) | IN(USER) | IN(CGROUP) | IN(CGROUP_TREE))

/*
 * From left to right. Scripts rely on the columns of -b, so a new one must be `extra`. The command
 * stays last, as the last column takes what is left of the width.
 */
const struct task_column task_columns[] = {
	{ .name = "pid",
	  .aliases = { "tid" },
	  .id = COLUMN_PID,
	  .layout = { "PID", 7 },
	  .screen_width = 6,
	  .meaning = "process, or as TID thread; none if it has exited or is outside our namespace",
	  .rising = true,
	  .useless_in = OF_GROUPS,
	  .value = value_pid,
	  .format = as_integer },
	{ .name = "ppid",
	  .aliases = { "parent" },
	  .layout = { "PPID", 7, .drop = 14 },
	  .meaning = "parent process",
	  .extra = true,
	  .rising = true,
	  .useless_in = OF_GROUPS,
	  .value = value_parent,
	  .format = as_integer },
	{ .name = "count",
	  .layout = { "COUNT", 5, .drop = 15 },
	  .meaning = "the processes in a group or a branch, exited ones too; of a process, its "
		     "threads",
	  .extra = true,
	  .needed_in = OF_GROUPS | IN(TREE),
	  .value = value_count,
	  .format = as_count },
	{ .name = "user",
	  .layout = { "USER", -8, .drop = 5 },
	  .meaning = "effective user; * is several",
	  .rising = true,
	  .useless_in = IN(USER) | IN(CGROUP) | IN(CGROUP_TREE),
	  .compare = order_user,
	  .format = as_user },
	{ .name = "priority",
	  .aliases = { "prio" },
	  .layout = { "PRI", 4, .drop = 13 },
	  .meaning = "priority as top has it: 20 is nice 0, and below 0 is real time",
	  .extra = true,
	  .rising = true,
	  .useless_in = OF_GROUPS,
	  .value = value_priority,
	  .format = as_integer },
	{ .name = "state",
	  .layout = { "S", 1, .drop = 11 },
	  .meaning = "state when last seen: Running, Sleeping, Disk wait, Idle, sTopped, Zombie, "
		     "eXited",
	  .extra = true,
	  .rising = true,
	  .useless_in = OF_GROUPS,
	  .value = value_state,
	  .format = as_state },
	{ .name = "lastcpu",
	  .layout = { "LAST", 4, .drop = 12 },
	  .meaning = "the CPU it was last seen on",
	  .extra = true,
	  .rising = true,
	  .useless_in = OF_GROUPS,
	  .value = value_last_cpu,
	  .format = as_integer },
	{ .name = "cpu",
	  .aliases = { "%cpu" },
	  .id = COLUMN_CPU,
	  .layout = { "CPU%", 5 },
	  .meaning = "its run time by the scheduler, in percent of one CPU; in a tree, of its "
		     "whole branch. With ~, samples stand in for it, as on a nohz_full CPU",
	  .value = value_cpu,
	  .format = as_run_time },
	{ .name = "own",
	  .layout = { "OWN%", 5, .drop = 4 },
	  .meaning = "in a tree, CPU% without the rows below it",
	  .extra = true,
	  .useless_in = ~(IN(TREE) | IN(CGROUP_TREE)),
	  .needed_in = IN(TREE) | IN(CGROUP_TREE),
	  .value = value_own_cpu,
	  .format = as_percent },
	{ .name = "user%",
	  .layout = { "USER%", 6, .drop = 3 },
	  .screen_width = 5,
	  .meaning = "the part of CPU% in user mode or in a guest, by its samples; a dash if it "
		     "has none",
	  .value = value_user,
	  .format = as_split },
	{ .name = "kern%",
	  .aliases = { "kern", "kernel" },
	  .layout = { "KERN%", 6, .drop = 3 },
	  .screen_width = 5,
	  .meaning = "the part in the kernel, softirqs included",
	  .value = value_kernel,
	  .format = as_split },
	{ .name = "margin",
	  .id = COLUMN_MARGIN,
	  .layout = { "±", 4, .drop = 4 },
	  .meaning = "how far USER% and KERN% may be off, in points, at 95%; CPU% is exact",
	  .value = value_margin,
	  .format = as_margin },
	{ .name = "guest%",
	  .aliases = { "guest" },
	  .layout = { "GUEST%", 6, .drop = 10 },
	  .meaning = "the part inside a KVM guest",
	  .value = value_guest,
	  .format = as_guest },
	{ .name = "sampled",
	  .layout = { "SAMP%", 5, .drop = 10 },
	  .meaning = "CPU% as the samples alone have it: their periods, in percent of one CPU",
	  .extra = true,
	  .value = value_sampled,
	  .format = as_percent },
	{ .name = "wait%",
	  .aliases = { "wait" },
	  .layout = { "WAIT%", 6, .drop = 9 },
	  .meaning = "the time that it could have run and did not, by the scheduler, as each wait "
		     "ends, so it can pass 100. That may include throttling by a quota; view 8 "
		     "tells them apart",
	  .extra = true,
	  .value = value_runnable,
	  .format = as_part_of_frame },
	{ .name = "usmp",
	  .layout = { "USMP", 5, .drop = 2 },
	  .on_screen = { "U-SAMPLES", 9, .drop = 7, .has_twin = true },
	  .meaning = "user samples, as counted in the kernel",
	  .value = value_user_samples,
	  .format = as_count },
	{ .name = "ksmp",
	  .layout = { "KSMP", 5, .drop = 2 },
	  .on_screen = { "K-SAMPLES", 9, .drop = 7 },
	  .meaning = "kernel samples",
	  .value = value_kernel_samples,
	  .format = as_count },
	{ .name = "res",
	  .aliases = { "rss" },
	  .id = COLUMN_RESIDENT,
	  .layout = { "RES", 5, .drop = 5 },
	  .meaning = "the resident memory of its process, from /proc. In a sum, shared pages count "
		     "for each process",
	  .extra = true,
	  .of_memory = true,
	  .value = value_resident,
	  .format = as_bytes },
	{ .name = "mem%",
	  .aliases = { "mem", "%mem" },
	  .layout = { "MEM%", 4, .drop = 7 },
	  .meaning = "RES in percent of the machine's memory",
	  .extra = true,
	  .of_memory = true,
	  .value = value_resident,
	  .format = as_part_of_memory },
	{ .name = "growth",
	  .layout = { "GROW/s", 6, .drop = 4 },
	  .meaning = "bytes a second by which RES has changed, with --memory; a process that exits "
		     "gives all back",
	  .extra = true,
	  .needs = SETTING(memory),
	  .value = value_growth,
	  .format = as_change_rate },
	{ .name = "read",
	  .layout = { "READ/s", 6, .drop = 8 },
	  .meaning = "bytes a second that it had read from storage; what the page cache had is not "
		     "counted",
	  .extra = true,
	  .value = value_read,
	  .format = as_byte_rate },
	{ .name = "write",
	  .layout = { "WRITE/s", 7, .drop = 8 },
	  .meaning = "bytes a second that it wrote for storage, counted as their pages are dirtied",
	  .extra = true,
	  .value = value_written,
	  .format = as_byte_rate },
	{ .name = "net-in",
	  .layout = { "NETIN/s", 7, .drop = 4, .has_twin = true },
	  .meaning = "bytes a second that it has received by TCP and UDP, with --io",
	  .extra = true,
	  .needs = SETTING(io),
	  .value = value_net_in,
	  .format = as_byte_rate },
	{ .name = "net-out",
	  .layout = { "NETOUT/s", 8, .drop = 4 },
	  .meaning = "and that it has sent",
	  .extra = true,
	  .needs = SETTING(io),
	  .value = value_net_out,
	  .format = as_byte_rate },
	{ .name = "ipi",
	  .layout = { "IPI/s", 6, .drop = 6 },
	  .screen_width = 5,
	  .meaning = "IPIs a second that it raised, one for each target",
	  .value = value_raised,
	  .format = as_rate },
	{ .name = "rcv",
	  .id = COLUMN_RECEIVED,
	  .layout = { "RCV/s", 6, .drop = 9 },
	  .meaning = "IPIs a second that interrupted it",
	  .value = value_received,
	  .format = as_rate },
	{ .name = "time",
	  .id = COLUMN_TIME,
	  .layout = { "TIME+", 9, .drop = 7 },
	  .meaning = "run time in its whole life, by the scheduler",
	  .value = value_life,
	  .format = as_time },
	{ .name = "cgroup",
	  .layout = { "CGROUP", -28, .drop = 16, .keeps_end = true },
	  .meaning = "cgroup v2 path; the end of it, if it is long",
	  .extra = true,
	  .rising = true,
	  .useless_in = IN(CGROUP) | IN(CGROUP_TREE),
	  .compare = order_cgroup,
	  .format = as_cgroup },
	{ .name = "command",
	  .aliases = { "comm", "name" },
	  .id = COLUMN_COMMAND,
	  .layout = { " COMMAND", -18 },
	  .meaning = "name, or after c the command line; ×N exited sums short-lived tasks",
	  .rising = true,
	  .compare = order_name,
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

/* Unknown comes last, also in reverse. */
static int compare_values(const struct task_column *column, bool reverse,
			  const struct task_entry *a, const struct task_entry *b)
{
	if (column->compare)
		return reverse ? column->compare(b, a) : column->compare(a, b);

	double left = column->value(a), right = column->value(b);

	if (isnan(left) || isnan(right))
		return !!isnan(left) - !!isnan(right);
	return column->rising != reverse ? COMPARE(left, right) : COMPARE(right, left);
}

/* Of equal rows, those that have run come first. The rest go by id and name, and so stay put. */
int column_order(const void *left, const void *right, void *listing)
{
	const struct listing *chosen = listing;
	const struct task_entry *a = left, *b = right;
	int order = compare_values(&task_columns[chosen->sort], chosen->reverse, a, b);

	if (order)
		return order;
	order = COMPARE(b->cpu_pct > 0, a->cpu_pct > 0);
	if (!order)
		order = compare_values(&(struct task_column){ .value = value_pid, .rising = true },
				       false, a, b);
	if (!order)
		order = order_name(a, b);
	return chosen->reverse ? -order : order;
}

static bool is_also_called(const struct task_column *column, const char *text)
{
	for (size_t i = 0; i < COUNT_OF(column->aliases); i++)
		if (column->aliases[i] && !strcasecmp(text, column->aliases[i]))
			return true;
	return !strcasecmp(text, text_skip_space(column->layout.title)) ||
	       (column->on_screen.title && !strcasecmp(text, column->on_screen.title));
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

void columns_need(const struct listing *listing, struct settings *settings)
{
	for (int i = 0; i < task_column_count; i++)
		if (task_columns[i].needs &&
		    (listing->wanted & COLUMN_BIT(i) || listing->sort == i))
			*setting_switch(settings, task_columns[i].needs) = true;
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
