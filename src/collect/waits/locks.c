#include "collect/waits/locks.h"

#include <assert.h>
#include <inttypes.h>

#include "base/clock.h"
#include "collect/symbols/kernel_symbols.h"

static_assert(SAME(LOCK_IS_FUTEX, LOCK_FUTEX) && SAME(LOCK_IS_GIL, LOCK_GIL) &&
		      SAME(LOCK_IS_FILE, LOCK_FILE) && SAME(LOCK_IS_KERNEL, LOCK_KERNEL),
	      "kinds");

#define LOCKS_KEPT 16384
#define UNUSED_NS (100 * NS_PER_MS)
/* Each look-up takes the process's mmap_lock for a moment, so they are few: after a burst of 20. */
#define LOOK_UP_NS (200 * NS_PER_MS)
#define LOOK_UP_BURST_NS (20 * LOOK_UP_NS)

struct known_lock {
	int kind;
	uint64_t address, first_stack;
	bool is_looked_up;
	bool has_symbol; /* else `name` is its first waiter's function, or empty */
	char name[VARIABLE_NAME_SIZE];
};

/* The upper half would tell the reader of a recording where the kernel lies. */
static void name_kernel_lock(struct known_lock *known, const struct lock *lock,
			     const struct wait_programs *programs, struct reasons *reasons)
{
	const char *symbol = lock->is_mmap_lock
				     ? "mmap_lock"
				     : kernel_symbol_in_full(programs->kernel, lock->address);

	known->address = (uint32_t)lock->address;
	known->has_symbol = symbol;
	if (symbol) {
		const char *offset = strchrnul(symbol, '+');

		text_append(known->name, sizeof(known->name), "%.*s",
			    (int)strcspn(symbol, strncmp(offset, "+0x0/", 5) ? "/" : "+"), symbol);
	} else if (lock->site) {
		const char *site = reasons_call(
			reasons, programs, (union doing){ .on = ON_SITE, .which = lock->site - 1 });

		text_copy(known->name, sizeof(known->name), site ? site : "");
	}
}

static void name_lock(struct known_lock *known, const struct lock *lock,
		      const struct wait_programs *programs, struct reasons *reasons,
		      const struct file_names *files)
{
	const char *path = file_names_find(files, lock->file);

	known->kind = (int)lock->kind;
	known->address = lock->kind == LOCK_IS_FILE ? 0 : lock->address;
	known->has_symbol = lock->kind == LOCK_IS_GIL || (lock->kind == LOCK_IS_FILE && path);
	if (lock->kind == LOCK_IS_KERNEL)
		name_kernel_lock(known, lock, programs, reasons);
	else if (lock->kind == LOCK_IS_GIL)
		text_copy(known->name, sizeof(known->name), "GIL");
	else if (known->has_symbol)
		text_append(known->name, sizeof(known->name),
			    lock->address ? "%s at byte %llu" : "%s", path, lock->address);
}

static void look_up(struct locks *locks, const struct lock *lock, struct inquiries *inquiries)
{
	uint64_t now = clock_now();

	if (locks->look_ups_paid_ns > now + LOOK_UP_BURST_NS)
		return;
	locks->look_ups_paid_ns = MAX(locks->look_ups_paid_ns, now) + LOOK_UP_NS;

	struct symbol_inquiry *asked = xcalloc(1, sizeof(*asked));

	*asked = (struct symbol_inquiry){
		{ lock_symbols_look_up }, lock->id, lock->address, lock->tid
	};
	((struct known_lock *)map_get(&locks->by_id, &asked->id))->is_looked_up = true;
	inquiries_ask(inquiries, &asked->inquiry);
}

#define LOOK_UPS_AT_ONCE 4

