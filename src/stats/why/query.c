#include "stats/why/query.h"

#define LEAST_SECONDS 0.05
/* Of the time, for a task that loses twice what it runs: its requests take three times as long. */
#define LEAST_SHARE_OF_LIGHT_TASK 0.02

/* A hash with its top bit set is no pid. */
static uint64_t key_of(int pid, const char *comm)
{
	return pid == NONE ? text_hash(comm) | UINT64_C(1) << 63 : (uint64_t)pid;
}

/* Whom the kernel follows: a COMMAND's tasks, or under --children perhaps ourselves as well. */
struct followed {
	bool any, ourselves;
};

/* Our children read symbols for us, but for a COMMAND. */
static bool is_own(const struct frame *frame, const struct task *task, struct followed followed)
{
	int own = frame->cost.pid;
	bool is_child =
		task->ppid == own || (task->kind == TASK_SHORT_LIVED && task->ancestor == own);

	return own > 0 &&
	       (task_pid(task) == own || (is_child && (!task->command || followed.ourselves)));
}

static bool has_filter(const struct why_scope *scope)
{
	return scope->filter && filter_is_set(scope->filter);
}

static void add_task(struct query *query, const struct task *task, struct followed followed)
{
	const struct frame *frame = query->frame;
	struct process_facts *process =
		map_get(&query->processes, &(uint64_t){ key_of(task_pid(task), task->process) });

	/* After an exec, the last row has the name that it goes by. */
	process->party = (struct finding_party){ task_pid(task), NONE, NONE,
						 task->process[0] ? task->process : task->comm,
						 task->cgroup };
	process->ran += fmax(0, task_seconds(task, frame->seconds));
	process->runnable += fmax(0, real(task->runnable_ns)) / 1e9;
	process->read_bytes += fmax(0, real(task->read_bytes));
	process->write_bytes += fmax(0, real(task->write_bytes));
	if (task->start_ns != NO_TIME)
		process->age =
			fmax(process->age, ((double)frame->end_ns - (double)task->start_ns) / 1e9);
	if (task->tid == task->pid)
		process->has_ended = task_has_ended(task);
	process->is_kthread = task->kthread;
	process->is_own = is_own(frame, task, followed);
	process->passes |= has_filter(&query->scope)
				   ? filter_keeps(query->scope.filter, task)
				   : task->command || !(followed.any || frame->waits.narrowed);
}

/* NULL if it has no row. A short-lived process is only in that of all which have its name. */
static struct process_facts *facts_of(const struct query *query, int pid, const char *comm)
{
	struct process_facts *own = map_find(&query->processes, &(uint64_t){ key_of(pid, comm) });

	return own ? own : map_find(&query->processes, &(uint64_t){ key_of(NONE, comm) });
}

/* Only the waits tell of a process that has slept all the while, and whom a recording's filter
 * kept. */
static void add_followed(struct query *query, const struct thread *thread)
{
	const struct task_filter *filter = query->scope.filter;
	struct process_facts *own = facts_of(query, thread->pid, thread->comm);

	if (own) {
		own->passes |= !has_filter(&query->scope);
		return;
	}
	own = map_get(&query->processes, &(uint64_t){ key_of(thread->pid, thread->comm) });
	*own = (struct process_facts){ { thread->pid, NONE, NONE, thread->comm },
				       .passes = !filter || !filter->pids.n || filter->children };
}

static void add_stall(struct query *query, const struct memory_stall *stall)
{
	struct process_facts *process = facts_of(query, stall->process.pid, stall->process.comm);

	if (process)
		process->reclaim = stall;
}

struct query query_open(const struct frame *frame, const struct coverage *coverage,
			struct why_scope scope, struct arena *arena)
{
	struct query query = { frame,
			       coverage,
			       scope,
			       .processes = MAP_OF(uint64_t, struct process_facts),
			       .cpu_stacks = arena_alloc(arena, sizeof(struct stacks)),
			       .arena = arena };
	struct followed followed = { false };

	list_each(task, &frame->tasks) {
		followed.any |= task->command;
		followed.ourselves |= task->command && task->pid == frame->cost.pid;
	}
	list_each(task, &frame->tasks)
		add_task(&query, task, followed);
	list_each(wall, &frame->waits.walls)
		if (frame->waits.narrowed)
			add_followed(&query, &wall->thread);
	list_each(stall, &frame->memory_use.stalls)
		if (stall_has_reclaimed(stall))
			add_stall(&query, stall);
	query.of_machine = !subject_is_tasks(scope.subject) && !has_filter(&scope) &&
			   !followed.any && !frame->waits.narrowed;
	return query;
}

void query_close(struct query *query)
{
	map_clear(&query->processes);
}

struct process_facts query_process(const struct query *query, int pid, const char *comm)
{
	const struct process_facts *known = facts_of(query, pid, comm);
	struct process_facts facts = known ? *known
					   : (struct process_facts){ { pid, NONE, NONE, comm },
								     .passes = query->of_machine };

	facts.party.pid = pid;
	return facts;
}

struct process_facts query_process_of(const struct query *query, const struct task *task)
{
	return query_process(query, task_pid(task), task->process);
}

bool query_concerns(const struct query *query, int pid, int tid, const char *comm)
{
	struct subject subject = query->scope.subject;

	if (subject.pid != NONE)
		return pid == subject.pid &&
		       (subject.tid == NONE || tid == NONE || tid == subject.tid);
	if (query->scope.members)
		return members_have(query->scope.members, pid, comm);

	struct process_facts process = query_process(query, pid, comm);

	/* The kernel's threads wait on behalf of others, whose own waits then show it. */
	return process.passes && !process.is_own && !(process.is_kthread && query->of_machine);
}

double query_run_time(const struct query *query, const struct finding_party *party)
{
	size_t cursor = 0;
	double ran = 0;

	if (!party->namesakes)
		return query_process(query, party->pid, party->name).ran;
	for (const struct process_facts *each; (each = map_next(&query->processes, &cursor));)
		ran += parties_share_name(&each->party, party) ? each->ran : 0;
	return ran;
}

bool query_is_notable(const struct query *query, const struct tally_row *victim, double covered,
		      double least_share, bool by_another)
{
	double lost = victim->amount;

	if (query->is_link || lost < LEAST_SECONDS)
		return query->is_link && lost > 0;

	double ran = query_run_time(query, &victim->party) * covered / query->frame->seconds;

	return lost >= least_share * fmax(covered, ran) ||
	       ((by_another || !query->of_machine) &&
		lost >= fmax(LEAST_SHARE_OF_LIGHT_TASK * covered, 2 * ran));
}
