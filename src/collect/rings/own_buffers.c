#include "collect/rings/own_buffers.h"

#include <bpf/bpf.h>
#include <errno.h>

#include "base/text.h"
#include "collect/bpf/access.h"
#include "collect/bpf/banks.h"

#include "samples.skel.h"
#include "stream.skel.h"

#define CPUS_PER_SIZE 32 /* that share --ring-size */
#define SLOTS_MIN 4

/* The tail call by which the program of that name reaches this writer; NULL if it is not loaded. */
static const struct bpf_map *slot_for(const struct kernel *kernel, const struct bpf_program *writer)
{
	const struct bpf_object *objects[] = { kernel->samples->obj, kernel->ipis };
	const char *name = bpf_program__name(writer);
	char slot[64];

	snprintf(slot, sizeof(slot), "%s_stream", name);
	for (size_t i = 0; i < COUNT_OF(objects) && objects[i]; i++) {
		const struct bpf_program *caller =
			bpf_object__find_program_by_name(objects[i], name);

		if (caller && bpf_program__autoload(caller))
			return bpf_object__find_map_by_name(objects[i], slot);
	}
	return NULL;
}

/* Returns an errno. */
static int load(struct own_buffers *set, struct kernel *kernel, uint64_t size)
{
	struct stream_bpf *skeleton = OBJECT_OPEN(set->object, kernel, stream);
	uint32_t cpus = kernel->constants.cpu_limit;
	struct bpf_program *writer;

	if (!skeleton)
		return errno;
	set->slot_size = sizeof(struct record) + sizeof(uint64_t) * kernel->constants.mask_words;
	set->size = MAX(size * howmany(cpus, CPUS_PER_SIZE), SLOTS_MIN * set->slot_size * cpus);
	set->slots_per_cpu = (uint32_t)(set->size / cpus / set->slot_size);
	skeleton->rodata->slots_per_cpu = set->slots_per_cpu;
	bpf_map__set_value_size(skeleton->maps.ring_slots, (uint32_t)set->slot_size);
	bpf_object__for_each_program(writer, skeleton->obj)
		bpf_program__set_autoload(writer, slot_for(kernel, writer));
	return object_load(set->object, OBJECT_MAPS({ skeleton->maps.ring_ends, cpus, &set->ends },
						    { skeleton->maps.ring_slots,
						      cpus * set->slots_per_cpu, &set->slots }));
}

/* Returns an errno. */
static int hand_events_to(const struct own_buffers *set, const struct kernel *kernel)
{
	struct bpf_program *writer;

	bpf_object__for_each_program(writer, set->object->bpf)
		if (bpf_program__autoload(writer) &&
		    bpf_map_update_elem(bpf_map__fd(slot_for(kernel, writer)), &(int){ 0 },
					&(int){ bpf_program__fd(writer) }, BPF_ANY))
			return errno;
	return 0;
}

bool own_buffers_install(struct own_buffers *set, struct kernel *kernel, uint64_t size,
			 struct error *error)
{
	*set = (struct own_buffers){ 0 };

	int code = load(set, kernel, size);

	if (!code && !(code = hand_events_to(set, kernel))) {
		banks_await(kernel, kernel_bank(kernel));
		return true;
	}
	if (code == ENOMEM || code == E2BIG)
		fail(error, "cannot make a ring of %s: %s; try a smaller one", brief_size(size).s,
		     strerror(code));
	else
		access_explain_bpf(code, error);
	own_buffers_free(set);
	return false;
}

void own_buffers_uninstall(const struct own_buffers *set, const struct kernel *kernel)
{
	struct bpf_program *writer;

	if (!set->object)
		return;
	bpf_object__for_each_program(writer, set->object->bpf)
		if (bpf_program__autoload(writer) && slot_for(kernel, writer))
			bpf_map_delete_elem(bpf_map__fd(slot_for(kernel, writer)), &(int){ 0 });
}

void own_buffers_free(struct own_buffers *set)
{
	object_close(set->object);
	*set = (struct own_buffers){ 0 };
}

uint64_t own_buffers_waiting(const struct own_buffers *set, int cpu)
{
	return __atomic_load_n(&set->ends[cpu].head, __ATOMIC_ACQUIRE) - set->ends[cpu].tail;
}

const struct record *own_buffers_peek(const struct own_buffers *set, int cpu, uint64_t nth)
{
	uint64_t place = set->ends[cpu].tail + nth;
	const struct record *record =
		(const void *)(set->slots +
			       ((size_t)cpu * set->slots_per_cpu + place % set->slots_per_cpu) *
				       set->slot_size);

	return __atomic_load_n(&record->published, __ATOMIC_ACQUIRE) == place + 1 ? record : NULL;
}

void own_buffers_take(struct own_buffers *set, int cpu, uint64_t count)
{
	__atomic_store_n(&set->ends[cpu].tail, set->ends[cpu].tail + count, __ATOMIC_RELEASE);
}
