#include "collect/threads/tables.h"

#include "bpf/common/open_files.h"
#include "bpf/common/thread_events.h"
#include "bpf/common/thread_logs.h"

static void share_table(struct object *object, const char *name, uint32_t entries)
{
	struct bpf_map *map = bpf_object__find_map_by_name(object->bpf, name);

	if (!map)
		return;
	list_each(other, &object->kernel->objects) {
		const struct bpf_map *made = bpf_object__find_map_by_name((*other)->bpf, name);

		if (*other != object && made && bpf_map__max_entries(made) == entries &&
		    bpf_map__fd(made) >= 0 && !bpf_map__reuse_fd(map, bpf_map__fd(made)))
			return;
	}
	bpf_map__set_max_entries(map, entries);
}

void thread_tables_share(struct object *object)
{
	uint32_t log_sets = LOG_SETS(object->kernel->constants.cpu_limit);

	share_table(object, "log_tags", log_sets);
	share_table(object, "thread_logs", slots_in(log_sets));
	share_table(object, "thread_events", THREAD_EVENTS);
	share_table(object, "open_file_tags", OPEN_FILE_SETS);
	share_table(object, "open_files", slots_in(OPEN_FILE_SETS));
}
