#include "collect/spans/probe.h"

#include <assert.h>
#include <bpf/bpf.h>
#include <errno.h>
#include <linux/perf_event.h>
#include <sched.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/text.h"
#include "collect/bpf/access.h"
#include "collect/bpf/features.h"
#include "collect/bpf/hazards.h"
#include "collect/spans/pairs.h"
#include "collect/spans/uprobes.h"
#include "collect/threads/tables.h"
#include "collect/waits/calls.h"

#include "span_counts.skel.h"
#include "spans.skel.h"

static_assert(SPAN_COUNTERS == COUNTERS_MAX, "counters");
static_assert((int)PAIR_BY_THREAD == PAIRED_BY_THREAD && (int)PAIR_BY_CPU == PAIRED_BY_CPU &&
		      (int)PAIR_BY_FIELD == PAIRED_BY_FIELD,
	      "pairings");

/*
 * The ways to attach. WAY_FIELDS is a classic tracepoint, which is slower but can read its fields.
 */
enum way { WAY_RAW, WAY_FIELDS, WAY_SYSCALL, WAY_FENTRY, WAY_KPROBE, WAY_UPROBE };

/* Where a probe is to go, and the way that is being tried. */
struct target {
	struct kernel *kernel;
	const struct counters *counters;
	struct catalog catalog;
	const char *entry, *exit; /* `exit` is NULL for a count */
	const char *merge;	  /* see struct pair */
	enum way way;
};

static void unload(struct probe *probe)
{
	object_close(probe->object);
	probe->object = NULL;
	probe->skeleton = NULL;
	probe->plain = NULL;
}

void probe_close(struct probe *probe)
{
	user_probe_close(probe->user);
	unload(probe);
	free(probe);
}

int probe_call_standing(const struct probe *probe, size_t slot)
{
	if (probe->kind != SPAN_USER || !loader_run(probe->skeleton->progs.ask_call, slot, 0))
		return CALL_IS_OPEN;
	return (int)probe->skeleton->bss->call_standing;
}

/* A count, which only tracepoints can have, has one program where a span has two. */
static struct bpf_program *program_for(const struct probe *probe, const struct target *target,
				       bool exit)
{
	if (probe->plain)
		return target->way == WAY_RAW ? probe->plain->progs.raw_hit
					      : probe->plain->progs.fields_hit;

	const __typeof__(probe->skeleton->progs) *progs = &probe->skeleton->progs;
	struct bpf_program *const pairs[][2] = {
		[WAY_RAW] = { progs->raw_entry, progs->raw_exit },
		[WAY_FIELDS] = { progs->fields_entry, progs->fields_exit },
		[WAY_SYSCALL] = { progs->syscall_entry, progs->syscall_exit },
		[WAY_FENTRY] = { progs->fentry_entry, progs->fentry_exit },
		[WAY_KPROBE] = { progs->kprobe_entry, progs->kprobe_exit },
	};

	if (target->way == WAY_UPROBE)
		return probe->kind == SPAN_USER ? progs->user_function : progs->user_marker;
	if (!target->exit)
		return target->way == WAY_RAW ? progs->raw_hit : progs->fields_hit;
	return pairs[target->way][exit];
}

/* The table has COUNTERS_MAX events for each CPU. */
static void give_counters(const struct probe *probe, const struct target *target)
{
	const struct spans_bpf *skeleton = probe->skeleton;
	const int_list *fds = &target->counters->fds;

	for (uint32_t i = 0; i < fds->n; i++)
		if (fds->v[i] >= 0)
			bpf_map_update_elem(bpf_map__fd(skeleton->maps.counters), &i, &fds->v[i],
					    BPF_ANY);
}

/* These two return false with errno. */
static bool load_plain_count(struct probe *probe, const struct target *target)
{
	struct span_counts_bpf *skeleton = probe->plain =
		OBJECT_OPEN(probe->object, target->kernel, span_counts);

	if (!skeleton)
		return false;
	skeleton->bss->last_hit_ns = clock_now();
	probe->last_hit_ns = &skeleton->bss->last_hit_ns;
	loader_drop_all(skeleton->obj);
	bpf_program__set_autoload(program_for(probe, target, false), true);
	errno = object_load(probe->object,
			    OBJECT_MAPS({ skeleton->maps.span_banks, probe->constants.shards * 2,
					  &probe->banks }));
	return !errno;
}

/*
 * Naming a function makes libbpf read the kernel's BTF, 6 MB, which in version 1.1 only a load
 * frees. So an object that is given up is loaded without its programs. Returns false, errno kept.
 */
static bool give_up(struct spans_bpf *skeleton)
{
	int code = errno;

	loader_drop_all(skeleton->obj);
	bpf_object__load(skeleton->obj);
	errno = code;
	return false;
}

