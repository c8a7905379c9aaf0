/* Samples by CPU and by task, and the scheduler's own account to hold them against. */
#include "bpf/common/arch.bpf.h"
#include "bpf/common/meter.bpf.h"
#include "bpf/common/handover.bpf.h"
#include "bpf/common/context.bpf.h"
#include "bpf/common/rows.bpf.h"
#include "bpf/common/slots.bpf.h"
#include "bpf/common/stream.bpf.h"
#include "bpf/samples/samples.h"
#include "bpf/samples/charging.bpf.h"
#include "bpf/samples/lifecycle.bpf.h"

MAPPED_ARRAY(perf_owners, struct slot_set); /* their tags are their pids */

static __always_inline __u32 classify(const struct cpu_state *state, struct task_struct *task,
				      bool user)
{
	if (user)
		return SAMPLE_USER;
	if (in_softirq(state))
		return SAMPLE_SOFTIRQ;
	if (task->flags & PF_VCPU)
		return SAMPLE_GUEST;
	return task->pid ? SAMPLE_KERNEL : SAMPLE_IDLE;
}

static __always_inline void idle_begin(struct cpu_state *state, __u64 now)
{
	state->idle_since_ns = now;
}

static __always_inline void idle_end(struct cpu_state *state, __u64 now)
{
	add_ordered(&state->idle_version, 1);
	if (state->idle_since_ns)
		state->idle_ns += now - state->idle_since_ns;
	state->idle_since_ns = 0;
	add_ordered(&state->idle_version, 1);
}

/* A CPU counts as idle from the start until something shows otherwise. */
static __always_inline void learn_idle(struct cpu_state *state, struct task_struct *task)
{
	if (state->idle_known)
		return;
	state->idle_known = true;
	if (task->pid)
		state->idle_since_ns = 0;
}

/* A switch that no program saw must not make a CPU look busy, or idle, for good. */
static __always_inline void mend_idle(struct cpu_state *state, struct task_struct *task)
{
	if (task->pid && state->idle_since_ns)
		idle_end(state, bpf_ktime_get_ns());
	else if (!task->pid && !state->idle_since_ns && !in_softirq(state))
		idle_begin(state, bpf_ktime_get_ns());
}

/* perf stops an event that fires too often between two ticks, until the next tick. */
static __always_inline bool throttled(const struct scope *scope)
{
	return scope->settings->sampler == SAMPLER_TIMER &&
	       scope->state->since_tick >= scope->control->throttle_after;
}

/*
 * Moves due_ns past every sample that was due by `until` and did not come. Those are missed if the
 * CPU was busy. Returns whether there were any.
 */
static __always_inline bool pass_overdue(struct scope *scope, __u64 until, bool busy)
{
	struct cpu_state *state = scope->state;
	__u64 period = state->period_ns, restart = state->restart_ns;

	if (!period || restart <= scope->control->switch_ns)
		return false;
	if (state->seen_restart_ns != restart) {
		state->seen_restart_ns = restart;
		state->due_ns = restart + period;
		if (throttled(scope))
			state->since_tick = 0;
	}
	/* What was due in an earlier bank has been counted there by the collector. */
	if (state->due_ns + 2 * period < scope->settings->start_ns)
		state->due_ns += (scope->settings->start_ns - state->due_ns) / period * period;
	if (until < state->due_ns)
		return false;

	__u64 skipped = (until - state->due_ns) / period + 1;

	state->due_ns += skipped * period;
	if (busy) {
		scope->counts->missed += skipped;
		scope->counts->missed_ns += skipped * period;
		if (throttled(scope))
			scope->counts->throttled += skipped;
		else if (state->unthrottled) /* The restart itself puts a sample off. */
			scope->counts->throttled++;
	}
	return true;
}

static __always_inline void sample_arrived(struct scope *scope, struct task_struct *task)
{
	struct cpu_state *state = scope->state;
	__u64 now = bpf_ktime_get_ns();

	/*
	 * A timer that skips periods keeps its phase. One that perf has just unthrottled is held to
	 * its old phase, so that the parts of periods that the restarts discard add up to missed
	 * samples. Otherwise take the phase from this sample.
	 */
	if (pass_overdue(scope, now - state->period_ns, task->pid) || state->unthrottled)
		state->due_ns += state->period_ns;
	else
		state->due_ns = now + state->period_ns;
}

static __always_inline void count_sample(struct scope *scope, struct task_struct *task, __u64 class,
					 __u64 weight)
{
	struct task_row *row = NULL;

	barrier_var(class);
	if (class >= SAMPLE_CLASSES)
		return;
	scope->counts->samples[class]++;
	scope->counts->weight[class] += weight;
	if (class < SAMPLE_IDLE && task->pid)
		row = row_of(scope, task);
	if (row) {
		add(row->counts.samples[class], 1);
		add(row->counts.weight[class], weight);
	} else {
		scope->counts->unattributed[class]++;
	}
}

