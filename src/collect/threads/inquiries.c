#include "collect/threads/inquiries.h"

#include <pthread.h>
#include <sys/uio.h>

#include "base/memory.h"

/* The thread lives only while there is work. Whichever of the two sides is the last frees it all.
 */
struct inquiries {
	pthread_mutex_t lock;
	struct inquiry *waiting, *done;
	bool is_working, is_closed;
	size_t open; /* the asker's own */
};

static struct inquiry *pop(struct inquiry **list)
{
	struct inquiry *first = *list;

	if (first)
		*list = first->next;
	return first;
}

static void append(struct inquiry **list, struct inquiry *inquiry)
{
	while (*list)
		list = &(*list)->next;
	inquiry->next = NULL;
	*list = inquiry;
}

/* With the lock, which it lets go of. */
static void leave(struct inquiries *inquiries)
{
	bool is_last = inquiries->is_closed && !inquiries->is_working;

	pthread_mutex_unlock(&inquiries->lock);
	if (!is_last)
		return;
	while (inquiries->waiting || inquiries->done)
		free(pop(inquiries->waiting ? &inquiries->waiting : &inquiries->done));
	pthread_mutex_destroy(&inquiries->lock);
	free(inquiries);
}

static void *work(void *argument)
{
	struct inquiries *inquiries = argument;

	pthread_mutex_lock(&inquiries->lock);
	while (inquiries->waiting && !inquiries->is_closed) {
		struct inquiry *inquiry = pop(&inquiries->waiting);

		pthread_mutex_unlock(&inquiries->lock);
		inquiry->run(inquiry);
		pthread_mutex_lock(&inquiries->lock);
		append(&inquiries->done, inquiry);
	}
	inquiries->is_working = false;
	leave(inquiries);
	return NULL;
}

struct inquiries *inquiries_new(void)
{
	struct inquiries *inquiries = xcalloc(1, sizeof(*inquiries));

	pthread_mutex_init(&inquiries->lock, NULL);
	return inquiries;
}

void inquiries_free(struct inquiries *inquiries)
{
	if (!inquiries)
		return;
	pthread_mutex_lock(&inquiries->lock);
	inquiries->is_closed = true;
	leave(inquiries);
}

/* If no thread can be had, the next inquiry tries again. */
void inquiries_ask(struct inquiries *inquiries, struct inquiry *inquiry)
{
	pthread_t thread;

	inquiries->open++;
	pthread_mutex_lock(&inquiries->lock);
	append(&inquiries->waiting, inquiry);
	if (!inquiries->is_working && !pthread_create(&thread, NULL, work, inquiries)) {
		inquiries->is_working = true;
		pthread_detach(thread);
	}
	pthread_mutex_unlock(&inquiries->lock);
}

struct inquiry *inquiries_take(struct inquiries *inquiries)
{
	pthread_mutex_lock(&inquiries->lock);

	struct inquiry *inquiry = pop(&inquiries->done);

	pthread_mutex_unlock(&inquiries->lock);
	inquiries->open -= inquiry != NULL;
	return inquiry;
}

size_t inquiries_open(const struct inquiries *inquiries)
{
	return inquiries->open;
}

bool inquiries_read_memory(int tid, unsigned long long address, void *to, size_t size)
{
	struct iovec own = { to, size }, other = { (void *)address, size };

	return process_vm_readv(tid, &own, 1, &other, 1, 0) == (ssize_t)size;
}
