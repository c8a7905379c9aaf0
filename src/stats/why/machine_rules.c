/* The rules on what the machine itself does to its tasks, and on accounts that cannot be trusted.
 */
#include "stats/findings/rings.h"
#include "stats/findings/samples.h"
#include "stats/why/hot_spot.h"
#include "stats/why/rules.h"

#define STORM_IPIS 1000 /* a second, from one process */
#define FEWEST_DROPS 10

/* Of a CPU's time, the part for which the tasks that are asked about had it; and who had most. */
static struct tally_row tasks_on(const struct query *query, int cpu)
{
	const struct frame *frame = query->frame;
	tally tasks = { 0 };

	list_each(task, &frame->tasks)
		if ((cpu == NONE || task->last_cpu == cpu) && query_concerns_task(query, task))
			tally_add(&tasks, query_process_of(query, task).party,
				  task_seconds(task, frame->seconds), task, query->arena);

	double share = fmin(1, tally_rank(&tasks) / frame->seconds);
	struct tally_row first = tally_first(&tasks);

	first.amount = share;
	first.party.cpu = cpu;
	return first;
}

/* A wake-up's IPI is the scheduler's way of getting work done, and no disturbance. */
static bool disturbs(const struct sender *sender)
{
	return sender->context == CONTEXT_TASK && sender->reason == REASON_CALL &&
	       sender->function && strcmp(sender->function, "sched_ttwu_pending") != 0;
}

static double handler_seconds(const struct frame *frame, const struct sender *sender)
{
	const struct cpu *target = frame_cpu(frame, sender->to);

	if (!target)
		return 0;
	return fmax(0, real(target->ipi.handler_ns) / 1e9 *
			       fmin(1, real(sender->count) / real(target->ipi.all.entry)));
}

/*
 * It takes the handlers' time, and the sender's in the kernel, where that waits for them. Its row
 * is the heaviest `struct sender`.
 */
static void find_ipi_storm(const struct query *query, finding_list *findings)
{
	const struct frame *frame = query->frame;
	double handlers = 0, sending = 0;
	tally senders = { 0 };

	list_each(sender, &frame->ipi.senders)
		if (disturbs(sender) && !query_process(query, sender->pid, sender->comm).is_own)
			tally_add(&senders, query_party(query, sender->pid, sender->comm),
				  real(sender->count), sender, query->arena);
	tally_rank(&senders);

	struct tally_row first = tally_first(&senders);
	const struct sender *heaviest = first.row;

	if (!heaviest || first.amount < STORM_IPIS * fmax(1, frame->seconds))
		return;
	list_each(sender, &frame->ipi.senders)
		if (disturbs(sender) && sender->pid == first.party.pid)
			handlers += handler_seconds(frame, sender);
	list_each(task, &frame->tasks)
		if (task->pid == first.party.pid && query_concerns_task(query, task))
			sending += fmax(0, task->pct.pct[CLASS_KERNEL]) / 100 * frame->seconds;

	struct tally_row victim = tasks_on(query, heaviest->to);
	struct finding_party thread = first.party;
	double lost = handlers * (query->of_machine ? 1 : victim.amount);

	thread.tid = heaviest->tid;
	if (lost + sending >= NOTABLE_LOSS * frame->seconds)
		finding_add(query, findings,
			    (struct finding){ FINDING_INTERRUPTS, .victim = victim.party,
					      .culprit = first.party, .seconds = lost + sending,
					      .view = VIEW_IPI },
			    (struct grounds){ FORM_IPIS, heaviest->function, heaviest,
					      .suffered = handlers, .count = first.amount,
					      .spot = hot_spot_of(query, &thread, STACKS_OF_CPU) });
}

/* Of the handlers on that CPU, but for ours; NULL without noise. */
static const struct noise_row *heaviest_handler(const struct frame *frame, int cpu)
{
	const struct noise_row *heaviest = NULL;

	list_each(row, &frame->noise.rows)
		if (row->cpu == cpu && row->cause.kind <= NOISE_NMI && !row->cause.own &&
		    (!heaviest || row->ns > heaviest->ns))
			heaviest = row;
	return heaviest;
}

/* Our own samples are interrupts too, and IPIs have the rule above. The row is a `struct
 * noise_row`. */
