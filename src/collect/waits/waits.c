/* The waits instrument: when its programs are there, and whom they are to follow. */
#include <errno.h>
#include <unistd.h>

#include "base/clock.h"
#include "collect/bpf/features.h"
#include "collect/instrument.h"
#include "collect/stacks/profiler.h"
#include "collect/waits/blocked.h"

#define STEP_NS (100 * NS_PER_MS)
#define BUSY_STEP_NS (10 * NS_PER_MS) /* the ring of thread events then lasts for 3M a second */
#define LOOK_NS (250 * NS_PER_MS)     /* while any lock is waited for */
#define LAST_ANSWERS_NS (500 * NS_PER_MS)

struct wait_gathering {
	struct account account;
	struct blocked_threads blocked;
	uint64_t next_step, next_look;
	bool looks_once; /* in this frame, whether or not a lock is waited for */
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
	if (!code) {
		account_open(&waits->account);
		blocked_open(&waits->blocked, &waits->account);
		collection->waits = &waits->account;
	}
	return features_explain(kernel, FEATURE_WAITS, code, "there are no waits here", error);
}

static void arm(void *self, struct collection *collection)
{
	const struct bank_settings *banks = collection->kernel.control->bank;
	unsigned next = !kernel_bank(&collection->kernel);
	struct wait_gathering *waits = self;

	tell_subject(waits, next);
	if (banks[next].waits == COUNTING_STACKS && banks[!next].waits != COUNTING_STACKS) {
		wait_programs_note_sites(&waits->account.programs);
		sleepers_forget_stacks(&waits->blocked.sleepers, &waits->account.programs);
	}
	if (banks[next].explains && !banks[!next].explains)
		wait_programs_forget_calls(&waits->account.programs);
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

static struct profiler *profiler_with_tables(const struct collection *collection)
{
	return collection->profiler->unwinder.reach == REACH_STACKS ? collection->profiler : NULL;
}

static void refresh(struct wait_gathering *waits)
{
	struct account *account = &waits->account;

	blocked_take_answers(&waits->blocked, account, profiler_with_tables(waits->collection));
	activity_drain(&account->activity, waits->collection->kernel.control);
	file_names_refresh(&account->files);
	locks_refresh(&account->locks, &account->programs, &account->reasons, &account->files,
		      waits->blocked.inquiries);
}

/* A short COMMAND's lock may still be being looked up. */
static void await_answers(struct wait_gathering *waits)
{
	uint64_t deadline = clock_now() + LAST_ANSWERS_NS;

	for (; inquiries_open(waits->blocked.inquiries) && clock_now() < deadline; usleep(1000))
		blocked_take_answers(&waits->blocked, &waits->account, NULL);
}

static void read_bank(void *self, struct reading *reading)
{
	struct wait_gathering *waits = self;
	struct account *account = &waits->account;
	struct frame *frame = reading->frame;
	struct following following = following_of(waits, frame);
	struct profiler *profiler = profiler_with_tables(waits->collection);

	reasons_refresh(&account->reasons, &account->programs);
	refresh(waits);
	if (reading->last)
		await_answers(waits);
	blocked_find_deadlocks(&waits->blocked, account);
	account->places = places_make(profiler ? &profiler->kept : NULL, reading->arena);
	account->sockets = waits->collection->sockets;
	account_follow(account, &following);
	account_read(account, reading, profiler);
	frame->loss.full[TABLE_WAITS] += account->activity.lost;
	frame->loss.table_full += account->activity.lost;
	account->activity.lost = 0;
	if (profiler)
		kept_stacks_move(&profiler->kept, &profiler->frame, NS_PER_US);
}

static void keep_stacks(const struct account *account, struct kept_stacks *kept)
{
	const struct wait_programs *programs = &account->programs;

	for (uint32_t slot = 0; slot < slots_in(programs->limits.thread_sets); slot++) {
		if (!programs->thread_tags[slot])
			continue;
		kept_stacks_hold(kept, programs->thread_states[slot].now.stack);
		kept_stacks_hold(kept, programs->thread_states[slot].before.stack);
	}
	activity_hold_stacks(&account->activity, kept);
	kept_stacks_sweep(kept);
}

/* The spans have had their use of the activity and the stacks by now. */
static void resume(void *self, struct reading *reading)
{
	struct wait_gathering *waits = self;
	struct account *account = &waits->account;
	struct profiler *profiler = profiler_with_tables(waits->collection);

	places_free(&account->places);
	activity_end_frame(&account->activity, reading->bank, reading->end);
	if (profiler && kept_stacks_are_many(&profiler->kept))
		keep_stacks(account, &profiler->kept);
	waits->collection->profiler->is_borrowed &= waits->blocked.has_deadlock;
	if (!waits->collection->profiler->is_borrowed &&
	    !settings_take_wait_stacks(&reading->next->settings))
		sleepers_forget_stacks(&waits->blocked.sleepers, &account->programs);
	waits->next_step = 0;
	waits->looks_once = true;
}

/* A deadlock is worth its stacks, also where none were asked for. */
static void borrow_profiler(struct wait_gathering *waits)
{
	struct collection *collection = waits->collection;
	struct error why;

	if (!waits->blocked.has_deadlock || collection->profiler->is_borrowed ||
	    !kernel_has(&collection->kernel, FEATURE_USER_STACKS))
		return;
	collection->profiler->is_borrowed = waits->blocked.is_unfinished = true;
	if (!profiler_reach(collection->profiler, &collection->kernel, REACH_STACKS, &why))
		collection->kernel.notice =
			text_sentence("the deadlock has no stacks: %.600s", why.text);
}

static uint64_t step(void *self, struct collection *collection)
{
	struct wait_gathering *waits = self;
	struct blocked_threads *blocked = &waits->blocked;
	uint64_t now = clock_now();

	if (now < waits->next_step)
		return waits->next_step;
	refresh(waits);
	if (waits->looks_once || blocked->is_unfinished ||
	    (waits->account.locks.has_waiters && now >= waits->next_look)) {
		blocked_look(blocked, &waits->account, profiler_with_tables(collection),
			     &collection->plan.settings);
		borrow_profiler(waits);
		waits->looks_once = false;
		waits->next_look = now + LOOK_NS;
	}

	bool is_busy = settings_follow_threads(&collection->plan.settings) ||
		       blocked->is_unfinished || inquiries_open(blocked->inquiries);

	return waits->next_step = clock_now() + (is_busy ? BUSY_STEP_NS : STEP_NS);
}

static void close_waits(void *self)
{
	struct wait_gathering *waits = self;

	if (waits->collection && waits->collection->waits) {
		wait_programs_forget_calls(&waits->account.programs);
		waits->collection->profiler->is_borrowed = false;
		waits->collection->waits = NULL;
	}
	blocked_close(&waits->blocked);
	account_close(&waits->account);
}

const struct instrument waits_instrument = {
	.size = sizeof(struct wait_gathering),
	.check = check,
	.wanted = wanted,
	.open = open_waits,
	.arm = arm,
	.read = read_bank,
	.resume = resume,
	.step = step,
	.close = close_waits,
};
