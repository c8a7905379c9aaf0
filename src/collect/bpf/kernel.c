#include "collect/bpf/kernel.h"

#include <assert.h>
#include <bpf/bpf.h>
#include <errno.h>
#include <unistd.h>

#include "base/clock.h"
#include "collect/bpf/access.h"
#include "collect/bpf/banks.h"
#include "collect/bpf/hazards.h"
#include "collect/bpf/tracefs.h"
#include "collect/cgroup.h"

#include "samples.skel.h"

/* The programs have no use for the model's headers, so their numbers are held against it here. */
static_assert(SAME(SAMPLE_USER, CLASS_USER) && SAME(SAMPLE_KERNEL, CLASS_KERNEL) &&
		      SAME(SAMPLE_SOFTIRQ, CLASS_SOFTIRQ) && SAME(SAMPLE_GUEST, CLASS_GUEST) &&
		      SAME(SAMPLE_IDLE, CLASS_IDLE) && SAME(SAMPLE_CLASSES, CLASS_COUNT),
	      "classes");
static_assert(SAME(IPI_RESCHED, REASON_RESCHED) && SAME(IPI_CALL, REASON_CALL) &&
		      SAME(IPI_IRQ_WORK, REASON_IRQ_WORK) && SAME(IPI_TIMER, REASON_TIMER) &&
		      SAME(IPI_REASONS, REASON_COUNT),
	      "reasons");
static_assert(SAME(RECORD_SAMPLE, EVENT_SAMPLE) && SAME(RECORD_RAISE, EVENT_RAISE) &&
		      SAME(RECORD_ENTRY, EVENT_ENTRY) && SAME(RECORD_EXIT, EVENT_EXIT),
	      "events");
static_assert(SAME(FROM_TASK, CONTEXT_TASK) && SAME(FROM_IRQ, CONTEXT_IRQ) &&
		      SAME(FROM_OWN, CONTEXT_OWN),
	      "contexts");
static_assert(SAME(FULL_TASKS, TABLE_TASKS) && SAME(FULL_SHORT_LIVED, TABLE_SHORT_LIVED) &&
		      SAME(FULL_ADDRESSES, TABLE_ADDRESSES) && SAME(FULL_TAGS, TABLE_DESCENDANTS) &&
		      SAME(FULL_THREAD_STATES, TABLE_THREAD_STATES) &&
		      SAME(FULL_WAITS, TABLE_WAITS) && SAME(FULL_NOISE, TABLE_NOISE) &&
		      SAME(FULL_FILES, TABLE_FILES) && SAME(FULL_CONNECTIONS, TABLE_CONNECTIONS) &&
		      SAME(FULL_MEMORY, TABLE_MEMORY) && SAME(FULL_KINDS, TABLE_COUNT),
	      "tables");
static_assert(MASK_WORDS_MAX * 64 == CPU_LIMIT, "CPUs");

#define TASK_ROWS 12288
#define SHORT_LIVED_ROWS 4096
#define CACHE_SLOTS_MAX 2048
#define TAGGED_TASKS 65536
#define FULL_SIZE_CPUS 8

/*
 * The kernel sets all of a table's memory aside at the start, so a small machine gets a part of the
 * rows. A filter or a COMMAND gets them all, since what it follows may be about to begin.
 */
static uint32_t rows_for(uint32_t full_size, uint32_t cpus, bool filtering)
{
	return filtering ? full_size : full_size / FULL_SIZE_CPUS * CLAMP(cpus, 2, FULL_SIZE_CPUS);
}

/* About an eighth as many as there are rows, since each frame reads all of them. */
static uint32_t cache_slots_for(uint32_t task_rows)
{
	uint32_t cache_slots = CACHE_SLOTS_MAX;

	while (cache_slots > task_rows / 8)
		cache_slots /= 2;
	return cache_slots;
}

/* What the programs are compiled against at load, and so cannot change while they run. */
static struct constants constants_for(const struct machine *machine, const struct setup *setup)
{
	/* Fewer groups let a small machine try the path of a large one. */
	const char *forced = getenv("SAMPLETOP_GRID_GROUPS");
	long groups = forced ? strtol(forced, NULL, 10) : GRID_GROUPS;
	const struct task_filter *filter = &setup->filter;
	bool filtering = setup->command_pid != 0 || filter_is_set(filter);
	uint32_t cpus = (uint32_t)machine->cpu_limit;
	uint32_t short_lived_rows = rows_for(SHORT_LIVED_ROWS, cpus, filtering || setup->max_tasks);
	uint32_t task_rows = MAX(rows_for(TASK_ROWS, cpus, filtering),
				 (uint32_t)MIN(2 * machine_threads(), TASK_ROWS)) +
			     8 * cpus;

	if (setup->max_tasks)
		task_rows = (uint32_t)setup->max_tasks;
	return (struct constants){
		.cpu_limit = cpus,
		.mask_words = howmany(cpus, 64),
		.group_size = howmany(cpus, (uint32_t)CLAMP(groups, 1, GRID_GROUPS)),
		.short_lived_limit = short_lived_rows / 2,
		.in_pid_namespace = machine->in_pid_namespace,
		.hide_tick = loader_hides("tick_function"),
		.locked_down = access_locked_down(),
		.filtering = filtering,
		.tagging = setup->command_pid != 0 || filter->children,
		.by_pid = filter->pids.n > 0 && !filter->children,
		.by_uid = filter->uid != NONE,
		.uid = (uint32_t)filter->uid,
		.reads_chosen = getenv("SAMPLETOP_READS_CHOSEN") != NULL,
		.page_shift = (uint32_t)__builtin_ctz((unsigned)getpagesize()),
		.task_rows = task_rows,
		.cache_slots = cache_slots_for(task_rows),
		.short_lived_rows = short_lived_rows,
		.cgroup = filter->cgroup ? cgroup_id(filter->cgroup) : 0,
		.tick_ns = machine->tick_ns,
	};
}

