#include "collect/stacks/memory_layout.h"

#include <fcntl.h>
#include <gelf.h>
#include <unistd.h>

#include "base/file.h"
#include "collect/bpf/loader.h"

/* The direct map lies in the lower half of the kernel's addresses, so it shows how many there are.
 */
static unsigned address_bits(uint64_t virtual)
{
	unsigned bits = 64 - (unsigned)__builtin_clzll(~virtual);

#ifdef __x86_64__
	return bits > 48 ? 57 : 48;
#else
	return bits;
#endif
}

struct memory_layout memory_layout_of(uint64_t virtual, uint64_t physical, uint64_t physical_end,
				      unsigned page_shift)
{
	unsigned level_bits = page_shift - 3;
	unsigned lower_levels = (address_bits(virtual) - 1 - page_shift) / level_bits;

	/* Bits above those of RAM can mark a page as encrypted. */
	return (struct memory_layout){
		.direct_map = virtual - physical,
		.physical_mask =
			UINT64_MAX >> __builtin_clzll(physical_end - 1) >> page_shift << page_shift,
		.top_shift = page_shift + lower_levels * level_bits,
	};
}

/* With several nodes, it may be turned on while we run. */
static bool may_balance(void)
{
	return file_number("/proc/sys/kernel/numa_balancing", 0) > 0 ||
	       !access("/sys/devices/system/node/node1", F_OK);
}

/* Only the headers of /proc/kcore are read. The kernel's text has one too, and is the smaller. */
static struct memory_layout from_segments(Elf *core)
{
	GElf_Phdr segment, largest = { 0 };
	uint64_t end = 0;

	for (int i = 0; gelf_getphdr(core, i, &segment); i++) {
		if (segment.p_type != PT_LOAD || segment.p_paddr == UINT64_MAX)
			continue;
		end = MAX(end, segment.p_paddr + segment.p_memsz);
		if (segment.p_memsz > largest.p_memsz)
			largest = segment;
	}
	return largest.p_memsz ? memory_layout_of(largest.p_vaddr, largest.p_paddr, end,
						  (unsigned)__builtin_ctz((unsigned)getpagesize()))
			       : (struct memory_layout){ 0 };
}

struct memory_layout memory_layout_read(void)
{
	struct memory_layout layout = { 0 };
	int fd = may_balance() && !loader_hides("kcore") ? open("/proc/kcore", O_RDONLY | O_CLOEXEC)
							 : -1;

	if (fd < 0)
		return layout;
	elf_version(EV_CURRENT);

	Elf *core = elf_begin(fd, ELF_C_READ, NULL);

	layout = from_segments(core);
	elf_end(core);
	close(fd);
	return layout;
}
