/* The waits as JSON. */
#include <inttypes.h>

#include "io/json/sections.h"

void codec_thread(struct codec o, struct thread *thread)
{
	FIELD(id, thread, pid);
	FIELD(id, thread, tid);
	FIELD_CHARS(thread, comm);
}

/* An idle CPU runs the task 0. */
static void codec_culprit(struct codec *c, const char *key, struct culprit *by)
{
	struct codec o = codec_object(c, key, &(bool){ by->kind != CULPRIT_UNKNOWN });

	if (o.in) {
		*by = NO_CULPRIT;
		by->kind = !o.node				   ? CULPRIT_UNKNOWN
			   : json_object_object_get(o.node, "irq") ? CULPRIT_INTERRUPT
								   : CULPRIT_TASK;
	}
	if (by->kind == CULPRIT_INTERRUPT) {
		codec_chars(&o, "irq", by->name, sizeof(by->name));
	} else if (by->kind != CULPRIT_UNKNOWN) {
		FIELD(id, by, pid);
		FIELD(id, by, tid);
		codec_chars(&o, "comm", by->name, COMM_SIZE);
	}
	if (o.in && by->kind == CULPRIT_TASK && !by->pid)
		by->kind = CULPRIT_IDLE;
}

static void codec_function(struct codec *c, const char *key, const char **name)
{
	codec_long_text(c, key, name);
}

void codec_names(struct codec *c, const char *key, name_list *stack)
{
	CODEC_LIST(c, key, stack, codec_function);
	codec_require(c, key, stack->n <= STACK_DEPTH_MAX, "a list of at most 1,024");
}

/* Not every reader of JSON can hold 64 bits. */
static void codec_address(struct codec *c, const char *key, uint64_t *address)
{
	char text[24];

	snprintf(text, sizeof(text), "0x%" PRIx64, *address);
	codec_chars(c, key, text, sizeof(text));
	if (c->in)
		*address = strtoull(text, NULL, 16);
}

/* A kind that a later release has added is read as no lock. */
static void codec_lock(struct codec *c, const char *key, struct wait_lock *lock)
{
	OBJECT;
	int kind = lock->kind - LOCK_FUTEX;

	if (!o.node)
		return;
	codec_name(&o, "kind", &kind, lock_names);
	if (o.in && kind == NONE)
		return;
	if (o.in)
		lock->kind = kind + LOCK_FUTEX;
	FIELD(some_text, lock, name);
	if (WRITTEN_IF(lock->address))
		FIELD(address, lock, address);
	if (WRITTEN_IF(lock->handed_over))
		FIELD(bool, lock, handed_over);
	if (WRITTEN_IF(lock->deadlocked))
		FIELD(bool, lock, deadlocked);
	o = codec_object(&o, "holder", &lock->has_holder);
	if (!o.node)
		return;
	codec_thread(o, &lock->holder);
	FIELD(names, &lock->place, stack);
	FIELD(text, &lock->place, function);
	if (WRITTEN_IF(lock->place.caller))
		FIELD(text, &lock->place, caller);
}

static void codec_other(struct codec *c, const char *key, struct wait_other *other)
{
	struct codec o = codec_object(c, key, &other->known);

	if (!o.node)
		return;
	FIELD(id, &other->process, pid);
	FIELD_CHARS(&other->process, comm);
	if (o.in)
		other->process.tid = other->process.pid;
	if (WRITTEN_IF(other->pct > 0)) {
		FIELD(text, other, path);
		FIELD(real, other, pct, 2);
	}
	if (o.in && !(other->pct > 0))
		other->pct = 0;
}

void codec_wait(struct codec *c, const char *key, struct wait *wait)
{
	OBJECT;

	codec_thread(o, &wait->thread);
	FIELD(name, wait, state, state_names);
	codec_require(&o, "state", wait->state > STATE_RUNNING, "runnable, throttled or blocked");
	FIELD(name, wait, kind, block_names);
	FIELD(text, wait, on);
	if (WRITTEN_IF(wait->state == STATE_THROTTLED))
		FIELD(text, wait, cgroup);
	FIELD(culprit, wait, by);
	if (WRITTEN_IF(wait->lock.kind))
		FIELD(lock, wait, lock);
	if (WRITTEN_IF(wait->file))
		FIELD(text, wait, file);
	if (WRITTEN_IF(wait->peer.known))
		FIELD(other, wait, peer);
	if (WRITTEN_IF(wait->disk))
		FIELD(text, wait, disk);
	if (WRITTEN_IF(wait->rival.known))
		FIELD(other, wait, rival);
	if (WRITTEN_IF(wait->function))
		FIELD(text, wait, function);
	FIELD(amount, wait, count);
	FIELD(amount, wait, ns);
	FIELD(amount, wait, max_ns);
	if (WRITTEN_IF(wait->ongoing))
		FIELD(bool, wait, ongoing);
	if (WRITTEN_IF(wait->joins))
		FIELD(bool, wait, joins);
	if (WRITTEN_IF(wait->earlier_ns))
		FIELD(amount, wait, earlier_ns);
}

static void codec_wall(struct codec *c, const char *key, struct wall *wall)
{
	static const char *const keys[STATE_COUNT] = { [STATE_RUNNING] = "running_ns",
						       [STATE_RUNNABLE] = "runnable_ns",
						       [STATE_THROTTLED] = "throttled_ns",
						       [STATE_BLOCKED] = "blocked_ns" };
	OBJECT;

	codec_thread(o, &wall->thread);
	for (int state = 0; state < STATE_COUNT; state++)
		codec_amount(&o, keys[state], &wall->ns[state]);
}

static void codec_delays(struct codec *c, const char *key, struct wake_delays *delays)
{
	struct codec o = codec_object(c, key, &delays->known);

	if (!o.node)
		return;
	FIELD(id, &delays->subject, pid);
	FIELD(id, &delays->subject, tid);
	FIELD(hist, delays, ns);
	o = codec_object(&o, "worst", &(bool){ delays->ns.count });
	codec_thread(o, &delays->worst);
	codec_instant(&o, "end_ns", &delays->worst_end_ns);
	if (o.in)
		delays->subject.cpu = NONE;
}

static void codec_runnable_wait(struct codec *c, const char *key, struct runnable_wait *longest)
{
	struct codec o = codec_object(c, key, &(bool){ longest->ns });

	if (!o.node)
		return;
	codec_thread(o, &longest->thread);
	FIELD(amount, longest, ns);
}

/* While they are not measured, the first two fields are null and the others left out. */
void codec_waits(struct codec o, struct waits *waits)
{
	struct waits unknown = { .rows.unknown = true };

	if (!o.in && !waits->known)
		waits = &unknown;
	CODEC_LIST(&o, "waits", &waits->rows, codec_wait);
	if (!WRITTEN_IF(waits->known)) {
		codec_count(&o, "waits_rest", &(uint64_t){ UNKNOWN });
	} else {
		codec_amount(&o, "waits_rest", &waits->rest_ns);
		codec_bool(&o, "waits_narrowed", &waits->narrowed);
		FIELD_LIST(waits, walls, codec_wall);
		codec_delays(&o, "wake_delays", &waits->delays);
		codec_delays(&o, "subject_wake_delays", &waits->subject_delays);
		FIELD(runnable_wait, waits, longest_runnable);
	}
	if (o.in && waits->rows.unknown) {
		*waits = (struct waits){ 0 };
	} else if (o.in) {
		waits->known = true;
		waits->walls.unknown = false;
	}
}

static void fields(struct codec o, struct frame *frame)
{
	codec_waits(o, &frame->waits);
}

const struct io_section waits_io = { .fields = fields };
