#include "collect/stacks/files.h"

#include <malloc.h>

#include "base/clock.h"
#include "collect/bpf/banks.h"

#define MISSES_MAX 4   /* each new-file event may be in another process, with another way to it */
#define FAILURES_MAX 2 /* the first may be no fault of the file's */
#define RETRY_NS (60 * NS_PER_SEC) /* for a file that could not be read, or that found no room */
#define SWEEP_NS (2 * NS_PER_SEC)
#define UNUSED_SECONDS 120
#define UNUSED_SECONDS_IF_CROWDED 3
#define SYMBOL_TABLES_BYTES_MAX (384 << 20) /* from a quarter of it on, unused files go sooner */
#define MAP_PAUSE_NS (200 * NS_PER_MS)
#define PAUSE_FACTOR 20	  /* a file is not read again for so many times the CPU that it took */
#define TRIMMED_PAGES 256 /* the memory that a larger table came in is worth giving back */
#define RETIRED_TAG 2	  /* a file's own is odd */

void files_open(struct code_files *files, struct unwinder *unwinder)
{
	*files = (struct code_files){ .unwinder = unwinder,
				      .symbol_loader =
					      symbol_loader_new(unwinder_identifier(unwinder)),
				      .page_taken = xcalloc(unwinder->pages, sizeof(bool)) };
	unwinder->control->clock = (uint32_t)(clock_now() / NS_PER_SEC);
}

void files_close(struct code_files *files)
{
	symbol_loader_free(files->symbol_loader);
	for (size_t slot = 0; slot < FILE_SLOTS; slot++) {
		if (files->slots[slot])
			symbol_table_free(&files->slots[slot]->symbol_table);
		free(files->slots[slot]);
	}
	free(files->page_taken);
	memset(files, 0, sizeof(*files));
}

static void tell_kernel(struct code_files *files, uint32_t slot, union file_table table)
{
	__atomic_store_n(&files->unwinder->files[slot].table.word, table.word, __ATOMIC_SEQ_CST);
}

static void ask_for(struct code_files *files, uint32_t slot)
{
	const struct file_event *file_event = &files->unwinder->files[slot].file_event;

	symbol_loader_ask(
		files->symbol_loader,
		&(struct errand){ .slot = slot,
				  .file_event = *file_event,
				  .table = files->unwinder->reach > REACH_FUNCTIONS,
				  .our_root = file_event->root == files->unwinder->our_root,
				  .asked_ns = clock_now(),
				  .version = files->slots[slot]->version });
	files->slots[slot]->reading = true;
	files->reading++;
}

static void adopt(struct code_files *files, uint32_t slot)
{
	const struct file_event *file_event = &files->unwinder->files[slot].file_event;
	struct code_file *file = files->slots[slot];

	if (!file) {
		file = files->slots[slot] = xcalloc(1, sizeof(*file));
		file->kind = file_event->kind;
		file->expires = NEVER;
		snprintf(file->name, sizeof(file->name), "%.*s", EVENT_NAME_MAX - 1,
			 file->kind == CODE_JIT	   ? "[jit]"
			 : file->kind == CODE_VDSO ? "[vdso]"
						   : file_event->names);
		files->count++;
	}
	if (file->kind == CODE_JIT)
		tell_kernel(files, slot, (union file_table){ .state = FILE_READ });
	ask_for(files, slot);
}

static size_t pages_of(const struct code_file *file)
{
	return file->pages;
}

static size_t bytes_of(const struct code_file *file)
{
	return file->wants_room ? 0 : symbol_table_bytes(&file->symbol_table);
}

/*
 * So that no one file can keep the others out, the largest gives up its table and its names for one
 * of less than half its size. Returns whether there was such a one.
 */
static bool displace_larger(struct code_files *files, size_t (*size_of)(const struct code_file *),
			    size_t wanted)
{
	struct kernel *kernel = files->unwinder->kernel;
	struct code_file *largest = NULL;
	uint32_t its_slot = 0;

	for (uint32_t slot = 0; slot < FILE_SLOTS; slot++) {
		if (files->slots[slot] &&
		    size_of(files->slots[slot]) > (largest ? size_of(largest) : 2 * wanted)) {
			largest = files->slots[slot];
			its_slot = slot;
		}
	}
	if (!largest)
		return false;
	tell_kernel(files, its_slot, (union file_table){ .state = FILE_NO_ROOM });
	banks_await(kernel, kernel_bank(kernel)); /* an unwind may still be in its table */
	memset(files->page_taken + largest->first_page, false, largest->pages);
	largest->pages = 0;
	largest->expires = clock_now() + RETRY_NS;
	files->symbol_table_bytes -= symbol_table_bytes(&largest->symbol_table);
	symbol_table_free(&largest->symbol_table);
	return true;
}

