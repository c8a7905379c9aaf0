#include "collect/symbols/digest.h"

#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "collect/symbols/demangle.h"
#include "model/stacks/functions.h"

/* In a file, the four lists follow this. */
struct digest_head {
	uint32_t rows, rules, functions, names;
	uint32_t ends_at_zero;
};

static uint32_t keep_name(struct digest *digest, const char *name)
{
	size_t place = MAX(digest->names.n, 1), size = strlen(name) + 1;

	if (place + size > DIGEST_NAMES_MAX)
		return 0;
	while (digest->names.room < place + size)
		digest->names.v = list_grow(NULL, digest->names.v, digest->names.room,
					    &digest->names.room, 1);
	digest->names.v[0] = 0;
	memcpy(digest->names.v + place, name, size);
	digest->names.n = place + size;
	return (uint32_t)place;
}

uint32_t digest_add_name(struct digest *digest, const char *name, size_t length)
{
	if (!length || length > FUNCTION_NAME_MAX)
		return 0;

	char *raw = memcpy(xcalloc(length + 1, 1), name, length), *plain = demangle_name(raw);
	uint32_t place =
		keep_name(digest, plain && strlen(plain) <= FUNCTION_NAME_MAX ? plain : raw);

	free(plain);
	free(raw);
	return place;
}

/* The last that starts at or before it, if it reaches that far. */
const struct function_extent *digest_find(const struct digest *digest, uint64_t offset)
{
	size_t low = 0, high = digest->functions.n;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (digest->functions.v[middle].start <= offset)
			low = middle + 1;
		else
			high = middle;
	}
	if (!low)
		return NULL;

	const struct function_extent *function = &digest->functions.v[low - 1];

	return offset - function->start < function->size ? function : NULL;
}

#define BYTES_OF(list) ((list).n * sizeof(*(list).v))

size_t digest_bytes(const struct digest *digest)
{
	return BYTES_OF(digest->rows) + BYTES_OF(digest->rules) + BYTES_OF(digest->functions) +
	       BYTES_OF(digest->names);
}

void digest_drop_table(struct digest *digest)
{
	free(digest->rows.v);
	free(digest->rules.v);
	memset(&digest->rows, 0, sizeof(digest->rows));
	memset(&digest->rules, 0, sizeof(digest->rules));
}

void digest_free(struct digest *digest)
{
	digest_drop_table(digest);
	free(digest->functions.v);
	free(digest->names.v);
	*digest = (struct digest){ 0 };
}

#define WRITE_LIST(fd, list) file_write_all(fd, (const char *)(list).v, BYTES_OF(list))

bool digest_write(const struct digest *digest, int fd)
{
	struct digest_head head = { (uint32_t)digest->rows.n, (uint32_t)digest->rules.n,
				    (uint32_t)digest->functions.n, (uint32_t)digest->names.n,
				    digest->ends_at_zero };

	return file_write_all(fd, (const char *)&head, sizeof(head)) &&
	       WRITE_LIST(fd, digest->rows) && WRITE_LIST(fd, digest->rules) &&
	       WRITE_LIST(fd, digest->functions) && WRITE_LIST(fd, digest->names);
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
static bool is_in_bounds(const struct digest *digest)
{
	size_t since_end = 0;

	list_each(row, &digest->rows)
		if (row->rule >= digest->rules.n)
			return false;
	list_each(function, &digest->functions)
		if (function->name && function->name >= digest->names.n)
			return false;
	list_each(byte, &digest->names)
		if ((since_end = *byte ? since_end + 1 : 0) > FUNCTION_NAME_MAX)
			return false;
	return !since_end;
}

/* So that a few bytes cannot make us allocate hundreds of megabytes. */
static bool is_all_there(const struct digest_head *head, int fd)
{
	struct stat file;

	return !fstat(fd, &file) &&
	       (size_t)file.st_size == sizeof(*head) + head->rows * sizeof(struct unwind_row) +
					       head->rules * sizeof(struct unwind_rule) +
					       head->functions * sizeof(struct function_extent) +
					       head->names;
}

bool digest_read(struct digest *digest, int fd)
{
	struct digest_head head = { 0 };
	off_t at = 0;
	bool ok = read_next(fd, &at, &head, sizeof(head)) && is_all_there(&head, fd) &&
		  READ_LIST(fd, &at, digest->rows, head.rows, DIGEST_ROWS_MAX) &&
		  READ_LIST(fd, &at, digest->rules, head.rules, DIGEST_RULES_MAX) &&
		  READ_LIST(fd, &at, digest->functions, head.functions, DIGEST_FUNCTIONS_MAX) &&
		  READ_LIST(fd, &at, digest->names, head.names, DIGEST_NAMES_MAX) &&
		  is_in_bounds(digest);

	digest->ends_at_zero = head.ends_at_zero;
	if (!ok)
		digest_free(digest);
	return ok;
}
