#include <errno.h>
#include <malloc.h>
#include <sched.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/parse.h"
#include "collect/bpf/access.h"
#include "collect/live_state.h"
#include "model/names.h"

static void live_close(struct feed *feed)
{
	struct live *live = (struct live *)feed;

	/* The hooks go first, so that none runs during what the rest asks of the kernel. */
	sampler_close(live->sampler);
	spans_free(&live->spans);
	loader_detach(&live->kernel.loader);
	details_free(live->details);
	stream_close(live->stream);
	audit_free(live->audit);
	rings_close(live->rings);
	judge_free(live->judge);
	tasks_free(&live->tasks);
	cpus_free(&live->marks);
	kernel_close(&live->kernel);
	arena_free(&live->plan.arena);
	free(live);
}

/* Only what the user did not name may be replaced, and never in silence. */
static struct source first_source(struct live *live)
{
	const struct kernel *kernel = &live->kernel;
	struct source source = live->config.source;
	int limit = sampler_rate_limit(source.name);

	if (!live->config.source_named && !kernel_has(kernel, source.name)) {
		source.name = kernel_has(kernel, SOURCE_TICK) ? SOURCE_TICK : SOURCE_NONE;
		fail(&live->notice, "using the source %s, not jitter: %s",
		     source_names[source.name], kernel->features[SOURCE_JITTER].why);
	} else if (!live->config.rate_named && source_interrupts(source.name) &&
		   source.hz > limit && limit >= HZ_MIN) {
		fail(&live->notice,
		     "sampling at %d Hz, not %d: raise kernel.perf_event_max_sample_rate "
		     "for more",
		     limit, source.hz);
		source.hz = limit;
	} else if (live->config.rate_named && source.name == SOURCE_TICK) {
		fail(&live->notice,
		     "the tick's rate is the kernel's; -F applies to the other sources");
	}
	return source;
}

static bool attach(struct live *live, struct error *error)
{
	const struct setup *config = &live->config;
	struct kernel_config wanted = { .max_tasks = config->max_tasks,
					.tagging = config->command_pid,
					.verbose = config->verbose,
					.filter = &config->filter };
	struct machine *machine = &live->kernel.machine;
	struct rlimit descriptors;

	getrlimit(RLIMIT_NOFILE, &descriptors);
	descriptors.rlim_cur = descriptors.rlim_max;
	setrlimit(RLIMIT_NOFILE, &descriptors);
	if (!access_has_descriptors(0))
		return access_explain_descriptors(error);
	if (!machine_read(machine, error) ||
	    !plan_make(&live->plan, &config->settings, machine, error))
		return false;
	machine_avoid_isolated(machine);
	/*
	 * Among thousands of runnable threads, an equal share is no frame for minutes. It is no
	 * fault if we may not. Threads that start later take over both this and --rt.
	 */
	if (!getpriority(PRIO_PROCESS, 0))
		setpriority(PRIO_PROCESS, 0, PRIO_MIN);
	if (config->rt_priority &&
	    sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){ config->rt_priority }))
		return fail(error,
			    "--rt: %s; it takes CAP_SYS_NICE or ulimit -r, and a cgroup with "
			    "real-time budget",
			    strerror(errno));
	if (!kernel_open(&live->kernel, &wanted, error) || !kernel_attach(&live->kernel, error) ||
	    !(live->rings = rings_open(&live->kernel, config->watch_bpf_rings, error)))
		return false;
	sampler_probe(&live->kernel);
	kernel_set_feature(&live->kernel, FEATURE_FUNC_SPANS, FEATURE_OFF,
			   "only --check, or such a span, tries whether they work");
	/* Give back what loading took, then keep memory: each unmap is an IPI to our other CPU. */
	malloc_trim(0);
	mallopt(M_TRIM_THRESHOLD, 64 << 20);
	mallopt(M_MMAP_THRESHOLD, 32 << 20);
	return true;
}

static bool prepare(struct live *live, struct error *error)
{
	const struct setup *config = &live->config;
	struct kernel *kernel = &live->kernel;
	struct source source = first_source(live);
	bool needs_force = false;

	live->plan.settings.hz = source.hz;
	live->judge =
		judge_new(kernel->machine.cpu_limit, (int)(NS_PER_SEC / kernel->machine.tick_ns),
			  kernel->machine.foreign_proc_stat);
	live->details = details_new(kernel);
	cpus_init(&live->marks, kernel->machine.cpu_limit);
	tasks_init(&live->tasks, &config->filter);
	live_set_audit(live, config->settings.audit);
	list_each(pid, &config->filter.pids)
		if (!tasks_pin(&live->tasks, kernel, *pid))
			return getpgid(*pid) < 0 ? fail(error,
							"there is no task with pid %d; ps lists "
							"those that exist",
							*pid)
						 : fail(error,
							"this kernel hides pid %d from BPF; leave "
							"it out of -p",
							*pid);
	if (config->command_pid && !tasks_tag(kernel, config->command_pid))
		return fail(error, "the command ended before it could be followed");
	if (!counters_open(&live->spans.counters, &config->counters, &kernel->machine, error))
		return false;
	list_each(span, &config->spans)
		if (!spans_add(&live->spans, kernel, *span, error))
			return false;
	live->sampler =
		live_open_sampler(live, source, &live->plan, config->force, &needs_force, error);
	if (needs_force)
		text_append(error->text, sizeof(error->text), "; lower the rate, or add --force");
	if (!live->sampler)
		return false;
	/* A screen shows its first picture sooner without this. */
	if (source_interrupts(source.name) && isnan(live->sample_ns) && !(config->first_delay > 0))
		live->sample_ns = cost_measure(kernel, NULL);
	return !config->settings.stream ||
	       (live->stream = stream_open(kernel, config->settings.ring_size, error));
}

static struct live *live_new(const struct setup *config, struct sink *sink)
{
	struct live *live = xcalloc(1, sizeof(*live));

	live->feed = (struct feed){ live_step, live_request, live_finish, live_close, { -1, -1 } };
	live->sink = sink;
	live->config = *config;
	live->kernel.tracefs = -1;
	live->sample_ns = NAN;
	return live;
}

struct feed *live_open(const struct setup *config, struct sink *sink, struct error *error)
{
	struct live *live = live_new(config, sink);

	if (attach(live, error) && prepare(live, error))
		return &live->feed;
	live_close(&live->feed);
	return NULL;
}

struct message *live_check(const struct setup *config, struct error *error)
{
	struct live *live = live_new(config, NULL);
	struct message *header = NULL;

	if (attach(live, error)) {
		probe_try_functions(&live->kernel);
		live->origin = clock_now();
		first_source(live);
		header = live_header(live);
	}
	live_close(&live->feed);
	return header;
}
