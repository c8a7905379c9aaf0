/* Finds out which lock a thread is blocked on, and who has it, for each kind of lock. */
#pragma once

#include "bpf/waits/wait_ends.bpf.h"

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

typedef struct {
	__s64 counter;
} atomic_long_t;

struct mutex {
	atomic_long_t owner;
};

struct rw_semaphore {
	atomic_long_t owner;
};

struct mm_struct {
	struct rw_semaphore mmap_lock;
};

struct file_lock_context {
	struct list_head flc_flock, flc_posix;
};

struct file_lock_core {
	struct list_head flc_list, flc_blocked_requests;
	int flc_pid;
};

struct file_lock {
	struct file_lock_core c;
	long long fl_start, fl_end;
};

/* Linux 6.9 moved these into the core. */
struct file_lock___6_1 {
	struct list_head fl_list, fl_blocked_requests;
	unsigned int fl_pid;
};

#pragma clang attribute pop

/* The flags of contention_begin. */
enum {
	CONTENDS_SPINNING = 1,
	CONTENDS_TO_READ = 2,
	CONTENDS_TO_WRITE = 4,
	CONTENDS_RT = 8,
	CONTENDS_PER_CPU = 16,
	CONTENDS_MUTEX = 32
};

#define F_SETLKW 7
#define F_OFD_SETLKW 38
#define FILE_LOCKS_MAX 32 /* of one file, that are looked at */

/* The low bits of an owner are flags. Of an rwsem, the lowest says that it is only some reader. */
static __always_inline void find_kernel_lock(struct lock_search *search,
					     const struct thread_state *thread_state)
{
	__u32 flags = thread_state->contention;
	void *lock = (void *)thread_state->contended;
	__u64 owner = 0;

	search->found = (struct found_lock){ thread_state->contended, 0, LOCK_IS_KERNEL, 0, true };
	if (flags & CONTENDS_MUTEX && bpf_core_field_exists(struct mutex, owner))
		owner = BPF_CORE_READ((struct mutex *)lock, owner.counter) & ~7ULL;
	else if (!(flags & (CONTENDS_RT | CONTENDS_PER_CPU)) &&
		 bpf_core_field_exists(struct rw_semaphore, owner))
		owner = BPF_CORE_READ((struct rw_semaphore *)lock, owner.counter);
	if (owner && !(owner & 1))
		search->owner = thread_slot(owner & ~7ULL, false) + 1;
}

/* Returns whether it is one that somebody waits for, and has bytes that the search wants. */
__noinline int take_file_lock(struct lock_search *search, __u64 link)
{
	struct file_lock *lock;
	struct list_head *blocked;
	__u32 pid;

	if (bpf_core_type_exists(struct file_lock_core)) {
		lock = (void *)link - bpf_core_field_offset(struct file_lock, c.flc_list);
		blocked = (void *)lock +
			  bpf_core_field_offset(struct file_lock, c.flc_blocked_requests);
		pid = BPF_CORE_READ(lock, c.flc_pid);
	} else {
		lock = (void *)link - bpf_core_field_offset(struct file_lock___6_1, fl_list);
		blocked = (void *)lock +
			  bpf_core_field_offset(struct file_lock___6_1, fl_blocked_requests);
		pid = BPF_CORE_READ((struct file_lock___6_1 *)lock, fl_pid);
	}
	if (!search || BPF_CORE_READ(blocked, next) == blocked ||
	    (__u64)BPF_CORE_READ(lock, fl_start) > search->last ||
	    (__u64)BPF_CORE_READ(lock, fl_end) < search->first)
		return false;
	search->found.address = BPF_CORE_READ(lock, fl_start);
	search->owner = find_thread(thread_id_of(0, pid));
	return true;
}

struct requested_range {
	__s16 type, whence;
	__s64 start, length;
};

/* A request for bytes that are not counted from the file's start is taken to be for all. */
static __always_inline void read_range(struct lock_search *search, __u64 address)
{
	struct requested_range range = {};

	if (bpf_probe_read_user(&range, sizeof(range), (void *)address) || range.whence ||
	    range.length < 0)
		return;
	search->first = range.start;
	search->last = range.length ? range.start + range.length - 1 : ~0ULL;
}

/* `range` is where the current task has its struct flock, or 0. */
__noinline int find_file_lock(struct lock_search *search, __u32 is_flock, __u64 range)
{
	if (!search || !bpf_core_field_exists(struct inode, i_flctx) ||
	    !bpf_core_type_exists(struct file_lock_context))
		return 0;

	struct file *file = (void *)search->file;
	struct inode *inode = BPF_CORE_READ(file, f_inode);
	void *context = BPF_CORE_READ(inode, i_flctx);
	struct list_head *head =
		context + (is_flock ? bpf_core_field_offset(struct file_lock_context, flc_flock)
				    : bpf_core_field_offset(struct file_lock_context, flc_posix));
	struct list_head *link = head;

	search->last = ~0ULL;
	if (range)
		read_range(search, range);
	search->key = (__u64)head;
	for (int i = 0; context && i < FILE_LOCKS_MAX; i++) {
		link = BPF_CORE_READ(link, next);
		if (link == head || take_file_lock(search, (__u64)link))
			break;
	}

	const struct thread_state *owner = element(&thread_states, search->owner - 1);

	search->found.kind = context ? LOCK_IS_FILE : LOCK_IS_NONE;
	search->found.is_certain = true;
	search->is_of_process = owner && BPF_CORE_READ(task_of(owner), signal, nr_threads) > 1;
	return 0;
}

