#include "collect/waits/lock_symbols.h"

#include "base/text.h"
#include "collect/symbols/helper.h"

/* The mappings of one file: where the first begins and ends, and where the last ends. */
struct loaded_file {
	unsigned long start, first_end, end, inode;
	char path[PATH_TEXT_MAX];
};

/* Variables that begin as zeros lie in a mapping with no file, straight after those of theirs. */
static bool find_file(struct loaded_file *file, int tid, uint64_t address)
{
	char line[PATH_MAX + 128];
	bool is_found = false;

	snprintf(line, sizeof(line), "/proc/%d/maps", tid);

	FILE *maps = fopen(line, "re");

	while (maps && fgets(line, sizeof(line), maps)) {
		char *rest, *path = strchr(line, '/');
		unsigned long start = strtoul(line, &rest, 16), end = strtoul(rest + 1, &rest, 16);
		unsigned long offset = strtoul(rest + strlen(" rwxp "), &rest, 16);
		unsigned long inode = strtoul(strchrnul(rest + 1, ' '), NULL, 10);

		line[strcspn(line, "\n")] = 0;
		if (path && !offset && (inode != file->inode || start != file->end)) {
			*file = (struct loaded_file){ start, end, end, inode };
			text_copy(file->path, sizeof(file->path), path);
		}
		if (address < end) {
			is_found = address >= start && file->inode &&
				   (inode ? inode == file->inode
					  : start == file->end && !strchr(line, '['));
			break;
		}
		if (inode && inode == file->inode)
			file->end = end;
	}
	if (maps)
		fclose(maps);
	return is_found;
}

/* A path leads to the debug files too, but only the link is sure to lead to what is mapped. */
static bool open_file(struct found_file *found, int tid, const struct loaded_file *file)
{
	struct stat status;
	char link[80];

	if (finder_open_path(found, tid, file->path) && !fstat(found->fd, &status) &&
	    status.st_ino == file->inode)
		return true;
	finder_close(found);
	snprintf(link, sizeof(link), "/proc/%d/map_files/%lx-%lx", tid, file->start,
		 file->first_end);
	return finder_open_link(found, link);
}

void lock_symbols_look_up(struct inquiry *inquiry)
{
	struct symbol_inquiry *asked = (struct symbol_inquiry *)inquiry;
	struct helper helper = { .quit_fd = -1 };
	struct loaded_file file = { 0 };
	struct found_file found;

	if (!find_file(&file, asked->tid, asked->address))
		return;
	if (open_file(&found, asked->tid, &file))
		helper_variable(&helper, &found, asked->address - file.start, asked->name);
	helper_stop(&helper);
	finder_close(&found);
}
