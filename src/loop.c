#include "loop.h"

#include <assert.h>
#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/signals.h"
#include "io/text.h"
#include "watchdog.h"

#define QUEUED_FRAMES_MAX 64
#define PATIENCE_NS (1500 * NS_PER_MS) /* after a signal, with output that makes no headway */
#define SIGNAL_LOOK_NS (50 * NS_PER_MS)

/*
 * A hangup that was ignored when we started, as under nohup, stays so. An ignored SIGINT does not:
 * a script's shell ignores it for all that it starts with &, and then ends us with kill -INT.
 */
static sigset_t ending_signals(void)
{
	struct sigaction hangup;
	sigset_t set;

	sigemptyset(&set);
	sigaddset(&set, SIGINT);
	sigaddset(&set, SIGTERM);
	sigaddset(&set, SIGQUIT);
	if (sigaction(SIGHUP, NULL, &hangup) || hangup.sa_handler != SIG_IGN)
		sigaddset(&set, SIGHUP);
	return set;
}

static sigset_t our_signals(const struct loop *loop)
{
	sigset_t set = ending_signals();

	if (loop->suspends)
		sigaddset(&set, SIGTSTP);
	if (loop->trigger_monitor)
		sigaddset(&set, SIGUSR1);
	return set;
}

void loop_watch_signals(void)
{
	sigset_t set = ending_signals();

	watchdog_start(&set);
}

void loop_block_signals(const struct loop *loop)
{
	sigset_t set = our_signals(loop);

	sigaddset(&set, SIGPIPE);
	sigaddset(&set, SIGXFSZ);
	pthread_sigmask(SIG_BLOCK, &set, NULL);
}

/* Tells the front end what it was too slow for, in the place where that was left out. */
static void report_skipped(struct loop *loop)
{
	struct message *message = message_skipped(&loop->skipped);

	if (message)
		queue_push(&loop->port.messages, message);
}

/* A feed that heeds room() loses no events here; another machine cannot be made to wait. */
static void show(struct loop *loop, struct message *message)
{
	struct traffic load = queue_load(&loop->port.messages), more = message_traffic(message);

	if (loop->front.take) {
		loop->front_done |= !loop->front.take(loop->front.self, message);
		message_drop(message);
	} else if (loop->front_done || (more.frames && load.frames >= QUEUED_FRAMES_MAX) ||
		   (more.events && load.events >= (uint64_t)8 * QUEUED_EVENTS_MAX) ||
		   (message->type == MSG_DETAIL && loop->skipped.frames)) {
		traffic_add(&loop->skipped, more);
		message_drop(message);
	} else {
		if (more.frames)
			report_skipped(loop);
		queue_push(&loop->port.messages, message);
	}
}

/* A textfile that has once been written may well be again. */
static bool files_are_lost(const struct loop *loop)
{
	return !loop->recorder.on &&
	       !(loop->trigger_monitor && loop->trigger_monitor->setup.armed) &&
	       (!loop->textfile || (loop->textfile->failing && !loop->textfile->written));
}

/* With -q, the failure of the last file is the run's. Otherwise it is a note. */
static void take_news(struct loop *loop)
{
	for (struct message *message; (message = queue_pop(&loop->news));) {
		if (message->type == MSG_NOTE && loop->only_files && files_are_lost(loop) &&
		    !loop->failure.text[0]) {
			fail(&loop->failure, "%s", message->note.text);
			message_drop(message);
		} else {
			show(loop, message);
		}
	}
}

/* Files first: while the storage keeps up, a frame that has been seen has been recorded. */
static void pass_on(struct loop *loop, struct message *message)
{
	if (!message)
		return;
	recorder_take(&loop->recorder, message);
	exports_take(&loop->exports, message);
	review_take(&loop->review, message);
	if (loop->textfile)
		textfile_take(loop->textfile, message);
	show(loop, message);
}

