#include "io/html/page.h"

char *page_text(json *data, size_t *size)
{
	const char *text = json_object_to_json_string_ext(
		data, JSON_C_TO_STRING_PLAIN | JSON_C_TO_STRING_NOSLASHESCAPE);
	char *page;
	FILE *out = xmemstream(&page, size);

	fprintf(out,
		"<!DOCTYPE html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n"
		"<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; "
		"script-src 'sha256-%s'; style-src 'sha256-%s'; base-uri 'none'; "
		"form-action 'none'; require-trusted-types-for 'script'\">\n"
		"<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
		"<title>sampletop</title>\n<style>%s</style>\n<body>\n"
		"<noscript>This report is drawn by the script within it. Allow that to run."
		"</noscript>\n<script type=\"application/json\" id=\"data\">",
		page_script_hash, page_style_hash, page_style);
	/* Without that character, no text can end the element or open a comment. */
	for (size_t plain; *text; text += plain + (text[plain] != 0)) {
		plain = strcspn(text, "<");
		fwrite(text, 1, plain, out);
		fputs(text[plain] ? "\\u003c" : "", out);
	}
	fprintf(out, "</script>\n<script>%s</script>\n</html>\n", page_script);
	fclose(out);
	json_object_put(data);
	return page;
}

json *page_add(json *to, const char *key, json *value)
{
	if (key)
		json_object_object_add(to, key, value);
	else
		json_object_array_add(to, value);
	return value;
}

void page_add_text(json *to, const char *key, const char *text)
{
	if (text && *text)
		page_add(to, key, codec_string(text));
}

void page_add_real(json *to, const char *key, double value)
{
	char digits[32];

	snprintf(digits, sizeof(digits), "%.7g", value);
	page_add(to, key, isfinite(value) ? json_object_new_double_s(value, digits) : NULL);
}

json *page_add_part(json *data, const char *title)
{
	json *parts = json_object_object_get(data, "parts");
	json *part = page_add(parts ? parts : page_add(data, "parts", json_object_new_array()),
			      NULL, json_object_new_object());

	page_add_text(part, "title", title);
	page_add(part, "notes", json_object_new_array());
	page_add(part, "tables", json_object_new_array());
	return part;
}

void page_add_note(json *part, const char *text)
{
	page_add_text(json_object_object_get(part, "notes"), NULL, text);
}

static void add_cells(json *rows, const struct table *table, const struct cells *cells)
{
	json *row = page_add(rows, NULL, json_object_new_array());

	for (int i = 0; i < table->column_count; i++)
		if (!(table->hidden & COLUMN_BIT(i)))
			page_add(row, NULL, codec_string(cells->cell[i].text));
}

void page_add_table(json *part, const char *title, struct table table)
{
	if (!table.rows)
		return;

	json *added =
		page_add(json_object_object_get(part, "tables"), NULL, json_object_new_object());
	json *rows = page_add(added, "rows", json_object_new_array());
	json *of_text = page_add(added, "ofText", json_object_new_array());
	struct cells cells;

	page_add_text(added, "title", title);
	page_add_real(added, "more", (double)(table.rows - MIN(table.rows, PAGE_ROWS_MAX)));
	for (int i = 0; i < table.column_count; i++)
		if (!(table.hidden & COLUMN_BIT(i)))
			page_add(of_text, NULL,
				 json_object_new_boolean(table.columns[i].width < 0));
	table_titles(&table, &cells);
	add_cells(rows, &table, &cells);
	for (size_t i = 0; i < MIN(table.rows, PAGE_ROWS_MAX); i++) {
		cells.count = 0;
		table.row(&table, i, &cells);
		add_cells(rows, &table, &cells);
	}
}