void find_interrupts(const struct query *query, finding_list *findings)
{
	const struct frame *frame = query->frame;
	double ours = fmax(0, frame->cost.sampling_pct) + fmax(0, frame->cost.hooks_pct);
	tally cpus = { 0 };

	find_ipi_storm(query, findings);
	list_each(cpu, &frame->cpus) {
		double seconds = (cpu->pct.irq - ours) / 100 * frame->seconds -
				 fmax(0, real(cpu->ipi.handler_ns)) / 1e9;

		if (!cpu->pct.known || !(seconds >= NOTABLE_LOSS * frame->seconds))
			continue;

		struct tally_row victim = tasks_on(query, cpu->cpu);

		tally_add_under(&cpus, (uint64_t)cpu->cpu, victim.party,
				seconds * (query->of_machine ? 1 : victim.amount), cpu,
				query->arena);
	}

	double seconds = tally_rank(&cpus);
	struct tally_row worst = tally_first(&cpus);
	const struct noise_row *handler = heaviest_handler(frame, worst.party.cpu);
	struct finding_party culprit = NO_PARTY;

	culprit.name = handler ? handler->cause.name : NULL;
	if (seconds >= NOTABLE_LOSS * frame->seconds)
		finding_add(query, findings,
			    (struct finding){ FINDING_INTERRUPTS, .victim = worst.party,
					      .culprit = culprit, .seconds = seconds,
					      .view = VIEW_NOISE },
			    (struct grounds){ .thing = culprit.name,
					      .row = handler,
					      .suffered = worst.amount,
					      .count = (double)cpus.n - 1 });
}

/* Its `culprit_pct` is of the time that the CPUs were wanted for. */
void find_steal(const struct query *query, finding_list *findings)
{
	const struct frame *frame = query->frame;
	struct cpu all = frame_all_cpus(frame);
	struct vmstat vmstat = proc_stat_vmstat(&all.proc_stat);
	struct tally_row victim = tasks_on(query, NONE);
	double share = vmstat.st / (vmstat.us + vmstat.sy + vmstat.st);
	/* The count is in hundredths of a second, and so may be off by one on each CPU. */
	double margin = (double)frame->cpus.n / 100;
	double seconds = real(all.proc_stat.column[STAT_STEAL]) / 100;

	if (!query->of_machine)
		seconds = fmin(seconds, share * query_run_time(query, &victim.party));
	if (all.proc_stat.known && share >= NOTABLE_LOSS &&
	    seconds - margin >= NOTABLE_LOSS * frame->seconds)
		finding_add(query, findings,
			    (struct finding){ FINDING_STEAL, .victim = victim.party,
					      .culprit = NO_PARTY, .seconds = seconds,
					      .view = VIEW_COMPARE },
			    (struct grounds){ .suffered = seconds, .culprit_pct = 100 * share });
}

/* Its row is the `struct ring`. */
void find_drops(const struct query *query, finding_list *findings)
{
	finding_list found = { 0 };

	rings_find((struct finding_scope){ query->frame, .arena = query->arena }, &found);
	list_each(finding, &found) {
		const struct ring *ring = finding->evidence;
		struct finding_party reader = query_party(query, ring->pid, ring->comm);

		if (query->is_link || ring_events_lost(ring) < FEWEST_DROPS ||
		    !(query->of_machine || query_concerns(query, ring->pid, NONE, ring->comm)))
			continue;
		finding->victim = finding->culprit = reader;
		finding_add(query, findings, *finding,
			    (struct grounds){ .thing = ring->name,
					      .row = ring,
					      .count = ring_events_lost(ring) });
	}
}

/* A verdict is given only beyond its margin. Its row is the `struct cpu`. */
void find_disagreement(const struct query *query, finding_list *findings)
{
	const struct coverage *coverage = query->coverage;
	struct cpu *cpu = arena_copy(query->arena, &coverage->disagreeing, sizeof(*cpu));
	struct finding_party victim = NO_PARTY, suspect = NO_PARTY;

	if (query->is_link || coverage->disagreed < query->frame->seconds / 3 ||
	    !(samples_in_doubt(cpu) >= 100 * NOTABLE_LOSS))
		return;
	list_each(task, &query->frame->tasks)
		if (task->tid != NONE && task->tid == cpu->suspect_tid)
			suspect = query_process_of(query, task).party;
	if (!query->of_machine && !query_concerns(query, suspect.pid, NONE, suspect.name))
		return;
	cpu->why = arena_strdup(query->arena, coverage->why);
	victim.cpu = cpu->cpu;
	finding_add(query, findings,
		    (struct finding){ FINDING_DISAGREE, .victim = victim, .culprit = suspect,
				      .seconds = fmax(0, samples_in_doubt(cpu)) / 100 *
						 coverage->disagreed,
				      .view = VIEW_COMPARE },
		    (struct grounds){ .row = cpu });
}
