/*
 * Pairs the calls of a program's functions. A return probe would change the return address, which
 * Go and C++ do not survive, so there are plain probes on every way out. A call is known by its
 * place on the stack, and so needs no order: one that an exception has left misleads no other.
 */
#pragma once

#include "bpf/common/arch.bpf.h"
#include "bpf/spans/calls.bpf.h"
#include "bpf/spans/user_spans.h"

MAPPED_ARRAY(user_control, struct user_span_control);
MAPPED_ARRAY(trap_costs, struct trap_costs);  /* by CPU */
MAPPED_ARRAY(call_places, struct call_place); /* by the slots of `calls` */
MAPPED_ARRAY(go_stacks, struct go_stack);     /* by a hash of the goroutine */

#define READ_TRIES 4

/* What one hit of a probe has seen. */
struct user_hit {
	__u64 now, pc, sp, link, goroutine;
	__u64 regs; /* their address */
	__u64 bias; /* an address in the process, less the same in the file */
	__u32 epoch, roles;
};

/* A page has no mapping for a moment while the kernel splits the huge page that it is part of. */
static __always_inline bool read_program(void *to, __u32 size, __u64 address)
{
	for (int try = 0; try < READ_TRIES; try++)
		if (!bpf_probe_read_user(to, size, (void *)address))
			return true;
	return false;
}

/*
 * Reads the bounds of a goroutine's stack, which are the first field of the runtime's struct g.
 * NUMA balancing or the split of a huge page can unmap that struct for a while, and then the bounds
 * that were last read are returned. If the stack has moved since, the caller finds sp outside them.
 */
static __always_inline struct code_range stack_of_goroutine(__u64 goroutine, __u64 address)
{
	struct go_stack *last = element(&go_stacks, slot_set_of(goroutine, GO_STACKS));
	struct code_range stack = {};

	if (!last)
		return stack;
	if (read_program(&stack, sizeof(stack), address))
		*last = (struct go_stack){ goroutine, stack };
	else if (last->goroutine == goroutine)
		stack = last->range;
	return stack;
}

/* Go moves its stacks, so there the place is the goroutine and the depth. Returns 0 for none. */
__noinline __u64 tag_of_place(const struct user_hit *hit, __u64 sp)
{
	struct task_struct *task = bpf_get_current_task_btf();
	__u64 process = slot_mix(slot_mix(1, task->tgid), task->self_exec_id);

	if (!hit)
		return 0;
	if (!(hit->roles & SITE_IS_GO))
		return slot_mix(process, sp);

	__u64 goroutine = slot_mix(process, hit->goroutine);
	struct code_range stack = stack_of_goroutine(goroutine, hit->goroutine);

	return sp < stack.start || sp >= stack.end ? 0 : slot_mix(goroutine, stack.end - sp);
}

static __always_inline int slot_at(__u64 tag, bool claim)
{
	return tag ? slot_of(&call_tags, 0, CALL_SETS, tag, claim) : NO_SLOT;
}

/* It holds while the function has no frame. */
static __always_inline __u64 return_address_of(const struct user_hit *hit)
{
	__u64 address = hit->link;

	if (CALL_PUSHES)
		read_program(&address, sizeof(address), hit->sp);
	return address;
}

static __always_inline void note_place(struct call_place *place, const struct user_hit *hit)
{
	struct task_struct *task = bpf_get_current_task_btf();

	place->sp = hit->sp;
	place->return_address = return_address_of(hit);
	place->leader = (__u64)BPF_CORE_READ(task, group_leader);
	place->exec_id = task->self_exec_id;
	place->regs = hit->regs;
	place->kernel_pid = task->tgid;
	place->kernel_tid = task->pid;
	place->is_restarting = place->has_jumped_out = false;
	place->is_go = hit->roles & SITE_IS_GO;
}

__noinline int enter_function(const struct user_hit *hit)
{
	struct scope scope;

	if (!hit || !passes_filters() || !scope_within(&scope, hit->epoch))
		return 0;

	struct span_bank *bank = bank_of(&scope);
	__u64 tag = tag_of_place(hit, hit->sp);
	int slot = slot_at(tag, true);
	struct call *call = element(&calls, slot);
	struct call_place *place = element(&call_places, slot);

	if (!bank)
		return 0;
	if (!call || !place) {
		if (tag)
			add(bank->table_full, 1);
		else
			add(bank->unmatched_entry, 1);
		return 0;
	}
	if (call->depth && place->is_restarting) {
		place->is_restarting = false;
		return 0;
	}
	/* The last call at this place has never returned. */
	if (call->depth)
		add(bank->unmatched_entry, call->wanted);
	note_place(place, hit);
	start_call(&scope, call, scope.flags & CPU_STREAMED);
	call->depth = 1;
	return 0;
}

