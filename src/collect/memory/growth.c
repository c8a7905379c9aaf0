#include "collect/memory/growth.h"

#include <dirent.h>
#include <errno.h>
#include <signal.h>

#include "collect/tasks/memory.h"
#include "stats/resources/trend.h"

#define SWEEP_FRAMES 64	       /* after which those are forgotten whose exits no row has shown */
#define LARGE_RISE (256 << 10) /* bytes in one frame */

struct known_process {
	struct process process;
	uint64_t bytes;
	uint64_t peak;		     /* as of its last large rise; or 0 */
	int64_t growth;		     /* in the frame that is being read */
	uint64_t read_in;	     /* the last frame that had a row for it */
	struct rss_history *history; /* since it began to change; or NULL */
	bool has_ended;
};

void growth_open(struct growth *growth)
{
	DIR *folder = opendir("/proc");

	growth->processes = MAP_OF(int, struct known_process);
	for (const struct dirent *entry; folder && (entry = readdir(folder));) {
		int pid = (int)strtol(entry->d_name, NULL, 10);
		uint64_t bytes = pid > 0 ? memory_read_resident(pid) : UNKNOWN;

		if (bytes && bytes != UNKNOWN)
			*(struct known_process *)map_get(&growth->processes, &pid) =
				(struct known_process){ { pid }, bytes };
	}
	if (folder)
		closedir(folder);
}

/* It matters only while a history is short, and the file is dearer than statm. */
static void note_peak(struct known_process *known, uint64_t bytes)
{
	if (bytes < known->bytes + LARGE_RISE || known->history->stride > 1)
		return;

	uint64_t peak = memory_read_peak(known->process.pid);

	known->history->below_peak =
		peak != UNKNOWN && peak < known->peak + (bytes - known->bytes) / 2;
	known->peak = peak == UNKNOWN ? 0 : peak;
}

static void add_reading(struct known_process *known, uint64_t bytes, const struct frame *frame)
{
	if (!known->history && bytes != known->bytes) {
		known->history = xcalloc(1, sizeof(*known->history));
		if (known->bytes)
			rss_history_add(known->history, known->bytes, 0);
	}
	if (known->history) {
		known->history->delay = frame->settings.delay;
		rss_history_add(known->history, bytes, frame->seconds);
		note_peak(known, bytes);
	}
	known->growth = (int64_t)(bytes - known->bytes);
	known->bytes = bytes;
}

/* The first row of a process that has its memory gets all of its growth. */
static void take_living(struct growth *growth, struct task *task, const struct frame *frame)
{
	task->has_growth = true;
	if (task->pid == NONE || task->kthread || task->rss_bytes == UNKNOWN)
		return;

	struct known_process *known = map_get(&growth->processes, &task->pid);

	if (known->read_in == growth->frames)
		return;
	known->read_in = growth->frames;
	known->process = (struct process){ task->pid, .followed = task->command };
	memcpy(known->process.comm, task->process, COMM_SIZE);
	add_reading(known, task->rss_bytes, frame);
	task->growth_bytes = known->growth;
}

/* A leader can exit before its other threads, which then still have the memory. */
static void take_ended(struct growth *growth, struct task *task)
{
	struct known_process *known = task->tid == task->pid && task_has_ended(task)
					      ? map_find(&growth->processes, &task->pid)
					      : NULL;

	if (!known || known->read_in == growth->frames || known->has_ended ||
	    task->thread_count > 1)
		return;
	task->growth_bytes = -(int64_t)known->bytes;
	known->has_ended = true;
}

struct growth_listing {
	const struct growth *growth;
	struct frame *frame;
	struct arena *arena;
};

/* Returns whether it is still to be kept. One that has been flat for long needs no history. */
static bool list_process(void *context, void *value)
{
	const struct growth_listing *pass = context;
	struct known_process *known = value;
	bool has_row = known->read_in == pass->growth->frames;
	struct grower grower = { known->process };

	if (!has_row && pass->growth->frames % SWEEP_FRAMES == 0 && kill(known->process.pid, 0))
		known->has_ended |= errno == ESRCH;
	if (!has_row)
		add_reading(known, known->bytes, pass->frame);
	if (known->history && !known->has_ended &&
	    rss_history_trend(known->history) != TREND_FLAT) {
		grower.growth_bytes = known->growth;
		rss_history_describe(known->history, &grower, pass->arena);
		*list_add(pass->arena, &pass->frame->memory_use.growers) = grower;
	} else if (known->history && (known->has_ended || known->history->stride > 8)) {
		free(known->history);
		known->history = NULL;
	}
	return !known->has_ended;
}

void growth_read(struct growth *growth, struct frame *frame, struct arena *arena)
{
	growth->frames++;
	list_each(task, &frame->tasks)
		take_living(growth, task, frame);
	list_each(task, &frame->tasks)
		take_ended(growth, task);
	map_keep(&growth->processes, list_process,
		 &(struct growth_listing){ growth, frame, arena });
}

void growth_close(struct growth *growth)
{
	size_t cursor = 0;

	for (struct known_process *known; (known = map_next(&growth->processes, &cursor));)
		free(known->history);
	map_clear(&growth->processes);
}
