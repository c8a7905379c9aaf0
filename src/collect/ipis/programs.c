#include "collect/ipis/programs.h"

#include <assert.h>
#include <errno.h>

#include "collect/bpf/access.h"
#include "collect/bpf/banks.h"
#include "collect/bpf/features.h"
#include "collect/bpf/hazards.h"

static_assert(ISOLATED_HITS == HITS_MAX, "a frame has room for the whole log");

/* The programs of ARCH_IPI_PROGRAMS that a feature needs. Each list ends with NULL. */
struct ipi_hooks {
	struct bpf_program *sends[3];	     /* on tracepoints */
	struct bpf_program *fentry_sends[5]; /* in their place, before Linux 6.4 */
	struct bpf_program *handlers[3];
	struct bpf_program *interrupts[3]; /* at both ends of devices' */
	struct bpf_program *entry_alone;   /* for irq_work, where its exit is left alone */
	const char *more_vectors[4];	   /* whose entries and exits get the same handlers */
};

static struct ipi_hooks hooks_of(const struct ipi_bpf *skeleton)
{
	const __typeof__(skeleton->progs) *progs = &skeleton->progs;

#ifdef __x86_64__
	return (struct ipi_hooks){
		.sends = { progs->send_cpu, progs->send_mask },
		.fentry_sends = { progs->fsend_resched, progs->fsend_call, progs->fsend_mask,
				  progs->fsend_work },
		.handlers = { progs->entry_any, progs->exit_any },
		.interrupts = { progs->irq_begin_irq_handler, progs->irq_end_irq_handler },
		.entry_alone = progs->entry_alone,
		.more_vectors = { "call_function", "call_function_single", "irq_work" },
	};
#else
	return (struct ipi_hooks){ .sends = { progs->send_raise },
				   .handlers = { progs->entry_any, progs->exit_any },
				   .interrupts = { progs->irq_begin_irq_handler,
						   progs->irq_end_irq_handler } };
#endif
}

static void size_maps(struct ipi_bpf *skeleton, const struct constants *constants)
{
	uint32_t cpus = constants->cpu_limit;

	/*
	 * While a group of the grid is one CPU, the grid has every flow, and this table is unused.
	 */
	banks_size(BANKED_MAP(skeleton, flows), constants->group_size > 1 ? 8 * FLOWS_MAX : 1,
		   sizeof(__u64));
	/* A machine with few CPUs has few pairs of them, and is spared the memory. */
	banks_size(BANKED_MAP(skeleton, senders),
		   MIN(cpus < 8 ? 768 * cpus : 4096 + 256 * cpus, 32768), sizeof(__u64));
	bpf_map__set_max_entries(skeleton->maps.sender_cache_slots, cpus * 2 * SENDER_CACHE_SLOTS);
	bpf_map__set_max_entries(skeleton->maps.handler_hists,
				 MIN(cpus, HIST_SHARDS) * 2 * IPI_REASONS);
	bpf_map__set_max_entries(skeleton->maps.isolated_log, 2 * ISOLATED_HITS);
}

/* Returns an errno. */
static int load(struct ipi_programs *programs, struct kernel *kernel, bool raises)
{
	struct ipi_bpf *skeleton = ipi_bpf__open_opts(&kernel->loader.types.options);
	struct loader *loader = &kernel->loader;

	if (!skeleton)
		return errno;

	struct ipi_hooks hooks = hooks_of(skeleton);

	skeleton->rodata->constants = kernel->constants;
	kernel_share(kernel, skeleton->obj);
	size_maps(skeleton, &kernel->constants);
	loader_drop_absent(loader, skeleton->obj);
	/* One way of seeing sends or the other, never both, and never half of one. */
	loader_drop(loader_missing(hooks.sends) ? hooks.sends : hooks.fentry_sends);
	/* An interrupt whose end is not seen would seem to last. */
	if (loader_missing(hooks.interrupts))
		loader_drop(hooks.interrupts);
	if (loader_missing(hooks.handlers))
		loader_drop(hooks.handlers);
	if (!loader->irq_work_loops)
		loader_drop(PROGRAMS(hooks.entry_alone));
	if (!raises) {
		loader_drop(hooks.sends);
		loader_drop(hooks.fentry_sends);
	}

	int code = loader_load(&kernel->loader, skeleton->skeleton);

	if (!code) {
		programs->sender_cache_slots =
			loader_map_memory(loader, skeleton->maps.sender_cache_slots);
		programs->handler_hists = loader_map_memory(loader, skeleton->maps.handler_hists);
		programs->isolated_log = loader_map_memory(loader, skeleton->maps.isolated_log);
		if (!programs->sender_cache_slots || !programs->handler_hists ||
		    !programs->isolated_log)
			code = ENOMEM;
	}
	if (code)
		ipi_bpf__destroy(skeleton);
	else
		kernel->ipis = (programs->skeleton = skeleton)->obj;
	return code;
}

