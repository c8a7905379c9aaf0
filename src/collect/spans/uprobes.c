#include "collect/spans/uprobes.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <linux/perf_event.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "collect/bpf/access.h"
#include "collect/bpf/loader.h"

#define PMU_TYPE "/sys/bus/event_source/devices/uprobe/type"
#define SEMAPHORE_SHIFT 32 /* in a perf event's config */
#define TRACE_UPROBE_MULTI ((enum bpf_attach_type)48)
#define BATCHES 12
#define CALLS 8

/* BPF_LINK_CREATE for many uprobes at once, from Linux 6.6. Older headers and libbpf lack it. */
struct multi_link {
	uint32_t program, target, attach_type, link_flags;
	uint64_t path, offsets, semaphores, cookies;
	uint32_t count, flags, pid, unused;
};

bool uprobes_exist(void)
{
	return !loader_hides("uprobe") && file_number(PMU_TYPE, NONE) != NONE;
}

static int link_many(const struct uprobe_request *request, const char *path, int pid)
{
	uint64_t *cookies = xcalloc(request->count, sizeof(*cookies));
	struct multi_link link = { .program = (uint32_t)request->program,
				   .attach_type = TRACE_UPROBE_MULTI,
				   .path = (uintptr_t)path,
				   .offsets = (uintptr_t)request->offsets,
				   .semaphores = (uintptr_t)request->semaphores,
				   .cookies = (uintptr_t)cookies,
				   .count = (uint32_t)request->count,
				   .pid = (uint32_t)pid };

	for (size_t i = 0; i < request->count; i++)
		cookies[i] = i;

	int fd = (int)syscall(SYS_bpf, BPF_LINK_CREATE, &link, sizeof(link)), code = errno;

	free(cookies);
	return fd < 0 ? -code : fd;
}

/*
 * A kernel that has such links refuses a folder for being no file. Until 6.10 it took a pid for one
 * thread, and the fix for that also refuses a negative one.
 */
static bool can_link_many(void)
{
	struct bpf_insn code[] = { { BPF_ALU64 | BPF_MOV }, { BPF_JMP | BPF_EXIT } };
	LIBBPF_OPTS(bpf_prog_load_opts, options, .expected_attach_type = TRACE_UPROBE_MULTI);
	struct uprobe_request trial = { bpf_prog_load(BPF_PROG_TYPE_KPROBE, NULL, "GPL", code,
						      COUNT_OF(code), &options),
					.count = 1, .offsets = &(uint64_t){ 0 } };

	if (trial.program < 0)
		return false;

	bool can = !loader_hides("uprobe_multi") && link_many(&trial, "/", 0) == -EBADF &&
		   link_many(&trial, "/", -1) == -EINVAL;

	close(trial.program);
	return can;
}

void uprobes_prepare(struct bpf_program *program)
{
	if (can_link_many())
		bpf_program__set_expected_attach_type(program, TRACE_UPROBE_MULTI);
}

/* Returns an errno. Each takes a grace period to remove, where the many share one. */
static int link_one(int_list *links, const struct uprobe_request *request, const char *path,
		    size_t place)
{
	struct perf_event_attr attr = {
		.type = (uint32_t)file_number(PMU_TYPE, NONE),
		.size = sizeof(attr),
		.config = request->semaphores ? request->semaphores[place] << SEMAPHORE_SHIFT : 0,
		.uprobe_path = (uintptr_t)path,
		.probe_offset = request->offsets[place],
	};
	LIBBPF_OPTS(bpf_link_create_opts, options, .perf_event.bpf_cookie = place);
	int event = (int)syscall(SYS_perf_event_open, &attr, request->pid ? request->pid : -1,
				 request->pid ? -1 : sched_getcpu(), -1, PERF_FLAG_FD_CLOEXEC);

	if (event < 0)
		return errno;

	/* The link holds the event. */
	int link = bpf_link_create(request->program, event, BPF_PERF_EVENT, &options);

	close(event);
	if (link >= 0)
		*list_add(NULL, links) = link;
	return link < 0 ? -link : 0;
}

/* Returns an errno. */
static int link_all(int_list *links, const struct uprobe_request *request, const char *path)
{
	int code = 0;

	if (!can_link_many()) {
		for (size_t i = 0; !code && i < request->count; i++)
			code = link_one(links, request, path, i);
		return code;
	}

	int link = link_many(request, path, request->pid);

	if (link >= 0)
		*list_add(NULL, links) = link;
	return link < 0 ? -link : 0;
}

/*
 * The kernel looks at an instruction once some process has it mapped, and if that is later, says
 * nothing of one that it refuses. So we map the file meanwhile, and touch none of it.
 */
int uprobes_set(int_list *links, const struct uprobe_request *request)
{
	char path[32];
	struct stat file;

	if (!access_has_descriptors(request->count))
		return EMFILE;
	if (fstat(request->file, &file))
		return errno;
	snprintf(path, sizeof(path), "/proc/self/fd/%d", request->file);

	void *mapping = mmap(NULL, (size_t)file.st_size, PROT_READ, MAP_PRIVATE, request->file, 0);
	int code = link_all(links, request, path);

	if (mapping != MAP_FAILED)
		munmap(mapping, (size_t)file.st_size);
	return code;
}

void uprobes_remove(int_list *links)
{
	list_each(link, links)
		close(*link);
	free(links->v);
	*links = (int_list){ 0 };
}

/* Two functions that do nothing. The kernel emulates the first instruction of only the first. */
void uprobes_emulated(void), uprobes_stepped(void);

__asm__(".pushsection .text\n"
	".balign 4\n"
#ifdef __x86_64__
	"uprobes_emulated: push %rbp; pop %rbp; ret\n"
	"uprobes_stepped: ret\n"
#else
	"uprobes_emulated: ret\n"
	"uprobes_stepped: mov x9, x9; ret\n"
#endif
	".popsection");

/* Makes an address its offset in the file. The first object is the program itself. */
static int find_offset(struct dl_phdr_info *object, size_t size, void *address)
{
	uint64_t *place = address, linked = *place - object->dlpi_addr;

	for (const ElfW(Phdr) *each = object->dlpi_phdr;
	     each < object->dlpi_phdr + object->dlpi_phnum; each++)
		if (each->p_type == PT_LOAD && linked - each->p_vaddr < each->p_filesz)
			*place = linked - each->p_vaddr + each->p_offset;
	return 1;
}

static uint32_t quickest_call(void (*function)(void))
{
	uint64_t least = UINT32_MAX;

	for (int batch = 0; batch < BATCHES; batch++) {
		uint64_t began = clock_now();

		for (int call = 0; call < CALLS; call++)
			function();

		uint64_t took = clock_now() - began;

		least = MIN(least, took);
	}
	return (uint32_t)MAX(least / CALLS, 1);
}

int uprobes_measure(int program, uint32_t trap_ns[2])
{
	uint64_t offsets[] = { (uintptr_t)uprobes_emulated, (uintptr_t)uprobes_stepped };
	struct uprobe_request request = { program, open("/proc/self/exe", O_RDONLY | O_CLOEXEC),
					  getpid(), COUNT_OF(offsets), offsets };
	int_list links = { 0 };

	if (request.file < 0)
		return errno;
	for (size_t i = 0; i < COUNT_OF(offsets); i++)
		dl_iterate_phdr(find_offset, &offsets[i]);

	int code = uprobes_set(&links, &request);

	if (!code) {
		trap_ns[0] = quickest_call(uprobes_emulated);
		trap_ns[1] = quickest_call(uprobes_stepped);
	}
	uprobes_remove(&links);
	close(request.file);
	return code;
}
