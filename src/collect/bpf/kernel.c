#include "collect/bpf/kernel.h"

#include <assert.h>
#include <bpf/bpf.h>
#include <errno.h>
#include <stdio.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/text.h"
#include "collect/bpf/access.h"
#include "collect/cgroup.h"
#include "collect/rings/ftrace.h"

#include "ipi.skel.h"
#include "samples.skel.h"

#define SAME(a, b) ((int)(a) == (int)(b))
static_assert(SAME(SAMPLE_IDLE, CLASS_IDLE) && SAME(SAMPLE_GUEST, CLASS_GUEST), "classes");
static_assert(SAME(IPI_REASONS, REASON_COUNT) && SAME(IPI_TIMER, REASON_TIMER), "reasons");
static_assert(SAME(RECORD_EXIT, EVENT_EXIT) && SAME(FROM_OWN, CONTEXT_OWN), "events");
static_assert(MASK_WORDS_MAX * 64 == CPU_LIMIT && ISOLATED_HITS == HITS_MAX, "limits");
static_assert(SAME(FULL_KINDS, TABLE_COUNT) && SAME(FULL_TAGS, TABLE_DESCENDANTS), "tables");

#define FOLDED_ROWS 4096
#define ADDRESSES 8192
#define TAGGED_TASKS 65536
#define SYMBOLS_KEPT 65536
#define TICKS_AWAITED 10

void kernel_set_feature(struct kernel *kernel, int feature, int state, const char *why)
{
	kernel->features[feature] = (struct feature){ state, arena_strdup(&kernel->arena, why) };
}

/* Turns the feature off if a program that it needs is not attached. */
static void require(struct kernel *kernel, int feature, struct bpf_object *object,
		    const char *prefix, const char *remedy)
{
	const char *hook = loader_missing(object, prefix);

	if (hook && kernel_has(kernel, feature))
		kernel_set_feature(kernel, feature, FEATURE_UNSUPPORTED,
				   arena_printf(&kernel->arena,
						"this kernel offers no hook on %s; %s", hook,
						remedy));
}

static void size_banks(struct bpf_map *first, struct bpf_map *second, uint32_t entries,
		       uint32_t value_size)
{
	bpf_map__set_max_entries(first, entries);
	bpf_map__set_max_entries(second, entries);
	bpf_map__set_value_size(first, value_size);
	bpf_map__set_value_size(second, value_size);
}

static int load_samples(struct kernel *kernel, const struct kernel_config *config)
{
	struct samples_bpf *skeleton = kernel->samples = samples_bpf__open();
	const struct constants *constants = &kernel->constants;
	uint32_t row = (uint32_t)sizeof(struct task_row) + constants->mask_words * 8;
	uint32_t halves = constants->filtering ? 2 : 1; /* the second is for the filter's tasks */
	struct loader *loader = &kernel->loader;

	if (!skeleton)
		return errno;
	skeleton->rodata->constants = *constants;
	bpf_map__set_max_entries(skeleton->maps.cpu_states, constants->cpu_limit);
	bpf_map__set_max_entries(skeleton->maps.cpu_banks, constants->cpu_limit * 2);
	bpf_map__set_max_entries(skeleton->maps.tagged,
				 config->tagging ? MAX(TAGGED_TASKS, constants->task_rows) : 1);
	bpf_map__set_max_entries(skeleton->maps.pids, (uint32_t)config->filter->pids.n + 1);
	bpf_map__set_max_entries(skeleton->maps.perf_owners, OWNER_SETS);
	bpf_map__set_max_entries(skeleton->maps.removed_cgroups, REMOVED_CGROUPS);
	size_banks(skeleton->maps.tasks0, skeleton->maps.tasks1, halves * constants->task_rows,
		   row);
	size_banks(skeleton->maps.folded0, skeleton->maps.folded1, halves * FOLDED_ROWS, row);
	size_banks(skeleton->maps.addresses0, skeleton->maps.addresses1, ADDRESSES, 8);
	loader_drop_absent(loader, skeleton->obj);
	if (!config->tagging)
		loader_drop(skeleton->obj, "tag_");
	if (access_locked_down()) /* which forbids reading a cgroup's name */
		bpf_program__set_autoload(skeleton->progs.note_cgroup_removal, false);

	int code = loader_load(skeleton->skeleton);

	if (code)
		return code;
	list_each(pid, &config->filter->pids)
		if (bpf_map_update_elem(bpf_map__fd(skeleton->maps.pids), pid, &(uint8_t){ 1 },
					BPF_ANY))
			return errno;
	kernel->control = loader_map_memory(loader, skeleton->maps.control);
	kernel->states = loader_map_memory(loader, skeleton->maps.cpu_states);
	kernel->banks = loader_map_memory(loader, skeleton->maps.cpu_banks);
	kernel->perf_owners = loader_map_memory(loader, skeleton->maps.perf_owners);
	kernel->removed_cgroups = loader_map_memory(loader, skeleton->maps.removed_cgroups);
	return kernel->control && kernel->states && kernel->banks && kernel->perf_owners &&
			       kernel->removed_cgroups
		       ? 0
		       : ENOMEM;
}

