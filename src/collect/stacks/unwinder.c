#include "collect/stacks/unwinder.h"

#include <assert.h>
#include <bpf/bpf.h>
#include <errno.h>
#include <sys/auxv.h>
#include <unistd.h>

#include "base/file.h"
#include "collect/runtimes/python_stage.h"
#include "collect/stacks/memory_layout.h"
#include "collect/threads/tables.h"

#include "samples.skel.h"
#include "stacks.skel.h"

#define TABLE_BYTES (24 << 20)	 /* for all files' unwind tables: four million rows */
#define BUFFERS_BYTES (32 << 20) /* for all CPUs, as far as the next two allow */
#define BUFFER_BYTES_MIN (32 << 10)
#define BUFFER_BYTES_MAX (512 << 10)
#define POOL_BYTES (1536U << 10)

static_assert(STACKS_KINDS <= STACK_SETS_MAX, "each kind is a set");
static_assert(SYMBOL_TABLE_RULES_MAX <= UINT16_MAX + 1, "a page has 16 bits for a rule's place");

static size_t buffer_size(const struct unwinder *unwinder)
{
	return sizeof(struct stack_buffer) +
	       8 * (unwinder->limits.buffer_words + RECORD_WORDS + FRAMES_MAX);
}

static size_t pool_size(const struct unwinder *unwinder)
{
	return sizeof(struct attachment_pool) + unwinder->limits.pool_bytes + ATTACHMENT_BYTES_MAX;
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
	unwinder->limits.buffer_words = (uint32_t)MIN(buffer, room) / 8;
	unwinder->limits.pool_bytes = POOL_BYTES / (unwinder->reach == REACH_FUNCTIONS ? 8 : 1);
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

static void choose_limits(struct unwinder *unwinder)
{
	long kernel_frames = file_number("/proc/sys/kernel/perf_event_max_stack", 127);

	unwinder->limits = (struct stack_limits){
		.set = STACKS_OF_CPU,
		.kernel_frames = (uint32_t)CLAMP(kernel_frames, 1, KERNEL_FRAMES_MAX),
		.page_shift = (uint32_t)__builtin_ctz((unsigned)getpagesize()),
		.reads_user_memory = kernel_has(unwinder->kernel, FEATURE_USER_STACKS),
		.address_mask = address_mask(),
		.memory = memory_layout_read(),
	};
	choose_sizes(unwinder);
}

/* Of a taker that is loaded; NULL for any other program. */
static const struct bpf_map *stages_of(const struct object *object, const struct bpf_program *taker)
{
	char name[64];

	snprintf(name, sizeof(name), "%s_stages", bpf_program__name(taker));
	return bpf_program__autoload(taker) ? bpf_object__find_map_by_name(object->bpf, name)
					    : NULL;
}

static int link_python(const struct unwinder *unwinder, const struct object *object)
{
	struct bpf_program *taker;
	int code = 0;

	bpf_object__for_each_program(taker, object->bpf)
		if (!code && stages_of(object, taker))
			code = python_stage_add(object, taker, stages_of(object, taker),
						&unwinder->limits);
	return code;
}

int unwinder_link_stages(const struct unwinder *unwinder, const struct object *object)
{
	struct bpf_program *taker;
	char name[64];

	bpf_object__for_each_program(taker, object->bpf) {
		if (!stages_of(object, taker))
			continue;
		snprintf(name, sizeof(name), "%s_native", bpf_program__name(taker));

		struct bpf_program *native = bpf_object__find_program_by_name(object->bpf, name);

		bpf_program__set_autoattach(native, false);
		if (bpf_map_update_elem(bpf_map__fd(stages_of(object, taker)),
					&(int){ STAGE_NATIVE }, &(int){ bpf_program__fd(native) },
					BPF_ANY))
			return errno;
	}
	return unwinder->has_python ? link_python(unwinder, object) : 0;
}

/* By places, since loading adds to the list for a moment. */
int unwinder_add_python(struct unwinder *unwinder)
{
	int code = 0;

	for (size_t i = 0; !unwinder->has_python && !code && i < unwinder->kernel->objects.n; i++)
		code = link_python(unwinder, unwinder->kernel->objects.v[i]);
	unwinder->has_python = !code;
	return code;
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
	struct stacks_bpf *skeleton = OBJECT_OPEN(unwinder->object, unwinder->kernel, stacks);

	if (!skeleton)
		return errno;
	unwinder->skeleton = skeleton;
	skeleton->rodata->limits = unwinder->limits;
	loader_drop(PROGRAMS(skeleton->progs.take_tick_sample,
			     skeleton->progs.take_tick_sample_native));
	bpf_map__set_value_size(skeleton->maps.stack_buffers, (uint32_t)buffer_size(unwinder));
	bpf_map__set_value_size(skeleton->maps.attachment_pools, (uint32_t)pool_size(unwinder));

	if (unwinder->reach == REACH_STACKS)
		thread_tables_share(unwinder->object);

	int code = object_load(
		unwinder->object,
		OBJECT_MAPS({ skeleton->maps.stack_control, 1, &unwinder->control },
			    { skeleton->maps.file_tags, FILE_SETS, &unwinder->file_tags },
			    { skeleton->maps.mapped_files, FILE_SLOTS, &unwinder->files },
			    { skeleton->maps.unwind_pages, unwinder->pages },
			    { skeleton->maps.attached_keys, ATTACHED_KEYS },
			    { skeleton->maps.attachment_pools, 2, &unwinder->pools },
			    { skeleton->maps.stack_buffers,
			      2 * unwinder->kernel->constants.cpu_limit, &unwinder->buffers }));

	if (code || (code = unwinder_link_stages(unwinder, unwinder->object)))
		return code;
	return hand_samples_to(samples->maps.perf_unwinder, skeleton->progs.take_perf_sample)
		       ? 0
		       : errno;
}

/* A second copy of the object, since most runs never need the time that this takes to load. */
int unwinder_take_ticks(struct unwinder *unwinder)
{
	if (unwinder->for_ticks)
		return 0;

	struct stacks_bpf *skeleton = OBJECT_OPEN(unwinder->for_ticks, unwinder->kernel, stacks);

	if (!skeleton)
		return errno;
	skeleton->rodata->limits = unwinder->limits;
	loader_share_maps(skeleton->obj, unwinder->object->bpf);
	loader_drop_all(skeleton->obj);
	bpf_program__set_autoload(skeleton->progs.take_tick_sample, true);
	bpf_program__set_autoload(skeleton->progs.take_tick_sample_native, true);

	int code = object_load(unwinder->for_ticks, NULL);

	if (code || (code = unwinder_link_stages(unwinder, unwinder->for_ticks)))
		return code;
	return hand_samples_to(unwinder->kernel->samples->maps.tick_unwinder,
			       skeleton->progs.take_tick_sample)
		       ? 0
		       : errno;
}

int unwinder_open(struct unwinder *unwinder, struct kernel *kernel, enum unwinder_reach reach)
{
	*unwinder = (struct unwinder){ .kernel = kernel, .reach = reach };
	choose_limits(unwinder);

	int code = load(unwinder);

	if (code)
		unwinder_close(unwinder);
	return code;
}

void unwinder_close(struct unwinder *unwinder)
{
	if (!unwinder->kernel)
		return;

	const struct samples_bpf *samples = unwinder->kernel->samples;

	bpf_map_delete_elem(bpf_map__fd(samples->maps.perf_unwinder), &(int){ 0 });
	bpf_map_delete_elem(bpf_map__fd(samples->maps.tick_unwinder), &(int){ 0 });
	object_close(unwinder->for_ticks);
	object_close(unwinder->object);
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

static bool write_page(struct unwinder *unwinder, uint32_t place, const union unwind_page *page)
{
	return !bpf_map_update_elem(bpf_map__fd(unwinder->skeleton->maps.unwind_pages), &place,
				    page, BPF_ANY);
}

bool unwinder_write_table(struct unwinder *unwinder, uint32_t place,
			  const struct symbol_table *table)
{
	bool ok = true;

	for (size_t first = 0; first < table->rows.n && ok; first += ROWS_PER_PAGE) {
		union unwind_page page = { 0 };

		for (size_t i = 0; i < MIN(ROWS_PER_PAGE, table->rows.n - first); i++) {
			page.offsets[i] = table->rows.v[first + i].offset;
			page.places[i] = (uint16_t)table->rows.v[first + i].rule;
		}
		ok = write_page(unwinder, place++, &page);
	}
	for (size_t first = 0; first < table->rules.n && ok; first += RULES_PER_PAGE) {
		union unwind_page page = { 0 };

		memcpy(page.rules, table->rules.v + first,
		       MIN(RULES_PER_PAGE, table->rules.n - first) * sizeof(*page.rules));
		ok = write_page(unwinder, place++, &page);
	}
	return ok;
}

static struct attachment_pool *pool_at(const struct unwinder *unwinder, unsigned which)
{
	return (void *)(unwinder->pools + which * pool_size(unwinder));
}

/* NULL past the last. */
static const struct attachment *attachment_in(const struct unwinder *unwinder, unsigned which,
					      size_t place)
{
	const struct attachment_pool *pool = pool_at(unwinder, which);

	if (place >= MIN(pool->used, unwinder->limits.pool_bytes) || place % 8)
		return NULL;

	const struct attachment *head = (const void *)&pool->bytes[place];

	return head->bytes >= sizeof(*head) && head->bytes <= sizeof(struct stack_dump) ? head
											: NULL;
}

void unwinder_visit_pool(const struct unwinder *unwinder, unsigned which, attachment_visitor *visit,
			 void *context)
{
	const struct attachment *head;

	for (size_t place = 0; (head = attachment_in(unwinder, which, place)); place += head->bytes)
		if (head->key && head->kind != ATTACHED_STACK)
			visit(context, head);
}

const struct stack_dump *unwinder_dump(const struct unwinder *unwinder, unsigned which,
				       const struct stack_record *record)
{
	const struct attachment *head =
		record->dump ? attachment_in(unwinder, which, record->dump - 1) : NULL;

	return head && head->kind == ATTACHED_STACK &&
			       head->bytes > offsetof(struct stack_dump, pages)
		       ? (const void *)head
		       : NULL;
}

static void drain_buffer(const struct unwinder *unwinder, struct stack_buffer *buffer, int cpu,
			 stack_visitor *visit, void *context)
{
	for (size_t at = 0; at < MIN(buffer->used, unwinder->limits.buffer_words);) {
		const struct stack_record *record = (const void *)&buffer->words[at];

		/* Only a program that outlasted the flip could have left such a one. */
		if (record->kernel_frames > KERNEL_FRAMES_MAX ||
		    record_words(record) > RECORD_WORDS + FRAMES_MAX ||
		    record->outcome > UNWIND_WHOLE || record->runtime_outcome > UNWIND_WHOLE ||
		    record->set >= STACKS_KINDS)
			return;
		at += record_words(record);
		visit(context, record, cpu);
	}
}

void unwinder_drain(struct unwinder *unwinder, unsigned which, stack_visitor *visit, void *context,
		    struct lost_weights *lost, struct unwinder_tally *tally)
{
	for (int cpu = 0; cpu < unwinder->kernel->machine.cpu_limit; cpu++) {
		struct stack_buffer *buffer =
			(void *)(unwinder->buffers +
				 ((size_t)cpu * 2 + which) * buffer_size(unwinder));

		drain_buffer(unwinder, buffer, cpu, visit, context);
		for (int of = 0; of < STACKS_KINDS; of++)
			weight_add(&lost->stacks[of], record_weight(&buffer->lost.stacks[of]));
		weight_add(&lost->command, record_weight(&buffer->lost.command));
		weight_add(&lost->subject, record_weight(&buffer->lost.subject));
		tally->spent_by_hooks_ns += buffer->spent_by_hooks_ns;
		tally->spent_ns += buffer->spent_ns;
		memset(buffer, 0,
		       buffer->used ? sizeof(*buffer) : offsetof(struct stack_buffer, recent));
	}
	*pool_at(unwinder, which) = (struct attachment_pool){ 0 };
}
