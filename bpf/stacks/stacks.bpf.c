/* Takes the stacks of samples, and owns the maps of the stack service. */
#include "bpf/unwind/stages.bpf.h"
#include "bpf/common/filter.bpf.h"
#include "bpf/common/thread_events.bpf.h"

__noinline int note_sample(const struct unwind *unwind)
{
	struct cpu_state *state = this_cpu();

	if (!unwind || !state)
		return 0;
	state->call.last_sample_ns = unwind->began_ns;
	return note_thread_event(
		&(struct thread_event){ .from_ns = unwind->began_ns,
					.until_ns = unwind->began_ns + unwind->record.weight.ns,
					.id = unwind->record.hash,
					.tid = unwind->record.tid,
					.kind = THREAD_SAMPLED });
}

static __always_inline void stack_taken(const struct unwind *unwind)
{
	if (unwind && unwind->record.uses & 1 << USE_BY_ID)
		note_sample(unwind);
}

static __always_inline bool is_wanted_by_id(struct control *shared, __u32 bank,
					    struct task_struct *task)
{
	const struct cpu_state *state = this_cpu();

	return (state && state->call.began_ns) || ((shared->bank[bank & 1].follows_holders ||
						    is_explained(shared, bank, task->tgid)) &&
						   passes_filters());
}

/* What the current task's sample is wanted for, as a bit for each use. */
__noinline int uses_of_sample(__u32 asked, __u32 bank)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct control *shared = element(&control, 0);
	__u32 uses = 0;

	if (!shared)
		return 0;
	if (asked & 1 << USE_STACK && passes_filters())
		uses |= 1 << USE_STACK;
	if (asked & 1 << USE_BY_ID && is_wanted_by_id(shared, bank, task))
		uses |= 1 << USE_BY_ID;
	if (asked & 1 << USE_COMMAND && is_tagged(bpf_get_current_task()))
		uses |= 1 << USE_COMMAND;
	if (shared->has_subject && ((shared->subject_pid == SUBJECT_ANY && passes_filters()) ||
				    shared->subject_cpu == (__s32)bpf_get_smp_processor_id() ||
				    shared->subject_pid == viewer_pid(shared, task) ||
				    shared->subject_tid == viewer_tid(shared, task)))
		uses |= 1 << USE_SUBJECT;
	return uses;
}

/* The sample's own program has counted it, and still holds its bank. */
static __always_inline void take_sample(void *ctx, void *stages, __u32 taken_by)
{
	struct control *shared = element(&control, 0);
	struct cpu_state *state = this_cpu();

	if (!shared || !state)
		return;

	const struct handover *handed = &state->handed[taken_by == TAKEN_BY_TICK];
	struct stack_request request = {
		.count = handed->count,
		.uses = uses_of_sample(shared->bank[handed->bank & 1].sample_uses, handed->bank),
		.taken_by = taken_by,
		.bank = handed->bank,
		.in_kernel = handed->in_kernel,
	};

	if (request.uses && request.count)
		take_stack(ctx, stages, shared, &request);
	else
		leave_bank(request.bank);
}

TAKER("perf_event", take_perf_sample, take_sample(ctx, stages, TAKEN_BY_PERF))
TAKER("raw_tp", take_tick_sample, take_sample(ctx, stages, TAKEN_BY_TICK))

__u64 viewer_root;
__u32 mapping_found;

/* Run by the collector on an address of its own, which reports the file as a sample would. */
SEC("raw_tp") int ask_mapping(__u64 *ctx)
{
	struct path_climb climb = climb_from_root(bpf_get_current_task_btf());
	struct unwind *unwind = unwind_begin();

	viewer_root = root_of(&climb);
	if (unwind) {
		mapping_found = find_mapping(&unwind->search, ctx[0], true);
		unwind_end(unwind);
	}
	return 0;
}

/* Run by the collector's other threads: whether what they have mapped is that tag's file. */
SEC("raw_tp") int ask_identity(__u64 *ctx)
{
	struct unwind *unwind = unwind_begin();

	if (!unwind)
		return IDENTITY_BUSY;

	struct memory_area *area = &unwind->search.area;
	bool found = find_area(&unwind->search, ctx[0], area) && area->start == ctx[0];
	__u64 tag = identify_file(&unwind->search, (void *)area->file);

	unwind_end(unwind);
	return !found ? IDENTITY_BUSY : tag == ctx[1] ? IDENTITY_SAME : IDENTITY_OTHER;
}
