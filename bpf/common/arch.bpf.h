/* All that differs by architecture: saved registers, and where IPIs can be seen. */
#pragma once

#include "bpf/common/ktypes.h"
#include "bpf/common/registers.h"

#if defined(__TARGET_ARCH_x86)

/* Whole 64-bit slots: a perf_event program may not load less, and FRED made cs 16 bits wide. */
struct saved_regs {
	__u64 general[15], orig_ax, pc, cs, flags, sp, ss;
};

static __always_inline bool regs_in_user(const volatile struct saved_regs *regs)
{
	return regs->cs & 3;
}

static __always_inline bool regs_are_native(const struct saved_regs *regs)
{
	return (__u16)regs->cs != 0x23; /* the segment of 32-bit code */
}

#define CALL_PUSHES 8ULL /* bytes */
#define regs_link(regs) 0
#define regs_goroutine(regs) ((regs)->general[1]) /* r14 */

/* The five flags that a jump can test, from the lowest bit on: CF, PF, ZF, SF and OF. */
static __always_inline __u32 regs_conditions(const volatile struct saved_regs *regs)
{
	__u64 flags = regs->flags;

	return (flags & 1) | (flags >> 1 & 2) | (flags >> 4 & 12) | (flags >> 7 & 16);
}

/* The next two put registers in DWARF's order, from that of pt_regs and of a signal's frame. */
static __always_inline void registers_of_entry(__u64 *to, const struct saved_regs *regs)
{
	const __u8 numbers[] = { 15, 14, 13, 12, 6, 3, 11, 10, 9, 8, 0, 2, 1, 4, 5 };

#pragma unroll
	for (__u32 i = 0; i < sizeof(numbers); i++)
		to[numbers[i]] = regs->general[i];
	to[DWARF_SP] = regs->sp;
}

#define SIGNAL_REGISTERS_AT 40
#define SIGNAL_REGISTERS_SIZE (17 * 8)

/* Returns the pc. */
static __always_inline __u64 registers_of_signal(__u64 *to, const __u64 *saved)
{
	const __u8 numbers[] = { 8, 9, 10, 11, 12, 13, 14, 15, 5, 4, 6, 3, 1, 0, 2, 7 };

#pragma unroll
	for (__u32 i = 0; i < sizeof(numbers); i++)
		to[numbers[i]] = saved[i];
	return saved[sizeof(numbers)];
}

#define is_clone_child(registers) (!(registers)[DWARF_AX])

struct pt_regs {
	unsigned long orig_ax, sp, di, bx;
} __attribute__((preserve_access_index));

#define SYSCALL_NUMBER(regs) ((regs)->orig_ax)
#define FIRST_ARGUMENT(regs, compat) ((compat) ? (regs)->bx : (regs)->di)
#define RESTART_SYSCALL 219
#define FUTEX_SYSCALL 202
#define FCNTL_SYSCALL 72
#define FLOCK_SYSCALL 73
/* Of a 64-bit call that is under way: from a copy of its pt_regs. */
#define FIRST_NATIVE_ARGUMENT(regs) ((regs)->general[14])
#define SECOND_ARGUMENT(regs) ((regs)->general[13])
#define THIRD_ARGUMENT(regs) ((regs)->general[12])
#define FOURTH_ARGUMENT(regs) ((regs)->general[7])
#define REGS_BEYOND 0	   /* bytes of pt_regs that those take beyond a struct saved_regs */
#define PTHREAD_TID_AT 720 /* in what glibc's pthread_t points to */

/* A 32-bit system call has another table of numbers. */
#define in_compat_syscall(task) ((task)->thread_info.status & 2 /* TS_COMPAT */)

/* Of a handler, by its name. Here the timer and the IPIs have vectors, and no such handlers. */
#define is_local_timer(name) false
#define is_ipi(name) false

/*
 * The send tracepoints came in 6.4. The functions stand in for them on older kernels; the loader
 * uses one group or the other. From 6.4 to 6.16 ipi_raise and its kin exist here and never fire.
 */
#define ARCH_IPI_SENDS                                                                         \
	SEND_PROGRAM("raw_tp/ipi_send_cpu", send_cpu,                                          \
		     raise_to_cpu(ctx[0], reason_of_callback(ctx[0], ctx[2]), ctx[1], ctx[2])) \
	SEND_PROGRAM("tp_btf/ipi_send_cpumask", send_mask,                                     \
		     raise_to_mask(ctx[0], IPI_CALL, ctx[1]))                                  \
	SEND_PROGRAM("fentry/native_smp_send_reschedule", fsend_resched,                       \
		     raise_to_cpu(ctx[0], IPI_RESCHED, 0, 0))                                  \
	SEND_PROGRAM("fentry/native_send_call_func_single_ipi", fsend_call,                    \
		     raise_to_cpu(ctx[0], IPI_CALL, 0, 0))                                     \
	SEND_PROGRAM("fentry/native_send_call_func_ipi", fsend_mask,                           \
		     raise_to_mask(ctx[0], IPI_CALL, 0))                                       \
	SEND_PROGRAM("fentry/arch_irq_work_raise", fsend_work,                                 \
		     raise_to_cpu(bpf_get_smp_processor_id(), IPI_IRQ_WORK, 0, 0))