/* Returns an errno. A count pairs nothing, and its tables keep their one entry. */
static int load_with_tables(struct probe *probe, const struct target *target)
{
	const __typeof__(probe->skeleton->maps) *maps = &probe->skeleton->maps;
	uint32_t calls = target->exit ? CALL_SETS : 0, callers = target->exit ? 2 * CALLER_SETS : 0;
	uint32_t account_banks = probe->constants.id ? 2 : 0;
	struct user_probe *user = probe->user;

	if (account_banks)
		thread_tables_share(probe->object);
	return object_load(
		probe->object,
		OBJECT_MAPS({ maps->span_banks, probe->constants.shards * 2, &probe->banks },
			    { maps->call_tags, calls, &probe->call_tags },
			    { maps->calls, slots_in(calls), &probe->calls },
			    { maps->caller_tags, callers, &probe->caller_tags },
			    { maps->callers, slots_in(callers), &probe->callers },
			    { maps->account_banks, account_banks, &probe->account_banks },
			    { maps->accounts, account_banks * ACCOUNTS, &probe->accounts },
			    { maps->band_row_tags, account_banks * BAND_ROW_SETS,
			      &probe->band_row_tags },
			    { maps->band_rows, account_banks * slots_in(BAND_ROW_SETS),
			      &probe->band_rows },
			    { maps->user_control, 1, user ? &user->control : NULL },
			    { maps->trap_costs, user ? target->kernel->constants.cpu_limit : 0,
			      user ? &user->costs : NULL },
			    { maps->call_places, probe->kind == SPAN_USER ? slots_in(calls) : 0 },
			    { maps->go_stacks, probe->kind == SPAN_USER ? GO_STACKS : 0 },
			    { maps->counters, (uint32_t)target->counters->fds.n + 1 }));
}

/* Loads only the programs of one way. Returns false with errno. */
static bool load(struct probe *probe, const struct target *target)
{
	struct spans_bpf *skeleton = probe->skeleton =
		OBJECT_OPEN(probe->object, target->kernel, spans);

	if (!skeleton)
		return false;
	if (!target->exit || probe->constants.pairing != PAIR_BY_THREAD ||
	    target->kernel->constants.locked_down)
		probe->constants.id = 0;
	skeleton->rodata->span = probe->constants;
	skeleton->bss->last_hit_ns = clock_now();
	probe->last_hit_ns = &skeleton->bss->last_hit_ns;
	loader_drop_all(skeleton->obj);
	bpf_program__set_autoload(skeleton->progs.thread_ends,
				  target->exit && probe->kind != SPAN_USER &&
					  probe->constants.pairing == PAIR_BY_THREAD);
	bpf_program__set_autoload(skeleton->progs.ask_call, probe->kind == SPAN_USER);
	bpf_program__set_autoload(skeleton->progs.raw_merge, target->merge);
	for (int exit = 0; exit <= (target->exit != NULL); exit++) {
		struct bpf_program *program = program_for(probe, target, exit);

		bpf_program__set_autoload(program, true);
		if (target->way == WAY_UPROBE)
			uprobes_prepare(program);
		if (target->way == WAY_FENTRY &&
		    bpf_program__set_attach_target(program, 0, target->entry))
			return give_up(skeleton);
	}
	errno = load_with_tables(probe, target);
	if (errno)
		return errno == EMFILE ? give_up(skeleton) : false;
	give_counters(probe, target);
	return true;
}

/* By hand, since libbpf looks for tracefs only in its usual places. */
static struct bpf_link *attach_fields(struct bpf_program *program, long id)
{
	struct perf_event_attr attr = { PERF_TYPE_TRACEPOINT, sizeof(attr), (unsigned)id };
	int fd = (int)syscall(SYS_perf_event_open, &attr, -1, sched_getcpu(), -1,
			      PERF_FLAG_FD_CLOEXEC);
	struct bpf_link *link = fd < 0 ? NULL : bpf_program__attach_perf_event(program, fd);
	int code = errno;

	if (fd >= 0 && !link)
		close(fd);
	errno = code;
	return link;
}

static bool attach(struct probe *probe, const struct target *target, bool exit)
{
	struct bpf_program *program = program_for(probe, target, exit);
	const char *name = exit ? target->exit : target->entry;

	switch (target->way) {
	case WAY_RAW:
		return loader_keep(
			&probe->object->loader, program,
			bpf_program__attach_raw_tracepoint(program, span_spec_bare(name)));
	case WAY_FIELDS:
		return loader_keep(
			&probe->object->loader, program,
			attach_fields(program, catalog_tracepoint_id(&target->catalog, name)));
	case WAY_KPROBE:
		return loader_keep(&probe->object->loader, program,
				   bpf_program__attach_kprobe(program, exit, name));
	default:
		return loader_keep(&probe->object->loader, program,
				   bpf_program__attach_trace(program));
	}
}

