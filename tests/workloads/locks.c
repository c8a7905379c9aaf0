/* Threads that wait for a lock behind one holder, beside others that only seem to; and a deadlock.
 */
#include <fcntl.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "load.h"

#define WORKERS 6
#define HOLD_NS 40000000
#define APART __attribute__((noinline))

static pthread_mutex_t table_lock = PTHREAD_MUTEX_INITIALIZER, *mutex = &table_lock;
static pthread_rwlock_t index_lock = PTHREAD_RWLOCK_INITIALIZER;
static enum { MUTEX, ON_HEAP, INHERITING, RWLOCK, FLOCK, BYTES } kind;
static const char *const kinds[] = { "mutex", "heap", "pi", "rwlock", "flock", "bytes", NULL };
static __thread int own_file;

static const struct job *the_job;
static _Atomic uint64_t held_until, held_from, waited_ns, behind_ns, calls;
static volatile int sink;

static void lock_bytes(short type)
{
	must(!fcntl(own_file, F_OFD_SETLKW, &(struct flock){ type, SEEK_SET, 100, 10 }), "fcntl");
}

static void take(bool writes)
{
	if (kind == RWLOCK)
		(writes ? pthread_rwlock_wrlock : pthread_rwlock_rdlock)(&index_lock);
	else if (kind == FLOCK)
		flock(own_file, LOCK_EX);
	else if (kind == BYTES)
		lock_bytes(F_WRLCK);
	else
		pthread_mutex_lock(mutex);
}

static void release(void)
{
	if (kind == RWLOCK)
		pthread_rwlock_unlock(&index_lock);
	else if (kind == FLOCK)
		flock(own_file, LOCK_UN);
	else if (kind == BYTES)
		lock_bytes(F_UNLCK);
	else
		pthread_mutex_unlock(mutex);
}

static void begin(const char *name)
{
	prctl(PR_SET_NAME, name);
	if (kind >= FLOCK)
		must((own_file = open("locked", O_RDWR | O_CREAT, 0600)) >= 0, "open");
}

/* A macro, so that the time is the caller's own in any build. */
#define compute(ns)                                     \
	for (uint64_t end = now() + (ns); now() < end;) \
		for (int i = 0; i < 20000; i++)         \
	sink++

/* With the lock: three quarters of the time running, and a quarter asleep. */
static APART void rewrite_segments(void)
{
	compute(HOLD_NS * 3 / 4);
}

static APART void flush_segments(void)
{
	usleep(HOLD_NS / 4000);
	sink++;
}

/* Without it, and for longer. */
static APART void plan_compaction(void)
{
	compute(HOLD_NS);
	usleep(HOLD_NS / 1000);
	sink++;
}

static void *compact(void *unused)
{
	begin("compactor");
	while (running(the_job)) {
		plan_compaction();
		take(true);
		held_from = now();
		rewrite_segments();
		flush_segments();
		held_until = now();
		release();
	}
	return NULL;
}

APART void serve_order(void)
{
	uint64_t began = now();

	take(false);

	uint64_t from = held_from > began ? held_from : began;

	waited_ns += now() - began;
	behind_ns += held_until > from ? held_until - from : 0;
	release();
	calls++;
}

static void *work(void *unused)
{
	for (begin("worker"); running(the_job); usleep(2000))
		serve_order();
	return NULL;
}

static pthread_mutex_t pool_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t pool_wanted = PTHREAD_COND_INITIALIZER;
static pthread_barrier_t meeting;
static sem_t tickets;

/* It waits in a futex in three ways, none of which is for a lock. */
static void *idle(void *unused)
{
	for (prctl(PR_SET_NAME, "idler");;) {
		pthread_barrier_wait(&meeting);
		sem_wait(&tickets);
		pthread_mutex_lock(&pool_lock);
		pthread_cond_wait(&pool_wanted, &pool_lock);
		pthread_mutex_unlock(&pool_lock);
	}
	return NULL;
}

static void stir_idler(void)
{
	usleep(20000);
	pthread_barrier_wait(&meeting);
	usleep(20000);
	sem_post(&tickets);
	usleep(20000);
	/* It may not have come to wait yet. */
	for (int waiting = 0; !waiting; usleep(1000)) {
		waiting = __atomic_load_n(&pool_wanted.__data.__wrefs, __ATOMIC_SEQ_CST) >> 3;
		pthread_cond_signal(&pool_wanted);
	}
}

