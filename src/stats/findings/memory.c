#include "stats/findings/memory.h"

#include "model/resources/scope.h"

static struct finding_party party_of(const struct process *process)
{
	return (struct finding_party){ process->pid, NONE, NONE, process->comm };
}

void memory_find(struct finding_scope scope, finding_list *findings)
{
	if (!scope.frame->memory_use.known)
		return;

	struct frame frame = *scope.frame;

	scope_narrow(&(struct process_scope){ NO_SUBJECT, scope.filter }, &frame, scope.arena);

	const struct memory_use *use = &frame.memory_use;
	const struct oom_kill *kill = use->kills.n ? &use->kills.v[use->kills.n - 1] : NULL;
	const struct memory_stall *stall = use->stalls.n ? use->stalls.v : NULL;

	if (kill)
		*list_add(scope.arena, findings) =
			(struct finding){ .kind = FINDING_KILL,
					  .severity = SEVERITY_WARNING,
					  .victim = party_of(&kill->process),
					  .culprit = party_of(&kill->by),
					  .seconds = frame.seconds,
					  .view = VIEW_MEMORY,
					  .evidence = kill };
	if (!stall)
		return;

	double seconds = real(stall_total_ns(stall)) / 1e9;

	*list_add(scope.arena, findings) = (struct finding){
		.kind = FINDING_RECLAIM,
		.severity =
			seconds > NOTABLE_LOSS * frame.seconds ? SEVERITY_NOTICE : SEVERITY_DETAIL,
		.victim = party_of(&stall->process),
		.culprit = { NONE, NONE, NONE, stall->cgroup },
		.seconds = seconds,
		.view = VIEW_MEMORY,
		.evidence = stall,
	};
}
