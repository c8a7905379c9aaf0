/*
 * One HTML page that needs nothing else: our script and style, and data in JSON. All untrusted text
 * is in that data, and share/report/report.js puts it into the page only as text.
 */
#pragma once

#include "io/json/codec.h"
#include "report/table.h"

#define PAGE_ROWS_MAX 100 /* of a table */

/* Made from share/report/. The hashes are SHA-256 in base 64, for the content policy. */
extern const char page_script[], page_script_hash[], page_style[], page_style_hash[];

/* The whole file, which the caller frees. It frees `data`. */
char *page_text(json *data, size_t *size);

/* Each of these adds to an object under `key`, or to an array if that is NULL. */
json *page_add(json *to, const char *key, json *value);		 /* which it returns */
void page_add_text(json *to, const char *key, const char *text); /* nothing, if that is empty */
void page_add_real(json *to, const char *key, double value);	 /* NaN is null */
/* Adds a part of the page to the data, and returns that. Its `notes` and `tables` begin empty. */
json *page_add_part(json *data, const char *title);
void page_add_note(json *part, const char *text);
void page_add_table(json *part, const char *title, struct table table); /* unless it has no rows */
