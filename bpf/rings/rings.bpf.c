/* Other programs' perf, BPF and ftrace rings. All of this only reads, and takes no lock. */
#include "bpf/common/identity.bpf.h"
#include "bpf/common/meter.bpf.h"
#include "bpf/common/no_locks.bpf.h"
#include "bpf/common/slots.bpf.h"
#include "bpf/rings/rings.h"
#include "bpf/rings/ftrace.bpf.h"

#define ANON_INODE_FS_MAGIC 0x09041934
#define TASK_STOPPED_OR_TRACED 0xc
#define CHILDREN_MAX 4096

MAPPED_ARRAY(watched_rings, struct slot_set);
MAPPED_ARRAY(ring_writes, struct ring_writes);

static __always_inline bool found_at(struct found_ring *found, struct task_struct *task)
{
	struct control *shared = element(&control, 0);

	if (!shared)
		return false;
	found->pid = viewer_pid(shared, task);
	found->stopped = task->__state & TASK_STOPPED_OR_TRACED;
	copy_other_comm(found->comm, FOLLOW(task, group_leader));
	return true;
}

struct children {
	char *head, *at;
	__u64 count;
};

/* Inherited events keep their own counts until their tasks exit. */
static long add_child(__u32 index, struct children *children)
{
	children->at = (char *)word_at(children->at);
	if (!children->at || children->at == children->head)
		return 1;

	struct perf_event *child =
		(void *)(children->at - bpf_core_field_offset(struct perf_event, child_list));

	children->count += WORD(child, count);
	return 0;
}

static __always_inline bool describe_event(struct found_ring *found, struct perf_event *event)
{
	struct perf_buffer *buffer = BPF_CORE_READ(event, rb);
	char *list = (char *)event + bpf_core_field_offset(struct perf_event, child_list);
	struct children children = { list, list };

	if (!buffer)
		return false;
	found->kind = FOUND_PERF_EVENT;
	found->id = BPF_CORE_READ(event, id);
	found->cpu = BPF_CORE_READ(event, cpu);
	found->buffer = (__u64)buffer;
	found->size = BPF_CORE_READ(buffer, nr_pages);
	found->overwrites = BPF_CORE_READ(buffer, overwrite);
	found->tail = BPF_CORE_READ(buffer, user_page, data_tail);
	found->head = WORD(buffer, head);
	found->lost = WORD(event, lost_samples);
	found->count = WORD(event, count) + WORD(event, child_count);
	bpf_loop(CHILDREN_MAX, add_child, &children, 0);
	found->count += children.count;
	found->count_partial = children.at != list;
	found->type = BPF_CORE_READ(event, attr.type);
	found->config = BPF_CORE_READ(event, attr.config);
	found->period = BPF_CORE_READ(event, attr.sample_period);
	found->by_frequency = BPF_CORE_READ_BITFIELD_PROBED(event, attr.freq);

	/* A union: a tracepoint, whose name comes first in it, or the name itself. */
	struct tracepoint *tracepoint = BPF_CORE_READ(event, tp_event, tp);

	if (bpf_probe_read_kernel_str(found->name, sizeof(found->name),
				      BPF_CORE_READ(tracepoint, name)) <= 1)
		bpf_probe_read_kernel_str(found->name, sizeof(found->name), tracepoint);
	return true;
}

static __always_inline bool is_named(const char *name, const char *wanted)
{
	return *(const __u64 *)name == *(const __u64 *)wanted;
}

/* Anonymous files are named by the kernel, so their names say what they are. */
SEC("iter/task_file") int find_files(struct bpf_iter__task_file *ctx)
{
	struct task_struct *task = ctx->task;
	struct file *file = ctx->file;
	char name[8] __attribute__((aligned(8))) = {};
	struct found_ring found = {};

	if (!task || !file || file->f_path.dentry->d_sb->s_magic != ANON_INODE_FS_MAGIC)
		return 0;
	bpf_probe_read_kernel(name, sizeof(name), BPF_CORE_READ(file, f_path.dentry, d_name.name));

	void *object = BPF_CORE_READ(file, private_data);
	struct bpf_map *map = object;

	if (is_named(name, "bpf-map") &&
	    (int)BPF_CORE_READ(map, map_type) == BPF_MAP_TYPE_RINGBUF) {
		found.kind = FOUND_RING_FILE;
		found.id = BPF_CORE_READ(map, id);
	} else if (!is_named(name, "[perf_ev") || !describe_event(&found, object)) {
		return 0;
	}
	if (found_at(&found, task))
		bpf_seq_write(ctx->meta->seq, &found, sizeof(found));
	return 0;
}

SEC("iter/bpf_map") int find_maps(struct bpf_iter__bpf_map *ctx)
{
	struct bpf_map *map = ctx->map;

	if (!map || (int)map->map_type != BPF_MAP_TYPE_RINGBUF)
		return 0;

	struct bpf_ringbuf *ring = BPF_CORE_READ((struct bpf_ringbuf_map *)map, rb);
	struct found_ring found = { FOUND_BPF_RING, .id = map->id, .size = map->max_entries };

	found.tail = BPF_CORE_READ(ring, consumer_pos);
	found.head = BPF_CORE_READ(ring, producer_pos);
	bpf_core_read_str(found.name, sizeof(map->name), &map->name);
	bpf_seq_write(ctx->meta->seq, &found, sizeof(found));
	return 0;
}

static __always_inline void count_unwatched(void)
{
	struct scope scope;

	if (!scope_enter(&scope))
		return;
	add(scope.counts->full[FULL_RINGS], 1);
	scope_leave(&scope);
}

/* Each of the three helpers takes the map first. Reserve fails with NULL, the others with errno. */
static __always_inline void count_write(__u64 *ctx, bool fails_with_zero)
{
	__u64 map = 0, result = 0;

	bpf_get_func_arg(ctx, 0, &map);
	bpf_get_func_ret(ctx, &result);

	__u32 id = BPF_CORE_READ((struct bpf_map *)map, id);
	struct ring_writes *writes =
		element(&ring_writes, slot_of(&watched_rings, 0, WATCHED_RING_SETS, id, true));

	if (!writes) {
		count_unwatched();
		return;
	}
	add(writes->tried, 1);
	if (!result == fails_with_zero)
		add(writes->failed, 1);
}

PROGRAM("fexit/bpf_ringbuf_reserve", watch_reserve, count_write(ctx, true))
PROGRAM("fexit/bpf_ringbuf_output", watch_output, count_write(ctx, false))
PROGRAM("fexit/bpf_ringbuf_reserve_dynptr", watch_dynptr, count_write(ctx, false))