/* The first run of free pages that is long enough. */
static bool take_pages(struct code_files *files, struct code_file *file, uint32_t pages)
{
	uint32_t run = 0, end = 0;

	while (run < pages && end < files->unwinder->pages)
		run = files->page_taken[end++] ? 0 : run + 1;
	if (run < pages)
		return false;
	file->first_page = end - pages;
	file->pages = pages;
	memset(files->page_taken + file->first_page, true, pages);
	return true;
}

static bool write_pages(struct unwinder *unwinder, uint32_t first, const void *data, size_t size)
{
	bool ok = true;

	for (size_t at = 0; at < size && ok; at += sizeof(union unwind_page)) {
		union unwind_page page = { 0 };

		memcpy(&page, (const char *)data + at, MIN(sizeof(page), size - at));
		ok = unwinder_write_page(unwinder, first++, &page);
	}
	return ok;
}

/* If there is no room, it waits once for unused files to go. */
static void place_table(struct code_files *files, uint32_t slot)
{
	struct code_file *file = files->slots[slot];
	struct symbol_table *symbol_table = &file->symbol_table;
	uint32_t row_pages = (uint32_t)howmany(symbol_table->rows.n, ROWS_PER_PAGE);
	uint32_t pages = row_pages + (uint32_t)howmany(symbol_table->rules.n, RULES_PER_PAGE);
	bool placed = take_pages(files, file, pages);

	if (!placed && file->wants_room && displace_larger(files, pages_of, pages))
		placed = take_pages(files, file, pages);
	file->wants_room = !placed && !file->wants_room;
	files->crowded |= file->wants_room;
	if (file->wants_room)
		return;
	placed = placed &&
		 write_pages(files->unwinder, file->first_page, symbol_table->rows.v,
			     symbol_table->rows.n * sizeof(*symbol_table->rows.v)) &&
		 write_pages(files->unwinder, file->first_page + row_pages, symbol_table->rules.v,
			     symbol_table->rules.n * sizeof(*symbol_table->rules.v));
	tell_kernel(files, slot,
		    placed ? (union file_table){ .state = FILE_READ,
						 .ends_at_zero = symbol_table->ends_at_zero,
						 .first_page = (uint16_t)file->first_page,
						 .rows = (uint32_t)symbol_table->rows.n }
			   : (union file_table){ .state = FILE_NO_ROOM });
	file->expires = placed ? NEVER : clock_now() + RETRY_NS;
	files->symbol_table_bytes -= symbol_table_bytes(symbol_table);
	symbol_table_drop_table(symbol_table);
	if (row_pages > TRIMMED_PAGES)
		malloc_trim(0);
	files->symbol_table_bytes += symbol_table_bytes(symbol_table);
}

/* Returns false, and frees it, if there is no room for it. */
static bool keep_symbol_table(struct code_files *files, struct code_file *file,
			      struct symbol_table *symbol_table)
{
	if (files->symbol_table_bytes + symbol_table_bytes(symbol_table) > SYMBOL_TABLES_BYTES_MAX)
		displace_larger(files, bytes_of, symbol_table_bytes(symbol_table));

	size_t bytes = files->symbol_table_bytes - symbol_table_bytes(&file->symbol_table) +
		       symbol_table_bytes(symbol_table);

	if (bytes > SYMBOL_TABLES_BYTES_MAX) {
		symbol_table_free(symbol_table);
		return false;
	}
	symbol_table_free(&file->symbol_table);
	file->symbol_table = *symbol_table;
	files->symbol_table_bytes = bytes;
	return true;
}

