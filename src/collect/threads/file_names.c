#include "collect/threads/file_names.h"

#include <arpa/inet.h>

#include "collect/symbols/finder.h"

#define NAMES_KEPT 16384

static const char *endpoint(int family, const __u8 *address, unsigned port, struct arena *arena)
{
	char host[INET6_ADDRSTRLEN];

	inet_ntop(family, address, host, sizeof(host));
	return arena_printf(arena, family == AF_INET ? "%s:%u" : "[%s]:%u", host, port);
}

static const char *describe_socket(const struct open_file *file, struct arena *arena)
{
	if (file->family != AF_INET && file->family != AF_INET6)
		return arena_printf(arena, "%ssocket:[%llu]",
				    file->family == AF_UNIX ? "unix " : "", file->inode);

	const char *protocol = file->type == SOCK_STREAM  ? "tcp"
			       : file->type == SOCK_DGRAM ? "udp"
							  : "ip";
	const char *local = endpoint(file->family, file->local, file->local_port, arena);

	return file->remote_port ? arena_printf(arena, "%s %s > %s", protocol, local,
						endpoint(file->family, file->remote,
							 file->remote_port, arena))
				 : arena_printf(arena, "%s %s", protocol, local);
}

/* What is in no folder, as a pipe or an eventfd, has only a name of its own. */
const char *file_names_describe(const struct open_file *file, struct arena *arena)
{
	const struct path_names *names = &file->path;
	char path[PATH_TEXT_MAX];

	if (S_ISSOCK(file->mode))
		return describe_socket(file, arena);
	finder_path_text(path, names, names->inner_length ? names->inner_length : names->length);
	if (S_ISFIFO(file->mode) && strlen(path) <= 1)
		return arena_printf(arena, "pipe:[%llu]", file->inode);
	if (!names->inner_length && !strncmp(path, "/[", 2))
		return arena_strdup(arena, path + 1);
	return arena_printf(arena, "%s%s",
			    names->length >= PATH_NAMES_MAX && !names->inner_length ? "..." : "",
			    path[0] ? path : "/");
}

void file_names_refresh(struct file_names *names)
{
	uint32_t slots = slots_in(OPEN_FILE_SETS), used = 0;

	if (!names->by_id.key_size || names->by_id.count > NAMES_KEPT) {
		file_names_free(names);
		names->by_id = MAP_OF(uint64_t, const char *);
	}
	for (uint32_t slot = 0; slot < slots; slot++)
		used += !!names->tags[slot];
	for (uint32_t slot = 0; used && slot < slots; slot++) {
		struct open_file *file = &names->files[slot];
		uint64_t id = names->tags[slot];

		if (!id || !__atomic_load_n(&file->ready, __ATOMIC_SEQ_CST))
			continue;
		if (!file_names_find(names, id))
			*(const char **)map_get(&names->by_id, &id) =
				file_names_describe(file, &names->arena);
		if (used > slots / 4) {
			file->ready = false;
			__atomic_store_n(&names->tags[slot], 0, __ATOMIC_SEQ_CST);
		}
	}
}

const char *file_names_find(const struct file_names *names, uint64_t id)
{
	const char *const *name = map_find(&names->by_id, &id);

	return name ? *name : NULL;
}

void file_names_free(struct file_names *names)
{
	map_clear(&names->by_id);
	arena_free(&names->arena);
}
