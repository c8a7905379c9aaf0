#include "collect/symbols/symbolizer.h"

#include <malloc.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/file.h"
#include "collect/bpf/loader.h"
#include "collect/lines/locator.h"
#include "collect/sites/sites.h"
#include "collect/symbols/perf_map.h"
#include "collect/symbols/sandbox.h"
#include "collect/symbols/symbols.h"
#include "collect/symbols/variables.h"
#include "collect/tables/instructions.h"
#include "collect/tables/unwind_table.h"

static bool has_debug_frame(const struct elf_file *file)
{
	return elf_file_section(file, ".debug_frame", &(GElf_Shdr){ 0 }) ||
	       elf_file_section(file, ".zdebug_frame", &(GElf_Shdr){ 0 });
}

/* `debug` and `go` may be NULL. Go's own table says all that its .debug_frame does, and more. */
static void read_code(struct symbol_table *symbol_table, const struct elf_file *file, bool table,
		      const struct elf_file *debug, const struct go_table *go)
{
	static const char *const only_frames[] = { "debug_frame", NULL };
	const struct elf_file *framed = debug && has_debug_frame(debug) ? debug : file;

	symbol_table->has_lines = go || elf_file_identity(debug ? debug : file).has_dwarf;

	Dwarf *frames = !go && has_debug_frame(framed) ? elf_file_dwarf(framed, only_frames) : NULL;
	fde_list fdes = fdes_read(file, frames ? framed : NULL);

	elf_file_release_pages(file);
	symbols_read(symbol_table, file, &fdes, debug, go);
	elf_file_release_pages(file);
	if (table) {
		python_name_loop(symbol_table, file);
		unwind_table_make(symbol_table, file, &fdes, frames, go);
		symbol_table->lacks_decoder = !instructions_are_decoded();
	}
	free(fdes.v);
	dwarf_end(frames);
}

void symbolizer_symbol_table(struct symbol_table *symbol_table, int fd, bool table,
			     const int *debug_fds, size_t debug_count)
{
	struct elf_file file, debug;
	struct go_table go;

	if (!elf_file_open(&file, fd))
		return;

	bool has_debug = elf_file_open_debug(&debug, &file, debug_fds, debug_count);

	read_code(symbol_table, &file, table, has_debug ? &debug : NULL,
		  go_table_open(&go, &file) ? &go : NULL);
	if (has_debug)
		elf_file_close(&debug);
	elf_file_close(&file);
}

static void identify(int fd, struct job_answer *answer)
{
	struct elf_file file;

	if (elf_file_open(&file, fd)) {
		answer->identity = elf_file_identity(&file);
		answer->python = python_identify(&file);
		elf_file_close(&file);
	}
}

static void write_symbol_table(uint32_t job, const int *fds, size_t count)
{
	struct symbol_table symbol_table = { 0 };

	if (job == JOB_PERF_MAP)
		perf_map_read(&symbol_table, fds[0], fds + 2, count - 2);
	else
		symbolizer_symbol_table(&symbol_table, fds[0], job == JOB_FUNCTIONS_AND_TABLE,
					fds + 2, count - 2);
	symbol_table_write(&symbol_table, fds[1]);
	symbol_table_free(&symbol_table);
	malloc_trim(0);
}

static bool write_lines(struct locator *locator, const struct job *job, int fd)
{
	char *text;
	size_t size;
	FILE *out = xmemstream(&text, &size);
	bool ok = locator_answer(locator, job->offsets, MIN(job->count, JOB_OFFSETS_MAX), out);

	fclose(out);
	ok = file_write_all(fd, text, size) && ok;
	free(text);
	return ok;
}

/* It can open nothing itself, so it asks. This also runs in a signal's handler. */
static int borrow(const char *path)
{
	struct job_answer request = { "" };
	int fds[JOB_DESCRIPTORS_MAX];
	struct job reply;

	if (!*path || !memccpy(request.wanted, path, 0, sizeof(request.wanted)))
		return -1;
	send(STDIN_FILENO, &request, sizeof(request), MSG_NOSIGNAL);
	return job_receive(STDIN_FILENO, &reply, fds) > 0 ? fds[0] : -1;
}

/* libdw opens the files of split DWARF by itself. */
static int open_for_library(const char *path)
{
	const char *dot = strrchr(path, '.');

	return dot && !strcmp(dot, ".dwo") ? borrow(path) : -1;
}

static void write_sites(const struct job *job, const int *fds, size_t count)
{
	struct site_plan *plan = xcalloc(1, sizeof(*plan));

	sites_find(plan, &job->span, job->kind == JOB_SITES_AND_INLINING, fds[0], fds + 2,
		   count - 2, borrow);
	file_write_all(fds[1], (const char *)plan, sizeof(*plan));
	free(plan);
}

static void serve(void)
{
	struct locator locator = { 0 };
	int fds[JOB_DESCRIPTORS_MAX], received;
	struct job job;

	while ((received = job_receive(STDIN_FILENO, &job, fds)) > 0) {
		struct job_answer answer = { "" };
		size_t count = (size_t)received;

		if (job.kind == JOB_IDENTIFY)
			identify(fds[0], &answer);
		else if (job.kind == JOB_OPEN_LINES)
			answer.has_failed =
				!locator_open(&locator, fds[0], fds + 1, count - 1, borrow);
		else if (job.kind == JOB_VARIABLE)
			variables_name(answer.variable, fds[0], fds + 1, count - 1, job.offsets[0]);
		else if (job.kind == JOB_LINES)
			answer.has_failed =
				!locator.is_open || !write_lines(&locator, &job, fds[0]);
		else if (count >= 2 &&
			 (job.kind == JOB_SITES || job.kind == JOB_SITES_AND_INLINING))
			write_sites(&job, fds, count);
		else if (count >= 2)
			write_symbol_table(job.kind, fds, count);
		while (count && job.kind != JOB_OPEN_LINES)
			close(fds[--count]);
		send(STDIN_FILENO, &answer, sizeof(answer), MSG_NOSIGNAL);
	}
}

int symbolizer_main(void)
{
	struct job first = { 0 };

	prctl(PR_SET_NAME, SYMBOLIZER_NAME);
	/* Reading large files is no reason to go ahead of other tasks, as the monitor does. */
	sched_setscheduler(0, SCHED_OTHER, &(struct sched_param){ 0 });
	setpriority(PRIO_PROCESS, 0, MAX(0, getpriority(PRIO_PROCESS, 0)));
	/* Left to itself this rises after the first large file, and lists then grow by copying. */
	mallopt(M_MMAP_THRESHOLD, 256 << 10);
	closefrom(STDERR_FILENO + 1);
	/* What a library prints must reach neither the terminal nor a file that takes its number.
	 */
	for (int fd = STDOUT_FILENO; fd <= STDERR_FILENO; fd++)
		dup2(STDIN_FILENO, fd);
	/* One that is for lines needs no decoder. */
	recv(STDIN_FILENO, &first, sizeof(first), MSG_PEEK);
	if (first.kind != JOB_OPEN_LINES && !loader_hides("decoder"))
		instructions_prepare();
	if (chdir("/") || !sandbox_enter(open_for_library))
		_exit(1);
	serve();
	_exit(0);
}