static void choose_kind(const char *name)
{
	pthread_mutexattr_t inheriting;

	while (kinds[kind] && name && strcmp(kinds[kind], name) != 0)
		kind++;
	must(kinds[kind], "no such kind of lock");
	if (kind == ON_HEAP)
		pthread_mutex_init(mutex = malloc(sizeof(pthread_mutex_t)), NULL);
	if (kind != INHERITING)
		return;
	pthread_mutexattr_init(&inheriting);
	pthread_mutexattr_setprotocol(&inheriting, PTHREAD_PRIO_INHERIT);
	pthread_mutex_init(mutex, &inheriting);
}

void load_convoy(struct job *job)
{
	pthread_t threads[WORKERS + 1], idler;

	the_job = job;
	choose_kind(job->rest[0]);
	pthread_barrier_init(&meeting, NULL, 2);
	sem_init(&tickets, 0, 0);
	pthread_create(&idler, NULL, idle, NULL);
	for (int i = 0; i <= WORKERS; i++)
		pthread_create(&threads[i], NULL, i ? work : compact, NULL);
	for (int round = 0; round < 4; round++)
		stir_idler();
	for (int i = 0; i <= WORKERS; i++)
		pthread_join(threads[i], NULL);
	report(job, "\"calls\":%lu,\"waited_ns\":%lu,\"behind_ns\":%lu,", (unsigned long)calls,
	       (unsigned long)waited_ns, (unsigned long)behind_ns);
}

static pthread_mutex_t accounts_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t ledger_lock = PTHREAD_MUTEX_INITIALIZER;

static APART void take_both(pthread_mutex_t *first, pthread_mutex_t *second)
{
	pthread_mutex_lock(first);
	pthread_barrier_wait(&meeting);
	pthread_mutex_lock(second);
	sink++;
}

static APART void *transfer(void *unused)
{
	prctl(PR_SET_NAME, "teller");
	take_both(&accounts_lock, &ledger_lock);
	return NULL;
}

static APART void *audit(void *unused)
{
	prctl(PR_SET_NAME, "auditor");
	take_both(&ledger_lock, &accounts_lock);
	return NULL;
}

/* It is stuck behind the two, and has no part in their cycle. */
static APART void *look_on(void *unused)
{
	prctl(PR_SET_NAME, "customer");
	pthread_barrier_wait(&meeting);
	pthread_mutex_lock(&accounts_lock);
	return NULL;
}

void load_deadlock(struct job *job)
{
	pthread_t thread;

	pthread_barrier_init(&meeting, NULL, 3);
	pthread_create(&thread, NULL, transfer, NULL);
	pthread_create(&thread, NULL, audit, NULL);
	pthread_create(&thread, NULL, look_on, NULL);
	while (running(job))
		usleep(10000);
	report(job, "%s", "");
}

#define PROTECTIONS 50

static _Atomic int protections;

/* In a slow guest the page faults alone can take all the time, and they need no mmap_lock. */
static bool is_mapping(void)
{
	return running(the_job) || protections < PROTECTIONS;
}

static APART void populate_cache(void)
{
	size_t size = 64 << 20;
	char *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	must(memory != MAP_FAILED, "mmap");
	madvise(memory, size, MADV_NOHUGEPAGE);
	for (size_t at = 0; at < size; at += 4096)
		memory[at] = 1;
	for (int turn = 0; turn < PROTECTIONS && is_mapping(); turn++, protections++)
		mprotect(memory, size, turn % 2 ? PROT_READ | PROT_WRITE : PROT_READ);
	munmap(memory, size);
}

static void *protect(void *unused)
{
	for (prctl(PR_SET_NAME, "protector"); is_mapping();)
		populate_cache();
	return NULL;
}

void load_mapper(struct job *job)
{
	pthread_t thread;

	the_job = job;
	pthread_create(&thread, NULL, protect, NULL);
	for (; is_mapping(); usleep(500))
		munmap(mmap(NULL, 4096, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 4096);
	pthread_join(thread, NULL);
	report(job, "%s", "");
}

static void *take_turns(void *unused)
{
	uint64_t own = 0;

	for (; own % 256 || running(the_job); own++) {
		pthread_mutex_lock(&table_lock);
		for (int i = 0; i < the_job->number; i++)
			sink++;
		pthread_mutex_unlock(&table_lock);
	}
	calls += own;
	return NULL;
}

void load_turns(struct job *job)
{
	pthread_t threads[WORKERS];

	the_job = job;
	for (int i = 0; i < WORKERS; i++)
		pthread_create(&threads[i], NULL, take_turns, NULL);
	for (int i = 0; i < WORKERS; i++)
		pthread_join(threads[i], NULL);
	report(job, "\"calls\":%lu,", (unsigned long)calls);
}
