#include "report/tasks/cells.h"

static double id_value(int id)
{
	return id == NONE ? NAN : (double)id;
}

/* As it is shown, so that rows which read the same do not change places from frame to frame. */
static double tenths(double pct)
{
	return round(pct * 10) / 10;
}

/* A task that ran only where nothing is sampled has no count. */
static double samples_of(const struct task *task, int first, int second)
{
	return task->pct.known ? (double)task->samples.n[first] + (double)task->samples.n[second]
			       : NAN;
}

double value_pid(const struct task_entry *entry)
{
	return id_value(entry->task.tid != NONE ? entry->task.tid : entry->task.pid);
}

double value_parent(const struct task_entry *entry)
{
	return id_value(entry->task.ppid);
}

double value_count(const struct task_entry *entry)
{
	return real(entry->count);
}

double value_priority(const struct task_entry *entry)
{
	return id_value(entry->task.prio) - 100;
}

double value_state(const struct task_entry *entry)
{
	return entry->task.state[0] ? entry->task.state[0] : NAN;
}

double value_last_cpu(const struct task_entry *entry)
{
	return id_value(entry->task.last_cpu);
}

double value_cpu(const struct task_entry *entry)
{
	return tenths(entry->cpu_pct);
}

double value_own_cpu(const struct task_entry *entry)
{
	return tenths(entry->own_pct);
}

double value_margin(const struct task_entry *entry)
{
	return tenths(entry_split(entry).margin);
}

double value_user(const struct task_entry *entry)
{
	return tenths(entry_split(entry).user);
}

double value_kernel(const struct task_entry *entry)
{
	return tenths(entry_split(entry).kernel);
}

double value_guest(const struct task_entry *entry)
{
	return tenths(entry_split(entry).guest);
}

double value_sampled(const struct task_entry *entry)
{
	return tenths(shares_busy(&entry->task.pct));
}

double value_runnable(const struct task_entry *entry)
{
	return real(entry->task.runnable_ns);
}

double value_user_samples(const struct task_entry *entry)
{
	return samples_of(&entry->task, CLASS_USER, CLASS_GUEST);
}

double value_kernel_samples(const struct task_entry *entry)
{
	return samples_of(&entry->task, CLASS_KERNEL, CLASS_SOFTIRQ);
}

double value_resident(const struct task_entry *entry)
{
	return real(entry->task.rss_bytes);
}

double value_read(const struct task_entry *entry)
{
	return real(entry->task.read_bytes);
}

double value_written(const struct task_entry *entry)
{
	return real(entry->task.write_bytes);
}

double value_net_in(const struct task_entry *entry)
{
	return entry->task.has_network ? real(entry->task.received_bytes) : NAN;
}

double value_net_out(const struct task_entry *entry)
{
	return entry->task.has_network ? real(entry->task.sent_bytes) : NAN;
}

double value_growth(const struct task_entry *entry)
{
	return entry->task.has_growth ? (double)entry->task.growth_bytes : NAN;
}

double value_raised(const struct task_entry *entry)
{
	return real(entry->task.ipi_raised);
}

double value_received(const struct task_entry *entry)
{
	return real(entry->task.ipi_received);
}

double value_life(const struct task_entry *entry)
{
	return real(entry->task.total_ns);
}

/* Unknown comes last. */
static int compare_text(const char *a, const char *b)
{
	return a && b ? strcmp(a, b) : COMPARE(!a, !b);
}

/* Users with no name follow, by their uids. */
int order_user(const struct task_entry *a, const struct task_entry *b)
{
	return a->task.user || b->task.user ? compare_text(a->task.user, b->task.user)
					    : COMPARE(a->task.uid, b->task.uid);
}

int order_cgroup(const struct task_entry *a, const struct task_entry *b)
{
	return compare_text(a->task.cgroup, b->task.cgroup);
}

int order_name(const struct task_entry *a, const struct task_entry *b)
{
	return strcasecmp(entry_name(a), entry_name(b));
}

