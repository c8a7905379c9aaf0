#include "collect/stacks/unwinder.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <sys/auxv.h>
#include <unistd.h>

#include "base/file.h"
#include "collect/bpf/access.h"
#include "collect/stacks/memory_layout.h"

#include "bpf/waits/waits.h"

#include "samples.skel.h"
#include "stacks.skel.h"

#define TABLE_BYTES (32 << 20)	 /* for all files' unwind tables: four million rows */
#define BUFFERS_BYTES (32 << 20) /* for all CPUs, as far as the next two allow */
#define BUFFER_BYTES_MIN (32 << 10)
#define BUFFER_BYTES_MAX (512 << 10)

static size_t buffer_size(const struct unwinder *unwinder)
{
	return sizeof(struct stack_buffer) +
	       8 * (unwinder->buffer_words + RECORD_WORDS + KERNEL_FRAMES_MAX + USER_FRAMES_MAX);
}

/* Small tables let a test fill them. */
static void choose_sizes(struct unwinder *unwinder)
{
	const char *forced = getenv("SAMPLETOP_STACK_ROOM");
	long room =
		forced ? CLAMP(strtol(forced, NULL, 10), 1, TABLE_BYTES >> 10) << 10 : TABLE_BYTES;
	long buffer = CLAMP(BUFFERS_BYTES / 2 / unwinder->kernel->machine.cpu_limit,
			    BUFFER_BYTES_MIN, BUFFER_BYTES_MAX);

	if (unwinder->reach == REACH_FUNCTIONS) /* whose records are short */
		buffer /= 4;
	unwinder->buffer_words = (uint32_t)MIN(buffer, room) / 8;
	unwinder->pages = unwinder->reach == REACH_FUNCTIONS
				  ? 1
				  : (uint32_t)howmany((size_t)room, sizeof(union unwind_page));
}

/* No code lies higher than the stack that the kernel gives a process, in a power of two. */
static uint64_t address_mask(void)
{
#ifdef __aarch64__
	return UINT64_MAX >> __builtin_clzl(getauxval(AT_RANDOM));
#else
	return UINT64_MAX;
#endif
}

static void configure(struct unwinder *unwinder)
{
	const struct kernel *kernel = unwinder->kernel;
	struct stacks_bpf *skeleton = unwinder->skeleton;
	long kernel_frames = file_number("/proc/sys/kernel/perf_event_max_stack", 127);
	struct bpf_program *program;

	skeleton->rodata->constants = kernel->constants;
	skeleton->rodata->limits = (struct stack_limits){
		.buffer_words = unwinder->buffer_words,
		.kernel_frames = (uint32_t)CLAMP(kernel_frames, 1, KERNEL_FRAMES_MAX),
		.page_shift = (uint32_t)__builtin_ctz((unsigned)getpagesize()),
		.reads_user_memory = kernel_has(kernel, FEATURE_USER_STACKS),
		.address_mask = address_mask(),
		.memory = memory_layout_read(),
	};
	kernel_share(kernel, skeleton->obj);
	bpf_map__set_max_entries(skeleton->maps.file_tags, FILE_SETS);
	bpf_map__set_max_entries(skeleton->maps.mapped_files, FILE_SLOTS);
	bpf_map__set_max_entries(skeleton->maps.unwind_pages, unwinder->pages);
	bpf_map__set_max_entries(skeleton->maps.stack_buffers, 2 * kernel->constants.cpu_limit);
	bpf_map__set_value_size(skeleton->maps.stack_buffers, (uint32_t)buffer_size(unwinder));
	/* All others with a hook are for raises, and must see them as the IPIs' programs do. */
	bpf_object__for_each_program(program, skeleton->obj) {
		const char *section = bpf_program__section_name(program);

		if (strchr(section, '/'))
			bpf_program__set_autoload(program,
						  unwinder->reach == REACH_RAISES &&
							  !strncmp(section, "fentry/", 7) ==
								  kernel->raises_by_fentry);
	}
	bpf_program__set_autoload(skeleton->progs.take_wait, unwinder->reach == REACH_WAITS);
	if (unwinder->reach != REACH_WAITS)
		return;
	loader_share_maps(skeleton->obj, kernel->thread_states);
	skeleton->rodata->wait_limits.thread_sets =
		bpf_map__max_entries(skeleton->maps.thread_tags);
}

static bool map_memory(struct unwinder *unwinder)
{
	const struct stacks_bpf *skeleton = unwinder->skeleton;

	unwinder->control = loader_map_memory(&unwinder->loader, skeleton->maps.stack_control);
	unwinder->file_tags = loader_map_memory(&unwinder->loader, skeleton->maps.file_tags);
	unwinder->files = loader_map_memory(&unwinder->loader, skeleton->maps.mapped_files);
	unwinder->buffers = loader_map_memory(&unwinder->loader, skeleton->maps.stack_buffers);
	return unwinder->control && unwinder->file_tags && unwinder->files && unwinder->buffers;
}

