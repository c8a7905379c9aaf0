#include "report/ipis.h"

#include "model/names.h"
#include "report/tasks/rows.h"

const char *ipi_reason_label(int reason)
{
	return reason == REASON_TIMER ? "broadcast" : name_in(reason_names, reason);
}

struct area heat_whole(const struct frame *frame)
{
	return (struct area){ 0, 0, frame->cpus.n ? frame->cpus.v[frame->cpus.n - 1].cpu + 1 : 1 };
}

/* What lies outside the area is left out. */
static void heat_add(struct heat *heat, int from, int to, uint64_t count)
{
	from -= heat->area.from;
	to -= heat->area.to;
	if (from < 0 || to < 0 || from >= heat->area.extent || to >= heat->area.extent)
		return;

	uint64_t *cell = &heat->count[from / heat->span][to / heat->span];

	*cell += count;
	heat->most = MAX(heat->most, *cell);
}

void heat_build(struct heat *heat, const struct frame *frame, struct area area, int cells_max)
{
	const struct grid *grid = &frame->ipi.grid;
	int span = howmany(area.extent, CLAMP(cells_max, 2, HEAT_CELLS_MAX));
	int group = grid->known ? grid->group_size : 0;
	/* Cells made of whole groups can use the grid, which is complete. */
	bool by_grid =
		group && area.extent > group && area.from % group == 0 && area.to % group == 0;

	memset(heat, 0, sizeof(*heat));
	heat->area = area;
	heat->span = by_grid ? ROUND_UP(span, group) : span;
	heat->cells = howmany(area.extent, heat->span);
	heat->complete = by_grid || !frame->ipi.flows_rest;
	if (!by_grid) {
		list_each(flow, &frame->ipi.flows)
			heat_add(heat, flow->from, flow->to, flow->count);
		return;
	}
	for (size_t from = 0; from < grid->counts.n; from++)
		for (size_t to = 0; to < grid->counts.v[from].n; to++)
			heat_add(heat, (int)from * group, (int)to * group,
				 grid->counts.v[from].v[to]);
}

struct area heat_cell(const struct heat *heat, int row, int column)
{
	return (struct area){ heat->area.from + row * heat->span,
			      heat->area.to + column * heat->span, heat->span };
}

/* Raises, entries and exits a second, in one cell. */
static void cell_triple(struct cells *out, const struct frame *frame,
			const struct ipi_counts *counts)
{
	cell_add(out, "%s/%s/%s", brief_count(frame_rate(frame, counts->raise)).s,
		 brief_count(frame_rate(frame, counts->entry)).s,
		 brief_count(frame_rate(frame, counts->exit)).s);
	cell_tone(out, counts->raise || counts->entry ? TONE_PLAIN : TONE_FAINT);
}

/* Row 0 is the whole machine, whose time in handlers is the mean of its CPUs'. */
static void cpu_row(const struct table *table, size_t index, struct cells *out)
{
	const struct frame *frame = table->frame;
	struct cpu cpu = index ? frame->cpus.v[index - 1] : frame_all_cpus(frame);

	cell_cpu(out, cpu.cpu);
	for (int reason = 0; reason < REASON_COUNT; reason++)
		cell_triple(out, frame, &cpu.ipi.by_reason[reason]);
	cell_rate(out, frame, cpu.ipi.merged);
	cell_rate(out, frame, cpu.ipi.avoided);
	cell_percent(out, frame_rate(frame, cpu.ipi.handler_ns) / 1e7 /
				  (index ? 1 : (double)frame->cpus.n));
}

struct table ipi_report_cpus(const struct frame *frame)
{
	static const struct column columns[] = {
		{ "CPU", 4, 0 },       { "resched", 17, 0 },   { "call", 17, 0 },
		{ "irq_work", 14, 2 }, { "broadcast", 14, 3 }, { "other", 11, 4 },
		{ "merged", 6, 1 },    { "avoided", 7, 1 },    { "time%", 5, 1 },
	};

	return TABLE("CPUs: IPIs sent/taken/done a second, and time in handlers", columns,
		     frame->cpus.n + 1, cpu_row, frame, NULL);
}

/* A last row has the flows that the frame had no room for. */
static void flow_row(const struct table *table, size_t index, struct cells *out)
{
	const struct ipi *ipi = &table->frame->ipi;
	const struct flow *flow = index < ipi->flows.n ? &ipi->flows.v[index] : NULL;

	cell_id(out, flow ? flow->from : NONE);
	cell_id(out, flow ? flow->to : NONE);
	cell_rate(out, table->frame, flow ? flow->count : ipi->flows_rest);
	cell_text(out, flow ? ipi_reason_label(flow->reason) : "the rest");
}

struct table ipi_report_flows(const struct frame *frame)
{
	static const struct column columns[] = {
		{ "from", 4, 0 }, { "to", 4, 0 }, { "IPI/s", 6, 0 }, { "reason", -8, 0 }
	};

	return TABLE("Flows", columns, frame->ipi.flows.n + (real(frame->ipi.flows_rest) > 0),
		     flow_row, frame, NULL);
}

/* A function with a plainer name has that, and its own name in the column beside it. */
static void cells_of_sender(struct cells *out, const struct sender *sender)
{
	const char *words = function_in_words(sender->function);

	cell_id(out, sender->from);
	cell_id(out, sender->to);
	cell_id(out, sender->tid);
	if (sender->context == CONTEXT_TASK)
		cell_text(out, sender->comm);
	else
		cell_text(out, sender->context == CONTEXT_OWN ? "(own)" : "(interrupt)");
	cell_text(out, ipi_reason_label(sender->reason));
	cell_text(out, words ? words : sender->function);
	cell_text(out, words ? sender->function : "");
	cell_text(out, sender->callsite);
}

