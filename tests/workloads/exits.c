/* Functions that end in every way that C has, for spans on them. Each counts its own calls. */
#include <linux/seccomp.h>
#include <pthread.h>
#include <setjmp.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#include "load.h"

#define APART __attribute__((noinline))
#define NAP_US 2000
#define THREADS 4

#ifdef __x86_64__
#define SAVED_REGISTER "rbx"
#else
#define SAVED_REGISTER "x19"
#endif

static volatile long sink;
static jmp_buf landing;

APART long recurse(long depth)
{
	long sum = depth ? recurse(depth - 1) : 0;

	sink = depth;
	return sum * 3 + sink;
}

APART void leap(long round)
{
	if (round % 3 == 0)
		longjmp(landing, 1);
	sink++;
}

APART long tally(long number)
{
	__asm__ volatile("" : "+r"(number));
	return number * 7 + 1;
}

APART long relayed(long naps)
{
	if (naps)
		usleep(NAP_US);
	return sink;
}

/* These three end in a tail call: of a function of this file, and of the C library's. */
APART long relay(long naps)
{
	return relayed(naps + sink * 0);
}

APART int nap(void)
{
	return usleep(NAP_US);
}

APART int nap_unseen(void)
{
	return usleep(NAP_US + 1);
}

/* Its caller goes on at one place, whether it has ended in its tail call or been left. */
APART int nap_or_leap(long round)
{
	if (round % 3 == 0)
		longjmp(landing, 1);
	return usleep(1);
}

/* A chain of handlers, each of which ends by calling the next. */
static long (*volatile next_handler)(long);

APART long handle(long left)
{
	return left ? next_handler(left - 1) : sink;
}

/* A jump table with no frame, one of whose cases is a tail call through a pointer. */
APART long choose(long which, long (*other)(long))
{
	switch (which % 7) {
	case 0:
		return sink * 3;
	case 1:
		return sink ^ which;
	case 2:
		return sink - 9 * which;
	case 3:
		return sink / (which | 1);
	case 4:
		return sink << 2;
	case 5:
		return other(1);
	default:
		return sink % 13;
	}
}

/* It jumps back to its first instruction `turns` times, and then on a condition to nap(). */
long circle(long turns, long naps);
/* It has a byte among its instructions that looks like a return. */
long with_data(void);
/* The first jumps to the second's second instruction, and the third runs on into its first. */
long side_entry(long number), entered_aside(long number), runs_on(long number);

__asm__(".pushsection .text\n"
	".balign 16\n"
	".type circle, %function\n"
#ifdef __x86_64__
	"circle: dec %rdi; jg circle; test %rsi, %rsi; jne nap; xor %eax, %eax; ret\n"
	".size circle, . - circle\n"
	".type with_data, %function\n"
	"with_data: movzbl 1f(%rip), %eax; ret; 1: .byte 0xc3\n"
#else
	"circle: subs x0, x0, 1; b.gt circle; cmp x1, 0; b.ne nap; mov x0, 0; ret\n"
	".size circle, . - circle\n"
	".type with_data, %function\n"
	"with_data: ldr w0, 1f; ret; 1: .word 0xd65f03c0\n"
#endif
	".size with_data, . - with_data\n"
	".type side_entry, %function; .type entered_aside, %function; .type runs_on, %function\n"
#ifdef __x86_64__
	"side_entry: mov $1, %eax; jmp 2f; .size side_entry, . - side_entry\n"
	"runs_on: inc %rdi; .size runs_on, . - runs_on\n"
	"entered_aside: mov %rdi, %rax; 2: test %rdi, %rdi; je 3f; inc %rax; 3: ret\n"
#else
	"side_entry: mov x0, 1; b 2f; .size side_entry, . - side_entry\n"
	"runs_on: add x0, x0, 1; .size runs_on, . - runs_on\n"
	"entered_aside: add x0, x0, 2; 2: cbz x0, 3f; add x0, x0, 1; 3: ret\n"
#endif
	".size entered_aside, . - entered_aside\n"
	".popsection");

static ucontext_t coroutines[3];

/* Two calls of it are open at once on one thread, and end in the order in which they began. */
APART void yield(int own)
{
	swapcontext(&coroutines[own], &coroutines[own == 1 ? 2 : 0]);
	sink++;
}

