#include "collect/stacks/profiler.h"

#include <assert.h>
#include <fcntl.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/clock.h"
#include "collect/bpf/access.h"
#include "collect/bpf/banks.h"
#include "model/stacks/section.h"

/* The programs do not wake us, which would take an IPI. New files come in bursts. */
#define LOOK_NS (20 * NS_PER_MS)
#define BURST_LOOK_NS (3 * NS_PER_MS)
#define BURST_NS (300 * NS_PER_MS)
#define DRAIN_NS (250 * NS_PER_MS)
#define PATIENCE_NS (3 * NS_PER_SEC) /* for files, at the start and at the end */
#define WAITING_WORDS_MAX (1 << 20)

/* In the list of those that wait, each is followed by its frames. */
struct waiting_record {
	uint64_t drained_at;
	int64_t cpu;
	struct stack_record record;
};

#define WAITING_HEAD_WORDS (offsetof(struct waiting_record, record) / 8)

/* One pass over records. */
struct pass {
	struct profiler *profiler;
	unsigned due; /* the uses that cannot wait for names */
	bool urgent;
	uint64_t now;
};

static void close_unwinder(struct profiler *profiler)
{
	if (profiler->unwinder.reach == REACH_NONE)
		return;
	unwinder_close(&profiler->unwinder);
	files_close(&profiler->files);
	namer_free(&profiler->namer);
	kept_stacks_free(&profiler->kept);
	profiler->waiting.n = 0;
}

/* Our own C library, dynamic linker and vDSO are most other processes' too. */
static bool sight_common_files(struct unwinder *unwinder)
{
	const Elf64_Ehdr *linker = (const void *)getauxval(AT_BASE);

	unwinder_report_file(unwinder, getauxval(AT_SYSINFO_EHDR));
	if (linker)
		unwinder_report_file(unwinder, (uint64_t)linker + linker->e_entry);
	return unwinder_report_file(unwinder, (uint64_t)getpid);
}

bool profiler_reach(struct profiler *profiler, struct kernel *kernel, enum unwinder_reach reach,
		    struct error *error)
{
	if (profiler->unwinder.reach == reach)
		return true;
	close_unwinder(profiler);
	if (reach == REACH_NONE)
		return true;
	if (!kernel_has(kernel, FEATURE_STACKS))
		return fail(error, "%s", kernel->features[FEATURE_STACKS].why);

	int code = unwinder_open(&profiler->unwinder, kernel, reach);

	if (code) {
		access_explain_bpf(code, error);
		return false;
	}
	files_open(&profiler->files, &profiler->unwinder);
	profiler->namer = namer_make(kernel, &profiler->files);
	if (!sight_common_files(&profiler->unwinder))
		kernel->notice = text_sentence(
			"this kernel keeps a process's mappings in a way that sampletop "
			"does not know, so stacks have no user frames; try a later release");
	return true;
}

void profiler_free(struct profiler *profiler)
{
	close_unwinder(profiler);
	frame_sum_clear(&profiler->frame);
	frame_sum_clear(&profiler->subject);
	frame_sum_clear(&profiler->unsorted);
	free(profiler->waiting.v);
}

/* The kernel knows a file by what is mapped, so we map a page of it for a moment. */
static bool sight_program(struct unwinder *unwinder, const char *path)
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

/* Where execvp() will find it. */
static void sight_on_path(struct unwinder *unwinder, const char *program)
{
	char *folders = xstrdup(strchr(program, '/') ? NULL : getenv("PATH")), *rest = folders;
	char path[PATH_MAX];

	if (!folders)
		sight_program(unwinder, program);
	for (const char *folder; (folder = strsep(&rest, ":"));) {
		snprintf(path, sizeof(path), "%s/%s", *folder ? folder : ".", program);
		if (sight_program(unwinder, path))
			break;
	}
	free(folders);
}

void profiler_warm_up(struct profiler *profiler, const char *program)
{
	uint64_t deadline = clock_now() + PATIENCE_NS;

	if (program)
		sight_on_path(&profiler->unwinder, program);

	for (files_step(&profiler->files); profiler->files.reading && clock_now() < deadline;
	     files_step(&profiler->files))
		usleep(1000);
}

