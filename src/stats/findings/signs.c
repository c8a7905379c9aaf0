#include "stats/findings/signs.h"

#define NOTABLE_SIGN 0.25 /* of the frame. A single one says less than a diagnosis's ten */

static void take_worse(struct finding *worst, int kind, double seconds, struct finding_party victim,
		       const char *cgroup)
{
	if (!(seconds > worst->seconds))
		return;
	worst->kind = kind;
	worst->seconds = seconds;
	worst->victim = victim;
	worst->culprit.cgroup = cgroup;
}

void signs_find(struct finding_scope scope, finding_list *findings)
{
	const struct frame *frame = scope.frame;
	const struct pressure *pressure = &frame->pressure;
	struct finding worst = { FINDING_NOTHING,     SEVERITY_NOTICE,
				 .culprit = NO_PARTY, .seconds = NOTABLE_SIGN * frame->seconds,
				 .view = VIEW_WHY,    .evidence = frame };

	list_each(throttle, &pressure->throttles)
		take_worse(&worst, FINDING_QUOTA, real(throttle->ns) / 1e9, NO_PARTY,
			   throttle->cgroup);
	list_each(task, &frame->tasks)
		if (real(task->runnable_ns) / 1e9 > worst.seconds &&
		    task_pid(task) != frame->cost.pid &&
		    !pressure_throttles(pressure, task->cgroup) &&
		    (!scope.filter || filter_keeps(scope.filter, task)))
			take_worse(&worst, FINDING_CONTENTION, real(task->runnable_ns) / 1e9,
				   (struct finding_party){ task->pid, task->tid, NONE, task->comm },
				   NULL);
	take_worse(&worst, FINDING_DISK, real(pressure->of[PRESSURE_IO].some_ns) / 1e9, NO_PARTY,
		   NULL);
	take_worse(&worst, FINDING_RECLAIM, real(pressure->of[PRESSURE_MEMORY].some_ns) / 1e9,
		   NO_PARTY, NULL);
	list_each(cpu, &frame->cpus)
		if (cpu->proc_stat.known)
			take_worse(&worst, FINDING_STEAL,
				   real(cpu->proc_stat.column[STAT_STEAL]) / 100,
				   (struct finding_party){ NONE, NONE, cpu->cpu }, NULL);
	if (worst.kind != FINDING_NOTHING)
		*list_add(scope.arena, findings) = worst;
}
