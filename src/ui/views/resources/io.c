/* The I/O view: the disks, and who uses which file and which connection. */
#include "report/histogram.h"
#include "report/resources/io.h"
#include "ui/views/resources/panes.h"

#define DISK_LINES_SHARE 6 /* of the view's lines, the disks take at most one in so many */

enum { PANE_FILES, PANE_CONNECTIONS };

struct io_state {
	struct panes panes;
	bool histograms; /* in place of the two tables */
	uint64_t disk;	 /* the hash of the name of the selected file's */
	struct scroll buckets;
};

static const struct term terms[] = {
	{ "READ/s WRITE/s",
	  "bytes that have come from the disk or reached it, and not those of the page cache" },
	{ "REQ/s", "requests that have ended; FLUSH/s are those that empty the disk's own cache" },
	{ "BUSY%", "the time in which it had any request: that of /proc/diskstats, held to the "
		   "times of the requests" },
	{ "QUEUE DEVICE", "a request's mean time before the device got it, and in the device" },
	{ "MEAN P99 MAX", "of a request's whole time, from being queued to its end" },
	{ "DISK", "the one that did the transfer, also below a stacked device such as dm or md" },
	{ "PROCESS", "that asked for it. Writeback goes to the one that dirtied the pages" },
	{ "FILE", "its path as that process has it; in brackets, what has no file" },
	{ "IN/s OUT/s", "bytes that the process has received and sent, without headers" },
	{ "RTT", "TCP's own smoothed estimate of the round-trip time" },
	{ "RETR", "segments that were sent again" },
	{ "BY", "the protocol" },
	{ "LOCAL REMOTE",
	  "with * and ×N, the sum of N connections that began and ended within a frame" },
	{ 0 },
};

static const struct disk *chosen_disk(const struct io_state *state, const struct disk_io *io)
{
	list_each(disk, &io->disks)
		if (text_hash(disk->name) == state->disk)
			return disk;
	return io->disks.n ? io->disks.v : NULL;
}

static void draw_histograms(struct io_state *state, struct ui *ui, struct box box,
			    const struct disk *disk)
{
	if (!disk)
		return;

	struct table queue = report_histogram(&disk->queue_ns, "COUNT", true, &ui->scratch);
	struct table device = report_histogram(&disk->device_ns, "COUNT", true, &ui->scratch);
	struct box left = box_take_left(&box, box.width / 2);
	struct scroll beside = state->buckets;

	box_paragraph(&left, ROLE_TITLE, 1, " ",
		      arena_printf(&ui->scratch, "In the queue of %s", disk->name));
	box_paragraph(&box, ROLE_TITLE, 1, " ", "In the device");
	draw_table(&left, &queue, queue.rows > device.rows ? &state->buckets : &beside);
	draw_table(&box, &device, queue.rows > device.rows ? &beside : &state->buckets);
}

static const char *why_no_rows(struct ui *ui, bool known, int feature, const char *otherwise)
{
	const char *why = ui->header->header.features[feature].why;

	return !known && why ? why : otherwise;
}

static void draw_tables(struct io_state *state, struct ui *ui, struct box box,
			const struct frame *frame)
{
	const struct table tables[PANES] = { file_report_table(frame),
					     network_report_table(frame) };
	const char *const empty[PANES] = {
		why_no_rows(ui, frame->disk_io.known, FEATURE_FILES,
			    "No file was read from a disk or written to one"),
		why_no_rows(ui, frame->network.known, FEATURE_CONNECTIONS,
			    "Nothing was sent or received by TCP or UDP"),
	};

	panes_draw(&state->panes, box, tables, empty);

	int row = panes_selected(&state->panes, tables);

	if (row != NONE && state->panes.focus == PANE_FILES) {
		state->panes.selected = frame->disk_io.files.v[row].process;
		state->disk = text_hash(frame->disk_io.files.v[row].disk);
	} else if (row != NONE) {
		state->panes.selected = frame->network.connections.v[row].process;
	}
}

