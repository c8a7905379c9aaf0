#include "collect/bpf/access.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <dirent.h>
#include <errno.h>
#include <linux/capability.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/file.h"
#include "model/frame.h"

/* For what is opened for a moment: files of /proc, iterators, libbpf's probes and the recording. */
#define SPARE_DESCRIPTORS 16

static bool capable(int capability)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = { 0 };

	syscall(SYS_capget, &header, sets);
	return sets[CAP_TO_INDEX(capability)].effective & 1U << capability % 32;
}

static bool may_trace(void)
{
	return capable(CAP_SYS_ADMIN) || (capable(CAP_BPF) && capable(CAP_PERFMON));
}

/* Only the first namespace maps all 2^32 - 1 uids. */
static bool in_user_namespace(void)
{
	char map[256];

	return file_read(map, sizeof(map), "/proc/self/uid_map") >= 0 &&
	       !strstr(map, " 4294967295");
}

/* For a refusal although we have the rights. */
static int denied(struct error *error, const char *call, int code)
{
	if (prctl(PR_GET_SECCOMP) > 0)
		fail(error,
		     "a seccomp filter refuses %s; allow that call, in Docker with "
		     "--security-opt seccomp=unconfined",
		     call);
	else if (code == ENOSYS)
		return fail(error, "this kernel lacks %s; boot one that has it", call),
		       FEATURE_UNSUPPORTED;
	else
		fail(error,
		     "the kernel refuses %s (%s) although the capabilities are there; look for "
		     "a security module's denial in its log",
		     call, strerror(code));
	return FEATURE_DENIED;
}

/* The call has no arguments: EACCES is the verifier refusing those, and EINVAL the helper. */
bool access_has_helper(int helper)
{
	struct bpf_insn code[] = { { BPF_JMP | BPF_CALL, .imm = helper }, { BPF_JMP | BPF_EXIT } };
	int fd = bpf_prog_load(BPF_PROG_TYPE_RAW_TRACEPOINT, NULL, "GPL", code, 2, NULL);

	if (fd >= 0)
		close(fd);
	return fd != -EINVAL;
}

/* securityfs may not be mounted, but that lockdown also takes away this helper. */
bool access_locked_down(void)
{
	char modes[64];

	file_read(modes, sizeof(modes), "/sys/kernel/security/lockdown");
	return strstr(modes, "[confidentiality]") || !access_has_helper(BPF_FUNC_probe_read_kernel);
}

bool access_has_descriptors(size_t wanted)
{
	DIR *folder = opendir("/proc/self/fd");
	struct rlimit limit;

	if (!folder)
		return errno != EMFILE && errno != ENFILE;
	while (readdir(folder))
		wanted++;
	closedir(folder);
	getrlimit(RLIMIT_NOFILE, &limit);
	return wanted + SPARE_DESCRIPTORS <= limit.rlim_cur;
}

bool access_explain_descriptors(struct error *error)
{
	struct rlimit limit;

	getrlimit(RLIMIT_NOFILE, &limit);
	return fail(error,
		    "too few descriptors: the limit is %llu, and it takes about 150, with up to 6 "
		    "more for each CPU and 30 for each span; raise ulimit -Hn",
		    (unsigned long long)limit.rlim_cur);
}

/* Goes from what is certain, to what we can find out, to a guess. */
int access_explain_bpf(int code, struct error *error)
{
	bool refusal = code == EPERM || code == ENOSYS; /* EACCES is the verifier's word */

	if (code == EMFILE)
		access_explain_descriptors(error);
	else if (code == ENFILE)
		fail(error, "this machine has no descriptors left; raise the sysctl fs.file-max");
	else if (in_user_namespace())
		fail(error, "capabilities in a user namespace do not count for BPF; run it as the "
			    "host's root, outside the namespace");
	else if (!may_trace())
		fail(error,
		     "BPF needs root, or the capabilities CAP_BPF and CAP_PERFMON; run it with "
		     "sudo, or use: setcap cap_bpf,cap_perfmon+ep FILE");
	else if (!refusal && access_locked_down())
		fail(error, "kernel lockdown (confidentiality) forbids reading kernel memory; boot "
			    "with lockdown=integrity");
	else if (refusal)
		return denied(error, "bpf(2)", code);
	else if (code == ENOMEM)
		fail(error, "there is no memory for the BPF programs' tables; free some, raise the "
			    "cgroup's memory.max, or lower --max-tasks");
	else
		return fail(error,
			    "the kernel rejects the BPF programs (%s); they need Linux 6.1 or "
			    "later, and --verbose shows the verifier's log",
			    strerror(code)),
		       FEATURE_UNSUPPORTED;
	return FEATURE_DENIED;
}

int access_explain_perf(int code, struct error *error)
{
	long paranoid = file_number("/proc/sys/kernel/perf_event_paranoid", 2);

	if (code == EMFILE || code == ENFILE)
		access_explain_bpf(code, error);
	else if (code == EACCES && paranoid > 2 && !capable(CAP_SYS_ADMIN))
		fail(error,
		     "kernel.perf_event_paranoid=%ld allows perf only with CAP_SYS_ADMIN; use "
		     "sudo, or: sysctl kernel.perf_event_paranoid=2",
		     paranoid);
	else if (code == EACCES || code == EPERM || code == ENOSYS)
		return denied(error, "perf_event_open(2)", code);
	else
		return fail(error, "perf_event_open failed: %s; use the source tick",
			    strerror(code)),
		       FEATURE_UNSUPPORTED;
	return FEATURE_DENIED;
}

/* Making a map can be allowed where loading a program is not, so the rights are checked too. */
bool access_check_bpf(struct error *error)
{
	int fd = bpf_map_create(BPF_MAP_TYPE_ARRAY, NULL, 4, 4, 1, NULL), code = errno;

	if (fd >= 0)
		close(fd);
	if (fd >= 0 && may_trace() && !in_user_namespace())
		return true;
	access_explain_bpf(fd >= 0 ? EPERM : code, error);
	return false;
}
