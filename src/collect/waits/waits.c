/* The waits instrument: when its programs are there, and whom they are to follow. */
#include "collect/bpf/access.h"
#include "collect/bpf/features.h"
#include "collect/bpf/hazards.h"
#include "collect/instrument.h"
#include "collect/stacks/profiler.h"
#include "collect/waits/account.h"

struct wait_gathering {
	struct account account;
	struct collection *collection;
	uint64_t recursion; /* of its hooks, so far */
	uint64_t user_hash; /* of the last name that was found, and then its uid */
	int64_t user_id;
};

/* Only --check pays for loading the programs just to see. */
static void check(void *self, struct collection *collection)
{
	struct kernel *kernel = &collection->kernel;
	const char *hook = wait_programs_missing(kernel);
	struct wait_programs programs = { 0 };
	struct error why;
	int code;

	if (access_locked_down()) {
		features_set(kernel, FEATURE_WAITS, FEATURE_DENIED,
			     "kernel lockdown (confidentiality) forbids reading what a task waits "
			     "for; boot with lockdown=integrity");
	} else if (hook) {
		fail(&why, "this kernel offers no hook on %s; %s", hook,
		     loader_avoids(&kernel->loader, hook) ? IRQ_WORK_LOOP_REMEDY
							  : "boot one with tracing");
		features_set(kernel, FEATURE_WAITS, FEATURE_UNSUPPORTED, why.text);
	} else if (collection->setup.check && (code = wait_programs_load(&programs, kernel, 1))) {
		int state = access_explain_bpf(code, &why);

		features_set(kernel, FEATURE_WAITS, state, why.text);
	}
	wait_programs_close(&programs);
}

static bool wanted(const struct settings *settings)
{
	return settings->waits;
}

static void tell_subject(const struct wait_gathering *waits, unsigned bank)
{
	struct wait_control *control = waits->account.programs.control;

	control->subject_pid[bank] = waits->collection->watched.pid;
	control->subject_tid[bank] = waits->collection->watched.tid;
}

static bool open_waits(void *self, struct collection *collection, struct error *error)
{
	struct wait_gathering *waits = self;
	struct wait_programs *programs = &waits->account.programs;
	struct kernel *kernel = &collection->kernel;
	struct error why;

	if (!kernel_has(kernel, FEATURE_WAITS))
		return fail(error, "there are no waits here: %.600s",
			    kernel->features[FEATURE_WAITS].why);
	waits->collection = collection;

	int code = wait_programs_load(programs, kernel, collection->setup.max_tasks);

	if (!code) {
		tell_subject(waits, 0);
		tell_subject(waits, 1);
		code = wait_programs_start(programs, collection->setup.command_pid);
	}
	if (code) {
		access_explain_bpf(code, &why);
		return fail(error, "there are no waits here: %.600s", why.text);
	}
	account_open(&waits->account);
	return true;
}

static bool take_request(void *self, struct collection *collection, const struct request *request,
			 struct message *reply, struct error *error)
{
	struct settings settings = collection->plan.settings;

	if (settings.waits == request->settings.waits)
		return true;
	if (settings.stacks_of == STACKS_OF_WAIT)
		return fail(error, "the stacks are those of waits, and need them; start without "
				   "--stacks-of wait");
	settings.waits = request->settings.waits;
	return collection_switch(collection, &settings, error);
}

static void arm(void *self, struct collection *collection)
{
	const struct bank_settings *banks = collection->kernel.control->bank;
	unsigned next = !kernel_bank(&collection->kernel);
	struct wait_gathering *waits = self;

	tell_subject(waits, next);
	if (banks[next].waits == COUNTING_STACKS && banks[!next].waits != COUNTING_STACKS)
		wait_programs_note_sites(&waits->account.programs);
}

/* A user who is known by name alone has the uid that some task's row has given that name. */
static int64_t uid_named(struct wait_gathering *waits, const char *user, const struct frame *frame)
{
	list_each(task, &frame->tasks) {
		if (task->user && !strcmp(task->user, user)) {
			waits->user_hash = text_hash(user);
			waits->user_id = task->uid;
		}
	}
	return waits->user_hash == text_hash(user) ? waits->user_id : UINT32_MAX;
}

static struct following following_of(struct wait_gathering *waits, const struct frame *frame)
{
	const struct preference *preference = &waits->collection->preference;
	struct following following = { waits->collection->watched, preference->uid };

	if (following.subject.group.kind)
		following.members = &waits->collection->members;
	if (preference->user[0])
		following.uid = uid_named(waits, preference->user, frame);
	memcpy(following.name, preference->name, sizeof(following.name));
	return following;
}

static void keep_stacks(const struct wait_programs *programs, struct profiler *profiler)
{
	for (uint32_t slot = 0; slot < slots_in(programs->limits.thread_sets); slot++) {
		if (!programs->thread_tags[slot])
			continue;
		wait_stacks_keep(&profiler->of_waits, programs->thread_states[slot].now.stack);
		wait_stacks_keep(&profiler->of_waits, programs->thread_states[slot].before.stack);
	}
	wait_stacks_sweep(&profiler->of_waits);
}

static void read_bank(void *self, struct reading *reading)
{
	struct wait_gathering *waits = self;
	struct frame *frame = reading->frame;
	struct following following = following_of(waits, frame);
	struct profiler *profiler =
		frame->stacks.counts.known && frame->stacks.counts.of == STACKS_OF_WAIT
			? waits->collection->profiler
			: NULL;
	uint64_t recursion = loader_recursion_misses(&waits->account.programs.loader);

	frame->loss.recursion += recursion - waits->recursion;
	waits->recursion = recursion;
	account_follow(&waits->account, &following);
	account_read(&waits->account, reading, profiler);
	if (!profiler)
		return;
	frame->stacks = wait_stacks_take(&profiler->of_waits, reading->arena);
	frame->stacks.seconds = frame->seconds;
	if (wait_stacks_are_many(&profiler->of_waits))
		keep_stacks(&waits->account.programs, profiler);
}

static void detach(void *self)
{
	loader_detach(&((struct wait_gathering *)self)->account.programs.loader);
}

static void close_waits(void *self)
{
	account_close(&((struct wait_gathering *)self)->account);
}

const struct instrument waits_instrument = {
	.size = sizeof(struct wait_gathering),
	.requests = OP_BIT(OP_WAITS),
	.check = check,
	.wanted = wanted,
	.open = open_waits,
	.arm = arm,
	.read = read_bank,
	.request = take_request,
	.detach = detach,
	.close = close_waits,
};
