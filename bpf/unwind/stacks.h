/* What the objects that take stacks share with the collector, beyond shared.h. */
#pragma once

#include "bpf/unwind/unwind.h"

#define KERNEL_FRAMES_MAX 256 /* the kernel's own limit is 127 unless it has been raised */
#define USER_FRAMES_MAX 256
#define STACK_SETS_MAX 8

/* The unwinder's programs for user frames, one for each kind of code. See stages.bpf.h. */
enum { STAGE_NATIVE, STAGES };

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
	__u32 kernel_frames; /* at which the kernel stops */
	__u32 page_shift;
	__u32 reads_user_memory;
	__u64 address_mask; /* takes arm64's authentication code off a return address */
	struct memory_layout memory;
};

struct stack_control {
	__u32 clock; /* the collector's, in seconds */
	__u32 hurry; /* a buffer is filling */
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

#define EVENT_PATH_MAX 512
#define EVENT_NAME_MAX 256

/* How to find a file, also once the process that had it mapped has gone. Pids are the viewer's. */
struct file_event {
	__u64 tag;	  /* by which the programs know it */
	__u64 start, end; /* of the mapping */
	__u64 inode, size, modified_seconds, modified_ns;
	__u64 root;    /* equal for processes that have one root directory */
	__u64 born_ns; /* of the process, on CLOCK_BOOTTIME */
	__s32 pid, tid, ppid;
	__s32 inner_pid; /* as the process knows itself */
	__u32 uid, kind;
	__u32 length;	    /* of `names` */
	__u32 inner_length; /* of those that lie within the process's root */
	/* Of the file and then of each folder above it, each ended by NUL. */
	char names[EVENT_PATH_MAX + EVENT_NAME_MAX];
};

/* What ask_identity() answers. The last is worth another try. */
enum { IDENTITY_OTHER, IDENTITY_SAME, IDENTITY_BUSY };

struct mapped_file {
	union file_table table;
	__u64 used; /* when a sample last met it, by stack_control.clock */
	struct file_event file_event;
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
