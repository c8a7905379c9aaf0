/* The rules on who has the CPUs: a task's own code, its rivals, a quota, and a storm of forks. */
#include "stats/why/hot_spot.h"
#include "stats/why/rules.h"
#include "stats/why/victims.h"

/* Of the time, that a program must run to be bound by its code; and one that is asked about. */
#define BOUND_SHARE 0.8
#define BOUND_SHARE_IF_ASKED 0.5
/* Any busy machine has some waiting for a CPU, and a runtime's threads yield to each other. */
#define CONTENTION_SHARES ((struct least_shares){ 0.25, 0.5 })
#define CONTESTANTS_MAX 64 /* programs in one finding */
/* A second. At the lower rate, they are a storm if most of their time goes on being started. */
#define STORM_FORKS 200
#define FEWEST_FORKS 10
#define STORM_CPUS 0.25

static double kernel_pct(const struct query *query, const struct finding_party *party)
{
	struct shares sum = { 0 };

	list_each(task, &query->frame->tasks) {
		struct finding_party own = query_process_of(query, task).party;

		if (party->namesakes ? parties_share_name(&own, party)
				     : parties_are_one(&own, party))
			shares_add(&sum, &task->pct, 1);
	}
	return 100 * shares_split(&sum).pct[SPLIT_KERNEL] / shares_busy(&sum);
}

static void add_cpu(const struct query *query, finding_list *findings,
		    const struct tally_row *program)
{
	struct finding_party party = program->party;

	party.tid = query->scope.subject.tid;
	finding_add(query, findings,
		    (struct finding){ FINDING_CPU, .victim = party, .culprit = party,
				      .seconds = program->amount, .view = VIEW_STACKS },
		    (struct grounds){ .suffered = program->amount,
				      .kernel_pct = kernel_pct(query, &party),
				      .spot = hot_spot_of(query, &party, STACKS_OF_CPU) });
}

void find_cpu(const struct query *query, finding_list *findings)
{
	const struct frame *frame = query->frame;
	tally programs = { 0 };

	list_each(task, &frame->tasks)
		if (query_concerns_task(query, task))
			tally_add(&programs, query_process_of(query, task).party,
				  task_seconds(task, frame->seconds), task, query->arena);

	double all = tally_rank(&programs);

	programs.n = MIN(programs.n, FINDINGS_OF_A_KIND);
	list_each(program, &programs) {
		/* A script's time may be spread over many programs, and then the first is named. */
		bool leads = !query->of_machine && program == programs.v &&
			     (query->is_link || all >= BOUND_SHARE_IF_ASKED * frame->seconds);

		if (leads || program->amount >= BOUND_SHARE * frame->seconds)
			add_cpu(query, findings, program);
	}
}

/* The scheduler's own count has no rivals, and takes throttling for waiting. */
static void find_run_delay(const struct query *query, finding_list *findings)
{
	tally delays = { 0 };

	list_each(task, &query->frame->tasks)
		if (query_concerns_task(query, task) &&
		    !pressure_throttles(&query->frame->pressure, task->cgroup))
			tally_add(&delays, query_process_of(query, task).party,
				  real(task->runnable_ns) / 1e9, task, query->arena);

	struct victims victims =
		victims_choose(query, &delays, &NO_PARTY, query->frame->seconds, CONTENTION_SHARES);

	if (victims.is_notable)
		finding_add(query, findings,
			    (struct finding){ FINDING_CONTENTION, .victim = victims.named.party,
					      .culprit = NO_PARTY, .seconds = victims.seconds,
					      .view = VIEW_WAITS },
			    (struct grounds){ FORM_SIGN, .suffered = victims.named.amount,
					      .idle_cpus = query_idle_cpus(query) });
}

/* NO_PARTY unless another's task, and not ours, had the CPU. */
static struct finding_party rival_in(const struct query *query, const struct wait *wait)
{
	if (wait->state != STATE_RUNNABLE || wait->by.kind != CULPRIT_TASK)
		return NO_PARTY;

	struct process_facts rival = query_process(query, wait->by.pid, wait->by.name);

	return rival.is_own ? NO_PARTY : rival.party;
}

static bool has_name(const tally *rows, const struct finding_party *party)
{
	list_each(row, rows)
		if (parties_share_name(&row->party, party))
			return true;
	return false;
}

