#include "report/waits.h"

#include "base/date.h"
#include "report/findings/locks.h"
#include "report/histogram.h"
#include "report/status.h"

#define SUMMARY_ROWS 12
#define TASK_COLUMN 4

static const char *state_in_words(const struct wait *wait)
{
	static const char *const kinds[BLOCK_KINDS] = { [BLOCK_DISK] = "disk wait",
							[BLOCK_UNINTERRUPTIBLE] = "blocked D",
							[BLOCK_SLEEP] = "blocked",
							[BLOCK_STOPPED] = "stopped" };

	if (wait->lock.kind)
		return wait->lock.deadlocked ? "deadlock" : "lock wait";
	return wait->state == STATE_BLOCKED && wait->kind != NONE ? kinds[wait->kind]
								  : state_names[wait->state];
}

/* An id outside our namespace is left out. */
static struct line tasks_in_words(const char *name, int tid, bool several)
{
	struct line line = task_in_words(*name ? name : "(others)", several ? NONE : tid);

	if (several)
		say(line, " (several)");
	return line;
}

static struct line culprit_in_words(const struct wait_group *group)
{
	const struct wait *wait = &group->sum;
	struct line task = tasks_in_words(wait->by.name, wait->by.tid, group->several_culprits);
	struct line line = { "" };

	if (wait->lock.kind)
		return lock_holder_in_words(wait, group->several_culprits ? NONE : wait->by.tid);
	if (wait->rival.known)
		say(line, "%.32s, %.0f%% loaded by %s", wait->disk ? wait->disk : "its disk",
		    wait->rival.pct,
		    task_in_words(wait->rival.process.comm, wait->rival.process.pid).s);
	else if (wait->peer.known)
		say(line, "its peer %s",
		    task_in_words(wait->peer.process.comm, wait->peer.process.pid).s);
	else if (wait->disk)
		say(line, "the disk %.32s", wait->disk);
	else if (wait->state == STATE_THROTTLED)
		say(line, "quota of %s", wait->cgroup ? wait->cgroup : "its cgroup");
	else if (wait->ongoing)
		say(line, "not woken in %s", brief_duration((double)wait->max_ns).s);
	else if (wait->by.kind == CULPRIT_UNKNOWN)
		say(line, wait->state == STATE_RUNNABLE ? "behind others" : "-");
	else if (wait->by.kind == CULPRIT_IDLE)
		say(line, "the CPU was idle");
	else if (wait->by.kind == CULPRIT_INTERRUPT)
		say(line, "woken by %s", culprit_interrupt(&wait->by).s);
	else if (wait->state == STATE_RUNNABLE)
		say(line, "behind %s", task.s);
	else
		say(line, "woken by %s", task.s);
	return line;
}

static void wait_row(const struct table *table, size_t index, struct cells *out)
{
	const struct wait_picture *picture = table->data;
	const struct wait_group *group = &picture->groups.v[index];
	const struct wait *wait = &group->sum;

	cell_text(out, brief_duration((double)wait->ns).s);
	cell_percent(out, wait_picture_share(picture, wait->ns));
	cell_text(out, brief_count((double)wait->count).s);
	cell_text(out, brief_duration((double)wait->max_ns).s);
	cell_text(out,
		  tasks_in_words(wait->thread.comm, wait->thread.tid, group->several_threads).s);
	cell_text(out, state_in_words(wait));
	if (wait->file && !wait->lock.kind)
		cell_add(out, "%s %s", wait->on ? wait->on : "-", wait->file);
	else
		cell_text(out, wait->lock.kind		      ? wait->lock.name
			       : wait->state == STATE_BLOCKED ? wait->on
							      : "");
	cell_text(out, culprit_in_words(group).s);
	cell_tone(out, wait->lock.deadlocked || (wait->ongoing && !wait_is_sleep(wait))
			       ? TONE_WARNING
			       : TONE_PLAIN);
}

static uint64_t wait_identity(const struct table *table, size_t index)
{
	const struct wait_picture *picture = table->data;

	return wait_group_identity(&picture->groups.v[index].sum) | 1;
}

struct table wait_report_table(const struct wait_picture *picture)
{
	static const struct column columns[] = {
		{ "TIME", 6, 0 },
		{ "%", 5, 0 },
		{ "COUNT", 5, 2 },
		{ "MAX", 6, 1 },
		{ "TASK", -15, 0, .is_answer = true },
		{ "STATE", -9, 0 },
		{ "ON", -9, 0, .is_answer = true },
		{ "BECAUSE OF", -22, 0, .is_answer = true },
	};
	struct table table = TABLE("Waits", columns, picture->groups.n, wait_row, NULL, picture);

