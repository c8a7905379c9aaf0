/* The rules on who waits for whom: locks, deadlocks, hangs, and other processes. */
#include "stats/why/hot_spot.h"
#include "stats/why/rules.h"
#include "stats/why/victims.h"

#define FIRST_EPHEMERAL_PORT 32768
#define WAKER_SHARE 0.3 /* of the time, for which a task must wait for one other */

/* A holder goes by its thread's name, as the victims are mostly of its own process. */
static struct finding_party thread_party(const struct query *query, const struct thread *thread)
{
	struct finding_party party = query_party(query, thread->pid, thread->comm);

	party.tid = thread->tid;
	party.name = thread->comm;
	return party;
}

static struct finding_party holder_of(const struct query *query, const struct wait *wait)
{
	struct finding_party holder = thread_party(query, &wait->lock.holder);

	holder.function = wait->lock.place.function;
	holder.path = wait->lock.kind == LOCK_FILE ? wait->lock.name : NULL;
	return holder;
}

static uint64_t lock_key(const struct wait *wait)
{
	return wait_lock_key(&wait->lock) * 31 +
	       (lock_is_private(&wait->lock) ? (uint64_t)wait->thread.pid : 0);
}

/* The keys of the locks that are part of a cycle. map_clear() frees them. */
static struct map deadlocked_locks(const struct frame *frame)
{
	struct map locks = MAP_OF(uint64_t, bool);

	list_each(wait, &frame->waits.rows)
		if (wait->lock.deadlocked)
			map_get(&locks, &(uint64_t){ lock_key(wait) });
	return locks;
}

void find_deadlock(const struct query *query, finding_list *findings)
{
	const struct wait *first = NULL;
	tally waits = { 0 };

	list_each(wait, &query->frame->waits.rows)
		if (!first && wait->lock.kind && wait->lock.deadlocked &&
		    query_concerns_thread(query, &wait->thread))
			first = wait;
	if (!first)
		return;

	struct map locks = deadlocked_locks(query->frame);

	list_each(wait, &query->frame->waits.rows)
		if (wait->lock.kind && map_find(&locks, &(uint64_t){ lock_key(wait) }))
			victims_add_wait(query, &waits, wait);
	map_clear(&locks);

	double seconds = tally_rank(&waits);

	finding_add(query, findings,
		    (struct finding){
			    FINDING_LOCK,
			    .victim = query_party(query, first->thread.pid, first->thread.comm),
			    .culprit = holder_of(query, first), .seconds = seconds,
			    .view = VIEW_WAITS },
		    (struct grounds){ FORM_DEADLOCK, first->lock.name, .wait = first,
				      .suffered = seconds });
}

/* Its count is the seconds for which that holder has kept anybody waiting. */
static void add_lock(const struct query *query, finding_list *findings,
		     const struct tally_row *lock)
{
	tally waits = { 0 }, holders = { 0 }, places = { 0 }, waiters = { 0 };
	struct arena *arena = query->arena;

	list_each(wait, &query->frame->waits.rows)
		if (wait->lock.kind && lock_key(wait) == lock->key)
			victims_add_wait(query, &waits, wait);
	list_each(each, &waits) {
		const struct wait *wait = each->row;

		if (wait->lock.has_holder)
			tally_add(&holders, holder_of(query, wait), each->amount, wait, arena);
	}
	tally_rank(&holders);

	struct tally_row holder = tally_first(&holders);
	struct victims victims =
		victims_choose(query, &waits, &holder.party, query->coverage->waits, USUAL_SHARES);

	if (!victims.is_notable)
		return;
	list_each(each, &waits) {
		const struct wait *wait = each->row;

		if (!wait->lock.has_holder || text_hash(wait->lock.holder.comm) != holder.key)
			continue;
		tally_add_under(&waiters, (uint64_t)wait->thread.tid, NO_PARTY, each->amount, wait,
				arena);
		if (wait->lock.place.function)
			tally_add_under(&places, text_hash(wait->lock.place.function), NO_PARTY,
					each->amount, wait, arena);
	}
	tally_rank(&waiters);
	tally_rank(&places);

	const struct wait *heaviest = places.n	   ? places.v->row
				      : holder.row ? holder.row
						   : lock->row;

	/* To hold the GIL is to run, so all of the holder's samples tell where. */
	struct hot_spot spot = heaviest->lock.kind == LOCK_GIL && holder.row
				       ? hot_spot_of(query, &holder.party, STACKS_OF_CPU)
				       : (struct hot_spot){ 0 };

	holder.party.function = heaviest->lock.place.function;
	finding_add(query, findings,
		    (struct finding){ FINDING_LOCK, .victim = victims.named.party,
				      .culprit = holder.party, .seconds = victims.seconds,
				      .view = VIEW_WAITS },
		    (struct grounds){ .thing = heaviest->lock.name,
				      .wait = heaviest,
				      .suffered = victims.named.amount,
				      .culprit_pct = 100 * holder.amount / victims.seconds,
				      .count = tally_first(&waiters).amount,
				      .spot = spot });
}

