/*
 * Opens the files that samples have met, and those that name their code. Other users choose these
 * paths, so each is resolved inside one root, and only regular files are opened. All of it can
 * block.
 */
#pragma once

#include <sys/stat.h>

#include "collect/symbols/symbolizer.h"

#include "bpf/common/shared.h"
#include "bpf/common/slots.h"
#include "bpf/unwind/stacks.h"

struct found_file {
	int fd;
	int root; /* in which `path` leads to it; -1 if it has no path any more */
	char path[PATH_TEXT_MAX];
};

/*
 * The very file that was reported, or a copy of the vDSO. Close it also if this fails. `identifier`
 * is a descriptor of the program ask_identity().
 */
bool finder_open(struct found_file *found, const struct file_event *file_event, int identifier);
/*
 * These two open a file that the user has named: within the root of a process, or with 0 in ours;
 * and by a link of /proc, which leads to the very file. False, with errno, if there is none.
 */
bool finder_open_path(struct found_file *found, int pid, const char *path);
bool finder_open_link(struct found_file *found, const char *link);
/* From the first `length` bytes of its names. This one does not block. */
void finder_path_text(char text[PATH_TEXT_MAX], const struct path_names *path, size_t length);
void finder_close(struct found_file *found);
/* Opens up to DEBUG_FILES_MAX that may be its debug file, and returns how many. */
size_t finder_debug_files(const struct found_file *found, const struct elf_identity *identity,
			  int *fds);
/*
 * A file that debug information names, such as a .dwo; or -1. It is only ever an ELF file. `found`
 * may have no path.
 */
int finder_named_file(const struct found_file *found, const char *path);
/*
 * That of one of the event's lineage; -1 unless it is that process's own. `our_root` says that the
 * process has the root that we have.
 */
int finder_perf_map(const struct file_event *file_event, const struct forebear *process,
		    bool our_root, struct stat *file);
