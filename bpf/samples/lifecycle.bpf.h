/* Programs of samples.bpf.c that follow tasks from fork to exit, and answer the collector. */
#pragma once

#include "bpf/samples/charging.bpf.h"
#include "bpf/common/meter.bpf.h"
#include "bpf/samples/samples.h"

static __always_inline void row_merge(struct task_row *into, const struct task_row *from)
{
	__u64 *sum = (__u64 *)&into->counts;
	const __u64 *part = (const __u64 *)&from->counts;

	for (__u32 i = 0; i < sizeof(from->counts) / 8; i++)
		add(sum[i], part[i]);
	for (__u32 i = 0; i < constants.mask_words; i++)
		__sync_fetch_and_or(&into->cpus[i], from->cpus[i]);
}

/* Folding here, not in the collector, keeps the table small however long the frame. */
HOOK("raw_tp/sched_process_exit", on_exit)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct task_key key = key_of(task);
	struct scope scope;

	if (!scope_enter(&scope))
		return;
	add(scope.counts->exits, 1);

	struct task_row *row = row_of(&scope, task);
	struct cache_slot *cache_slot = cache_slot_for(&scope, &key);
	bool cached = cache_slot && cache_slot->tag == cache_slot_tag(&key);
	struct task_row *own =
		cached ? (void *)cache_slot->row : bpf_map_lookup_elem(BANKED(tasks, &scope), &key);

	if (row)
		add(row->counts.exited, 1);
	if (own && row && is_short_lived(&scope, task)) {
		row_merge(row, own);
		/* Emptied first: the sums then hold even if the delete is refused. */
		__builtin_memset(&own->counts, 0, sizeof(own->counts));
		if (cached)
			cache_slot->tag = CACHE_SLOT_VACATED;
		else if (!hash_remove(BANKED(tasks, &scope), &key, scope.nesting))
			own->flags |= ROW_EXITING;
		else if (constants.filtering)
			add(scope.control->task_rows[scope.bank], -1);
	} else if (own) {
		own->flags |= ROW_EXITING;
	}
	scope_leave(&scope);
}

/* A thread that calls exec takes over its leader's id. Its own ends with no exit to tell of it. */
HOOK("raw_tp/sched_process_exec", on_exec)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct task_key former = { START_RENUMBERED, (__u32)ctx[1] };
	struct scope scope;

	if (!scope_enter(&scope))
		return;

	/* It is not exiting, and without folding this program is quicker to load. */
	struct task_row *row = used_here(&scope, own_row(&scope, task));

	describe_current(row);
	if (former.kernel_tid != (__u32)task->pid) {
		describe_current(hashed_row(&scope, &former));
		if (row) /* which has been the leader's */
			row->delay_ns = scope.state->base_delay + 1;
	}
	scope_leave(&scope);
}

static __always_inline void untag(__u64 task)
{
	if (is_tagged(task))
		hash_remove(&tagged, &task, NESTS_IN_ORDER);
}

HOOK("raw_tp/sched_process_fork", tag_child)
{
	__u64 parent = ctx[0], child = ctx[1];
	struct scope scope;

	if (!scope_enter(&scope))
		return;
	if (is_tagged(parent))
		hash_insert(&tagged, &child, &(__u64){ 1 }, scope.nesting,
			    &scope.counts->full[FULL_TAGS]);
	else
		untag(child); /* in case the end of the last task at this address was missed */
	scope_leave(&scope);
}

/* Not at exit: a task still runs after that. */
PROGRAM("raw_tp/sched_process_free", tag_forget, untag(ctx[0]))

MAPPED_ARRAY(removed_cgroups, struct removed_cgroup);

/* The kernel removes one cgroup at a time. */
HOOK("tp_btf/cgroup_rmdir", note_cgroup_removal)
{
	struct control *shared = element(&control, 0);
	struct cgroup *cgroup = (void *)ctx[0];

	if (!shared || BPF_CORE_READ(cgroup, root, hierarchy_id))
		return;

	struct removed_cgroup *removed =
		element(&removed_cgroups, shared->cgroups_removed % REMOVED_CGROUPS);

	if (!removed)
		return;
	removed->id = BPF_CORE_READ(cgroup, kn, id);
	removed->parent_id = BPF_CORE_READ(cgroup, self.parent, cgroup, kn, id);
	bpf_probe_read_kernel_str(removed->name, sizeof(removed->name),
				  BPF_CORE_READ(cgroup, kn, name));
	add_ordered(&shared->cgroups_removed, 1);
}

__s32 wanted_pid;

/* A process whose leader has exited is known by its other threads. */
static __always_inline bool is_asked_for(const struct control *shared, struct task_struct *task)
{
	if (wanted_pid == ASK_RUNNING_TICKLESS) {
		const struct cpu_state *state = element(&cpu_states, task->thread_info.cpu);

		return task->on_cpu && state && state->tickless;
	}
	if (wanted_pid == ASK_EVERY_PROCESS)
		return task->pid == task->tgid || task->group_leader->flags & PF_EXITING;
	return wanted_pid == ASK_EVERY_THREAD || viewer_pid(shared, task) == wanted_pid ||
	       viewer_tid(shared, task) == wanted_pid;
}

/*
 * Rows for one thread, for those of one process or for all, although they sleep. A sleeper's memory
 * is not in the cache. The CPU overlaps the cache misses of plain loads, but not those of helper
 * calls, so this repeats uid_of() and cgroup_of() without FOLLOW().
 */
SEC("iter/task") int ask_tasks(struct bpf_iter__task *ctx)
{
	struct control *shared = element(&control, 0);
	struct task_struct *task = ctx->task;
	struct described_task out = {};
	struct task_row *row = (void *)out.row;

	if (!task || !shared || !is_asked_for(shared, task))
		return 0;

	const struct cred *cred = task->real_cred;

	out.key = key_of(task);
	out.address = (__u64)task;
	row_describe(shared, row, task, task->signal->nr_threads);
	copy_comm(row->leader_comm, task->group_leader);
	row->ppid = viewer_pid(shared, task->real_parent);
	row->uid = cred ? cred->euid.val : -1;
	row->cgroup = task->cgroups->dfl_cgrp->kn->id;
	row->last_cpu = task->thread_info.cpu;
	if (wanted_pid == ASK_RUNNING_TICKLESS)
		out.uncharged_ns = uncharged_runtime(task);
	bpf_seq_write(ctx->meta->seq, &out, sizeof(out));
	return 0;
}

__u64 kernel_now_ns;

/* Run by the collector, to learn who the viewer is. */
SEC("raw_tp") int ask_viewer(__u64 *ctx)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct control *shared = element(&control, 0);

	if (!shared)
		return 0;
	kernel_now_ns = bpf_ktime_get_ns();
	shared->own_tgid = task->tgid;
	if (constants.in_pid_namespace) {
		struct pid *pid = BPF_CORE_READ(task, thread_pid);

		shared->pid_level = BPF_CORE_READ(pid, level);
		shared->pid_namespace = (__u64)number_at(pid, shared->pid_level).ns;
	}
	return 0;
}

char symbol[SYMBOL_MAX];

/* The kernel's own kallsyms look-up, modules included, with no table to read or keep. */
SEC("raw_tp") int ask_symbol(__u64 *ctx)
{
	__u64 address = ctx[0];

	if (bpf_snprintf(symbol, sizeof(symbol), "%pS", &address, sizeof(address)) < 0)
		symbol[0] = 0;
	return 0;
}