/* The uses that would have better names later. The two lists need only the innermost frame's. */
static unsigned uses_to_put_off(const struct pass *pass, const struct stack_record *record,
				uint64_t when)
{
	struct code_files *files = &pass->profiler->files;
	const __u64 *frames = record_frames(record) + record->kernel_frames;
	unsigned later = 0;

	for (int i = 0; i < record->user_frames; i++) {
		uint32_t slot = frame_slot(frames[i]);

		if (files->slots[slot] && files->slots[slot]->retired)
			return 0;
		if (!files_are_named(files, slot, when, pass->urgent))
			later |= i || record->kernel_frames ? 1U << USE_STACK : ~0U;
	}
	return later & record->uses & ~pass->due;
}

static void put_off(struct profiler *profiler, const struct stack_record *record, int cpu,
		    uint64_t when, unsigned uses)
{
	struct waiting_record head = { when, cpu, *record };

	head.record.uses = (uint8_t)uses;
	for (size_t i = 0; i < sizeof(head) / 8; i++)
		memcpy(list_add(NULL, &profiler->waiting), (const char *)&head + 8 * i, 8);
	for (size_t i = 0; i < record_words(record) - RECORD_WORDS; i++)
		*list_add(NULL, &profiler->waiting) = record_frames(record)[i];
}

static void keep_stack(struct profiler *profiler, const struct stack_record *record, int cpu)
{
	struct stack stack = namer_stack(&profiler->namer, record, cpu, &profiler->kept.calls);

	kept_stacks_note(&profiler->kept, record->hash, &stack);
}

static void take_stack(struct profiler *profiler, const struct stack_record *record, int cpu)
{
	if (stack_kinds[record->set].is_weighed_later) {
		keep_stack(profiler, record, cpu);
		return;
	}

	struct stack stack = namer_stack(&profiler->namer, record, cpu, &profiler->frame);

	stacks_count(&profiler->frame, record->set, &stack);
}

static void keep_unsorted(struct frame_sum *unsorted, const struct stack_record *record,
			  const struct function *leaf)
{
	struct stack row = { .pid = record->pid > 0 ? record->pid : NONE,
			     .tid = NONE,
			     .cpu = NONE,
			     .cut = NONE,
			     .call = stacks_call(unsorted, NONE, stacks_function(unsorted, leaf)),
			     .weight = record_weight(&record->weight) };

	memcpy(row.comm, record->comm, COMM_SIZE - 1);
	stacks_count(unsorted, STACKS_OF_CPU, &row);
}

static void take_record(const struct pass *pass, const struct stack_record *record, int cpu,
			uint64_t when)
{
	struct profiler *profiler = pass->profiler;
	unsigned later =
		profiler->waiting.n < WAITING_WORDS_MAX ? uses_to_put_off(pass, record, when) : 0;
	unsigned uses = record->uses & ~later;

	if (later)
		put_off(profiler, record, cpu, when, later);
	if (uses & 1 << USE_STACK)
		take_stack(profiler, record, cpu);
	if (!(uses & ~(1U << USE_STACK)))
		return;

	struct function leaf = namer_leaf(&profiler->namer, record);

	if (uses & 1 << USE_COMMAND)
		functions_count(&profiler->frame, &leaf, record_weight(&record->weight));
	if (uses & 1 << USE_SUBJECT && profiler->of_group)
		keep_unsorted(&profiler->unsorted, record, &leaf);
	else if (uses & 1 << USE_SUBJECT)
		functions_count(&profiler->subject, &leaf, record_weight(&record->weight));
}

static void take_fresh(void *context, const struct stack_record *record, int cpu)
{
	const struct pass *pass = context;

	take_record(pass, record, cpu, pass->now);
}

#define waiting_each(item, list)                               \
	for (struct waiting_record *item = (void *)(list)->v;  \
	     item && (uint64_t *)item < (list)->v + (list)->n; \
	     item = (void *)((uint64_t *)item + WAITING_HEAD_WORDS + record_words(&item->record)))

static void retake_waiting(const struct pass *pass)
{
	struct profiler *profiler = pass->profiler;
	count_list before = profiler->waiting;

	profiler->waiting = (count_list){ 0 };
	namer_begin(&profiler->namer);
	waiting_each(waiting, &before)
		take_record(pass, &waiting->record, (int)waiting->cpu, waiting->drained_at);
	free(before.v);
}

