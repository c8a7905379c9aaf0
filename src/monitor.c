#include "monitor.h"

#include <fcntl.h>
#include <signal.h>
#include <unistd.h>

#include "collect/live.h"
#include "cli/config.h"
#include "cli/files.h"
#include "io/printer.h"
#include "io/replay/replay.h"
#include "io/ssh/remote.h"
#include "io/ssh/server.h"
#include "io/text.h"
#include "ui/ui.h"

#define FIRST_PICTURE_SECONDS 0.1

static void run_printer(void *printer, struct port *port)
{
	printer_run(printer, port);
}

static bool print(void *printer, struct message *message)
{
	return printer_take(printer, message);
}

static void run_server(void *options, struct port *port)
{
	server_run(port, ((const struct options *)options)->restricted);
}

static void run_ui(void *ui, struct port *port)
{
	ui_run(ui, port);
}

static bool save(void *options, const struct presentation *presentation, int source,
		 const struct settings *settings, char place[PATH_MAX], struct error *error)
{
	return config_save(((struct options *)options)->config, presentation, source, settings,
			   place, error);
}

/* Any output can block, a file too. Only a replay, which has no time to keep, waits for it. */
static struct front printing_front(struct printer *printer, struct options *options)
{
	static char buffer[1 << 16];

	setvbuf(stdout, buffer, _IOFBF, sizeof(buffer));
	if (options->serve)
		return (struct front){ options, .run = run_server };
	if (options->quiet || options->replay)
		return (struct front){ printer, .take = print };
	return (struct front){ printer, .run = run_printer };
}

/*
 * Also with none armed, a key or SIGUSR1 may ask for one. A replay on a screen does its own
 * searching.
 */
static bool needs_trigger_monitor(const struct trigger_setup *triggers)
{
	return !triggers->searches || (triggers->armed && !triggers->on_screen);
}

bool monitor_prepare_files(struct loop *loop, const struct options *options, struct error *error)
{
	struct record_file *file = &loop->recorder.file;

	file->rules.replaces = options->overwrite;
	file->size_max = options->record_max;
	loop->recorder.compress = options->triggers.snapshots.compress;
	loop->only_files = options->quiet && !options->command;
	loop->needs_files = options->quiet || options->command;
	loop->exports = (struct exports){
		.detail = options->presentation.detail,
		.paths = { [EXPORT_FOLDED] = options->folded, [EXPORT_PPROF] = options->pprof },
		.of = options->replay && !options->typed[OPT_STACKS_OF]
			      ? NONE
			      : options->live.settings.stacks_of,
		.filter = &options->live.filter,
		.overwrite = options->overwrite
	};
	loop->review.presentation = &options->presentation;
	loop->review.path = options->report;
	loop->review.overwrite = options->overwrite;
	loop->review.has_key = options->triggers.on_screen;
	loop->review.concludes = options->why && !options->serve && !options->triggers.on_screen &&
				 (!options->quiet || options->command);
	if (!files_check(options, error))
		return false;
	if (options->prometheus)
		loop->textfile = textfile_open(options->prometheus, &loop->news);
	return !needs_trigger_monitor(&options->triggers) ||
	       (loop->trigger_monitor = trigger_monitor_open(&options->triggers, &options->live,
							     &loop->news, error));
}

bool monitor_start_files(struct loop *loop, const struct options *options, struct error *error)
{
	return (!options->record || recorder_start(&loop->recorder, options->record, error)) &&
	       exports_open(&loop->exports, error) && review_open(&loop->review, error);
}

/*
 * Waiting for a password or a pipe can be ended as in any program, so signals are taken after it.
 */
static struct feed *open_feed(struct options *options, struct loop *loop, bool screen,
			      struct error *error)
{
	struct feed *feed = NULL;

