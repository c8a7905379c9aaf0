/*
 * Sampled pages that the kernel has copied elsewhere, to compact memory or to make a huge page. No
 * hook sees the end of the copy, so each is looked up in its process's pagemap, frame by frame.
 */
#pragma once

#include "collect/bpf/kernel.h"
#include "collect/threads/inquiries.h"

#include "bpf/memory/held_pages.h"

/* Zeroed, it is empty. */
struct moved_pages {
	LIST(struct held_page) pages;
	struct inquiries *inquiries;
};

bool moved_pages_add(struct moved_pages *moved, const struct held_page *page); /* if it has room */
/* Forgets those that the last look has not found, and begins the next. */
void moved_pages_refresh(struct moved_pages *moved);
void moved_pages_free(struct moved_pages *moved);