static bool attach_thread_ends(struct probe *probe)
{
	struct bpf_program *ends = probe->skeleton->progs.thread_ends;

	return !bpf_program__autoload(ends) ||
	       loader_keep(&probe->object->loader, ends, bpf_program__attach(ends));
}

/* The exit goes first, so that no entry is left waiting. Returns an errno. */
static int try_way(struct probe *probe, struct target *target, enum way way)
{
	target->way = way;
	if (!target->exit && !target->kernel->constants.filtering) {
		if (load_plain_count(probe, target) && attach(probe, target, false))
			return 0;
	} else if (load(probe, target)) {
		if (attach_thread_ends(probe) &&
		    (!target->merge ||
		     loader_attach_to(&probe->object->loader, probe->skeleton->progs.raw_merge,
				      target->merge)) &&
		    (!target->exit || attach(probe, target, true)) && attach(probe, target, false))
			return 0;
	}

	int code = errno ? errno : EINVAL;

	unload(probe);
	return code;
}

static bool explain(const struct target *target, int code, struct error *error)
{
	struct error why;

	if (target->way == WAY_RAW && code == ENOENT)
		return fail(error,
			    "there is no raw tracepoint %s, and only root can look in tracefs for "
			    "others",
			    target->entry);
	if (target->way == WAY_FIELDS && (code == EACCES || code == EPERM))
		access_explain_perf(code, &why);
	else
		access_explain_bpf(code, &why);
	return fail(error, "cannot attach to %s: %s", target->entry, why.text);
}

static bool choose_pair(struct probe *probe, struct target *target, const struct span_spec *spec,
			struct error *error)
{
	struct pair pair = { 0 };

	if (!pairs_choose(&pair, &probe->constants, &target->catalog, target->entry, spec, error))
		return false;
	target->exit = pair.exit;
	target->merge = pair.merge;
	probe->keys = pair.keys;
	snprintf(probe->name, sizeof(probe->name), "%s,%s%s%s", target->entry, target->exit,
		 spec->key[0] ? ",key=" : "", spec->key);
	return true;
}

static void note_module(struct probe *probe, const struct target *target, const char *function)
{
	const char *module = modules_owner(&target->kernel->modules, function);

	text_copy(probe->module, sizeof(probe->module), module ? module : "");
}

/* A raw tracepoint is tried first, unless a field must be read. */
static bool open_tracepoints(struct probe *probe, struct target *target,
			     const struct span_spec *spec, struct error *error)
{
	const struct span_constants *constants = &probe->constants;
	char symbol[2 * SPAN_NAME_SIZE];

	target->entry = catalog_tracepoint(&target->catalog, spec->entry, error);
	if (!target->entry ||
	    (spec->kind != SPAN_COUNT && !choose_pair(probe, target, spec, error)))
		return false;
	if (!hazards_allow_tracepoint(target->kernel, target->entry, error) ||
	    (target->exit && !hazards_allow_tracepoint(target->kernel, target->exit, error)))
		return false;
	if (spec->kind == SPAN_COUNT)
		snprintf(probe->name, sizeof(probe->name), "%s", target->entry);

	/* Events such as syscalls:* have no raw tracepoint. */
	int code = constants->result.size || constants->entry_key.size
			   ? ENOENT
			   : try_way(probe, target, WAY_RAW);

	if (code == ENOENT && target->catalog.tracefs >= 0 && !constants->raw_key)
		code = try_way(probe, target, WAY_FIELDS);
	snprintf(symbol, sizeof(symbol), "__traceiter_%s", span_spec_bare(target->entry));
	note_module(probe, target, symbol);
	return !code || explain(target, code, error);
}

static bool open_syscall(struct probe *probe, struct target *target, const struct span_spec *spec,
			 struct error *error)
{
	struct span_spec events = { SPAN_TRACEPOINTS, "", "", "" };
	int code;

	probe->constants.syscall = catalog_syscall(&target->catalog, spec->entry, error);
	if (probe->constants.syscall >= 0) {
		target->entry = target->exit = spec->entry;
		probe->constants.takes_descriptor = calls_take_descriptor(spec->entry);
		probe->constants.error_rule = ERROR_IF_NEGATIVE;
		probe->constants.reentry = REENTRY_REPLACES;
		if ((code = try_way(probe, target, WAY_SYSCALL)))
			return explain(target, code, error);
	} else {
		/* The kernel may be newer than the headers that we were built with. */
		snprintf(events.entry, sizeof(events.entry), "syscalls:sys_enter_%.100s",
			 spec->entry);
		if (!span_spec_find(&target->catalog.tracepoints, events.entry) ||
		    !open_tracepoints(probe, target, &events, error))
			return false;
	}
	snprintf(probe->name, sizeof(probe->name), "syscall:%s", spec->entry);
	return true;
}

