/* The kernel's types behind other programs' rings. CO-RE finds the real offsets at load time. */
#pragma once

#include "bpf/common/shared.bpf.h"

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct super_block {
	unsigned long s_magic;
};

struct qstr {
	const unsigned char *name;
};

struct dentry {
	struct qstr d_name;
	struct super_block *d_sb;
};

struct path {
	struct dentry *dentry;
};

struct file {
	struct path f_path;
	struct inode *f_inode;
	void *private_data;
};

struct perf_event_attr {
	__u32 type;
	__u64 config, sample_period;
	__u64 freq : 1;
};

struct perf_event_mmap_page {
	__u64 data_tail;
};

/* The counters are wrapped in structs that differ by architecture; each is one 64-bit word. */
struct perf_buffer {
	int nr_pages, overwrite;
	struct {
	} head;
	struct perf_event_mmap_page *user_page;
};

struct tracepoint {
	const char *name;
};

struct trace_event_call {
	struct tracepoint *tp;
};

struct perf_event {
	struct perf_event_attr attr;
	struct {
	} count, child_count, lost_samples;
	struct list_head child_list;
	struct perf_buffer *rb;
	struct trace_event_call *tp_event;
	__u64 id;
	int cpu;
};

enum bpf_map_type { BPF_MAP_TYPE_UNSPEC };

struct bpf_map {
	enum bpf_map_type map_type;
	__u32 id, max_entries;
	char name[16];
};

struct bpf_ringbuf {
	unsigned long consumer_pos, producer_pos;
};

struct bpf_ringbuf_map {
	struct bpf_ringbuf *rb;
};

struct bpf_iter__bpf_map {
	struct bpf_iter_meta *meta;
	struct bpf_map *map;
};

#pragma clang attribute pop

#define WORD(pointer, field) word_at((char *)(pointer) + bpf_core_field_offset((pointer)->field))

static __always_inline __u64 word_at(const void *address)
{
	__u64 word = 0;

	bpf_probe_read_kernel(&word, sizeof(word), address);
	return word;
}