static void interleave(void)
{
	static char stacks[2][65536];

	for (int own = 1; own <= 2; own++) {
		getcontext(&coroutines[own]);
		coroutines[own].uc_stack = (stack_t){ stacks[own - 1], 0, sizeof(stacks[0]) };
		coroutines[own].uc_link = &coroutines[own == 1 ? 2 : 0];
		makecontext(&coroutines[own], (void (*)(void))yield, 1, own);
	}
	swapcontext(&coroutines[0], &coroutines[1]);
	usleep(NAP_US);
	swapcontext(&coroutines[0], &coroutines[1]);
}

static void *tally_often(void *rounds)
{
	long sum = 0;

	for (long i = 0; i < 5 * (long)rounds; i++)
		sum += tally(i);
	return (void *)sum;
}

/* Any system call but four ends such a process, also the one that a return probe can make. */
static int tally_confined(long rounds)
{
	pid_t child = fork();
	int status;

	if (!child) {
		must(!prctl(PR_SET_SECCOMP, SECCOMP_MODE_STRICT), "seccomp");
		syscall(SYS_exit, (long)tally_often((void *)rounds) % 100);
	}
	waitpid(child, &status, 0);
	return status;
}

/* Of <sys/sdt.h>'s making, but with no arguments. */
#define MARK(name, semaphore)                                                    \
	__asm__ volatile("1: nop\n"                                              \
			 ".pushsection .note.stapsdt, \"\", %%note\n"            \
			 ".balign 4; .4byte 8, 3f - 2f, 3; .asciz \"stapsdt\"\n" \
			 "2: .8byte 1b, 0, " semaphore "\n"                      \
			 ".asciz \"load\", \"" name "\", \"\"; 3: .balign 4\n"   \
			 ".popsection" ::)

/* It has a page of its own, whatever the linker. */
__attribute__((section(".probes"), aligned(4096), used)) volatile unsigned short round_semaphore;

static APART void mark_round(void)
{
	if (round_semaphore)
		MARK("round__start", "round_semaphore");
	usleep(NAP_US);
	MARK("round__done", "0");
}

static APART void try_leap(long round)
{
	if (!setjmp(landing))
		leap(round);
	if (!setjmp(landing))
		nap_or_leap(round);
	sink++;
}

void load_exits(struct job *job)
{
	long (*volatile by_pointer)(long) = relay;
	int (*volatile unseen)(void) = nap_unseen;
	unsigned long result = (unsigned)tally_confined(job->number);
	pthread_t threads[THREADS];
	uint64_t relay_ns = 0;

	next_handler = handle;
	for (int i = 0; i < THREADS; i++)
		pthread_create(&threads[i], NULL, tally_often, (void *)job->number);
	for (long round = 0; round < job->number; round++) {
		uint64_t began = now();

		result = result * 31 + by_pointer(1);
		relay_ns += now() - began;
		result += relayed(0) + nap() + unseen() + recurse(40 + sink * 0) + with_data();
		result +=
			choose(round, by_pointer == relay ? relayed : tally) + circle(3, round % 2);
		result += handle(4 + sink * 0) + side_entry(round) + entered_aside(round) +
			  runs_on(round);
		try_leap(round);
		interleave();
		mark_round();
	}
	for (int i = 0; i < THREADS; i++) {
		void *sum;

		pthread_join(threads[i], &sum);
		result += (unsigned long)sum;
	}
	report(job, "\"result\":%lu,\"relay_ns\":%llu,\"semaphore\":%d,", result,
	       (unsigned long long)relay_ns, round_semaphore);
}

/* On x86 this begins with a push, which the kernel can emulate for a probe, and the next does not.
 */
APART long framed(long number)
{
	__asm__ volatile("" : "+r"(number) : : SAVED_REGISTER);
	return number * 2;
}

APART long unframed(long number)
{
	return tally(number) + tally(number + 1);
}

/* With a NUMBER, it sleeps for so many microseconds behind each call. */
void load_framed(struct job *job)
{
	long calls = 0, wrong = 0;

	for (; (!job->number && calls % 1000) || running(job); calls++) {
		wrong += framed(calls) + unframed(calls) != calls * 16 + 9;
		if (job->number)
			usleep((unsigned)job->number);
	}
	report(job, "\"calls\":%ld,\"wrong\":%ld,", calls, wrong);
}