/* fentry is tried first, as it is the cheaper, and then a kprobe. */
static bool open_function(struct probe *probe, struct target *target, const struct span_spec *spec,
			  struct error *error)
{
	target->entry = target->exit = spec->entry;
	snprintf(probe->name, sizeof(probe->name), "func:%s", spec->entry);
	if (!hazards_allow_function(target->kernel, spec->entry, error))
		return false;
	note_module(probe, target, spec->entry);

	int fentry = try_way(probe, target, WAY_FENTRY);

	if (fentry == EMFILE || fentry == ENFILE || fentry == ENOMEM)
		return explain(target, fentry, error);
	if (fentry && !catalog_function(&target->catalog, spec->entry, error))
		return false;

	int kprobe = fentry ? try_way(probe, target, WAY_KPROBE) : 0;

	return !kprobe ||
	       fail(error,
		    "cannot probe %s: this kernel allows neither fentry (%s) nor a kprobe "
		    "(%s) there; use a pair of tracepoints",
		    spec->entry, strerror(fentry), strerror(kprobe));
}

/* The kernel's own ENOTSUPP, which is not meant to get out. */
#define REFUSED_INSTRUCTION 524

static bool open_in_file(struct probe *probe, struct target *target, struct probe_context *context,
			 const struct span_spec *spec, int pid, struct error *error)
{
	struct kernel *kernel = target->kernel;

	if (!features_explain(kernel, FEATURE_USER_SPANS, 0, "no program can be probed here",
			      error) ||
	    !(probe->user = user_probe_plan(spec, pid, context->setup, error)))
		return false;
	text_append(probe->name, sizeof(probe->name), "%s:%s:%s%s%s%s", span_kind_names[spec->kind],
		    probe->user->path, spec->function, spec->entry, spec->exit[0] ? "," : "",
		    spec->exit);
	target->entry = target->exit = probe->name;
	target->way = WAY_UPROBE;
	if (!load(probe, target) || !attach_thread_ends(probe))
		return explain(target, errno, error);

	int code = user_probe_set(probe->user, bpf_program__fd(program_for(probe, target, false)),
				  kernel->machine.cpu_limit, context->trap_ns);

	if (code == REFUSED_INSTRUCTION || code == EINVAL || code == EOPNOTSUPP || code == EIO)
		return fail(
			error,
			"the kernel sets no probe for %.400s: it refuses an instruction, or the "
			"file's file system; time another function, or a copy of the file",
			probe->name);
	return !code || explain(target, code, error);
}

struct probe *probe_open(struct probe_context *context, const char *text, int pid,
			 struct error *error)
{
	struct kernel *kernel = context->kernel;
	const struct counters *counters = &context->counters;
	struct target target = { kernel, counters };
	struct span_spec spec;

	if (!span_spec_parse(&spec, text, error))
		return NULL;

	struct probe *probe = xcalloc(1, sizeof(*probe));

	probe->kind = spec.kind;
	probe->constants = (struct span_constants){
		.counters = spec.kind == SPAN_COUNT ? 0 : (uint32_t)counters->count,
		.pinned_counters = counters->pinned,
		.shards = MIN(kernel->constants.cpu_limit, HIST_SHARDS),
		.id = spec.kind == SPAN_COUNT ? 0 : ++context->opened,
		.syscall = NONE,
	};
	if (!span_is_in_file(spec.kind))
		catalog_open(&target.catalog, kernel->tracefs);

	bool ok = span_is_in_file(spec.kind)
			  ? open_in_file(probe, &target, context, &spec, pid, error)
		  : spec.kind == SPAN_SYSCALL  ? open_syscall(probe, &target, &spec, error)
		  : spec.kind == SPAN_FUNCTION ? open_function(probe, &target, &spec, error)
					       : open_tracepoints(probe, &target, &spec, error);

	catalog_close(&target.catalog);
	if (ok)
		return probe;
	probe_close(probe);
	return NULL;
}

void probe_try_functions(struct kernel *kernel)
{
	struct error why;
	struct probe *probe =
		probe_open(&(struct probe_context){ kernel }, "func:vfs_fsync", 0, &why);

	if (probe)
		probe_close(probe);
	features_set(kernel, FEATURE_FUNC_SPANS, probe ? FEATURE_ON : FEATURE_UNSUPPORTED,
		     probe ? NULL : why.text);
}
