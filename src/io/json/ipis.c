/* A frame's IPIs, rings and spans as JSON. */
#include "io/json/codec.h"
#include "model/names.h"

#define GRID_GROUPS_MAX 64
#define RING_CPUS_MAX 64

static void codec_flow(struct codec *c, const char *key, struct flow *flow)
{
	OBJECT;

	FIELD(cpu, flow, from);
	FIELD(cpu, flow, to);
	FIELD(name, flow, reason, reason_names);
	FIELD(count, flow, count);
}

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

void codec_ipi(struct codec *c, const char *key, struct ipi *ipi)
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

static void codec_ring_cpu(struct codec *c, const char *key, struct ring_cpu *cpu)
{
	OBJECT;

	FIELD(cpu, cpu, cpu);
	FIELD(count, cpu, produced);
	FIELD(count, cpu, dropped);
	FIELD(count, cpu, overwritten);
	FIELD(count, cpu, dropped_total);
	FIELD(count, cpu, overwritten_total);
	FIELD(real, cpu, fill_pct, 2);
}

/* Of many CPUs only those that have lost something are written, to bound the frame's size. */
static void codec_losing_cpu(struct codec *c, const char *key, struct ring_cpu *cpu)
{
	if (real(cpu->dropped_total) > 0 || real(cpu->overwritten_total) > 0)
		codec_ring_cpu(c, key, cpu);
}

static void codec_ring_event(struct codec *c, const char *key, struct ring_event *event)
{
	OBJECT;

	FIELD(some_text, event, name);
	FIELD(count, event, hits);
	FIELD(count, event, dropped);
	FIELD(count, event, dropped_total);
	FIELD(count, event, longest_silence_ns);
}

void codec_ring(struct codec *c, const char *key, struct ring *ring)
{
	OBJECT;

	FIELD(some_text, ring, id);
	FIELD(name, ring, kind, ring_kind_names);
	FIELD(some_text, ring, name);
	FIELD(id, ring, pid);
	FIELD(text, ring, comm);
	FIELD(count, ring, size);
	FIELD(bool, ring, ended);
	FIELD(count, ring, produced);
	FIELD(count, ring, delivered);
	FIELD(count, ring, dropped);
	FIELD(count, ring, pending);
	FIELD(count, ring, overwritten);
	FIELD(count, ring, dropped_total);
	FIELD(count, ring, overwritten_total);
	FIELD(count, ring, bytes);
	FIELD(real, ring, fill_pct, 2);
	FIELD(text, ring, mode);
	FIELD(text, ring, advice);
	FIELD_LIST(ring, cpus,
		   (WRITTEN_IF(ring->cpus.n <= RING_CPUS_MAX) ? codec_ring_cpu : codec_losing_cpu));
	FIELD_LIST(ring, events, codec_ring_event);
}

static void codec_caller(struct codec o, struct span_task *task)
{
	FIELD(id, task, pid);
	FIELD(id, task, tid);
	FIELD_CHARS(task, comm);
}

static void codec_span_task(struct codec *c, const char *key, struct span_task *task)
{
	OBJECT;

	codec_caller(o, task);
	FIELD(count, task, count);
	FIELD(count, task, sum_ns);
	FIELD(count, task, max_ns);
}

static void codec_call(struct codec o, struct span_task *call, const char *length)
{
	codec_caller(o, call);
	FIELD(instant, call, start_ns);
	codec_count(&o, length, &call->max_ns);
	codec_require(&o, length,
		      !o.node || (call->start_ns != NO_TIME && call->max_ns < 1ULL << 61),
		      "nanoseconds, with a start_ns");
}

static void codec_slow_call(struct codec *c, const char *key, struct span_task *call)
{
	codec_call(codec_object(c, key, NULL), call, "duration_ns");
}

static void codec_counters(struct codec *c, const char *key, struct span *span)
{
	OBJECT;

	if (o.in && o.node) {
		json_object_iter each;

		json_object_object_foreachC(o.node, each) if (span->counters.n < COUNTERS_MAX)
			list_add(o.in->arena, &span->counters)
				->name = arena_strdup(o.in->arena, each.key);
	}
	list_each(counter, &span->counters) {
		struct codec one = codec_object(&o, counter->name, NULL);

		codec_hist(&one, "hist", &counter->hist);
		codec_count(&one, "unmeasured", &counter->unmeasured);
		codec_count(&one, "scaled", &counter->scaled);
	}
}

void codec_span(struct codec *c, const char *key, struct span *span)
{
	OBJECT;

	FIELD(some_text, span, name);
	FIELD(name, span, kind, span_kind_names);
	FIELD(name, span, paired_by, pairing_names);
	FIELD(text, span, module);
	FIELD(real, span, seconds, 9);
	FIELD(count, span, count);
	FIELD(count, span, errors);
	FIELD(count, span, unmatched_entry);
	FIELD(count, span, unmatched_exit);
	FIELD(count, span, table_full);
	FIELD(count, span, in_flight);
	codec_call(codec_object(&o, "oldest", &(bool){ real(span->in_flight) > 0 }), &span->oldest,
		   "age_ns");
	if (WRITTEN_IF(span->kind != SPAN_COUNT))
		FIELD(hist, span, ns);
	else
		codec_object(&o, "ns", &(bool){ false });
	FIELD_LIST(span, tasks, codec_span_task);
	FIELD(count, span, tasks_rest);
	FIELD_LIST(span, slowest, codec_slow_call);
	FIELD(count, span, longest_silence_ns);
	codec_counters(&o, "counters", span);
	codec_require(&o, "tasks", span->tasks.n <= 1024, "a list of at most 1,024");
}