/* Whether the caller has a probe at that address of the file. */
__noinline int awaits_return(__u64 address)
{
	const struct user_span_control *told = element(&user_control, 0);

	for (__u32 i = 0; told && i < PROBE_SITES_MAX && i < told->plan.site_count; i++)
		if (told->plan.sites[i].address == address)
			return told->plan.sites[i].roles & SITE_FOLLOWS_CALL;
	return false;
}

/* Code that others run too can meet a call that an exception has left at the same depth. */
static __always_inline bool is_its_call(const struct call_place *place, const struct user_hit *hit,
					__u32 role)
{
	if (role == SITE_FOLLOWS_CALL)
		return place->has_jumped_out && place->return_address == hit->pc;
	return !(hit->roles & SITE_IS_SHARED) || place->return_address == return_address_of(hit);
}

/* `role` is one of the site's. */
__noinline int leave_function(const struct user_hit *hit, __u32 role)
{
	struct scope scope;

	if (!hit || !scope_within(&scope, hit->epoch))
		return 0;

	struct span_bank *bank = bank_of(&scope);
	__u64 sp = hit->sp - (role == SITE_FOLLOWS_CALL) * CALL_PUSHES;
	int slot = slot_at(tag_of_place(hit, sp), false);
	struct call *call = element(&calls, slot);
	struct call_place *place = element(&call_places, slot);

	if (!bank)
		return 0;
	if (!call || !place || !call->depth) {
		if (role == SITE_RETURNS && !(hit->roles & SITE_IS_SHARED) &&
		    scope.flags & CPU_STREAMED && passes_filters())
			add(bank->unmatched_exit, 1);
		return 0;
	}
	if (!is_its_call(place, hit, role))
		return 0;
	if (role == SITE_JUMPS_OUT && awaits_return(place->return_address - hit->bias)) {
		place->has_jumped_out = true;
		return 0;
	}
	if (role == SITE_RESTARTS) {
		place->is_restarting = true;
		return 0;
	}
	if (call->wanted && role & (SITE_JUMPS_OUT | SITE_HANDS_OVER))
		add(bank->cut_short, 1);
	if (call->wanted)
		count_call(&scope, bank, call, hit->now, false);
	remove_call(call, slot);
	return 0;
}

static __always_inline __u64 register_of(const struct user_hit *hit, __u64 number)
{
	__u64 value = 0;

	if (number)
		bpf_probe_read_kernel(&value, sizeof(value),
				      (void *)(hit->regs + (number - 1) * 8));
	return value;
}

/* An indirect jump is a tail call or a switch, and only its target tells its role, or 0. */
__noinline int role_of_jump(const struct user_hit *hit, const struct jump_operand *operand)
{
	const struct user_span_control *told = element(&user_control, 0);

	if (!hit || !operand || !told || !(operand->base | operand->index))
		return SITE_JUMPS_OUT;

	__u64 target = register_of(hit, operand->base) +
		       register_of(hit, operand->index) * operand->scale + operand->displacement;

	if (operand->is_in_memory)
		read_program(&target, sizeof(target), target);
	target -= hit->bias;
	for (__u32 i = 0; i < PROBED_BODIES_MAX && i < told->plan.body_count; i++)
		if (target >= told->plan.bodies[i].start && target < told->plan.bodies[i].end)
			return target == told->plan.bodies[i].start && i < told->plan.timed_count
				       ? SITE_HANDS_OVER
				       : 0;
	return SITE_JUMPS_OUT;
}