static void attach_handler(struct kernel *kernel, const struct bpf_program *program,
			   const char *vector, const char *edge)
{
	char hook[64];

	snprintf(hook, sizeof(hook), "%s_%s", vector, edge);
	if (kernel_has(kernel, FEATURE_IPI_ENTRY) &&
	    !loader_attach_to(&kernel->loader, program, hook))
		features_lack(kernel, FEATURE_IPI_ENTRY, hook, "boot an SMP kernel with tracing");
}

/* By the programs that have been loaded, and once more by those that could be attached. */
static void require_hooks(const struct ipi_bpf *skeleton, struct kernel *kernel)
{
	struct ipi_hooks hooks = hooks_of(skeleton);

	kernel->times_irqs = !loader_missing(hooks.interrupts);
	kernel->raises_by_fentry = hooks.fentry_sends[0] && !loader_missing(hooks.fentry_sends);
	if (!kernel->raises_by_fentry)
		features_require(kernel, FEATURE_IPI_RAISE, hooks.sends,
				 "raises need Linux 6.4, or a kernel that allows fentry");
	features_require(kernel, FEATURE_IPI_ENTRY, hooks.handlers,
			 kernel->loader.irq_work_loops ? IRQ_WORK_LOOP_REMEDY
						       : "boot an SMP kernel with tracing");
	features_require(kernel, FEATURE_IPI_FUNCTION, PROGRAMS(skeleton->progs.queue_call),
			 "the function behind a call IPI needs Linux 6.5");
	features_require(kernel, FEATURE_IPI_AVOIDED, PROGRAMS(skeleton->progs.avoided),
			 "boot an SMP kernel with tracing");
}

/* One program that is refused fails the whole object, so a second try leaves out the raises. */
bool ipi_programs_load(struct ipi_programs *programs, struct kernel *kernel, struct error *error)
{
	int code = load(programs, kernel, true);
	struct error why;

	if (code == EMFILE)
		return access_explain_descriptors(error);
	if (code) {
		int state = access_explain_bpf(code, &why);

		features_set(kernel, FEATURE_IPI_RAISE, state, why.text);
		features_set(kernel, FEATURE_IPI_FUNCTION, state, why.text);
		if (load(programs, kernel, false)) {
			features_set(kernel, FEATURE_IPI_ENTRY, state, why.text);
			features_set(kernel, FEATURE_IPI_AVOIDED, state, why.text);
			return true;
		}
	}
	require_hooks(programs->skeleton, kernel);
	return true;
}

void ipi_programs_attach(const struct ipi_programs *programs, struct kernel *kernel)
{
	if (!programs->skeleton)
		return;

	struct ipi_hooks hooks = hooks_of(programs->skeleton);

	/* The hooks of IPIs themselves come last, since a storm begins to cost with them. */
	loader_attach_in_order(&kernel->loader, programs->skeleton->obj, "irq_");
	require_hooks(programs->skeleton, kernel);
	for (const char **vector = hooks.more_vectors; *vector; vector++) {
		if (kernel->loader.irq_work_loops && !strcmp(*vector, "irq_work"))
			continue;
		attach_handler(kernel, programs->skeleton->progs.exit_any, *vector, "exit");
		attach_handler(kernel, programs->skeleton->progs.entry_any, *vector, "entry");
	}
}