void as_integer(struct cells *out, const struct task_cell *cell)
{
	cell_text(out, isnan(cell->value) ? NULL : brief_id((long)cell->value).s);
}

void as_count(struct cells *out, const struct task_cell *cell)
{
	cell_text(out, brief_count(cell->value).s);
}

void as_rate(struct cells *out, const struct task_cell *cell)
{
	cell_text(out, brief_count(cell->value / cell->frame->seconds).s);
}

void as_percent(struct cells *out, const struct task_cell *cell)
{
	cell_percent(out, cell->value);
}

void as_part_of_frame(struct cells *out, const struct task_cell *cell)
{
	cell_percent(out, cell->value / 1e7 / cell->frame->seconds);
}

void as_run_time(struct cells *out, const struct task_cell *cell)
{
	cell_share(out, cell->value, cell->entry->is_estimated);
}

void as_split(struct cells *out, const struct task_cell *cell)
{
	struct run_split split = entry_split(cell->entry);

	/* Scripts read these columns of -b as numbers, so there the mark and the margin must say
	 * it. */
	cell_share(out, split.is_unknown && cell->on_screen ? NAN : cell->value, split.is_rough);
}

void as_guest(struct cells *out, const struct task_cell *cell)
{
	cell_percent(out,
		     entry_split(cell->entry).is_unknown && cell->on_screen ? NAN : cell->value);
}

void as_margin(struct cells *out, const struct task_cell *cell)
{
	cell_percent(out, cell->value);
	cell_tone(out, TONE_FAINT);
}

void as_bytes(struct cells *out, const struct task_cell *cell)
{
	cell_text(out, brief_bytes(cell->value).s);
}

void as_byte_rate(struct cells *out, const struct task_cell *cell)
{
	cell_text(out, brief_bytes(cell->value / cell->frame->seconds).s);
}

void as_change_rate(struct cells *out, const struct task_cell *cell)
{
	cell_text(out, brief_byte_change(cell->value / cell->frame->seconds).s);
}

void as_part_of_memory(struct cells *out, const struct task_cell *cell)
{
	const struct memory *memory = &cell->frame->memory;

	cell_percent(out, memory->known && memory->total ? 100 * cell->value / real(memory->total)
							 : NAN);
}

void as_user(struct cells *out, const struct task_cell *cell)
{
	const struct task *task = &cell->entry->task;

	cell_text(out, task->user || task->uid == NONE ? task->user : brief_id(task->uid).s);
}

void as_state(struct cells *out, const struct task_cell *cell)
{
	cell_text(out, isnan(cell->value) ? NULL : cell->entry->task.state);
}

void as_time(struct cells *out, const struct task_cell *cell)
{
	unsigned long long centis = cell->entry->task.total_ns / 10000000, minutes = centis / 6000;

	if (isnan(cell->value))
		cell_text(out, NULL);
	else if (minutes < 1000)
		cell_add(out, "%llu:%02llu.%02llu", minutes, centis / 100 % 60, centis % 100);
	else
		cell_add(out, "%lluh%02llu", minutes / 60, minutes % 60);
}

void as_cgroup(struct cells *out, const struct task_cell *cell)
{
	cell_text(out, cell->entry->task.cgroup);
}

void as_command(struct cells *out, const struct task_cell *cell)
{
	const struct task_entry *entry = cell->entry;
	unsigned long long exits = entry->own_exits, ended = entry->ended_processes;
	struct line after = { "" };

	if (entry->is_total)
		say(after, " of %llu", (unsigned long long)entry->processes);
	else if (entry->label && ended)
		say(after, " (%llu exited)", ended);
	else if (exits && entry->task.pid == NONE)
		say(after, " ×%llu exited", exits);
	else if (exits)
		say(after, " exited");
	else if (entry->task.state[0] == 'Z' && entry->living_tid == NONE)
		say(after, " zombie");
	if (!entry->label && entry->task.kind == TASK_FOREIGN)
		say(after, " (outside)");
	cell_add(out, " %s%s%s%s", entry->twigs ? entry->twigs : "", entry->is_closed ? "+" : "",
		 entry_name(entry), after.s);
}
