#include "collect/bpf/loader.h"

#include <bpf/bpf.h>
#include <bpf/btf.h>
#include <errno.h>
#include <malloc.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/parse.h"
#include "collect/bpf/access.h"

#define KERNEL_BTF "/sys/kernel/btf/vmlinux"
#define RECORDS_PER_READ 64

struct mapped_array {
	void *memory;
	size_t size;
};

/* Marks a loaded program that could not be attached; libbpf does not use this after loading. */
static void mark_missing(struct bpf_program *program)
{
	bpf_program__set_autoattach(program, false);
}

static bool in_use(const struct bpf_program *program)
{
	return bpf_program__autoload(program) && bpf_program__autoattach(program);
}

static __attribute__((format(printf, 2, 0))) int print_log(enum libbpf_print_level level,
							   const char *format, va_list args)
{
	return level == LIBBPF_DEBUG ? 0 : vfprintf(stderr, format, args);
}

bool loader_init(struct loader *loader, bool verbose, struct error *error)
{
	libbpf_set_print(verbose ? print_log : NULL);
	loader->btf = btf__parse(KERNEL_BTF, NULL);
	if (loader->btf)
		types_open(&loader->types, loader->btf);
	return loader->btf || fail(error, "cannot read the kernel's BTF in " KERNEL_BTF "; "
					  "boot a kernel built with CONFIG_DEBUG_INFO_BTF=y");
}

void loader_done(struct loader *loader)
{
	btf__free(loader->btf);
	loader->btf = NULL;
}

void loader_detach(struct loader *loader)
{
	while (loader->links.n)
		bpf_link__destroy(loader->links.v[--loader->links.n]);
}

void loader_free(struct loader *loader)
{
	loader_done(loader);
	types_close(&loader->types);
	loader_detach(loader);
	list_each(mapping, &loader->mappings)
		munmap(mapping->memory, mapping->size);
	free(loader->mappings.v);
	free(loader->links.v);
	free(loader->programs.v);
}

/* NULL for a program that is run, or attached, by the code that needs it. */
static const char *hook_of(const struct bpf_program *program)
{
	const char *section = bpf_program__section_name(program), *slash = strchr(section, '/');

	return slash && strncmp(section, "iter/", 5) != 0 ? slash + 1 : NULL;
}

bool loader_would_attach(const struct bpf_program *program)
{
	return hook_of(program) && in_use(program);
}

bool loader_hides(const char *hook)
{
	const char *list = getenv("SAMPLETOP_HIDE_HOOKS");
	char item[64];

	while (list && parse_item(&list, item, sizeof(item)))
		if (!strcmp(item, hook))
			return true;
	return false;
}

/* Those that fire once its handler has run. On arm64 an IPI is a handler like a device's. */
bool loader_avoids(const struct loader *loader, const char *tracepoint)
{
#ifdef __x86_64__
	return loader->irq_work_loops && !strcmp(tracepoint, "irq_work_exit");
#else
	return loader->irq_work_loops &&
	       (!strcmp(tracepoint, "ipi_exit") || !strcmp(tracepoint, "irq_handler_exit"));
#endif
}

/* An interrupt whose end is not seen would seem to last. */
bool loader_avoids_pair(const struct loader *loader, const char *tracepoint)
{
	return loader_avoids(loader, tracepoint) ||
	       (!strcmp(tracepoint, "irq_work_entry") && loader_avoids(loader, "irq_work_exit"));
}

/* BTF has a typedef for each raw tracepoint. */
bool loader_has_tracepoint(const struct loader *loader, const char *name)
{
	char type[128];

	snprintf(type, sizeof(type), "btf_trace_%s", name);
	return !loader_hides(name) && !loader_avoids(loader, name) &&
	       types_has_typedef(&loader->types, type);
}

