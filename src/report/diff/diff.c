#include "report/diff/diff.h"

#include "report/status.h"

#define LISTED_MAX 15 /* rows of a table that is not of real changes, in plain text */

struct brief diff_report_seconds(double seconds, bool with_sign)
{
	struct brief brief;

	snprintf(brief.s, sizeof(brief.s), with_sign ? "%+.*f" : "%.*f",
		 fabs(seconds) < 1000	  ? 3
		 : fabs(seconds) < 100000 ? 1
					  : 0,
		 seconds);
	return brief;
}

static struct brief amount_in_words(const struct diff_row *row, double amount, bool with_sign)
{
	if (!diff_kind_is_bytes(row->kind))
		return diff_report_seconds(amount, with_sign);

	struct brief brief = with_sign ? brief_byte_change(amount) : brief_bytes(amount);

	text_append(brief.s, sizeof(brief.s), "B");
	return brief;
}

struct line diff_report_side(const struct diff *diff, int side)
{
	const profile_list *runs = &diff->sides[side];
	struct line line = { "" };

	say(line, "%c  %.100s", 'A' + side, basename(runs->v->path));
	if (runs->n > 1)
		say(line, " and %zu more", runs->n - 1);
	say(line, ": %.2f s%s", diff->seconds[side], runs->n > 1 ? " a run" : "");
	if (diff->compared[DIFF_PROGRAM])
		say(line, ", %.2f s of CPU%s", diff->totals[side],
		    diff->scaled && side == SIDE_B ? " in A's time" : "");
	say(line, ", %.100s", runs->v->command ? runs->v->command : runs->v->host);
	return line;
}

struct line diff_report_headline(const struct diff *diff)
{
	const struct diff_overall *overall = &diff->overall;
	double change = overall->b - overall->a;
	struct line line = { "" };

	if (!overall->known)
		return (struct line){
			"Whether B is slower is not known, as not every run has CPU time."
		};
	if (!overall->real)
		say(line, "B is %s than A",
		    overall->of_wall_time ? "no slower or faster" : "no busier or idler");
	else
		say(line, "B is %s than A",
		    overall->of_wall_time ? change > 0 ? "slower" : "faster"
		    : change > 0	  ? "busier"
					  : "less busy");
	if (overall->real && overall->a > 0)
		say(line, " by %.1f%%", 100 * fabs(change) / overall->a);
	say(line, ": %s s ±%s of %s time.", diff_report_seconds(change, true).s,
	    diff_report_seconds(overall->margin, false).s, overall->of_wall_time ? "wall" : "CPU");
	return line;
}

struct line diff_report_verdict(const struct diff *diff)
{
	const struct diff_row *first = diff->rows.v;
	double percent = 100 * (diff->factor - 1);
	struct line line = { "" };

	if (diff->factor_is_real)
		say(line, "%s takes %.0f%% %s CPU time alike%s. ",
		    diff->real_rows && !diff->by_spread ? "All else" : "Everything", fabs(percent),
		    percent > 0 ? "more" : "less",
		    diff->by_spread ? ", which is more than the runs vary"
		    : percent > 0   ? ", as on a slower machine or with more work"
				    : ", as on a faster machine or with less work");
	if (!diff->real_rows) {
		say(line, "Of %zu rows, none has really changed%s.", diff->rows.n,
		    diff->factor_is_real ? " beyond that" : "");
		return line;
	}
	say(line, "%zu of %zu rows %s really changed; the first is the %s %.80s, %s%s.",
	    diff->real_rows, diff->rows.n, diff->real_rows == 1 ? "has" : "have",
	    diff_kind_names[first->kind], first->name,
	    amount_in_words(first, first->b - first->a, true).s,
	    diff_kind_is_bytes(first->kind) ? "" : " s");
	return line;
}

/* How one run is to be told in a note; the runs are alike in that respect if these are. */
typedef struct line run_in_words(const struct profile *run);

static struct line machine_of(const struct profile *run)
{
	struct line line = { "" };

	say(line, "%.64s (%d CPUs, Linux %.64s)", run->host, run->cpus, run->kernel);
	return line;
}

static struct line source_of(const struct profile *run)
{
	return report_source(run->source);
}

static struct line scope_of(const struct profile *run)
{
	return run->command ? (struct line){ "one command" } : (struct line){ "a whole machine" };
}

static struct line status_of(const struct profile *run)
{
	struct line line = { "" };

	say(line, "%d", run->command ? run->exit_status : 0);
	return line;
}

/* Names the first run that differs from A's first. */
static void note_unlike(const struct diff *diff, run_in_words *words, const char *what,
			const char *so, name_list *notes, struct arena *arena)
{
	const struct profile *first = diff->sides[SIDE_A].v;

	for (int side = 0; side < SIDES; side++) {
		list_each(run, &diff->sides[side]) {
			if (!strcmp(words(run).s, words(first).s))
				continue;
			*list_add(arena, notes) =
				arena_printf(arena, "%s: %s has %s, and %s has %s. %s", what,
					     basename(first->path), words(first).s,
					     basename(run->path), words(run).s, so);
			return;
		}
	}
}

