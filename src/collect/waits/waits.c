/* The waits instrument: when its programs are there, and whom they are to follow. */
#include <errno.h>

#include "base/clock.h"
#include "collect/bpf/features.h"
#include "collect/instrument.h"
#include "collect/stacks/profiler.h"
#include "collect/waits/account.h"

struct wait_gathering {
	struct account account;
	struct collection *collection;
	uint64_t user_hash; /* of the last name that was found, and then its uid */
	int64_t user_id;
};

/* Only --check pays for loading the programs just to see. */
static void check(void *self, struct collection *collection)
{
	struct kernel *kernel = &collection->kernel;
	struct wait_programs trial = { 0 };

	if (features_require_hooks(kernel, FEATURE_WAITS, wait_hooks, "what a task waits for") &&
	    collection->setup.check)
		features_note_load(kernel, FEATURE_WAITS, wait_programs_load(&trial, kernel, 1));
	wait_programs_close(&trial);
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
	int code = kernel_has(kernel, FEATURE_WAITS)
			   ? wait_programs_load(programs, kernel, collection->setup.max_tasks)
			   : ENOTSUP;

	waits->collection = collection;
	if (!code) {
		tell_subject(waits, 0);
		tell_subject(waits, 1);
		code = wait_programs_start(programs, collection->setup.command_pid);
	}
	if (!code)
		account_open(&waits->account);
	return features_explain(kernel, FEATURE_WAITS, code, "there are no waits here", error);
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
		kept_stacks_hold(&profiler->kept, programs->thread_states[slot].now.stack);
		kept_stacks_hold(&profiler->kept, programs->thread_states[slot].before.stack);
	}
	kept_stacks_sweep(&profiler->kept);
}

static void read_bank(void *self, struct reading *reading)
{
	struct wait_gathering *waits = self;
	struct frame *frame = reading->frame;
	struct following following = following_of(waits, frame);
	struct profiler *profiler = settings_gather_stacks(&frame->settings, STACKS_OF_WAIT)
					    ? waits->collection->profiler
					    : NULL;

	account_follow(&waits->account, &following);
	account_read(&waits->account, reading, profiler);
	if (!profiler)
		return;
	kept_stacks_move(&profiler->kept, &profiler->frame, NS_PER_US);
	if (kept_stacks_are_many(&profiler->kept))
		keep_stacks(&waits->account.programs, profiler);
}

static void close_waits(void *self)
{
	account_close(&((struct wait_gathering *)self)->account);
}

const struct instrument waits_instrument = {
	.size = sizeof(struct wait_gathering),
	.check = check,
	.wanted = wanted,
	.open = open_waits,
	.arm = arm,
	.read = read_bank,
	.close = close_waits,
};