	signal(SIGINT, SIG_DFL); /* for the waits here; ending_signals() says why */
	if (options->replay)
		feed = replay_open(options->replay, &options->live, &options->triggers.conditions,
				   screen, &loop->sink, error);
	else if (options->ssh.host)
		feed = remote_open(&options->ssh, &options->live, screen, &loop->sink, error);
	loop->suspends = !screen && options->presentation.origin == ORIGIN_LIVE;
	if (screen || !options->replay)
		loop_block_signals(loop);
	if (screen)
		ui_block_signals();
	if (options->presentation.origin == ORIGIN_LIVE)
		feed = live_open(&options->live, &loop->sink, error);
	if (feed)
		loop_watch_signals();
	return feed;
}

/* main() has put a file that takes no writes in the place of one that was closed. */
static bool has_output(struct error *error)
{
	return (fcntl(STDOUT_FILENO, F_GETFL) & O_ACCMODE) != O_RDONLY ||
	       fail(error, "standard output is closed; redirect it to a file or to /dev/null, or "
			   "use -q with a file such as --record's");
}

bool monitor_run(struct options *options, bool *fired, struct error *error)
{
	struct printer printer = { options->quiet ? NULL : stdout, options->json,
				   &options->presentation,
				   .only_firings = options->replay && options->triggers.armed };
	bool piped = options->replay && !strcmp(options->replay, "-");
	bool screen = !options->batch && !options->json && !options->quiet && !options->serve &&
		      ui_possible(piped);
	struct setup *live = &options->live;
	struct feed *feed = NULL;
	struct ui *ui = NULL;
	struct loop loop;

	options_choose_output(options, screen);
	options->triggers.on_screen = screen;
	if (screen && !live->first_delay)
		live->first_delay = fmin(FIRST_PICTURE_SECONDS, live->settings.delay);
	/* A screen starts the stream itself, so that it knows to end it when Events is left. */
	live->settings.stream |= !screen && options->presentation.view == VIEW_EVENTS;
	if ((!options->quiet && !has_output(error)) || !loop_init(&loop, error))
		return false;

	bool ok = monitor_prepare_files(&loop, options, error) &&
		  (feed = open_feed(options, &loop, screen, error)) &&
		  monitor_start_files(&loop, options, error) &&
		  (!screen || (ui = ui_open(&options->presentation, save, options, error)));

	if (ok) {
		loop.front = ui ? (struct front){ ui, run_ui, .rescue = ui_rescue }
				: printing_front(&printer, options);
		ok = loop_run(&loop, feed, error);
	}
	ui_close(ui);
	if (feed)
		feed->close(feed);
	ok = exports_finish(&loop.exports, error) && ok;
	ok = review_finish(&loop.review, error) && ok;
	ok = loop_finish_files(&loop, 1) && ok;
	*fired = loop.fired;
	loop_free(&loop);
	return printer_finish(&printer, error) && ok;
}

/* For --check over ssh, which wants the header and nothing else. */
struct header_sink {
	struct sink sink;
	struct message *header;
};

static void keep_header(struct sink *sink, struct message *message)
{
	if (message->type == MSG_HEADER)
		message_keep(&((struct header_sink *)sink)->header, message);
	message_drop(message);
}

static struct message *remote_header(struct options *options, struct error *error)
{
	struct header_sink sink = { { keep_header } };
	sigset_t broken_pipe;

	/* The other end has said all it has to, and may be gone before we acknowledge that. */
	sigemptyset(&broken_pipe);
	sigaddset(&broken_pipe, SIGPIPE);
	sigprocmask(SIG_BLOCK, &broken_pipe, NULL);

	struct feed *feed = remote_open(&options->ssh, &options->live, false, &sink.sink, error);

	if (feed) {
		feed->step(feed);
		feed->close(feed);
	}
	return sink.header;
}

bool monitor_check(struct options *options, struct error *error)
{
	struct printer printer = { stdout, true, &options->presentation };
	struct message *header = options->ssh.host ? remote_header(options, error)
						   : live_check(&options->live, error);

	if (!header)
		return false;
	if (options->json)
		printer_take(&printer, header);
	else
		text_write_check(stdout, &header->header);
	message_drop(header);
	return printer_finish(&printer, error);
}
