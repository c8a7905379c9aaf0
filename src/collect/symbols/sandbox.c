#include "collect/symbols/sandbox.h"

#include <errno.h>
#include <grp.h>
#include <linux/audit.h>
#include <linux/capability.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <ucontext.h>
#include <unistd.h>

#include "base/memory.h"

#define NOBODY 65534
#define MEMORY_LIMIT (1024UL << 20)

#ifdef __x86_64__
#define OUR_CALLS AUDIT_ARCH_X86_64
#define SECOND_ARGUMENT gregs[REG_RSI]
#define RESULT gregs[REG_RAX]
#else
#define OUR_CALLS AUDIT_ARCH_AARCH64
#define SECOND_ARGUMENT regs[1]
#define RESULT regs[0]
#endif

#define LOAD(member) BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, member))
#define ALLOW(call) \
	BPF_JUMP(BPF_JMP | BPF_JEQ, SYS_##call, 0, 1), BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW)

/* Nothing here opens a file, makes a socket, starts a program or sends a signal. */
static struct sock_filter calls[] = {
	LOAD(arch),
	BPF_JUMP(BPF_JMP | BPF_JEQ, OUR_CALLS, 1, 0),
	BPF_STMT(BPF_RET, SECCOMP_RET_KILL_PROCESS),
	LOAD(nr),
	ALLOW(pread64),
	ALLOW(write),
	ALLOW(close),
	ALLOW(recvmsg),
	ALLOW(sendto),
	ALLOW(fstat),
	ALLOW(newfstatat),
	ALLOW(brk),
	ALLOW(mmap),
	ALLOW(munmap),
	ALLOW(mremap),
	ALLOW(mprotect),
	ALLOW(madvise),
	ALLOW(futex),
	ALLOW(sysinfo),
	ALLOW(exit_group),
	ALLOW(rt_sigreturn),
	BPF_JUMP(BPF_JMP | BPF_JEQ, SYS_openat, 0, 1),
	BPF_STMT(BPF_RET, SECCOMP_RET_TRAP),
	/* libelf asks whether a descriptor is open. */
	BPF_JUMP(BPF_JMP | BPF_JEQ, SYS_fcntl, 0, 3),
	LOAD(args[1]),
	BPF_JUMP(BPF_JMP | BPF_JEQ, 1 /* F_GETFD */, 0, 1),
	BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW),
	BPF_STMT(BPF_RET, SECCOMP_RET_ERRNO | EPERM),
};

static int (*open_instead)(const char *path);

static void on_open(int signal, siginfo_t *info, void *context)
{
	mcontext_t *saved = &((ucontext_t *)context)->uc_mcontext;
	int fd = open_instead((const char *)saved->SECOND_ARGUMENT);

	saved->RESULT = (__typeof__(saved->RESULT))(fd < 0 ? -EPERM : fd);
}

static void catch_opens(int (*opener)(const char *path))
{
	sigset_t trap;

	open_instead = opener;
	sigaction(SIGSYS, &(struct sigaction){ .sa_sigaction = on_open, .sa_flags = SA_SIGINFO },
		  NULL);
	sigemptyset(&trap);
	sigaddset(&trap, SIGSYS);
	sigprocmask(SIG_UNBLOCK, &trap, NULL);
}

bool sandbox_enter(int (*opener)(const char *path))
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3] = { 0 };

	catch_opens(opener);
	setrlimit(RLIMIT_CORE, &(struct rlimit){ 0, 0 });
#if !defined(__SANITIZE_ADDRESS__) && \
	!defined(__SANITIZE_THREAD__) /* their shadows count as data */
	setrlimit(RLIMIT_DATA, &(struct rlimit){ MEMORY_LIMIT, MEMORY_LIMIT });
#endif
	/* A service's root may lack the right to become another user. */
	if (!geteuid() && !setgroups(0, NULL) && !setresgid(NOBODY, NOBODY, NOBODY))
		(void)!setresuid(NOBODY, NOBODY, NOBODY);
	if (syscall(SYS_capset, &header, none) || prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0))
		return false;
	/* It is shown files that others of its user may not read. */
	prctl(PR_SET_DUMPABLE, 0);
	prctl(PR_SET_PDEATHSIG, SIGKILL); /* only now, as a change of user clears it */

	bool root = !geteuid();

	return !prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER,
		      &(struct sock_fprog){ COUNT_OF(calls), calls }) ||
	       !root;
}
