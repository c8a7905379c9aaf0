/*
 * The stage for CPython: it reads the current thread's frames out of the interpreter's memory. Each
 * taker has a copy of this object. That memory is untrusted, so every loop and copy has its bound.
 */
#define READS_USER_MEMORY
#include "bpf/common/shared.bpf.h"
#include "bpf/common/no_locks.bpf.h"
#include "bpf/runtimes/python_code.bpf.h"

#define SEARCHED_STATES_MAX 4096 /* of interpreters and threads */
#define KNOWN_TASKS 4096
/* A pthread_t is the thread pointer on x86-64, and on arm64 lies at most so far below it. */
#define THREAD_ID_REACH 4096

TAIL_CALL_SLOTS(stages, STAGES); /* the taker's own table */

/* What has been found for a process or a thread. Two that share a place put each other out. */
struct known_task {
	__u64 key, address, file_tag;
	__s64 slot;
};

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, KNOWN_TASKS);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(struct known_task));
} known_tasks SEC(".maps");

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct thread_struct {
#ifdef __TARGET_ARCH_x86
	unsigned long fsbase;
#define THREAD_POINTER thread.fsbase
#else
	struct {
		unsigned long tp_value;
	} uw;
#define THREAD_POINTER thread.uw.tp_value
#endif
};

struct task_struct___threaded {
	struct thread_struct thread;
};

#pragma clang attribute pop

static __always_inline struct known_task *place_for(__u64 key)
{
	return element(&known_tasks, slot_set_of(key, KNOWN_TASKS));
}

/* The interpreter that this unwind has met, or else that an earlier one of the process has. */
__noinline int find_interpreter(struct python_walk *walk, struct unwind *unwind)
{
	struct known_task *known = walk ? place_for(walk->process) : NULL;

	if (!known || !unwind)
		return false;

	struct known_task found = *known;

	if (unwind->interpreter.stage)
		found = (struct known_task){ walk->process, unwind->interpreter.bias,
					     unwind->interpreter.tag, unwind->interpreter.slot };

	const struct mapped_file *mapped = element(&mapped_files, found.slot);

	if (found.key != walk->process || !mapped || mapped->file_event.tag != found.file_tag ||
	    mapped->interpreter.stage != STAGE_PYTHON)
		return false;
	if (known->key != found.key || known->slot != found.slot)
		*known = found;
	walk->layout = mapped->interpreter.layout;
	walk->runtime = found.address + mapped->interpreter.state_at;
	return true;
}

/* If walk->thread is the current thread's state, its top frame becomes walk->frame. */
__noinline int take_top_frame(struct python_walk *walk)
{
	if (!walk || !walk->thread ||
	    walk->thread_pointer - follow(walk, walk->thread, PY_THREAD_ID) >= THREAD_ID_REACH)
		return false;
	walk->frame = follow(walk, walk->thread, PY_THREAD_FRAME);
	if (walk->layout.at[PY_CFRAME_FRAME] != PY_ABSENT)
		walk->frame = follow(walk, walk->frame, PY_CFRAME_FRAME);
	return walk->frame != 0;
}

static long try_next_state(__u32 turn, void *nothing)
{
	struct python_walk *walk = element(&python_walks, 0);

	if (!walk)
		return 1;
	if (walk->thread) {
		walk->thread = follow(walk, walk->thread, PY_THREAD_NEXT);
	} else if (walk->interpreter) {
		walk->thread = follow(walk, walk->interpreter, PY_INTERPRETER_THREADS);
		walk->interpreter = follow(walk, walk->interpreter, PY_INTERPRETER_NEXT);
	} else {
		return 1;
	}
	return take_top_frame(walk) ? 1 : 0;
}

/* Where the frame's instruction is in its code, which has been read. */
__noinline __u64 instruction_of(struct python_walk *walk, __u64 code)
{
	if (!walk)
		return 0;

	__u64 instruction = member(walk, walk->frame_bytes, PY_FRAME_INSTRUCTION);
	__u64 bytecode = code + walk->layout.at[PY_CODE_BYTECODE];
	__s64 place;

	if (walk->layout.at[PY_FRAME_COPY] != PY_ABSENT) {
		__u32 copy = member(walk, walk->frame_bytes, PY_FRAME_COPY);

		/* The copies' addresses follow their number. */
		copy_word(&bytecode,
			  member(walk, walk->code_bytes, PY_CODE_COPIES) + 8 + 8ULL * copy);
	}
	if (walk->layout.at[PY_MINOR] >= 11)
		place = (__s64)(instruction - bytecode) >> 1;
	else
		place = (__s32)instruction >> (walk->layout.at[PY_MINOR] == 9);
	/* A frame that has not begun is just before its first. */
	return place == -1 ? 0 : (__u64)place < PY_NO_INSTRUCTION ? place : PY_NO_INSTRUCTION;
}

