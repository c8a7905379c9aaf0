/* What the objects that take stacks share with the collector, beyond shared.h. */
#pragma once

#include "bpf/common/paths.h"
#include "bpf/unwind/python.h"
#include "bpf/unwind/unwind.h"

#define KERNEL_FRAMES_MAX 256 /* the kernel's own limit is 127 unless it has been raised */
#define USER_FRAMES_MAX 256
#define INTERPRETER_FRAMES_MAX 640 /* in its place, as one call of a script can take five */
#define FRAMES_MAX 1024		   /* of all kinds together */
#define STACK_SETS_MAX 8

/* The unwinder's programs for user frames, one for each kind of code. See stages.bpf.h. */
enum { STAGE_NATIVE, STAGE_PYTHON, STAGES };

/* What it takes to read the page tables. All 0 where no page need be looked up in them. */
struct memory_layout {
	__u64 direct_map;    /* the kernel's address for physical address 0 */
	__u64 physical_mask; /* the bits of an entry that give its page */
	__u64 top_shift;     /* of an address, for its place in the first table */
};

/* Fixed at load. */
struct stack_limits {
	__u32 set;	     /* that this object's stacks are for */
	__u32 buffer_words;  /* of one CPU's records */
	__u32 pool_bytes;    /* of one pool of attachments */
	__u32 kernel_frames; /* at which the kernel stops */
	__u32 page_shift;
	__u32 reads_user_memory;
	__u64 address_mask; /* takes arm64's authentication code off a return address */
	struct memory_layout memory;
};

struct stack_control {
	__u32 clock;	      /* the collector's, in seconds */
	__u32 hurry;	      /* a buffer is filling */
	__u32 generation;     /* when it changes, all that has been attached is attached again */
	__u32 takes_no_dumps; /* as the collector has no room for more */
	__u64 file_events;
};

/* Files that have code mapped, in a table of slots.h. */

#define FILE_SETS 256
#define FILE_SLOTS (FILE_SETS * SLOT_WAYS)

enum { CODE_FILE, CODE_VDSO, CODE_JIT };

enum {
	FILE_UNSEEN,	 /* the next sample in it says how to find it */
	FILE_REPORTING,	 /* which one is doing */
	FILE_SEEN,	 /* the collector's turn */
	FILE_LISTED,	 /* a dump's process has it mapped, and no stack has come to it yet */
	FILE_READ,	 /* it has a table, if only an empty one */
	FILE_UNREADABLE, /* so nobody knows what its code does with the stack */
	FILE_NO_ROOM,	 /* for its table */
};

/* One word, so that no program sees a part of a change. */
union file_table {
	__u64 word;
	struct {
		__u8 state;
		__u8 ends_at_zero; /* all its code keeps frame pointers, and a null one is the last
				    */
		__u16 first_page;
		__u32 rows;
	};
};

#define EVENT_LINEAGE_MAX 3

struct forebear {
	__u64 born_ns;	 /* on CLOCK_BOOTTIME */
	__s64 inner_pid; /* as the process knows itself; 0 for none */
};

/* How to find a file, also once the process that had it mapped has gone. Pids are the viewer's. */
struct file_event {
	__u64 tag;	  /* by which the programs know it */
	__u64 start, end; /* of the mapping */
	__u64 inode, size, modified_seconds, modified_ns;
	__u64 root; /* equal for processes that have one root directory */
	/* The process, and then those that it was forked from with no exec, whose code it has. */
	struct forebear lineage[EVENT_LINEAGE_MAX];
	__s32 pid, tid, ppid;
	__u32 uid, kind;
	struct path_names path;
};

/* What ask_identity() answers. The last is worth another try. */
enum { IDENTITY_OTHER, IDENTITY_SAME, IDENTITY_BUSY };

/* Of a file that holds an interpreter. The collector writes `stage` last. */
struct interpreter_file {
	__u32 stage;	   /* that reads its frames; 0 for any other file */
	__u32 loop_offset; /* in the file, of the function that runs scripts */
	__s64 state_at;	   /* from the bias of that code to the interpreter's global state */
	struct python_layout layout;
};

struct mapped_file {
	union file_table table;
	__u64 used; /* when a sample last met it, by stack_control.clock */
	struct interpreter_file interpreter;
	struct file_event file_event;
};

/* Code that a task has mapped. */
struct code_mapping {
	__u64 start, end;
	__u64 bias; /* an address less its offset in the file */
	__u64 tag;
	__s32 slot;  /* of its file, or NO_SLOT if the table of files is full */
	__u32 stage; /* if it has an interpreter's loop */
	union file_table table;
};