/* Of a thread that is off its CPU in a system call. Those of a futex serve for the others too. */
static __always_inline void read_arguments(struct lock_search *search,
					   const struct thread_state *thread_state)
{
	const struct saved_regs *regs = (void *)search->regs;
	struct futex_wait *futex = &search->futex;

	_Static_assert(sizeof(search->regs) >= sizeof(*regs) + REGS_BEYOND, "room");
	bpf_probe_read_kernel(search->regs, sizeof(*regs) + REGS_BEYOND,
			      (void *)thread_state->regs);
	futex->address = FIRST_NATIVE_ARGUMENT(regs);
	futex->operation = SECOND_ARGUMENT(regs);
	futex->value = THIRD_ARGUMENT(regs);
	futex->is_timed = FOURTH_ARGUMENT(regs) != 0;
	futex->sp = regs->sp;
	futex->has_words = false;
}

/* The futex's own page is there, as the kernel has just read it. Its neighbours need not be. */
static __always_inline void read_futex_words(struct futex_wait *futex)
{
	__u32 *word = futex->words + WORDS_BEFORE;
	void *address = (void *)futex->address;

	futex->has_words = (FUTEX_COMMAND(futex->operation) == WAITS_WITH_BITSET &&
			    !bpf_probe_read_user(futex->words, sizeof(futex->words),
						 address - WORDS_BEFORE * 4)) ||
			   !bpf_probe_read_user(word, WORDS_FROM * 4, address) ||
			   !bpf_probe_read_user(word, 4, address);
}

__noinline int classify_futex(struct lock_search *search)
{
	if (search)
		futex_find_lock(&search->futex, &search->found);
	return 0;
}

/* Returns the slot plus 1 of the thread that the waiter knows by that tid, or 0. */
__noinline int find_fellow(const struct thread_state *waiter, __u32 tid, __u32 is_private)
{
	if (!waiter || !tid)
		return 0;

	int slot = find_thread((waiter->inner_id & ~0xffffffffULL) + tid);
	const struct thread_state *found = element(&thread_states, slot - 1);

	return found && (!is_private || found->kernel_pid == waiter->kernel_pid) ? slot : 0;
}

/* `place` may be where a PyThreadState has its pthread_t. */
__noinline int find_python_thread(const struct thread_state *waiter, __u64 place)
{
	__u64 thread = 0;
	__u32 tid = 0;

	bpf_probe_read_user(&thread, sizeof(thread), (void *)place);
	if (thread > 65536 && thread % 16 == 0)
		bpf_probe_read_user(&tid, sizeof(tid), (void *)thread + PTHREAD_TID_AT);
	return find_fellow(waiter, tid, true);
}

/* The words have been read. A GIL is one only if it leads to a thread. */
__noinline int find_futex_lock(struct lock_search *search, const struct thread_state *thread_state,
			       __u32 is_current)
{
	if (!search || !thread_state)
		return 0;

	struct found_lock *found = &search->found;
	bool is_private = search->futex.operation & FUTEX_IS_PRIVATE;

	classify_futex(search);
	/* A shared one is known by its address alone, which forked processes have in common. */
	search->key =
		is_private ? slot_mix(thread_state->kernel_pid, thread_state->leader_comm[0]) : 0;
	search->owner = find_fellow(thread_state, found->owner, is_private);
	if (found->owner && !search->owner)
		found->is_certain = false;
	if (found->kind != LOCK_IS_GIL)
		return 0;
	for (int i = 0; is_current && i < PYTHON_ID_PLACES && !search->owner; i++)
		search->owner = find_python_thread(
			thread_state, found->python_state + PYTHON_ID_FIRST + 8ULL * i);
	found->is_certain = true;
	if (!search->owner)
		found->kind = LOCK_IS_NONE;
	return 0;
}

static __always_inline bool may_read_memory(const struct thread_state *thread_state)
{
	return may_read_thread(wait_limits.reads_futexes, thread_state->flags, constants.filtering);
}

static __always_inline void begin_search(struct lock_search *search)
{
	search->found = (struct found_lock){};
	search->key = search->owner = search->file = search->first = search->is_of_process = 0;
	search->futex.is_timed = false;
}

static __always_inline bool may_wait_for_lock(union doing doing)
{
	return doing.on == ON_SYSCALL &&
	       (doing.which == FUTEX_SYSCALL || doing.which == FLOCK_SYSCALL ||
		doing.which == FCNTL_SYSCALL);
}

/* Of a thread that is blocked. Only the current one's memory can be read. */
__noinline int find_lock(struct lock_search *search, const struct thread_state *thread_state,
			 __u32 is_current)
{
	if (!search || !thread_state)
		return 0;

	__u32 call = thread_state->now.doing.on == ON_SYSCALL ? thread_state->now.doing.which : -1;
	struct futex_wait *arguments = &search->futex;
	bool reads = is_current && may_read_memory(thread_state);

	begin_search(search);
	if (thread_state->contended) {
		find_kernel_lock(search, thread_state);
	} else if (call == FUTEX_SYSCALL && reads) {
		read_arguments(search, thread_state);
		if (may_be_lock(arguments->operation))
			read_futex_words(arguments);
		find_futex_lock(search, thread_state, true);
	} else if (call == FLOCK_SYSCALL || call == FCNTL_SYSCALL) {
		read_arguments(search, thread_state);
		arguments->is_timed = false;

		__u64 range = call == FCNTL_SYSCALL && reads
				      ? THIRD_ARGUMENT((struct saved_regs *)search->regs)
				      : 0;

		search->file =
			file_of_descriptor((void *)thread_state->address, arguments->address);
		if (call == FLOCK_SYSCALL || arguments->operation == F_SETLKW ||
		    arguments->operation == F_OFD_SETLKW)
			find_file_lock(search, call == FLOCK_SYSCALL, range);
	}
	return 0;
}
