#include "collect/runtimes/go_table.h"

#define FUNCTIONS_MAX (2 << 20)
#define STRING_MAX 65536
#define TREES_CHECKED 64
#define SEARCHED_STEPS_MAX (8 << 20)

/* The words of a function's record that follow its entry. */
enum { FIELD_NAME, FIELD_DEPTHS = 3, FIELD_FILES, FIELD_LINES, FIELD_TABLES, FIELD_UNIT, FIELDS };

#define TABLE_OF_INLINING 2
#define DATA_OF_INLINING 3

/* Words of the runtime's moduledata. The last moves with each few versions. */
#define MODULE_TEXT 22
#define MODULE_FUNCTION_DATA_FROM 38
#define MODULE_FUNCTION_DATA_TO 48

static uint64_t number_in(const uint8_t *bytes, size_t size, uint64_t at, size_t width)
{
	uint64_t number = 0;

	if (at < size && width <= size - at)
		memcpy(&number, bytes + at, width);
	return number;
}

static uint64_t number_at(const struct go_table *table, uint64_t at, size_t width)
{
	return number_in(table->bytes, table->size, at, width);
}

static const char *string_at(const struct go_table *table, uint64_t at)
{
	return at < table->size && memchr(table->bytes + at, 0, MIN(table->size - at, STRING_MAX))
		       ? (const char *)table->bytes + at
		       : "";
}

static uint64_t entry_of(const struct go_table *table, uint64_t place)
{
	return table->version == 16
		       ? elf_file_pointer(table->file,
					  table->address + table->functions + 16 * place)
		       : table->text + number_at(table, table->functions + 8 * place, 4);
}

static uint64_t place_of_field(const struct go_table *table, uint64_t record, int field)
{
	return record + (table->version == 16 ? 8 : 4) + 4 * (uint64_t)field;
}

static uint64_t field_of(const struct go_table *table, uint64_t record, int field)
{
	return number_at(table, place_of_field(table, record, field), 4);
}

/* Four bytes come last: its kind, its flags, one unused, and how many data it has. */
static uint64_t place_of_bytes(const struct go_table *table, uint64_t record)
{
	return place_of_field(table, record, FIELDS + (table->version == 20));
}

struct go_function go_table_function(const struct go_table *table, uint64_t place)
{
	size_t width = table->version == 16 ? 8 : 4;
	uint64_t record = table->functions +
			  number_at(table, table->functions + width * (2 * place + 1), width);

	return (struct go_function){
		entry_of(table, place), entry_of(table, place + 1),
		string_at(table, table->names + field_of(table, record, FIELD_NAME)),
		(unsigned)number_at(table, place_of_bytes(table, record) + 1, 1), record
	};
}

static uint32_t next_varint(const struct go_table *table, uint64_t *at)
{
	uint32_t value = 0;

	for (int shift = 0; shift < 32; shift += 7) {
		uint32_t byte = (uint32_t)number_at(table, (*at)++, 1);

		value |= (byte & 0x7f) << shift;
		if (byte < 0x80)
			break;
	}
	return value;
}

static struct go_step steps_at(const struct go_table *table, const struct go_function *function,
			       uint64_t place)
{
	return (struct go_step){ 0, function->address, -1, place ? table->values + place : 0 };
}

struct go_step go_table_depths(const struct go_table *table, const struct go_function *function)
{
	return steps_at(table, function, field_of(table, function->record, FIELD_DEPTHS));
}

/* Each is a change of the value, in zigzag code, and a length in the size of an instruction. */
bool go_table_step(const struct go_table *table, struct go_step *step)
{
	uint32_t change = step->next ? next_varint(table, &step->next) : 0;

	if (!step->next || (!change && step->address))
		return false;
	step->value = (int32_t)((uint32_t)step->value + (-(change & 1) ^ change >> 1));
	step->address = step->end;
	step->end += next_varint(table, &step->next) * number_at(table, 6, 1);
	return step->end > step->address;
}

static int32_t value_at(const struct go_table *table, const struct go_function *function,
			uint64_t place, uint64_t address)
{
	for (struct go_step step = steps_at(table, function, place); go_table_step(table, &step);)
		if (address < step.end)
			return step.value;
	return -1;
}

