#include "collect/waits/sleepers.h"

#include <sys/syscall.h>

#include "sleepers.skel.h"
#include "waits.skel.h"

/* A thread in one of its waits. */
struct sleeper {
	struct inquiry inquiry;
	uint32_t slot, switches;
	int tid;
};

struct futex_inquiry {
	struct sleeper sleeper;
	struct futex_wait futex;
};

struct stack_inquiry {
	struct sleeper sleeper;
	struct stack_dump dump;
	struct mapping_list list;
};

void sleepers_open(struct sleepers *sleepers, const struct wait_programs *programs)
{
	sleepers->asked_lock = xcalloc(slots_in(programs->limits.thread_sets), sizeof(uint32_t));
	sleepers->asked_stack = xcalloc(slots_in(programs->limits.thread_sets), sizeof(uint32_t));
}

void sleepers_forget_stacks(struct sleepers *sleepers, const struct wait_programs *programs)
{
	if (!sleepers->object)
		return;
	object_close(sleepers->object);
	*sleepers = (struct sleepers){ sleepers->asked_lock, sleepers->asked_stack };
	memset(sleepers->asked_stack, 0, slots_in(programs->limits.thread_sets) * sizeof(uint32_t));
}

void sleepers_close(struct sleepers *sleepers)
{
	object_close(sleepers->object);
	free(sleepers->asked_lock);
	free(sleepers->asked_stack);
}

/* Returns whether it has not been asked about in this wait, and notes that it now is. */
static bool is_new(uint32_t *asked, const struct thread_state *thread_state)
{
	uint32_t before = *asked;

	*asked = thread_state->now.switches + 1;
	return *asked != before;
}

static struct sleeper sleeper_of(const struct thread_state *thread_state,
				 void (*run)(struct inquiry *))
{
	return (struct sleeper){
		{ run }, thread_state->slot, thread_state->now.switches, thread_state->self.tid
	};
}

static void read_futex(struct inquiry *inquiry)
{
	struct futex_inquiry *asked = (struct futex_inquiry *)inquiry;
	struct futex_wait *futex = &asked->futex;
	size_t before = WORDS_BEFORE * sizeof(*futex->words);

	futex->has_words =
		inquiries_read_memory(asked->sleeper.tid, futex->address,
				      futex->words + WORDS_BEFORE, sizeof(futex->words) - before);
	inquiries_read_memory(asked->sleeper.tid, futex->address - before, futex->words, before);
}

/* The hooks have seen the lock of one that has blocked since, if they were allowed to look. */
void sleepers_ask_lock(struct sleepers *sleepers, const struct wait_programs *programs,
		       uint32_t slot, struct inquiries *inquiries)
{
	const struct thread_state *thread_state = &programs->thread_states[slot];
	const struct futex_wait *futex = &programs->skeleton->bss->given_search.futex;
	union doing doing = thread_state->now.doing;

	if (doing.on != ON_SYSCALL || thread_state->now.lock || thread_state->now.is_examined ||
	    !is_new(&sleepers->asked_lock[slot], thread_state))
		return;
	if (doing.which == SYS_flock || doing.which == SYS_fcntl)
		loader_run(programs->skeleton->progs.adopt_lock_wait, slot,
			   thread_state->now.switches);
	if (doing.which != SYS_futex || !loader_run(programs->skeleton->progs.ask_futex, slot, 0) ||
	    !futex->address || !may_be_lock(futex->operation) || thread_state->self.tid <= 0)
		return;

	struct futex_inquiry *asked = xcalloc(1, sizeof(*asked));

	*asked = (struct futex_inquiry){ sleeper_of(thread_state, read_futex), *futex };
	memset(asked->futex.words, 0, sizeof(asked->futex.words));
	inquiries_ask(inquiries, &asked->sleeper.inquiry);
}

static bool load_program(struct sleepers *sleepers, const struct unwinder *unwinder)
{
	if (sleepers->object)
		return sleepers->program;

	struct sleepers_bpf *skeleton = OBJECT_OPEN(sleepers->object, unwinder->kernel, sleepers);

	if (!skeleton)
		return false;
	skeleton->rodata->limits = unwinder->limits;
	loader_share_maps(skeleton->obj, unwinder->object->bpf);
	if (!object_load(sleepers->object,
			 OBJECT_MAPS({ skeleton->maps.sleeper_looks, 1, &sleepers->look })))
		sleepers->program = skeleton->progs.look_at_sleeper;
	else
		unwinder->kernel->notice = text_sentence(
			"threads that were blocked already have no user frames, as the kernel has "
			"refused the program that finds them; --verbose says why");
	return sleepers->program;
}

