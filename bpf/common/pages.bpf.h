/* What a page of memory is, by the address of its struct page or struct folio. */
#pragma once

#include "bpf/common/paths.bpf.h"

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct page {
	atomic_t _refcount;
};

struct folio {
	struct address_space *mapping;
	unsigned long index;
	unsigned long _flags_1;
	unsigned char _folio_order; /* before Linux 6.6; now it is the lowest byte of _flags_1 */
};

#pragma clang attribute pop

enum pageflags { PG_head, PG_swapbacked, PG_swapcache };

#define MAPPING_IS_ANONYMOUS 1
#define MAPPING_FLAGS 3

/* The type of the first two words has changed, and their places have not. */
static __always_inline __u64 page_word(__u64 page, __u32 word)
{
	__u64 value = 0;

	bpf_probe_read_kernel(&value, sizeof(value), (__u64 *)page + word);
	return value;
}

#define page_has_flag(flags, name) ((flags) >> bpf_core_enum_value(enum pageflags, name) & 1)

/* A tail page has its head's address, or from Linux 7.1 a mask that leads to it. */
static __always_inline struct folio *folio_of(__u64 page)
{
	__u64 head = page_word(page, 1);

	return (void *)(!(head & 1) ? page : ~head >> 32 ? head - 1 : page & head);
}

static __always_inline __u64 folio_bytes(struct folio *folio)
{
	__u64 order = 0;

	if (page_has_flag(page_word((__u64)folio, 0), PG_head))
		order = bpf_core_field_exists(folio->_folio_order)
				? BPF_CORE_READ(folio, _folio_order)
				: BPF_CORE_READ(folio, _flags_1) & 0xff;
	return 1ULL << (constants.page_shift + order) % 32;
}
