/* The process that a row of disk, network or memory is charged to. */
#pragma once

struct owner {
	__u64 comm[2];	/* its leader's; empty where no task is known */
	__s32 pid;	/* the viewer's, or 0 */
	__u32 followed; /* it passes a filter, or is a COMMAND's */
};
