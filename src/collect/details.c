/*
 * The details instrument: the functions in which one task or CPU was sampled. Addresses are
 * gathered only while there is a subject. User addresses are named by the symbolizer, which is
 * never waited for.
 */
#include <errno.h>
#include <signal.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/text.h"
#include "collect/instrument.h"
#include "collect/symbols/kernel_symbols.h"
#include "collect/symbols/symbolizer.h"

#include "samples.skel.h"

#define SYMBOLIZER_PATIENCE_NS (10 * NS_PER_SEC)
#define SPOTS_MAX 200000
#define FUNCTIONS_SHOWN 100

/* One sampled address. */
struct spot {
	struct address_key key;
	uint64_t samples;
	const struct place *place; /* NULL until it is named */
};

struct details {
	struct kernel *kernel;
	struct subject subject;
	struct map spots, places;
	struct arena arena;
	LIST(struct address_key) unnamed;
	uint64_t samples;
	const char *cmdline;
	int threads;

	pid_t symbolizer;
	int socket;
	uint64_t deadline; /* of the query in flight, or 0 */
	struct symbol_query query;
	bool ask_again; /* for the command line */
	bool plain;	/* ELF files ran the symbolizer out of time or memory */
};

static bool open_details(void *self, struct collection *collection, struct error *error)
{
	*(struct details *)self =
		(struct details){ .kernel = &collection->kernel,
				  .subject = NO_SUBJECT,
				  .spots = MAP_OF(struct address_key, struct spot),
				  .places = MAP_OF(struct place, struct place *),
				  .socket = -1 };
	return true;
}

static void stop_symbolizer(struct details *details)
{
	if (details->socket >= 0) {
		close(details->socket);
		kill(details->symbolizer, SIGKILL);
		/* One that is stuck in the kernel is left to init. */
		for (int tries = 0; tries < 50 && !waitpid(details->symbolizer, NULL, WNOHANG);
		     tries++)
			usleep(1000);
	}
	details->socket = -1;
	details->deadline = 0;
}

static bool start_symbolizer(struct details *details)
{
	char *arguments[] = { SYMBOLIZER_NAME, NULL };
	posix_spawn_file_actions_t actions;
	int ends[2];

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends))
		return false;
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, ends[1], STDIN_FILENO);
	if (posix_spawn(&details->symbolizer, "/proc/self/exe", &actions, NULL, arguments, environ))
		close(ends[0]);
	else
		details->socket = ends[0];
	posix_spawn_file_actions_destroy(&actions);
	close(ends[1]);
	return details->socket >= 0;
}

static void ignore(void *context, const void *key, const void *value)
{
}

/* Starts afresh, also in the kernel, whose banks may still have the old subject's addresses. */
static void set_subject(struct details *details, struct subject subject)
{
	struct control *control = details->kernel->control;

	if (subject_equal(subject, details->subject))
		return;
	stop_symbolizer(details);
	map_clear(&details->spots);
	map_clear(&details->places);
	arena_free(&details->arena);
	details->unnamed.n = details->samples = 0;
	details->cmdline = NULL;
	details->threads = NONE;
	details->plain = false;
	details->subject = subject;
	details->ask_again = subject.pid != NONE;
	control->subject_pid = control->subject_tid = control->subject_cpu = NONE;
	for (unsigned bank = 0; bank < 2; bank++)
		banks_drain(details->kernel, BANKED_MAP(details->kernel->samples, addresses), bank,
			    ignore, NULL);
	control->subject_pid = subject.tid == NONE ? subject.pid : NONE;
	control->subject_tid = subject.tid;
	control->subject_cpu = subject.cpu;
	control->has_subject = !subject_equal(subject, NO_SUBJECT);
}

static bool take_request(void *self, struct collection *collection, const struct request *request,
			 struct message *reply, struct error *error)
{
	set_subject(self, request->addresses ? request->subject : NO_SUBJECT);
	return true;
}

static void close_details(void *self)
{
	struct details *details = self;

	if (!details->kernel)
		return;
	set_subject(details, NO_SUBJECT);
	free(details->unnamed.v);
}

/* Equal places are one object, so that addresses in one function can be summed. */
static const struct place *intern(struct details *details, const char *name, const char *file)
{
	struct place key = { 0 };

	text_copy(key.name, sizeof(key.name), name);
	text_copy(key.file, sizeof(key.file), file);

	struct place **place = map_get(&details->places, &key);

	if (!*place)
		*place = arena_copy(&details->arena, &key, sizeof(key));
	return *place;
}

static const struct place *place_in_kernel(struct details *details, uint64_t address)
{
	const char *name = kernel_symbol(details->kernel, address, false);

	return intern(details,
		      name	? name
		      : address ? "(unnamed)"
				: "(the tick gives no address)",
		      "kernel");
}

/* Past SPOTS_MAX, new addresses share one row, so the samples still add up. */
static void take_address(void *context, const void *raw_key, const void *count)
{
	struct address_key key = *(const struct address_key *)raw_key;
	struct details *details = context;

	if (details->spots.count >= SPOTS_MAX && !map_find(&details->spots, &key))
		key = (struct address_key){ .user = key.user, .pid = NONE };

	struct spot *spot = map_get(&details->spots, &key);

	if (!spot->samples) {
		spot->key = key;
		if (key.pid == NONE)
			spot->place =
				intern(details, "(too many addresses)", key.user ? "" : "kernel");
		else if (!key.user)
			spot->place = place_in_kernel(details, key.address);
		else
			*list_add(NULL, &details->unnamed) = key;
	}
	spot->samples += *(const uint64_t *)count;
	details->samples += *(const uint64_t *)count;
}

