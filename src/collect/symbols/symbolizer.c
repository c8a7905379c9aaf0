#include "collect/symbols/symbolizer.h"

#include <inttypes.h>
#include <limits.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/map.h"
#include "base/text.h"
#include "collect/symbols/regions.h"
#include "collect/symbols/symbols.h"

#define MEMORY_LIMIT (1024UL << 20)

/* The executable mappings of the process last asked about. */
struct process {
	int pid;
	region_list regions;
	struct arena arena;
};

static void read_regions(struct process *process, int pid)
{
	char path[32];

	arena_free(&process->arena);
	*process = (struct process){ .pid = pid };
	snprintf(path, sizeof(path), "/proc/%d/maps", pid);

	FILE *maps = fopen(path, "re");

	if (maps) {
		process->regions = regions_parse(maps, &process->arena);
		fclose(maps);
	}
}

/* map_files reaches a deleted file too, but takes CAP_SYS_ADMIN; root reaches into containers. */
static const struct symbols *symbols_of(struct map *cache, int pid, const struct region *region)
{
	char root[32], path[PATH_MAX + 64];
	struct stat file;

	snprintf(root, sizeof(root), "/proc/%d/root", pid);
	snprintf(path, sizeof(path), "/proc/%d/map_files/%" PRIx64 "-%" PRIx64, pid, region->start,
		 region->end);
	if (stat(path, &file)) {
		snprintf(path, sizeof(path), "%s%s", root, region->path);
		if (stat(path, &file))
			return NULL;
	}

	struct symbols **symbols = map_get(cache, (uint64_t[2]){ file.st_dev, file.st_ino });

	if (!*symbols)
		*symbols = symbols_load(path, root);
	return *symbols;
}

/* Without a name, it is shown as its file and the offset in that. */
static void name_address(struct map *cache, const struct process *process, uint64_t address,
			 bool plain, struct place *place)
{
	text_copy(place->name, sizeof(place->name), process->regions.n ? "(unmapped)" : "(exited)");
	list_each(region, &process->regions) {
		if (address < region->start || address >= region->end)
			continue;

		bool file = region->path[0] == '/';
		uint64_t offset = address - region->start + region->offset;
		const struct symbols *symbols =
			file && !plain ? symbols_of(cache, process->pid, region) : NULL;
		const char *name = symbols ? symbols_find(symbols, offset) : NULL;
		const char *base = file		     ? basename(region->path)
				   : region->path[0] ? region->path
						     : "[anon]";

		char shown[sizeof(place->file)] = "";

		text_append(shown, sizeof(shown), "%s", base);
		text_copy(place->file, sizeof(place->file), shown);
		if (name)
			text_copy(place->name, sizeof(place->name), name);
		else
			snprintf(place->name, sizeof(place->name), "%s+0x%" PRIx64, shown, offset);
	}
}

static void describe(int pid, struct symbol_reply *reply)
{
	char status[4096], *threads;

	file_read_cmdline(reply->cmdline, sizeof(reply->cmdline), pid);
	file_read(status, sizeof(status), "/proc/%d/status", pid);
	threads = strstr(status, "\nThreads:");
	reply->threads = threads ? (int)strtol(threads + 9, NULL, 10) : -1;
}

static int by_pid(const void *a, const void *b, void *query)
{
	const struct user_address *addresses = ((struct symbol_query *)query)->addresses;

	return COMPARE(addresses[*(const int *)a].pid, addresses[*(const int *)b].pid);
}

/*
 * Answers queries until its socket closes. Addresses go by process, so that each one's maps are
 * read once.
 */
int symbolizer_main(void)
{
	struct map cache = MAP_OF(uint64_t[2], struct symbols *);
	struct process process = { 0 };
	struct symbol_query query;

	prctl(PR_SET_PDEATHSIG, SIGKILL);
	prctl(PR_SET_NAME, SYMBOLIZER_NAME);
	/* Reading large files is no reason to go ahead of other tasks, as the monitor does. */
	sched_setscheduler(0, SCHED_OTHER, &(struct sched_param){ 0 });
	setpriority(PRIO_PROCESS, 0, MAX(0, getpriority(PRIO_PROCESS, 0)));
	close(STDOUT_FILENO);
	close(STDERR_FILENO);
	setrlimit(RLIMIT_CORE, &(struct rlimit){ 0, 0 });
#if !defined(__SANITIZE_ADDRESS__) && \
	!defined(__SANITIZE_THREAD__) /* their shadows count as data */
	setrlimit(RLIMIT_DATA, &(struct rlimit){ MEMORY_LIMIT, MEMORY_LIMIT });
#endif
	while (recv(STDIN_FILENO, &query, sizeof(query), 0) == sizeof(query)) {
		int order[QUERY_MAX], count = CLAMP(query.count, 0, QUERY_MAX);
		struct symbol_reply reply = { 0 };

		for (int i = 0; i < count; i++)
			order[i] = i;
		qsort_r(order, (size_t)count, sizeof(order[0]), by_pid, &query);
		for (int i = 0; i < count; i++) {
			const struct user_address *asked = &query.addresses[order[i]];

			if (!i || asked->pid != process.pid)
				read_regions(&process, asked->pid);
			name_address(&cache, &process, asked->address, query.plain,
				     &reply.places[order[i]]);
		}
		describe(query.pid, &reply);
		send(STDIN_FILENO, &reply, sizeof(reply), MSG_NOSIGNAL);
	}
	_exit(0);
}
