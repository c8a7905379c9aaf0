#include "io/series.h"

#include <stdarg.h>

#include "base/text.h"

#define NAMED_SERIES_MAX 64 /* of a metric whose labels other programs choose */
#define LABELS_SIZE 320

struct series {
	const char *labels;
	double value;
	uint64_t frame; /* the last that had it */
};

/* The series of one metric. */
struct family {
	const struct metric *metric;
	bool counter;
	struct map series; /* by the hash of their labels */
};

/* A few dozen at most, so a scan will do. */
static struct family *family_of(struct series_set *set, const struct metric *metric)
{
	list_each(family, &set->families)
		if (family->metric == metric)
			return family;

	struct family *family = list_add(NULL, &set->families);

	*family = (struct family){ .metric = metric,
				   .counter = strstr(metric->name, "_total"),
				   .series = MAP_OF(uint64_t, struct series) };
	return family;
}

void series_note(struct series_set *set, const struct metric *metric, double value,
		 const char *format, ...)
{
	struct family *family = family_of(set, metric);
	char labels[LABELS_SIZE];
	va_list args;

	if (!(value >= 0))
		return;
	va_start(args, format);
	vsnprintf(labels, sizeof(labels), format, args);
	va_end(args);

	struct series *series = map_get(&family->series, &(uint64_t){ text_hash(labels) });

	if (!series->labels)
		series->labels = arena_strdup(&set->labels, labels);
	series->value = value + (family->counter ? series->value : 0);
	series->frame = set->frames;
}

/* Quotes and backslashes are escaped, controls become '?', and a long text is cut. */
struct label series_label(const char *text)
{
	struct label label = { "" };

	while (*text && strlen(label.s) < sizeof(label.s) - 8) {
		const char *start = text;
		uint32_t code = text_next(&text);
		bool unsafe = code < ' ' || (code >= 0x7f && code < 0xa0) || code == 0xfffd;

		text_append(label.s, sizeof(label.s), "%s%.*s",
			    code == '"' || code == '\\' ? "\\" : "",
			    unsafe ? 1 : (int)(text - start), unsafe ? "?" : start);
	}
	return label;
}

void series_note_named(struct series_set *set, const struct metric *metric, double value,
		       const char *kind, const char *name)
{
	const struct map *known = &family_of(set, metric)->series;
	char labels[LABELS_SIZE];

	snprintf(labels, sizeof(labels), "kind=\"%s\",name=\"%s\"", kind, series_label(name).s);
	if (known->count >= NAMED_SERIES_MAX && !map_find(known, &(uint64_t){ text_hash(labels) }))
		series_note(set, metric, value, "kind=\"%s\",name=\"other\"", kind);
	else
		series_note(set, metric, value, "%s", labels);
}

static void write_family(FILE *out, const struct family *family, uint64_t last_frame)
{
	const char *name = family->metric->name;
	bool first = true;
	size_t cursor = 0;

	for (const struct series *series; (series = map_next(&family->series, &cursor));) {
		if (!family->counter && series->frame != last_frame)
			continue;
		if (first)
			fprintf(out, "# HELP sampletop_%s %s\n# TYPE sampletop_%s %s\n", name,
				family->metric->help, name, family->counter ? "counter" : "gauge");
		first = false;
		fprintf(out,
			*series->labels ? "sampletop_%s{%s} %.15g\n" : "sampletop_%s%s %.15g\n",
			name, series->labels, series->value);
	}
}

void series_write(const struct series_set *set, FILE *out)
{
	list_each(family, &set->families)
		write_family(out, family, set->frames);
}

void series_free(struct series_set *set)
{
	list_each(family, &set->families)
		map_clear(&family->series);
	free(set->families.v);
	arena_free(&set->labels);
}
