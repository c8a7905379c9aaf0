/* Takes the stacks of those who read from a disk, write to it directly, or dirty pages for it. */
#include "bpf/unwind/stages.bpf.h"
#include "bpf/common/context.bpf.h"
#include "bpf/common/filter.bpf.h"
#include "bpf/disks/bio_data.bpf.h"

/* Each CPU takes every stack up to this rate, after a burst. Beyond it, small ones are sampled. */
#define EXACT_EVERY_NS 100000
#define EXACT_BURST 16384ULL
#define SAMPLED_KB 256U /* that a sample stands for */

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, __u64);
} exact_until SEC(".maps");

static __always_inline void stack_taken(const struct unwind *unwind)
{
}

__noinline int is_beyond_rate(void)
{
	__u64 *until = element(&exact_until, 0), now = bpf_ktime_get_ns();

	if (!until || *until > now + EXACT_BURST * EXACT_EVERY_NS)
		return true;
	*until = (*until > now ? *until : now) + EXACT_EVERY_NS;
	return false;
}

static __always_inline void take_bytes(void *ctx, void *stages, __u32 bytes)
{
	struct stack_request request = {
		.count = bytes, .uses = 1 << USE_STACK, .taken_by = TAKEN_BY_HOOK, .in_kernel = true
	};
	struct scope scope;

	if (!bytes || !passes_filters())
		return;
	if (bytes < SAMPLED_KB << 10 && is_beyond_rate()) {
		if (bpf_get_prandom_u32() % (SAMPLED_KB << 10) >= bytes)
			return;
		request.count = SAMPLED_KB << 10;
		request.excess = SAMPLED_KB * (SAMPLED_KB - (bytes >> 10));
	}
	if (!scope_enter(&scope))
		return;
	request.bank = scope.bank;
	request.in_interrupt = in_interrupt(scope.state);
	if (set_is_gathered(&scope))
		take_stack(ctx, stages, scope.control, &request);
	else
		scope_leave(&scope);
}

/* None for writeback, whose pages have counted as they were dirtied, or for a bio that is handed
 * on. */
__noinline __u32 own_bytes_of(__u64 address)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct bio *bio = (void *)address;
	__u32 flags = BPF_CORE_READ(bio, bi_opf);
	struct bio_data data = {};

	if (!moves_data(flags) || BPF_CORE_READ(task, bio_list) ||
	    (task->flags & PF_KTHREAD && BPF_CORE_READ(bio, bi_flags) & BIO_CLONED_FLAG))
		return 0;
	if (flags & OP_WRITE)
		examine_bio(&data, address, (__u64)BPF_CORE_READ(bio, bi_private), flags);
	return data.is_cached ? 0 : BPF_CORE_READ(bio, bi_iter.bi_size);
}

__noinline __u32 dirtied_bytes_of(__u64 folio, __u64 mapping)
{
	return has_disk(mapping) ? folio_bytes((void *)folio) : 0;
}

TAKER("raw_tp/block_bio_queue", take_bio, take_bytes(ctx, stages, own_bytes_of(ctx[0])))
TAKER("raw_tp/writeback_dirty_folio", take_dirtied,
      take_bytes(ctx, stages, dirtied_bytes_of(ctx[0], ctx[1])))