void kernel_share(const struct kernel *kernel, struct bpf_object *object)
{
	loader_share_maps(object, kernel->samples->obj);
}

static int load_ipi(struct kernel *kernel, bool raises)
{
	struct ipi_bpf *skeleton = ipi_bpf__open();
	uint32_t cpus = kernel->constants.cpu_limit;

	if (!skeleton)
		return errno;
	skeleton->rodata->constants = kernel->constants;
	kernel_share(kernel, skeleton->obj);
	size_banks(skeleton->maps.flows0, skeleton->maps.flows1,
		   kernel->constants.group_size > 1 ? 8 * FLOWS_MAX : 1, 8);
	size_banks(skeleton->maps.senders0, skeleton->maps.senders1, MIN(4096 + 256 * cpus, 32768),
		   8);
	bpf_map__set_max_entries(skeleton->maps.handler_hists,
				 MIN(cpus, HIST_SHARDS) * 2 * IPI_REASONS);
	bpf_map__set_max_entries(skeleton->maps.isolated_log, 2 * ISOLATED_HITS);
	loader_drop_absent(&kernel->loader, skeleton->obj);
	/* One way of seeing sends or the other, never both, and never half of one. */
	loader_drop(skeleton->obj, loader_missing(skeleton->obj, "send_") ? "send_" : "fsend_");
	if (!raises) {
		loader_drop(skeleton->obj, "send_");
		loader_drop(skeleton->obj, "fsend_");
	}

	int code = loader_load(skeleton->skeleton);

	if (!code) {
		kernel->handler_hists =
			loader_map_memory(&kernel->loader, skeleton->maps.handler_hists);
		kernel->isolated_log =
			loader_map_memory(&kernel->loader, skeleton->maps.isolated_log);
		code = kernel->handler_hists && kernel->isolated_log ? 0 : ENOMEM;
	}
	if (code)
		ipi_bpf__destroy(skeleton);
	else
		kernel->ipi = skeleton;
	return code;
}

static bool open_ipi(struct kernel *kernel, struct error *error)
{
	int code = load_ipi(kernel, true);
	struct error why;

	if (code == EMFILE)
		return access_explain_descriptors(error);
	if (code) {
		int state = access_explain_bpf(code, &why);

		kernel_set_feature(kernel, FEATURE_IPI_RAISE, state, why.text);
		kernel_set_feature(kernel, FEATURE_IPI_FUNCTION, state, why.text);
		if (load_ipi(kernel, false)) {
			kernel_set_feature(kernel, FEATURE_IPI_ENTRY, state, why.text);
			kernel_set_feature(kernel, FEATURE_IPI_AVOIDED, state, why.text);
			return true;
		}
	}

	struct bpf_object *object = kernel->ipi->obj;

	loader_attach(&kernel->loader, object);
	if (loader_missing(object, "fsend_"))
		require(kernel, FEATURE_IPI_RAISE, object, "send_",
			"raises need Linux 6.4, or a kernel that allows fentry");
	require(kernel, FEATURE_IPI_ENTRY, object, "entry_", "boot an SMP kernel with tracing");
	require(kernel, FEATURE_IPI_ENTRY, object, "exit_", "boot an SMP kernel with tracing");
	require(kernel, FEATURE_IPI_FUNCTION, object, "queue_",
		"the function behind a call IPI needs Linux 6.5");
	require(kernel, FEATURE_IPI_AVOIDED, object, "avoided", "boot an SMP kernel with tracing");
	return true;
}

