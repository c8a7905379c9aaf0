#include "collect/symbols/symbol_loader.h"

#include <fcntl.h>
#include <pthread.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "base/clock.h"
#include "collect/symbols/helper.h"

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
};

static enum errand_result read_perf_map(struct helper *helper, struct errand *errand)
{
	struct stat file;
	int fd = finder_perf_map(&errand->file_event, errand->our_root, &file);
	enum errand_result result = ERRAND_UNCHANGED;

	if (fd < 0)
		return ERRAND_NOT_FOUND;

	uint64_t version = slot_mix(slot_mix((uint64_t)file.st_size, (uint64_t)file.st_mtim.tv_sec),
				    (uint64_t)file.st_mtim.tv_nsec);

	if (version != errand->version)
		result = helper_symbol_table(helper, JOB_PERF_MAP, fd, NULL, 0,
					     &errand->symbol_table)
				 ? ERRAND_READ
				 : ERRAND_FAILED;
	errand->version = version;
	close(fd);
	return result;
}

static bool read_found(struct helper *helper, const struct found_file *found, struct errand *errand)
{
	int job = errand->table ? JOB_FUNCTIONS_AND_TABLE : JOB_FUNCTIONS, debug[DEBUG_FILES_MAX];
	struct elf_identity identity;

	if (!helper_identify(helper, found->fd, &identity))
		return false;

	size_t count = identity.stripped ? finder_debug_files(found, &identity, debug) : 0;
	/* A bad debug file must cost only its names. */
	bool ok =
		helper_symbol_table(helper, job, found->fd, debug, count, &errand->symbol_table) ||
		(count &&
		 helper_symbol_table(helper, job, found->fd, NULL, 0, &errand->symbol_table));

	while (count)
		close(debug[--count]);
	return ok;
}

static void run_errand(struct helper *helper, struct errand *errand, int identifier)
{
	struct found_file found = { .fd = -1, .root = -1 };

	errand->began_ns = clock_now();
	if (errand->file_event.kind == CODE_JIT)
		errand->result = read_perf_map(helper, errand);
	else if (!finder_open(&found, &errand->file_event, identifier))
		errand->result = ERRAND_NOT_FOUND;
	else
		errand->result = read_found(helper, &found, errand) ? ERRAND_READ : ERRAND_FAILED;
	finder_close(&found);
	errand->took_ns = clock_now() - errand->began_ns;
	errand->spent_ns = helper->spent_ns;
	helper->spent_ns = 0;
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
	while (!symbol_loader->quit && (symbol_loader->waiting.n || !symbol_loader->idle)) {
		if (!symbol_loader->waiting.n) {
			symbol_loader->idle++;
			pthread_cond_wait(&symbol_loader->changed, &symbol_loader->lock);
			symbol_loader->idle--;
			continue;
		}

		struct errand errand = take_next(&symbol_loader->waiting);

		symbol_loader->last_begun = clock_now();
		pthread_mutex_unlock(&symbol_loader->lock);
		run_errand(&helper, &errand, symbol_loader->identifier);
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

struct symbol_loader *symbol_loader_new(int identifier)
{
	struct symbol_loader *symbol_loader = xcalloc(1, sizeof(*symbol_loader));

	pthread_mutex_init(&symbol_loader->lock, NULL);
	pthread_cond_init(&symbol_loader->changed, NULL);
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
		symbol_table_free(&errand->symbol_table);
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

	if (any)
		*errand = take_out(&symbol_loader->done, symbol_loader->done.v);
	add_thread_if_needed(symbol_loader);
	pthread_mutex_unlock(&symbol_loader->lock);
	return any;
}
