#include "stats/findings/samples.h"

#include "stats/shares.h"
#include "stats/verdict.h"

double samples_in_doubt(const struct cpu *cpu)
{
	struct vmstat vmstat = proc_stat_vmstat(&cpu->proc_stat);
	struct split sampled = shares_split(&cpu->pct);

	if (cpu->verdict == VERDICT_DISAGREE)
		return (fabs(sampled.pct[SPLIT_USER] - vmstat.us) +
			fabs(sampled.pct[SPLIT_KERNEL] - vmstat.sy) +
			fabs(sampled.pct[SPLIT_IDLE] - vmstat.id - vmstat.wa)) /
		       2;
	return cpu->cause == CAUSE_HARD_IRQ ? cpu->pct.irq : fmax(cpu->pct.unseen, vmstat.st);
}

void samples_find(struct finding_scope scope, finding_list *findings)
{
	const struct cpu *cpu = verdict_worst(scope.frame);

	if (!cpu)
		return;
	*list_add(scope.arena, findings) = (struct finding){
		.kind = cpu->cause == CAUSE_STEAL      ? FINDING_STEAL
			: cpu->cause == CAUSE_HARD_IRQ ? FINDING_INTERRUPTS
						       : FINDING_DISAGREE,
		.severity = cpu->verdict == VERDICT_DISAGREE ? SEVERITY_WARNING : SEVERITY_NOTICE,
		.victim = { NONE, NONE, cpu->cpu },
		.culprit = { NONE, cpu->suspect_tid, NONE },
		.seconds = fmax(0, samples_in_doubt(cpu) / 100 * scope.frame->seconds),
		.view = VIEW_COMPARE,
		.evidence = cpu,
	};
}
