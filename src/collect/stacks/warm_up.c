#include "collect/stacks/warm_up.h"

#include <elf.h>
#include <fcntl.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

/* Our own C library, dynamic linker and vDSO are most other processes' too. */
bool warm_up_common_files(struct unwinder *unwinder)
{
	const Elf64_Ehdr *linker = (const void *)getauxval(AT_BASE);

	unwinder_report_file(unwinder, getauxval(AT_SYSINFO_EHDR));
	if (linker)
		unwinder_report_file(unwinder, (uint64_t)linker + linker->e_entry);
	return unwinder_report_file(unwinder, (uint64_t)getpid);
}

/* The kernel knows a file by what is mapped, so we map a page of it for a moment. */
static bool report_program(struct unwinder *unwinder, const char *path)
{
	struct stat file;

	if (stat(path, &file) || !S_ISREG(file.st_mode) || access(path, X_OK))
		return false;

	int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	void *page = mmap(NULL, 1, PROT_READ | PROT_EXEC, MAP_PRIVATE, fd, 0);

	if (page != MAP_FAILED) {
		unwinder_report_file(unwinder, (uint64_t)page);
		munmap(page, 1);
	}
	if (fd >= 0)
		close(fd);
	return true;
}

void warm_up_program(struct unwinder *unwinder, const char *program)
{
	char *folders = xstrdup(strchr(program, '/') ? NULL : getenv("PATH")), *rest = folders;
	char path[PATH_MAX];

	if (!folders)
		report_program(unwinder, program);
	for (const char *folder; (folder = strsep(&rest, ":"));) {
		snprintf(path, sizeof(path), "%s/%s", *folder ? folder : ".", program);
		if (report_program(unwinder, path))
			break;
	}
	free(folders);
}