static void note_gaps(const struct diff *diff, const struct profile *run, bool *told,
		      name_list *notes, struct arena *arena)
{
	static const char *const options[DIFF_KINDS] = { [DIFF_PROGRAM] = "a source of samples",
							 [DIFF_FUNCTION] = "-g",
							 [DIFF_WAIT] = "--waits" };

	for (int kind = 0; kind < DIFF_SPAN; kind++) {
		bool wanted = kind != DIFF_WAIT || diff->sides[SIDE_A].v->covered[kind] > 0 ||
			      diff->sides[SIDE_B].v->covered[kind] > 0;

		if (run->covered[kind] > 0 || told[kind] || !wanted)
			continue;
		told[kind] = true;
		*list_add(arena, notes) =
			arena_printf(arena, "No %ss are compared, as %s was recorded without %s.",
				     diff_kind_names[kind], basename(run->path), options[kind]);
	}
	if (run->damaged)
		*list_add(arena, notes) = arena_printf(
			arena,
			"%s is damaged or cut short, so only what could be read of it is compared.",
			basename(run->path));
	if (run->skipped)
		*list_add(arena, notes) = arena_printf(
			arena, "%s lacks %llu frames, which a slow link or disk had skipped.",
			basename(run->path), (unsigned long long)run->skipped);
}

name_list diff_report_notes(const struct diff *diff, struct arena *arena)
{
	size_t runs = diff->sides[SIDE_A].n + diff->sides[SIDE_B].n;
	bool told[DIFF_KINDS] = { false };
	name_list notes = { 0 };

	*list_add(arena, &notes) =
		!diff->by_spread
			? arena_printf(
				  arena,
				  "With %s, it cannot know how runs vary: the margins are of "
				  "sampling alone. Give several a side, as in a1,a2,a3 b1,b2,b3.",
				  runs == 2 ? "one run a side" : "only three runs")
		: runs < 6 ? "The margins are from how the runs vary. Three or more a side would "
			     "find smaller changes."
			   : "The margins are from how the runs vary.";
	if (diff->scaled && fabs(diff->seconds[SIDE_B] / diff->seconds[SIDE_A] - 1) >= 0.005)
		*list_add(arena, &notes) = arena_printf(
			arena,
			"The lengths differ, so B's seconds are scaled from %.2f s to A's %.2f s.",
			diff->seconds[SIDE_B], diff->seconds[SIDE_A]);
	note_unlike(diff, scope_of, "They are not of the same thing",
		    "Record both in the same way.", &notes, arena);
	note_unlike(diff, machine_of, "The machines differ", "A change may be the machine's.",
		    &notes, arena);
	note_unlike(diff, source_of, "The sampling differs", "The rates are allowed for.", &notes,
		    arena);
	note_unlike(diff, status_of, "The commands' exit statuses differ",
		    "They may not have done the same work.", &notes, arena);
	for (int side = 0; side < SIDES; side++)
		list_each(run, &diff->sides[side])
			note_gaps(diff, run, told, &notes, arena);
	list_each(span, &diff->lone_spans)
		if (span - diff->lone_spans.v < SPANS_MAX)
			*list_add(arena, &notes) = arena_printf(
				arena,
				"The span %s is not compared, as not every run has timed it.",
				*span);
	return notes;
}

static const struct column columns[] = {
	{ "", -4 },	 { "KIND", -8, 2 },  { "A s", 8, 3 },	  { "B s", 8, 3 },
	{ "CHANGE", 8 }, { "MARGIN", 7, 1 }, { "CHANGE%", 8, 4 }, { "NAME", -20 },
};

static void row_of(const struct table *table, size_t index, struct cells *out)
{
	const struct diff_row *row = ((const diff_row_list *)table->data)->v[index];

	cell_text(out, row->real ? "real" : " ");
	cell_tone(out, TONE_WARNING);
	cell_text(out, diff_kind_names[row->kind]);
	cell_text(out, amount_in_words(row, row->a, false).s);
	cell_text(out, amount_in_words(row, row->b, false).s);
	cell_text(out, amount_in_words(row, row->b - row->a, true).s);
	cell_tone(out, row->real ? TONE_TOTAL : TONE_FAINT);
	cell_text(out, amount_in_words(row, row->margin, false).s);
	if (row->presence != IN_BOTH)
		cell_text(out, presence_names[row->presence]);
	else if (row->b > 100 * row->a)
		cell_add(out, "x%s", brief_count(row->b / row->a).s);
	else
		cell_add(out, "%+.1f", row->a > 0 ? 100 * (row->b / row->a - 1) : 0);
	cell_add(out, "%s%s", row->name, row->kernel ? " [k]" : "");
}

struct table diff_report_table(const char *title, const diff_row_list *rows)
{
	return TABLE(title, columns, rows->n, row_of, NULL, rows);
}

static void write_rows(struct sheet *sheet, const struct diff *diff, const char *title, bool real,
		       int presence)
{
	diff_row_list rows = { 0 };

	list_each(row, &diff->rows)
		if (row->real == real && (real || row->presence == presence))
			*list_add(&sheet->arena, &rows) = row;

	size_t all = rows.n;

	rows.n = real ? all : MIN(all, LISTED_MAX);
	if (rows.n)
		sheet_titled_table(sheet, diff_report_table(title, &rows));
	if (rows.n < all)
		fprintf(sheet->out, " and %zu smaller; -J has them all\n", all - rows.n);
}

void diff_report_write(struct sheet *sheet, const struct diff *diff)
{
	name_list notes = diff_report_notes(diff, &sheet->arena);

	sheet_line(sheet, "", diff_report_headline(diff).s);
	for (int side = 0; side < SIDES; side++)
		sheet_line(sheet, "", diff_report_side(diff, side).s);
	sheet_line(sheet, "", "");
	sheet_paragraph(sheet, "", diff_report_verdict(diff).s);
	list_each(note, &notes)
		sheet_paragraph(sheet, "", *note);
	write_rows(sheet, diff, "Real changes", true, NONE);
	write_rows(sheet, diff,
		   diff->factor_is_real ? "Changes that are like all others, or may be chance"
					: "Changes that may be chance",
		   false, IN_BOTH);
	write_rows(sheet, diff, "Only in A, which may be chance", false, VANISHED);
	write_rows(sheet, diff, "Only in B, which may be chance", false, APPEARED);
}
