/* The files and sockets that threads have waited on, in a table of slots.h. A tag is an id. */
#pragma once

#include "bpf/common/paths.h"

#define OPEN_FILE_SETS 32

struct open_file {
	__u32 ready, mode;
	__u64 inode;
	__u16 family, type; /* these and the next are a socket's */
	__u16 local_port, remote_port;
	__u8 local[16], remote[16];
	struct path_names path;
};
