#include "collect/lines/dwarf_lines.h"

#include <dwarf.h>
#include <elfutils/libdwelf.h>
#include <unistd.h>

#define NESTING_MAX 256
#define RANGES_MAX (8 << 20)
#define SEARCHED_ENTRIES_MAX (4 << 20) /* about a second's worth */

/* Code that belongs to a unit, or to a function of one. */
struct owned_range {
	uint64_t low, high;
	Dwarf_Die die;
	size_t unit; /* a place among the units */
};

typedef LIST(struct owned_range) owned_list;

/* Functions are mostly at a unit's top, so its types, which are most of it, are searched last. */
enum { UNIT_UNREAD, UNIT_SKIMMED, UNIT_READ };

struct dwarf_unit {
	Dwarf_CU *unit;
	owned_list functions;
	int progress;
};

struct dwarf_lines {
	Dwarf *dwarf, *shared; /* the second is what dwz has moved out of several files */
	struct elf_file shared_file;
	owned_list ranges;
	LIST(struct dwarf_unit) units;
};

static const char *const needed_sections[] = { "debug_info",	 "debug_abbrev",
					       "debug_addr",	 "debug_line",
					       "debug_str",	 "debug_ranges",
					       "debug_rnglists", NULL };

/* A linker gives code that it has left out the address 0, or nearly. */
static void add_ranges(owned_list *list, Dwarf_Die *die, size_t unit)
{
	Dwarf_Addr base, low, high;

	for (ptrdiff_t at = 0;
	     list->n < RANGES_MAX && (at = dwarf_ranges(die, at, &base, &low, &high)) > 0;)
		if (low > 1 && low < high)
			*list_add(NULL, list) = (struct owned_range){ low, high, *die, unit };
}

/* Of those that a linker has merged, it has kept the code of the first. */
static int lowest_first(const void *left, const void *right)
{
	const struct owned_range *a = left, *b = right;

	return a->low != b->low ? COMPARE(a->low, b->low) : COMPARE(b->die.addr, a->die.addr);
}

static struct owned_range *owner_of(const owned_list *list, uint64_t address)
{
	size_t low = 0, high = list->n;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (list->v[middle].low <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low && address < list->v[low - 1].high ? &list->v[low - 1] : NULL;
}

static bool has_build_id(Elf *elf, const void *id, ssize_t length)
{
	const void *own;

	return dwelf_elf_gnu_build_id(elf, &own) == length && !memcmp(own, id, (size_t)length);
}

static void open_shared(struct dwarf_lines *lines, file_borrower *borrow)
{
	const char *path;
	const void *id;
	ssize_t length = dwelf_dwarf_gnu_debugaltlink(lines->dwarf, &path, &id);
	int fd = length > 0 ? borrow(path) : -1;

	if (fd < 0)
		return;
	if (elf_file_open(&lines->shared_file, fd)) {
		if (has_build_id(lines->shared_file.elf, id, length))
			lines->shared = elf_file_dwarf(&lines->shared_file, needed_sections);
		if (!lines->shared)
			elf_file_close(&lines->shared_file);
	}
	if (lines->shared)
		dwarf_setalt(lines->dwarf, lines->shared);
	else
		close(fd);
}

/* The units are indexed by their own ranges, as clang writes no .debug_aranges. */
struct dwarf_lines *dwarf_lines_open(const struct elf_file *file, file_borrower *borrow)
{
	Dwarf *dwarf = elf_file_dwarf(file, needed_sections);
	Dwarf_Die die;
	uint8_t type;

	if (!dwarf)
		return NULL;

	struct dwarf_lines *lines = xcalloc(1, sizeof(*lines));