static bool exists(const struct loader *loader, const struct bpf_program *program, const char *hook)
{
	if (bpf_program__expected_attach_type(program) == BPF_TRACE_FENTRY)
		return !loader_hides(hook) && loader_has_function(loader, hook);
	return loader_has_tracepoint(loader, hook);
}

void loader_drop_absent(const struct loader *loader, struct bpf_object *object)
{
	struct bpf_program *program;

	bpf_object__for_each_program(program, object) {
		const char *hook = hook_of(program);

		if (hook && !exists(loader, program, hook))
			bpf_program__set_autoload(program, false);
	}
}

void loader_drop(struct bpf_program *const *programs)
{
	for (; *programs; programs++)
		bpf_program__set_autoload(*programs, false);
}

void loader_drop_all(struct bpf_object *object)
{
	struct bpf_program *program;

	bpf_object__for_each_program(program, object)
		bpf_program__set_autoload(program, false);
}

const char *loader_missing(struct bpf_program *const *programs)
{
	for (; *programs; programs++)
		if (!in_use(*programs))
			return hook_of(*programs);
	return NULL;
}

/* A map is shared by being declared in the same header. Each object's globals stay its own. */
void loader_share_maps(struct bpf_object *object, struct bpf_object *owner)
{
	struct bpf_map *map;

	bpf_object__for_each_map(map, object) {
		struct bpf_map *own = bpf_object__find_map_by_name(owner, bpf_map__name(map));

		if (own && !bpf_map__is_internal(map))
			bpf_map__reuse_fd(map, bpf_map__fd(own));
	}
}

/* Returns an errno. */
static int provide_types(struct loader *loader, const struct bpf_object *object)
{
	if (!types_lack(&loader->types, object))
		return 0;
	if (loader->btf)
		return types_fill(&loader->types, loader->btf, object);

	struct btf *btf = btf__parse(KERNEL_BTF, NULL);
	int code = btf ? types_fill(&loader->types, btf, object) : errno;

	btf__free(btf);
	return code;
}

int loader_load(struct loader *loader, struct bpf_object_skeleton *skeleton)
{
	size_t descriptors = (size_t)skeleton->map_cnt;
	struct bpf_program *program;

	/* Each program has its own, and then its link's. */
	bpf_object__for_each_program(program, *skeleton->obj)
		descriptors += bpf_program__autoload(program) ? 2 : 0;
	if (!access_has_descriptors(descriptors))
		return EMFILE;

	int code = provide_types(loader, *skeleton->obj);

	code = code ? code : -bpf_object__load_skeleton(skeleton);
	/*
	 * The load may have read the kernel's BTF, whose megabytes now go back. While we start,
	 * they are kept for the next object.
	 */
	if (!loader->btf)
		malloc_trim(0);
	return code;
}

/* An array's elements are aligned to 8 bytes. */
static size_t size_of(const struct bpf_map *map)
{
	return (size_t)bpf_map__max_entries(map) * ROUND_UP(bpf_map__value_size(map), 8);
}

void *loader_map_memory(struct loader *loader, const struct bpf_map *map)
{
	void *memory =
		mmap(NULL, size_of(map), PROT_READ | PROT_WRITE, MAP_SHARED, bpf_map__fd(map), 0);

	if (memory == MAP_FAILED)
		return NULL;
	*list_add(NULL, &loader->mappings) = (struct mapped_array){ memory, size_of(map) };
	return memory;
}

bool loader_run(const struct bpf_program *program, uint64_t first, uint64_t second)
{
	uint64_t arguments[] = { first, second };
	LIBBPF_OPTS(bpf_test_run_opts, options, .ctx_in = arguments,
		    .ctx_size_in = sizeof(arguments));

	return !bpf_prog_test_run_opts(bpf_program__fd(program), &options);
}

bool loader_keep(struct loader *loader, const struct bpf_program *program, struct bpf_link *link)
{
	bool known = false; /* a program can have several hooks */

	if (!link)
		return false;
	*list_add(NULL, &loader->links) = link;
	list_each(fd, &loader->programs)
		known |= *fd == bpf_program__fd(program);
	if (!known)
		*list_add(NULL, &loader->programs) = bpf_program__fd(program);
	return true;
}