	table.identity = wait_identity;
	table.hidden = picture->walls.n == 1 ? COLUMN_BIT(TASK_COLUMN) : 0;
	return table;
}

static struct line wall_in_shares(const struct wait_picture *picture)
{
	struct line line = { "" };

	for (int state = 0; state < STATE_COUNT; state++)
		if (state != STATE_THROTTLED || picture->total.ns[state])
			say(line, "%s%s %.0f%%", state ? " + " : "", state_names[state],
			    100 * (double)picture->total.ns[state] /
				    (double)wall_total(&picture->total));
	return line;
}

/* Most tasks have no quota, so that term shows only where there is some of it. */
struct line wait_report_wall(const struct wait_picture *picture, int width)
{
	struct line line = { "" };

	if (!picture->walls.n)
		return line;
	say(line, "wall %s", brief_duration((double)wall_total(&picture->total)).s);
	for (int state = 0; state < STATE_COUNT; state++)
		if (state != STATE_THROTTLED || picture->total.ns[state])
			say(line, " %c %s %s", state ? '+' : '=', state_names[state],
			    brief_duration((double)picture->total.ns[state]).s);
	return text_width(line.s) > width ? wall_in_shares(picture) : line;
}

struct line wait_report_delays(const struct wait_picture *picture, const struct frame *frame)
{
	const struct wake_delays *delays = picture->delays;
	struct line line = { "" };

	if (!delays->ns.count) {
		say(line, "No wake-ups");
		return line;
	}
	say(line, "%s: p50 %s, p99 %s, worst %s",
	    picture->delays_of_others ? "All tasks' delay" : "Wake-up delay",
	    brief_duration(real(delays->ns.p50)).s, brief_duration(real(delays->ns.p99)).s,
	    brief_duration(real(delays->ns.max)).s);
	if (delays->worst_end_ns != NO_TIME && frame)
		say(line, " at %s",
		    date_local((int64_t)((uint64_t)frame->time - (uint64_t)frame->end_ns +
					 (uint64_t)delays->worst_end_ns),
			       "%H:%M:%S")
			    .s);
	else if (delays->worst_end_ns != NO_TIME)
		say(line, " after %s", brief_duration((double)delays->worst_end_ns).s);
	if (delays->worst.comm[0] && (picture->walls.n != 1 || picture->delays_of_others))
		say(line, ", %s", tasks_in_words(delays->worst.comm, delays->worst.tid, false).s);
	return line;
}

struct line wait_report_longest(const struct wait_picture *picture)
{
	const struct runnable_wait *longest = &picture->longest_runnable;
	struct line line = { "" };

	if (longest->ns)
		say(line, "Longest unbroken wait for a CPU: %s, %s",
		    brief_duration((double)longest->ns).s,
		    tasks_in_words(longest->thread.comm, longest->thread.tid, false).s);
	return line;
}

struct line wait_report_passed(const struct wait_picture *picture)
{
	struct line line = { "" };

	if (picture->passed_ns)
		say(line, "Left out: %s of waiting for their own children or threads",
		    brief_duration((double)picture->passed_ns).s);
	return line;
}

struct line wait_report_losses(const struct wait_picture *picture, const struct loss *loss,
			       uint64_t switches)
{
	uint64_t full[TABLE_COUNT] = { [TABLE_THREAD_STATES] = loss->full[TABLE_THREAD_STATES],
				       [TABLE_WAITS] = loss->full[TABLE_WAITS] };
	struct line line = report_full_tables(0, full);

	if (picture->rest_ns)
		say(line, "%s%s of waits have no row", line.s[0] ? "; " : "",
		    brief_duration((double)picture->rest_ns).s);

	struct line unseen = report_unseen_switches(loss->switches_unseen, switches);

	if (unseen.s[0])
		say(line, "%s%s", line.s[0] ? "; " : "", unseen.s);
	return line;
}

static void write_losses(struct sheet *sheet, const char *lead, const struct wait_picture *picture,
			 const struct loss *loss, uint64_t switches)
{
	struct line losses = wait_report_losses(picture, loss, switches);

	if (losses.s[0])
		sheet_line(sheet, lead, losses.s);
}

/* Names vary much in length, so the columns are made to fit them. */
static void write_table(struct sheet *sheet, struct table table)
{
	struct column columns[COLUMNS_MAX];

	table_widen(&table, ~table.hidden, 0, table.rows, CELL_SIZE, columns);
	table.columns = columns;
	sheet_table(sheet, table);
}

const char *wait_report_holder(const struct wait *wait, struct arena *arena)
{
	if (!wait->lock.place.stack.n)
		return NULL;
	return arena_printf(arena, "%s, holding %s: %s",
			    task_in_words(wait->lock.holder.comm, wait->lock.holder.tid).s,
			    lock_in_words(&wait->lock).s, place_in_words(&wait->lock.place, arena));
}

