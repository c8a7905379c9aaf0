#include "stats/why/evidence.h"

#include "stats/verdict.h"

#define TASKS_KEPT 4096

void coverage_add(struct coverage *coverage, const struct frame *frame)
{
	const struct cpu *worst = verdict_worst(frame);

	coverage->waits += frame->waits.known * frame->seconds;
	coverage->disks += frame->disk_io.known * frame->seconds;
	coverage->network += frame->network.known * frame->seconds;
	coverage->memory += frame->memory_use.known * frame->seconds;
	if (!worst || worst->verdict != VERDICT_DISAGREE)
		return;
	coverage->disagreed += frame->seconds;
	coverage->disagreeing = *worst;
	coverage->disagreeing.why = NULL;
	text_copy(coverage->why, sizeof(coverage->why), worst->why ? worst->why : "");
}

void evidence_add(struct evidence *evidence, const struct frame *frame,
		  const struct task_filter *filter)
{
	coverage_add(&evidence->coverage, frame);
	frame_merge(&evidence->sum, frame);
	frame_sum_thin(
		&evidence->sum,
		&(struct thinning){ .latest = frame, .tasks_max = TASKS_KEPT, .wanted = filter });
}

struct frame evidence_frame(const struct evidence *evidence, struct arena *arena)
{
	return frame_sum_result(&evidence->sum, &evidence->sum.frame, arena);
}

void evidence_clear(struct evidence *evidence)
{
	frame_sum_clear(&evidence->sum);
	evidence->coverage = (struct coverage){ 0 };
}
