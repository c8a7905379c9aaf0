/* The JSON of disk, network and memory. Each of these describes fields of `o` itself. */
#pragma once

#include "io/section.h"

void codec_disk_io(struct codec o, struct disk_io *io);
void codec_network(struct codec o, struct network *network);
void codec_memory_use(struct codec o, struct memory_use *use);

static inline void codec_process(struct codec o, struct process *process)
{
	FIELD(id, process, pid);
	FIELD_CHARS(process, comm);
	if (WRITTEN_IF(process->followed))
		FIELD(bool, process, followed);
}

static inline void codec_rest(struct codec o, bool known, const char *key, const char *followed_key,
			      struct rest_bytes *rest)
{
	if (WRITTEN_IF(known))
		codec_amount(&o, key, &rest->all);
	else
		codec_count(&o, key, &(uint64_t){ UNKNOWN });
	if (WRITTEN_IF(rest->followed))
		codec_amount(&o, followed_key, &rest->followed);
}
