#include "collect/bpf/object.h"

#include <assert.h>
#include <errno.h>

struct object *object_adopt(struct kernel *kernel, void *generated,
			    struct bpf_object_skeleton *skeleton)
{
	struct object *object = xcalloc(1, sizeof(*object));

	*object = (struct object){ kernel, *skeleton->obj, skeleton, generated };
	kernel_share(kernel, object->bpf);
	*list_add(NULL, &kernel->objects) = object;
	return object;
}

static struct bpf_program *program_of(const struct object *object, const struct object_hook *hook)
{
	struct bpf_program *program = bpf_object__find_program_by_name(object->bpf, hook->program);

	assert(program);
	return program;
}

void object_keep_only(const struct object *object, const struct object_hook *hooks)
{
	loader_drop_all(object->bpf);
	for (; hooks->tracepoint; hooks++)
		bpf_program__set_autoload(program_of(object, hooks), true);
}

int object_load(struct object *object, const struct object_map *maps)
{
	for (const struct object_map *each = maps; each && each->map; each++)
		if (each->entries)
			bpf_map__set_max_entries(each->map, each->entries);

	int code = loader_load(&object->kernel->loader, object->skeleton);

	for (const struct object_map *each = maps; !code && each && each->map; each++) {
		void *memory = each->memory ? loader_map_memory(&object->loader, each->map) : NULL;

		if (memory)
			memcpy(each->memory, &memory, sizeof(memory));
		else if (each->memory)
			code = ENOMEM;
	}
	return code;
}

/* A program with types is bound to its hook at the load; the others are told theirs. */
static bool attach(struct object *object, const struct object_hook *hook)
{
	struct bpf_program *program = program_of(object, hook);

	errno = ENOENT;
	return !loader_hides(hook->tracepoint) &&
	       !loader_avoids_pair(&object->kernel->loader, hook->tracepoint) &&
	       loader_keep(&object->loader, program,
			   bpf_program__type(program) == BPF_PROG_TYPE_TRACING
				   ? bpf_program__attach(program)
				   : bpf_program__attach_raw_tracepoint(program, hook->tracepoint));
}

static int attach_by_sections(struct object *object)
{
	struct bpf_program *program;

	bpf_object__for_each_program(program, object->bpf)
		if (loader_would_attach(program) &&
		    !loader_keep(&object->loader, program, bpf_program__attach(program)))
			return errno;
	return 0;
}

int object_attach(struct object *object, const struct object_hook *hooks)
{
	bool attached = false;

	if (!hooks)
		return attach_by_sections(object);
	for (; hooks->tracepoint; hooks++) {
		if (!hooks->program || (hooks->fallback && attached))
			continue;
		attached = attach(object, hooks);
		if (!attached && !(hooks->optional && errno == ENOENT))
			return errno;
	}
	return 0;
}

void object_close(struct object *object)
{
	if (!object)
		return;
	object->kernel->closed_recursion_misses += loader_recursion_misses(&object->loader);
	list_keep(each, &object->kernel->objects, *each != object);
	loader_free(&object->loader);
	bpf_object__destroy_skeleton(object->skeleton);
	free(object->generated);
	free(object);
}

void objects_detach(const struct kernel *kernel)
{
	for (size_t i = kernel->objects.n; i--;)
		loader_detach(&kernel->objects.v[i]->loader);
}

uint64_t objects_recursion_misses(const struct kernel *kernel)
{
	uint64_t misses = kernel->closed_recursion_misses;

	list_each(object, &kernel->objects)
		misses += loader_recursion_misses(&(*object)->loader);
	return misses;
}