static void draw(void *self, struct ui *ui, struct box box)
{
	struct io_state *state = self;
	struct frame whole = panes_whole_frame(&state->panes, ui);

	if (!whole.disk_io.known && !whole.network.known) {
		ranked_draw_absence(ui, box, FEATURE_FILES);
		return;
	}

	struct frame frame = panes_narrow(&state->panes, ui, &whole);
	struct table disks = disk_report_table(&frame);
	const char *overflows = network_report_overflows(&frame, &ui->scratch);
	struct box head = box_take(&box, box.height < 12 || box.width >= 160 ? 1 : 2);

	box_paragraph(&head, ROLE_TITLE, head.height, " ",
		      frame.disk_io.known ? disk_report_headline(&frame, &ui->scratch) : "");
	panes_draw_scope(&state->panes, ui, &box);
	ranked_take_foot(&box, 8, io_report_losses(&whole).s, 0);
	ranked_take_foot(&box, 6, overflows ? overflows : "", 0);

	struct box top = box_take(
		&box,
		box.height < 12 ? 0 : 2 + CLAMP((int)disks.rows, 1, box.height / DISK_LINES_SHARE));
	struct box rows = box_take(&top, top.height - 1);

	draw_table(&rows, &disks, NULL);
	if (state->histograms)
		draw_histograms(state, ui, box, chosen_disk(state, &frame.disk_io));
	else
		draw_tables(state, ui, box, &frame);
}

static bool act(void *self, struct ui *ui, enum action_id action)
{
	struct io_state *state = self;

	if (action == DO_LATENCIES ||
	    (state->histograms && (action == DO_BACK || action == DO_NEXT_PANE))) {
		state->histograms = !state->histograms;
		state->buckets = (struct scroll){ .selected = NONE };
		return true;
	}
	return (state->histograms && scroll_act(&state->buckets, action)) ||
	       panes_act(self, ui, action);
}

static enum action_id click(void *self, struct ui *ui, int y, int x)
{
	return ((struct io_state *)self)->histograms ? DO_NOTHING : panes_click(self, ui, y, x);
}

static void take(void *self, const struct ui *ui, struct message *message)
{
	const struct frame *frame = &message->frame;

	if (message->type == MSG_FRAME && (frame->disk_io.known || frame->network.known))
		panes_take(self, &(struct frame){ .seconds = frame->seconds,
						  .disk_io = frame->disk_io,
						  .network = frame->network,
						  .loss = frame->loss });
}

static const char *label(const void *self, const struct ui *ui, enum action_id action)
{
	const struct io_state *state = self;

	return action == DO_NEXT_PANE &&
			       (state->histograms || state->panes.focus == PANE_CONNECTIONS)
		       ? "Files"
		       : NULL;
}

static const struct binding keys[] = {
	{ DO_ENTER, { ENTER_KEYS }, "go to this process's waits", "Waits" },
	{ DO_NEXT_PANE, { 'v' }, "select connections, or files", "Network" },
	{ DO_LATENCIES, { 'l' }, "histograms of the file's disk", "Latency" },
	{ DO_FILTER, { '/', KEY_F(4) }, "filter by name, path or host", "Filter" },
	{ DO_CLEAR, { '=' }, "show all processes", "All" },
	{ DO_GATHER, { 'X' }, "stop gathering, or start", "Stop", IF_MEASURING },
	{ 0 },
};

const struct view io_view = {
	.title = "I/O",
	.key = 'O',
	.question = "Who uses disk or network?",
	.gathers = SETTING(io),
	.stacks_of = STACKS_OF_DISK,
	.keys = keys,
	.bar = ACTIONS(DO_NEXT_PANE, DO_LATENCIES, DO_STACKS, DO_ENTER, DO_TOTALS, DO_FILTER,
		       DO_CLEAR, DO_ZERO, DO_GATHER),
	.terms = terms,
	.size = sizeof(struct io_state),
	.take = take,
	.zero = panes_forget,
	.forget = panes_forget,
	.draw = draw,
	.act = act,
	.label = label,
	.click = click,
	.totals_seconds = panes_totals_seconds,
};