/* The tick's function is known by its name. A CPU that runs takes ticks, so it shows at once. */
static bool tick_shows(struct control *control)
{
	uint64_t deadline = clock_now() + NS_PER_SEC, seen = 0;

	for (int ticks = 0; ticks < TICKS_AWAITED && clock_now() < deadline;) {
		uint64_t coarse = clock_read(CLOCK_MONOTONIC_COARSE);

		if (__atomic_load_n(&control->tick_function, __ATOMIC_RELAXED))
			return true;
		ticks += coarse != seen;
		seen = coarse;
	}
	/* No function has this address. It stops the program from looking up every timer's name. */
	return !__sync_bool_compare_and_swap(&control->tick_function, 0, 1);
}

static void check_features(struct kernel *kernel)
{
	const struct loader *loader = &kernel->loader;
	struct bpf_object *object = kernel->samples->obj;

	if (!kernel->machine.high_resolution)
		kernel_set_feature(
			kernel, SOURCE_TICK, FEATURE_UNSUPPORTED,
			"the tick is seen only with high-resolution timers; boot with highres=on");
	require(kernel, SOURCE_TICK, object, "tick_", "use the source jitter");
	if (!tick_shows(kernel->control) && kernel_has(kernel, SOURCE_TICK))
		kernel_set_feature(
			kernel, SOURCE_TICK, FEATURE_UNSUPPORTED,
			"no timer here has a name that the tick has had, so this kernel "
			"may have renamed it; use the source jitter, or a newer sampletop");
	for (int source = 0; source < SOURCE_NONE; source++) {
		require(kernel, source, object, "on_switch", "boot a kernel with CONFIG_TRACING");
		require(kernel, source, object, "softirq_", "boot a kernel with CONFIG_TRACING");
	}
	require(kernel, FEATURE_EXITS, object, "on_exit", "short-lived tasks are not folded");
	if (!strcmp(loader_member_type(loader, "spinlock", "lock"), "rt_mutex_base") &&
	    !strcmp(loader_member_type(loader, "bpf_ringbuf", "spinlock"), "spinlock_t"))
		kernel_set_feature(
			kernel, FEATURE_STREAM, FEATURE_UNSUPPORTED,
			"on this PREEMPT_RT kernel the BPF ring takes a sleeping lock, which is "
			"unsafe in interrupts; boot one with the fix for CVE-2024-50138");
	if (kernel->machine.foreign_proc_stat)
		kernel_set_feature(
			kernel, FEATURE_PROC_STAT, FEATURE_OFF,
			"/proc/stat is a container's own; for verdicts, run it on the host");
	/* The fix for CVE-2025-39744 made this an int, and only preemptible RCU has the union. */
	kernel->rcu_unlock_can_loop =
		!strcmp(loader_member_type(loader, "rcu_data", "defer_qs_iw_pending"), "bool") &&
		*loader_member_type(loader, "task_struct", "rcu_read_unlock_special");
}

static struct constants constants_for(const struct machine *machine,
				      const struct kernel_config *config)
{
	/* Fewer groups let a small machine try the path of a large one. */
	const char *forced = getenv("SAMPLETOP_GRID_GROUPS");
	long groups = forced ? strtol(forced, NULL, 10) : GRID_GROUPS;
	const struct task_filter *filter = config->filter;
	uint32_t cpus = (uint32_t)machine->cpu_limit;

	return (struct constants){
		.cpu_limit = cpus,
		.mask_words = howmany(cpus, 64),
		.group_size = howmany(cpus, (uint32_t)CLAMP(groups, 1, GRID_GROUPS)),
		.folded_limit = FOLDED_ROWS / 2,
		.in_pid_namespace = machine->in_pid_namespace,
		.hide_tick = loader_hides("tick_function"),
		.filtering = config->tagging || filter_is_set(filter),
		.tagging = config->tagging,
		.by_pid = filter->pids.n > 0,
		.by_uid = filter->uid != NONE,
		.uid = (uint32_t)filter->uid,
		.task_rows = config->max_tasks ? (uint32_t)config->max_tasks : 12288 + 8 * cpus,
		.folded_rows = FOLDED_ROWS,
		.cgroup = filter->cgroup ? cgroup_id(filter->cgroup) : 0,
		.tick_ns = machine->tick_ns,
	};
}

