/*
 * A file's unwind table, as the symbolizer makes it and the unwinder reads it: rows sorted by their
 * offset in the file, each of which names a rule for getting from a frame to its caller's.
 */
#pragma once

#include "bpf/common/registers.h"

/* The CFA is the stack pointer that the caller had. */
enum {
	RULE_NONE,     /* no table covers this code; with `extra`, its row is one whole function */
	RULE_BEYOND,   /* the table says something that we cannot follow */
	RULE_END,      /* a thread's entry */
	RULE_SIGNAL,   /* the kernel has saved all registers on the stack */
	RULE_PLAIN,    /* the CFA is base + offset; `extra` marks a stub that only jumps */
	RULE_INDIRECT, /* it is `extra` more than the word at base + offset */
	RULE_PLT,      /* as RULE_PLAIN, and 8 more from byte `extra` of each stub */
	RULE_CLONE,    /* as RULE_PLAIN in the parent, and the entry of the child */
	/* As RULE_PLAIN, from where the goroutine at sp + `extra` has left its own stack. */
	RULE_GOROUTINE,
};

#define CURRENT_GOROUTINE (-1) /* for that `extra`: the one that the thread is running */

enum { KEPT_SAME, KEPT_LOST, KEPT_AT_CFA, KEPT_AT_REGISTER, KEPT_IN_REGISTER };

/* Where a function keeps one of its caller's registers. */
struct kept_register {
	__u16 how, number;
	__s32 offset;
};

struct unwind_rule {
	__u8 kind, base;
	__s16 extra;
	__s32 offset;
	/* The dynamic linker bases some frames on the spare register. */
	struct kept_register return_address, frame_pointer, spare;
};

/* It holds up to the next row. */
struct unwind_row {
	__u32 offset, rule;
};

#define ROWS_PER_PAGE 512
#define RULES_PER_PAGE 64 /* a power of two, so that the verifier can bound a remainder */

/* A table is a run of pages: first those of its rows, and then those of its rules. */
union unwind_page {
	struct { /* A search reads only the offsets, and a rule's place takes 16 bits. */
		__u32 offsets[ROWS_PER_PAGE];
		__u16 places[ROWS_PER_PAGE];
	};
	struct unwind_rule rules[RULES_PER_PAGE];
};
