/* The rules on disks and the network. */
#include "stats/why/rules.h"
#include "stats/why/victims.h"

/* A client sends its SYN again after a second. A lost segment costs up to the least timeout. */
#define OVERFLOW_SECONDS 1.0
#define RETRANSMIT_SECONDS 0.2
#define FEWEST_LOSSES 5
/* A bulk transfer that loses less is only probing for its rate. */
#define BYTES_PER_LOSS (4 << 20)

static bool is_for_disk(const struct query *query, const struct wait *wait)
{
	return wait_is_for_disk(wait) && !wait_is_thrashing(query, wait);
}

/* Who has moved most bytes, with that share as the amount. Without files, by the tasks' counts. */
static struct tally_row heaviest_loader(const struct query *query, const char *disk)
{
	const struct frame *frame = query->frame;
	tally loaders = { 0 };

	list_each(file, &frame->disk_io.files) {
		struct process_facts by =
			query_process(query, file->process.pid, file->process.comm);

		by.party.path = file->path;
		if (file->process.comm[0] && !by.is_own && file->kind != OF_JOURNAL &&
		    (!disk || text_hash(file->disk) == text_hash(disk)))
			tally_add(&loaders, by.party, real(file_io_bytes(file)), file,
				  query->arena);
	}
	list_each(task, &frame->tasks)
		if (!frame->disk_io.known && !query_process_of(query, task).is_own)
			tally_add(&loaders, query_process_of(query, task).party,
				  real(count_sum(task->read_bytes, task->write_bytes)), task,
				  query->arena);

	double all = tally_rank(&loaders);
	struct tally_row first = tally_first(&loaders);

	first.amount = loaders.n ? 100 * first.amount / all : 0;
	first.row = frame->disk_io.known ? first.row : NULL;
	return first;
}

static const char *busiest_disk(const struct frame *frame)
{
	const struct disk *busiest = NULL;

	list_each(disk, &frame->disk_io.disks)
		busiest = !busiest || disk_bytes(disk) > disk_bytes(busiest) ? disk : busiest;
	return busiest ? busiest->name : NULL;
}

/* A wait whose process has no file's row is taken to be for the disk that has moved most. */
static const char *disk_of(const char *busiest, const struct wait *wait)
{
	return wait->disk ? wait->disk : busiest;
}

/* Its row is the culprit's heaviest `struct file_io`, or NULL. */
static void add_disk(const struct query *query, finding_list *findings, const char *disk)
{
	const struct frame *frame = query->frame;
	struct tally_row loader = heaviest_loader(query, disk);
	const char *busiest = busiest_disk(frame);
	tally waits = { 0 };

	list_each(wait, &frame->waits.rows)
		if (is_for_disk(query, wait) &&
		    text_hash(disk_of(busiest, wait)) == text_hash(disk))
			victims_add_wait(query, &waits, wait);

	struct victims victims =
		victims_choose(query, &waits, &loader.party, query->coverage->waits, USUAL_SHARES);

	if (victims.is_notable)
		finding_add(query, findings,
			    (struct finding){ FINDING_DISK, .victim = victims.named.party,
					      .culprit = loader.party, .seconds = victims.seconds,
					      .view = VIEW_IO },
			    (struct grounds){ .thing = disk,
					      .row = loader.row,
					      .suffered = victims.named.amount,
					      .culprit_pct = loader.amount });
}

static void find_io_pressure(const struct query *query, finding_list *findings)
{
	const struct frame *frame = query->frame;
	double seconds = real(frame->pressure.of[PRESSURE_IO].some_ns) / 1e9;
	struct tally_row loader = heaviest_loader(query, NULL);

	if (query->of_machine && seconds >= NOTABLE_LOSS * frame->seconds)
		finding_add(query, findings,
			    (struct finding){ FINDING_DISK, .victim = NO_PARTY,
					      .culprit = loader.party, .seconds = seconds,
					      .view = VIEW_IO },
			    (struct grounds){ FORM_SIGN, .row = loader.row, .suffered = seconds,
					      .culprit_pct = loader.amount });
}

void find_disk(const struct query *query, finding_list *findings)
{
	const struct frame *frame = query->frame;
	const char *busiest = busiest_disk(frame);
	tally disks = { 0 };

	if (!frame->waits.known)
		find_io_pressure(query, findings);
	list_each(wait, &frame->waits.rows)
		if (is_for_disk(query, wait) && query_concerns_thread(query, &wait->thread))
			tally_add_under(&disks, text_hash(disk_of(busiest, wait)), NO_PARTY,
					wait_seconds(wait), wait, query->arena);
	tally_rank(&disks);
	disks.n = MIN(disks.n, FINDINGS_OF_A_KIND);
	list_each(disk, &disks)
		add_disk(query, findings, disk_of(busiest, disk->row));
}

/* Neither loss is timed, so each counts with what TCP's timers make of it. */
void find_network(const struct query *query, finding_list *findings)
{
	const struct network *network = &query->frame->network;
	size_t most = findings->n + FINDINGS_OF_A_KIND;
	tally losers = { 0 };

	list_each(port, &network->listeners)
		if (port->overflows >= FEWEST_LOSSES &&
		    query_concerns_process(query, &port->process) && findings->n < most)
			finding_add(query, findings,
				    (struct finding){
					    FINDING_NETWORK, .victim = NO_PARTY,
					    .culprit = query_party_of(query, &port->process),
					    .seconds = OVERFLOW_SECONDS * real(port->overflows),
					    .view = VIEW_IO },
				    (struct grounds){ FORM_OVERFLOWS, port->local, port,
						      .count = real(port->overflows) });
	list_each(connection, &network->connections)
		if (connection->sent_bytes && query_concerns_process(query, &connection->process) &&
		    real(connection->retransmits) >= real(connection->sent_bytes) / BYTES_PER_LOSS)
			tally_add(&losers, query_party_of(query, &connection->process),
				  real(connection->retransmits), connection, query->arena);
	tally_rank(&losers);

	struct tally_row first = tally_first(&losers);
	double seconds = fmin(RETRANSMIT_SECONDS * first.amount, query->coverage->network);

	if (first.row && first.amount >= FEWEST_LOSSES &&
	    seconds >= NOTABLE_LOSS * query->coverage->network)
		finding_add(query, findings,
			    (struct finding){ FINDING_NETWORK, .victim = first.party,
					      .culprit = first.party, .seconds = seconds,
					      .view = VIEW_IO },
			    (struct grounds){ FORM_RETRANSMITS,
					      ((const struct connection *)first.row)->remote,
					      first.row, .count = first.amount });
}
