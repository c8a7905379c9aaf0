/*
 * CPython's code objects. The first time that one is met, its names and lines are copied for the
 * collector, so that they outlive the process.
 */
#pragma once

#include "bpf/unwind/attachments.bpf.h"

#define HASHED_WORDS 12

/* Room for reading one stack. A taker never interrupts itself. */
struct python_walk {
	struct python_layout layout;
	__u64 process, thread_pointer;
	__u64 runtime, interpreter, thread, frame; /* addresses of the interpreter's structures */
	__u64 last_file, last_file_hash;
	__u64 text[HASHED_WORDS];
	__u8 frame_bytes[PY_OBJECT_BYTES_MAX + 8], code_bytes[PY_OBJECT_BYTES_MAX + 8];
};

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(struct python_walk));
} python_walks SEC(".maps");

/* A word of an object in the process; 0 if it cannot be read. */
static __always_inline __u64 follow(const struct python_walk *walk, __u64 object, int field)
{
	__u64 word = 0;

	copy_word(&word, object + walk->layout.at[field]);
	return word;
}

/* A word of an object that has been copied. */
static __always_inline __u64 member(const struct python_walk *walk, const __u8 *object, int field)
{
	__u64 at = walk->layout.at[field];

	barrier_var(at);
	return *(const __u64 *)(object + at % PY_OBJECT_BYTES_MAX);
}

static __always_inline bool copy_object(const struct python_walk *walk, __u8 *to, __u64 object,
					int size_field)
{
	__u64 size = walk->layout.at[size_field];

	barrier_var(size);
	return copy_user(to, size % PY_OBJECT_BYTES_MAX, object);
}

/* Of the start of a string, which is where an ASCII one has it. */
__noinline __u64 hash_text(struct python_walk *walk, __u64 string)
{
	__u64 hash = string;

	if (!walk)
		return 0;
	__builtin_memset(walk->text, 0, sizeof(walk->text));
	bpf_probe_read_user_str(walk->text, sizeof(walk->text),
				(void *)(string + walk->layout.at[PY_TEXT_ASCII]));
	for (int i = 0; i < HASHED_WORDS && walk->text[i]; i++)
		hash = slot_mix(hash, walk->text[i]);
	return hash;
}

/* Of one that is too long it keeps the end, which says the most of a path or a qualified name. */
__noinline int copy_text(struct python_walk *walk, struct python_text *text, __u64 string)
{
	if (!walk || !text)
		return false;

	__u64 state = follow(walk, string, PY_TEXT_STATE) >> walk->layout.at[PY_WIDTH_BIT] % 32;
	__u64 width = state & 7, bytes = follow(walk, string, PY_TEXT_LENGTH) * width;
	bool is_compact = state & 8, is_ascii = state & 16;
	__u64 end = string + bytes +
		    (is_ascii ? walk->layout.at[PY_TEXT_ASCII] : walk->layout.at[PY_TEXT_WIDE]);

	barrier_var(bytes);
	if (bytes > PYTHON_TEXT_MAX)
		bytes = PYTHON_TEXT_MAX;
	text->bytes = bytes;
	text->width = width;
	return is_compact && copy_user(text->data, bytes, end - bytes);
}

/* Without its table of lines, a function still has its name. */
__noinline int copy_code(struct python_walk *walk, struct unwind *unwind, __u64 key)
{
	if (!walk || !unwind)
		return 0;

	__u64 lines = member(walk, walk->code_bytes, PY_CODE_LINES);
	__u64 bytes = follow(walk, lines, PY_BYTES_SIZE);

	barrier_var(bytes);
	if (bytes > PYTHON_LINES_MAX)
		bytes = PYTHON_LINES_MAX;

	struct python_code_copy *copy = attachment_at(
		unwind, claim_attachment(unwind, ATTACHED_PYTHON_CODE,
					 offsetof(struct python_code_copy, lines) + bytes));

	if (!copy || !copy_text(walk, &copy->name, member(walk, walk->code_bytes, PY_CODE_NAME)) ||
	    !copy_text(walk, &copy->file, member(walk, walk->code_bytes, PY_CODE_FILE)))
		return 0;
	copy->minor = walk->layout.at[PY_MINOR];
	copy->first_line = member(walk, walk->code_bytes, PY_CODE_FIRST_LINE);
	copy->line_bytes =
		copy_user(copy->lines, bytes, lines + walk->layout.at[PY_BYTES_DATA]) ? bytes : 0;
	copy->head.key = key;
	is_attached(key, true);
	return 0;
}

/*
 * Returns the key of the code that is in walk->code_bytes. One that is made after another has been
 * freed can have all the same addresses, so the texts of its names are a part of the key.
 */
static __always_inline __u64 attach_code(struct python_walk *walk, struct unwind *unwind,
					 __u64 code)
{
	__u64 file = member(walk, walk->code_bytes, PY_CODE_FILE);
	__u64 key = slot_mix(walk->process, code);

	if (file != walk->last_file)
		walk->last_file_hash = hash_text(walk, file);
	walk->last_file = file;
	key = slot_mix(key, walk->last_file_hash);
	key = slot_mix(key, hash_text(walk, member(walk, walk->code_bytes, PY_CODE_NAME)));
	key = slot_mix(key, member(walk, walk->code_bytes, PY_CODE_LINES));
	key = slot_mix(key, (__u32)member(walk, walk->code_bytes, PY_CODE_FIRST_LINE));
	key = key >> PY_KEY_SHIFT | 1;
	if (!is_attached(key, false))
		copy_code(walk, unwind, key);
	return key;
}