/* Those that are waited for most come first. */
static void look_up_some(struct locks *locks, const struct wait_programs *programs,
			 struct inquiries *inquiries)
{
	for (int turn = 0; turn < LOOK_UPS_AT_ONCE; turn++) {
		const struct lock *best = NULL;

		for (uint32_t slot = 0; slot < slots_in(programs->limits.lock_sets); slot++) {
			const struct lock *lock = &programs->locks[slot];
			const struct known_lock *known =
				programs->lock_tags[slot] ? map_find(&locks->by_id, &lock->id)
							  : NULL;

			if (known && known->kind == LOCK_FUTEX && !known->is_looked_up &&
			    lock->tid > 0 &&
			    (!best ||
			     lock->releases + lock->waiters > best->releases + best->waiters))
				best = lock;
		}
		if (!best)
			return;
		look_up(locks, best, inquiries);
	}
}

void locks_refresh(struct locks *locks, struct wait_programs *programs, struct reasons *reasons,
		   const struct file_names *files, struct inquiries *inquiries)
{
	uint32_t slots = slots_in(programs->limits.lock_sets), used = 0;
	uint64_t now = clock_now();

	if (!locks->by_id.key_size || locks->by_id.count > MAX(LOCKS_KEPT, 2 * slots)) {
		map_clear(&locks->by_id);
		locks->by_id = MAP_OF(uint64_t, struct known_lock);
	}
	locks->has_waiters = false;
	for (uint32_t slot = 0; slot < slots; slot++)
		used += !!programs->lock_tags[slot];
	for (uint32_t slot = 0; used && slot < slots; slot++) {
		struct lock *lock = &programs->locks[slot];
		uint64_t id = programs->lock_tags[slot];

		/* A thread may have found it just as its tag was taken away, so it goes a turn
		 * later. */
		if (id == TAG_OF_THE_DEAD && !lock->waiters) {
			memset(lock, 0, sizeof(*lock));
			__atomic_store_n(&programs->lock_tags[slot], 0, __ATOMIC_SEQ_CST);
		}
		if (!id || id == TAG_OF_THE_DEAD || !__atomic_load_n(&lock->kind, __ATOMIC_SEQ_CST))
			continue;
		if (lock->is_certain) {
			struct known_lock *known = map_get(&locks->by_id, &id);

			if (!known->name[0])
				name_lock(known, lock, programs, reasons, files);
			known->first_stack =
				lock->first_stack ? lock->first_stack : known->first_stack;
			locks->has_waiters |= lock->waiters > 0;
		}
		if (used > slots / 4 && !lock->waiters && lock->used_ns + UNUSED_NS < now)
			__atomic_store_n(&programs->lock_tags[slot], TAG_OF_THE_DEAD,
					 __ATOMIC_SEQ_CST);
	}
	if (used && inquiries_open(inquiries) < LOOK_UPS_AT_ONCE)
		look_up_some(locks, programs, inquiries);
}

void locks_take_symbol(struct locks *locks, const struct symbol_inquiry *answer)
{
	struct known_lock *known = map_find(&locks->by_id, &answer->id);

	if (!known || !answer->name[0])
		return;
	known->has_symbol = true;
	memcpy(known->name, answer->name, sizeof(known->name));
}

void locks_note_waiter(struct locks *locks, uint64_t id, uint64_t stack)
{
	struct known_lock *known = map_find(&locks->by_id, &id);

	if (known && !known->name[0])
		known->first_stack = stack;
}

struct wait_lock locks_find(struct locks *locks, uint64_t id, struct places *places)
{
	struct known_lock *known = map_find(&locks->by_id, &id);

	if (!known)
		return (struct wait_lock){ 0 };

	const struct named_place *waiter =
		known->name[0] ? NULL : places_find(places, known->first_stack);

	if (waiter && waiter->place.function)
		text_copy(known->name, sizeof(known->name), waiter->place.function);

	const char *name =
		known->has_symbol ? arena_strdup(places->arena, known->name)
		: known->kind == LOCK_FILE
			? "a file"
			: arena_printf(places->arena, "0x%" PRIx64 "%s%s", known->address,
				       known->name[0] ? " of " : "", known->name);

	return (struct wait_lock){ known->kind, name, known->address, id };
}

void locks_free(struct locks *locks)
{
	map_clear(&locks->by_id);
}
