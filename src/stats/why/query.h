/* What every rule of a diagnosis is given: the frame, its processes, and whom it is about. */
#pragma once

#include "model/groups.h"
#include "stats/findings/finding.h"
#include "stats/why/evidence.h"
#include "stats/why/tally.h"

/* Whom the user asks about. With none of these it is the COMMAND, or else the machine. */
struct why_scope {
	struct subject subject;		  /* which overrides the filter */
	const struct task_filter *filter; /* may be NULL */
	const struct members *members;	  /* of the subject, if that is a group */
};

/* A process, or all short-lived ones of one name. */
struct process_facts {
	struct finding_party party;
	double ran, runnable;		    /* seconds, summed over its threads */
	const struct memory_stall *reclaim; /* NULL unless it has been short of memory */
	double read_bytes, write_bytes;	    /* of storage */
	double age; /* in seconds, at the end of the frame; 0 if that is not known */
	bool is_kthread, is_own, has_ended;
	bool passes; /* the filters of the run and of the scope */
};

struct query {
	const struct frame *frame;
	const struct coverage *coverage;
	struct why_scope scope;
	bool of_machine;
	bool is_link; /* of a chain, so it wants the subject's findings however light they are */
	struct map processes;	   /* by pid, and short-lived ones by the hash of their name */
	struct stacks *cpu_stacks; /* as they are shown, once a rule has asked for them */
	struct arena *arena;
};

struct query query_open(const struct frame *frame, const struct coverage *coverage,
			struct why_scope scope, struct arena *arena);
void query_close(struct query *query);

/* Of the process with that id, or else of that name. Without a task's row it has only those. */
struct process_facts query_process(const struct query *query, int pid, const char *comm);
struct process_facts query_process_of(const struct query *query, const struct task *task);
/* Whether its time counts. `tid` is NONE for a row of the whole process. */
bool query_concerns(const struct query *query, int pid, int tid, const char *comm);
double query_run_time(const struct query *query, const struct finding_party *party);

/* Whether a loss in so many `covered` seconds is worth a finding. docs/method.md has the rule. */
bool query_is_notable(const struct query *query, const struct tally_row *victim, double covered,
		      double least_share, bool by_another);

static inline double query_idle_cpus(const struct query *query)
{
	return coverage_idle_cpus(query->coverage, query->frame);
}

static inline bool query_concerns_thread(const struct query *query, const struct thread *thread)
{
	return query_concerns(query, thread->pid, thread->tid, thread->comm);
}

static inline bool query_concerns_task(const struct query *query, const struct task *task)
{
	return !query_process_of(query, task).is_own &&
	       query_concerns(query, task_pid(task), task->tid, task->process);
}

static inline struct finding_party query_party(const struct query *query, int pid, const char *comm)
{
	return query_process(query, pid, comm).party;
}

static inline bool query_concerns_process(const struct query *query, const struct process *process)
{
	return query_concerns(query, process->pid, NONE, process->comm);
}

static inline struct finding_party query_party_of(const struct query *query,
						  const struct process *process)
{
	return query_party(query, process->pid, process->comm);
}

static inline bool parties_share_name(const struct finding_party *a, const struct finding_party *b)
{
	return a->name && b->name && !strcmp(a->name, b->name);
}

static inline bool parties_are_one(const struct finding_party *a, const struct finding_party *b)
{
	return a->pid == b->pid && (a->pid != NONE || parties_share_name(a, b));
}
