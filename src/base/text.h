/* Untrusted bytes made safe to show, and numbers made short. */
#pragma once

#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <wchar.h>

#include "base/error.h"

void text_copy(char *out, size_t size, const char *text);
void text_trim(char *out, size_t size, const char *text); /* a copy without outer spaces */
/* These two end in "..." if there is no room for all. */
void text_append(char *out, size_t size, const char *format, ...) PRINTF_LIKE(3);
void text_format(char *out, size_t size, const char *format, va_list args)
	__attribute__((format(printf, 3, 0)));
void text_mark_cut(char *text, size_t size);		   /* of a full buffer */
uint64_t text_hash(const char *text);			   /* NULL has one too */
uint64_t text_hash_start(const char *text, size_t length); /* of so many bytes of it */
const char *text_skip_space(const char *text);

/* A note for the user that is no error. It is empty if there is none. */
struct sentence {
	char text[SENTENCE_SIZE];
};

struct sentence text_sentence(const char *format, ...) PRINTF_LIKE(1);

/* Decodes one UTF-8 character and moves past it. A bad byte gives U+FFFD. */
uint32_t text_next(const char **text);
/* Valid UTF-8, for JSON. `out` needs three bytes for each of `text`, and one. */
char *text_repair(char *out, const char *text);

/*
 * The next character that is safe on a terminal, and its columns. Controls, bidirectional
 * overrides and all that the locale cannot print become '?'.
 */
wchar_t text_next_safe(const char **text, int *width);
int text_width(const char *text);
bool text_has_unicode(void); /* the locale has */
/* Safe text in the locale's encoding, of at most `width` columns. Returns the columns used. */
int text_fit(char *out, size_t size, const char *text, int width);
/* The same, with a mark in the last column if more than spaces is left out. */
int text_fit_marked(char *out, size_t size, const char *text, int width);
/* The same for a sentence, which is cut between two words. */
int text_fit_words(char *out, size_t size, const char *text, int width);
/* The same for text whose end says the most: the mark is in the first column. */
int text_fit_end(char *out, size_t size, const char *text, int width);
/* Copies one line of about `width` columns, broken at a space if it may. Returns the rest. */
const char *text_wrap(char *out, size_t size, const char *text, int width, bool at_space);

/* A few characters, returned by value so that they can stand in an argument list. */
struct brief {
	char s[32];
};

/* NaN gives "-" in each. */
struct brief brief_count(double value);	      /* 12, 48.1k, 1.2M */
struct brief brief_percent(double value);     /* 0.4, 42.6, 100 */
struct brief brief_duration(double ns);	      /* 830ns, 4.50ms */
struct brief brief_size(uint64_t bytes);      /* 4k, 8M */
struct brief brief_bytes(double bytes);	      /* 812, 4.0K, 1.2G, in powers of 1,024 */
struct brief brief_byte_change(double bytes); /* +4.0K, -812, 0 */
struct brief brief_id(long id);