bool kernel_open(struct kernel *kernel, const struct kernel_config *config, struct error *error)
{
	kernel->symbols = MAP_OF(uint64_t[2], char[SYMBOL_MAX]);
	kernel->constants = constants_for(&kernel->machine, config);
	if (!loader_init(&kernel->loader, config->verbose, error) || !access_check_bpf(error))
		return false;

	int code = load_samples(kernel, config);

	if (code) {
		access_explain_bpf(code, error);
		return false;
	}

	kernel->tracefs = ftrace_open(&kernel->no_tracefs);

	uint64_t before = clock_now();

	if (!loader_run(kernel->samples->progs.ask_viewer, 0, 0))
		return fail(error,
			    "the kernel will not run a BPF program on request (%s); boot one that "
			    "allows BPF_PROG_RUN",
			    strerror(errno));
	if (kernel->samples->bss->kernel_now_ns + NS_PER_MS < before ||
	    kernel->samples->bss->kernel_now_ns > clock_now() + NS_PER_MS)
		return fail(error,
			    "this time namespace shifts CLOCK_MONOTONIC; run it in the host's");
	kernel->control->watch_pid = kernel->control->watch_tid = kernel->control->watch_cpu = NONE;
	for (int cpu = 0; cpu < kernel->machine.cpu_limit; cpu++)
		kernel->states[cpu].idle_since_ns = before;
	return true;
}

bool kernel_attach(struct kernel *kernel, struct error *error)
{
	loader_attach(&kernel->loader, kernel->samples->obj);
	if (!open_ipi(kernel, error))
		return false;
	check_features(kernel);
	loader_done(&kernel->loader);
	return true;
}

void kernel_close(struct kernel *kernel)
{
	loader_free(&kernel->loader);
	/* After the hooks are gone, as to unmount starts an expedited grace period of RCU. */
	if (kernel->tracefs >= 0)
		close(kernel->tracefs);
	ipi_bpf__destroy(kernel->ipi);
	samples_bpf__destroy(kernel->samples);
	map_clear(&kernel->symbols);
	modules_free(&kernel->modules);
	arena_free(&kernel->arena);
}

int kernel_map(const struct kernel *kernel, const char *name, int bank)
{
	char full[32];

	snprintf(full, sizeof(full), "%s%s", name, bank == NONE ? "" : bank ? "1" : "0");

	struct bpf_map *map = bpf_object__find_map_by_name(kernel->samples->obj, full);

	if (!map && kernel->ipi)
		map = bpf_object__find_map_by_name(kernel->ipi->obj, full);
	return map ? bpf_map__fd(map) : -1;
}

struct bpf_program *kernel_sample_program(const struct kernel *kernel)
{
	return kernel->samples->progs.on_perf_sample;
}

struct bpf_program *kernel_trial_program(const struct kernel *kernel, const __u64 **samples)
{
	*samples = &kernel->samples->bss->trial_samples;
	return kernel->samples->progs.on_trial_sample;
}

struct description {
	task_visitor *visit;
	void *context;
	int count;
};

static void take_description(void *context, const void *record)
{
	struct description *description = context;

	description->visit(description->context, record);
	description->count++;
}

int kernel_describe(struct kernel *kernel, int pid, task_visitor *visit, void *context)
{
	struct description description = { visit, context, 0 };

	kernel->samples->bss->wanted_pid = pid;
	loader_iterate(kernel->samples->progs.ask_tasks, 0, sizeof(struct described_task),
		       take_description, &description);
	return description.count;
}

const char *kernel_symbol(struct kernel *kernel, uint64_t address, bool offset)
{
	if (!address)
		return NULL;
	if (kernel->symbols.count > SYMBOLS_KEPT)
		map_clear(&kernel->symbols);

	char *name = map_get(&kernel->symbols, (uint64_t[2]){ address, offset });

	if (!name[0]) {
		const char *full = kernel->samples->bss->symbol; /* name+0x1c/0x80 [module] */

		/* Without this, the answer would be the name of the address before. */
		if (!loader_run(kernel->samples->progs.ask_symbol, address, 0)) {
			fail(&kernel->trouble,
			     "some kernel functions have no name, as the look-up failed: %s",
			     strerror(errno));
			return NULL;
		}
		text_append(name, SYMBOL_MAX, "%.*s%s", (int)strcspn(full, offset ? "/" : "+"),
			    full, strchrnul(full, ' '));
	}
	return !name[0] || name[0] == '0' ? NULL : name;
}