/* What found no room in the kernel is in the sums too, with no name. */
static void count_lost(struct profiler *profiler, const struct lost_weights *lost)
{
	static const struct function no_room = { "(no room in the table)", "" };

	for (int of = 0; of < STACKS_KINDS; of++)
		if (lost->stacks[of].count && !stack_kinds[of].is_weighed_later)
			stacks_count(&profiler->frame, of,
				     &(struct stack){ NONE, NONE, NONE, CUT_TABLE_FULL, NONE,
						      .weight = lost->stacks[of] });
	if (lost->command.count)
		functions_count(&profiler->frame, &no_room, lost->command);
	if (lost->subject.count)
		functions_count(&profiler->subject, &no_room, lost->subject);
	profiler->tally.unnamed += lost->command.count + lost->subject.count;
}

/* Takes in the buffer that the programs have just left. */
static void drain(struct pass pass)
{
	struct profiler *profiler = pass.profiler;
	struct lost_weights lost = { 0 };

	pass.now = clock_now();
	profiler->unwinder.control->hurry = false;
	files_step(&profiler->files);
	retake_waiting(&pass);
	unwinder_drain(&profiler->unwinder, profiler->buffer, take_fresh, &pass, &lost,
		       &profiler->tally);
	profiler->buffer ^= 1;
	count_lost(profiler, &lost);
}

/* A frame can be long, so the buffers also change places within one bank. */
static void drain_within_frame(struct profiler *profiler)
{
	struct kernel *kernel = profiler->unwinder.kernel;
	unsigned bank = kernel_bank(kernel);

	files_retire_unused(&profiler->files);
	__atomic_store_n(&kernel->control->bank[bank].stack_buffer, profiler_next_buffer(profiler),
			 __ATOMIC_SEQ_CST);
	banks_await(kernel, bank);
	drain((struct pass){ profiler });
	files_release_retired(&profiler->files);
	stacks_fit(&profiler->frame, FRAME_STACK_BOUNDS);
	profiler->next_drain = clock_now() + DRAIN_NS;
}

uint64_t profiler_step(struct profiler *profiler)
{
	const struct code_files *files = &profiler->files;

	files_step(&profiler->files);
	if (profiler->unwinder.control->hurry || files->crowded ||
	    clock_now() >= profiler->next_drain)
		drain_within_frame(profiler);

	uint64_t now = clock_now();

	return now + (files->reading || now < files->last_file_event + BURST_NS ? BURST_LOOK_NS
										: LOOK_NS);
}

unsigned profiler_next_buffer(const struct profiler *profiler)
{
	return profiler->buffer ^ 1;
}

void profiler_end_frame(struct profiler *profiler, bool last)
{
	struct pass pass = { profiler, .due = last ? 0 : 1U << USE_STACK, .urgent = last };
	uint64_t deadline = clock_now() + PATIENCE_NS;

	drain(pass);
	while (last && profiler->waiting.n) {
		usleep(2000);
		files_step(&profiler->files);
		pass.due = clock_now() < deadline ? 0 : ~0U;
		retake_waiting(&pass);
	}
}

void profiler_keep_kernel_stack(struct profiler *profiler, uint64_t id, const __u64 *frames,
				size_t most)
{
	if (kept_stacks_have(&profiler->kept, id))
		return;

	struct {
		struct stack_record record;
		__u64 frames[KERNEL_FRAMES_MAX];
	} both = { { .hash = id, .outcome = UNWIND_NOT_READ, .taken_by = TAKEN_BY_HOOK } };

	assert(most <= KERNEL_FRAMES_MAX);
	for (size_t i = 0; i < most && frames[i]; i++)
		both.frames[both.record.kernel_frames++] = frames[i];
	keep_stack(profiler, &both.record, NONE);
}

void profiler_sort_out(struct profiler *profiler, const struct members *members)
{
	const struct stack_sets *stacks = &profiler->unsorted.frame.stacks;

	list_each(row, &stacks->of[STACKS_OF_CPU].rows)
		if (members_have(members, row->pid, row->comm))
			functions_count(&profiler->subject,
					&stacks->functions.v[stacks->calls.v[row->call].function],
					row->weight);
	frame_sum_clear(&profiler->unsorted);
}

void profiler_forget_subject(struct profiler *profiler)
{
	if (profiler->unwinder.reach != REACH_NONE)
		drain_within_frame(profiler);
	waiting_each(waiting, &profiler->waiting)
		waiting->record.uses &= (1 << USE_STACK) | (1 << USE_COMMAND);
	frame_sum_clear(&profiler->subject);
	frame_sum_clear(&profiler->unsorted);
}