static bool has_subject(const struct details *details)
{
	return !subject_equal(details->subject, NO_SUBJECT);
}

static void read_bank(void *self, struct reading *reading)
{
	struct details *details = self;

	if (!has_subject(details))
		return;
	banks_drain(details->kernel, BANKED_MAP(details->kernel->samples, addresses), reading->bank,
		    take_address, details);
	details->ask_again = details->subject.pid != NONE;
}

static int hottest_first(const void *left, const void *right)
{
	const struct hot_function *a = left, *b = right;

	return a->samples != b->samples ? COMPARE(b->samples, a->samples)
					: strcmp(a->name, b->name);
}

/* Sums the addresses by function, and sends the hottest. */
static void send_detail(struct details *details, struct sink *sink)
{
	struct map sums = MAP_OF(const struct place *, struct hot_function);
	const struct place *waiting = intern(details, "(being named)", "");
	struct message *message = message_new(MSG_DETAIL);
	struct detail *detail = &message->detail;
	size_t cursor = 0;

	*detail =
		(struct detail){ details->subject, arena_strdup(&message->arena, details->cmdline),
				 details->threads, .samples = details->samples };
	for (struct spot *spot; (spot = map_next(&details->spots, &cursor));) {
		const struct place *place = spot->place ? spot->place : waiting;
		struct hot_function *sum = map_get(&sums, &place);

		*sum = (struct hot_function){ place->name, place->file, !spot->key.user,
					      sum->samples + spot->samples };
	}
	cursor = 0;
	for (struct hot_function *sum; (sum = map_next(&sums, &cursor));)
		*list_add(&message->arena, &detail->functions) = *sum;
	list_sort(&detail->functions, hottest_first);
	detail->functions.n = MIN(detail->functions.n, FUNCTIONS_SHOWN);
	list_each(function, &detail->functions) {
		function->name = arena_strdup(&message->arena, function->name);
		function->file = arena_strdup(&message->arena, function->file);
	}
	map_clear(&sums);
	sink->send(sink, message);
}

/* With a query about to go out, the report waits for its reply. */
static void sent(void *self, struct collection *collection)
{
	struct details *details = self;

	if (has_subject(details) &&
	    (details->deadline || (!details->unnamed.n && !details->ask_again)))
		send_detail(details, collection->sink);
}

/* If it cannot be sent, the deadline has passed already, and the next step settles it. */
static void ask(struct details *details)
{
	struct symbol_query *query = &details->query;

	*query = (struct symbol_query){ .pid = details->subject.pid, .plain = details->plain };
	while (details->unnamed.n && query->count < QUERY_MAX) {
		struct address_key key = details->unnamed.v[--details->unnamed.n];

		query->addresses[query->count++] = (struct user_address){ key.address, key.pid };
	}
	details->ask_again = false;
	details->deadline = clock_now();
	if ((details->socket >= 0 || start_symbolizer(details)) &&
	    send(details->socket, query, sizeof(*query), MSG_DONTWAIT | MSG_NOSIGNAL) > 0)
		details->deadline += SYMBOLIZER_PATIENCE_NS;
}

/* With no reply: once more without ELF files, and after that with no name at all. */
static void settle(struct details *details, struct symbol_reply *reply)
{
	for (int i = 0; i < details->query.count; i++) {
		const struct user_address *asked = &details->query.addresses[i];
		struct address_key key = { asked->address, asked->pid, true };
		struct spot *spot = map_get(&details->spots, &key);

		if (reply)
			spot->place = intern(details, reply->places[i].name, reply->places[i].file);
		else if (details->plain)
			spot->place = intern(details, "(unnamed)", "");
		else
			*list_add(NULL, &details->unnamed) = key;
	}
	if (!reply) {
		stop_symbolizer(details);
		details->plain = true;
		return;
	}
	reply->cmdline[sizeof(reply->cmdline) - 1] = 0;
	if (reply->cmdline[0] &&
	    (!details->cmdline || strcmp(details->cmdline, reply->cmdline) != 0))
		details->cmdline = arena_strdup(&details->arena, reply->cmdline);
	details->threads = reply->threads;
	details->deadline = 0;
}

/* One query is in flight at a time. */
static uint64_t step(void *self, struct collection *collection)
{
	struct details *details = self;

	if (details->deadline) {
		struct symbol_reply reply;
		ssize_t got = recv(details->socket, &reply, sizeof(reply), MSG_DONTWAIT);

		if (got >= 0 || errno != EAGAIN || clock_now() >= details->deadline) {
			settle(details, got == sizeof(reply) ? &reply : NULL);
			if (!details->unnamed.n)
				send_detail(details, collection->sink);
		}
	}
	if (!details->deadline && (details->unnamed.n || details->ask_again))
		ask(details);
	collection->wake_fd = details->deadline ? details->socket : -1;
	return details->deadline ? details->deadline : NEVER;
}

const struct instrument details_instrument = {
	.size = sizeof(struct details),
	.requests = OP_BIT(OP_WATCH),
	.open = open_details,
	.read = read_bank,
	.sent = sent,
	.step = step,
	.request = take_request,
	.close = close_details,
};
