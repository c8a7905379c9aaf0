#include "stats/why/evidence.h"

#include "stats/verdict.h"
#include "stats/why/hot_spot.h"

#define TASKS_KEPT 4096

const struct kept_climb *coverage_climb_of(const struct coverage *coverage, int pid)
{
	for (const struct kept_climb *kept = coverage->climbs;
	     kept < coverage->climbs + CLIMBS_KEPT; kept++)
		if (kept->grower.change_bytes && kept->grower.process.pid == pid)
			return kept;
	return NULL;
}

/* In its process's place, or else in that of the smallest climb, if it is larger. */
static void keep_climb(struct coverage *coverage, const struct grower *grower)
{
	const struct kept_climb *own = coverage_climb_of(coverage, grower->process.pid);
	struct kept_climb *climbs = coverage->climbs, *place = climbs + (own ? own - climbs : 0);

	for (int i = 0; i < CLIMBS_KEPT && !own; i++)
		if (climbs[i].grower.change_bytes < place->grower.change_bytes)
			place = &climbs[i];
	if (!own && place->grower.change_bytes >= grower->change_bytes)
		return;
	*place = (struct kept_climb){ *grower };
	place->grower.history = (count_list){ 0 };
}

static bool climbs_in(const struct frame *frame, int pid)
{
	list_each(grower, &frame->memory_use.growers)
		if (grower->process.pid == pid)
			return grower->trend == TREND_CLIMBS;
	return false;
}

/* The sum still has the stacks of its memory, which the next frame will replace. */
static void end_climb(struct evidence *evidence, int place)
{
	struct kept_climb *kept = &evidence->coverage.climbs[place];
	struct arena scratch = { 0 }, *arena = &evidence->spots[place];
	struct frame frame = evidence_frame(evidence, &scratch);

	arena_free(arena);
	kept->is_over = true;
	kept->spot = hot_spot_in(&frame, kept->grower.process.pid, STACKS_OF_MEMORY, &scratch);
	kept->spot.function = arena_strdup(arena, kept->spot.function);
	kept->spot.line = arena_strdup(arena, kept->spot.line);
	arena_free(&scratch);
}

static double idle_cpus(const struct frame *frame)
{
	double idle = 0;

	list_each(cpu, &frame->cpus)
		if (cpu->online && cpu->pct.known)
			idle += cpu->pct.pct[CLASS_IDLE] / 100;
	return idle;
}

double coverage_idle_cpus(const struct coverage *coverage, const struct frame *frame)
{
	return coverage->delay > 0 ? coverage->delay_by_idle / coverage->delay : idle_cpus(frame);
}

void coverage_add(struct coverage *coverage, const struct frame *frame)
{
	const struct cpu *worst = verdict_worst(frame);
	double delay = fmax(0, real(frame_all_cpus(frame).runnable_ns)) / 1e9;

	coverage->delay += delay;
	coverage->delay_by_idle += delay * idle_cpus(frame);
	coverage->waits += frame->waits.known * frame->seconds;
	coverage->disks += frame->disk_io.known * frame->seconds;
	coverage->network += frame->network.known * frame->seconds;
	coverage->memory += frame->memory_use.known * frame->seconds;
	list_each(grower, &frame->memory_use.growers)
		if (grower->trend == TREND_CLIMBS && grower->change_bytes >= NOTABLE_CLIMB)
			keep_climb(coverage, grower);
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
	for (int i = 0; i < CLIMBS_KEPT; i++) {
		const struct kept_climb *kept = &evidence->coverage.climbs[i];

		if (kept->grower.change_bytes && !kept->is_over &&
		    !climbs_in(frame, kept->grower.process.pid))
			end_climb(evidence, i);
	}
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
	for (int i = 0; i < CLIMBS_KEPT; i++)
		arena_free(&evidence->spots[i]);
	*evidence = (struct evidence){ 0 };
}