static void take_errand(struct code_files *files, struct errand *errand)
{
	struct code_file *file = files->slots[errand->slot];
	bool read = errand->result == ERRAND_READ,
	     kept = read && keep_symbol_table(files, file, &errand->symbol_table);

	file->reading = false;
	files->reading--;
	files->spent_ns += errand->spent_ns;
	if (file->kind == CODE_JIT) {
		file->version = errand->version;
		file->read_at = errand->began_ns;
		file->next_read = clock_now() + MAX(MAP_PAUSE_NS, PAUSE_FACTOR * errand->spent_ns);
	} else if (kept) {
		place_table(files, errand->slot);
	} else if (!read &&
		   ++file->misses < (errand->result == ERRAND_FAILED ? FAILURES_MAX : MISSES_MAX)) {
		tell_kernel(files, errand->slot, (union file_table){ .state = FILE_UNSEEN });
	} else {
		tell_kernel(files, errand->slot,
			    (union file_table){ .state = read ? FILE_NO_ROOM : FILE_UNREADABLE });
		file->expires = clock_now() + MAX(RETRY_NS, PAUSE_FACTOR * errand->spent_ns);
	}
}

static bool is_newly_event(const struct code_files *files, uint32_t slot)
{
	const struct code_file *file = files->slots[slot];

	return files->unwinder->file_tags[slot / SLOT_WAYS].tag[slot % SLOT_WAYS] &&
	       !(file && (file->reading || file->wants_room || file->retired)) &&
	       __atomic_load_n(&files->unwinder->files[slot].table.word, __ATOMIC_SEQ_CST) ==
		       FILE_SEEN;
}

void files_step(struct code_files *files)
{
	struct stack_control *control = files->unwinder->control;
	uint64_t file_events = __atomic_load_n(&control->file_events, __ATOMIC_SEQ_CST);
	uint32_t second = (uint32_t)(clock_now() / NS_PER_SEC);
	struct errand errand;

	if (control->clock != second) /* every CPU reads it at each sample */
		control->clock = second;
	for (uint32_t slot = 0; file_events != files->file_events && slot < FILE_SLOTS; slot++) {
		if (is_newly_event(files, slot)) {
			adopt(files, slot);
			files->last_file_event = clock_now();
		}
	}
	files->file_events = file_events;
	while (files->reading && symbol_loader_take(files->symbol_loader, &errand))
		take_errand(files, &errand);
}

bool files_are_named(struct code_files *files, uint32_t slot, uint64_t when, bool urgent)
{
	const struct code_file *file = files->slots[slot];

	if (!file || file->retired)
		return true;
	if (file->kind != CODE_JIT)
		return !file->reading;
	if (file->read_at < when && !file->reading && (urgent || clock_now() >= file->next_read))
		ask_for(files, slot);
	return file->read_at >= when;
}

void files_retire_unused(struct code_files *files)
{
	struct unwinder *unwinder = files->unwinder;
	uint64_t now = clock_now();

	if (now < files->next_sweep && !files->crowded)
		return;

	/* A set of slots can be full long before the table is. */
	bool crowded = files->crowded || files->count > FILE_SLOTS / 3 ||
		       files->symbol_table_bytes > SYMBOL_TABLES_BYTES_MAX / 4;
	uint64_t patience = crowded ? UNUSED_SECONDS_IF_CROWDED : UNUSED_SECONDS;

	files->next_sweep = now + SWEEP_NS;
	for (uint32_t slot = 0; slot < FILE_SLOTS; slot++) {
		struct code_file *file = files->slots[slot];

		if (!file || file->reading ||
		    (now < file->expires &&
		     unwinder->files[slot].used + patience > unwinder->control->clock))
			continue;
		file->retired = true;
		__atomic_store_n(&unwinder->file_tags[slot / SLOT_WAYS].tag[slot % SLOT_WAYS],
				 RETIRED_TAG, __ATOMIC_SEQ_CST);
	}
}

static void release(struct code_files *files, uint32_t slot)
{
	struct code_file *file = files->slots[slot];

	memset(files->page_taken + file->first_page, false, file->pages);
	files->symbol_table_bytes -= symbol_table_bytes(&file->symbol_table);
	files->count--;
	symbol_table_free(&file->symbol_table);
	free(file);
	files->slots[slot] = NULL;
	tell_kernel(files, slot, (union file_table){ .state = FILE_UNSEEN });
	__atomic_store_n(&files->unwinder->file_tags[slot / SLOT_WAYS].tag[slot % SLOT_WAYS], 0,
			 __ATOMIC_SEQ_CST);
}

void files_release_retired(struct code_files *files)
{
	for (uint32_t slot = 0; slot < FILE_SLOTS; slot++)
		if (files->slots[slot] && files->slots[slot]->retired)
			release(files, slot);
	for (uint32_t slot = 0; files->crowded && slot < FILE_SLOTS; slot++)
		if (files->slots[slot] && files->slots[slot]->wants_room)
			place_table(files, slot);
	files->crowded = false;
}
