/*
 * Begins the dump of a thread that was asleep before any taker could see it. No program can read
 * another task's memory without its locks, so the collector copies the pages.
 */
#include "bpf/common/arch.bpf.h"
#include "bpf/common/shared.bpf.h"

__u64 sleeper_task;

#define searched_task() ((struct task_struct *)sleeper_task)
#include "bpf/common/no_locks.bpf.h"
#include "bpf/unwind/dump_extent.bpf.h"

MAPPED_ARRAY(sleeper_looks, struct sleeper_look);
MAPPED_ARRAY(sleeper_searches, struct mapping_search);

static struct saved_regs sleeper_regs;

static long list_area(__u32 turn, __u64 *address)
{
	struct sleeper_look *look = element(&sleeper_looks, 0);
	struct mapping_search *search = element(&sleeper_searches, 0);

	return look && search && list_next_area(search, &look->list, address) ? 0 : 1;
}

/* Run by the collector, on the addresses of a task and of its registers. */
SEC("raw_tp") int look_at_sleeper(__u64 *ctx)
{
	struct sleeper_look *look = element(&sleeper_looks, 0);
	struct mapping_search *search = element(&sleeper_searches, 0);
	__u64 address = 0;

	if (!look || !search)
		return 0;
	sleeper_task = ctx[0];
	look->pages = look->list.count = 0;
	bpf_probe_read_kernel(&sleeper_regs, sizeof(sleeper_regs), (void *)ctx[1]);
	if (!sleeper_regs.sp || !regs_are_native(&sleeper_regs) ||
	    BPF_CORE_READ(searched_task(), flags) & (PF_KTHREAD | PF_EXITING | PF_IO_WORKER))
		return 0;
	look->at.pc = sleeper_regs.pc;
	registers_of_entry(look->at.registers, &sleeper_regs);
	look->at.known = ~0ULL;
	look->at.interrupted = look->at.native = true;
	look->at.first_sp = BPF_CORE_READ(searched_task(), mm, start_stack);
	look->address = first_dump_page(&look->at);
	look->pages = dump_pages(search, &look->at);
	bpf_loop(LISTED_AREAS_MAX, list_area, &address, 0);
	return 0;
}