void find_locks(const struct query *query, finding_list *findings)
{
	struct map deadlocked = deadlocked_locks(query->frame);
	tally locks = { 0 };

	list_each(wait, &query->frame->waits.rows)
		if (wait->lock.kind && !wait_hangs(wait) &&
		    query_concerns_thread(query, &wait->thread))
			tally_add_under(&locks, lock_key(wait), NO_PARTY, wait_seconds(wait), wait,
					query->arena);
	list_keep(lock, &locks, !map_find(&deadlocked, &lock->key));
	map_clear(&deadlocked);
	tally_rank(&locks);
	locks.n = MIN(locks.n, FINDINGS_OF_A_KIND);
	list_each(lock, &locks)
		add_lock(query, findings, lock);
}

/* Somebody has meant to stop a task, so that is a finding only if it is asked about. */
void find_hung(const struct query *query, finding_list *findings)
{
	tally waits = { 0 };

	list_each(wait, &query->frame->waits.rows)
		if (wait_hangs(wait) && !(query->of_machine && wait->kind == BLOCK_STOPPED))
			victims_add_wait(query, &waits, wait);
	tally_rank(&waits);
	waits.n = MIN(waits.n, FINDINGS_OF_A_KIND);
	list_each(victim, &waits) {
		const struct wait *wait = victim->row;
		struct finding_party culprit = victim->party;

		culprit.path = wait->file;
		finding_add(query, findings,
			    (struct finding){ FINDING_HUNG, .victim = victim->party,
					      .culprit = culprit, .seconds = victim->amount,
					      .view = VIEW_WAITS },
			    (struct grounds){ .wait = wait, .suffered = victim->amount });
	}
}

/* NO_PARTY unless it has slept until a process that is not asked about has done something. */
static struct finding_party waker_of(const struct query *query, const struct wait *wait)
{
	const struct thread *peer = &wait->peer.process;
	struct process_facts waker = wait->peer.known
					     ? query_process(query, peer->pid, peer->comm)
					     : query_process(query, wait->by.pid, wait->by.name);

	if ((!wait->peer.known && wait->by.kind != CULPRIT_TASK) || waker.is_own ||
	    waker.is_kthread || query_concerns(query, waker.party.pid, NONE, waker.party.name))
		return NO_PARTY;
	return waker.party;
}

/* The far end of a wait's socket, whose name is as in "tcp 10.0.0.1:40000 > 10.0.0.2:80"; or NULL.
 */
static const char *remote_of(const struct wait *wait)
{
	const char *arrow = wait->file && wait->file[0] != '/' ? strstr(wait->file, " > ") : NULL;

	return arrow ? arrow + strlen(" > ") : NULL;
}

/* Linux gives a client an even port of its ephemeral range, and a server that asks for any an odd
 * one. */
static bool address_is_of_client(const char *address)
{
	const char *colon = strrchr(address, ':');
	long port = colon ? strtol(colon + 1, NULL, 10) : 0;

	/* Where short connections are summed, the client's port is 0. */
	return !port || (port >= FIRST_EPHEMERAL_PORT && port % 2 == 0);
}

