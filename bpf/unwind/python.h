/* What the stage for CPython shares with the collector: where things are, and what a frame is. */
#pragma once

/* Offsets in CPython's structures, but for the last few. scripts/python-layouts finds them. */
enum {
	PY_RUNTIME_INTERPRETERS,
	PY_INTERPRETER_NEXT,
	PY_INTERPRETER_THREADS,
	PY_THREAD_NEXT,
	PY_THREAD_ID,
	PY_THREAD_FRAME,
	PY_CFRAME_FRAME, /* 3.11 and 3.12 have this step between the two */
	PY_FRAME_PREVIOUS,
	PY_FRAME_CODE,
	PY_FRAME_INSTRUCTION,
	PY_FRAME_ENTRY, /* a flag in 3.11, and later the frame's owner */
	PY_FRAME_COPY,	/* which copy of the bytecode a free thread runs */
	PY_CODE_FILE,
	PY_CODE_NAME,
	PY_CODE_FIRST_LINE,
	PY_CODE_LINES,
	PY_CODE_BYTECODE,
	PY_CODE_COPIES,
	PY_TEXT_LENGTH,
	PY_TEXT_STATE,
	PY_TEXT_ASCII,
	PY_TEXT_WIDE,
	PY_BYTES_SIZE,
	PY_BYTES_DATA,
	PY_WIDTH_BIT,	/* of a string's state; two flags follow its three bits */
	PY_ENTRY_OWNER, /* the least owner of a frame that only marks an entry from C */
	PY_MINOR,
	PY_FRAME_BYTES, /* these two are as much as has to be read */
	PY_CODE_BYTES,
	PY_FIELDS
};

#define PY_ABSENT 0xffff
#define PY_OBJECT_BYTES_MAX 256

struct python_layout {
	__u16 at[PY_FIELDS];
};

/*
 * A frame is its code's key, a flag, and the place of its instruction in units of two bytes. The
 * flag marks the outermost of the frames that one call of the interpreter's loop is running.
 */
#define PY_KEY_SHIFT 21
#define PY_IS_ENTRY (1ULL << 20)
#define PY_NO_INSTRUCTION (PY_IS_ENTRY - 1)
