#include "collect/symbols/symbol_loader.h"

#include <fcntl.h>
#include <pthread.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "base/clock.h"

#define THREADS_MAX 4
/* A large file takes some 40 MB to read, so only two at once. The rest are for files that hang. */
#define HELD_UP_NS(threads) ((threads) < 2 ? 100 * NS_PER_MS : 2 * NS_PER_SEC)
#define PASSED_OVER_NS (2 * NS_PER_SEC)
#define LEAVING_NS (500 * NS_PER_MS)

typedef LIST(struct errand) errand_list;

struct symbol_loader {
	pthread_mutex_t lock;
	pthread_cond_t changed;
	errand_list waiting, done;
	int threads, idle;
	uint64_t last_begun; /* an errand, or a thread */
	int quit_fd, identifier;
	bool quit;
	bool keeps_threads; /* as a helper ends with the thread that has started it */
};

void errand_free(struct errand *errand)
{
	symbol_table_free(&errand->symbol_table);
	helper_stop(&errand->helper);
	free(errand->lines);
	free(errand->locations);
}

static void close_all(const int *fds, size_t count)
{
	while (count)
		close(fds[--count]);
}

/* A forked process runs its parent's code, for which only the parent's map has names. */
static enum errand_result read_perf_maps(struct helper *helper, struct errand *errand)
{
	enum errand_result result = ERRAND_UNCHANGED;
	int fds[EVENT_LINEAGE_MAX];
	uint64_t version = 1;
	size_t count = 0;
	struct stat file;

	for (int i = EVENT_LINEAGE_MAX; i--;) {
		const struct forebear *process = &errand->file_event.lineage[i];

		if (!process->inner_pid ||
		    (fds[count] = finder_perf_map(&errand->file_event, process, errand->our_root,
						  &file)) < 0)
			continue;
		version = slot_mix(slot_mix(slot_mix(version, (uint64_t)file.st_size),
					    (uint64_t)file.st_mtim.tv_sec),
				   (uint64_t)file.st_mtim.tv_nsec);
		count++;
	}
	if (!count)
		return ERRAND_NOT_FOUND;
	if (version != errand->version)
		result = helper_symbol_table(helper, JOB_PERF_MAP, fds[0], fds + 1, count - 1,
					     &errand->symbol_table)
				 ? ERRAND_READ
				 : ERRAND_FAILED;
	errand->version = version;
	close_all(fds, count);
	return result;
}

/* A script's frames cannot be had later, so they do not wait for the interpreter's table. */
static void tell_of_python(struct symbol_loader *symbol_loader, const struct errand *errand,
			   const struct python_identity *python)
{
	pthread_mutex_lock(&symbol_loader->lock);
	*list_add(NULL, &symbol_loader->done) =
		(struct errand){ errand->slot, .result = ERRAND_IS_PYTHON, .python = *python };
	pthread_mutex_unlock(&symbol_loader->lock);
}

static size_t find_debug_files(const struct found_file *found, const struct elf_identity *identity,
			       int *fds)
{
	return identity->stripped || !identity->has_dwarf ? finder_debug_files(found, identity, fds)
							  : 0;
}

static bool read_found(struct symbol_loader *symbol_loader, struct helper *helper,
		       const struct found_file *found, struct errand *errand)
{
	uint32_t job = errand->table ? JOB_FUNCTIONS_AND_TABLE : JOB_FUNCTIONS;
	int debug[DEBUG_FILES_MAX];
	struct job_answer answer;

	if (!helper_identify(helper, found->fd, &answer))
		return false;
	if (answer.python.version[0])
		tell_of_python(symbol_loader, errand, &answer.python);

	size_t count = find_debug_files(found, &answer.identity, debug);
	/* A bad debug file must cost only its names. */
	bool ok =
		helper_symbol_table(helper, job, found->fd, debug, count, &errand->symbol_table) ||
		(count &&
		 helper_symbol_table(helper, job, found->fd, NULL, 0, &errand->symbol_table));

	errand->identity = answer.identity;
	close_all(debug, count);
	return ok;
}

/* A helper that has the file open needs it no more, so it may have gone. */
static enum errand_result read_lines(const struct found_file *found, struct errand *errand)
{
	struct helper *helper = &errand->helper;
	int debug[DEBUG_FILES_MAX];

	if (!helper->pid && found->fd < 0)
		return ERRAND_NOT_FOUND;
	if (!helper->pid) {
		size_t count = find_debug_files(found, &errand->identity, debug);

		helper_open_lines(helper, found->fd, debug, count);
		close_all(debug, count);
	}
	if (helper->pid)
		errand->locations =
			helper_lines(helper, found, errand->lines, &errand->location_bytes);
	errand->helper_bytes = helper_resident_bytes(helper);
	return errand->locations ? ERRAND_READ : ERRAND_FAILED;
}

static void run_errand(struct symbol_loader *symbol_loader, struct helper *helper,
		       struct errand *errand)
{
	struct found_file found = { .fd = -1, .root = -1 };
	bool is_jit = errand->file_event.kind == CODE_JIT;

	errand->began_ns = clock_now();
	errand->helper.quit_fd = symbol_loader->quit_fd;
	if (!is_jit)
		finder_open(&found, &errand->file_event, symbol_loader->identifier);
	if (errand->lines)
		errand->result = read_lines(&found, errand);
	else if (is_jit)
		errand->result = read_perf_maps(helper, errand);
	else if (found.fd < 0)
		errand->result = ERRAND_NOT_FOUND;
	else
		errand->result = read_found(symbol_loader, helper, &found, errand) ? ERRAND_READ
										   : ERRAND_FAILED;
	finder_close(&found);
	errand->took_ns = clock_now() - errand->began_ns;
	errand->spent_ns = helper->spent_ns + errand->helper.spent_ns;
	helper->spent_ns = errand->helper.spent_ns = 0;
}

