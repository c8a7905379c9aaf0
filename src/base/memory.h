/* Allocation that cannot fail, arenas, and growing lists. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/error.h"

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define CLAMP(value, low, high) MAX(low, MIN(value, high))
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))
#define ROUND_UP(value, step) (((value) + (step)-1) / (step) * (step))

void *xallocated(void *memory) __attribute__((returns_nonnull)); /* ends us, if it is NULL */
void *xcalloc(size_t count, size_t size) __attribute__((returns_nonnull));
char *xstrdup(const char *text);	     /* NULL stays NULL */
FILE *xmemstream(char **text, size_t *size); /* open_memstream() */

/* Zeroed memory that is all freed at once. A zeroed arena is empty. */
struct arena {
	struct arena_block *blocks;
	size_t size; /* bytes in all its blocks */
};

void *arena_alloc(struct arena *arena, size_t size) __attribute__((returns_nonnull));
void *arena_copy(struct arena *arena, const void *data, size_t size);
char *arena_strdup(struct arena *arena, const char *text); /* NULL stays NULL */
char *arena_printf(struct arena *arena, const char *format, ...) PRINTF_LIKE(2);
void arena_free(struct arena *arena);

/* `unknown` is "not measured", which differs from empty. */
#define LIST(type)              \
	struct {                \
		type *v;        \
		size_t n, room; \
		bool unknown;   \
	}

/* Appends a zeroed element and gives its address. With no arena, the owner frees `v`. */
#define list_add(arena, list)                                                                   \
	((list)->v = list_grow(arena, (list)->v, (list)->n, &(list)->room, sizeof(*(list)->v)), \
	 &(list)->v[(list)->n++])
/* Gives a copied list elements of its own. */
#define list_detach(arena, list)                                                   \
	((list)->v = arena_copy(arena, (list)->v, (list)->n * sizeof(*(list)->v)), \
	 (list)->room = (list)->n)
#define list_each(item, list) \
	for (__typeof__(*(list)->v) *item = (list)->v; item && item < (list)->v + (list)->n; item++)
/* Removes the items for which the condition is false, and keeps the order of the rest. */
#define list_keep(item, list, condition)                   \
	do {                                               \
		size_t kept = 0;                           \
		list_each(item, list)                      \
			if (condition)                     \
				(list)->v[kept++] = *item; \
		(list)->n = kept;                          \
	} while (0)
#define list_sort(list, compare) \
	((list)->n ? qsort((list)->v, (list)->n, sizeof(*(list)->v), compare) : (void)0)

void *list_grow(struct arena *arena, void *items, size_t count, size_t *room, size_t size)
	__attribute__((returns_nonnull));