/* Of each thread in a deadlock, or else of the holder who cost most. */
static void write_holders(struct sheet *sheet, const char *lead, const struct wait_picture *picture)
{
	bool has_any = false;

	for (int turn = 0; turn < 2 && !has_any; turn++) {
		list_each(group, &picture->groups) {
			const char *text = (turn ? !has_any : group->sum.lock.deadlocked)
						   ? wait_report_holder(&group->sum, &sheet->arena)
						   : NULL;

			if (text)
				sheet_paragraph(sheet, lead, text);
			has_any |= text != NULL;
		}
	}
}

static void write_light_rows(struct sheet *sheet, const struct wait_picture *picture, size_t first)
{
	uint64_t ns = 0;

	for (size_t i = first; i < picture->groups.n; i++)
		ns += picture->groups.v[i].sum.ns;
	if (first < picture->groups.n)
		fprintf(sheet->out, " %6s %5s in the lighter rows, which -J lists\n",
			brief_duration((double)ns).s,
			brief_percent(wait_picture_share(picture, ns)).s);
}

static struct wait_picture picture_of_summary(const struct summary *summary, struct arena *arena)
{
	struct frame whole = { .seconds = summary->seconds, .waits = summary->waits };

	/* The picture points into its frame. */
	return wait_picture_of(arena_copy(arena, &whole, sizeof(whole)),
			       (struct wait_scope){ NO_SUBJECT }, arena);
}

const char *wait_report_cause(const struct summary *summary, struct arena *arena)
{
	struct wait_picture picture = picture_of_summary(summary, arena);

	return summary->waits.known ? wait_cause_in_words(&picture, arena) : NULL;
}

void wait_report_summary(struct sheet *sheet, const struct summary *summary)
{
	struct wait_picture picture = picture_of_summary(summary, &sheet->arena);
	struct table table = wait_report_table(&picture);

	if (!summary->waits.known) {
		if (!isnan(summary->wall[STATE_RUNNING]))
			fprintf(sheet->out,
				"  running %s, runnable %s; --waits says where the rest of the "
				"time "
				"went\n",
				brief_duration(summary->wall[STATE_RUNNING] * 1e9).s,
				brief_duration(summary->wall[STATE_RUNNABLE] * 1e9).s);
		return;
	}
	sheet_line(sheet, "  summed over its threads, ", wait_report_wall(&picture, CELL_SIZE).s);
	table.rows = MIN(table.rows, SUMMARY_ROWS);
	write_table(sheet, table);
	write_light_rows(sheet, &picture, table.rows);
	write_holders(sheet, "  ", &picture);
	if (picture.passed_ns)
		sheet_line(sheet, "  ", wait_report_passed(&picture).s);
	if (picture.delays)
		sheet_line(sheet, "  ", wait_report_delays(&picture, NULL).s);
	write_losses(sheet, "  ", &picture,
		     &(struct loss){ .switches_unseen = summary->switches_unseen }, UNKNOWN);
}

static void write_frame(struct sheet *sheet, const struct frame *frame)
{
	struct wait_scope scope = { NO_SUBJECT, &sheet->listing->filter };
	struct wait_picture picture = wait_picture_of(frame, scope, &sheet->arena);

	if (!frame->waits.known) {
		sheet_line(sheet, "",
			   "This frame has no waits; they are recorded only with --waits");
		return;
	}
	sheet_line(sheet, "", wait_cause_in_words(&picture, &sheet->arena));
	if (picture.walls.n)
		sheet_line(sheet, "", wait_report_wall(&picture, CELL_SIZE).s);
	write_table(sheet, wait_report_table(&picture));
	write_holders(sheet, "", &picture);
	if (picture.passed_ns)
		sheet_line(sheet, "", wait_report_passed(&picture).s);
	write_losses(sheet, "! ", &picture, &frame->loss, frame->system.switches);
	if (picture.longest_runnable.ns)
		sheet_line(sheet, "\n", wait_report_longest(&picture).s);
	if (!picture.delays)
		return;
	sheet_line(sheet, "\n", wait_report_delays(&picture, frame).s);
	if (picture.delays->ns.count)
		sheet_table(sheet,
			    report_histogram(&picture.delays->ns, "WAKES", true, &sheet->arena));
}

static void needs(struct settings *settings)
{
	settings->waits = true;
}

static const char *tell(const struct finding *finding, struct audience audience)
{
	return wait_finding_in_words(finding, audience.arena);
}

const struct report waits_report = {
	.tell = tell, .name = "waits", .needs = needs, .write = write_frame
};