/* Who has kept those waits longest. Rivals keep each other about as long, and then it is the
 * busier. */
static struct tally_row main_rival(const struct query *query, const tally *waits)
{
	tally rivals = { 0 };

	list_each(wait, waits)
		tally_add(&rivals, rival_in(query, wait->row), wait->amount, wait->row,
			  query->arena);
	tally_rank(&rivals);

	struct tally_row main = tally_first(&rivals);

	rivals.n = MIN(rivals.n, FINDINGS_OF_A_KIND);
	list_each(rival, &rivals)
		if (rival->amount >= rivals.v->amount / 2 &&
		    query_run_time(query, &rival->party) > query_run_time(query, &main.party))
			main = *rival;
	return main;
}

static bool is_behind(const struct query *query, const struct tally_row *wait,
		      const struct finding_party *rival)
{
	struct finding_party by = rival_in(query, wait->row);

	return parties_share_name(&by, rival);
}

/*
 * Takes all waits of the programs that were behind the main rival, and its own, since rivals wait
 * for each other and that is said once.
 */
static void take_contest(const struct query *query, finding_list *findings, tally *all)
{
	struct finding_party rival = main_rival(query, all).party;
	tally behind = { 0 }, waits = { 0 };
	double lost = 0;

	list_each(wait, all)
		if (is_behind(query, wait, &rival))
			*list_add(query->arena, &behind) = *wait;
	tally_rank(&behind);
	behind.n = MIN(behind.n, CONTESTANTS_MAX);
	list_each(wait, all)
		if (has_name(&behind, &wait->party))
			*list_add(query->arena, &waits) = *wait;
	list_keep(wait, all,
		  !has_name(&behind, &wait->party) && !parties_share_name(&wait->party, &rival));

	struct victims victims =
		victims_choose(query, &waits, &rival, query->coverage->waits, CONTENTION_SHARES);

	list_each(program, &behind)
		lost += parties_share_name(&program->party, &victims.named.party) ? program->amount
										  : 0;
	if (victims.is_notable)
		finding_add(query, findings,
			    (struct finding){ FINDING_CONTENTION, .victim = victims.named.party,
					      .culprit = rival, .seconds = victims.seconds,
					      .view = VIEW_WAITS },
			    (struct grounds){ .wait = victims.named.row,
					      .suffered = victims.named.amount,
					      .culprit_pct =
						      fmin(100, 100 * lost / victims.named.amount),
					      .idle_cpus = query_idle_cpus(query),
					      .spot = hot_spot_of(query, &rival, STACKS_OF_CPU) });
}

void find_contention(const struct query *query, finding_list *findings)
{
	tally waits = { 0 };

	if (!query->frame->waits.known)
		find_run_delay(query, findings);
	list_each(wait, &query->frame->waits.rows)
		if (rival_in(query, wait).name)
			victims_add_wait(query, &waits, wait);
	for (int turn = 0; turn < FINDINGS_OF_A_KIND && waits.n; turn++)
		take_contest(query, findings, &waits);
}

static const struct throttle *throttle_of(const struct frame *frame, const char *cgroup)
{
	list_each(throttle, &frame->pressure.throttles)
		if (cgroup && !strcmp(throttle->cgroup, cgroup))
			return throttle;
	return NULL;
}

/* Its row is the `struct throttle`, or NULL. */
static void add_quota(const struct query *query, finding_list *findings, const char *cgroup,
		      const tally *waits, bool of_waits)
{
	double covered = of_waits ? query->coverage->waits : query->frame->seconds;
	struct victims victims = victims_choose(query, waits, &NO_PARTY, covered, USUAL_SHARES);
	struct finding_party culprit = victims.named.party;

	culprit.cgroup = cgroup;
	if (victims.is_notable)
		finding_add(
			query, findings,
			(struct finding){ FINDING_QUOTA, .victim = victims.named.party,
					  .culprit = culprit, .seconds = victims.seconds,
					  .view = VIEW_WAITS },
			(struct grounds){ .thing = cgroup,
					  .row = throttle_of(query->frame, cgroup),
					  .wait = of_waits ? victims.named.row : NULL,
					  .suffered = victims.named.amount,
					  .idle_cpus = query_idle_cpus(query),
					  .spot = hot_spot_of(query, &culprit, STACKS_OF_CPU) });
}

