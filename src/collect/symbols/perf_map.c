#include "collect/symbols/perf_map.h"

#include <ctype.h>
#include <sys/stat.h>
#include <unistd.h>

struct jitted {
	uint64_t start, size;
	const char *name;
	size_t order; /* of its line */
};

typedef LIST(struct jitted) jitted_list;

/* START SIZE NAME, with both numbers in hexadecimal. */
static void parse_line(jitted_list *list, char *line, char *end)
{
	struct jitted code = { .order = list->n };
	char *size, *name;

	while (end > line && isspace((unsigned char)end[-1]))
		end--;
	*end = 0;
	code.start = strtoull(line, &size, 16);
	code.size = strtoull(size, &name, 16);
	code.name = name + strspn(name, " \t");
	if (code.name > name && code.size && code.size <= UINT32_MAX &&
	    code.start + code.size > code.start)
		*list_add(NULL, list) = code;
}

static int lowest_first(const void *left, const void *right)
{
	const struct jitted *a = left, *b = right;

	return a->start != b->start ? COMPARE(a->start, b->start) : COMPARE(a->order, b->order);
}

/* Where two overlap, the later has been compiled over the earlier, which is gone. */
static void drop_overwritten(jitted_list *list)
{
	size_t kept = 0;

	list_sort(list, lowest_first);
	list_each(code, list) {
		const struct jitted *last = kept ? &list->v[kept - 1] : NULL;

		if (!last || code->start - last->start >= last->size)
			list->v[kept++] = *code;
		else if (code->order > last->order)
			list->v[kept - 1] = *code;
	}
	list->n = kept;
}

static void read_map(jitted_list *list, int fd, struct arena *texts)
{
	struct stat file;

	if (fstat(fd, &file))
		return;

	off_t size = MIN(file.st_size, PERF_MAP_BYTES_MAX);
	char *text = arena_alloc(texts, (size_t)size + 1), *line = text;
	ssize_t got = pread(fd, text, (size_t)size, file.st_size - size);

	/* A last line with no end is still being written. */
	for (char *end; got > 0 && list->n < SYMBOL_TABLE_FUNCTIONS_MAX &&
			(end = memchr(line, '\n', (size_t)(text + got - line)));
	     line = end + 1)
		if (line > text || size == file.st_size)
			parse_line(list, line, end);
}

void perf_map_read(struct symbol_table *symbol_table, int fd, const int *later_fds,
		   size_t later_count)
{
	struct arena texts = { 0 };
	jitted_list list = { 0 };

	read_map(&list, fd, &texts);
	for (size_t i = 0; i < later_count; i++)
		read_map(&list, later_fds[i], &texts);
	drop_overwritten(&list);
	list_each(code, &list) {
		uint32_t name = symbol_table_add_name(symbol_table, code->name, strlen(code->name));

		*list_add(NULL, &symbol_table->functions) =
			(struct function_extent){ code->start, code->start, (uint32_t)code->size,
						  name };
	}
	free(list.v);
	arena_free(&texts);
}
