#include "collect/stacks/profiler.h"

#include <assert.h>
#include <unistd.h>

#include "base/clock.h"
#include "collect/bpf/access.h"
#include "collect/bpf/banks.h"
#include "collect/stacks/warm_up.h"
#include "model/stacks/section.h"

/* The programs do not wake us, which would take an IPI. New files come in bursts. */
#define LOOK_NS (20 * NS_PER_MS)
#define BURST_LOOK_NS (3 * NS_PER_MS)
#define BURST_NS (300 * NS_PER_MS)
#define DRAIN_NS (250 * NS_PER_MS)
#define WARM_UP_NS (3 * NS_PER_SEC)
#define UNNAMED_MAX 100000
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
	uint64_t now;
};

struct unnamed_weight {
	uint64_t frame;
	struct weight weight;
};

/* The uses that would have better names later. The two lists need only the innermost frame's. */
static unsigned uses_to_put_off(const struct pass *pass, const struct stack_record *record,
				uint64_t when)
{
	struct code_files *files = &pass->profiler->files;
	const __u64 *frames = record_frames(record) + record->kernel_frames;
	unsigned later = 0;
	int count =
		record->uses & WHOLE_STACK_USES ? record->user_frames : MIN(record->user_frames, 1);

	for (int i = 0; i < count; i++) {
		const struct code_file *file = files->slots[frame_slot(frames[i])];

		if (file && file->retired)
			return 0;
		if (files_naming(files, frames[i], when) == NAMING_SOON)
			later |= i || record->kernel_frames ? WHOLE_STACK_USES : ~0U;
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

/* With an `id`, the rest of it will come under that. */
static void take_stack(struct profiler *profiler, const struct stack_record *record, int cpu,
		       uint64_t id, unsigned uses)
{
	for (int use = 0; use < USE_KINDS; use++) {
		if (!(uses & WHOLE_STACK_USES & 1U << use))
			continue;

		struct kept_stacks *kept =
			record->set == STACKS_OF_MEMORY ? &profiler->of_pages : &profiler->kept;
		struct frame_sum *sum = use == USE_BY_ID ? &kept->calls : &profiler->frame;
		struct stack stack = namer_stack(&profiler->namer, record, cpu, sum);

		if (id)
			late_names_promise_stack(sum, &stack, id);
		if (use == USE_BY_ID)
			kept_stacks_note(kept, record->hash, &stack);
		else
			stacks_count(sum, record->set, &stack);
	}
}

/* Returns whether it has kept the weight, for a name that may come. */
static bool keep_unnamed(struct profiler *profiler, const struct stack_record *record)
{
	uint64_t frame =
		record->user_frames && !record->kernel_frames ? record_frames(record)[0] : 0;

	if (!frame || profiler->unnamed.count >= UNNAMED_MAX ||
	    files_naming(&profiler->files, frame, 0) != NAMING_MAYBE)
		return false;

	struct unnamed_weight *unnamed = map_get(&profiler->unnamed, &frame);

	unnamed->frame = frame;
	weight_add(&unnamed->weight, record_weight(&record->weight));
	return true;
}

/* The pass has a `now` by which a JIT's map must have been read, and is `due` to take all. */
static bool stays_unnamed(void *context, void *value)
{
	const struct pass *pass = context;
	const struct unnamed_weight *unnamed = value;
	struct profiler *profiler = pass->profiler;
	enum naming naming = files_naming(&profiler->files, unnamed->frame, pass->now);

	if (!pass->due &&
	    (naming == NAMING_SOON || (naming == NAMING_MAYBE && !profiler->files.is_urgent)))
		return true;

	struct function leaf = namer_innermost(&profiler->namer, unnamed->frame);

	functions_count(&profiler->frame, &leaf, unnamed->weight);
	return false;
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

/* For those of its uses that are `wanted`. */
static void take_record(const struct pass *pass, const struct stack_record *record, int cpu,
			uint64_t when, unsigned wanted)
{
	struct profiler *profiler = pass->profiler;
	unsigned later = profiler->waiting.n < WAITING_WORDS_MAX
				 ? uses_to_put_off(pass, record, when) & wanted
				 : 0;
	unsigned uses = record->uses & wanted & ~later;

	if (later)
		put_off(profiler, record, cpu, when, later);
	take_stack(profiler, record, cpu, 0, uses);
	if (!(uses & ~WHOLE_STACK_USES))
		return;

	struct function leaf = namer_leaf(&profiler->namer, record);

	if (uses & 1 << USE_COMMAND && !keep_unnamed(profiler, record))
		functions_count(&profiler->frame, &leaf, record_weight(&record->weight));
	if (uses & 1 << USE_SUBJECT && profiler->of_group)
		keep_unsorted(&profiler->unsorted, record, &leaf);
	else if (uses & 1 << USE_SUBJECT)
		functions_count(&profiler->subject, &leaf, record_weight(&record->weight));
}

static void take_fresh(void *context, const struct stack_record *record, int cpu)
{
	const struct pass *pass = context;
	struct profiler *profiler = pass->profiler;
	const struct stack_dump *dump =
		unwinder_dump(&profiler->unwinder, profiler->buffer, record);
	bool goes_on = dump && dumps_add(&profiler->dumps, record, cpu, dump);

	take_record(pass, record, cpu, pass->now, goes_on ? ~WHOLE_STACK_USES : ~0U);
}

static void take_attachment(void *context, const struct attachment *attachment)
{
	struct profiler *profiler = context;

	if (attachment->kind == ATTACHED_MAPPINGS)
		dumps_take_list(&profiler->dumps, (const void *)attachment);
	else
		python_codes_take(&profiler->namer.python, (const void *)attachment);
}

/*
 * A frame cannot wait for one that is unfinished. It gets it as it stands, and the rest comes late.
 */
static void take_unfinished(const struct pass *pass)
{
	struct profiler *profiler = pass->profiler;

	dumps_advance(&profiler->dumps, &profiler->files, pass->due == ~0U);
	list_each(stack, &profiler->dumps.stacks) {
		const struct stack_record *record = stack->record;

		if (stack->dump) {
			if (!stack->id && pass->due & 1 << USE_STACK)
				take_stack(profiler, record, stack->cpu,
					   stack->id = late_names_stack_id(record), record->uses);
			continue;
		}
		if (stack->id && late_names_have_room(&profiler->late))
			late_names_add_stack(&profiler->late, &profiler->namer, record, stack->id);
		take_record(pass, record, stack->cpu, stack->when,
			    stack->id ? 1U << USE_BY_ID : ~0U);
		dumps_drop(&profiler->dumps, stack);
	}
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
		take_record(pass, &waiting->record, (int)waiting->cpu, waiting->drained_at, ~0U);
	free(before.v);
}

/* What found no room in the kernel is in the sums too, with no name. */
static void count_lost(struct profiler *profiler, const struct lost_weights *lost)
{
	static const struct function no_room = { "(no room in the table)", "" };

	for (int of = 0; of < STACKS_KINDS; of++)
		if (lost->stacks[of].count)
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
	if (python_codes_age(&profiler->namer.python))
		profiler->unwinder.control->generation++;
	unwinder_visit_pool(&profiler->unwinder, profiler->buffer, take_attachment, profiler);
	retake_waiting(&pass);
	unwinder_drain(&profiler->unwinder, profiler->buffer, take_fresh, &pass, &lost,
		       &profiler->tally);
	take_unfinished(&pass);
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
	if (profiler->files.retiring) {
		map_keep(&profiler->unnamed, stays_unnamed, &(struct pass){ profiler });
		late_names_forget_retired(&profiler->late, &profiler->namer);
	}
	files_release_retired(&profiler->files);
	stacks_fit(&profiler->frame, FRAME_STACK_BOUNDS);
	profiler->next_drain = clock_now() + DRAIN_NS;
}

uint64_t profiler_step(struct profiler *profiler)
{
	const struct code_files *files = &profiler->files;
	unsigned reading = files->reading;

	/* Stacks may be waiting for a file that has been read, and their lines come next. */
	files_step(&profiler->files);
	if (files->reading < reading || profiler->unwinder.control->hurry || files->crowded ||
	    clock_now() >= profiler->next_drain)
		drain_within_frame(profiler);

	uint64_t now = clock_now();

	return now +
	       (files->reading || files->lines.asking || now < files->last_file_event + BURST_NS
			? BURST_LOOK_NS
			: LOOK_NS);
}

unsigned profiler_next_buffer(const struct profiler *profiler)
{
	return profiler->buffer ^ 1;
}

/* Returns whether anything is still to come for what ran up to the pass's `now`. */
static bool retake_all(const struct pass *pass)
{
	struct profiler *profiler = pass->profiler;

	files_step(&profiler->files);
	namer_begin(&profiler->namer);
	take_unfinished(pass);
	retake_waiting(pass);
	map_keep(&profiler->unnamed, stays_unnamed, (void *)pass);
	return late_names_are_coming(&profiler->namer, pass->now) || profiler->waiting.n ||
	       profiler->dumps.bytes || profiler->unnamed.count;
}

static void close_unwinder(struct profiler *profiler)
{
	if (profiler->unwinder.reach == REACH_NONE)
		return;
	retake_all(&(struct pass){ profiler,
				   .due = ~0U }); /* a COMMAND's functions are still wanted */
	dumps_free(&profiler->dumps);
	unwinder_close(&profiler->unwinder);
	files_close(&profiler->files);
	namer_free(&profiler->namer);
	kept_stacks_free(&profiler->kept);
	kept_stacks_free(&profiler->of_pages);
	frame_sum_clear(&profiler->late.sum);
	profiler->late.owed = 0;
	map_clear(&profiler->unnamed);
	profiler->waiting.n = 0;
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
	profiler->unnamed = MAP_OF(uint64_t, struct unnamed_weight);
	if (!warm_up_common_files(&profiler->unwinder))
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

void profiler_warm_up(struct profiler *profiler, const char *program)
{
	uint64_t deadline = clock_now() + WARM_UP_NS;

	if (program)
		warm_up_program(&profiler->unwinder, program);

	for (files_step(&profiler->files); profiler->files.reading && clock_now() < deadline;
	     files_step(&profiler->files))
		usleep(1000);
}

void profiler_end_frame(struct profiler *profiler, uint64_t patience_ns)
{
	struct pass pass = { profiler, .now = clock_now() };

	profiler->files.is_urgent = patience_ns;
	drain((struct pass){ profiler, .due = patience_ns ? 0 : WHOLE_STACK_USES });
	if (!patience_ns) {
		map_keep(&profiler->unnamed, stays_unnamed, &(struct pass){ profiler });
		return;
	}
	while (retake_all(&pass) && !pass.due) {
		usleep(2000);
		pass.due = clock_now() < pass.now + patience_ns ? 0 : ~0U;
	}
	if (pass.due)
		profiler->files.note = text_sentence(
			"some files were still being read at the end, so some stacks lack callers, "
			"lines or inlined functions; a longer run has them");
}

void profiler_keep_kernel_stack(struct profiler *profiler, uint64_t id, const __u64 *frames,
				size_t most)
{
	if (kept_stacks_have(&profiler->kept, id))
		return;

	struct {
		struct stack_record record;
		__u64 frames[KERNEL_FRAMES_MAX];
	} both = { { .hash = id,
		     .outcome = UNWIND_NOT_READ,
		     .taken_by = TAKEN_BY_HOOK,
		     .set = STACKS_OF_WAIT } };

	assert(most <= KERNEL_FRAMES_MAX);
	for (size_t i = 0; i < most && frames[i]; i++)
		both.frames[both.record.kernel_frames++] = frames[i];
	take_stack(profiler, &both.record, NONE, 0, 1U << USE_BY_ID);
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
		waiting->record.uses &= (uint8_t) ~(1U << USE_SUBJECT);
	frame_sum_clear(&profiler->subject);
	frame_sum_clear(&profiler->unsorted);
}