/* A site can end one call, begin the next and end that too, and in that order. */
static __always_inline void follow_function(const volatile struct saved_regs *regs,
					    const struct probe_site *site, __u32 epoch)
{
	struct user_hit hit = { .now = bpf_ktime_get_ns(),
				.pc = regs->pc,
				.sp = regs->sp,
				.link = regs_link(regs),
				.goroutine = regs_goroutine(regs),
				.regs = as_number((const void *)regs),
				.bias = regs->pc - site->address,
				.epoch = epoch,
				.roles = site->roles };
	__u32 way_out =
		site->roles & (SITE_RETURNS | SITE_RESTARTS | SITE_JUMPS_OUT | SITE_HANDS_OVER);

	if (site->roles & SITE_FOLLOWS_CALL)
		leave_function(&hit, SITE_FOLLOWS_CALL);
	if (site->roles & SITE_ENTERS)
		enter_function(&hit);
	if (way_out == SITE_JUMPS_OUT)
		way_out = role_of_jump(&hit, &site->operand);
	if (way_out && site->taken_if >> regs_conditions(regs) & 1)
		leave_function(&hit, way_out);
}

/* The trap is no program's time, so the meter cannot see it. Every task pays, filtered or not. */
static __always_inline void charge_trap(const struct scope *scope, __u64 ns)
{
	struct trap_costs *costs = element(&trap_costs, scope->cpu);

	add(scope->state->hooks_ns, ns);
	if (!costs)
		return;
	add(costs->hits, 1);
	add(costs->ns, ns);
}

static __always_inline void follow_marker(struct scope *scope, const struct probe_site *site)
{
	struct span_bank *bank = bank_of(scope);

	if (bank && site->roles & SITE_ENTERS)
		push_call(scope, bank, 0);
	else if (bank)
		pop_call(scope, bank, 0, bpf_ktime_get_ns(), false, true);
}

static __always_inline void hit_site(void *ctx, bool is_marker)
{
	const struct user_span_control *told = element(&user_control, 0);
	__u64 place = bpf_get_attach_cookie(ctx);
	struct scope scope;

	if (!told || !told->armed || place >= PROBE_SITES_MAX || !scope_enter(&scope))
		return;

	const struct probe_site *site = &told->plan.sites[place];

	charge_trap(&scope, site->is_stepped ? told->trap_ns[1] : told->trap_ns[0]);
	if (is_marker)
		follow_marker(&scope, site);
	else
		follow_function(ctx, site, scope.epoch);
	scope_leave(&scope);
}

TAIL_CALL_SLOT(never_filled);

/*
 * From Linux 6.13 a program's variables can be on a stack of its CPU's, which a second task's run
 * overwrites if the first is preempted, as a uprobe's can be. The kernel then panics. It gives no
 * such stack to a program that has a tail call.
 */
static __always_inline void keep_task_stack(void *ctx)
{
	const struct control *shared = element(&control, 0);

	if (shared)
		tail_call(ctx, &never_filled, shared);
}

#define UPROBE(name, action)              \
	SEC("uprobe") int name(void *ctx) \
	{                                 \
		METERED(action);          \
		keep_task_stack(ctx);     \
		return 0;                 \
	}

__u32 call_standing;

static __always_inline __u32 standing_of(const struct call *call, const struct call_place *place)
{
	struct task_struct *leader = (void *)place->leader, *task = (void *)call->task;
	__u64 sp = 0;

	/* Either task may have been freed, and its memory be another's. */
	if (BPF_CORE_READ(leader, tgid) != place->kernel_pid ||
	    !BPF_CORE_READ(leader, thread_pid) ||
	    BPF_CORE_READ(leader, self_exec_id) != place->exec_id ||
	    !BPF_CORE_READ(leader, signal, live.counter))
		return CALL_IS_GONE;
	if (place->is_go)
		return CALL_IS_OPEN;
	if (BPF_CORE_READ(task, pid) != place->kernel_tid || BPF_CORE_READ(task, exit_state))
		return CALL_IS_LEFT;
	/* As of its last entry into the kernel, which is no older than the call. */
	bpf_probe_read_kernel(&sp, sizeof(sp),
			      (void *)(place->regs + offsetof(struct saved_regs, sp)));
	return sp > place->sp ? CALL_IS_LEFT : CALL_IS_OPEN;
}

/* Run by the collector, on the slot of an open call. */
SEC("raw_tp") int ask_call(__u64 *ctx)
{
	const struct call *call = element(&calls, ctx[0]);
	const struct call_place *place = element(&call_places, ctx[0]);

	call_standing = call && place ? standing_of(call, place) : CALL_IS_OPEN;
	return 0;
}
