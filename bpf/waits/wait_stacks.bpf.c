/*
 * Takes a thread's stack as it leaves its CPU. How long it is to wait is not known yet, so it keeps
 * the stack's id, under which waits.bpf.c sums the time.
 */
#include "bpf/unwind/stages.bpf.h"
#include "bpf/common/thread_events.bpf.h"
#include "bpf/waits/thread_states.bpf.h"

static __always_inline struct thread_state *own_state(void)
{
	return element(&thread_states, thread_slot(bpf_get_current_task(), false));
}

static __always_inline void stack_taken(const struct unwind *unwind)
{
	struct thread_state *thread_state = own_state();

	if (thread_state)
		thread_state->now.stack = unwind ? unwind->record.hash : 0;
}

static __always_inline void take_departure(void *ctx, void *stages)
{
	const struct thread_state *thread_state = own_state();
	struct scope scope;

	if (!thread_state || !thread_state->flags || !scope_enter(&scope))
		return;

	struct stack_request request = { .count = 1,
					 .uses = 1 << USE_BY_ID,
					 .taken_by = TAKEN_BY_HOOK,
					 .bank = scope.bank,
					 .in_kernel = true };

	if (set_is_gathered(&scope) || scope.settings->follows_holders ||
	    is_explained(scope.control, scope.bank, (__s32)(bpf_get_current_pid_tgid() >> 32)))
		take_stack(ctx, stages, scope.control, &request);
	else
		scope_leave(&scope);
}

TAKER("raw_tp/sched_switch", take_wait, take_departure(ctx, stages))
