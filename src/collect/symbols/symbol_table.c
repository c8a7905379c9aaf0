#include "collect/symbols/symbol_table.h"

#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "collect/symbols/demangle.h"
#include "model/stacks/functions.h"

/* In a file, the four lists follow this. */
struct symbol_table_head {
	uint32_t rows, rules, functions, names;
	uint8_t ends_at_zero, has_lines, lacks_decoder, unused;
};

static uint32_t keep_name(struct symbol_table *symbol_table, const char *name)
{
	size_t place = MAX(symbol_table->names.n, 1), size = strlen(name) + 1;

	if (place + size > SYMBOL_TABLE_NAMES_MAX)
		return 0;
	while (symbol_table->names.room < place + size)
		symbol_table->names.v =
			list_grow(NULL, symbol_table->names.v, symbol_table->names.room,
				  &symbol_table->names.room, 1);
	symbol_table->names.v[0] = 0;
	memcpy(symbol_table->names.v + place, name, size);
	symbol_table->names.n = place + size;
	return (uint32_t)place;
}

uint32_t symbol_table_add_name(struct symbol_table *symbol_table, const char *name, size_t length)
{
	if (!length || length > FUNCTION_NAME_MAX)
		return 0;

	char *raw = memcpy(xcalloc(length + 1, 1), name, length), *plain = demangle_name(raw);
	uint32_t place =
		keep_name(symbol_table, plain && strlen(plain) <= FUNCTION_NAME_MAX ? plain : raw);

	free(plain);
	free(raw);
	return place;
}

/* The last that starts at or before it, if it reaches that far. */
const struct function_extent *symbol_table_find(const struct symbol_table *symbol_table,
						uint64_t offset)
{
	size_t low = 0, high = symbol_table->functions.n;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (symbol_table->functions.v[middle].start <= offset)
			low = middle + 1;
		else
			high = middle;
	}
	if (!low)
		return NULL;

	const struct function_extent *function = &symbol_table->functions.v[low - 1];

	return offset - function->start < function->size ? function : NULL;
}

#define BYTES_OF(list) ((list).n * sizeof(*(list).v))

size_t symbol_table_bytes(const struct symbol_table *symbol_table)
{
	return BYTES_OF(symbol_table->rows) + BYTES_OF(symbol_table->rules) +
	       BYTES_OF(symbol_table->functions) + BYTES_OF(symbol_table->names);
}

void symbol_table_drop_table(struct symbol_table *symbol_table)
{
	free(symbol_table->rows.v);
	free(symbol_table->rules.v);
	memset(&symbol_table->rows, 0, sizeof(symbol_table->rows));
	memset(&symbol_table->rules, 0, sizeof(symbol_table->rules));
}

void symbol_table_free(struct symbol_table *symbol_table)
{
	symbol_table_drop_table(symbol_table);
	free(symbol_table->functions.v);
	free(symbol_table->names.v);
	*symbol_table = (struct symbol_table){ 0 };
}

#define WRITE_LIST(fd, list) file_write_all(fd, (const char *)(list).v, BYTES_OF(list))

bool symbol_table_write(const struct symbol_table *symbol_table, int fd)
{
	struct symbol_table_head head = {
		(uint32_t)symbol_table->rows.n,	     (uint32_t)symbol_table->rules.n,
		(uint32_t)symbol_table->functions.n, (uint32_t)symbol_table->names.n,
		symbol_table->ends_at_zero,	     symbol_table->has_lines,
		symbol_table->lacks_decoder
	};

	return file_write_all(fd, (const char *)&head, sizeof(head)) &&
	       WRITE_LIST(fd, symbol_table->rows) && WRITE_LIST(fd, symbol_table->rules) &&
	       WRITE_LIST(fd, symbol_table->functions) && WRITE_LIST(fd, symbol_table->names);
}

static bool read_next(int fd, off_t *at, void *to, size_t size)
{
	*at += (off_t)size;
	return pread(fd, to, size, *at - (off_t)size) == (ssize_t)size;
}

#define READ_LIST(fd, at, list, count, most)                                                 \
	((count) <= (most) && ((list).v = xcalloc((list).n = (count), sizeof(*(list).v))) && \
	 read_next(fd, at, (list).v, BYTES_OF(list)))

/* A wrong order costs wrong answers for that file alone, so only the bounds are checked. */
static bool is_in_bounds(const struct symbol_table *symbol_table)
{
	size_t since_end = 0;

	list_each(row, &symbol_table->rows)
		if (row->rule >= symbol_table->rules.n)
			return false;
	list_each(function, &symbol_table->functions)
		if (function->name && function->name >= symbol_table->names.n)
			return false;
	list_each(byte, &symbol_table->names)
		if ((since_end = *byte ? since_end + 1 : 0) > FUNCTION_NAME_MAX)
			return false;
	return !since_end;
}

/* So that a few bytes cannot make us allocate hundreds of megabytes. */
static bool is_all_there(const struct symbol_table_head *head, int fd)
{
	struct stat file;

	return !fstat(fd, &file) &&
	       (size_t)file.st_size == sizeof(*head) + head->rows * sizeof(struct unwind_row) +
					       head->rules * sizeof(struct unwind_rule) +
					       head->functions * sizeof(struct function_extent) +
					       head->names;
}

bool symbol_table_read(struct symbol_table *symbol_table, int fd)
{
	struct symbol_table_head head = { 0 };
	off_t at = 0;
	bool ok = read_next(fd, &at, &head, sizeof(head)) && is_all_there(&head, fd) &&
		  READ_LIST(fd, &at, symbol_table->rows, head.rows, SYMBOL_TABLE_ROWS_MAX) &&
		  READ_LIST(fd, &at, symbol_table->rules, head.rules, SYMBOL_TABLE_RULES_MAX) &&
		  READ_LIST(fd, &at, symbol_table->functions, head.functions,
			    SYMBOL_TABLE_FUNCTIONS_MAX) &&
		  READ_LIST(fd, &at, symbol_table->names, head.names, SYMBOL_TABLE_NAMES_MAX) &&
		  is_in_bounds(symbol_table);

	symbol_table->ends_at_zero = head.ends_at_zero;
	symbol_table->has_lines = head.has_lines;
	symbol_table->lacks_decoder = head.lacks_decoder;
	if (!ok)
		symbol_table_free(symbol_table);
	return ok;
}
