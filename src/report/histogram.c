#include "report/histogram.h"

#define BAR_WIDTH 20

/* A histogram with one bucket for each power of two. */
struct octaves {
	uint64_t count[65], most; /* the first is for 0 */
	int first;
	bool in_ns;
};

static void octave_row(const struct table *table, size_t index, struct cells *out)
{
	const struct octaves *octaves = table->data;
	int octave = octaves->first + (int)index;
	double low = octave ? ldexp(1, octave - 1) : 0, count = real(octaves->count[octave]);

	cell_text(out, octaves->in_ns ? brief_duration(low).s : brief_count(low).s);
	cell_text(out, brief_count(count).s);
	cell_add(out, "%.*s", (int)ceil(BAR_WIDTH * count / real(octaves->most)),
		 "####################");
}

struct table report_histogram(const struct hist *hist, const char *counted, bool in_ns,
			      struct arena *arena)
{
	const struct column columns[] = { { "FROM", 7, 0 },
					  { counted, 6, 0 },
					  { "", -BAR_WIDTH, 0 } };
	struct octaves *octaves = arena_alloc(arena, sizeof(*octaves));
	int last = NONE;

	octaves->in_ns = in_ns;
	list_each(bucket, &hist->buckets) {
		int octave = bucket->low ? 64 - __builtin_clzll(bucket->low) : 0;

		octaves->first = last == NONE ? octave : octaves->first;
		octaves->count[last = octave] += bucket->count;
		octaves->most = MAX(octaves->most, octaves->count[octave]);
	}

	struct table table = TABLE("Histogram", columns, (size_t)(last + 1 - octaves->first),
				   octave_row, NULL, octaves);

	table.columns = arena_copy(arena, columns, sizeof(columns));
	return table;
}
