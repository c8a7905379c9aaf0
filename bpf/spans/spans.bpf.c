/*
 * Pairs the entries and exits of one span. The user chooses its hooks, which may lie inside any
 * lock of the kernel's, or of another program's. So nothing here takes one.
 */
#define READS_USER_MEMORY /* in uprobes alone, which are never in an interrupt */
#include "bpf/common/arch.bpf.h"
#include "bpf/common/meter.bpf.h"
#include "bpf/common/filter.bpf.h"
#include "bpf/common/no_locks.bpf.h"
#include "bpf/spans/user_calls.bpf.h"

static __always_inline __u64 read_field(void *record, const volatile struct field *field)
{
	__u64 value = 0;

	if (field->size)
		bpf_probe_read_kernel(&value, field->size, (char *)record + field->offset);
	return value;
}

static __always_inline bool record_failed(void *record)
{
	__u64 value = read_field(record, &span.result);

	if (span.error_rule == ERROR_IF_NEGATIVE)
		return value >> (span.result.size * 8 - 1) % 64;
	return value;
}

/* The kernel attaches no program that reads an argument which its tracepoint lacks. */
static __always_inline __u64 raw_key(const __u64 *arguments)
{
	if (span.raw_key == RAW_KEY_ARGUMENT_AND_THREAD)
		return slot_mix(arguments[0], bpf_get_current_task());
	return span.raw_key == RAW_KEY_ARGUMENT ? arguments[0] : 0;
}

static __always_inline bool raw_failed(const __u64 *arguments)
{
	return span.error_rule == ERROR_IF_NONZERO && arguments[1];
}

/* The work has become part of other work, so it has no exit and is no loss. */
HOOK("raw_tp", raw_merge)
{
	int slot = call_slot(raw_key(ctx), 0, false);
	struct call *call = element(&calls, slot);

	if (call)
		remove_call(call, slot);
}

/* The collector loads one pair of these, and attaches it by the span's names. */
PROGRAM("raw_tp", raw_entry, enter(raw_key(ctx)))
PROGRAM("raw_tp", raw_exit, leave(raw_key(ctx), raw_failed(ctx), !span.shares_exit))
PROGRAM("fentry", fentry_entry, enter(0))
PROGRAM("fexit", fentry_exit, leave(0, false, true))
SHARING("kprobe", kprobe_entry, enter(0))
SHARING("kretprobe", kprobe_exit, leave(0, false, true))
SHARING("tracepoint", fields_entry, enter(read_field(ctx, &span.entry_key)))
SHARING("tracepoint", fields_exit, leave(read_field(ctx, &span.exit_key), record_failed(ctx), true))
UPROBE(user_function, hit_site(ctx, false))
UPROBE(user_marker, hit_site(ctx, true))

HOOK("tp_btf/sys_enter", syscall_entry)
{
	if ((__s64)ctx[1] == span.syscall && !in_compat_syscall(bpf_get_current_task_btf()))
		enter(0);
}

/* rt_sigreturn forgets its number. */
HOOK("tp_btf/sys_exit", syscall_exit)
{
	__s32 number = SYSCALL_NUMBER((struct pt_regs *)ctx[0]);

	if ((number == span.syscall || number == -1) &&
	    !in_compat_syscall(bpf_get_current_task_btf()))
		leave(0, ctx[1] >= (__u64)-ERRNO_MAX, number != -1);
}

static __always_inline void forget_calls(struct span_bank *bank)
{
	for (int level = 0; level < SPAN_DEPTH; level++) {
		int slot = call_slot(bpf_get_current_task(), level, false);
		struct call *call = element(&calls, slot);

		if (!call)
			break;
		if (call->wanted && (level || call->depth))
			add(bank->unmatched_entry, 1);
		remove_call(call, slot);
	}
}

HOOK("raw_tp/sched_process_exit", thread_ends)
{
	IN_BANK(forget_calls(bank));
}