/* For cells_of_sender(). */
#define SENDER_COLUMNS                                                                          \
	{ "from", 4, 0 }, { "to", 4, 0 }, { "TID", 7, 2 }, { "task", -13, 0 },                  \
		{ "reason", -8, 1 }, { "function", -14, 0, .is_answer = true }, { "", -22, 4 }, \
	{                                                                                       \
		"call site", -14, 3, .is_answer = true                                          \
	}

static void sender_row(const struct table *table, size_t index, struct cells *out)
{
	const struct ipi *ipi = &table->frame->ipi;

	if (index < ipi->senders.n) {
		cell_rate(out, table->frame, ipi->senders.v[index].count);
		cells_of_sender(out, &ipi->senders.v[index]);
		return;
	}
	cell_rate(out, table->frame, ipi->senders_rest);
	while (out->count < table->column_count)
		cell_text(out, out->count == 4 ? "the rest" : NULL);
}

struct table ipi_report_senders(const struct frame *frame)
{
	static const struct column columns[] = { { "IPI/s", 6, 0 }, SENDER_COLUMNS };

	return TABLE("Senders", columns, frame->ipi.senders.n + (real(frame->ipi.senders_rest) > 0),
		     sender_row, frame, NULL);
}

static void hit_row(const struct table *table, size_t index, struct cells *out)
{
	const struct sender *hit = (const struct sender *)table->data + table->rows - 1 - index;

	cell_add(out, "%.6f", (double)hit->ns / 1e9);
	cells_of_sender(out, hit);
}

struct table ipi_report_hits(const struct sender *hits, size_t count)
{
	static const struct column columns[] = { { "time", 12, 0 }, SENDER_COLUMNS };

	return TABLE("Hits on isolated CPUs", columns, count, hit_row, NULL, hits);
}

static void receiver_row(const struct table *table, size_t index, struct cells *out)
{
	const struct task *task = &((const struct task_entry *)table->data)[index].task;

	cell_rate(out, table->frame, task->ipi_received);
	cell_id(out, task->tid);
	cell_id(out, task->last_cpu);
	cell_text(out, task->comm);
}

/* Sorted by what they received, so that those with nothing can be cut off the end. */
struct table ipi_report_receivers(const struct frame *frame, struct arena *arena)
{
	static const struct column columns[] = {
		{ "IPI/s", 6, 0 }, { "TID", 7, 0 }, { "CPU", 4, 0 }, { "task", -15, 0 }
	};
	struct listing listing = { .filter.uid = NONE,
				   .grouping = BY_THREAD,
				   .sort = column_place(COLUMN_RECEIVED) };
	entry_list rows = rows_build(&listing, frame, arena);

	while (rows.n && !(real(rows.v[rows.n - 1].task.ipi_received) > 0))
		rows.n--;
	return TABLE("Receivers: tasks interrupted, whatever the filters", columns, rows.n,
		     receiver_row, frame, rows.v);
}

/* One character for each half power of two, from 64 ns to 1 ms. */
static void cell_shape(struct cells *out, const struct hist *hist)
{
	enum { STEPS = 28 };
	static const char levels[] = ".:-=+*#";
	uint64_t counts[STEPS] = { 0 }, most = 0;
	char shape[STEPS + 1] = "";

	list_each(bucket, &hist->buckets) {
		int step = CLAMP((int)(2 * log2((double)bucket->low + 1)) - 12, 0, STEPS - 1);

		counts[step] += bucket->count;
		most = MAX(most, counts[step]);
	}
	for (int i = 0; i < STEPS; i++)
		shape[i] = (char)(counts[i] ? levels[counts[i] * 6 / MAX(most, 1)] : ' ');
	cell_add(out, "|%s|", shape);
}

static void handler_row(const struct table *table, size_t index, struct cells *out)
{
	int reason = ((const int *)table->data)[index];
	const struct hist *hist = &table->frame->ipi.handler_ns[reason];

	cell_text(out, ipi_reason_label(reason));
	cell_rate(out, table->frame, hist->count);
	cell_text(out, brief_duration(real(hist->p50)).s);
	cell_text(out, brief_duration(real(hist->p99)).s);
	cell_text(out, brief_duration(real(hist->max)).s);
	cell_shape(out, hist);
}

struct table ipi_report_handlers(const struct frame *frame, struct arena *arena)
{
	static const struct column columns[] = {
		{ "reason", -8, 0 }, { "IPI/s", 6, 0 },
		{ "p50", 7, 0 },     { "p99", 7, 0 },
		{ "max", 7, 0 },     { "|64ns    1us     16us     1ms|", -30, 1 },
	};
	int_list reasons = { 0 };

	for (int reason = 0; reason < REASON_COUNT; reason++)
		if (frame->ipi.handler_ns[reason].count)
			*list_add(arena, &reasons) = reason;
	return TABLE("Handlers: entry to exit", columns, reasons.n, handler_row, frame, reasons.v);
}

static void write_frame(struct sheet *sheet, const struct frame *frame)
{
	const sender_list *hits = &frame->ipi.isolated_hits;

	sheet_titled_table(sheet, ipi_report_cpus(frame));
	sheet_titled_table(sheet, ipi_report_flows(frame));
	sheet_titled_table(sheet, ipi_report_senders(frame));
	sheet_titled_table(sheet, ipi_report_receivers(frame, &sheet->arena));
	sheet_titled_table(sheet, ipi_report_handlers(frame, &sheet->arena));
	if (hits->n)
		sheet_titled_table(sheet, ipi_report_hits(hits->v, hits->n));
}

const struct report ipis_report = { .name = "ipi", .write = write_frame };
