/*
 * Tells a lock from a condition variable, a semaphore or a join, by the arguments of the futex call
 * and the words around the futex. The kernel knows none of them apart. The words are untrusted.
 */
#pragma once

/* After the first, these follow the model's; collect/waits/locks.c asserts it. */
enum { LOCK_IS_NONE, LOCK_IS_FUTEX, LOCK_IS_GIL, LOCK_IS_FILE, LOCK_IS_KERNEL };

#define WORDS_BEFORE 20
#define WORDS_FROM 8

struct futex_wait {
	__u64 address, sp;
	__u32 operation, value, is_timed;
	__u32 has_words;
	__u32 words[WORDS_BEFORE + WORDS_FROM]; /* the first are 0 if their page is not there */
};

struct found_lock {
	__u64 address;
	__u64 python_state; /* of the thread that has the GIL */
	__u32 kind;
	__u32 owner;	  /* a tid in the waiter's namespace, or 0 */
	__u32 is_certain; /* with an owner, only if there is such a thread */
};

enum { WAITS_PLAINLY = 0, LOCKS_PI = 6, WAITS_WITH_BITSET = 9, LOCKS_PI_TOO = 13 };

#define FUTEX_IS_PRIVATE 128
#define FUTEX_COMMAND(operation) ((operation) % 128)
#define TID_LIMIT (1U << 22)
#define TOP_BIT (1U << 31)
#define PARKED_THREAD (~0U) /* what a thread of Rust's waits for when it parks */

static inline int may_be_lock(__u32 operation)
{
	__u32 command = FUTEX_COMMAND(operation);

	return command == WAITS_PLAINLY || command == WAITS_WITH_BITSET || command == LOCKS_PI ||
	       command == LOCKS_PI_TOO;
}

/* A pthread_mutex_t of glibc has its word, a count, its owner, its users and its kind. */
static inline __u32 owner_of_mutex(const __u32 *word)
{
	return word[2] < TID_LIMIT && word[3] - 1 < 0xffff && word[4] < 0x400 ? word[2] : 0;
}

/*
 * A pthread_rwlock_t of glibc has its readers with three flags, its writers, two futexes, two
 * zeros, the writer's tid and whether it is shared. Somebody waits only if a writer has come.
 */
static inline int is_rwlock(const __u32 *first)
{
	return first[0] & 2 && first[0] < 1U << 24 && first[1] < 0xffff && first[2] <= 3 &&
	       (first[3] | 2) == 3 && !(first[4] | first[5]) && first[6] < TID_LIMIT &&
	       first[7] <= 1;
}

/* That of Rust has 30 bits of readers, all set for a writer, and a flag for each kind of waiter. */
static inline int is_rust_rwlock(__u32 state, __u32 flag)
{
	return state & flag && (state + 1) % (1U << 30) < 4096 && state % (1U << 30);
}

/*
 * CPython has the switch interval, the last holder, whether it is locked and a count, and then the
 * condition variable that threads wait on.
 */
static inline __u64 holder_of_gil(const __u32 *first)
{
	return first[0] - 1 < 100000000 && !first[1] && first[4] == 1 && first[2] % 8 == 0
		       ? (__u64)first[3] << 32 | first[2]
		       : 0;
}

/* The futexes of a condition variable are at its words 10 and 11; from glibc 2.41, at 8 and 9. */
static inline int find_gil(const struct futex_wait *wait, struct found_lock *found)
{
	const __u32 *word = wait->words + WORDS_BEFORE;
	int is_second = wait->address % 8 != 0;
	__u64 old = is_second ? holder_of_gil(word - 19) : holder_of_gil(word - 18);
	__u64 new = is_second ? holder_of_gil(word - 17) : holder_of_gil(word - 16);

	if (!(old | new))
		return 0;
	*found = (struct found_lock){ (wait->address & ~7ULL) - (old ? 72 : 64), old ?: new,
				      LOCK_IS_GIL };
	return 1;
}

static inline int find_rwlock(const struct futex_wait *wait, struct found_lock *found)
{
	const __u32 *word = wait->words + WORDS_BEFORE;

	if (wait->value - 2 < 2 && is_rwlock(word - 2))
		*found = (struct found_lock){ wait->address - 8, 0, LOCK_IS_FUTEX, word[4], 1 };
	else if (wait->value == 3 && is_rwlock(word - 3))
		*found = (struct found_lock){ wait->address - 12, 0, LOCK_IS_FUTEX, word[3], 1 };
	else if (wait->operation != (WAITS_WITH_BITSET | FUTEX_IS_PRIVATE) ||
		 wait->value == PARKED_THREAD)
		return 0;
	else if (is_rust_rwlock(wait->value, TOP_BIT / 2))
		*found = (struct found_lock){ wait->address, 0, LOCK_IS_FUTEX };
	else if (is_rust_rwlock(word[-1], TOP_BIT))
		*found = (struct found_lock){ wait->address - 4, 0, LOCK_IS_FUTEX };
	return found->kind != LOCK_IS_NONE;
}

/*
 * 2 is "locked, with waiters" for glibc, Rust and Go. musl's condition variables wait for that too,
 * in a word on the waiter's own stack. Its mutexes, and robust ones, have the top bit set.
 */
static inline void find_mutex(const struct futex_wait *wait, struct found_lock *found)
{
	__u32 owner = owner_of_mutex(wait->words + WORDS_BEFORE), rest = wait->value - TOP_BIT;
	int is_plain = FUTEX_COMMAND(wait->operation) == WAITS_PLAINLY;

	if (wait->value == 2 ? owner || !is_plain || wait->address - wait->sp >= 4096
			     : rest - 1 < TID_LIMIT && (is_plain || owner == rest))
		*found = (struct found_lock){ wait->address, 0, LOCK_IS_FUTEX, owner, owner != 0 };
}

/* `found` must be zeroed, and stays so for what is no lock. */
static inline void futex_find_lock(const struct futex_wait *wait, struct found_lock *found)
{
	__u32 command = FUTEX_COMMAND(wait->operation);

	if (!wait->has_words || !may_be_lock(wait->operation))
		return;
	if (command == LOCKS_PI || command == LOCKS_PI_TOO)
		*found = (struct found_lock){ wait->address, 0, LOCK_IS_FUTEX,
					      wait->words[WORDS_BEFORE] % TID_LIMIT, 1 };
	else if (command == WAITS_PLAINLY ||
		 !(find_rwlock(wait, found) || (wait->is_timed && find_gil(wait, found))))
		find_mutex(wait, found);
}

/*
 * Of a futex that is not certain to be a lock, by its word as a waiter is woken. A condition
 * variable or a barrier that stood at 2 has counted on. The others are an rwlock of Rust's and a
 * mutex of musl's that have been taken again.
 */
static inline int futex_is_released(__u32 word)
{
	return word <= 2 || (word >= TOP_BIT / 4 && word < TOP_BIT) || word == 16;
}

/* PyThreadState has its pthread_t at one of so many words, by its version. */
#define PYTHON_ID_FIRST 136
#define PYTHON_ID_PLACES 6
