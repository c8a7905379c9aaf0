#include "base/memory.h"

#include <stdalign.h>
#include <stdarg.h>
#include <stdio.h>

#include "base/text.h"

#define BLOCK_SIZE 8192

struct arena_block {
	struct arena_block *next;
	size_t used, size;
	alignas(max_align_t) char data[];
};

/*
 * A monitor cannot go on without memory, and has nothing to save that it has not written already.
 */
void *xallocated(void *memory)
{
	if (!memory) {
		fputs("sampletop: out of memory\n", stderr);
		abort();
	}
	return memory;
}

void *xcalloc(size_t count, size_t size)
{
	return xallocated(calloc(MAX(count, 1), MAX(size, 1)));
}

char *xstrdup(const char *text)
{
	return text ? xallocated(strdup(text)) : NULL;
}

FILE *xmemstream(char **text, size_t *size)
{
	return xallocated(open_memstream(text, size));
}

/* Only the newest block is filled. What is left of an older one stays unused. */
void *arena_alloc(struct arena *arena, size_t size)
{
	struct arena_block *block = arena->blocks;

	size = ROUND_UP(size, alignof(max_align_t));
	if (!block || block->size - block->used < size) {
		block = xcalloc(1, sizeof(*block) + MAX(size, BLOCK_SIZE));
		block->size = MAX(size, BLOCK_SIZE);
		block->next = arena->blocks;
		arena->blocks = block;
		arena->size += block->size;
	}
	block->used += size;
	return block->data + block->used - size;
}

void *arena_copy(struct arena *arena, const void *data, size_t size)
{
	return size ? memcpy(arena_alloc(arena, size), data, size) : NULL;
}

char *arena_strdup(struct arena *arena, const char *text)
{
	return text ? arena_copy(arena, text, strlen(text) + 1) : NULL;
}

char *arena_printf(struct arena *arena, const char *format, ...)
{
	char text[1024];
	va_list args;

	va_start(args, format);
	text_format(text, sizeof(text), format, args);
	va_end(args);
	return arena_strdup(arena, text);
}

void arena_free(struct arena *arena)
{
	while (arena->blocks) {
		struct arena_block *block = arena->blocks;

		arena->blocks = block->next;
		free(block);
	}
	arena->size = 0;
}

/*
 * In an arena the old elements stay where they are, so a copy of the list from before is still
 * good.
 */
void *list_grow(struct arena *arena, void *items, size_t count, size_t *room, size_t size)
{
	if (count >= *room) {
		*room = MAX(count * 2, 4);
		if (!arena)
			items = xallocated(reallocarray(items, *room, size));
		else if (count)
			items = memcpy(arena_alloc(arena, *room * size), items, count * size);
		else
			items = arena_alloc(arena, *room * size);
	}
	memset((char *)items + count * size, 0, size);
	return items;
}
