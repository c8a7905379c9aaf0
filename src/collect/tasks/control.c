/* The control instrument: signals and priorities, for the very task that the user has seen. */
#include <errno.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/text.h"
#include "collect/instrument.h"
#include "collect/tasks/known.h"

/* A look at the target's process. */
struct event_process {
	const struct task_target *target;
	uint64_t start_ns; /* of the target's thread, on the kernel's clock */
	bool is_the_same;
	int_list tids; /* that the request is for */
};

static void take_thread(void *context, const void *record)
{
	const struct described_task *task = record;
	const struct task_row *row = (const void *)task->row;
	struct event_process *process = context;
	const struct task_target *target = process->target;

	if (row->pid != target->pid)
		return;
	process->is_the_same |= row->tid == target->tid && task->key.start_ns == process->start_ns;
	if (target->whole_process || row->tid == target->tid)
		*list_add(NULL, &process->tids) = row->tid;
}

/* Linux has a nice value for each thread, and they keep their differences. Returns an errno. */
static int renice(const int_list *tids, int change, size_t *changed)
{
	int code = 0;

	list_each(tid, tids) {
		errno = 0;

		int nice = getpriority(PRIO_PROCESS, (id_t)*tid);

		if (!errno && !setpriority(PRIO_PROCESS, (id_t)*tid, nice + change))
			++*changed;
		else if (errno != ESRCH)
			code = errno;
	}
	return code || *changed ? code : ESRCH;
}

/*
 * The pidfd is opened before the start time is checked, so a signal cannot reach a later owner of
 * the pid. Returns an errno.
 */
static int carry_out(struct collection *collection, const struct request *request, size_t *changed)
{
	const struct task_target *target = &request->target;
	struct event_process process = { target, collection->origin + (uint64_t)target->start_ns };
	int pidfd = (int)syscall(SYS_pidfd_open, target->pid, 0), code = ESRCH;

	if (pidfd < 0)
		return errno == EINVAL || errno == ENOENT ? ESRCH : errno;
	known_describe(&collection->kernel, target->pid, take_thread, &process);
	if (process.is_the_same && request->op == OP_RENICE)
		code = renice(&process.tids, (int)request->amount, changed);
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
	size_t changed = 0;

	if (collection->setup.readonly)
		return fail(error, "Nothing has changed: this run is read-only");

	int code = carry_out(collection, request, &changed);

	if (!code)
		return true;
	if (changed)
		fail(error, "Only %zu of its threads have changed: ", changed);
	else
		fail(error, "Nothing has changed: ");
	text_append(error->text, sizeof(error->text), "%s",
		    code == ESRCH ? "that task has exited" : strerror(code));
	if (code == EPERM || code == EACCES)
		text_append(error->text, sizeof(error->text), "; run sampletop as root, or with %s",
			    request->op == OP_SIGNAL ? "CAP_KILL" : "CAP_SYS_NICE");
	return false;
}

const struct instrument control_instrument = {
	.requests = OP_BIT(OP_SIGNAL) | OP_BIT(OP_RENICE),
	.request = take_request,
};
