#include "cli/command.h"

#include <errno.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "collect/live.h"
#include "cli/files.h"
#include "io/printer.h"
#include "io/text.h"
#include "report/waits.h"
#include "monitor.h"
#include "stats/command/totals.h"

/* Why the COMMAND could not be run. */
struct refusal {
	int code;     /* an errno */
	int of_login; /* and not of exec */
};

/* The COMMAND, with the loop that measures it. */
struct child {
	pid_t pid;
	int gate; /* a byte starts it; it answers with a struct refusal if it cannot run */
	struct refusal refusal;
	struct output summary; /* open if there is a --summary */
	/* Since the header's start. The end is the last frame's, which we get only after we detach.
	 */
	int64_t started_ns, ended_ns;
	struct command_totals totals;
	struct loop loop;
};

/* Forked before we block signals, raise limits or move to other CPUs, so that it keeps its own. */
static bool child_fork(struct child *child, const struct options *options, struct error *error)
{
	int ends[2];
	char go;

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) || (child->pid = fork()) < 0)
		return fail(error, "cannot start a process: %s; check ulimit -u", strerror(errno));
	if (!child->pid) {
		close(ends[0]);
		if (read(ends[1], &go, 1) == 1) {
			bool refused = options->run_as && !login_become(&options->login);

			if (!refused)
				execvp(options->command[0], options->command);
			send(ends[1], &(struct refusal){ errno, refused }, sizeof(struct refusal),
			     MSG_NOSIGNAL);
		}
		_exit(EXIT_CANNOT_MONITOR);
	}
	close(ends[1]);
	child->gate = ends[0];
	signal(SIGCHLD, SIG_DFL); /* if it were ignored, there would be no status to wait for */
	return true;
}

/* The header comes once everything is attached and counting. */
static bool take(void *self, struct message *message)
{
	struct child *child = self;

	if (message->type == MSG_HEADER) {
		child->totals.doubts.tick_hz = message->header.tick_hz;
		child->started_ns =
			MAX(0, (int64_t)clock_read(CLOCK_REALTIME) - message->header.start);
		send(child->gate, "", 1, MSG_NOSIGNAL);
		if (message->header.notice)
			text_write_note(message->header.notice);
	} else if (message->type == MSG_FRAME) {
		child->ended_ns = message->frame.end_ns;
		command_totals_add(&child->totals, &message->frame);
		if (message->frame.notice)
			text_write_note(message->frame.notice);
	} else if (message->type == MSG_NOTE) {
		text_write_note(message->note.text);
	} else if (message->type == MSG_TRIGGER) {
		text_write_firing(&message->firing);
	}
	return true;
}

static bool was_refused(void *self)
{
	struct child *child = self;

	recv(child->gate, &child->refusal, sizeof(child->refusal), MSG_DONTWAIT);
	return child->refusal.code;
}

/* Measures until the child has ended, which its pidfd tells. */
static bool follow(struct child *child, struct options *options, struct error *error)
{
	struct loop *loop = &child->loop;
	struct feed *feed = NULL;

	loop->front = (struct front){ child, .take = take, .has_failed = was_refused };
	loop->forward_pid = options->live.command_pid = child->pid;
	options->live.command = options->command[0];
	/* The list of hottest functions says nothing of who sends IPIs, or of waits. */
	child->totals.keeps_tree =
		!options->json && (options->presentation.view == VIEW_STACKS ||
				   options->live.settings.stack_kinds != 1U << STACKS_OF_CPU);
	loop->stop_fd = (int)syscall(SYS_pidfd_open, child->pid, 0);
	if (loop->stop_fd < 0)
		return fail(error, "pidfd_open failed: %s; allow that system call",
			    strerror(errno));

	bool ok = monitor_prepare_files(loop, options, error) &&
		  (!options->summary_path ||
		   output_open(&child->summary, options->summary_path, summary_rules, error));

	loop_block_signals(loop);
	ok = ok && (feed = live_open(&options->live, &loop->sink, error)) &&
	     monitor_start_files(loop, options, error) && loop_run(loop, feed, error);

	if (feed)
		feed->close(feed);
	close(loop->stop_fd);
	return ok;
}

/* The summary goes through the loop too, so that a recording has it. */
static bool write_summary(struct child *child, struct options *options, int status,
			  const struct rusage *usage, struct error *error)
{
	size_t size = 0;
	char *text = NULL;
	FILE *out = child->summary.open ? xmemstream(&text, &size) : stderr;
	struct printer printer = { out, options->json, .presentation = &options->presentation };
	struct message *message = message_new(MSG_SUMMARY);
	struct summary *summary = &message->summary;
	char line[1024] = "";

	for (char **word = options->command; *word; word++)
		text_append(line, sizeof(line), "%s%s", line[0] ? " " : "", *word);
	*summary = command_totals_finish(&child->totals, usage, &message->arena);
	summary->command = arena_strdup(&message->arena, line);
	summary->exit_status = status;
	summary->seconds = (double)MAX(0, child->ended_ns - child->started_ns) / 1e9;
	summary->wait_cause = wait_report_cause(summary, &message->arena);
	summary->diagnosis = review_diagnosis(&child->loop.review, &message->arena);
	child->loop.sink.send(&child->loop.sink, message_hold(message));
	printer_take(&printer, message);
	message_drop(message);
	if (options->json && (message = review_findings(&child->loop.review))) {
		printer_take(&printer, message);
		message_drop(message);
	}

	bool ok = printer_finish(&printer, error);

	if (child->summary.open) {
		fclose(out);
		ok = ok && (output_write(&child->summary, text, size, error)
				    ? output_keep(&child->summary, error)
				    : errno == EPIPE);
	}
	free(text);
	return ok;
}

/*
 * The child is waited for even if measuring failed: closing the gate ends one that has not started.
 */
static int run(struct child *child, struct options *options, struct error *error)
{
	const struct refusal *refusal = &child->refusal;
	struct rusage usage;
	int status;

	if (!child_fork(child, options, error))
		return EXIT_CANNOT_MONITOR;

	bool followed = follow(child, options, error);

	close(child->gate);
	wait4(child->pid, &status, 0, &usage);
	loop_watch_signals(); /* with nobody left to forward them to */
	if (refusal->of_login) {
		fail(error, "cannot run it as %.40s: %s; run sampletop as root", options->run_as,
		     strerror(refusal->code));
		return EXIT_CANNOT_MONITOR;
	}
	if (refusal->code) {
		fail(error, "cannot run %.200s: %s; check its name, its mode and PATH",
		     options->command[0], strerror(refusal->code));
		return refusal->code == ENOENT ? 127 : 126;
	}
	status = WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
	if (!followed || !write_summary(child, options, status, &usage, error))
		return EXIT_CANNOT_MONITOR;
	return status;
}

int command_run(struct options *options, struct error *error)
{
	struct child child = { 0 };

	if (!loop_init(&child.loop, error))
		return EXIT_CANNOT_MONITOR;

	int status = run(&child, options, error);

	if (!exports_finish(&child.loop.exports, error) && !status)
		status = EXIT_CANNOT_MONITOR;
	if (!review_finish(&child.loop.review, error) && !status)
		status = EXIT_CANNOT_MONITOR;
	if (!loop_finish_files(&child.loop, EXIT_CANNOT_MONITOR) && !status)
		status = EXIT_CANNOT_MONITOR;
	if (!status && options->fail_on_trigger && child.loop.fired)
		status = EXIT_TRIGGERED;
	loop_free(&child.loop);
	command_totals_free(&child.totals);
	output_close(&child.summary);
	return status;
}
