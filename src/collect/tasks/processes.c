/* The processes instrument: which of a COMMAND's ran longest, and with what arguments. */
#include <errno.h>

#include "base/clock.h"
#include "base/file.h"
#include "collect/bpf/access.h"
#include "collect/bpf/object.h"
#include "collect/instrument.h"

#include "bpf/processes/processes.h"
#include "processes.skel.h"

#define DRAIN_NS (100 * NS_PER_MS)
#define RING_BYTES_PER_CPU \
	(512U << 10) /* for 1,400 short execs between two drains, or 120 long ones */
#define RING_BYTES_MAX (32U << 20)
#define LIVING_MAX 65536 /* beyond so many, the exits have been lost, and all are forgotten */

struct living_process {
	struct ended_process so_far; /* it owns its command line */
	int ppid;
	uint64_t end_ns;
	bool ended;
};

struct process_watch {
	struct object *object; /* NULL without a COMMAND */
	struct processes_bpf *skeleton;
	struct ring_buffer *ring;
	struct map living;	      /* by pid */
	struct ended_processes ended; /* in the running frame */
	struct lifetimes lifetimes;   /* likewise */
	struct arena arena;	      /* of those */
	uint64_t origin, lost, recursion, next_drain;
};

static void take_exec(struct ended_process *process, const struct process_news *news)
{
	char line[ARGUMENTS_SIZE] = "";
	size_t length = MIN(news->length, sizeof(line) - 1);

	memcpy(line, news->arguments, length);
	free((char *)process->cmdline);
	process->cmdline =
		file_join_arguments(line, sizeof(line), (long)length) ? xstrdup(line) : NULL;
}

static int take_news(void *self, void *record, size_t size)
{
	const struct process_news *news = record;
	struct process_watch *watch = self;

	((struct living_process *)map_get(&watch->living, &news->ppid))->so_far.has_children = true;

	struct living_process *process = map_get(&watch->living, &news->pid);
	struct ended_process *so_far = &process->so_far;

	if (news->kind == NEWS_OF_EXEC) {
		take_exec(so_far, news);
		return 0;
	}

	const struct living_process *parent = map_find(&watch->living, &news->ppid);

	/* One that has only forked has the arguments of its parent. */
	if (!so_far->cmdline && parent)
		so_far->cmdline = xstrdup(parent->so_far.cmdline);
	memcpy(so_far->comm, news->comm, COMM_SIZE - 1);
	so_far->pid = news->pid > 0 ? news->pid : NONE;
	so_far->runtime_ns += news->runtime_ns;
	/* The COMMAND itself was forked earlier, and has waited for us. */
	so_far->wall_ns = news->now_ns - MIN(news->now_ns, MAX(news->born_ns, watch->origin));
	process->ppid = news->ppid > 0 ? news->ppid : NONE;
	process->end_ns = news->now_ns - MIN(news->now_ns, watch->origin);
	process->ended |= news->kind == NEWS_OF_PROCESS_EXIT;
	return 0;
}

static bool forget(void *nothing, void *process)
{
	free((char *)((struct living_process *)process)->so_far.cmdline);
	return false;
}

static void add_lifetime(struct process_watch *watch, const struct living_process *process)
{
	const struct ended_process *ended = &process->so_far;
	struct lifetime life = { ended->pid,
				 process->ppid,
				 .cmdline = ended->cmdline,
				 .start_ns = (int64_t)(process->end_ns - ended->wall_ns),
				 .end_ns = (int64_t)process->end_ns,
				 .runtime_ns = ended->runtime_ns };

	memcpy(life.comm, ended->comm, COMM_SIZE);
	lifetimes_add(&watch->lifetimes, &life, LIFETIMES_MAX, &watch->arena);
}

static bool lives(void *self, void *value)
{
	struct living_process *process = value;
	struct process_watch *watch = self;

	if (!process->ended)
		return true;
	ended_processes_add(&watch->ended, &process->so_far, &watch->arena);
	add_lifetime(watch, process);
	return forget(NULL, process);
}

/* Threads that exit together tell of it in any order, so a process is summed up only afterwards. */
static void drain(struct process_watch *watch)
{
	ring_buffer__consume(watch->ring);
	map_keep(&watch->living, lives, watch);
	if (watch->living.count > LIVING_MAX)
		map_keep(&watch->living, forget, NULL);
	watch->next_drain = clock_now() + DRAIN_NS;
}

/* Returns an errno. */
static int load(struct process_watch *watch, struct kernel *kernel)
{
	struct processes_bpf *skeleton = watch->skeleton =
		OBJECT_OPEN(watch->object, kernel, processes);
	uint32_t bytes = RING_BYTES_PER_CPU;

	if (!skeleton)
		return errno;
	while (bytes < RING_BYTES_MAX && bytes / RING_BYTES_PER_CPU < kernel->constants.cpu_limit)
		bytes *= 2;
	skeleton->rodata->reads_user_memory = kernel_has(kernel, FEATURE_USER_STACKS);

	int code = object_load(watch->object, OBJECT_MAPS({ skeleton->maps.process_ring, bytes }));

	if (code || (code = object_attach(watch->object, NULL)))
		return code;
	watch->ring =
		ring_buffer__new(bpf_map__fd(skeleton->maps.process_ring), take_news, watch, NULL);
	return watch->ring ? 0 : errno;
}

/* A COMMAND is still worth measuring without this. */
static bool open_watch(void *self, struct collection *collection, struct error *error)
{
	struct process_watch *watch = self;
	struct error why;

	watch->living = MAP_OF(int, struct living_process);

	int code = collection->setup.command_pid ? load(watch, &collection->kernel) : 0;

	if (code && !collection->notice.text[0]) {
		access_explain_bpf(code, &why);
		collection->notice = text_sentence(
			"the command's longest processes are not listed: %.600s", why.text);
	}
	return true;
}

static void read_bank(void *self, struct reading *reading)
{
	struct ended_processes *ended = &reading->frame->ended;
	struct process_watch *watch = self;

	if (!watch->ring)
		return;
	watch->origin = reading->origin;
	drain(watch);
	ended->known = true;
	ended->lost = since_last(
		&watch->lost, __atomic_load_n(&watch->skeleton->bss->news_lost, __ATOMIC_SEQ_CST));
	ended->lost +=
		since_last(&watch->recursion, loader_recursion_misses(&watch->object->loader));
	list_each(process, &watch->ended.longest)
		ended_processes_add(ended, process, reading->arena);
	if (reading->frame->settings.why) {
		reading->frame->lifetimes.rest = watch->lifetimes.rest + ended->lost;
		list_each(life, &watch->lifetimes.rows)
			lifetimes_add(&reading->frame->lifetimes, life, LIFETIMES_MAX,
				      reading->arena);
	}
	arena_free(&watch->arena);
	watch->lifetimes = (struct lifetimes){ 0 };
	watch->ended = (struct ended_processes){ 0 };
}

static uint64_t step(void *self, struct collection *collection)
{
	struct process_watch *watch = self;

	if (watch->ring && clock_now() >= watch->next_drain)
		drain(watch);
	return watch->ring ? watch->next_drain : NEVER;
}

static void close_watch(void *self)
{
	struct process_watch *watch = self;

	ring_buffer__free(watch->ring);
	object_close(watch->object);
	map_keep(&watch->living, forget, NULL);
	map_clear(&watch->living);
	arena_free(&watch->arena);
}

const struct instrument processes_instrument = {
	.size = sizeof(struct process_watch),
	.open = open_watch,
	.read = read_bank,
	.step = step,
	.close = close_watch,
};
