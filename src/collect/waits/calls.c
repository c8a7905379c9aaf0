#include "collect/waits/calls.h"

#include "base/memory.h"
#include "collect/spans/catalog.h"

#ifdef __x86_64__

#define X32_BIT 0x40000000 /* marks a call of x32, which has most of the 64-bit numbers */

extern const struct syscall_name compat_syscall_names[]; /* made of the kernel's unistd_32.h */

#else

#define X32_BIT 0

/* By their numbers in arm's EABI. The kernel's headers for arm64 do not have these. */
/* clang-format off */
static const char *const arm_calls[] = {
	"restart_syscall", "exit", "fork", "read", "write", "open", "close", [8] = "creat",
	"link", "unlink", "execve", "chdir", [14] = "mknod", "chmod", "lchown", [19] = "lseek",
	"getpid", "mount", [23] = "setuid", "getuid", [26] = "ptrace", [29] = "pause",
	[33] = "access", "nice", [36] = "sync", "kill", "rename", "mkdir", "rmdir", "dup", "pipe",
	"times", [45] = "brk", "setgid", "getgid", [49] = "geteuid", "getegid", "acct", "umount2",
	[54] = "ioctl", "fcntl", [57] = "setpgid", [60] = "umask", "chroot", "ustat", "dup2",
	"getppid", "getpgrp", "setsid", "sigaction", [70] = "setreuid", "setregid",
	"sigsuspend", "sigpending", "sethostname", "setrlimit", [77] = "getrusage",
	"gettimeofday", "settimeofday", "getgroups", "setgroups", [83] = "symlink",
	[85] = "readlink", "uselib", "swapon", "reboot", [91] = "munmap", "truncate", "ftruncate",
	"fchmod", "fchown", "getpriority", "setpriority", [99] = "statfs", "fstatfs",
	[103] = "syslog", "setitimer", "getitimer", "stat", "lstat", "fstat", [111] = "vhangup",
	[114] = "wait4", "swapoff", "sysinfo", [118] = "fsync", "sigreturn", "clone",
	"setdomainname", "uname", [124] = "adjtimex", "mprotect", "sigprocmask",
	[128] = "init_module", "delete_module", [131] = "quotactl", "getpgid", "fchdir",
	"bdflush", "sysfs", "personality", [138] = "setfsuid", "setfsgid", "_llseek",
	"getdents", "_newselect", "flock", "msync", "readv", "writev", "getsid", "fdatasync",
	"_sysctl", "mlock", "munlock", "mlockall", "munlockall", "sched_setparam",
	"sched_getparam", "sched_setscheduler", "sched_getscheduler", "sched_yield",
	"sched_get_priority_max", "sched_get_priority_min", "sched_rr_get_interval",
	"nanosleep", "mremap", "setresuid", "getresuid", [168] = "poll", "nfsservctl",
	"setresgid", "getresgid", "prctl", "rt_sigreturn", "rt_sigaction", "rt_sigprocmask",
	"rt_sigpending", "rt_sigtimedwait", "rt_sigqueueinfo", "rt_sigsuspend", "pread64",
	"pwrite64", "chown", "getcwd", "capget", "capset", "sigaltstack", "sendfile",
	[190] = "vfork", "ugetrlimit", "mmap2", "truncate64", "ftruncate64", "stat64",
	"lstat64", "fstat64", "lchown32", "getuid32", "getgid32", "geteuid32", "getegid32",
	"setreuid32", "setregid32", "getgroups32", "setgroups32", "fchown32", "setresuid32",
	"getresuid32", "setresgid32", "getresgid32", "chown32", "setuid32", "setgid32",
	"setfsuid32", "setfsgid32", "getdents64", "pivot_root", "mincore", "madvise",
	"fcntl64", [224] = "gettid", "readahead", "setxattr", "lsetxattr", "fsetxattr",
	"getxattr", "lgetxattr", "fgetxattr", "listxattr", "llistxattr", "flistxattr",
	"removexattr", "lremovexattr", "fremovexattr", "tkill", "sendfile64", "futex",
	"sched_setaffinity", "sched_getaffinity", "io_setup", "io_destroy", "io_getevents",
	"io_submit", "io_cancel", "exit_group", "lookup_dcookie", "epoll_create", "epoll_ctl",
	"epoll_wait", "remap_file_pages", [256] = "set_tid_address", "timer_create",
	"timer_settime", "timer_gettime", "timer_getoverrun", "timer_delete", "clock_settime",
	"clock_gettime", "clock_getres", "clock_nanosleep", "statfs64", "fstatfs64", "tgkill",
	"utimes", "arm_fadvise64_64", "pciconfig_iobase", "pciconfig_read", "pciconfig_write",
	"mq_open", "mq_unlink", "mq_timedsend", "mq_timedreceive", "mq_notify",
	"mq_getsetattr", "waitid", "socket", "bind", "connect", "listen", "accept",
	"getsockname", "getpeername", "socketpair", "send", "sendto", "recv", "recvfrom",
	"shutdown", "setsockopt", "getsockopt", "sendmsg", "recvmsg", "semop", "semget",
	"semctl", "msgsnd", "msgrcv", "msgget", "msgctl", "shmat", "shmdt", "shmget",
	"shmctl", "add_key", "request_key", "keyctl", "semtimedop", "vserver", "ioprio_set",
	"ioprio_get", "inotify_init", "inotify_add_watch", "inotify_rm_watch", "mbind",
	"get_mempolicy", "set_mempolicy", "openat", "mkdirat", "mknodat", "fchownat",
	"futimesat", "fstatat64", "unlinkat", "renameat", "linkat", "symlinkat", "readlinkat",
	"fchmodat", "faccessat", "pselect6", "ppoll", "unshare", "set_robust_list",
	"get_robust_list", "splice", "arm_sync_file_range", "tee", "vmsplice", "move_pages",
	"getcpu", "epoll_pwait", "kexec_load", "utimensat", "signalfd", "timerfd_create",
	"eventfd", "fallocate", "timerfd_settime", "timerfd_gettime", "signalfd4", "eventfd2",
	"epoll_create1", "dup3", "pipe2", "inotify_init1", "preadv", "pwritev",
	"rt_tgsigqueueinfo", "perf_event_open", "recvmmsg", "accept4", "fanotify_init",
	"fanotify_mark", "prlimit64", "name_to_handle_at", "open_by_handle_at",
	"clock_adjtime", "syncfs", "sendmmsg", "setns", "process_vm_readv",
	"process_vm_writev", "kcmp", "finit_module", "sched_setattr", "sched_getattr",
	"renameat2", "seccomp", "getrandom", "memfd_create", "bpf", "execveat", "userfaultfd",
	"membarrier", "mlock2", "copy_file_range", "preadv2", "pwritev2", "pkey_mprotect",
	"pkey_alloc", "pkey_free", "statx", "rseq", "io_pgetevents", "migrate_pages",
	"kexec_file_load", [403] = "clock_gettime64", "clock_settime64", "clock_adjtime64",
	"clock_getres_time64", "clock_nanosleep_time64", "timer_gettime64", "timer_settime64",
	"timerfd_gettime64", "timerfd_settime64", "utimensat_time64", "pselect6_time64",
	"ppoll_time64", [416] = "io_pgetevents_time64", "recvmmsg_time64",
	"mq_timedsend_time64", "mq_timedreceive_time64", "semtimedop_time64",
	"rt_sigtimedwait_time64", "futex_time64", "sched_rr_get_interval_time64",
	"pidfd_send_signal", "io_uring_setup", "io_uring_enter", "io_uring_register",
	"open_tree", "move_mount", "fsopen", "fsconfig", "fsmount", "fspick", "pidfd_open",
	"clone3", "close_range", "openat2", "pidfd_getfd", "faccessat2", "process_madvise",
	"epoll_pwait2", "mount_setattr", "quotactl_fd", "landlock_create_ruleset",
	"landlock_add_rule", "landlock_restrict_self", [448] = "process_mrelease",
	"futex_waitv", "set_mempolicy_home_node",
};
/* clang-format on */

