#include "collect/ipis/ipis.h"

#include "model/ipi_lists.h"

static struct cpu_ipi read_cpu(const struct kernel *kernel, const struct cpu_bank *raw)
{
	bool raises = kernel_has(kernel, FEATURE_IPI_RAISE);
	bool entries = kernel_has(kernel, FEATURE_IPI_ENTRY);
	struct cpu_ipi ipi;

	memset(&ipi, 0xff, sizeof(ipi)); /* every count UNKNOWN */
	for (int i = 0; i < REASON_COUNT; i++) {
		if (raises)
			ipi.by_reason[i].raise = raw->raise[i];
		if (entries) {
			ipi.by_reason[i].entry = raw->entry[i];
			ipi.by_reason[i].exit = raw->exit[i];
			ipi.handler_ns = count_sum(ipi.handler_ns, raw->handler_ns[i]);
		}
		ipi_counts_add(&ipi.all, &ipi.by_reason[i]);
	}
	if (raises && entries)
		ipi.merged = (uint64_t)MAX(raw->merged, 0);
	if (kernel_has(kernel, FEATURE_IPI_AVOIDED))
		ipi.avoided = raw->avoided;
	return ipi;
}

static void read_histograms(struct reading *reading)
{
	const struct kernel *kernel = reading->kernel;
	unsigned shards = MIN(kernel->constants.cpu_limit, HIST_SHARDS);

	for (unsigned reason = 0; reason < REASON_COUNT; reason++)
		banks_take_hist(&reading->frame->ipi.handler_ns[reason], reading->arena,
				&kernel->handler_hists[reading->bank * REASON_COUNT + reason],
				shards, sizeof(struct raw_hist[2][REASON_COUNT]));
}

/* While a group is one CPU, the grid's cells are the flows. */
static void read_grid(struct reading *reading)
{
	const struct constants *constants = &reading->kernel->constants;
	int size = (int)constants->group_size, groups = howmany((int)constants->cpu_limit, size);
	struct ipi *ipi = &reading->frame->ipi;

	if (size > 1)
		ipi_grid_init(&ipi->grid, reading->arena, size, groups);
	list_each(cpu, &reading->frame->cpus) {
		const struct cpu_bank *raw =
			kernel_counts(reading->kernel, cpu->cpu, reading->bank);

		ipi->flows_rest += raw->flows_rest;
		ipi->senders_rest += raw->senders_rest;
		ipi->command_rest += raw->command_rest;
		for (int to = 0; raw->grid_total && to < groups; to++) {
			for (int reason = 0; reason < REASON_COUNT; reason++) {
				uint64_t count = raw->grid[to][reason];

				if (size > 1)
					ipi->grid.counts.v[cpu->cpu / size].v[to] += count;
				else if (count)
					*list_add(reading->arena, &ipi->flows) =
						(struct flow){ cpu->cpu, to, reason, count };
			}
		}
	}
}

static void take_flow(void *context, const void *raw_key, const void *count)
{
	const struct flow_key *key = raw_key;
	struct reading *reading = context;

	*list_add(reading->arena, &reading->frame->ipi.flows) =
		(struct flow){ key->from, key->to, (int)key->reason, *(const uint64_t *)count };
}

static struct sender sender_from(struct reading *reading, const struct sender_key *key)
{
	struct arena *arena = reading->arena;

	return (struct sender){
		.pid = key->pid > 0 ? key->pid : NONE,
		.tid = key->tid > 0 ? key->tid : NONE,
		.comm = key->comm[0] ? arena_printf(arena, "%.15s", (const char *)key->comm) : NULL,
		.context = key->context,
		.from = key->from,
		.to = key->to,
		.reason = key->reason,
		.function = arena_strdup(
			arena, kernel_symbol(reading->kernel, key->origin.function, false)),
		.callsite = arena_strdup(
			arena, kernel_symbol(reading->kernel, key->origin.callsite, true)),
		.count = 1,
		.ns = NO_TIME,
	};
}

static void take_sender(void *context, const void *key, const void *count)
{
	struct reading *reading = context;
	struct sender sender = sender_from(reading, key);

	sender.count = *(const uint64_t *)count;
	*list_add(reading->arena, &reading->frame->ipi.senders) = sender;
	if (((const struct sender_key *)key)->command)
		*list_add(reading->arena, &reading->frame->ipi.command_senders) = sender;
}

static void read_isolated_hits(struct reading *reading)
{
	const struct kernel *kernel = reading->kernel;
	uint32_t hits = kernel->control->isolated_hits[reading->bank];
	struct ipi *ipi = &reading->frame->ipi;

	ipi->isolated_hits_rest = hits - MIN(hits, ISOLATED_HITS);
	for (uint64_t i = ipi->isolated_hits_rest; i < hits; i++) {
		const struct isolated_hit *raw =
			&kernel->isolated_log[(size_t)reading->bank * ISOLATED_HITS +
					      i % ISOLATED_HITS];
		struct sender hit = sender_from(reading, &raw->sender);

		hit.ns = (int64_t)(raw->ns - reading->origin);
		*list_add(reading->arena, &ipi->isolated_hits) = hit;
	}
}

void ipis_read(struct reading *reading)
{
	struct kernel *kernel = reading->kernel;
	struct ipi *ipi = &reading->frame->ipi;

	list_each(cpu, &reading->frame->cpus)
		cpu->ipi = read_cpu(kernel, kernel_counts(kernel, cpu->cpu, reading->bank));
	ipi->handlers_known = kernel_has(kernel, FEATURE_IPI_ENTRY);
	if (ipi->handlers_known)
		read_histograms(reading);
	if (!kernel_has(kernel, FEATURE_IPI_RAISE)) {
		ipi->flows.unknown = ipi->senders.unknown = ipi->isolated_hits.unknown = true;
		ipi->flows_rest = ipi->senders_rest = ipi->isolated_hits_rest = UNKNOWN;
		ipi->command_rest = UNKNOWN;
		return;
	}
	read_grid(reading);
	if (kernel->constants.group_size > 1)
		banks_drain(kernel, "flows", reading->bank, sizeof(struct flow_key), 8, take_flow,
			    reading);
	banks_drain(kernel, "senders", reading->bank, sizeof(struct sender_key), 8, take_sender,
		    reading);
	read_isolated_hits(reading);
	ipi_lists_cap(ipi);
}
