#include "collect/threads/file_names.h"

#include <arpa/inet.h>

#include "collect/symbols/finder.h"

#define NAMES_KEPT 16384

struct known_file {
	const char *name;
	struct endpoints endpoints; /* zeroed unless it is a socket */
};

struct address address_of_end(const struct endpoints *ends, int end)
{
	char host[INET6_ADDRSTRLEN] = "";
	struct address address;

	inet_ntop(ends->family, end == END_LOCAL ? ends->local : ends->remote, host, sizeof(host));
	snprintf(address.s, sizeof(address.s), ends->family == AF_INET ? "%s:%u" : "[%s]:%u", host,
		 end == END_LOCAL ? ends->local_port : ends->remote_port);
	return address;
}

static const char *describe_socket(const struct open_file *file, struct arena *arena)
{
	const struct endpoints *ends = &file->endpoints;

	if (ends->family != AF_INET && ends->family != AF_INET6)
		return arena_printf(arena, "%ssocket:[%llu]",
				    ends->family == AF_UNIX ? "unix " : "", file->inode);
	return arena_printf(arena, "%s %s%s%s",
			    ends->protocol == PROTOCOL_OF_TCP	? "tcp"
			    : ends->protocol == PROTOCOL_OF_UDP ? "udp"
								: "ip",
			    address_of_end(ends, END_LOCAL).s, ends->remote_port ? " > " : "",
			    ends->remote_port ? address_of_end(ends, END_REMOTE).s : "");
}

const char *file_names_path(const struct path_names *names, struct arena *arena)
{
	char path[PATH_TEXT_MAX];

	finder_path_text(path, names, names->inner_length ? names->inner_length : names->length);
	return arena_printf(arena, "%s%s",
			    names->length >= PATH_NAMES_MAX && !names->inner_length ? "..." : "",
			    path[0] ? path : "/");
}

/* What is in no folder, as a pipe or an eventfd, has only a name of its own. */
const char *file_names_describe(const struct open_file *file, struct arena *arena)
{
	if (S_ISSOCK(file->mode))
		return describe_socket(file, arena);

	const char *path = file_names_path(&file->path, arena);

	if (S_ISFIFO(file->mode) && strlen(path) <= 1)
		return arena_printf(arena, "pipe:[%llu]", file->inode);
	return !file->path.inner_length && !strncmp(path, "/[", 2) ? path + 1 : path;
}

void file_names_learn(struct file_names *names)
{
	uint32_t slots = slots_in(OPEN_FILE_SETS), used = 0;

	for (uint32_t slot = 0; slot < slots; slot++)
		used += !!names->tags[slot];
	for (uint32_t slot = 0; used && slot < slots; slot++) {
		struct open_file *file = &names->files[slot];
		uint64_t id = names->tags[slot];

		if (!id || !__atomic_load_n(&file->ready, __ATOMIC_SEQ_CST))
			continue;
		if (!file_names_find(names, id))
			*(struct known_file *)map_get(&names->by_id, &id) =
				(struct known_file){ file_names_describe(file, &names->arena),
						     S_ISSOCK(file->mode)
							     ? file->endpoints
							     : (struct endpoints){ .family = 0 } };
		if (used > slots / 4) {
			file->ready = false;
			__atomic_store_n(&names->tags[slot], 0, __ATOMIC_SEQ_CST);
		}
	}
}

void file_names_refresh(struct file_names *names)
{
	if (!names->by_id.key_size || names->by_id.count > NAMES_KEPT) {
		file_names_free(names);
		names->by_id = MAP_OF(uint64_t, struct known_file);
	}
	file_names_learn(names);
}

const char *file_names_find(const struct file_names *names, uint64_t id)
{
	const struct known_file *file = map_find(&names->by_id, &id);

	return file ? file->name : NULL;
}

const struct endpoints *file_names_connection(const struct file_names *names, uint64_t id)
{
	const struct known_file *file = map_find(&names->by_id, &id);

	return file && file->endpoints.remote_port ? &file->endpoints : NULL;
}

void file_names_free(struct file_names *names)
{
	map_clear(&names->by_id);
	arena_free(&names->arena);
}
