/* All that we need of one file of code, as plain data: its functions and its unwind table. */
#pragma once

#include <linux/types.h>
#include <stdint.h>

#include "base/memory.h"

#include "bpf/unwind/unwind.h"

#define DIGEST_ROWS_MAX (8U << 20)
#define DIGEST_RULES_MAX 65536U
#define DIGEST_FUNCTIONS_MAX (4U << 20)
#define DIGEST_NAMES_MAX (128U << 20) /* bytes; functions beyond that go without */

struct function_extent {
	uint64_t start;	  /* an offset in the file, or a JIT's address */
	uint64_t address; /* of the start, as the file's symbols and addr2line have it */
	uint32_t size;
	uint32_t name; /* its place in `names`; 0 for none */
};

/* Zeroed, it is empty. */
struct digest {
	LIST(struct unwind_row) rows;
	LIST(struct unwind_rule) rules;
	LIST(struct function_extent) functions; /* in rising order */
	LIST(char) names;
	bool ends_at_zero; /* see union file_table */
};

/* Keeps a name, demangled, and returns its place; 0 if it is beyond the limits. */
uint32_t digest_add_name(struct digest *digest, const char *name, size_t length);
const struct function_extent *digest_find(const struct digest *digest, uint64_t offset);
size_t digest_bytes(const struct digest *digest);
void digest_drop_table(struct digest *digest);
void digest_free(struct digest *digest);

bool digest_write(const struct digest *digest, int fd);
/* The writer is not trusted. After a failure the digest is empty. */
bool digest_read(struct digest *digest, int fd);
