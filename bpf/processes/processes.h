/* What processes.bpf.c shares with the collector. */
#pragma once

/* A record has room for one of these two, as its size must be known to the verifier. */
#define FEW_ARGUMENTS_SIZE 256
#define ARGUMENTS_SIZE 4096

enum { NEWS_OF_EXEC, NEWS_OF_THREAD_EXIT, NEWS_OF_PROCESS_EXIT };

/* The ids are the viewer's. */
struct process_news {
	__u32 kind;
	__u32 length; /* of the arguments that follow */
	__s32 pid, ppid;
	__u64 runtime_ns;      /* of the thread */
	__u64 born_ns, now_ns; /* the first is the process's */
	__u64 comm[2];
	char arguments[]; /* only of an exec: each word is ended by NUL */
};
