/* The task table: one row for each task that did something in this bank. */
#pragma once

#include "bpf/common/filter.bpf.h"
#include "bpf/common/locks.bpf.h"
#include "bpf/common/row_cache.h"
#include "bpf/common/task_state.bpf.h"

#define YOUNG_GENERATIONS 12

MAPPED_ARRAY(cache_slots, struct cache_slot); /* by bank and tid */
BANKED_HASH(tasks, struct task_key, struct task_row);
BANKED_HASH(short_lived, struct short_lived_key, struct task_row);

static const __u64 empty_row[sizeof(struct task_row) / 8 + MASK_WORDS_MAX];

static __always_inline __u32 flags_of(struct task_struct *task)
{
	__u32 flags = task->flags / PF_KTHREAD % 2 * ROW_KTHREAD;

	if (is_tagged((__u64)task))
		flags |= ROW_TAGGED;
	if (constants.cgroup && in_cgroup(task))
		flags |= ROW_IN_CGROUP;
	return flags;
}

/* The caller fills in what lies behind the task's pointers, by FOLLOW() or by plain loads. */
static __always_inline void row_describe(const struct control *shared, struct task_row *row,
					 struct task_struct *task, int threads)
{
	copy_comm(row->comm, task);
	row->tid = viewer_tid(shared, task);
	row->pid = viewer_pid(shared, task);
	row->prio = task->prio > 0 ? task->prio : 0;
	row->state = state_bits_of(task);
	row->total_ns = task->se.sum_exec_runtime;
	row->flags = flags_of(task) | task->flags / PF_EXITING % 2 * ROW_EXITING;
	row->threads = threads < THREADS_UNTOLD ? threads : THREADS_UNTOLD;
}

/*
 * The pid of the current task's nearest ancestor that began before `since_ns`, or 0 if it is too
 * far up. A younger parent may be short-lived too, and then has no row to hang its children from.
 */
__noinline int lasting_ancestor(__u64 since_ns)
{
	struct task_struct *process = FOLLOW(bpf_get_current_task_btf(), group_leader);
	struct control *shared = element(&control, 0);

	for (int i = 0; shared && i <= YOUNG_GENERATIONS; i++) {
		if (FOLLOW(process, start_time) < since_ns)
			return other_pid(shared, process);
		process = FOLLOW(process, real_parent);
		process = FOLLOW(process, group_leader);
	}
	return 0;
}

/*
 * The next three fill in memory for the current task. They are global functions so that each
 * program has them verified once, not once for every path that reaches them.
 */
__noinline int describe_current(struct task_row *row)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct signal_struct *process = FOLLOW(task, signal);
	struct control *shared = element(&control, 0);

	if (!row || !shared)
		return 0;
	row_describe(shared, row, task, FOLLOW(process, nr_threads));
	copy_other_comm(row->leader_comm, FOLLOW(task, group_leader));
	row->ppid = other_pid(shared, FOLLOW(task, real_parent));
	row->uid = uid_of(task);
	row->cgroup = cgroup_of(task);
	return 0;
}

__noinline int fold_current(struct short_lived_key *key, __u32 bank)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct control *shared = element(&control, 0);

	if (!key || !shared)
		return 0;

	bool thread = task->pid != task->tgid;
	__s32 parent =
		thread ? viewer_pid(shared, task) : other_pid(shared, FOLLOW(task, real_parent));
	__u32 rows = shared->short_lived_rows[bank & 1];

	copy_comm(key->comm, task);
	key->cgroup = cgroup_of(task);
	key->uid = uid_of(task);
	key->flags = flags_of(task) | (thread ? ROW_THREAD : 0);
	/* A reaped task has no pid left; it is visible if its parent is. */
	if (!parent && !viewer_tid(shared, task))
		key->flags |= ROW_FOREIGN;
	/* Short-lived parents of short-lived children would otherwise fill the table. */
	if (rows < constants.short_lived_limit)
		key->ppid = parent;
	if (rows < constants.short_lived_limit * 3 / 2)
		key->ancestor = lasting_ancestor(shared->bank[bank & 1].start_ns);
	return 0;
}

__noinline int name_leader(struct task_row *row)
{
	if (row)
		copy_other_comm(row->leader_comm, FOLLOW(bpf_get_current_task_btf(), group_leader));
	return 0;
}

