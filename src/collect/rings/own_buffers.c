#include "collect/rings/own_buffers.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/text.h"
#include "collect/bpf/access.h"

#include "samples.skel.h"

static void *map_or_null(size_t size, int protection, int fd, size_t offset)
{
	void *memory = mmap(NULL, size, protection, MAP_SHARED, fd, (off_t)offset);

	return memory == MAP_FAILED ? NULL : memory;
}

static bool add_ring(struct own_buffers *set)
{
	struct mapped_ring *ring = list_add(NULL, &set->rings);

	ring->fd = bpf_map_create(BPF_MAP_TYPE_RINGBUF, "events", 0, 0, (uint32_t)set->size, NULL);
	if (ring->fd < 0)
		return false;
	ring->consumer = map_or_null(set->page, PROT_READ | PROT_WRITE, ring->fd, 0);
	ring->producer = map_or_null(set->page + 2 * set->size, PROT_READ, ring->fd, set->page);
	return ring->consumer && ring->producer;
}

void own_buffers_free(struct own_buffers *set)
{
	list_each(ring, &set->rings) {
		if (ring->consumer)
			munmap(ring->consumer, set->page);
		if (ring->producer)
			munmap(ring->producer, set->page + 2 * set->size);
		if (ring->fd >= 0)
			close(ring->fd);
	}
	free(set->rings.v);
}

/*
 * A change to a map of maps waits for an RCU
 * grace period, after which nothing writes to the old ones; so all go in with one call.
 *
 * From Linux 6.19 that period is an expedited one, with our hooks attached. spans/hazards.c says
 * why they cannot loop on it there.
 */
bool own_buffers_install(struct own_buffers *set, const struct kernel *kernel, uint64_t size,
			 struct error *error)
{
	uint32_t keys[CPU_LIMIT / CPUS_PER_RING],
		count = howmany(kernel->constants.cpu_limit, CPUS_PER_RING);
	int fds[CPU_LIMIT / CPUS_PER_RING];
	bool ok = true;

	*set = (struct own_buffers){ .page = (uint64_t)sysconf(_SC_PAGESIZE) };
	set->size = MAX(size, set->page);
	if (!access_has_descriptors(count))
		return access_explain_descriptors(error);
	for (uint32_t i = 0; ok && i < count; i++) {
		ok = add_ring(set);
		keys[i] = i;
		fds[i] = set->rings.v[i].fd;
	}
	if (ok && !bpf_map_update_batch(bpf_map__fd(kernel->samples->maps.rings), keys, fds, &count,
					NULL))
		return true;
	fail(error, "cannot make a ring of %s: %s; try a smaller one", brief_size(size).s,
	     strerror(errno));
	own_buffers_free(set);
	return false;
}

void own_buffers_uninstall(const struct own_buffers *set, const struct kernel *kernel)
{
	for (uint32_t i = 0; i < set->rings.n; i++)
		bpf_map_delete_elem(bpf_map__fd(kernel->samples->maps.rings), &i);
}

const struct record *own_buffers_next(const struct own_buffers *set, const struct mapped_ring *ring,
				      uint64_t *position)
{
	const char *at = (char *)ring->producer + set->page + (*position & (set->size - 1));
	uint32_t header = __atomic_load_n((const uint32_t *)at, __ATOMIC_ACQUIRE);
	uint32_t length = header & ~(uint32_t)(BPF_RINGBUF_BUSY_BIT | BPF_RINGBUF_DISCARD_BIT);

	*position += ROUND_UP(length + BPF_RINGBUF_HDR_SZ, 8);
	return header & BPF_RINGBUF_BUSY_BIT ? NULL : (const void *)(at + BPF_RINGBUF_HDR_SZ);
}
