/* A profile for `go tool pprof`. The numbers of the fields are those of its profile.proto. */
#include <unistd.h>
#include <zlib.h>

#include "base/map.h"
#include "base/text.h"
#include "io/export/formats.h"

enum {
	PROFILE_SAMPLE_TYPE = 1,
	PROFILE_SAMPLE,
	PROFILE_MAPPING,
	PROFILE_LOCATION,
	PROFILE_FUNCTION,
	PROFILE_STRING,
	PROFILE_TIME = 9,
	PROFILE_DURATION,
	PROFILE_PERIOD_TYPE,
	PROFILE_PERIOD,
};
enum { SAMPLE_LOCATION = 1, SAMPLE_VALUE, SAMPLE_LABEL };
enum {
	MAPPING_ID = 1,
	MAPPING_HAS_FUNCTIONS = 7,
	MAPPING_HAS_FILES,
	MAPPING_HAS_LINES,
	MAPPING_HAS_INLINING
};
enum { LOCATION_ID = 1, LOCATION_MAPPING, LOCATION_LINE = 4 };
enum { LINE_FUNCTION = 1, LINE_NUMBER };
enum { FUNCTION_ID = 1, FUNCTION_NAME, FUNCTION_FILE = 4 };
enum { WIRE_NUMBER = 0, WIRE_BYTES = 2 };

/* The bytes of one message. Each is freed as it is put into the one around it. */
typedef LIST(uint8_t) proto;

struct pprof_profile {
	proto bytes;
	uint64_t strings;		 /* so far; others refer to them by number */
	struct map functions, locations; /* their ids, by hashes */
};

static void put_varint(proto *out, uint64_t value)
{
	for (; value >= 0x80; value >>= 7)
		*list_add(NULL, out) = (uint8_t)(value | 0x80);
	*list_add(NULL, out) = (uint8_t)value;
}

static void put_number(proto *out, unsigned field, uint64_t value)
{
	put_varint(out, field << 3 | WIRE_NUMBER);
	put_varint(out, value);
}

static void put_bytes(proto *out, unsigned field, const void *bytes, size_t size)
{
	put_varint(out, field << 3 | WIRE_BYTES);
	put_varint(out, size);
	for (size_t i = 0; i < size; i++)
		*list_add(NULL, out) = ((const uint8_t *)bytes)[i];
}

static void put_message(proto *out, unsigned field, proto *inner)
{
	put_bytes(out, field, inner->v, inner->n);
	free(inner->v);
}

/* A type's name and unit, or a label's key and text. */
static void put_pair(proto *out, unsigned field, uint64_t first, uint64_t second)
{
	proto pair = { 0 };

	put_number(&pair, 1, first);
	put_number(&pair, 2, second);
	put_message(out, field, &pair);
}

/* The format takes valid UTF-8 only, and pprof prints names as they are. */
static uint64_t add_string(struct pprof_profile *profile, const char *text)
{
	char *valid = text_repair(xcalloc(3 * strlen(text) + 1, 1), text);

	for (unsigned char *at = (unsigned char *)valid; *at; at++) {
		if (at[0] == 0xc2 && at[1] < 0xa0)
			at[0] = at[1] = '?';
		else if (*at < ' ' || *at == 0x7f)
			*at = '?';
	}
	put_bytes(&profile->bytes, PROFILE_STRING, valid, strlen(valid));
	free(valid);
	return profile->strings++;
}

static void add_type(struct pprof_profile *profile, unsigned field, const char *name,
		     const char *unit)
{
	uint64_t first = add_string(profile, name);

	put_pair(&profile->bytes, field, first, add_string(profile, unit));
}

/* Returns its id. */
static uint64_t add_function(struct pprof_profile *profile, const struct function *function)
{
	const char *file = function->source ? function->source : function->file;
	uint64_t *id = map_get(&profile->functions,
			       &(uint64_t){ text_hash(function->name) * 31 + text_hash(file) });
	proto bytes = { 0 };

	if (*id)
		return *id;
	*id = profile->functions.count;
	put_number(&bytes, FUNCTION_ID, *id);
	put_number(&bytes, FUNCTION_NAME, add_string(profile, function->name));
	put_number(&bytes, FUNCTION_FILE, add_string(profile, file));
	put_message(&profile->bytes, PROFILE_FUNCTION, &bytes);
	return *id;
}

/*
 * Returns its id. We have no addresses, so a location is a line, with those that it is inlined into
 * after it.
 */
