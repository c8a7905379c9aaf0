/* The IPIs as JSON and as metrics. */
#include "io/json/sections.h"

#define GRID_GROUPS_MAX 64

static void codec_ipi_counts(struct codec o, struct ipi_counts *counts)
{
	FIELD(count, counts, raise);
	FIELD(count, counts, entry);
	FIELD(count, counts, exit);
}

void codec_cpu_ipi(struct codec *c, const char *key, struct cpu_ipi *ipi)
{
	OBJECT;

	codec_ipi_counts(o, &ipi->all);

	struct codec reasons = codec_object(&o, "by_reason", NULL);

	for (int i = 0; i < REASON_COUNT; i++)
		codec_ipi_counts(codec_object(&reasons, reason_names[i], NULL), &ipi->by_reason[i]);
	FIELD(count, ipi, merged);
	FIELD(count, ipi, avoided);
	FIELD(count, ipi, handler_ns);
}

static void codec_flow(struct codec *c, const char *key, struct flow *flow)
{
	OBJECT;

	FIELD(cpu, flow, from);
	FIELD(cpu, flow, to);
	FIELD(name, flow, reason, reason_names);
	FIELD(count, flow, count);
}

/* A hit on an isolated CPU is a sender with an instant in place of its count. */
static void codec_sender(struct codec *c, const char *key, struct sender *sender)
{
	OBJECT;

	FIELD(id, sender, pid);
	FIELD(id, sender, tid);
	FIELD(text, sender, comm);
	FIELD(name, sender, context, context_names);
	FIELD(cpu, sender, from);
	FIELD(cpu, sender, to);
	FIELD(name, sender, reason, reason_names);
	FIELD(text, sender, function);
	FIELD(text, sender, callsite);
	if (WRITTEN_IF(sender->ns == NO_TIME))
		FIELD(count, sender, count);
	if (WRITTEN_IF(sender->ns != NO_TIME))
		FIELD(instant, sender, ns);
}

static void codec_grid_row(struct codec *c, const char *key, count_list *row)
{
	CODEC_LIST(c, key, row, codec_count);
	codec_require(c, key, row->n <= GRID_GROUPS_MAX, "at most 64 by 64");
}

static void codec_grid(struct codec *c, const char *key, struct grid *grid)
{
	struct codec o = codec_object(c, key, &grid->known);

	FIELD(cpu, grid, group_size);
	FIELD_LIST(grid, counts, codec_grid_row);
	codec_require(c, key,
		      !grid->known || (grid->group_size > 0 && grid->counts.n <= GRID_GROUPS_MAX),
		      "at most 64 groups of at least one CPU");
}

static void codec_ipi(struct codec *c, const char *key, struct ipi *ipi)
{
	OBJECT;

	FIELD_LIST(ipi, flows, codec_flow);
	FIELD(count, ipi, flows_rest);
	FIELD_LIST(ipi, senders, codec_sender);
	FIELD(count, ipi, senders_rest);
	FIELD(grid, ipi, grid);
	FIELD_LIST(ipi, isolated_hits, codec_sender);
	FIELD(count, ipi, isolated_hits_rest);

	struct codec handlers = codec_object(&o, "handler_ns", &ipi->handlers_known);

	for (int i = 0; handlers.node && i < REASON_COUNT; i++)
		codec_hist(&handlers, reason_names[i], &ipi->handler_ns[i]);
}

static void fields(struct codec o, struct frame *frame)
{
	FIELD(ipi, frame, ipi);
}

static const struct metric raises = { .name = "ipi_raises_total",
				      .help = "IPIs raised by the CPU, one for each target." };
static const struct metric entries = { .name = "ipi_entries_total",
				       .help = "IPI handlers entered on the CPU." };
static const struct metric exits = { .name = "ipi_exits_total",
				     .help = "IPI handlers left on the CPU." };
static const struct metric handler_seconds = { .name = "ipi_handler_seconds_total",
					       .help = "Time in IPI handlers." };
static const struct metric hits = { .name = "isolated_hits_total",
				    .help = "IPIs aimed at isolated CPUs." };

static void note_cpu(struct series_set *set, const struct cpu *cpu)
{
	for (int i = 0; i < REASON_COUNT; i++) {
		const struct ipi_counts *counts = &cpu->ipi.by_reason[i];
		char labels[64];

		snprintf(labels, sizeof(labels), "cpu=\"%d\",reason=\"%s\"", cpu->cpu,
			 reason_names[i]);
		series_note(set, &raises, real(counts->raise), "%s", labels);
		series_note(set, &entries, real(counts->entry), "%s", labels);
		series_note(set, &exits, real(counts->exit), "%s", labels);
	}
	series_note(set, &handler_seconds, real(cpu->ipi.handler_ns) / 1e9, "cpu=\"%d\"", cpu->cpu);
}

static void metrics(struct series_set *set, const struct frame *frame)
{
	const struct ipi *ipi = &frame->ipi;

	list_each(cpu, &frame->cpus)
		note_cpu(set, cpu);
	if (!ipi->isolated_hits.unknown)
		series_note(set, &hits,
			    (double)ipi->isolated_hits.n + real(ipi->isolated_hits_rest),
			    NO_LABELS);
}

const struct io_section ipis_io = { .fields = fields, .metrics = metrics };