/* Without their waits, the cgroup's own count is shared out by the run time of its tasks. */
static void add_counted_quota(const struct query *query, finding_list *findings,
			      const struct throttle *throttle)
{
	const struct frame *frame = query->frame;
	tally waits = { 0 };
	double ran = 0;

	list_each(task, &frame->tasks) {
		if (!cgroup_is_within(task->cgroup, throttle->cgroup))
			continue;
		ran += fmax(0, task_seconds(task, frame->seconds));
		if (query_concerns_task(query, task))
			tally_add(&waits, query_process_of(query, task).party,
				  task_seconds(task, frame->seconds), task, query->arena);
	}
	list_each(wait, &waits)
		wait->amount *= real(throttle->ns) / 1e9 / ran;
	add_quota(query, findings, throttle->cgroup, &waits, false);
}

void find_quota(const struct query *query, finding_list *findings)
{
	const struct frame *frame = query->frame;
	tally cgroups = { 0 };

	list_each(wait, &frame->waits.rows)
		if (wait->state == STATE_THROTTLED && query_concerns_thread(query, &wait->thread))
			tally_add_under(&cgroups, text_hash(wait->cgroup), NO_PARTY,
					wait_seconds(wait), wait, query->arena);
	tally_rank(&cgroups);
	cgroups.n = MIN(cgroups.n, FINDINGS_OF_A_KIND);
	list_each(cgroup, &cgroups) {
		tally waits = { 0 };

		list_each(wait, &frame->waits.rows)
			if (wait->state == STATE_THROTTLED &&
			    text_hash(wait->cgroup) == cgroup->key)
				victims_add_wait(query, &waits, wait);
		add_quota(query, findings, ((const struct wait *)cgroup->row)->cgroup, &waits,
			  true);
	}
	/* A link of a chain may be outside the filter, and so have no waits. */
	for (size_t i = 0; i < MIN(frame->pressure.throttles.n, THROTTLES_MAX); i++)
		if (!cgroups.n && (!frame->waits.known || query->is_link))
			add_counted_quota(query, findings, &frame->pressure.throttles.v[i]);
}

/* The process that has started those of a folded row, or NONE. */
static int parent_of(const struct task *task)
{
	return task->kind != TASK_SHORT_LIVED || task->kthread ? NONE
	       : task->threads				       ? task->ppid
							       : task->ancestor;
}

/* Its thing is the name of most of the children, and its row one of theirs. */
static void add_forks(const struct query *query, finding_list *findings,
		      const struct tally_row *parent)
{
	const struct frame *frame = query->frame;
	struct shares all = { 0 };
	double seconds = 0;

	list_each(task, &frame->tasks) {
		if (parent_of(task) != parent->party.pid && task->pid != parent->party.pid)
			continue;
		shares_add(&all, &task->pct, 1);
		seconds += fmax(0, task_seconds(task, frame->seconds));
	}

	double rate = parent->amount / frame->seconds;
	double in_kernel = 100 * shares_split(&all).pct[SPLIT_KERNEL] / shares_busy(&all);
	const struct task *child = parent->row;

	if (seconds >= STORM_CPUS * frame->seconds &&
	    rate >= (in_kernel >= 50 ? FEWEST_FORKS : STORM_FORKS) &&
	    parent->amount >= FEWEST_FORKS)
		finding_add(query, findings,
			    (struct finding){ FINDING_FORKS, .victim = parent->party,
					      .culprit = parent->party, .seconds = seconds,
					      .view = VIEW_TASKS },
			    (struct grounds){ .thing = child->comm,
					      .row = child,
					      .suffered = seconds,
					      .count = parent->amount,
					      .kernel_pct = in_kernel });
}

void find_forks(const struct query *query, finding_list *findings)
{
	tally parents = { 0 };

	list_each(task, &query->frame->tasks) {
		int pid = parent_of(task);

		if (pid != NONE && (query_concerns_task(query, task) ||
				    (!query->of_machine && query_concerns(query, pid, NONE, ""))))
			tally_add_under(&parents, (uint64_t)pid, query_party(query, pid, NULL),
					real(task->exited), task, query->arena);
	}
	tally_rank(&parents);
	parents.n = MIN(parents.n, FINDINGS_OF_A_KIND);
	list_each(parent, &parents)
		add_forks(query, findings, parent);
}
