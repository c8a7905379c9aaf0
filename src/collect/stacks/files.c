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
#define UNUSED_SECONDS_IF_LISTED 10
#define SYMBOL_TABLES_BYTES_MAX (384 << 20) /* from a quarter of it on, unused files go sooner */
#define MAP_PAUSE_NS (200 * NS_PER_MS)
#define PAUSE_FACTOR 20	  /* a file is not read again for so many times the CPU that it took */
#define TRIMMED_PAGES 256 /* the memory that a larger table came in is worth giving back */
#define RETIRED_TAG 2	  /* a file's own is odd */

void files_open(struct code_files *files, struct unwinder *unwinder)
{
	*files = (struct code_files){
		.unwinder = unwinder,
		.symbol_loader = symbol_loader_new(unwinder_identifier(unwinder), false),
		.lines.loader = symbol_loader_new(unwinder_identifier(unwinder), true),
		.page_taken = xcalloc(unwinder->pages, sizeof(bool))
	};
	unwinder->control->clock = (uint32_t)(clock_now() / NS_PER_SEC);
}

static void free_file(struct code_file *file)
{
	if (!file)
		return;
	symbol_table_free(&file->symbol_table);
	file_lines_free(&file->lines);
	free(file);
}

void files_close(struct code_files *files)
{
	symbol_loader_free(files->symbol_loader);
	for (size_t slot = 0; slot < FILE_SLOTS; slot++)
		free_file(files->slots[slot]);
	line_service_close(&files->lines);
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

static void adopt(struct code_files *files, uint32_t slot, bool is_listed)
{
	const struct file_event *file_event = &files->unwinder->files[slot].file_event;
	struct code_file *file = files->slots[slot];

	if (!file) {
		file = files->slots[slot] = xcalloc(1, sizeof(*file));
		file->kind = file_event->kind;
		file->expires = NEVER;
		snprintf(file->name, sizeof(file->name), "%.*s", PATH_NAME_MAX - 1,
			 file->kind == CODE_JIT	   ? "[jit]"
			 : file->kind == CODE_VDSO ? "[vdso]"
						   : file_event->path.names);
		file->is_listed = true;
	}
	if (is_listed)
		return;
	files->count += file->is_listed;
	file->is_listed = false;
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
	placed = placed && unwinder_write_table(files->unwinder, file->first_page, symbol_table);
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

/* Its own lines are not read, as its functions are mostly hidden. */
static void take_python(struct code_files *files, const struct errand *errand)
{
	struct interpreter_file *told = &files->unwinder->files[errand->slot].interpreter;
	struct interpreter_file found = errand->python.file;
	struct code_file *file = files->slots[errand->slot];
	int code = found.stage ? unwinder_add_python(files->unwinder) : 0;

	if (!found.stage)
		files->note = text_sentence("%.100s is Python %s, which sampletop cannot read, so "
					    "its stacks have only C "
					    "functions; it knows the releases from 3.9 to 3.15",
					    file->name, errand->python.version);
	if (code)
		files->note = text_sentence(
			"Python's stacks have only C functions, as the kernel has "
			"refused the program that reads them (%s); --verbose says why",
			strerror(code));
	if (!found.stage || code)
		return;
	found.stage = 0;
	*told = found;
	__atomic_store_n(&told->stage, STAGE_PYTHON, __ATOMIC_SEQ_CST);
	file->is_interpreter = true;
}

static void take_lines(struct code_files *files, const struct errand *errand)
{
	struct code_file *file = files->slots[errand->slot];

	if (file->symbol_table.lacks_decoder)
		files->note = text_sentence("code that has no unwind table is followed by frame "
					    "pointers alone; install the package libcapstone4");
	if (!file->symbol_table.has_lines || file->is_interpreter)
		return;
	file->lines = (struct file_lines){ true, errand->identity };
	line_service_add(&files->lines,
			 (struct lined_file){ errand->slot, &file->lines,
					      &files->unwinder->files[errand->slot].file_event });
}

static void take_errand(struct code_files *files, struct errand *errand)
{
	struct code_file *file = files->slots[errand->slot];
	bool read = errand->result == ERRAND_READ,
	     kept = read && keep_symbol_table(files, file, &errand->symbol_table);

	file->reading = false;
	files->reading--;
	if (file->kind == CODE_JIT) {
		file->version = errand->version;
		file->read_at = errand->began_ns;
		file->next_read = clock_now() + MAX(MAP_PAUSE_NS, PAUSE_FACTOR * errand->spent_ns);
	} else if (kept) {
		take_lines(files, errand);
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

/* Its state, if it is the collector's turn; else FILE_UNSEEN. */
static uint64_t new_state_of(const struct code_files *files, uint32_t slot)
{
	const struct code_file *file = files->slots[slot];

	if (!files->unwinder->file_tags[slot / SLOT_WAYS].tag[slot % SLOT_WAYS] ||
	    (file && (file->reading || file->wants_room || file->retired)))
		return FILE_UNSEEN;
	return __atomic_load_n(&files->unwinder->files[slot].table.word, __ATOMIC_SEQ_CST);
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
		uint64_t state = new_state_of(files, slot);

		if (state == FILE_SEEN || state == FILE_LISTED)
			adopt(files, slot, state == FILE_LISTED);
		if (state == FILE_SEEN)
			files->last_file_event = clock_now();
	}
	files->file_events = file_events;
	while (files->reading && symbol_loader_take(files->symbol_loader, &errand))
		if (errand.result == ERRAND_IS_PYTHON)
			take_python(files, &errand);
		else
			take_errand(files, &errand);
	line_service_step(&files->lines, files->is_urgent);
	if (files->lines.note.text[0])
		files->note = files->lines.note;
	files->lines.note.text[0] = 0;
}

bool files_are_reading(struct code_files *files, uint32_t slot)
{
	const struct code_file *file = files->slots[slot];
	__u64 *word = &files->unwinder->files[slot].table.word, state = FILE_LISTED;

	/* Room is made between two drains, and at the end there are no more. */
	if (file && (file->retired || (file->wants_room && files->is_urgent)))
		return false;
	if (file && !file->reading &&
	    __atomic_compare_exchange_n(word, &state, FILE_SEEN, false, __ATOMIC_SEQ_CST,
					__ATOMIC_SEQ_CST))
		adopt(files, slot, false);
	state = __atomic_load_n(word, __ATOMIC_SEQ_CST);
	return state != FILE_UNSEEN && state < FILE_READ;
}

enum naming files_naming(struct code_files *files, uint64_t frame, uint64_t when)
{
	uint32_t slot = frame_slot(frame);
	struct code_file *file = files->slots[slot];
	const struct source_frame *frames;
	int count;

	if (files_are_reading(files, slot))
		return NAMING_SOON;
	if (!file || file->retired)
		return NAMING_FINAL;
	if (file->kind != CODE_JIT)
		return file_lines_find(&file->lines, frame_offset(frame), &frames, &count)
			       ? NAMING_FINAL
			       : NAMING_SOON;
	if (file->read_at < when && !file->reading &&
	    (files->is_urgent || clock_now() >= file->next_read))
		ask_for(files, slot);
	if (file->read_at < when)
		return NAMING_SOON;
	return symbol_table_find(&file->symbol_table, frame_offset(frame)) ? NAMING_FINAL
									   : NAMING_MAYBE;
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

		if (!file || file->reading || file->lines.is_asking ||
		    (now < file->expires &&
		     unwinder->files[slot].used +
				     (file->is_listed ? UNUSED_SECONDS_IF_LISTED : patience) >
			     unwinder->control->clock))
			continue;
		file->retired = files->retiring = true;
		line_service_remove(&files->lines, slot);
		__atomic_store_n(&unwinder->file_tags[slot / SLOT_WAYS].tag[slot % SLOT_WAYS],
				 RETIRED_TAG, __ATOMIC_SEQ_CST);
	}
}

static void release(struct code_files *files, uint32_t slot)
{
	struct code_file *file = files->slots[slot];

	memset(files->page_taken + file->first_page, false, file->pages);
	files->symbol_table_bytes -= symbol_table_bytes(&file->symbol_table);
	files->count -= !file->is_listed;
	free_file(file);
	files->unwinder->files[slot].interpreter.stage = 0;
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
	files->crowded = files->retiring = false;
}
