/*
 * A thread for what reads another process's memory or its mappings. That takes the process's
 * mmap_lock, and so can block for as long as the process hangs.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* The start of a block from malloc(), which holds no other memory. */
struct inquiry {
	void (*run)(struct inquiry *inquiry); /* on that thread */
	struct inquiry *next;
};

struct inquiries;

struct inquiries *inquiries_new(void);
void inquiries_free(struct inquiries *inquiries); /* it does not wait; takes NULL too */
void inquiries_ask(struct inquiries *inquiries, struct inquiry *inquiry);
struct inquiry *inquiries_take(struct inquiries *inquiries); /* one that has run, or NULL */
size_t inquiries_open(const struct inquiries *inquiries);    /* asked, and not yet taken */
/* For an inquiry. Returns whether all of it was there. */
bool inquiries_read_memory(int tid, unsigned long long address, void *to, size_t size);
