#include "stats/why/diagnose.h"

#include "stats/why/rules.h"

#define LINKS_MAX 3
/* Of the time for which a task holds up others, the part that one cause must explain. */
#define EXPLAINED_SHARE 0.5
#define RIVALS_FACTOR 3

static why_rule *const rules[] = {
	find_cpu,    find_contention, find_quota,	 find_deadlock, find_locks,
	find_hung,   find_waker,      find_server,	 find_disk,	find_network,
	find_growth, find_kills,      find_reclaim,	 find_forks,	find_interrupts,
	find_steal,  find_drops,      find_disagreement,
};

static int weightiest_first(const void *left, const void *right)
{
	const struct finding *a = left, *b = right;

	return a->seconds != b->seconds ? COMPARE(b->seconds, a->seconds)
					: COMPARE(a->kind, b->kind);
}

static finding_list apply_rules(const struct query *query)
{
	finding_list findings = { 0 };

	for (size_t i = 0; i < COUNT_OF(rules); i++)
		rules[i](query, &findings);
	list_sort(&findings, weightiest_first);
	return findings;
}

uint64_t finding_identity(const struct finding *finding)
{
	const struct grounds *grounds = finding_grounds(finding);
	bool is_of_thing = finding->kind == FINDING_DISK || finding->kind == FINDING_QUOTA ||
			   finding->kind == FINDING_RECLAIM || finding->kind == FINDING_LOCK;
	uint64_t identity = text_hash(is_of_thing ? grounds->thing : finding->culprit.name);

	/* Each Python has a GIL, and two programs can give their locks one name. */
	if (finding->kind == FINDING_LOCK && lock_is_private(&grounds->wait->lock))
		identity = identity * 31 + (uint64_t)grounds->wait->thread.pid;
	identity = identity * FINDING_KINDS + (uint64_t)finding->kind;
	return identity * 31 +
	       (uint64_t)(grounds->form == FORM_ENDED ? FORM_USUAL : grounds->form) + 1;
}

static bool waits_for_task(const struct finding *finding)
{
	int form = finding_grounds(finding)->form;

	return finding->culprit.pid != NONE &&
	       (form == FORM_WAKER || (finding->kind == FINDING_LOCK && form == FORM_USUAL));
}

/* Any task sleeps for others, so that is a finding only on a socket, or with a root. */
static bool is_mere_sleep(const struct finding *finding)
{
	const struct grounds *grounds = finding_grounds(finding);

	return grounds->form == FORM_WAKER && !grounds->thing && !grounds->held_up;
}

static bool is_in_chain(const struct finding *chain, const struct finding *finding)
{
	for (; chain; chain = finding_grounds(chain)->held_up)
		if (finding_identity(chain) == finding_identity(finding))
			return true;
	return false;
}

/*
 * Rivals stretch all that a holder does, and its lock would be a fault without them too, unless
 * they take most of its time by far.
 */
static bool only_stretches(const finding_list *causes, const struct finding *cause,
			   const struct finding *link)
{
	list_each(other, causes)
		if (link->kind == FINDING_LOCK && cause->kind == FINDING_CONTENTION &&
		    other->kind == FINDING_CPU && cause->seconds < RIVALS_FACTOR * other->seconds)
			return true;
	return false;
}

/*
 * The weightiest finding of a link's culprit, if that explains it. One that has mostly run is to
 * blame itself, and a lock's finding has its holder's code already.
 */
static const struct finding *root_of(const struct query *query, const struct finding *link)
{
	double held = finding_grounds(link)->count;
	struct query next = *query;

	next.scope = (struct why_scope){ { link->culprit.pid, link->culprit.tid, NONE } };
	next.of_machine = false;
	next.is_link = true;

	finding_list causes = apply_rules(&next);

	list_each(cause, &causes) {
		bool is_idle_sleep = link->kind == FINDING_LOCK && is_mere_sleep(cause);

		if (cause->seconds < EXPLAINED_SHARE * held ||
		    only_stretches(&causes, cause, link) ||
		    (cause->kind == FINDING_CPU && link->kind == FINDING_LOCK))
			return NULL;
		if (!is_in_chain(link, cause) && !is_idle_sleep &&
		    !(finding_grounds(cause)->form == FORM_WAKER &&
		      cause->culprit.pid == link->victim.pid))
			return cause;
	}
	return NULL;
}

static struct finding follow_chain(const struct query *query, struct finding finding)
{
	for (int links = 0; links < LINKS_MAX && waits_for_task(&finding); links++) {
		const struct finding *root = root_of(query, &finding);

		if (!root)
			break;

		struct grounds *grounds =
			arena_copy(query->arena, root->evidence, sizeof(*grounds));

		grounds->held_up = arena_copy(query->arena, &finding, sizeof(finding));
		finding = *root;
		finding.evidence = grounds;
		finding.victim = grounds->held_up->culprit;
		finding.seconds = grounds->held_up->seconds;
	}
	if (waits_for_task(&finding) && query->frame->waits.narrowed &&
	    !query_process(query, finding.culprit.pid, finding.culprit.name).passes)
		finding_own_grounds(&finding, query->arena)->is_cut_short = true;
	return finding;
}

