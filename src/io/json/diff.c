#include "io/json/diff.h"

#include "io/json/codec.h"
#include "report/diff/diff.h"

static void codec_run(struct codec *c, const char *key, struct profile *run)
{
	OBJECT;

	FIELD(text, run, path);
	FIELD(text, run, host);
	FIELD(text, run, command);
	FIELD(real, run, seconds, 6);
}

static void codec_diff_row(struct codec *c, const char *key, struct diff_row *row)
{
	OBJECT;

	FIELD(name, row, kind, diff_kind_names);
	FIELD(long_text, row, name);
	if (diff_kind_is_bytes(row->kind))
		codec_text(&o, "unit", &(const char *){ "bytes" });
	FIELD(real, row, a, 6);
	FIELD(real, row, b, 6);
	codec_real(&o, "change", &(double){ row->b - row->a }, 6);
	FIELD(real, row, margin, 6);
	FIELD(bool, row, real);
	FIELD(name, row, presence, presence_names);
	if (row->kind == DIFF_FUNCTION)
		FIELD(bool, row, kernel);
}

static void codec_overall(struct codec *c, const char *key, struct diff_overall *overall)
{
	struct codec o = codec_object(c, key, &overall->known);

	if (!o.node)
		return;
	codec_text(&o, "of", &(const char *){ overall->of_wall_time ? "wall" : "cpu" });
	FIELD(real, overall, a, 6);
	FIELD(real, overall, b, 6);
	codec_real(&o, "change", &(double){ overall->b - overall->a }, 6);
	FIELD(real, overall, margin, 6);
	FIELD(bool, overall, real);
}

void json_write_diff(FILE *out, const struct diff *whole)
{
	struct arena arena = { 0 };
	struct diff diff = *whole;
	profile_list a = diff.sides[SIDE_A], b = diff.sides[SIDE_B];
	name_list notes = diff_report_notes(&diff, &arena);
	struct codec o = codec_begin_line("diff");

	CODEC_LIST(&o, "a", &a, codec_run);
	CODEC_LIST(&o, "b", &b, codec_run);
	FIELD(bool, &diff, scaled);
	FIELD(bool, &diff, by_spread);
	FIELD(overall, &diff, overall);
	codec_text(&o, "headline",
		   &(const char *){ arena_strdup(&arena, diff_report_headline(&diff).s) });
	FIELD(real, &diff, factor, 4);
	FIELD(bool, &diff, factor_is_real);
	codec_text(&o, "verdict",
		   &(const char *){ arena_strdup(&arena, diff_report_verdict(&diff).s) });
	CODEC_LIST(&o, "notes", &notes, codec_text);
	FIELD_LIST(&diff, rows, codec_diff_row);
	codec_end_line(out, o);
	arena_free(&arena);
}
