/*
 * Programs of rings.bpf.c that the collector runs to read ftrace's counters from memory.
 *
 * To open any file of an instance pins it, so that its owner's rmdir fails, and for the files in
 * options/ it can be a use after free. These reads pin nothing and cannot fault. An instance leaves
 * the kernel's list before it is freed, so one that is still there afterwards was read whole.
 */
#pragma once

#include "bpf/rings/ring_types.bpf.h"
#include "bpf/rings/rings.h"

#define RB_FL_OVERWRITE 1

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct inode {
	void *i_private;
};

struct fdtable {
	struct file **fd;
};

struct files_struct {
	struct fdtable *fdt;
};

struct ring_buffer_per_cpu {
	struct {
	} entries, entries_bytes, overrun, commit_overrun, dropped_events;
	unsigned long nr_pages, read, read_bytes;
};

struct trace_buffer {
	unsigned int flags;
	struct ring_buffer_per_cpu **buffers;
	unsigned int subbuf_order; /* from Linux 6.8 */
};

struct array_buffer {
	struct trace_array *tr;
	struct trace_buffer *buffer;
};

struct trace_array {
	struct list_head list;
	char *name;
	struct array_buffer array_buffer;
};

#pragma clang attribute pop

__u64 main_instance;
struct trace_reading traced;

/* The argument is a descriptor of the main buffer's tracing_on, whose inode points to it. */
SEC("raw_tp") int trace_find_main(__u64 *ctx)
{
	struct task_struct *task = (void *)bpf_get_current_task();
	struct file *file = (void *)word_at(BPF_CORE_READ(task, files, fdt, fd) + ctx[0]);
	struct trace_array *array = BPF_CORE_READ(file, f_inode, i_private);

	if (array && BPF_CORE_READ(array, array_buffer.tr) == array)
		main_instance = (__u64)array + bpf_core_field_offset(struct trace_array, list);
	return 0;
}

/* The arguments are an instance and a possible CPU. */
SEC("raw_tp") int trace_read(__u64 *ctx)
{
	struct list_head *node = (void *)ctx[0];
	struct trace_array *array =
		(void *)((char *)node - bpf_core_field_offset(struct trace_array, list));
	struct trace_buffer *buffer = BPF_CORE_READ(array, array_buffer.buffer);
	struct ring_buffer_per_cpu *part = (void *)word_at(BPF_CORE_READ(buffer, buffers) + ctx[1]);

	bpf_probe_read_kernel_str(traced.name, sizeof(traced.name), BPF_CORE_READ(array, name));
	traced.overwrites = BPF_CORE_READ(buffer, flags) & RB_FL_OVERWRITE;
	if (bpf_core_field_exists(buffer->subbuf_order))
		traced.block_order = BPF_CORE_READ(buffer, subbuf_order);
	traced.blocks = BPF_CORE_READ(part, nr_pages);
	traced.read = BPF_CORE_READ(part, read);
	traced.overrun = WORD(part, overrun);
	traced.dropped = WORD(part, dropped_events) + WORD(part, commit_overrun);
	traced.written = WORD(part, entries);

	__u64 read_bytes = BPF_CORE_READ(part, read_bytes);

	traced.unread_bytes = WORD(part, entries_bytes) - read_bytes;
	traced.newer = (__u64)BPF_CORE_READ(node, prev);
	traced.older = (__u64)BPF_CORE_READ(node, next);
	traced.listed = BPF_CORE_READ(node, next, prev) == node &&
			BPF_CORE_READ(array, array_buffer.tr) == array;
	return 0;
}