static void read_stack(struct inquiry *inquiry)
{
	struct stack_inquiry *asked = (struct stack_inquiry *)inquiry;
	struct stack_dump *dump = &asked->dump;
	size_t pages = (dump->head.bytes - offsetof(struct stack_dump, pages)) / DUMP_PAGE;

	for (size_t page = 0; page < pages; page++)
		if (inquiries_read_memory(asked->sleeper.tid, dump->address + page * DUMP_PAGE,
					  dump->pages[page], DUMP_PAGE))
			dump->present |= 1ULL << page;
}

void sleepers_ask_stack(struct sleepers *sleepers, const struct wait_programs *programs,
			uint32_t slot, struct profiler *profiler, struct inquiries *inquiries)
{
	const struct thread_state *thread_state = &programs->thread_states[slot];

	if (thread_state->now.stack > SITE_SLOTS || thread_state->self.tid <= 0 ||
	    !wait_programs_may_read(programs, thread_state) ||
	    !is_new(&sleepers->asked_stack[slot], thread_state) ||
	    !load_program(sleepers, &profiler->unwinder))
		return;

	struct sleeper sleeper = sleeper_of(thread_state, read_stack);
	const struct sleeper_look *look = sleepers->look;

	if (!loader_run(sleepers->program, thread_state->address, thread_state->regs) ||
	    !look->pages)
		return;

	struct stack_inquiry *asked = xcalloc(1, sizeof(*asked));

	asked->sleeper = sleeper;
	asked->list = look->list;
	asked->dump.head.bytes = (uint32_t)(offsetof(struct stack_dump, pages) +
					    MIN(look->pages, DUMP_PAGES_MAX) * DUMP_PAGE);
	asked->dump.at = look->at;
	asked->dump.address = look->address;
	inquiries_ask(inquiries, &asked->sleeper.inquiry);
}

/* It becomes a stack that has met a file before that was read, at its first user frame. */
static void take_stack(const struct stack_inquiry *answer, const struct wait_programs *programs,
		       struct profiler *profiler)
{
	struct thread_state *thread_state = &programs->thread_states[answer->sleeper.slot];
	__u64 site = thread_state->now.stack, pc = answer->dump.at.pc;
	struct {
		struct stack_record record;
		__u64 frames[SITE_FRAMES + 1];
	} both = { { .hash = slot_mix(slot_mix(thread_state->address, pc),
				      answer->sleeper.switches),
		     .outcome = UNWIND_NOT_READ,
		     .taken_by = TAKEN_BY_HOOK,
		     .uses = 1 << USE_BY_ID,
		     .set = STACKS_OF_WAIT } };
	struct stack_record *record = &both.record;

	if (site > SITE_SLOTS || !answer->dump.present)
		return;
	while (site && record->kernel_frames < SITE_FRAMES &&
	       (both.frames[record->kernel_frames] =
			programs->sites[site - 1].frames[record->kernel_frames]))
		record->kernel_frames++;
	/* A site that is cut short would make up a call. */
	if (record->kernel_frames == SITE_FRAMES)
		record->kernel_frames = 0;
	for (size_t i = 0; i < MIN(answer->list.count, LISTED_MAPPINGS_MAX); i++) {
		const struct code_mapping *code = &answer->list.mappings[i];

		if (pc < code->start || pc >= code->end || code->slot < 0)
			continue;
		both.frames[record->kernel_frames] =
			(__u64)code->slot << FRAME_OFFSET_BITS |
			(pc - code->bias) % (1ULL << FRAME_OFFSET_BITS);
		record->user_frames = 1;
	}
	if (!dumps_add_listed(&profiler->dumps, record, NONE, &answer->dump, &answer->list))
		return;
	/* The wait can be weighed before the profiler has come to the dump. */
	profiler_keep_kernel_stack(profiler, record->hash, both.frames, record->kernel_frames);
	__atomic_compare_exchange_n(&thread_state->now.stack, &site, record->hash, false,
				    __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST);
}

/* What was read is of no use if the thread has run meanwhile. */
void sleepers_take(const struct sleepers *sleepers, const struct wait_programs *programs,
		   struct profiler *profiler, const struct inquiry *answer)
{
	const struct sleeper *sleeper = (const struct sleeper *)answer;
	const struct thread_state *thread_state = &programs->thread_states[sleeper->slot];

	if (thread_state->self.tid != sleeper->tid ||
	    thread_state->now.switches != sleeper->switches ||
	    !is_blocked(thread_state->now.doing.state))
		return;
	if (answer->run == read_futex) {
		programs->skeleton->bss->given_search.futex =
			((const struct futex_inquiry *)answer)->futex;
		loader_run(programs->skeleton->progs.adopt_lock_wait, sleeper->slot,
			   sleeper->switches);
	} else if (profiler && sleepers->object) {
		take_stack((const struct stack_inquiry *)answer, programs, profiler);
	}
}