/* Began and is ending within this bank. PF_EXITING is set before the exit hook runs. */
static __always_inline bool is_short_lived(const struct scope *scope, struct task_struct *task)
{
	return task->flags & PF_EXITING && task->start_time >= scope->settings->start_ns;
}

/* Beyond `limit` rows, the rest of a table is kept for the tasks that pass the filters. */
static __always_inline struct task_row *
new_row(const struct scope *scope, void *map, const void *key, __u32 rows, __u32 limit, __u64 *full)
{
	if (constants.filtering && rows >= limit && !task_passes()) {
		add(*full, 1);
		return NULL;
	}
	return hash_insert(map, key, empty_row, scope->nesting, full);
}

static __always_inline struct task_row *short_lived_row(struct scope *scope)
{
	__u32 *rows = &scope->control->short_lived_rows[scope->bank];
	struct short_lived_key key = {};

	fold_current(&key, scope->bank);

	struct task_row *row = bpf_map_lookup_elem(BANKED(short_lived, scope), &key);

	if (!row)
		row = new_row(scope, BANKED(short_lived, scope), &key, *rows,
			      constants.short_lived_rows, &scope->counts->full[FULL_SHORT_LIVED]);
	if (row && !row->flags) {
		row->flags = ROW_EXITING;
		name_leader(row);
		add(*rows, 1);
	}
	return row;
}

static __always_inline struct cache_slot *cache_slot_for(const struct scope *scope,
							 const struct task_key *key)
{
	if (!constants.cache_slots)
		return NULL;
	return element(&cache_slots, scope->bank * constants.cache_slots +
					     (key->kernel_tid & (constants.cache_slots - 1)));
}

/* Whether the cache slot is that task's, which it becomes if it is free. */
static __always_inline bool take_cache_slot(struct cache_slot *cache_slot,
					    const struct task_key *key)
{
	__u64 tag = cache_slot_tag(key), holder = cache_slot->tag;

	if (holder)
		return holder == tag;
	holder = __sync_val_compare_and_swap(&cache_slot->tag, 0, tag);
	if (!holder)
		cache_slot->start_ns = key->start_ns;
	return !holder || holder == tag; /* an interrupt may have taken it for this task */
}

static __always_inline struct task_row *hashed_row(struct scope *scope, const struct task_key *key)
{
	struct task_row *row = find_in_bank(BOTH(tasks), scope->bank, key);
	__u32 *rows = &scope->control->task_rows[scope->bank];

	if (row)
		return row;
	row = new_row(scope, BANKED(tasks, scope), key, *rows, constants.task_rows,
		      &scope->counts->full[FULL_TASKS]);
	if (row && constants.filtering)
		add(*rows, 1);
	return row;
}

static __always_inline struct task_row *own_row(struct scope *scope, struct task_struct *task)
{
	struct task_key key = key_of(task);
	struct cache_slot *cache_slot = cache_slot_for(scope, &key);
	struct task_row *row = cache_slot && take_cache_slot(cache_slot, &key)
				       ? (void *)cache_slot->row
				       : hashed_row(scope, &key);

	if (row && (row->comm[0] != *(__u64 *)&task->comm[0] ||
		    row->comm[1] != *(__u64 *)&task->comm[8] || !row->used))
		describe_current(row);
	return row;
}

/* Notes this CPU in a row, which may be NULL, and returns it. */
static __always_inline struct task_row *used_here(const struct scope *scope, struct task_row *row)
{
	if (!row)
		return NULL;
	if (row->used && row->last_cpu == (__s32)scope->cpu)
		return row;

	__u64 word = scope->cpu / 64, bit = 1ULL << scope->cpu % 64;

	barrier_var(word);
	if (word < constants.mask_words && !(row->cpus[word] & bit))
		__sync_fetch_and_or(&row->cpus[word], bit);
	row->last_cpu = scope->cpu;
	row->used = true;
	return row;
}

/* The row of the current task, which is not the idle task; NULL, and counted, if it gets none. */
static __always_inline struct task_row *row_of(struct scope *scope, struct task_struct *task)
{
	return used_here(scope, is_short_lived(scope, task) ? short_lived_row(scope)
							    : own_row(scope, task));
}