static uint64_t inlining_table_of(const struct go_table *table, const struct go_function *function)
{
	uint64_t tables = place_of_bytes(table, function->record) + 4;

	return field_of(table, function->record, FIELD_TABLES) > TABLE_OF_INLINING
		       ? number_at(table, tables + 4UL * TABLE_OF_INLINING, 4)
		       : 0;
}

/* The address of its list of inlined calls; 0 if it has none. */
static uint64_t inlined_calls_of(const struct go_table *table, const struct go_function *function)
{
	uint64_t bytes = place_of_bytes(table, function->record);
	uint64_t data = bytes + 4 + 4 * field_of(table, function->record, FIELD_TABLES);

	if (number_at(table, bytes + 3, 1) <= DATA_OF_INLINING)
		return 0;
	if (table->version == 16)
		return elf_file_pointer(table->file, ROUND_UP(table->address + data, 8) +
							     8UL * DATA_OF_INLINING);

	uint64_t offset = number_at(table, data + 4UL * DATA_OF_INLINING, 4);

	return offset == UINT32_MAX || !table->function_data ? 0 : table->function_data + offset;
}

struct inlined_call {
	uint64_t name;	 /* a place in the table */
	uint64_t caller; /* an address of the code that it was called from */
};

static struct inlined_call inlined_call_at(const struct go_table *table,
					   const struct go_function *function, uint64_t calls,
					   int32_t place)
{
	bool is_short = table->version == 20;
	uint64_t name_at = (uint64_t)place * (is_short ? 16 : 20) + (is_short ? 4 : 12);
	size_t size;
	const uint8_t *bytes = elf_file_bytes(table->file, calls, &size);

	return (struct inlined_call){ table->names + number_in(bytes, size, name_at, 4),
				      function->address + number_in(bytes, size, name_at + 4, 4) };
}

static struct source_frame frame_at(const struct go_table *table,
				    const struct go_function *function, uint64_t address)
{
	uint64_t record = function->record;
	int32_t file = value_at(table, function, field_of(table, record, FIELD_FILES), address);
	int32_t line = value_at(table, function, field_of(table, record, FIELD_LINES), address);
	uint64_t unit = field_of(table, record, FIELD_UNIT) + (uint64_t)file;

	if (file < 0)
		return (struct source_frame){ function->name };
	return (struct source_frame){
		function->name, NULL,
		string_at(table, table->files + number_at(table, table->units + 4 * unit, 4)),
		MAX(line, 0)
	};
}

int go_table_locate(const struct go_table *table, uint64_t address,
		    struct source_frame frames[SOURCE_FRAMES_MAX])
{
	uint64_t low = 0, high = table->count;
	int count = 0;

	if (address < table->first || address >= table->end)
		return 0;
	while (high - low > 1)
		*(entry_of(table, (low + high) / 2) <= address ? &low : &high) = (low + high) / 2;

	struct go_function function = go_table_function(table, low);
	uint64_t calls = inlined_calls_of(table, &function);
	uint64_t places = calls ? inlining_table_of(table, &function) : 0;

	for (int32_t place; count < SOURCE_FRAMES_MAX - 1 &&
			    (place = value_at(table, &function, places, address)) >= 0;) {
		struct inlined_call call = inlined_call_at(table, &function, calls, place);

		frames[count] = frame_at(table, &function, address);
		frames[count++].name = string_at(table, call.name);
		address = call.caller;
	}
	frames[count++] = frame_at(table, &function, address);
	return count;
}

/* The table has no length for a function's list, so it is taken to end at the last that has code.
 */
void go_table_find_inlined(const struct go_table *table, struct inlining_search *search)
{
	long budget = SEARCHED_STEPS_MAX;

	for (uint64_t place = 0; place < table->count && budget > 0; place++) {
		struct go_function function = go_table_function(table, place);
		uint64_t calls = inlined_calls_of(table, &function);
		struct go_step step =
			steps_at(table, &function, calls ? inlining_table_of(table, &function) : 0);
		int32_t last = -1;

		while (--budget > 0 && go_table_step(table, &step))
			last = MAX(last, step.value);
		for (int32_t call = 0; call <= last && --budget > 0; call++) {
			const char *name = string_at(
				table, inlined_call_at(table, &function, calls, call).name);

			if (search->is_wanted(search, name, name) && !search->places++)
				search->first_caller = function.name;
		}
	}
	search->is_partial = budget <= 0;
}

