/* The names of the locks that threads wait for, and the room in their table. */
#pragma once

#include "collect/threads/file_names.h"
#include "collect/threads/places.h"
#include "collect/waits/lock_symbols.h"
#include "collect/waits/reasons.h"

/* Zeroed, it knows none. */
struct locks {
	struct map by_id;
	uint64_t look_ups_paid_ns; /* until when the look-ups so far have used up their allowance */
	bool has_waiters;	   /* some lock has, as of the last refresh */
};

/* Learns the new ones, asks for one symbol if it may, and frees the slots of those long unused. */
void locks_refresh(struct locks *locks, struct wait_programs *programs, struct reasons *reasons,
		   const struct file_names *files, struct inquiries *inquiries);
void locks_take_symbol(struct locks *locks, const struct symbol_inquiry *answer);
/* Names one that has no symbol by that stack, unless it has been. */
void locks_note_waiter(struct locks *locks, uint64_t id, uint64_t stack);
/* Without a holder. Its name is in the places' arena. Zeroed if the id is not known. */
struct wait_lock locks_find(struct locks *locks, uint64_t id, struct places *places);
void locks_free(struct locks *locks);
