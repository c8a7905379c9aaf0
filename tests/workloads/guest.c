/* The smallest KVM guest: one vCPU that jumps to itself. Run it only inside a lab guest. */
#include <fcntl.h>
#include <linux/kvm.h>
#include <signal.h>
#include <stddef.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/time.h>

#include "load.h"

static void start_at_zero(int vm, int vcpu, void *memory)
{
#ifdef __x86_64__
	struct kvm_regs regs = { .rflags = 2 };
	struct kvm_sregs segments;

	memcpy(memory, (unsigned char[]){ 0xeb, 0xfe }, 2);
	must(!ioctl(vcpu, KVM_GET_SREGS, &segments), "KVM_GET_SREGS");
	segments.cs.base = segments.cs.selector = 0;
	must(!ioctl(vcpu, KVM_SET_SREGS, &segments) && !ioctl(vcpu, KVM_SET_REGS, &regs),
	     "KVM_SET_REGS");
#else
	struct kvm_vcpu_init init;

	*(uint32_t *)memory = 0x14000000;
	must(!ioctl(vm, KVM_ARM_PREFERRED_TARGET, &init) && !ioctl(vcpu, KVM_ARM_VCPU_INIT, &init),
	     "KVM_ARM_VCPU_INIT");
#endif
}

static void interrupt(int signal)
{
}

void load_guest(struct job *job)
{
	void *memory = mmap(NULL, 65536, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	struct kvm_userspace_memory_region region = { .memory_size = 65536,
						      .userspace_addr = (uintptr_t)memory };
	struct itimerval timer = { { 0, 500000 }, { 0, 500000 } };
	int vm = ioctl(open("/dev/kvm", O_RDWR), KVM_CREATE_VM, 0);

	must(vm >= 0 && !ioctl(vm, KVM_SET_USER_MEMORY_REGION, &region), "/dev/kvm");

	int vcpu = ioctl(vm, KVM_CREATE_VCPU, 0);
	uint64_t start = now(), inside = 0;

	start_at_zero(vm, vcpu, memory);
	/* Under emulation, making the first VM can take longer than all the seconds. */
	job->end = now() + (uint64_t)(job->seconds * 1e9);
	sigaction(SIGALRM, &(struct sigaction){ .sa_handler = interrupt }, NULL);
	setitimer(ITIMER_REAL, &timer, NULL);
	while (running(job)) {
		uint64_t entered = now();

		must(ioctl(vcpu, KVM_RUN, 0) < 0, "the guest stopped spinning");
		inside += now() - entered;
	}
	report(job, "\"guest_pct\":%f,", 100.0 * inside / (now() - start));
}
