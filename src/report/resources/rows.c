#include "report/resources/rows.h"

#include "report/status.h"

struct line process_in_words(const struct process *process)
{
	return task_in_words(process->comm[0] ? process->comm : "(no task)", process->pid);
}

uint64_t process_identity(const struct process *process)
{
	return text_hash(process->comm) * 31 + (uint64_t)process->pid;
}

struct brief rate_in_words(const struct frame *frame, uint64_t bytes)
{
	struct brief brief = brief_bytes(per_second_or_all(frame, real(bytes)));

	text_append(brief.s, sizeof(brief.s), "%s", frame->seconds > 0 ? "/s" : "");
	return brief;
}

void cell_bytes(struct cells *cells, const struct frame *frame, uint64_t bytes)
{
	cell_text(cells, brief_bytes(per_second_or_all(frame, real(bytes))).s);
	cell_tone(cells, bytes ? TONE_PLAIN : TONE_FAINT);
}

void cell_time(struct cells *cells, uint64_t ns)
{
	cell_text(cells, ns ? brief_duration(real(ns)).s : "0");
	cell_tone(cells, ns ? TONE_PLAIN : TONE_FAINT);
}

struct table table_of_sums(struct table table, struct arena *arena)
{
	struct column *columns =
		arena_copy(arena, table.columns, (size_t)table.column_count * sizeof(*columns));

	for (int i = 0; i < table.column_count; i++)
		columns[i].title = arena_printf(arena, "%.*s", (int)strcspn(columns[i].title, "/"),
						columns[i].title);
	table.columns = columns;
	return table;
}

struct line report_full_table(const struct loss *loss, int table)
{
	uint64_t full[TABLE_COUNT] = { 0 };

	full[table] = loss->full[table];
	return report_full_tables(0, full);
}

struct frame sheet_frame(struct sheet *sheet, const struct frame *frame)
{
	struct frame own = *frame;

	scope_narrow(&(struct process_scope){ NO_SUBJECT, &sheet->listing->filter }, &own,
		     &sheet->arena);
	return own;
}

void sheet_wide_table(struct sheet *sheet, struct table table, size_t rows)
{
	struct column columns[COLUMNS_MAX];
	size_t all = table.rows;

	if (!all)
		return;
	if (!(table.frame->seconds > 0))
		table = table_of_sums(table, &sheet->arena);
	table.rows = MIN(all, rows);
	table_widen(&table, ~table.hidden, 0, table.rows, CELL_SIZE, columns);
	table.columns = columns;
	sheet_table(sheet, table);
	if (table.rows < all)
		fprintf(sheet->out, "  and %zu lighter rows, which -J lists\n", all - table.rows);
}
