/* Takes the stacks of those who raise IPIs. It must see the raises as ipi.bpf.c does. */
#include "bpf/unwind/stages.bpf.h"
#include "bpf/common/context.bpf.h"
#include "bpf/common/filter.bpf.h"
#include "bpf/common/raises.bpf.h"

static __always_inline void stack_taken(const struct unwind *unwind)
{
}

struct targets {
	__u64 mask, word;
	__u32 bank, passed;
};

__noinline int target_passes(__u32 cpu, __u32 bank)
{
	struct cpu_state *state = element(&cpu_states, cpu);

	return state && state->flags[bank & 1] & CPU_TO;
}

static long visit_target(__u32 cpu, struct targets *targets)
{
	if (cpu % 64 == 0)
		bpf_probe_read_kernel(&targets->word, 8, (char *)targets->mask + cpu / 8);
	if (targets->word >> cpu % 64 & 1)
		targets->passed += target_passes(cpu, targets->bank);
	return 0;
}

/* A raise counts once for each target that passes the IPI filters. `mask` is 0 for one CPU. */
static __always_inline void take_raise(void *ctx, void *stages, __u32 cpu, __u64 mask, __u32 reason)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct scope scope;

	if (!scope_enter(&scope))
		return;

	struct targets targets = { .mask = mask, .bank = scope.bank };
	struct stack_request request = { .uses = 1 << USE_STACK,
					 .taken_by = TAKEN_BY_HOOK,
					 .bank = scope.bank,
					 .in_kernel = true,
					 .in_interrupt = in_interrupt(scope.state) || !task->pid };

	if (set_is_gathered(&scope) && scope.settings->reasons & 1 << reason &&
	    scope.flags & CPU_FROM &&
	    (request.in_interrupt ? !constants.filtering : passes_filters())) {
		if (mask)
			bpf_loop(constants.cpu_limit, visit_target, &targets, 0);
		request.count = mask ? targets.passed : (__u32)target_passes(cpu, scope.bank);
	}
	if (request.count)
		take_stack(ctx, stages, scope.control, &request);
	else
		scope_leave(&scope);
}

#define SEND_PROGRAM TAKER
#define raise_to_cpu(cpu, reason, callsite, callback) take_raise(ctx, stages, cpu, 0, reason)
#define raise_to_mask(mask, reason, callsite) take_raise(ctx, stages, 0, mask, reason)

ARCH_IPI_SENDS