/*
 * A count of cycles is no time, so such a sample stands for the busy time since the one before. An
 * idle CPU's samples have no stack, and leave theirs to the next.
 */
static __always_inline __u64 busy_since_last_sample(struct cpu_state *state)
{
	__u64 busy = bpf_ktime_get_ns() - state->idle_ns, before = state->sampled_busy_ns;

	state->sampled_busy_ns = busy;
	return busy > before ? busy - before : 1;
}

STREAMS(on_perf_sample);
STREAMS(tick_end);

static __always_inline void stream_sample(void *ctx, const struct scope *scope, void *writer,
					  __u32 class)
{
	if (class >= SAMPLE_CLASSES || !streaming(scope, RECORD_SAMPLE))
		return;
	note_begin(scope, NOTE_SAMPLE, RECORD_SAMPLE, class);
	stream_event(ctx, scope, writer);
}

SEC("perf_event") int on_perf_sample(struct bpf_perf_event_data *ctx)
{
	struct task_struct *task = bpf_get_current_task_btf();
	__u64 weight = ctx->sample_period;
	bool user = regs_in_user(&ctx->regs);
	struct scope scope;

	if (!scope_enter(&scope))
		return 0;
	scope.state->perf_samples++;
	/* A PMU's interrupt is an NMI on x86, and can be on arm64. */
	if (scope.settings->sampler != SAMPLER_TIMER)
		scope.nesting = NESTS_ANYWHERE;
	if (scope.settings->sampler >= SAMPLER_TIMER && scope.flags & CPU_SAMPLED) {
		learn_idle(scope.state, task);
		if (scope.settings->sampler == SAMPLER_TIMER) {
			/* sample_period goes stale when the period of a cpu-clock is changed. */
			weight = scope.state->period_ns;
			mend_idle(scope.state, task);
			sample_arrived(&scope, task);
			scope.state->since_tick++;
		}

		__u32 class = classify(scope.state, task, user);

		count_sample(&scope, task, class, weight);
		if (scope.settings->sampler != SAMPLER_TIMER && class < SAMPLE_IDLE)
			weight = busy_since_last_sample(scope.state);
		prepare_handover(&scope, false, class, weight);
		stream_sample(ctx, &scope, STREAM_OF(on_perf_sample), class);
		hand_over(ctx, &scope, false);
	}
	scope_leave(&scope);
	return 0;
}

__u64 trial_samples;

/* For the timer under which the collector finds out what a sample costs. */
SEC("perf_event") int on_trial_sample(void *ctx)
{
	struct cpu_state *state = this_cpu();

	trial_samples++;
	if (state)
		state->trials++;
	return 0;
}

/* And for the hook on which it finds out what the way to a program costs. */
SEC("raw_tp") int on_trial_hook(__u64 *ctx)
{
	return 0;
}

__noinline int add_perf_owner(void)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct control *shared = element(&control, 0);

	if (!shared || !task->pid || (__u32)task->tgid == shared->own_tgid)
		return 0;

	__s32 pid = viewer_pid(shared, task);

	/* One that finds no room is found when it next runs, or by the next walk. */
	if (pid)
		slot_of(&perf_owners, 0, OWNER_SETS, pid, true);
	return 0;
}

/* A recorder that starts has to run, so it is found here, with no walk over those who sleep. */
static __always_inline void note_perf_owner(struct task_struct *current)
{
	if (current->perf_event_list.next != &current->perf_event_list)
		add_perf_owner();
}

/* Asks the kernel for the name, which takes no address from kallsyms. */
__noinline int learn_timer(__u64 *function)
{
	struct control *shared = element(&control, 0);
	char name[32] = {};

	if (!function || !shared)
		return 0;
	bpf_snprintf(name, sizeof(name), "%ps", function, sizeof(*function));
	if (IS_NAMED(name, "hrtimer_wakeup"))
		shared->wakeup_function = *function;
	/* The tick's changed in 6.7 and 6.9. */
	if (!constants.hide_tick && !shared->tick_function &&
	    (IS_NAMED(name, "tick_nohz_handler") || IS_NAMED(name, "tick_sched_timer") ||
	     IS_NAMED(name, "tick_nohz_highres_handler")))
		shared->tick_function = *function;
	return 0;
}

HOOK("tp_btf/hrtimer_expire_entry", tick_begin)
{
	__u64 function = (__u64)((struct hrtimer *)ctx[0])->function;
	struct control *shared = element(&control, 0);
	struct cpu_state *state = this_cpu();

	if (!shared || !state)
		return;
	state->in_timer = !((struct hrtimer *)ctx[0])->is_soft;
	/* Hyper-V's timer, for one, has a vector with no tracepoint. */
	if (state->in_timer && !state->in_irq) {
		irq_enter(state, 0);
		state->timer_is_irq = true;
	}
	if ((!shared->tick_function || !shared->wakeup_function) &&
	    function != shared->tick_function && function != shared->wakeup_function)
		learn_timer(&function);
	/* A hook on every wake-up would find the same, and tax each context switch for it. */
	if (function == shared->wakeup_function && !constants.locked_down)
		state->waking_own = (__u32)BPF_CORE_READ((struct hrtimer_sleeper *)ctx[0], task,
							 tgid) == shared->own_tgid;
	if (function != shared->tick_function)
		return;

	struct task_struct *task = bpf_get_current_task_btf();

	state->in_tick = true;
	state->tick_utime = task->utime;
	state->tick_stime = task->stime;
	state->tick_gtime = task->gtime;
}

