#include "collect/ipis/programs.h"

#include <assert.h>
#include <errno.h>

#include "collect/bpf/access.h"
#include "collect/bpf/banks.h"
#include "collect/bpf/features.h"

static_assert(ISOLATED_HITS == HITS_MAX, "a frame has room for the whole log");

/* The programs of ARCH_IPI_PROGRAMS that a feature needs. Each list ends with NULL. */
struct ipi_hooks {
	struct bpf_program *sends[3];	     /* on tracepoints */
	struct bpf_program *fentry_sends[5]; /* in their place, before Linux 6.4 */
	struct bpf_program *handlers[3];
	const char *more_vectors[4]; /* whose entries and exits get the same handlers */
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
		.more_vectors = { "call_function", "call_function_single", "irq_work" },
	};
#else
	return (struct ipi_hooks){ .sends = { progs->send_raise },
				   .handlers = { progs->entry_any, progs->exit_any } };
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
	bpf_map__set_max_entries(skeleton->maps.sender_seats, cpus * 2 * SENDER_SEATS);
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
	if (!raises) {
		loader_drop(hooks.sends);
		loader_drop(hooks.fentry_sends);
	}

	int code = loader_load_at_start(&kernel->loader, skeleton->skeleton);

	if (!code) {
		programs->sender_seats = loader_map_memory(loader, skeleton->maps.sender_seats);
		programs->handler_hists = loader_map_memory(loader, skeleton->maps.handler_hists);
		programs->isolated_log = loader_map_memory(loader, skeleton->maps.isolated_log);
		if (!programs->sender_seats || !programs->handler_hists || !programs->isolated_log)
			code = ENOMEM;
	}
	if (code)
		ipi_bpf__destroy(skeleton);
	else
		programs->skeleton = skeleton;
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

static void attach(const struct ipi_bpf *skeleton, struct kernel *kernel)
{
	struct ipi_hooks hooks = hooks_of(skeleton);

	loader_attach(&kernel->loader, skeleton->obj);
	kernel->raises_by_fentry = hooks.fentry_sends[0] && !loader_missing(hooks.fentry_sends);
	if (!kernel->raises_by_fentry)
		features_require(kernel, FEATURE_IPI_RAISE, hooks.sends,
				 "raises need Linux 6.4, or a kernel that allows fentry");
	features_require(kernel, FEATURE_IPI_ENTRY, hooks.handlers,
			 "boot an SMP kernel with tracing");
	for (const char **vector = hooks.more_vectors; *vector; vector++) {
		attach_handler(kernel, skeleton->progs.entry_any, *vector, "entry");
		attach_handler(kernel, skeleton->progs.exit_any, *vector, "exit");
	}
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
	attach(programs->skeleton, kernel);
	return true;
}