static struct errand take_out(errand_list *list, struct errand *errand)
{
	struct errand taken = *errand;

	*errand = list->v[--list->n];
	return taken;
}

/* The smallest goes first, so that few stacks wait for long, but none is passed over for ever. */
static struct errand take_next(errand_list *waiting)
{
	struct errand *smallest = waiting->v, *oldest = waiting->v;

	list_each(errand, waiting) {
		smallest = errand->file_event.size < smallest->file_event.size ? errand : smallest;
		oldest = errand->asked_ns < oldest->asked_ns ? errand : oldest;
	}
	return take_out(waiting,
			clock_now() > oldest->asked_ns + PASSED_OVER_NS ? oldest : smallest);
}

/* The lock is let go during each errand. Of threads that have nothing to do, one stays. */
static void *work(void *argument)
{
	struct symbol_loader *symbol_loader = argument;
	struct helper helper = { .quit_fd = symbol_loader->quit_fd };

	pthread_mutex_lock(&symbol_loader->lock);
	while (!symbol_loader->quit &&
	       (symbol_loader->waiting.n || !symbol_loader->idle || symbol_loader->keeps_threads)) {
		if (!symbol_loader->waiting.n) {
			symbol_loader->idle++;
			pthread_cond_wait(&symbol_loader->changed, &symbol_loader->lock);
			symbol_loader->idle--;
			continue;
		}

		struct errand errand = take_next(&symbol_loader->waiting);

		symbol_loader->last_begun = clock_now();
		pthread_mutex_unlock(&symbol_loader->lock);
		run_errand(symbol_loader, &helper, &errand);
		pthread_mutex_lock(&symbol_loader->lock);
		*list_add(NULL, &symbol_loader->done) = errand;
	}
	pthread_mutex_unlock(&symbol_loader->lock);
	helper_stop(&helper);
	pthread_mutex_lock(&symbol_loader->lock);
	symbol_loader->threads--;
	pthread_cond_broadcast(&symbol_loader->changed);
	pthread_mutex_unlock(&symbol_loader->lock);
	return NULL;
}

/* With the lock held. */
static void add_thread_if_needed(struct symbol_loader *symbol_loader)
{
	pthread_t thread;

	if (!symbol_loader->waiting.n || symbol_loader->idle ||
	    symbol_loader->threads == THREADS_MAX ||
	    (symbol_loader->threads &&
	     clock_now() < symbol_loader->last_begun + HELD_UP_NS(symbol_loader->threads)) ||
	    pthread_create(&thread, NULL, work, symbol_loader))
		return;
	pthread_detach(thread);
	symbol_loader->threads++;
	symbol_loader->last_begun = clock_now();
}

struct symbol_loader *symbol_loader_new(int identifier, bool for_lines)
{
	struct symbol_loader *symbol_loader = xcalloc(1, sizeof(*symbol_loader));

	pthread_mutex_init(&symbol_loader->lock, NULL);
	pthread_cond_init(&symbol_loader->changed, NULL);
	symbol_loader->keeps_threads = for_lines;
	symbol_loader->quit_fd = eventfd(0, EFD_CLOEXEC);
	/* A copy, as a thread that hangs outlasts the original. */
	symbol_loader->identifier = fcntl(identifier, F_DUPFD_CLOEXEC, 0);
	return symbol_loader;
}

void symbol_loader_free(struct symbol_loader *symbol_loader)
{
	struct timespec limit = clock_timespec(clock_now() + LEAVING_NS);

	if (!symbol_loader)
		return;
	eventfd_write(symbol_loader->quit_fd, 1);
	pthread_mutex_lock(&symbol_loader->lock);
	symbol_loader->quit = true;
	pthread_cond_broadcast(&symbol_loader->changed);
	while (symbol_loader->threads &&
	       !pthread_cond_clockwait(&symbol_loader->changed, &symbol_loader->lock,
				       CLOCK_MONOTONIC, &limit))
		continue;

	bool left = !symbol_loader->threads;

	pthread_mutex_unlock(&symbol_loader->lock);
	/* A thread that hangs in a file system keeps this memory until the process ends. */
	if (!left)
		return;
	list_each(errand, &symbol_loader->done)
		errand_free(errand);
	list_each(errand, &symbol_loader->waiting)
		errand_free(errand);
	close(symbol_loader->quit_fd);
	close(symbol_loader->identifier);
	free(symbol_loader->waiting.v);
	free(symbol_loader->done.v);
	free(symbol_loader);
}

void symbol_loader_ask(struct symbol_loader *symbol_loader, const struct errand *errand)
{
	pthread_mutex_lock(&symbol_loader->lock);
	*list_add(NULL, &symbol_loader->waiting) = *errand;
	pthread_cond_broadcast(&symbol_loader->changed);
	add_thread_if_needed(symbol_loader);
	pthread_mutex_unlock(&symbol_loader->lock);
}

bool symbol_loader_take(struct symbol_loader *symbol_loader, struct errand *errand)
{
	pthread_mutex_lock(&symbol_loader->lock);

	bool any = symbol_loader->done.n;

	if (any) {
		*errand = *symbol_loader->done.v;
		memmove(symbol_loader->done.v, symbol_loader->done.v + 1,
			--symbol_loader->done.n * sizeof(*errand));
	}
	add_thread_if_needed(symbol_loader);
	pthread_mutex_unlock(&symbol_loader->lock);
	return any;
}