/* The frame that an unwind has come to. */
struct unwind_position {
	__u64 pc, registers[DWARF_REGISTERS];
	__u64 known;	   /* a bit for each register */
	__u64 on_stack;	   /* of those, the ones that hold an address: few are ever needed */
	__u64 first_sp;	   /* that the kernel gave the process */
	__u32 interrupted; /* so its pc is no return address, and all registers are known */
	__u32 native;	   /* it is 64-bit code */
	__u32 unsure;	   /* a step by frame pointer may have passed over a caller */
};

/* Stacks, which each CPU sums in one of two buffers while the collector reads the other. */

/* These follow the model's causes; collect/stacks/naming.c asserts it. */
enum {
	UNWIND_NOT_READ,
	UNWIND_NO_TABLE,
	UNWIND_TOO_DEEP,
	UNWIND_NOT_PRESENT,
	UNWIND_TABLE_FULL,
	UNWIND_UNSURE,
	UNWIND_SHED,
	UNWIND_WHOLE
};

/* What lies on top of the kernel's frames that is our own doing. */
enum { TAKEN_BY_PERF, TAKEN_BY_TICK, TAKEN_BY_HOOK };

/* A user frame is a slot, whose CODE_ kind says what the rest is: an offset, or a JIT's address. */
#define FRAME_OFFSET_BITS 52

/* As the model's struct weight. */
struct sample_weight {
	__u64 count, excess, ns, variance_us2;
};

struct stack_record {
	struct sample_weight weight;
	__u64 hash; /* of all that follows */
	__u64 comm[2];
	__s32 pid, tid;
	__u16 kernel_frames, user_frames; /* which follow the record, the innermost first */
	__u8 outcome, taken_by;
	__u8 uses; /* a bit for each */
	__u8 set;
	__u16 runtime_frames;  /* which follow the others; python.h says what they are */
	__u16 runtime_outcome; /* of reading those, if there are any */
	__u32 dump;	       /* 1 more than where its dump is in the pool, or 0 */
};

#define RECORD_WORDS (sizeof(struct stack_record) / 8)
#define RECENT_RECORDS 512

/* What found no room, by its use. */
struct lost_stacks {
	struct sample_weight stacks[STACK_SETS_MAX], command, subject;
};

struct stack_buffer {
	__u64 used; /* words; it goes on past the end, where nothing is written */
	struct lost_stacks lost;
	__u64 spent_ns, spent_by_hooks_ns; /* the second is a part of the first */
	__u32 recent[RECENT_RECORDS];	   /* by hash, 1 more than where such a record begins */
	__u64 words[];
};

/*
 * Attachments are what the collector needs of a process that may be gone by the time it looks. All
 * CPUs put them into one of two pools, which change places together with the buffers.
 */

enum { ATTACHED_STACK, ATTACHED_MAPPINGS, ATTACHED_PYTHON_CODE };

struct attachment {
	__u32 bytes, kind; /* the first includes this head */
	__u64 key;	   /* by which others refer to it; 0 if it could not be filled */
};

#define ATTACHED_KEYS 16384

struct attachment_pool {
	__u64 used; /* bytes; it goes on past the end, where nothing is written */
	__u64 dumps_by_hooks;
	__u8 bytes[];
};

#define DUMP_PAGE 4096
#define DUMP_PAGES_MAX 16

/* The top of a stack, where an unwind has met a file that is not read yet. */
struct stack_dump {
	struct attachment head; /* its key is that of the process's mappings */
	struct unwind_position at;
	__u64 address;			       /* of the first page */
	__u64 present;			       /* a bit for each page */
	__u8 pages[DUMP_PAGES_MAX][DUMP_PAGE]; /* as many as head.bytes has room for */
};

#define LISTED_MAPPINGS_MAX 256

struct mapping_list {
	struct attachment head;
	__u64 count;
	struct code_mapping mappings[LISTED_MAPPINGS_MAX];
};

#define PYTHON_TEXT_MAX 512
#define PYTHON_LINES_MAX 32768

struct python_text {
	__u32 bytes, width; /* the second of one character */
	__u8 data[PYTHON_TEXT_MAX];
};

/* The names and the table of lines of one code object. */
struct python_code_copy {
	struct attachment head;
	__u16 minor; /* the version, which says how the table is encoded */
	__u16 line_bytes;
	__s32 first_line;
	struct python_text name, file;
	__u8 lines[PYTHON_LINES_MAX];
};

#define ATTACHMENT_BYTES_MAX (sizeof(struct stack_dump) + 8)

/* What finish_unwind() is given, and gives back. */
struct unfinished_unwind {
	struct stack_dump dump;
	__u64 slack; /* for the verifier, which does not see that a read ends within a page */
	struct mapping_list list;
	struct stack_record record; /* without the frame that the dump is of */
	__u64 frames[FRAMES_MAX];
};

/* What look_at_sleeper() gives: all that a dump of another task takes, but for the pages. */
struct sleeper_look {
	struct unwind_position at;
	__u64 address, pages; /* of the first page, and how many are worth reading */
	struct mapping_list list;
};