	lines->dwarf = dwarf;
	open_shared(lines, borrow);
	for (Dwarf_CU *unit = NULL;
	     !dwarf_get_units(dwarf, unit, &unit, NULL, &type, &die, NULL);) {
		if (type != DW_UT_compile && type != DW_UT_skeleton)
			continue;
		add_ranges(&lines->ranges, &die, lines->units.n);
		list_add(NULL, &lines->units)->unit = unit;
	}
	list_sort(&lines->ranges, lowest_first);
	return lines;
}

void dwarf_lines_close(struct dwarf_lines *lines)
{
	if (!lines)
		return;
	dwarf_end(lines->dwarf);
	if (lines->shared) {
		dwarf_end(lines->shared);
		elf_file_close(&lines->shared_file);
		close(lines->shared_file.fd);
	}
	list_each(unit, &lines->units)
		free(unit->functions.v);
	free(lines->units.v);
	free(lines->ranges.v);
	free(lines);
}

static void find_functions(owned_list *list, Dwarf_Die *parent, bool skims, int depth)
{
	Dwarf_Die die;

	for (int end = depth < NESTING_MAX ? dwarf_child(parent, &die) : 1; !end;
	     end = dwarf_siblingof(&die, &die)) {
		int tag = dwarf_tag(&die);

		if (tag == DW_TAG_subprogram)
			add_ranges(list, &die, 0);
		if (tag == DW_TAG_namespace || tag == DW_TAG_module ||
		    (!skims && tag != DW_TAG_inlined_subroutine))
			find_functions(list, &die, skims, depth + 1);
	}
}

/* A skeleton's functions are in a file of their own, which libdw opens. */
static Dwarf_Die *function_at(struct dwarf_unit *unit, uint64_t address)
{
	struct owned_range *owner;
	Dwarf_Die top, split;

	while (!(owner = owner_of(&unit->functions, address)) && unit->progress != UNIT_READ &&
	       !dwarf_cu_info(unit->unit, NULL, NULL, &top, &split, NULL, NULL, NULL)) {
		unit->functions.n = 0;
		find_functions(&unit->functions, split.addr ? &split : &top,
			       ++unit->progress == UNIT_SKIMMED, 0);
		list_sort(&unit->functions, lowest_first);
	}
	return owner ? &owner->die : NULL;
}

/* Makes `scope` the block or the inlined call within it that has the address, if there is one. */
static bool descend(Dwarf_Die *scope, uint64_t address)
{
	Dwarf_Die die;

	for (int end = dwarf_child(scope, &die); !end; end = dwarf_siblingof(&die, &die)) {
		int tag = dwarf_tag(&die);

		if ((tag == DW_TAG_inlined_subroutine || tag == DW_TAG_lexical_block ||
		     tag == DW_TAG_try_block || tag == DW_TAG_catch_block) &&
		    dwarf_haspc(&die, address) > 0) {
			*scope = die;
			return true;
		}
	}
	return false;
}

static const char *text_of(Dwarf_Die *die, unsigned name)
{
	return dwarf_formstring(dwarf_attr_integrate(die, name, &(Dwarf_Attribute){ 0 }));
}

static const char *name_of(Dwarf_Die *die)
{
	const char *name = text_of(die, DW_AT_linkage_name);

	name = name ? name : text_of(die, DW_AT_MIPS_linkage_name);
	return name ? name : text_of(die, DW_AT_name);
}

/* An inlined call has the line of its caller. */
static void note_call(struct source_frame *caller, Dwarf_Die *call)
{
	Dwarf_Word file = 0, line = 0;
	Dwarf_Attribute attribute;
	Dwarf_Files *files;
	Dwarf_Die unit;

	if (dwarf_formudata(dwarf_attr(call, DW_AT_call_file, &attribute), &file) ||
	    dwarf_formudata(dwarf_attr(call, DW_AT_call_line, &attribute), &line) ||
	    !dwarf_diecu(call, &unit, NULL, NULL) || dwarf_getsrcfiles(&unit, &files, NULL))
		return;
	caller->source = dwarf_filesrc(files, file, NULL, NULL);
	caller->line = (int)MIN(line, INT_MAX);
}

int dwarf_lines_locate(struct dwarf_lines *lines, uint64_t address,
		       struct source_frame frames[SOURCE_FRAMES_MAX])
{
	struct owned_range *range = owner_of(&lines->ranges, address);
	struct source_frame outermost_first[SOURCE_FRAMES_MAX] = { 0 }, *frame = outermost_first;

	if (!range)
		return 0;

	const Dwarf_Die *function = function_at(&lines->units.v[range->unit], address);
	Dwarf_Die scope = function ? *function : (Dwarf_Die){ 0 };
	bool is_innermost = true;

	frame->name = function ? name_of(&scope) : NULL;
	for (int depth = 0;
	     function && is_innermost && depth < NESTING_MAX && descend(&scope, address); depth++) {
		if (dwarf_tag(&scope) != DW_TAG_inlined_subroutine)
			continue;
		note_call(frame, &scope);
		is_innermost = frame + 1 < outermost_first + SOURCE_FRAMES_MAX;
		if (is_innermost)
			(++frame)->name = name_of(&scope);
	}

	Dwarf_Line *line = is_innermost ? dwarf_getsrc_die(&range->die, address) : NULL;
	const char *folder = text_of(&range->die, DW_AT_comp_dir);
	int count = (int)(frame - outermost_first) + 1;

	if (line && !dwarf_lineno(line, &frame->line))
		frame->source = dwarf_linesrc(line, NULL, NULL);
	for (int i = 0; i < count; i++) {
		frames[i] = frame[-i];
		frames[i].folder = folder;
	}
	return count;
}

static void note_inlined(struct inlining_search *search, Dwarf_Die *call, Dwarf_Die *function)
{
	const char *name = text_of(call, DW_AT_name);

	if (name && search->is_wanted(search, name, text_of(call, DW_AT_linkage_name)) &&
	    !search->places++)
		search->first_caller = name_of(function);
}

/* `function` has code, and `parent` is that or lies in it; or it is NULL. */
static void search_within(struct inlining_search *search, Dwarf_Die *parent, Dwarf_Die *function,
			  int depth, long *budget)
{
	Dwarf_Die die;

	for (int end = depth < NESTING_MAX ? dwarf_child(parent, &die) : 1; !end && --*budget > 0;
	     end = dwarf_siblingof(&die, &die)) {
		int tag = dwarf_tag(&die);

		if (tag == DW_TAG_inlined_subroutine && function)
			note_inlined(search, &die, function);
		if (tag == DW_TAG_subprogram &&
		    (dwarf_hasattr(&die, DW_AT_low_pc) || dwarf_hasattr(&die, DW_AT_ranges)))
			search_within(search, &die, &die, depth + 1, budget);
		else if (tag != DW_TAG_subprogram)
			search_within(search, &die, function, depth + 1, budget);
	}
}

void dwarf_lines_find_inlined(struct dwarf_lines *lines, struct inlining_search *search)
{
	long budget = SEARCHED_ENTRIES_MAX;
	Dwarf_Die top, split;

	list_each(unit, &lines->units)
		if (budget > 0 &&
		    !dwarf_cu_info(unit->unit, NULL, NULL, &top, &split, NULL, NULL, NULL))
			search_within(search, split.addr ? &split : &top, NULL, 0, &budget);
	search->is_partial = budget <= 0;
}
