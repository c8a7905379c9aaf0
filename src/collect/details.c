/*
 * The details instrument: the functions in which one task, group or CPU was sampled. The profiler
 * gathers them, and only while there is a subject.
 */
#include "base/clock.h"
#include "base/file.h"
#include "collect/instrument.h"
#include "collect/stacks/profiler.h"
#include "collect/tasks/lookup.h"

#define FUNCTIONS_SHOWN 100
#define CMDLINE_PATIENCE_NS (20 * NS_PER_MS)

struct details {
	struct subject subject;
	uint64_t watch; /* counts the subjects, so that a reused pid gets no old command line */
	struct lookup *lookup; /* NULL until a task is the subject */
};

static bool open_details(void *self, struct collection *collection, struct error *error)
{
	((struct details *)self)->subject = NO_SUBJECT;
	return true;
}

static bool take_request(void *self, struct collection *collection, const struct request *request,
			 struct message *reply, struct error *error)
{
	struct subject subject = request->addresses ? request->subject : NO_SUBJECT;
	struct control *control = collection->kernel.control;
	struct profiler *profiler = collection->profiler;
	struct details *details = self;
	struct error why;

	if (subject_equal(subject, details->subject))
		return true;
	if (!subject_equal(subject, NO_SUBJECT) && profiler->unwinder.reach == REACH_NONE &&
	    !profiler_reach(profiler, &collection->kernel, REACH_FUNCTIONS, &why))
		return fail(error, "functions cannot be named here: %.600s", why.text);
	control->has_subject = false;
	profiler_forget_subject(profiler);
	details->subject = subject;
	details->watch++;
	profiler->of_group = subject.group.kind;
	control->subject_pid = subject.group.kind    ? SUBJECT_ANY
			       : subject.tid == NONE ? subject.pid
						     : NONE;
	control->subject_tid = subject.tid;
	control->subject_cpu = subject.cpu;
	__atomic_store_n(&control->has_subject, !subject_equal(subject, NO_SUBJECT),
			 __ATOMIC_SEQ_CST);
	return true;
}

static void describe_process(struct details *details, struct message *message)
{
	int pid = details->subject.pid;
	char status[4096];

	details->lookup = details->lookup ? details->lookup : lookup_new();
	lookup_ask(details->lookup, LOOKUP_LONG_CMDLINE, details->watch, pid);
	lookup_wait(details->lookup, clock_now() + CMDLINE_PATIENCE_NS);
	message->detail.cmdline =
		lookup_name(details->lookup, LOOKUP_LONG_CMDLINE, details->watch, &message->arena);
	file_read(status, sizeof(status), "/proc/%d/status", pid);

	const char *threads = strstr(status, "\nThreads:");

	if (threads)
		message->detail.threads = (int)strtol(threads + strlen("\nThreads:"), NULL, 10);
}

static void sent(void *self, struct collection *collection)
{
	const hot_list *functions = &collection->profiler->subject.frame.functions;
	struct details *details = self;

	if (subject_equal(details->subject, NO_SUBJECT))
		return;
	profiler_sort_out(collection->profiler, &collection->members);

	struct message *message = message_new(MSG_DETAIL);
	struct detail *detail = &message->detail;

	*detail = (struct detail){ .subject = details->subject, .threads = NONE };

	struct weight rest =
		functions_hottest(functions, FUNCTIONS_SHOWN, &detail->functions, &message->arena);

	detail->samples = functions_weight(&detail->functions, rest.count, rest.ns).count;
	detail->rest_ns = rest.ns;
	if (details->subject.pid != NONE)
		describe_process(details, message);
	collection->sink->send(collection->sink, message);
}

static void close_details(void *self)
{
	lookup_free(((struct details *)self)->lookup);
}

const struct instrument details_instrument = {
	.size = sizeof(struct details),
	.requests = OP_BIT(OP_WATCH),
	.open = open_details,
	.sent = sent,
	.request = take_request,
	.close = close_details,
};
