/* The tasks instrument: which tasks are asked for. harvest.c makes their rows. */
#include <unistd.h>

#include "base/clock.h"
#include "collect/bpf/features.h"
#include "collect/instrument.h"
#include "collect/tasks/harvest.h"
#include "collect/tasks/memory.h"

#include "samples.skel.h"

#define SHORTEST_PICTURE_NS (200 * NS_PER_MS)

static void check(void *self, struct collection *collection)
{
	struct kernel *kernel = &collection->kernel;

	features_require(kernel, FEATURE_EXITS, PROGRAMS(kernel->samples->progs.on_exit),
			 "short-lived tasks are not folded");
	if (!loader_has_member(&kernel->loader, "sched_info", "run_delay"))
		features_set(
			kernel, FEATURE_RUN_DELAY, FEATURE_UNSUPPORTED,
			"this kernel does not count how long tasks wait for a CPU; use --waits, or "
			"boot one built with CONFIG_SCHED_INFO");
	if (!loader_has_member(&kernel->loader, "task_io_accounting", "read_bytes"))
		features_set(kernel, FEATURE_DISK_IO, FEATURE_UNSUPPORTED,
			     "this kernel does not count what tasks read and write; boot one built "
			     "with CONFIG_TASK_IO_ACCOUNTING");
}

static bool pin(struct tasks *tasks, struct kernel *kernel, int pid, struct error *error)
{
	*list_add(NULL, &tasks->pinned) = pid;
	if (known_find(&tasks->known, kernel, pid))
		return true;
	if (getpgid(pid) < 0)
		return fail(error, "there is no task with pid %d; ps lists those that exist", pid);
	return fail(error, "this kernel hides pid %d from BPF; leave it out of -p", pid);
}

/* Before any instrument opens, as those look at once which of the tasks are followed. */
static bool find_tasks(void *self, struct collection *collection, struct error *error)
{
	const struct task_filter *filter = &collection->setup.filter;
	int command = collection->setup.command_pid;
	struct tasks *tasks = self;

	tasks->preference =
		(struct preference){ .uid = filter->uid, .within_cgroup = filter->cgroup };
	tasks->collection = collection;
	tasks->known = KNOWN_TASKS;
	tasks->selected = NO_SUBJECT;
	task_names_init(&tasks->names, filter->cgroup);
	list_each(pid, &filter->pids)
		if (!pin(tasks, &collection->kernel, *pid, error))
			return false;
	if (filter->children) {
		list_each(pid, &filter->pids)
			known_tag(&collection->kernel, *pid);
		known_tag_descendants(&collection->kernel);
	}
	return !command || known_tag(&collection->kernel, command) ||
	       fail(error, "the command ended before it could be followed");
}

static void read_bank(void *self, struct reading *reading)
{
	struct tasks *tasks = self;
	struct collection *collection = tasks->collection;
	struct frame *frame = reading->frame;

	harvest_tasks(tasks, reading);
	if (reading->discarded)
		return;
	memory_fill(&tasks->resident, frame);
	if (collection->setup.filter.children) {
		frame->children_of = collection->setup.filter.pids;
		list_detach(reading->arena, &frame->children_of);
	}
	if (collection->watched.group.kind) {
		members_age(&collection->members);
		members_add(&collection->members, &collection->watched.group,
			    &collection->setup.filter, frame);
	}
}

/* Finding a task walks them all, so it is left out for one that we know. */
static void select_subject(struct tasks *tasks, struct kernel *kernel, struct subject subject)
{
	int id = subject.tid == NONE ? subject.pid : subject.tid;

	tasks->selected = subject;
	if (id != NONE && !known_has(&tasks->known, id))
		known_find(&tasks->known, kernel, id);
}

/* They are found as a frame is read, so one that is long enough to be a picture ends now. */
static void list_sleepers(struct collection *collection, int sleepers)
{
	bool more = sleepers > collection->plan.settings.sleepers;

	collection->plan.settings.sleepers = sleepers;
	if (more && clock_now() > collection->frame_start + SHORTEST_PICTURE_NS)
		collection_end_frame(collection);
}

static bool take_request(void *self, struct collection *collection, const struct request *request,
			 struct message *reply, struct error *error)
{
	struct tasks *tasks = self;

	if (request->op == OP_WATCH) {
		if (!subject_equal(collection->watched, request->subject))
			members_free(&collection->members);
		collection->watched = request->subject;
		select_subject(tasks, &collection->kernel, request->subject);
	} else if (request->op == OP_PREFER) {
		collection->preference = tasks->preference = request->preference;
	} else if (request->op == OP_SLEEPERS) {
		list_sleepers(collection, request->settings.sleepers);
	} else if (request->op == OP_RENICE) { /* which a sleeper's row would not show */
		known_find(&tasks->known, &collection->kernel,
			   request->target.whole_process ? request->target.pid
							 : request->target.tid);
	} else {
		collection->plan.settings.cmdlines = request->settings.cmdlines;
	}
	return true;
}

static void close_tasks(void *self)
{
	struct tasks *tasks = self;

	task_names_free(&tasks->names);
	map_clear(&tasks->known);
	map_clear(&tasks->process_times);
	map_clear(&tasks->resident);
	if (tasks->collection)
		members_free(&tasks->collection->members);
	free(tasks->pinned.v);
}

const struct instrument tasks_instrument = {
	.size = sizeof(struct tasks),
	.requests = OP_BIT(OP_WATCH) | OP_BIT(OP_PREFER) | OP_BIT(OP_CMDLINES) |
		    OP_BIT(OP_SLEEPERS) | OP_BIT(OP_RENICE),
	.load = find_tasks,
	.check = check,
	.read = read_bank,
	.request = take_request,
	.close = close_tasks,
};
