#include "collect/spans/user_probe.h"

#include <fcntl.h>
#include <signal.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "collect/spans/uprobes.h"
#include "collect/symbols/helper.h"

/*
 * A probe stays at its offset when the file is written over, as by cp, and would then be in the
 * middle of other code. A lease holds the writer back until the probes are out. Its signal is one
 * that is ignored. Where there can be none, the file's time shows the change a moment late.
 */
static void hold_file(struct user_probe *probe)
{
	int fd = probe->file.fd;

	probe->is_leased = !fcntl(fd, F_SETSIG, SIGURG) && !fcntl(fd, F_SETLEASE, F_RDLCK);
	fstat(fd, &probe->as_read);
}

/* A search of large debug information can end the symbolizer, which must cost only that search. */
static bool ask_for_sites(struct user_probe *probe, const struct span_spec *spec)
{
	struct job job = { JOB_SITES_AND_INLINING, .span = *spec };
	struct helper helper = { .quit_fd = -1 };
	int debug[DEBUG_FILES_MAX];
	struct job_answer answer;

	if (!helper_identify(&helper, probe->file.fd, &answer))
		return false;

	size_t count = finder_debug_files(&probe->file, &answer.identity, debug);
	bool ok = helper_sites(&helper, &probe->file, &job, debug, count, &probe->plan);

	job.kind = JOB_SITES;
	ok = ok || helper_sites(&helper, &probe->file, &job, debug, count, &probe->plan);
	while (count)
		close(debug[--count]);
	helper_stop(&helper);
	return ok;
}

/* The process of a lone -p, or 0. The kernel knows a process by its first thread's memory. */
static int only_process(const struct task_filter *filter)
{
	char status[4096];

	if (filter->pids.n != 1 || filter->children ||
	    file_read(status, sizeof(status), "/proc/%d/status", filter->pids.v[0]) < 0 ||
	    strstr(status, "\nState:\tZ"))
		return 0;

	const char *process = strstr(status, "\nTgid:");

	return process ? (int)strtol(process + strlen("\nTgid:"), NULL, 10) : 0;
}

static bool find_sites(struct user_probe *probe, const struct span_spec *spec, struct error *error)
{
	hold_file(probe);
	if (!ask_for_sites(probe, spec))
		return fail(error, "%.300s is damaged, or too large to be read; try another build",
			    probe->path);
	if (probe->plan.refusal.text[0])
		return fail_usage(error, "%.200s: %.560s", probe->path, probe->plan.refusal.text);
	return probe->pid || !probe->plan.only_running.text[0] ||
	       fail_usage(error, "%.200s: %.400s; name one running process with -p", probe->path,
			  probe->plan.only_running.text);
}

struct user_probe *user_probe_plan(const struct span_spec *spec, int pid, const struct setup *setup,
				   struct error *error)
{
	struct user_probe *probe = xcalloc(1, sizeof(*probe));

	probe->pid = setup->command ? 0 : only_process(&setup->filter);
	if (user_files_open(&probe->file, probe->path, spec->path, pid, setup, error) &&
	    find_sites(probe, spec, error))
		return probe;
	user_probe_close(probe);
	return NULL;
}

int user_probe_set(struct user_probe *probe, int program, int cpus, uint32_t trap_ns[2])
{
	const struct site_plan *plan = &probe->plan;
	struct uprobe_request request = { program,	 probe->file.fd,
					  probe->pid,	 plan->probes.site_count,
					  plan->offsets, plan->semaphores };
	int code = trap_ns[0] ? 0 : uprobes_measure(program, trap_ns);

	probe->control->plan = plan->probes;
	memcpy(probe->control->trap_ns, trap_ns, sizeof(probe->control->trap_ns));
	code = code ? code : uprobes_set(&probe->links, &request);
	trap_guard_open(&probe->guard, cpus, clock_now());
	__atomic_store_n(&probe->control->armed, !code, __ATOMIC_SEQ_CST);
	return code;
}

static void remove_probes(struct user_probe *probe)
{
	if (probe->control)
		__atomic_store_n(&probe->control->armed, false, __ATOMIC_SEQ_CST);
	uprobes_remove(&probe->links);
	finder_close(&probe->file);
	probe->file.fd = probe->file.root = -1;
}

static bool is_being_written(const struct user_probe *probe, const struct stat *file)
{
	if (probe->is_leased)
		return fcntl(probe->file.fd, F_GETLEASE) != F_RDLCK;
	return file->st_size != probe->as_read.st_size ||
	       memcmp(&file->st_mtim, &probe->as_read.st_mtim, sizeof(file->st_mtim)) != 0;
}

void user_probe_drop(struct user_probe *probe, const char *why)
{
	probe->why_dropped = text_sentence("%s", why);
	probe->dropped_ns = clock_now();
	remove_probes(probe);
}

bool user_probe_objects(struct user_probe *probe, bool force, struct sentence *cause)
{
	struct stat file = probe->as_read;

	fstat(probe->file.fd, &file);
	probe->is_replaced = probe->as_read.st_nlink && !file.st_nlink;
	if (!is_being_written(probe, &file))
		return !force &&
		       trap_guard_objects(&probe->guard, probe->costs, clock_now(), cause);
	*cause = text_sentence("its file was opened for writing, and the probes would not fit new "
			       "code; delete the span and add it again");
	return true;
}

uint64_t user_probe_call_ns(const struct user_probe *probe)
{
	const struct probe_plan *plan = &probe->plan.probes;
	uint64_t entry_ns = 0, exit_ns = 0;

	for (const struct probe_site *site = plan->sites; site < plan->sites + plan->site_count;
	     site++) {
		uint64_t ns = probe->control->trap_ns[!!site->is_stepped];

		if (site->roles & SITE_ENTERS)
			entry_ns = MAX(entry_ns, ns);
		else if (!exit_ns)
			exit_ns = ns;
	}
	return entry_ns + exit_ns;
}

void user_probe_close(struct user_probe *probe)
{
	if (!probe)
		return;
	remove_probes(probe);
	trap_guard_close(&probe->guard);
	free(probe);
}
