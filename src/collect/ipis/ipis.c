/* The IPI instrument: each CPU's counts, and the flows and senders behind them. */
#include "collect/instrument.h"
#include "collect/ipis/audit.h"
#include "collect/ipis/programs.h"
#include "collect/symbols/kernel_symbols.h"

struct ipis {
	struct ipi_programs programs;
	struct audit *audit; /* NULL unless settings.audit */
};

/* What this kernel has no hook for stays unknown. */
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
			if (i != REASON_IRQ_WORK || !kernel->loader.irq_work_loops)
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

/* They are sharded by CPU, so that CPUs seldom write to the same cache line. */
static void read_histograms(const struct ipi_programs *programs, struct reading *reading)
{
	const struct kernel *kernel = reading->kernel;
	unsigned shards = MIN(kernel->constants.cpu_limit, HIST_SHARDS);

	for (unsigned reason = 0; reason < REASON_COUNT; reason++)
		banks_take_hist(&reading->frame->ipi.handler_ns[reason], reading->arena,
				&programs->handler_hists[reading->bank * REASON_COUNT + reason],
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

/* With a count of 1 and no instant, for the caller to set. */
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

/* Most CPUs have raised nothing, and their cache slots are not looked at. */
static void read_cached_senders(const struct ipi_programs *programs, struct reading *reading)
{
	for (int cpu = 0; cpu < reading->kernel->machine.cpu_limit; cpu++) {
		struct sender_cache_slot *cache_slots =
			&programs->sender_cache_slots[((size_t)cpu * 2 + reading->bank) *
						      SENDER_CACHE_SLOTS];

		if (!kernel_counts(reading->kernel, cpu, reading->bank)->grid_total)
			continue;
		for (int i = 0; i < SENDER_CACHE_SLOTS; i++)
			if (cache_slots[i].count)
				take_sender(reading, &cache_slots[i].sender, &cache_slots[i].count);
		memset(cache_slots, 0, SENDER_CACHE_SLOTS * sizeof(*cache_slots));
	}
}

/* The log is a ring, so of more hits than it holds, the oldest are only counted. */
static void read_isolated_hits(const struct ipi_programs *programs, struct reading *reading)
{
	const struct kernel *kernel = reading->kernel;
	uint32_t hits = kernel->control->isolated_hits[reading->bank];
	struct ipi *ipi = &reading->frame->ipi;

	ipi->isolated_hits_rest = hits - MIN(hits, ISOLATED_HITS);
	for (uint64_t i = ipi->isolated_hits_rest; i < hits; i++) {
		const struct isolated_hit *raw =
			&programs->isolated_log[(size_t)reading->bank * ISOLATED_HITS +
						i % ISOLATED_HITS];
		struct sender hit = sender_from(reading, &raw->sender);

		hit.ns = (int64_t)(raw->ns - reading->origin);
		*list_add(reading->arena, &ipi->isolated_hits) = hit;
	}
}

static void read_raises(const struct ipi_programs *programs, struct reading *reading)
{
	struct kernel *kernel = reading->kernel;
	struct ipi *ipi = &reading->frame->ipi;

	if (!kernel_has(kernel, FEATURE_IPI_RAISE)) {
		ipi->flows.unknown = ipi->senders.unknown = ipi->isolated_hits.unknown = true;
		ipi->flows_rest = ipi->senders_rest = ipi->isolated_hits_rest = UNKNOWN;
		ipi->command_rest = UNKNOWN;
		return;
	}
	read_grid(reading);
	if (kernel->constants.group_size > 1)
		banks_drain(kernel, BANKED_MAP(programs->skeleton, flows), reading->bank, take_flow,
			    reading);
	read_cached_senders(programs, reading);
	banks_drain(kernel, BANKED_MAP(programs->skeleton, senders), reading->bank, take_sender,
		    reading);
	read_isolated_hits(programs, reading);
	ipi_lists_cap(ipi);
}

static void read_bank(void *self, struct reading *reading)
{
	const struct kernel *kernel = reading->kernel;
	struct frame *frame = reading->frame;
	struct ipis *ipis = self;

	list_each(cpu, &frame->cpus)
		cpu->ipi = read_cpu(kernel, kernel_counts(kernel, cpu->cpu, reading->bank));
	frame->ipi.handlers_known = kernel_has(kernel, FEATURE_IPI_ENTRY);
	if (frame->ipi.handlers_known)
		read_histograms(&ipis->programs, reading);
	read_raises(&ipis->programs, reading);
	frame->loss.ipi_unseen = ipis->audit ? audit_frame(ipis->audit, frame) : UNKNOWN;
}

static bool load(void *self, struct collection *collection, struct error *error)
{
	return ipi_programs_load(&((struct ipis *)self)->programs, &collection->kernel, error);
}

/* --check opens no instrument, and must still know which hooks can be attached. */
static void check(void *self, struct collection *collection)
{
	if (collection->setup.check)
		ipi_programs_attach(&((struct ipis *)self)->programs, &collection->kernel);
}

/* /proc/interrupts is slow to read on a large machine, so the audit runs only when asked for. */
static void set_audit(struct ipis *ipis, struct collection *collection, bool on)
{
	audit_free(ipis->audit);
	ipis->audit = on ? audit_new(collection->kernel.machine.cpu_limit) : NULL;
	collection->plan.settings.audit = on;
}

static bool open_ipis(void *self, struct collection *collection, struct error *error)
{
	ipi_programs_attach(&((struct ipis *)self)->programs, &collection->kernel);
	set_audit(self, collection, collection->plan.settings.audit);
	return true;
}

static void arm(void *self, struct collection *collection)
{
	struct ipis *ipis = self;

	if (ipis->audit && collection->origin)
		audit_read(ipis->audit);
}

static bool take_request(void *self, struct collection *collection, const struct request *request,
			 struct message *reply, struct error *error)
{
	set_audit(self, collection, request->settings.audit);
	return true;
}

static void close_ipis(void *self)
{
	struct ipis *ipis = self;

	audit_free(ipis->audit);
	ipi_bpf__destroy(ipis->programs.skeleton);
}

const struct instrument ipis_instrument = {
	.size = sizeof(struct ipis),
	.requests = OP_BIT(OP_AUDIT),
	.load = load,
	.check = check,
	.open = open_ipis,
	.arm = arm,
	.read = read_bank,
	.request = take_request,
	.close = close_ipis,
};