/*
 * The tick has now charged the task, and which of its times moved gives the interrupted mode.
 * Returns the class of the sample, or SAMPLE_CLASSES if it is none.
 */
__noinline __u32 count_tick(__u32 epoch)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct scope scope;

	if (!scope_within(&scope, epoch))
		return SAMPLE_CLASSES;

	struct cpu_state *state = scope.state;
	bool user = task->utime != state->tick_utime && task->gtime == state->tick_gtime;
	__u64 class = classify(state, task, user);

	/* A tick that went wholly to steal charges nobody. It will be counted as missed. */
	if (task->pid && task->utime == state->tick_utime && task->stime == state->tick_stime)
		return SAMPLE_CLASSES;
	barrier_var(class);
	if (class < SAMPLE_CLASSES)
		scope.counts->ticks[class]++;
	if (scope.settings->sampler != SAMPLER_TICK || !(scope.flags & CPU_SAMPLED))
		return SAMPLE_CLASSES;
	sample_arrived(&scope, task);
	count_sample(&scope, task, class, constants.tick_ns);
	return class;
}

/* This and count_tick() are global, or each would be verified for every way through the other. */
__noinline int charge_at_tick(__u32 epoch)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct scope scope;

	if (!scope_within(&scope, epoch))
		return 0;
	charge(&scope, task);
	set_base(scope.state, task);
	note_perf_owner(task);
	return 0;
}

HOOK("raw_tp/hrtimer_expire_exit", tick_end)
{
	struct cpu_state *state = this_cpu();
	struct scope scope;

	if (!state)
		return;
	state->waking_own = state->in_timer = false;
	if (state->timer_is_irq)
		irq_leave(state);
	if (!state->in_tick)
		return;
	state->in_tick = false;
	if (!scope_enter(&scope))
		return;

	struct task_struct *task = bpf_get_current_task_btf();

	/* A timer that is slower than the tick may not have fired since it was restarted. */
	if (state->since_tick || scope.settings->sampler != SAMPLER_TIMER)
		state->unthrottled = throttled(&scope);
	if (throttled(&scope))
		pass_overdue(&scope, bpf_ktime_get_ns(), task->pid);
	state->since_tick = 0;
	learn_idle(state, task);
	mend_idle(state, task);

	__u32 class = count_tick(scope.epoch);

	charge_at_tick(scope.epoch);
	prepare_handover(&scope, true, class, constants.tick_ns);
	stream_sample(ctx, &scope, STREAM_OF(tick_end), class);
	hand_over(ctx, &scope, true);
	scope_leave(&scope);
}

HOOK("tp_btf/sched_switch", on_switch)
{
	struct task_struct *prev = (void *)ctx[1], *next = (void *)ctx[2];
	struct scope scope;

	if (!scope_enter(&scope))
		return;
	scope.state->idle_known = true;
	irq_forget(scope.state);
	if (!prev->pid) {
		__u64 now = bpf_ktime_get_ns();

		idle_end(scope.state, now);
		pass_overdue(&scope, now, false);
	} else if (!next->pid) {
		__u64 now = bpf_ktime_get_ns();

		idle_begin(scope.state, now);
		/* A sample that is only a little late is still to come, unless it is throttled. */
		pass_overdue(&scope, throttled(&scope) ? now : now - scope.state->period_ns, true);
	} else {
		scope.state->idle_since_ns = 0;
	}
	charge(&scope, prev);
	set_base(scope.state, next);
	note_perf_owner(prev);
	scope_leave(&scope);
}

/* Softirqs that run on the idle task are work, and their time is taken out of idle. */
HOOK("raw_tp/softirq_entry", softirq_begin)
{
	struct cpu_state *state = this_cpu();

	if (!state)
		return;
	softirq_enter(state, ctx[0]);
	if (!(__u32)bpf_get_current_pid_tgid())
		idle_end(state, bpf_ktime_get_ns());
}

HOOK("raw_tp/softirq_exit", softirq_end)
{
	struct cpu_state *state = this_cpu();

	if (!state)
		return;
	softirq_leave(state);
	if (!(__u32)bpf_get_current_pid_tgid())
		idle_begin(state, bpf_ktime_get_ns());
}

HOOK("raw_tp/cpuhp_exit", on_hotplug)
{
	struct cpu_state *state = element(&cpu_states, ctx[0]);

	if (state)
		add(state->hotplug_steps, 1);
}
