#include "collect/lines/locator.h"

#include "collect/lines/locations.h"

bool locator_open(struct locator *locator, int fd, const int *debug_fds, size_t debug_count,
		  file_borrower *borrow)
{
	*locator = (struct locator){ .borrow = borrow };
	if (!elf_file_open(&locator->file, fd))
		return false;
	locator->has_debug =
		elf_file_open_debug(&locator->debug, &locator->file, debug_fds, debug_count);
	locator->has_go = go_table_open(&locator->go, &locator->file);
	return locator->is_open = true;
}

/* Go's own table is quicker, so a Go program's DWARF is opened only for its C. */
bool locator_answer(struct locator *locator, const uint64_t *offsets, size_t count, FILE *answer)
{
	const struct elf_file *described = locator->has_debug ? &locator->debug : &locator->file;
	struct source_frame frames[SOURCE_FRAMES_MAX];
	uint64_t address;

	for (size_t i = 0; i < count; i++) {
		if (!elf_file_address(&locator->file, offsets[i], &address))
			continue;

		int depth = locator->has_go ? go_table_locate(&locator->go, address, frames) : 0;

		if (!depth && !locator->has_tried_dwarf) {
			locator->dwarf = dwarf_lines_open(described, locator->borrow);
			locator->has_tried_dwarf = true;
		}
		if (!depth && locator->dwarf)
			depth = dwarf_lines_locate(locator->dwarf, address, frames);
		locations_write(answer, offsets[i], frames, depth);
	}
	return locator->dwarf || locator->has_go || !locator->has_tried_dwarf;
}

void locator_close(struct locator *locator)
{
	dwarf_lines_close(locator->dwarf);
	if (locator->has_debug)
		elf_file_close(&locator->debug);
	if (locator->is_open)
		elf_file_close(&locator->file);
	*locator = (struct locator){ 0 };
}