static __always_inline __u64 next_place(const struct stack_record *record)
{
	return record->kernel_frames + record->user_frames + record->runtime_frames;
}

/* Notes walk->frame, and goes on to its caller. Returns the outcome, or UNWIND_GOING. */
__noinline int take_frame(struct python_walk *walk, struct unwind *unwind)
{
	if (!walk || !unwind || !walk->frame)
		return UNWIND_WHOLE;
	if (!copy_object(walk, walk->frame_bytes, walk->frame, PY_FRAME_BYTES))
		return UNWIND_NOT_PRESENT;

	struct stack_record *record = &unwind->record;
	__u32 minor = walk->layout.at[PY_MINOR];
	__u8 entry = member(walk, walk->frame_bytes, PY_FRAME_ENTRY);
	/* From 3.14 its low bits say how the reference is counted. */
	__u64 code = member(walk, walk->frame_bytes, PY_FRAME_CODE) & ~7ULL;
	__u64 place = next_place(record);

	walk->frame = member(walk, walk->frame_bytes, PY_FRAME_PREVIOUS);
	if (minor >= 12 && entry >= walk->layout.at[PY_ENTRY_OWNER]) {
		if (record->runtime_frames)
			unwind->frames[(place - 1) % FRAMES_MAX] |= PY_IS_ENTRY;
		record->hash = slot_mix(record->hash, PY_IS_ENTRY);
		return UNWIND_GOING;
	}
	if (place >= FRAMES_MAX)
		return UNWIND_TOO_DEEP;
	if (!copy_object(walk, walk->code_bytes, code, PY_CODE_BYTES))
		return UNWIND_NOT_PRESENT;

	__u64 frame = attach_code(walk, unwind, code) << PY_KEY_SHIFT |
		      (minor < 11 || (minor == 11 && entry) ? PY_IS_ENTRY : 0) |
		      (instruction_of(walk, code) & PY_NO_INSTRUCTION);

	unwind->frames[next_place(record) % FRAMES_MAX] = frame;
	record->runtime_frames++;
	record->hash = slot_mix(record->hash, frame);
	return unwind->deep ? UNWIND_GOING : UNWIND_TOO_DEEP;
}

static long take_next_frame(__u32 turn, void *nothing)
{
	struct python_walk *walk = element(&python_walks, 0);
	struct unwind *unwind = unwind_under_way();
	__u32 outcome = take_frame(walk, unwind);

	if (outcome == UNWIND_GOING)
		return 0;
	if (unwind)
		unwind->record.runtime_outcome = outcome;
	return 1;
}

/* A state that the thread has given up keeps its id, so one that has no frames is forgotten. */
__noinline int take_frames(struct python_walk *walk, struct unwind *unwind)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct task_struct___threaded *threaded = (void *)task;

	if (!walk || !unwind)
		return 0;
	walk->process = process_tag(task);

	__u64 key = slot_mix(walk->process, task->pid);
	struct known_task *known = place_for(key);

	if (!known || !find_interpreter(walk, unwind))
		return 0;
	walk->thread_pointer = BPF_CORE_READ(threaded, THREAD_POINTER);
	walk->thread = known->key == key ? known->address : 0;
	walk->frame = walk->last_file = 0;
	if (!take_top_frame(walk)) {
		walk->thread = 0;
		walk->interpreter = follow(walk, walk->runtime, PY_RUNTIME_INTERPRETERS);
		bpf_loop(SEARCHED_STATES_MAX, try_next_state, NULL, 0);
	}
	unwind->record.runtime_outcome = UNWIND_TOO_DEEP;
	bpf_loop(2 * FRAMES_MAX, take_next_frame, NULL, 0);

	__u64 thread = unwind->record.runtime_frames ? walk->thread : 0;

	if (known->key != key || known->address != thread)
		*known = (struct known_task){ key, thread };
	return 0;
}

/* The collector gives it the type of its taker. */
SEC("raw_tp") int python_stage(void *ctx)
{
	struct unwind *unwind = unwind_under_way();

	if (!unwind)
		return 0;
	take_frames(element(&python_walks, 0), unwind);
	bpf_tail_call(ctx, &stages, STAGE_NATIVE + unwind->runtime_stage);

	/* The taker is being unloaded. */
	__u32 bank = unwind->bank;

	unwind_end(unwind);
	leave_bank(bank);
	return 0;
}