/* The firings that a recording has would be mistaken for what a search of it finds. */
static void pass_by_trigger_monitor(struct loop *loop, struct message *message)
{
	struct trigger_monitor *trigger_monitor = loop->trigger_monitor;

	if (message->type == MSG_HEADER)
		loop->refused |=
			!trigger_monitor_check(trigger_monitor, &message->header, &loop->failure);
	if (loop->refused || message->type == MSG_TRIGGER) {
		message_drop(message);
		return;
	}

	struct message *firing = trigger_monitor_take(trigger_monitor, message);

	loop->fired |= firing != NULL;
	pass_on(loop, message);
	pass_on(loop, firing);
	pass_on(loop, trigger_monitor_news(trigger_monitor));
}

static void send_message(struct sink *sink, struct message *message)
{
	struct loop *loop = (struct loop *)sink;

	if (message->type == MSG_FRAME)
		loop->source = message->frame.source.name;
	/* The findings that a file has would pass for those that end this run. */
	if ((message->type == MSG_REPLY && loop->own_request) ||
	    (message->type == MSG_FINDINGS && loop->review.concludes) ||
	    (loop->front.has_failed && loop->front.has_failed(loop->front.self)))
		message_drop(message);
	else if (loop->trigger_monitor)
		pass_by_trigger_monitor(loop, message);
	else
		pass_on(loop, message);
}

/*
 * How many events a feed may send now. Those that it holds back stay in its ring, which counts
 * drops.
 */
static size_t room(struct sink *sink)
{
	struct loop *loop = (struct loop *)sink;
	struct traffic load = queue_load(&loop->port.messages);
	size_t most = loop->port.event_room;

	if (!recorder_wants_events(&loop->recorder))
		return 0;
	/* A recording is not held back by a front end that is stuck. */
	if (loop->recorder.on && load.frames >= 2)
		return QUEUED_EVENTS_MAX;
	return load.frames >= QUEUED_FRAMES_MAX / 2 ? 0 : most - MIN(most, load.events);
}

bool loop_init(struct loop *loop, struct error *error)
{
	*loop = (struct loop){ .sink = { send_message, room },
			       .port.event_room = QUEUED_EVENTS_MAX,
			       .stop_fd = -1 };
	recorder_init(&loop->recorder, &loop->news);
	review_init(&loop->review, &loop->news);
	return queue_init(&loop->port.messages, error) && queue_init(&loop->port.requests, error) &&
	       queue_init(&loop->news, error);
}

void loop_free(struct loop *loop)
{
	assert(!loop->trigger_monitor); /* loop_finish_files() has closed it */
	recorder_free(&loop->recorder);
	review_free(&loop->review);
	textfile_close(loop->textfile);
	queue_free(&loop->news);
	queue_free(&loop->port.messages);
	queue_free(&loop->port.requests);
}

static void *run_front(void *argument)
{
	struct loop *loop = argument;

	loop->front.run(loop->front.self, &loop->port);
	queue_push(&loop->port.requests, message_new(MSG_END));
	return NULL;
}

static void arm(struct loop *loop, const char *condition)
{
	trigger_monitor_arm(loop->trigger_monitor, condition);
	pass_on(loop, trigger_monitor_news(loop->trigger_monitor));
}

/* One at a time, so that a flood of keys cannot hold up a frame. */
static void take_request(struct loop *loop, struct feed *feed)
{
	struct message *message = queue_pop(&loop->port.requests);

	if (message && message->type == MSG_END)
		loop->front_done = true;
	else if (message && message->type == MSG_FINISH)
		loop->finishing = true;
	else if (message && message->request.op == OP_RECORD)
		recorder_toggle(&loop->recorder);
	else if (message && message->request.op == OP_REPORT)
		review_save(&loop->review);
	else if (message && message->request.op == OP_TRIGGER && loop->trigger_monitor)
		arm(loop, message->request.text);
	else if (message && !feed->finished)
		feed->request(feed, &message->request);
	message_drop(message);
}

/* The first request ends a frame, which tells the source to go back to. */
static void suspend(struct loop *loop, struct feed *feed)
{
	struct request request = { .op = OP_SOURCE,
				   .source = { SOURCE_NONE, NONE },
				   .suspends = true };

	loop->own_request = true;
	if (!feed->finished)
		feed->request(feed, &request);
	request.source.name = loop->source;
	request.suspends = false;
	signals_stop();
	if (!feed->finished)
		feed->request(feed, &request);
	loop->own_request = false;
}

