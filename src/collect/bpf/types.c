#include "collect/bpf/types.h"

#include <bpf/btf.h>
#include <errno.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/text.h"

struct named_type {
	uint64_t name_hash;
	uint32_t id;
	bool is_typedef;
};

struct copying {
	const struct btf *from;
	struct btf *to;
	struct map *ids; /* of the copies, by the kernel's ids */
	int failure;	 /* an errno */
};

/* Of a type that a program can ask about; otherwise 0. What follows "___" only names a variant. */
static uint64_t name_hash(const struct btf *btf, uint32_t id)
{
	const struct btf_type *type = btf__type_by_id(btf, id);

	if (!type->name_off ||
	    !(btf_is_composite(type) || btf_is_typedef(type) || btf_is_any_enum(type)))
		return 0;

	const char *name = btf__name_by_offset(btf, type->name_off), *variant = strstr(name, "___");
	char plain[128];

	if (!variant)
		return text_hash(name);
	snprintf(plain, sizeof(plain), "%.*s", (int)(variant - name), name);
	return text_hash(plain);
}

void types_open(struct types_file *file, const struct btf *kernel)
{
	uint32_t count = btf__type_cnt(kernel);
	struct rlimit size;

	file->copy_ids = MAP_OF(uint32_t, uint32_t);
	for (uint32_t id = 1; id < count; id++) {
		uint64_t name = name_hash(kernel, id);

		if (name)
			*list_add(NULL, &file->named) =
				(struct named_type){ name, id,
						     btf_is_typedef(btf__type_by_id(kernel, id)) };
	}
	getrlimit(RLIMIT_FSIZE, &size); /* which holds for a file in memory too */
	file->fd = size.rlim_cur == RLIM_INFINITY ? memfd_create("types", MFD_CLOEXEC) : -1;
	file->options = (struct bpf_object_open_opts){ .sz = sizeof(file->options),
						       .btf_custom_path =
							       file->fd >= 0 ? file->path : NULL };
	snprintf(file->path, sizeof(file->path), "/proc/self/fd/%d", file->fd);
}

bool types_has_typedef(const struct types_file *file, const char *name)
{
	uint64_t hash = text_hash(name);

	list_each(type, &file->named)
		if (type->name_hash == hash && type->is_typedef)
			return true;
	return false;
}

/* libbpf adds a type as it is, and has no way to change the ids in it but this. */
static struct btf_type *copy_at(const struct copying *copying, uint32_t id)
{
	return (struct btf_type *)btf__type_by_id(copying->to, id);
}

/*
 * With all that it is made of; returns its new id. Each pointer becomes one to void, as a field's
 * place does not depend on what it points to. The copy moves whenever another is added.
 */
static uint32_t copy_type(struct copying *copying, uint32_t id)
{
	const uint32_t *known = map_find(copying->ids, &id);

	if (!id || known)
		return known ? *known : 0;

	const struct btf_type *type = btf__type_by_id(copying->from, id);
	int added = btf__add_type(copying->to, copying->from, type);

	if (added < 0) {
		copying->failure = -added;
		return 0;
	}

	uint32_t copy = *(uint32_t *)map_get(copying->ids, &id) = (uint32_t)added;

	if (btf_is_composite(type)) {
		for (int i = 0; i < btf_vlen(type); i++) {
			uint32_t member = copy_type(copying, btf_members(type)[i].type);

			btf_members(copy_at(copying, copy))[i].type = member;
		}
	} else if (btf_is_array(type)) {
		struct btf_array array = *btf_array(type);

		array.type = copy_type(copying, array.type);
		array.index_type = copy_type(copying, array.index_type);
		*btf_array(copy_at(copying, copy)) = array;
	} else if (btf_is_ptr(type) || btf_is_typedef(type) || btf_is_mod(type)) {
		uint32_t target = btf_is_ptr(type) ? 0 : copy_type(copying, type->type);

		copy_at(copying, copy)->type = target;
	}
	return copy;
}

/* The hashes of the names of its types. */
static struct map names_in(const struct bpf_object *object)
{
	const struct btf *own = bpf_object__btf(object);
	struct map names = MAP_OF(uint64_t, bool);

	for (uint32_t id = 1; id < btf__type_cnt(own); id++)
		map_get(&names, &(uint64_t){ name_hash(own, id) });
	return names;
}

bool types_lack(const struct types_file *file, const struct bpf_object *object)
{
	if (file->fd < 0)
		return false;

	struct map wanted = names_in(object);
	bool lack = !file->copies;

	list_each(type, &file->named)
		lack |= map_find(&wanted, &type->name_hash) &&
			!map_find(&file->copy_ids, &type->id);
	map_clear(&wanted);
	return lack;
}

static void forget_copies(struct types_file *file)
{
	btf__free(file->copies);
	file->copies = NULL;
	map_clear(&file->copy_ids);
}

int types_fill(struct types_file *file, const struct btf *kernel, const struct bpf_object *object)
{
	if (!file->copies && !(file->copies = btf__new_empty()))
		return errno;

	struct copying copying = { kernel, file->copies, &file->copy_ids };
	struct map wanted = names_in(object);
	uint32_t size = 0;

	list_each(type, &file->named)
		if (map_find(&wanted, &type->name_hash))
			copy_type(&copying, type->id);

	const void *bytes = btf__raw_data(copying.to, &size);

	if (!copying.failure && (!bytes || ftruncate(file->fd, size) ||
				 pwrite(file->fd, bytes, size, 0) != (ssize_t)size))
		copying.failure = ENOMEM;
	if (copying.failure)
		forget_copies(file);
	map_clear(&wanted);
	return copying.failure;
}

void types_close(struct types_file *file)
{
	if (file->options.btf_custom_path)
		close(file->fd);
	forget_copies(file);
	free(file->named.v);
	*file = (struct types_file){ .fd = -1 };
}
