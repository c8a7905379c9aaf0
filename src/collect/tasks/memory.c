#include "collect/tasks/memory.h"

#include <ctype.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"

#define REREADS_MAX 256 /* in one frame, of processes that have run and are not due */
#define SLEEPER_REREAD_NS (5 * NS_PER_SEC) /* its pages can be taken from it while it sleeps */
#define KILOBYTES_MAX (UINT64_C(1) << 50)

struct resident {
	uint64_t bytes, read_at;
};

static uint64_t number_at(const char *text)
{
	text += strspn(text, " \t");

	uint64_t number = isdigit((unsigned char)*text) ? strtoull(text, NULL, 10) : UNKNOWN;

	return number < KILOBYTES_MAX ? number : UNKNOWN;
}

uint64_t memory_parse_statm(const char *text)
{
	return number_at(text + strcspn(text, " "));
}

static uint64_t bytes_named(const char *text, const char *name)
{
	const char *line = strstr(text, name);
	uint64_t kilobytes = line ? number_at(line + strlen(name)) : UNKNOWN;

	return kilobytes == UNKNOWN ? UNKNOWN : kilobytes * 1024;
}

struct memory memory_parse_meminfo(const char *text)
{
	struct memory memory = { .total = bytes_named(text, "MemTotal:"),
				 .available = bytes_named(text, "MemAvailable:"),
				 .swap_total = bytes_named(text, "SwapTotal:"),
				 .swap_free = bytes_named(text, "SwapFree:") };

	memory.known = memory.total != UNKNOWN;
	return memory;
}

uint64_t memory_read_resident(int tid)
{
	char text[160];

	file_read(text, sizeof(text), "/proc/%d/statm", tid);

	uint64_t pages = memory_parse_statm(text);

	return pages == UNKNOWN ? UNKNOWN : pages * (uint64_t)getpagesize();
}

uint64_t memory_read_peak(int pid)
{
	char text[2048]; /* which has that line, unless the process is in hundreds of groups */

	file_read(text, sizeof(text), "/proc/%d/status", pid);
	return bytes_named(text, "\nVmHWM:");
}

static uint64_t count_named(const char *text, const char *name)
{
	const char *line = strstr(text, name);

	return line ? number_at(line + strlen(name)) : UNKNOWN;
}

struct paging memory_read_paging(void)
{
	char text[4096]; /* both lines are among the first 120 */

	file_read(text, sizeof(text), "/proc/vmstat");

	uint64_t pages = count_named(text, "\nworkingset_refault_file ");

	return (struct paging){ pages == UNKNOWN ? UNKNOWN : pages * (uint64_t)getpagesize(),
				count_named(text, "\npgmajfault ") };
}

/* The rows come heaviest first, so the rereads go to the busiest. */
void memory_fill(struct map *readings, struct frame *frame)
{
	struct map fresh = MAP_OF(int, struct resident);
	uint64_t now = clock_now();
	int rereads = 0;
	char text[2048]; /* which has the lines that are wanted */

	list_each(task, &frame->tasks) {
		task->rss_bytes = task->kthread && !task_has_ended(task) ? 0 : UNKNOWN;
		if (task->pid == NONE || task->kthread || task_has_ended(task))
			continue;

		struct resident *resident = map_get(&fresh, &task->pid);
		const struct resident *last =
			resident->read_at ? NULL : map_find(readings, &task->pid);
		bool due = last && now > last->read_at + SLEEPER_REREAD_NS;

		if (last && !due && (!task->cpus.n || rereads++ >= REREADS_MAX))
			*resident = *last;
		if (!resident->read_at)
			*resident = (struct resident){ memory_read_resident(task->tid), now };
		task->rss_bytes = resident->bytes;
	}
	map_clear(readings);
	*readings = fresh;
	file_read(text, sizeof(text), "/proc/meminfo");
	frame->memory = memory_parse_meminfo(text);
}