static bool hand_samples_to(const struct bpf_map *unwinder, const struct bpf_program *program)
{
	return !bpf_map_update_elem(bpf_map__fd(unwinder), &(int){ 0 },
				    &(int){ bpf_program__fd(program) }, BPF_ANY);
}

/* Returns an errno. */
static int load(struct unwinder *unwinder)
{
	const struct samples_bpf *samples = unwinder->kernel->samples;
	struct stacks_bpf *skeleton = unwinder->skeleton = stacks_bpf__open();
	struct bpf_program *program;

	if (!skeleton)
		return errno;
	configure(unwinder);

	int code = loader_load(skeleton->skeleton);

	if (code)
		return code;
	if (!map_memory(unwinder))
		return ENOMEM;
	bpf_object__for_each_program(program, skeleton->obj)
		if (strchr(bpf_program__section_name(program), '/') &&
		    bpf_program__autoload(program) &&
		    !loader_keep(&unwinder->loader, program, bpf_program__attach(program)))
			return errno;
	return hand_samples_to(samples->maps.perf_unwinder, skeleton->progs.take_perf_sample) &&
			       hand_samples_to(samples->maps.tick_unwinder,
					       skeleton->progs.take_tick_sample)
		       ? 0
		       : errno;
}

bool unwinder_open(struct unwinder *unwinder, struct kernel *kernel, enum unwinder_reach reach,
		   int *state, struct error *error)
{
	*unwinder = (struct unwinder){ .kernel = kernel, .reach = reach };
	choose_sizes(unwinder);

	int code = load(unwinder);

	if (code) {
		*state = access_explain_bpf(code, error);
		unwinder_close(unwinder);
	}
	return !code;
}

void unwinder_close(struct unwinder *unwinder)
{
	if (!unwinder->kernel)
		return;

	const struct samples_bpf *samples = unwinder->kernel->samples;

	bpf_map_delete_elem(bpf_map__fd(samples->maps.perf_unwinder), &(int){ 0 });
	bpf_map_delete_elem(bpf_map__fd(samples->maps.tick_unwinder), &(int){ 0 });
	loader_free(&unwinder->loader);
	stacks_bpf__destroy(unwinder->skeleton);
	*unwinder = (struct unwinder){ 0 };
}

bool unwinder_report_file(struct unwinder *unwinder, uint64_t address)
{
	bool ran = loader_run(unwinder->skeleton->progs.ask_mapping, address, 0);

	unwinder->our_root = unwinder->skeleton->bss->viewer_root;
	return ran && unwinder->skeleton->bss->mapping_found;
}

int unwinder_identifier(const struct unwinder *unwinder)
{
	return bpf_program__fd(unwinder->skeleton->progs.ask_identity);
}

bool unwinder_write_page(struct unwinder *unwinder, uint32_t place, const union unwind_page *page)
{
	return !bpf_map_update_elem(bpf_map__fd(unwinder->skeleton->maps.unwind_pages), &place,
				    page, BPF_ANY);
}

static void drain_buffer(const struct unwinder *unwinder, struct stack_buffer *buffer, int cpu,
			 stack_visitor *visit, void *context)
{
	for (size_t at = 0; at < MIN(buffer->used, unwinder->buffer_words);) {
		const struct stack_record *record = (const void *)&buffer->words[at];

		/* Only a program that outlasted the flip could have left such a one. */
		if (record->kernel_frames > KERNEL_FRAMES_MAX ||
		    record->user_frames > USER_FRAMES_MAX || record->outcome > UNWIND_WHOLE)
			return;
		at += record_words(record);
		visit(context, record, cpu);
	}
}

void unwinder_drain(struct unwinder *unwinder, unsigned which, stack_visitor *visit, void *context,
		    struct weight lost[USE_KINDS], struct unwinder_tally *tally)
{
	for (int cpu = 0; cpu < unwinder->kernel->machine.cpu_limit; cpu++) {
		struct stack_buffer *buffer =
			(void *)(unwinder->buffers +
				 ((size_t)cpu * 2 + which) * buffer_size(unwinder));

		drain_buffer(unwinder, buffer, cpu, visit, context);
		for (int use = 0; use < USE_KINDS; use++)
			weight_add(&lost[use], record_weight(&buffer->lost[use]));
		tally->spent_ns += buffer->spent_ns;
		memset(buffer, 0,
		       buffer->used ? sizeof(*buffer) : offsetof(struct stack_buffer, recent));
	}
}
