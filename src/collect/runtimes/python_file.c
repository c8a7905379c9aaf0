#include "collect/runtimes/python_file.h"

#include "collect/runtimes/python_layouts.h"
#include "collect/tables/bare_code.h"

/* _Py_DebugOffsets begins with this, the version, and whether it is free-threaded. */
#define COOKIE "xdebugpy"
#define FREE_THREADED_AT 16
#define RELEASE_CANDIDATE 0xc0 /* from which on the structures stay as they are */

static uint64_t number_at(const struct elf_file *file, uint64_t address)
{
	uint64_t number = 0;
	size_t size;
	const uint8_t *bytes = elf_file_bytes(file, address, &size);

	if (size >= sizeof(number))
		memcpy(&number, bytes, sizeof(number));
	return number;
}

/* As PY_VERSION_HEX. Before 3.11 only the functions that came with a version tell it. */
static uint32_t version_of(const struct elf_file *file)
{
	GElf_Sym symbol;

	if (elf_file_exports(file, "Py_Version", &symbol))
		return (uint32_t)number_at(file, symbol.st_value);
	if (elf_file_exports(file, "Py_NewRef", &symbol))
		return 0x030a00f0;
	return elf_file_exports(file, "PyCMethod_New", &symbol) ? 0x030900f0 : 0;
}

static __u16 end_of_last(const struct python_layout *layout, int first, int last)
{
	unsigned end = 0;

	for (int field = first; field <= last; field++)
		if (layout->at[field] != PY_ABSENT && field != PY_CODE_BYTECODE)
			end = MAX(end, layout->at[field] + (field == PY_FRAME_ENTRY ? 1U : 8U));
	return (__u16)MIN(end, PY_ABSENT);
}

static bool fill_layout(struct python_layout *layout, const struct python_version *known,
			const struct elf_file *file, uint64_t runtime)
{
	for (int field = 0; field < PY_FIELDS; field++) {
		const struct python_field *from = &known->fields[field];
		uint64_t value = from->published_at ? number_at(file, runtime + from->published_at)
						    : from->value;

		if (value > PY_ABSENT)
			return false;
		layout->at[field] = (__u16)value;
	}
	layout->at[PY_MINOR] = (__u16)known->minor;
	layout->at[PY_FRAME_BYTES] = end_of_last(layout, PY_FRAME_PREVIOUS, PY_FRAME_COPY);
	layout->at[PY_CODE_BYTES] = end_of_last(layout, PY_CODE_FILE, PY_CODE_COPIES);
	return MAX(layout->at[PY_FRAME_BYTES], layout->at[PY_CODE_BYTES]) < PY_OBJECT_BYTES_MAX;
}

struct python_identity python_identify(const struct elf_file *file)
{
	struct python_identity identity = { "" };
	const struct python_version *known = python_versions;
	GElf_Sym loop, runtime;
	uint64_t offset;

	if (!elf_file_exports(file, "PyEval_EvalFrameEx", &loop))
		return identity;

	uint32_t version = version_of(file);
	int minor = version >> 24 == 3 ? (int)(version >> 16 & 0xff) : 0;

	if (version)
		snprintf(identity.version, sizeof(identity.version), "%u.%u%s", version >> 24,
			 version >> 16 & 0xff,
			 (version & 0xff) < RELEASE_CANDIDATE ? " in development" : "");
	else
		strcpy(identity.version, "before 3.9");
	if ((version & 0xff) < RELEASE_CANDIDATE || gelf_getclass(file->elf) != ELFCLASS64 ||
	    !elf_file_exports(file, PYTHON_LOOP, &loop) ||
	    !elf_file_exports(file, "_PyRuntime", &runtime) ||
	    !elf_file_offset(file, loop.st_value, &offset))
		return identity;

	uint64_t cookie = number_at(file, runtime.st_value);
	bool publishes = !memcmp(&cookie, COOKIE, sizeof(cookie));
	bool free_threaded = publishes && number_at(file, runtime.st_value + FREE_THREADED_AT);

	while (known->minor && (known->minor != minor || known->free_threaded != free_threaded))
		known++;
	identity.file.loop_offset = (uint32_t)offset;
	identity.file.state_at = (int64_t)(runtime.st_value - (loop.st_value - offset));
	if (known->minor && publishes == (minor >= 13) &&
	    fill_layout(&identity.file.layout, known, file, runtime.st_value))
		identity.file.stage = STAGE_PYTHON;
	return identity;
}

/* Only a part of the same function is jumped into anywhere but at its start. */
void python_name_loop(struct symbol_table *symbol_table, const struct elf_file *file)
{
	static const char part_name[] = PYTHON_LOOP ".cold";
	instruction_list code = { 0 };
	uint64_t offset;

	list_each(function, &symbol_table->functions)
		if (function->name && !code.n &&
		    !strcmp(symbol_table->names.v + function->name, PYTHON_LOOP))
			code = bare_code_of(file, function);
	list_each(jump, &code) {
		if ((jump->flow != FLOW_JUMP && jump->flow != FLOW_BRANCH) ||
		    !elf_file_offset(file, jump->target, &offset))
			continue;

		const struct function_extent *part = symbol_table_find(symbol_table, offset);

		if (part && !part->name && part->start != offset)
			symbol_table->functions.v[part - symbol_table->functions.v].name =
				symbol_table_add_name(symbol_table, part_name, strlen(part_name));
	}
	free(code.v);
}