/* A command gets the terminal's own signals by itself, and we outlast it to sum it up. */
static bool take_signal(struct loop *loop, struct feed *feed, int fd)
{
	struct signalfd_siginfo signal;

	if (read(fd, &signal, sizeof(signal)) != sizeof(signal))
		return false;
	if (signal.ssi_signo == SIGTSTP) {
		suspend(loop, feed);
		return false;
	}
	if (signal.ssi_signo == SIGUSR1) {
		trigger_monitor_fire(loop->trigger_monitor);
		return false;
	}

	/* A hangup goes to the session's leader alone. */
	bool only_ours = signal.ssi_code != SI_KERNEL ||
			 (signal.ssi_signo == SIGHUP && getsid(0) == getpid());

	if (loop->forward_pid && only_ours)
		kill(loop->forward_pid, (int)signal.ssi_signo);
	if (loop->forward_pid)
		return false;
	watchdog_arm();
	return loop->signalled = true;
}

enum { WAIT_SIGNAL, WAIT_REQUEST, WAIT_NEWS, WAIT_STOP, WAIT_FEED, WAIT_FEED_TOO, WAIT_COUNT };

/* Returns whether a signal asks us to end. */
static bool wait_and_serve(struct loop *loop, struct feed *feed, struct pollfd *waits,
			   uint64_t until)
{
	uint64_t now = clock_now();
	struct timespec timeout = clock_timespec(until > now ? until - now : 0);

	if (ppoll(waits, WAIT_COUNT, until == NEVER ? NULL : &timeout, NULL) <= 0)
		return false;
	if (waits[WAIT_REQUEST].revents)
		take_request(loop, feed);
	if (waits[WAIT_NEWS].revents)
		take_news(loop);
	return waits[WAIT_SIGNAL].revents && take_signal(loop, feed, waits[WAIT_SIGNAL].fd);
}

static bool files_written(struct loop *loop, uint64_t deadline)
{
	return spool_wait(&loop->recorder.spool, deadline) &&
	       spool_wait(&loop->review.spool, deadline) &&
	       (!loop->trigger_monitor ||
		spool_wait(&loop->trigger_monitor->snapshots.spool, deadline)) &&
	       (!loop->textfile || spool_wait(&loop->textfile->spool, deadline));
}

static void finish_files(struct loop *loop)
{
	recorder_finish(&loop->recorder);
	if (loop->trigger_monitor)
		trigger_monitor_finish(loop->trigger_monitor);
	if (loop->textfile)
		textfile_finish(loop->textfile);
}

static uint64_t queued(struct loop *loop)
{
	struct traffic load = queue_load(&loop->port.messages);

	return load.frames + load.events;
}

/*
 * Lets the front end take what is queued. After a signal it is given up once it makes no headway.
 */
static void end_front(struct loop *loop, struct feed *feed, struct pollfd *waits)
{
	uint64_t deadline = loop->signalled ? clock_now() + PATIENCE_NS : NEVER, waiting;

	take_news(loop);
	report_skipped(loop);
	queue_push(&loop->port.messages, message_new(MSG_END));
	waits[WAIT_NEWS].fd = waits[WAIT_STOP].fd = -1;
	waits[WAIT_FEED].fd = waits[WAIT_FEED_TOO].fd = -1;
	for (waiting = queued(loop); !loop->front_done;) {
		if (clock_now() >= deadline && queued(loop) < waiting) {
			waiting = queued(loop);
			deadline = clock_now() + PATIENCE_NS;
		} else if (clock_now() >= deadline) {
			finish_files(loop);
			files_written(loop, clock_now() + SIGNAL_LOOK_NS);
			if (loop->front.rescue)
				loop->front.rescue();
			_exit(1);
		}
		if (wait_and_serve(loop, feed, waits, deadline))
			deadline = MIN(deadline, clock_now() + PATIENCE_NS);
	}
}