#endif

static const char *name_among(const struct syscall_name *calls, uint32_t number)
{
	for (; calls->name; calls++)
		if (calls->number == number)
			return calls->name;
	return NULL;
}

const char *calls_name(uint32_t number)
{
	return name_among(syscall_names, number & ~(uint32_t)X32_BIT);
}

const char *calls_compat_name(uint32_t number)
{
#ifdef __x86_64__
	return name_among(compat_syscall_names, number);
#else
	return number < COUNT_OF(arm_calls) ? arm_calls[number] : NULL;
#endif
}

const char *calls_restarted_name(const char *function, bool has_clock)
{
	if (strstr(function, "poll"))
		return "poll";
	/* A futex alone takes its function out of the block before it waits again. */
	if (strstr(function, "futex") || strstr(function, "no_restart"))
		return "futex";
	if (strstr(function, "nanosleep") || strstr(function, "nsleep"))
		return has_clock ? "clock_nanosleep" : "nanosleep";
	return NULL;
}

bool calls_take_descriptor(const char *name)
{
	static const char *const calls[] = {
		"read",	     "write",	  "readv",     "writev",	  "pread64",
		"pwrite64",  "preadv",	  "pwritev",   "preadv2",	  "pwritev2",
		"fsync",     "fdatasync", "syncfs",    "sync_file_range", "ftruncate",
		"fallocate", "fadvise64", "readahead", "lseek",		  "fstat",
		"fstatfs",   "fchmod",	  "fchown",    "getdents64",	  "ioctl",
		"fcntl",     "flock",	  "sendfile",  "splice",	  "copy_file_range",
		"accept",    "accept4",	  "connect",   "shutdown",	  "sendto",
		"recvfrom",  "sendmsg",	  "recvmsg",   "sendmmsg",	  "recvmmsg",
	};

	for (size_t i = 0; name && i < COUNT_OF(calls); i++)
		if (!strcmp(name, calls[i]))
			return true;
	return false;
}
