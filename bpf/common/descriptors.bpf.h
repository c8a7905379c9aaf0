/* From a task's descriptor to its file. */
#pragma once

#include "bpf/common/arch.bpf.h"
#include "bpf/common/paths.bpf.h"

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct fdtable {
	unsigned int max_fds;
	struct file **fd;
};

struct files_struct {
	struct fdtable *fdt;
};

#pragma clang attribute pop

/* The address of its struct file, or 0. */
static __always_inline __u64 file_of_descriptor(struct task_struct *task, __u32 descriptor)
{
	struct fdtable *table = BPF_CORE_READ(task, files, fdt);
	__u64 file = 0;

	if (descriptor < BPF_CORE_READ(table, max_fds))
		bpf_probe_read_kernel(&file, sizeof(file), BPF_CORE_READ(table, fd) + descriptor);
	return file;
}

/* The file that the current system call's first argument names, if that is a descriptor; or 0. */
static __always_inline __u64 file_of_current_call(void)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct pt_regs *regs = (void *)bpf_task_pt_regs(task);

	if (task->flags & (PF_KTHREAD | PF_IO_WORKER) || (__s32)SYSCALL_NUMBER(regs) < 0)
		return 0;
	return file_of_descriptor(task, FIRST_ARGUMENT(regs, in_compat_syscall(task)));
}
