/* The control instrument: signals and priorities, for the very task that the user has seen. */
#include <errno.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "collect/instrument.h"
#include "collect/tasks/known.h"

/* A look at the target's process. */
struct sighted_process {
	const struct target *target;
	uint64_t start_ns; /* of the target's thread, on the kernel's clock */
	bool is_the_same;
	int_list tids; /* that the request is for */
};

static void take_thread(void *context, const void *record)
{
	const struct described_task *task = record;
	const struct task_row *row = (const void *)task->row;
	struct sighted_process *process = context;
	const struct target *target = process->target;

	if (row->pid != target->pid)
		return;
	process->is_the_same |= row->tid == target->tid && task->key.start_ns == process->start_ns;
	if (target->whole_process || row->tid == target->tid)
		*list_add(NULL, &process->tids) = row->tid;
}

/* Linux has a nice value for each thread. Returns an errno. */
static int renice(const int_list *tids, int nice)
{
	int code = 0;

	list_each(tid, tids)
		if (setpriority(PRIO_PROCESS, (id_t)*tid, nice) && (errno != ESRCH || tids->n == 1))
			code = errno;
	return code;
}

/*
 * The pidfd is opened before the start time is checked, so a signal cannot reach a later owner of
 * the pid. Returns an errno.
 */
static int carry_out(struct collection *collection, const struct request *request)
{
	const struct target *target = &request->target;
	struct sighted_process process = { target,
					   collection->origin + (uint64_t)target->start_ns };
	int pidfd = (int)syscall(SYS_pidfd_open, target->pid, 0), code = ESRCH;

	if (pidfd < 0)
		return errno == EINVAL || errno == ENOENT ? ESRCH : errno;
	known_describe(&collection->kernel, target->pid, take_thread, &process);
	if (process.is_the_same && request->op == OP_RENICE)
		code = renice(&process.tids, (int)request->amount);
	else if (process.is_the_same)
		code = syscall(SYS_pidfd_send_signal, pidfd, (int)request->amount, NULL, 0) ? errno
											    : 0;
	free(process.tids.v);
	close(pidfd);
	return code;
}

static bool take_request(void *self, struct collection *collection, const struct request *request,
			 struct message *reply, struct error *error)
{
	if (collection->setup.readonly)
		return fail(error, "this run is read-only");

	int code = carry_out(collection, request);

	if (code == ESRCH)
		return fail(error, "that task has exited");
	if (code == EPERM || code == EACCES)
		return fail(error, "%s; run sampletop as root, or with %s", strerror(code),
			    request->op == OP_SIGNAL ? "CAP_KILL" : "CAP_SYS_NICE");
	return !code || fail(error, "%s", strerror(code));
}

const struct instrument control_instrument = {
	.requests = OP_BIT(OP_SIGNAL) | OP_BIT(OP_RENICE),
	.request = take_request,
};