static void attach_some(struct loader *loader, struct bpf_object *object, const char *prefix,
			bool having)
{
	struct bpf_program *program;

	bpf_object__for_each_program(program, object)
		if ((strncmp(bpf_program__name(program), prefix, strlen(prefix)) == 0) == having &&
		    loader_would_attach(program) &&
		    !loader_keep(loader, program, bpf_program__attach(program)))
			mark_missing(program);
}

void loader_attach(struct loader *loader, struct bpf_object *object)
{
	attach_some(loader, object, "", true);
}

void loader_attach_in_order(struct loader *loader, struct bpf_object *object, const char *first)
{
	attach_some(loader, object, first, true);
	attach_some(loader, object, first, false);
}

bool loader_attach_to(struct loader *loader, const struct bpf_program *program,
		      const char *tracepoint)
{
	return !loader_hides(tracepoint) &&
	       loader_keep(loader, program,
			   bpf_program__attach_raw_tracepoint(program, tracepoint));
}

size_t loader_iterate(const struct bpf_program *program, int pid, size_t size,
		      record_visitor *visit, void *context)
{
	/* The member `task` of union bpf_iter_link_info, which older kernels' headers lack. */
	struct {
		uint32_t tid, pid;
		uint64_t rest;
	} only = { .pid = (uint32_t)pid };
	LIBBPF_OPTS(bpf_iter_attach_opts, options, .link_info = (void *)&only,
		    .link_info_len = sizeof(only));
	struct bpf_link *link = bpf_program__attach_iter(program, pid ? &options : NULL);
	int fd = link ? bpf_iter_create(bpf_link__fd(link)) : -1;
	char *records = xcalloc(RECORDS_PER_READ, size);
	size_t count = 0;

	/* EAGAIN: it has visited a million objects without output, and has more to visit. */
	for (ssize_t got = 1; fd >= 0 && (got > 0 || (got < 0 && errno == EAGAIN));) {
		got = read(fd, records, RECORDS_PER_READ * size);
		for (size_t i = 0; got > 0 && i < (size_t)got / size; i++, count++)
			visit(context, records + i * size);
	}
	if (fd >= 0)
		close(fd);
	bpf_link__destroy(link);
	free(records);
	return count;
}

uint64_t loader_recursion_misses(const struct loader *loader)
{
	uint64_t misses = 0;

	list_each(fd, &loader->programs) {
		struct bpf_prog_info info = { 0 };
		uint32_t size = sizeof(info);

		if (!bpf_obj_get_info_by_fd(*fd, &info, &size))
			misses += info.recursion_misses;
	}
	return misses;
}

bool loader_has_function(const struct loader *loader, const char *name)
{
	return btf__find_by_name_kind(loader->btf, name, BTF_KIND_FUNC) > 0;
}

static const struct btf_member *find_member(const struct btf *btf, const char *type,
					    const char *member)
{
	int id = btf__find_by_name_kind(btf, type, BTF_KIND_STRUCT);

	if (id < 0)
		return NULL;

	const struct btf_type *record = btf__type_by_id(btf, (uint32_t)id);

	for (const struct btf_member *m = btf_members(record);
	     m < btf_members(record) + btf_vlen(record); m++)
		if (!strcmp(btf__name_by_offset(btf, m->name_off), member))
			return m;
	return NULL;
}

bool loader_has_member(const struct loader *loader, const char *type, const char *member)
{
	return !loader_hides(member) && find_member(loader->btf, type, member);
}

const char *loader_member_type(const struct loader *loader, const char *type, const char *member)
{
	const struct btf *btf = loader->btf;
	const struct btf_member *found = find_member(btf, type, member);

	return found ? btf__name_by_offset(btf, btf__type_by_id(btf, found->type)->name_off) : "";
}
