#include "collect/tasks/lookup.h"

#include <limits.h>
#include <pthread.h>
#include <pwd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/map.h"
#include "base/text.h"
#include "collect/cgroup.h"

#define NAMES_KEPT 65536
#define CMDLINE_SIZE 256
#define LONG_CMDLINE_SIZE 1024
#define CGROUP_TRIES 3 /* the task that was to name it may have gone, and the next may not */

struct lookup_key {
	uint64_t kind, id;
};

struct lookup_job {
	struct lookup_key key;
	int tid;
};

/* `name` is NULL until it has been found. */
struct known_name {
	char *name;
	unsigned tries;
	bool waiting;
};

struct lookup {
	pthread_t thread;
	pthread_mutex_t lock;
	pthread_cond_t changed;
	struct map answers;
	LIST(struct lookup_job) jobs;
	bool busy, quit;
	bool stalled;	      /* on one job, since before the last deadline */
	char mount[PATH_MAX]; /* of cgroup v2; only the thread uses it */
};

static bool find_user(uid_t uid, char *name)
{
	struct passwd entry, *found = NULL;
	char strings[4096];

	getpwuid_r(uid, &entry, strings, sizeof(strings), &found);
	if (found)
		text_copy(name, PATH_MAX, found->pw_name);
	return found;
}

/* `name` has PATH_MAX bytes. */
static bool find(struct lookup *lookup, struct lookup_job job, char *name)
{
	if (job.key.kind == LOOKUP_USER)
		return find_user((uid_t)job.key.id, name);
	if (job.key.kind == LOOKUP_CMDLINE)
		return file_read_cmdline(name, CMDLINE_SIZE, job.tid);
	if (job.key.kind == LOOKUP_LONG_CMDLINE)
		return file_read_cmdline(name, LONG_CMDLINE_SIZE, job.tid);
	return (lookup->mount[0] || cgroup_mount(lookup->mount, sizeof(lookup->mount))) &&
	       cgroup_path(lookup->mount, job.key.id, job.tid, name);
}

static void forget_answers(struct lookup *lookup)
{
	size_t cursor = 0;

	for (struct known_name *answer; (answer = map_next(&lookup->answers, &cursor));)
		free(answer->name);
	map_clear(&lookup->answers);
}

/* The lock is let go during each look-up, so that asking and reading never wait for one. */
static void *work(void *argument)
{
	struct lookup *lookup = argument;
	char name[PATH_MAX];

	pthread_mutex_lock(&lookup->lock);
	while (!lookup->quit) {
		if (!lookup->jobs.n) {
			pthread_cond_broadcast(&lookup->changed);
			pthread_cond_wait(&lookup->changed, &lookup->lock);
			continue;
		}

		struct lookup_job job = lookup->jobs.v[--lookup->jobs.n];

		lookup->busy = true;
		pthread_mutex_unlock(&lookup->lock);

		bool found = find(lookup, job, name);

		pthread_mutex_lock(&lookup->lock);

		struct known_name *answer = map_get(&lookup->answers, &job.key);

		/* A process that has exited keeps the command line that it last had. */
		if (found) {
			free(answer->name);
			answer->name = xstrdup(name);
		}
		answer->waiting = lookup->busy = lookup->stalled = false;
	}
	pthread_mutex_unlock(&lookup->lock);
	return NULL;
}

struct lookup *lookup_new(void)
{
	struct lookup *lookup = xcalloc(1, sizeof(*lookup));

	pthread_mutex_init(&lookup->lock, NULL);
	pthread_cond_init(&lookup->changed, NULL);
	lookup->answers = MAP_OF(struct lookup_key, struct known_name);
	if (pthread_create(&lookup->thread, NULL, work, lookup))
		lookup->quit = lookup->stalled = true;
	return lookup;
}

void lookup_free(struct lookup *lookup)
{
	if (!lookup)
		return;

	struct timespec limit = clock_timespec(clock_read(CLOCK_REALTIME) + 200 * NS_PER_MS);
	bool running = !lookup->quit;

	pthread_mutex_lock(&lookup->lock);
	lookup->quit = true;
	pthread_cond_broadcast(&lookup->changed);
	pthread_mutex_unlock(&lookup->lock);
	/* A thread that hangs in a directory service keeps its memory until the process ends. */
	if (running && pthread_timedjoin_np(lookup->thread, NULL, &limit))
		return;
	forget_answers(lookup);
	free(lookup->jobs.v);
	free(lookup);
}

/* Whether asking again could not give another name. */
static bool is_settled(const struct known_name *answer, enum lookup_kind kind)
{
	if (kind == LOOKUP_CMDLINE || kind == LOOKUP_LONG_CMDLINE)
		return false;
	return answer->name || answer->tries >= (kind == LOOKUP_CGROUP ? CGROUP_TRIES : 1);
}

void lookup_ask(struct lookup *lookup, enum lookup_kind kind, uint64_t id, int tid)
{
	struct lookup_job job = { { kind, id }, tid };

	pthread_mutex_lock(&lookup->lock);
	if (lookup->answers.count > NAMES_KEPT) {
		forget_answers(lookup);
		lookup->jobs.n = 0;
	}

	struct known_name *answer = map_get(&lookup->answers, &job.key);

	if (!answer->waiting && !is_settled(answer, kind)) {
		answer->waiting = true;
		answer->tries++;
		*list_add(NULL, &lookup->jobs) = job;
	}
	pthread_mutex_unlock(&lookup->lock);
}

bool lookup_was_asked(struct lookup *lookup, enum lookup_kind kind, uint64_t id)
{
	pthread_mutex_lock(&lookup->lock);

	bool asked = map_find(&lookup->answers, &(struct lookup_key){ kind, id });

	pthread_mutex_unlock(&lookup->lock);
	return asked;
}

/* A thread that has missed one deadline is not waited for again until it has finished that job. */
void lookup_wait(struct lookup *lookup, uint64_t deadline)
{
	struct timespec limit = clock_timespec(deadline);

	pthread_mutex_lock(&lookup->lock);
	if (lookup->jobs.n)
		pthread_cond_broadcast(&lookup->changed);
	while (!lookup->stalled && (lookup->jobs.n || lookup->busy))
		lookup->stalled = pthread_cond_clockwait(&lookup->changed, &lookup->lock,
							 CLOCK_MONOTONIC, &limit) &&
				  (lookup->jobs.n || lookup->busy);
	pthread_mutex_unlock(&lookup->lock);
}

const char *lookup_name(struct lookup *lookup, enum lookup_kind kind, uint64_t id,
			struct arena *arena)
{
	pthread_mutex_lock(&lookup->lock);

	const struct known_name *answer =
		map_find(&lookup->answers, &(struct lookup_key){ kind, id });
	const char *name = answer ? arena_strdup(arena, answer->name) : NULL;

	pthread_mutex_unlock(&lookup->lock);
	return name;
}