static void size_maps(struct samples_bpf *skeleton, const struct constants *constants, size_t pids)
{
	uint32_t row = (uint32_t)sizeof(struct task_row) + constants->mask_words * 8;
	uint32_t halves = constants->filtering ? 2 : 1; /* the second is for the filter's tasks */

	bpf_map__set_max_entries(skeleton->maps.cpu_states, constants->cpu_limit);
	bpf_map__set_max_entries(skeleton->maps.cpu_banks, constants->cpu_limit * 2);
	bpf_map__set_max_entries(skeleton->maps.tagged,
				 constants->tagging ? MAX(TAGGED_TASKS, constants->task_rows) : 1);
	bpf_map__set_max_entries(skeleton->maps.pids, (uint32_t)pids + 1);
	bpf_map__set_max_entries(skeleton->maps.perf_owners, OWNER_SETS);
	bpf_map__set_max_entries(skeleton->maps.removed_cgroups, REMOVED_CGROUPS);
	bpf_map__set_max_entries(skeleton->maps.cache_slots,
				 MAX(2 * (uint32_t)constants->cache_slots, 1));
	/* Whole cache lines, as neighbours can be on different CPUs. */
	bpf_map__set_value_size(skeleton->maps.cache_slots,
				ROUND_UP((uint32_t)sizeof(struct cache_slot) + row, 64));
	banks_size(BANKED_MAP(skeleton, tasks), halves * constants->task_rows, row);
	banks_size(BANKED_MAP(skeleton, short_lived), halves * constants->short_lived_rows, row);
}

static bool map_memory(struct kernel *kernel)
{
	const struct samples_bpf *skeleton = kernel->samples;
	struct loader *loader = &kernel->loader;

	kernel->control = loader_map_memory(loader, skeleton->maps.control);
	kernel->states = loader_map_memory(loader, skeleton->maps.cpu_states);
	kernel->banks = loader_map_memory(loader, skeleton->maps.cpu_banks);
	kernel->cache_slots = loader_map_memory(loader, skeleton->maps.cache_slots);
	kernel->perf_owners = loader_map_memory(loader, skeleton->maps.perf_owners);
	kernel->removed_cgroups = loader_map_memory(loader, skeleton->maps.removed_cgroups);
	return kernel->control && kernel->states && kernel->banks && kernel->cache_slots &&
	       kernel->perf_owners && kernel->removed_cgroups;
}

/* Returns an errno. */
static int load(struct kernel *kernel, const int_list *pids)
{
	struct samples_bpf *skeleton = kernel->samples =
		samples_bpf__open_opts(&kernel->loader.types.options);

	if (!skeleton)
		return errno;
	skeleton->rodata->constants = kernel->constants;
	size_maps(skeleton, &kernel->constants, pids->n);
	loader_drop_absent(&kernel->loader, skeleton->obj);
	if (!kernel->constants.tagging)
		loader_drop(PROGRAMS(skeleton->progs.tag_child, skeleton->progs.tag_forget));
	if (kernel->constants.locked_down) /* which forbids reading a cgroup's name */
		loader_drop(PROGRAMS(skeleton->progs.note_cgroup_removal));

	int code = loader_load(&kernel->loader, skeleton->skeleton);

	if (code)
		return code;
	list_each(pid, pids)
		if (bpf_map_update_elem(bpf_map__fd(skeleton->maps.pids), pid, &(uint8_t){ 1 },
					BPF_ANY))
			return errno;
	return map_memory(kernel) ? 0 : ENOMEM;
}

/* Tells the programs which process and namespace are ours, and checks that we share their clock. */
static bool introduce_ourselves(struct kernel *kernel, struct error *error)
{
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
	return true;
}

bool kernel_open(struct kernel *kernel, const struct setup *setup, struct error *error)
{
	kernel->constants = constants_for(&kernel->machine, setup);
	kernel->follows_children = setup->filter.children;
	if (!loader_init(&kernel->loader, setup->verbose, error) || !access_check_bpf(error))
		return false;
	hazards_check(kernel);
	kernel->has_irq_accounting = loader_has_member(&kernel->loader, "rq", "prev_irq_time");

	int code = load(kernel, &setup->filter.pids);

	if (code) {
		access_explain_bpf(code, error);
		return false;
	}
	kernel->tracefs = tracefs_open(&kernel->no_tracefs);
	if (!introduce_ourselves(kernel, error))
		return false;

	uint64_t now = clock_now();

	kernel->control->subject_pid = kernel->control->subject_tid = kernel->control->subject_cpu =
		NONE;
	/* A CPU counts as idle until its first tick or context switch says otherwise. */
	for (int cpu = 0; cpu < kernel->machine.cpu_limit; cpu++) {
		kernel->states[cpu].idle_since_ns = now;
		kernel->states[cpu].tickless = cpuset_has(&kernel->machine.nohz_full, cpu);
	}
	loader_attach(&kernel->loader, kernel->samples->obj);
	return true;
}

void kernel_close(struct kernel *kernel)
{
	assert(!kernel->objects.n);
	free(kernel->objects.v);
	loader_free(&kernel->loader);
	/* After the hooks are gone, as to unmount starts an expedited grace period of RCU. */
	if (kernel->tracefs >= 0)
		close(kernel->tracefs);
	samples_bpf__destroy(kernel->samples);
	map_clear(&kernel->symbols);
	modules_free(&kernel->modules);
	arena_free(&kernel->arena);
}

void kernel_share(const struct kernel *kernel, struct bpf_object *object)
{
	loader_share_maps(object, kernel->samples->obj);
}
