/* The files and sockets that threads have waited on, in a table of slots.h. A tag is an id. */
#pragma once

#include "bpf/common/paths.h"
#include "bpf/common/sockets.h"

#define OPEN_FILE_SETS 32

struct open_file {
	__u32 ready, mode;
	__u64 inode;
	struct endpoints endpoints; /* of a socket */
	struct path_names path;
};