/* A COMMAND's findings come after its summary, and so are left to the caller. */
static void conclude(struct loop *loop)
{
	struct message *findings =
		loop->forward_pid || loop->refused ? NULL : review_findings(&loop->review);

	if (!findings)
		return;
	report_skipped(loop);
	show(loop, findings);
}

bool loop_run(struct loop *loop, struct feed *feed, struct error *error)
{
	sigset_t signals = our_signals(loop);
	struct pollfd waits[WAIT_COUNT] = {
		{ signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK), POLLIN, 0 },
		{ loop->port.requests.fd, POLLIN, 0 },
		{ loop->news.fd, POLLIN, 0 },
		{ loop->stop_fd, POLLIN, 0 },
		{ -1, POLLIN, 0 },
		{ -1, POLLIN, 0 },
	};
	bool has_front = loop->front.run;
	pthread_t thread;

	if (waits[WAIT_SIGNAL].fd < 0 ||
	    (has_front && (errno = pthread_create(&thread, NULL, run_front, loop))))
		return fail(error, "cannot start: %s; raise ulimit -n and ulimit -u",
			    strerror(errno));
	take_news(loop);
	while (!loop->signalled && !loop->front_done && !loop->finishing &&
	       !waits[WAIT_STOP].revents) {
		uint64_t next = feed->step(feed);

		if (feed->finished || loop->front_done || loop->failure.text[0])
			break;
		waits[WAIT_FEED].fd = feed->fds[0];
		waits[WAIT_FEED_TOO].fd = feed->fds[1];
		wait_and_serve(loop, feed, waits, next);
	}
	if (!feed->finished)
		feed->finish(feed);
	conclude(loop);
	if (has_front) {
		end_front(loop, feed, waits);
		pthread_join(thread, NULL);
	}
	close(waits[WAIT_SIGNAL].fd);
	*error = feed->failure.text[0] ? feed->failure : loop->failure;
	return !error->text[0] && (!loop->trigger_monitor ||
				   trigger_monitor_check_search(loop->trigger_monitor, error));
}

static size_t unwritten(struct loop *loop)
{
	return spool_backlog(&loop->recorder.spool) + spool_backlog(&loop->review.spool) +
	       (loop->trigger_monitor ? spool_backlog(&loop->trigger_monitor->snapshots.spool)
				      : 0) +
	       (loop->textfile ? spool_backlog(&loop->textfile->spool) : 0);
}

static const char *what_has_stalled(struct loop *loop)
{
	if (spool_backlog(&loop->recorder.spool))
		return "the recording lacks its end, as its storage or its reader has stalled";
	if (spool_backlog(&loop->review.spool))
		return "the report is not written, as its storage has stalled";
	if (loop->trigger_monitor && spool_backlog(&loop->trigger_monitor->snapshots.spool))
		return "the last snapshot lacks its end, as its storage has stalled";
	return "the textfile lacks the last frames, as its storage has stalled";
}

bool loop_finish_files(struct loop *loop, int status)
{
	sigset_t signals = ending_signals();
	size_t left = SIZE_MAX;
	uint64_t deadline = 0;

	finish_files(loop);
	while (!files_written(loop, clock_now() + SIGNAL_LOOK_NS)) {
		if (sigtimedwait(&signals, NULL, &(struct timespec){ 0 }) > 0) {
			watchdog_arm();
			loop->signalled = true;
		}
		if (!loop->signalled || unwritten(loop) < left) {
			left = unwritten(loop);
			deadline = clock_now() + PATIENCE_NS;
		} else if (clock_now() >= deadline) {
			text_write_note(what_has_stalled(loop));
			_exit(status);
		}
	}
	if (loop->trigger_monitor)
		trigger_monitor_close(loop->trigger_monitor);
	loop->trigger_monitor = NULL;
	for (struct message *message; (message = queue_pop(&loop->news)); message_drop(message))
		if (message->type == MSG_NOTE)
			text_write_note(message->note.text);
	return !loop->needs_files ||
	       !(loop->recorder.failed || (loop->textfile && loop->textfile->failing));
}