/*
 * The vectors are 0xf6 for irq_work, 0xfb and 0xfc for calls and 0xfd for a reschedule. It is a
 * table of two bits for each, as a branch would have the verifier go through a program thrice.
 */
#define VECTOR_REASON(vector, reason) ((reason) << (vector) % 16 * 2)
#define reason_of_vector(vector)                                               \
	((VECTOR_REASON(0xf6, IPI_IRQ_WORK) | VECTOR_REASON(0xfb, IPI_CALL) |  \
	  VECTOR_REASON(0xfc, IPI_CALL) | VECTOR_REASON(0xfd, IPI_RESCHED)) >> \
		 (vector) % 16 * 2 &                                           \
	 3)

/* The collector puts the same two on the other vectors, since each program takes time to load. */
#define ARCH_IPI_PROGRAMS                                                                         \
	PROGRAM("raw_tp/reschedule_entry", entry_any,                                             \
		handler_enter(ctx, reason_of_vector(ctx[0])))                                     \
	PROGRAM("raw_tp/reschedule_exit", exit_any, handler_leave(ctx, reason_of_vector(ctx[0]))) \
	PROGRAM("raw_tp/irq_work_entry", entry_alone, count_entry_alone(IPI_IRQ_WORK))            \
	IRQ_HANDLER(local_timer, 0)                                                               \
	ARCH_IPI_SENDS

#elif defined(__TARGET_ARCH_arm64)

struct saved_regs {
	__u64 general[31], sp, pc, pstate;
};

static __always_inline bool regs_in_user(const volatile struct saved_regs *regs)
{
	return !(regs->pstate & 0xf);
}

static __always_inline bool regs_are_native(const struct saved_regs *regs)
{
	return !(regs->pstate & 0x10);
}

#define CALL_PUSHES 0ULL
#define regs_link(regs) ((regs)->general[DWARF_LR])
#define regs_goroutine(regs) ((regs)->general[DWARF_GO])
#define regs_conditions(regs) \
	((regs)->pstate >> 28 & 15) /* from the lowest bit on: V, C, Z and N */

#define SIGNAL_REGISTERS_AT 312
#define SIGNAL_REGISTERS_SIZE (33 * 8)

/* Both pt_regs and a signal's frame have the registers in DWARF's order, and then the pc. */
static __always_inline __u64 registers_of_signal(__u64 *to, const __u64 *saved)
{
	for (int i = 0; i < DWARF_REGISTERS; i++)
		to[i] = saved[i];
	return saved[DWARF_REGISTERS];
}

static __always_inline void registers_of_entry(__u64 *to, const struct saved_regs *regs)
{
	registers_of_signal(to, (const __u64 *)regs);
}

#define is_clone_child(registers) (!(registers)[0])

struct pt_regs {
	__u64 sp, orig_x0;
	__s32 syscallno;
} __attribute__((preserve_access_index));

#define SYSCALL_NUMBER(regs) ((regs)->syscallno)
#define FIRST_ARGUMENT(regs, compat) ((regs)->orig_x0)
#define RESTART_SYSCALL 128
#define FUTEX_SYSCALL 98
#define FCNTL_SYSCALL 25
#define FLOCK_SYSCALL 32
#define FIRST_NATIVE_ARGUMENT(regs) (((const __u64 *)((regs) + 1))[0]) /* orig_x0 */
#define SECOND_ARGUMENT(regs) ((regs)->general[1])
#define THIRD_ARGUMENT(regs) ((regs)->general[2])
#define FOURTH_ARGUMENT(regs) ((regs)->general[3])
#define REGS_BEYOND 8
#define PTHREAD_TID_AT 208
#define in_compat_syscall(task) ((task)->thread_info.flags & 1 << 22 /* TIF_32BIT */)

/* Of a handler, by its name, which is padded with zeros. */
#define is_local_timer(name) IS_NAMED(name, "arch_timer")
#define is_ipi(name) IS_NAMED(name, "IPI")

#define ARCH_IPI_SENDS                               \
	SEND_PROGRAM("tp_btf/ipi_raise", send_raise, \
		     raise_to_mask(ctx[0], reason_of_label(ctx[1]), 0))

/* From 6.4 a send fires ipi_send_* and then ipi_raise. The first only notes where it came from. */
#define ARCH_IPI_PROGRAMS                                                                   \
	ARCH_IPI_SENDS                                                                      \
	PROGRAM("raw_tp/ipi_entry", entry_any, handler_enter(ctx, reason_of_label(ctx[0]))) \
	PROGRAM("raw_tp/ipi_exit", exit_any, handler_leave(ctx, reason_of_label(ctx[0])))   \
	PROGRAM("raw_tp/ipi_send_cpu", note_cpu, note_origin(ctx[1], ctx[2], false))        \
	PROGRAM("raw_tp/ipi_send_cpumask", note_mask, note_origin(ctx[1], ctx[2], false))

#else
#error "sampletop supports x86-64 and arm64"
#endif

/* The context of a perf_event program. */
struct bpf_perf_event_data {
	struct saved_regs regs;
	__u64 sample_period, addr;
};