/* Under the right address, each list begins with the start of a name, and a call of its function.
 */
static bool inlined_calls_are_sound(const struct go_table *table)
{
	int checked = 0;

	for (uint64_t place = 0; place < table->count && checked < TREES_CHECKED; place++) {
		struct go_function function = go_table_function(table, place);
		uint64_t calls = inlined_calls_of(table, &function);

		if (!calls)
			continue;

		struct inlined_call call = inlined_call_at(table, &function, calls, 0);

		if (call.name >= table->units ||
		    (call.name > table->names && number_at(table, call.name - 1, 1)) ||
		    call.caller >= function.end)
			return false;
		checked++;
	}
	return true;
}

/* The moduledata begins with the addresses of the table and of its names. Returns 0 for none. */
static uint64_t find_module(const struct go_table *table)
{
	list_each(segment, &table->file->segments) {
		size_t size = 0;

		if (segment->p_type == PT_LOAD && segment->p_flags & PF_W)
			elf_file_bytes(table->file, segment->p_vaddr, &size);
		for (uint64_t at = -segment->p_vaddr % 8; at < size; at += 8)
			if (elf_file_pointer(table->file, segment->p_vaddr + at) ==
				    table->address &&
			    elf_file_pointer(table->file, segment->p_vaddr + at + 8) ==
				    table->address + table->names)
				return segment->p_vaddr + at;
	}
	return 0;
}

static void read_module(struct go_table *table)
{
	uint64_t module = find_module(table);

	if (!module)
		return;
	table->text = elf_file_pointer(table->file, module + 8UL * MODULE_TEXT);
	for (uint64_t word = MODULE_FUNCTION_DATA_FROM; word < MODULE_FUNCTION_DATA_TO; word++)
		if ((table->function_data = elf_file_pointer(table->file, module + 8 * word)) &&
		    inlined_calls_are_sound(table))
			return;
	table->function_data = 0;
}

static bool read_header(struct go_table *table, uint64_t address)
{
	table->address = address;
	table->bytes = elf_file_bytes(table->file, address, &table->size);

	uint64_t magic = number_at(table, 0, 6);

	table->version = magic == 0xfffffffa   ? 16
			 : magic == 0xfffffff0 ? 18
			 : magic == 0xfffffff1 ? 20
					       : 0;
	if (!table->version || number_at(table, 7, 1) != 8)
		return false;

	uint64_t *parts[] = { &table->names, &table->units, &table->files, &table->values,
			      &table->functions };
	uint64_t at = table->version == 16 ? 24 : 32, before = at;

	table->count = number_at(table, 8, 8);
	for (size_t i = 0; i < COUNT_OF(parts); before = *parts[i++])
		if ((*parts[i] = number_at(table, at + 8 * i, 8)) < before ||
		    *parts[i] >= table->size)
			return false;
	return table->count && table->count <= MIN(FUNCTIONS_MAX, table->size / 8);
}

/* Another linker than Go's own may have put it among other data. */
static bool find_header(struct go_table *table)
{
	const char *name;
	GElf_Shdr header;
	size_t size;

	for (Elf_Scn *section = NULL;
	     (section = elf_file_next(table->file, section, &header, &name));)
		if (strstr(name, ".gopclntab"))
			return read_header(table, header.sh_addr);
	if (!elf_file_section(table->file, ".go.buildinfo", &header) ||
	    !elf_file_section(table->file, ".data.rel.ro", &header) ||
	    !elf_file_bytes(table->file, header.sh_addr, &size))
		return false;
	for (uint64_t at = 0; at < MIN(size, header.sh_size); at += 8)
		if (read_header(table, header.sh_addr + at))
			return true;
	return false;
}

bool go_table_open(struct go_table *table, struct elf_file *file)
{
	uint64_t offset;

	*table = (struct go_table){ file };
	if (!find_header(table))
		return false;
	if (table->version > 16)
		read_module(table);
	table->first = entry_of(table, 0);
	table->end = entry_of(table, table->count);
	return table->first < table->end && elf_file_offset(file, table->first, &offset);
}