/* Whether the first says all that the second does. */
static bool covers(const struct finding *finding, const struct finding *other)
{
	if (is_in_chain(finding, other))
		return finding_grounds(finding)->held_up || !finding_grounds(other)->held_up;
	/* A lock of the kernel may show its holder only at its release. */
	if (finding->kind == FINDING_LOCK && other->kind == FINDING_HUNG)
		return finding_grounds(other)->wait->lock.kind &&
		       parties_are_one(&finding->victim, &other->victim);
	/* The threads that a lock wakes then wait behind its holder. */
	if (finding->kind == FINDING_LOCK && other->kind == FINDING_CONTENTION)
		return parties_are_one(&finding->victim, &other->victim) &&
		       parties_are_one(&other->victim, &other->culprit) &&
		       finding->seconds >= other->seconds / 2;
	if (other->kind != FINDING_CPU || finding->kind == FINDING_CPU)
		return false;
	if (finding->kind == FINDING_FORKS)
		return parties_are_one(&finding->culprit, &other->culprit) ||
		       text_hash(finding_grounds(finding)->thing) == text_hash(other->culprit.name);
	/* A process that is busy on many threads is more than its one lock. */
	if (finding->kind == FINDING_LOCK && finding->seconds < other->seconds / 2 &&
	    !(finding->culprit.function &&
	      text_hash(finding->culprit.function) == text_hash(other->culprit.function)))
		return false;
	return parties_are_one(&finding->culprit, &other->culprit) ||
	       (finding->kind == FINDING_CONTENTION &&
		parties_share_name(&finding->culprit, &other->culprit));
}

static void let_stand_for(struct finding *finding, const struct finding *other, struct arena *arena)
{
	finding_own_grounds(finding, arena)->stands_for |= finding_kinds(other);
}

/* Two chains with one root, or a chain and its root, are one finding with the time of both. */
static void say_once(finding_list *findings, struct arena *arena)
{
	list_each(finding, findings) {
		list_each(other, findings) {
			if (finding == other || !finding->severity || !other->severity ||
			    !covers(finding, other))
				continue;
			if (finding_identity(finding) == finding_identity(other))
				finding->seconds += other->seconds;
			let_stand_for(finding, other, arena);
			other->severity = SEVERITY_DETAIL;
		}
	}
	list_keep(finding, findings, finding->severity);
}

/* Where there are too many, the lightest go, but none that is the weightiest of its kind. */
static void rank(finding_list *findings)
{
	unsigned all = 0, kept = 0;
	size_t count = 0;

	list_sort(findings, weightiest_first);
	list_each(finding, findings)
		all |= 1U << finding->kind;
	list_each(finding, findings) {
		kept |= 1U << finding->kind;
		if (count + (size_t)__builtin_popcount(all & ~kept) < FINDINGS_MAX)
			findings->v[count++] = *finding;
	}
	findings->n = count;
}

static void admit(finding_list *findings, const struct finding *other, struct arena *arena)
{
	list_each(finding, findings) {
		if (!is_in_chain(finding, other) &&
		    !(covers(finding, other) && finding->seconds >= other->seconds / 2))
			continue;
		let_stand_for(finding, other, arena);
		return;
	}
	*list_add(arena, findings) = *other;
}

void findings_admit(finding_list *findings, finding_list others, struct arena *arena)
{
	list_sort(&others, weightiest_first);
	list_each(other, &others)
		admit(findings, other, arena);
	rank(findings);
}

struct conclusion diagnose(const struct frame *frame, const struct coverage *coverage,
			   struct why_scope scope, struct arena *arena)
{
	if (!(frame->seconds > 0))
		return (struct conclusion){ .undecided = NO_PARTY };

	struct query query = query_open(frame, coverage, scope, arena);
	finding_list findings = apply_rules(&query);
	struct finding_party undecided = undecided_grower(&query);

	list_each(finding, &findings)
		*finding = follow_chain(&query, *finding);
	list_keep(finding, &findings, !is_mere_sleep(finding));
	say_once(&findings, arena);
	rank(&findings);
	query_close(&query);
	return (struct conclusion){ findings, undecided };
}

finding_list diagnose_briefly(const struct frame *frame, const struct coverage *coverage,
			      const struct task_filter *filter, struct arena *arena)
{
	struct frame *bare = arena_copy(arena, frame, sizeof(*frame));

	bare->stacks = (struct stack_sets){ 0 };
	return diagnose(bare, coverage, (struct why_scope){ NO_SUBJECT, filter }, arena).findings;
}

finding_list diagnose_frame(const struct frame *frame, const struct task_filter *filter,
			    struct arena *arena)
{
	struct coverage *coverage = arena_alloc(arena, sizeof(*coverage));

	coverage_add(coverage, frame);
	return diagnose_briefly(frame, coverage, filter, arena);
}
