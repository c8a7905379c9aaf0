#include "collect/sites/usdt_notes.h"

#include <unistd.h>

#define NOTE_OF_PROBE 3
#define MARKERS_MAX 65536

#ifdef __x86_64__
static const uint8_t nop[] = { 0x90 };
#else
static const uint8_t nop[] = { 0x1f, 0x20, 0x03, 0xd5 };
#endif

struct usdt_marker {
	uint64_t address, semaphore;
};

/* The two lists go side by side. A name is PROVIDER:NAME, and can come several times. */
struct usdt_markers {
	LIST(struct usdt_marker) places;
	name_list names;
	struct arena arena;
};

/* Three addresses come first, and then the provider, the name and the arguments. */
static void add_marker(struct usdt_markers *markers, const char *note, size_t size, uint64_t base)
{
	struct {
		uint64_t address, base, semaphore;
	} head;

	if (size <= sizeof(head) || note[size - 1] || markers->names.n == MARKERS_MAX)
		return;
	memcpy(&head, note, sizeof(head));

	const char *provider = note + sizeof(head), *name = provider + strlen(provider) + 1;
	/* A tool that has moved the file's sections has left the notes as they were. */
	uint64_t moved = base ? base - head.base : 0;

	if (name >= note + size)
		return;
	*list_add(&markers->arena, &markers->names) =
		arena_printf(&markers->arena, "%.100s:%.100s", provider, name);
	*list_add(&markers->arena, &markers->places) =
		(struct usdt_marker){ head.address + moved,
				      head.semaphore ? head.semaphore + moved : 0 };
}

static void read_markers(struct usdt_markers *markers, const struct elf_file *file)
{
	GElf_Shdr header, base = { 0 };
	size_t owner_at, note_at;
	const char *name;
	GElf_Nhdr note;

	if (!elf_file_section(file, ".stapsdt.base", &base))
		base.sh_addr = 0;
	for (Elf_Scn *section = NULL; (section = elf_file_next(file, section, &header, &name));) {
		Elf_Data *data = strcmp(name, ".note.stapsdt") ? NULL : elf_getdata(section, NULL);

		for (size_t at = 0; data && data->d_buf &&
				    (at = gelf_getnote(data, at, &note, &owner_at, &note_at));)
			if (note.n_type == NOTE_OF_PROBE)
				add_marker(markers, (const char *)data->d_buf + note_at,
					   note.n_descsz, base.sh_addr);
	}
}

/* DTrace, and so many manuals, write a dash for two underscores. */
static const char *find_name(struct usdt_markers *markers, const char *typed, struct error *error)
{
	char wanted[2 * SPAN_NAME_SIZE] = "";

	for (const char *at = typed; *at; at++)
		text_append(wanted, sizeof(wanted), *at == '-' ? "__" : "%c", *at);

	const char *found = span_spec_find(&markers->names, typed);

	found = found ? found : span_spec_find(&markers->names, wanted);
	if (!found) {
		fail(error, "it has no USDT probe %s", typed);
		span_spec_suggest(&markers->names, wanted, error);
		return NULL;
	}
	list_each(other, &markers->names) {
		if (!strchr(typed, ':') && strcmp(*other, found) != 0 &&
		    !strcmp(span_spec_bare(*other), span_spec_bare(found))) {
			fail(error, "it has both %s and %s; name the provider", found, *other);
			return NULL;
		}
	}
	return found;
}

/*
 * As a process starts, the kernel takes the first writable mapping of the semaphore's page for the
 * right one. lld lets two segments share a page, of which the first is read-only later.
 */
static bool is_mapped_twice(const struct elf_file *file, const GElf_Phdr *own, uint64_t offset)
{
	uint64_t page = (uint64_t)getpagesize();

	list_each(segment, &file->segments)
		if (segment < own && segment->p_type == PT_LOAD && segment->p_flags & PF_W &&
		    offset < ROUND_UP(segment->p_offset + segment->p_filesz, page))
			return true;
	return false;
}

/* The kernel raises a semaphore in each process for as long as the probe is set. */
static bool add_site(struct site_plan *plan, const struct elf_file *file, struct usdt_marker marker,
		     uint32_t role, struct error *error)
{
	const GElf_Phdr *data = elf_file_segment(file, marker.semaphore);
	uint8_t code[sizeof(nop)];
	uint64_t offset;

	if (!elf_file_offset(file, marker.address, &offset) ||
	    !elf_file_read_code(file, marker.address, code, sizeof(code)) ||
	    memcmp(code, nop, sizeof(nop)) != 0 || marker.semaphore % 2 ||
	    (marker.semaphore && !(data && data->p_flags & PF_W)))
		return fail(error,
			    "its note of a probe at 0x%llx does not fit its code; build it anew",
			    (unsigned long long)marker.address);

	struct probe_site *site = site_plan_add(plan, marker.address, offset, role);

	if (!site)
		return fail(error, "those probes are in over %d places; choose others",
			    PROBE_SITES_MAX);
	/* Older kernels of arm64 step through a nop. */
	site->is_stepped = sizeof(nop) > 1;
	if (!marker.semaphore)
		return true;
	offset = marker.semaphore - data->p_vaddr + data->p_offset;
	plan->semaphores[site - plan->probes.sites] = offset;
	if (is_mapped_twice(file, data, offset))
		plan->only_running = text_sentence("the kernel cannot turn its probes on as it "
						   "starts, unless it is linked with "
						   "-z separate-loadable-segments");
	return true;
}

static bool add_pair(struct site_plan *plan, struct usdt_markers *markers,
		     const struct elf_file *file, const struct span_spec *spec, struct error *error)
{
	if (!markers->names.n)
		return fail(error,
			    "it has no USDT probes; time a function with user:PATH:FUNCTION");

	const char *entry = find_name(markers, spec->entry, error), *exit = NULL;

	if (entry && spec->exit[0])
		exit = find_name(markers, spec->exit, error);
	else if (entry && !(exit = span_spec_partner(&markers->names, entry)))
		fail(error, "%s has no partner that can be guessed; write ENTRY,EXIT", entry);
	if (!exit)
		return false;
	if (!strcmp(entry, exit))
		return fail(error, "a span needs two probes; name another for its exit");
	plan->note = text_sentence("It is from %s to %s.", entry, exit);
	for (size_t i = 0; i < markers->names.n; i++) {
		uint32_t role = !strcmp(markers->names.v[i], entry)  ? SITE_ENTERS
				: !strcmp(markers->names.v[i], exit) ? SITE_RETURNS
								     : 0;
		uint64_t offset;

		/* The linker leaves the notes of code that it has thrown away. */
		if (role && elf_file_offset(file, markers->places.v[i].address, &offset) &&
		    !add_site(plan, file, markers->places.v[i], role, error))
			return false;
	}
	return plan->probes.site_count ||
	       fail(error, "the linker has left out the code of those probes; choose others");
}

bool usdt_notes_find(struct site_plan *plan, const struct elf_file *file,
		     const struct span_spec *spec, struct error *error)
{
	struct usdt_markers markers = { 0 };

	read_markers(&markers, file);

	bool ok = add_pair(plan, &markers, file, spec, error);

	arena_free(&markers.arena);
	return ok;
}
