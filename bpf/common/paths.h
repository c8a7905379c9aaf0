/* A file's path, as the programs read it out of the kernel. */
#pragma once

#define PATH_NAMES_MAX 512
#define PATH_NAME_MAX 256
#define PATH_TEXT_MAX (PATH_NAMES_MAX + PATH_NAME_MAX + 1)

struct path_names {
	__u32 length;	    /* of `names` */
	__u32 inner_length; /* of those that lie within the process's root */
	/* Of the file and then of each folder above it, each ended by NUL. */
	char names[PATH_NAMES_MAX + PATH_NAME_MAX];
};
