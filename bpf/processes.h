/* What processes.bpf.c shares with the collector. */
#pragma once

#define ARGUMENTS_SIZE 512

enum { NEWS_OF_EXEC, NEWS_OF_THREAD_EXIT, NEWS_OF_PROCESS_EXIT };

/* The ids are the viewer's. */
struct process_news {
	__u32 kind;
	__u32 length; /* of the arguments, also beyond those that follow */
	__s32 pid, ppid;
	__u64 runtime_ns; /* of the thread */
	__u64 age_ns;	  /* of the process */
	__u64 comm[2];
	char arguments[]; /* only of an exec: ARGUMENTS_SIZE bytes, each word ended by NUL */
};