static uint64_t add_location(struct pprof_profile *profile, const struct function *functions,
			     const int *path, int count)
{
	uint64_t key = 0;
	proto location = { 0 };

	for (int i = 0; i < count; i++)
		key = key * 0x9e3779b97f4a7c15 + function_key(&functions[path[i]]);

	uint64_t *id = map_get(&profile->locations, &key);

	if (*id)
		return *id;
	*id = profile->locations.count;
	put_number(&location, LOCATION_ID, *id);
	put_number(&location, LOCATION_MAPPING, 1);
	for (int i = 0; i < count; i++) {
		proto line = { 0 };

		put_number(&line, LINE_FUNCTION, add_function(profile, &functions[path[i]]));
		put_number(&line, LINE_NUMBER, (uint64_t)functions[path[i]].line);
		put_message(&location, LOCATION_LINE, &line);
	}
	put_message(&profile->bytes, PROFILE_LOCATION, &location);
	return *id;
}

static uint64_t add_cut(struct pprof_profile *profile, int cause)
{
	char mark[32];

	snprintf(mark, sizeof(mark), "[cut:%s]", cut_names[cause]);
	return add_location(profile, &(struct function){ mark, "" }, &(int){ 0 }, 1);
}

/* The one mapping tells pprof to look for no binary. */
static void add_mapping(struct pprof_profile *profile)
{
	proto mapping = { 0 };

	put_number(&mapping, MAPPING_ID, 1);
	for (unsigned field = MAPPING_HAS_FUNCTIONS; field <= MAPPING_HAS_INLINING; field++)
		put_number(&mapping, field, true);
	put_message(&profile->bytes, PROFILE_MAPPING, &mapping);
}

static void add_sample(struct pprof_profile *profile, const struct stacks *stacks,
		       const struct stack *row, uint64_t comm_key)
{
	int path[STACK_DEPTH_MAX], depth = stacks_path(&stacks->calls, row->call, path);
	proto sample = { 0 };

	for (int first = 0, last = 0; last < depth; last++) {
		if (stacks->functions.v[path[last]].inlined && last + 1 < depth)
			continue;
		put_number(
			&sample, SAMPLE_LOCATION,
			add_location(profile, stacks->functions.v, path + first, last + 1 - first));
		first = last + 1;
	}
	if (row->cut != NONE)
		put_number(&sample, SAMPLE_LOCATION, add_cut(profile, row->cut));
	put_number(&sample, SAMPLE_VALUE, row->weight.count);
	if (stacks->counts.of == STACKS_OF_CPU)
		put_number(&sample, SAMPLE_VALUE, MIN(row->weight.ns, INT64_MAX));
	put_pair(&sample, SAMPLE_LABEL, comm_key,
		 add_string(profile, row->comm[0] ? row->comm : NO_COMM));
	put_message(&profile->bytes, PROFILE_SAMPLE, &sample);
}

bool pprof_write(int fd, const struct stacks *stacks, int64_t began)
{
	uint64_t period_ns = stacks->counts.all.ns / MAX(stacks->counts.all.count, 1);
	const struct stack_kind *kind = &stack_kinds[stacks->counts.of];
	struct pprof_profile profile = { .functions = MAP_OF(uint64_t, uint64_t),
					 .locations = MAP_OF(uint64_t, uint64_t) };

	add_string(&profile, "");
	if (stacks->counts.of == STACKS_OF_CPU) {
		add_type(&profile, PROFILE_SAMPLE_TYPE, "samples", "count");
		add_type(&profile, PROFILE_SAMPLE_TYPE, "cpu", "nanoseconds");
		add_type(&profile, PROFILE_PERIOD_TYPE, "cpu", "nanoseconds");
		put_number(&profile.bytes, PROFILE_PERIOD, period_ns);
	} else if (kind->measure != COUNTS_EVENTS) {
		add_type(&profile, PROFILE_SAMPLE_TYPE, stack_kind_names[stacks->counts.of],
			 kind->measure == COUNTS_BYTES ? "bytes" : "microseconds");
	} else {
		char plural[32];

		snprintf(plural, sizeof(plural), "%ss", kind->unit);
		add_type(&profile, PROFILE_SAMPLE_TYPE, plural, "count");
	}
	put_number(&profile.bytes, PROFILE_TIME, (uint64_t)began);
	put_number(&profile.bytes, PROFILE_DURATION, (uint64_t)fmin(stacks->seconds * 1e9, 0x1p62));
	add_mapping(&profile);

	uint64_t comm_key = add_string(&profile, "comm");

	list_each(row, &stacks->rows)
		add_sample(&profile, stacks, row, comm_key);

	gzFile out = gzdopen(dup(fd), "w");
	bool ok = out && gzfwrite(profile.bytes.v, profile.bytes.n, 1, out) == 1;

	free(profile.bytes.v);
	map_clear(&profile.functions);
	map_clear(&profile.locations);
	return gzclose(out) == Z_OK && ok;
}