/* A server that waits for its client's next request has nothing to do, and so is not held up. */
static bool awaits_request(const struct wait *wait)
{
	bool sends = wait->on && (strstr(wait->on, "send") || strstr(wait->on, "write") ||
				  !strcmp(wait->on, "connect"));

	return !sends && remote_of(wait) && address_is_of_client(remote_of(wait));
}

/*
 * It is a finding by itself only on a socket, and else only as the first link of a chain. Its thing
 * is the far address, and its count the seconds of the longest waiter.
 */
void find_waker(const struct query *query, finding_list *findings)
{
	tally wakers = { 0 };

	list_each(wait, &query->frame->waits.rows) {
		if (query->of_machine || wait->kind != BLOCK_SLEEP || wait->lock.kind ||
		    awaits_request(wait) || !query_concerns_thread(query, &wait->thread))
			continue;

		struct finding_party waker = waker_of(query, wait);

		if (waker.name || remote_of(wait))
			tally_add_under(&wakers,
					text_hash(waker.name ? waker.name : remote_of(wait)), waker,
					wait_seconds(wait), wait, query->arena);
	}
	tally_rank(&wakers);

	struct tally_row waker = tally_first(&wakers);
	const struct wait *wait = waker.row;

	if (wait && (query->is_link || waker.amount >= WAKER_SHARE * query->coverage->waits))
		finding_add(query, findings,
			    (struct finding){ FINDING_NETWORK,
					      .victim = query_party(query, wait->thread.pid,
								    wait->thread.comm),
					      .culprit = waker.party, .seconds = waker.amount,
					      .view = VIEW_WAITS },
			    (struct grounds){ FORM_WAKER, remote_of(wait), .wait = wait,
					      .suffered = waker.amount,
					      .count = wait_seconds(wait) });
}

/* Its busiest connection to a server. NULL if it is a server too, and so may just wait for work. */
static const struct connection *request_of(const struct frame *frame, int pid)
{
	const struct connection *busiest = NULL;

	list_each(connection, &frame->network.connections) {
		if (connection->process.pid != pid || !connection_bytes(connection))
			continue;
		if (!connection->remote || address_is_of_client(connection->remote))
			return NULL;
		if (connection->sent_bytes &&
		    (!busiest || connection_bytes(connection) > connection_bytes(busiest)))
			busiest = connection;
	}
	return busiest;
}

static struct finding_party server_at(const struct query *query, const char *address)
{
	list_each(connection, &query->frame->network.connections)
		if (connection->local && !strcmp(connection->local, address))
			return query_party(query, connection->process.pid,
					   connection->process.comm);
	return NO_PARTY;
}

/* An event loop waits on no one socket. It waits for its server if packets are what wake it. */
void find_server(const struct query *query, finding_list *findings)
{
	tally clients = { 0 };

	list_each(wait, &query->frame->waits.rows)
		if (!query->of_machine && wait->kind == BLOCK_SLEEP && !remote_of(wait) &&
		    wait->by.kind == CULPRIT_INTERRUPT && !strcmp(wait->by.name, "NET_RX softirq"))
			victims_add_wait(query, &clients, wait);
	tally_rank(&clients);

	struct tally_row client = tally_first(&clients);
	const struct connection *request = request_of(query->frame, client.party.pid);

	if (!client.row || !request || client.amount < WAKER_SHARE * query->coverage->waits)
		return;

	struct finding_party server = server_at(query, request->remote);

	if (!server.name || !query_concerns(query, server.pid, NONE, server.name))
		finding_add(query, findings,
			    (struct finding){ FINDING_NETWORK, .victim = client.party,
					      .culprit = server, .seconds = client.amount,
					      .view = VIEW_WAITS },
			    (struct grounds){ FORM_WAKER, request->remote, .wait = client.row,
					      .suffered = client.amount,
					      .count = wait_seconds(client.row) });
}
