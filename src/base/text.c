#include "base/text.h"

#include <ctype.h>
#include <langinfo.h>
#include <limits.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>

#define WORD_MAX 16
#define REPLACEMENT 0xfffd
/* Our own two, which have stand-ins where the locale lacks them. */
#define PLUS_MINUS 0xb1
#define TIMES 0xd7

void text_copy(char *out, size_t size, const char *text)
{
	size_t length = strnlen(text, size - 1);

	memmove(out, text, length);
	out[length] = 0;
}

void text_trim(char *out, size_t size, const char *text)
{
	text_copy(out, size, text_skip_space(text));
	for (size_t end = strlen(out); end && isspace((unsigned char)out[end - 1]);)
		out[--end] = 0;
}

void text_mark_cut(char *text, size_t size)
{
	size_t end = size - sizeof("...");

	while (end && (text[end] & 0xc0) == 0x80) /* the middle of a character */
		end--;
	memcpy(text + end, "...", sizeof("..."));
}

void text_format(char *out, size_t size, const char *format, va_list args)
{
	if (vsnprintf(out, size, format, args) >= (int)size)
		text_mark_cut(out, size);
}

void text_append(char *out, size_t size, const char *format, ...)
{
	size_t used = strlen(out);
	va_list args;

	va_start(args, format);
	if (vsnprintf(out + used, size - used, format, args) >= (int)(size - used))
		text_mark_cut(out, size);
	va_end(args);
}

/* FNV-1a. */
uint64_t text_hash_start(const char *text, size_t length)
{
	uint64_t hash = 0xcbf29ce484222325;

	for (; length && *text; length--)
		hash = (hash ^ (unsigned char)*text++) * 0x100000001b3;
	return hash;
}

uint64_t text_hash(const char *text)
{
	return text ? text_hash_start(text, SIZE_MAX) : 0;
}

const char *text_skip_space(const char *text)
{
	while (isspace((unsigned char)*text))
		text++;
	return text;
}

/* Not mbrtowc(): task names are read as UTF-8 whatever the locale. */
struct sentence text_sentence(const char *format, ...)
{
	struct sentence sentence;
	va_list args;

	va_start(args, format);
	text_format(sentence.text, sizeof(sentence.text), format, args);
	va_end(args);
	return sentence;
}

uint32_t text_next(const char **text)
{
	static const uint32_t smallest[] = { 0, 0x80, 0x800, 0x10000 };
	const unsigned char *bytes = (const unsigned char *)(*text)++;
	int more = bytes[0] >= 0xf0 ? 3 : bytes[0] >= 0xe0 ? 2 : 1;
	uint32_t code = bytes[0] & (0x3fU >> more);

	if (bytes[0] < 0x80)
		return bytes[0];
	if (bytes[0] < 0xc0 || bytes[0] > 0xf4)
		return REPLACEMENT;
	for (int i = 1; i <= more; i++) {
		if ((bytes[i] & 0xc0) != 0x80)
			return REPLACEMENT;
		code = code << 6 | (bytes[i] & 0x3f);
	}
	if (code < smallest[more] || code > 0x10ffff || (code >= 0xd800 && code < 0xe000))
		return REPLACEMENT;
	*text += more;
	return code;
}

char *text_repair(char *out, const char *text)
{
	char *end = out;

	while (*text) {
		const char *start = text;

		if (text_next(&text) == REPLACEMENT)
			end = stpcpy(end, "\xef\xbf\xbd");
		else
			end = mempcpy(end, start, (size_t)(text - start));
	}
	*end = 0;
	return out;
}

/* Nearly all that is drawn is, and to ask the locale about each would be a tenth of our CPU. */
static bool is_plain(wchar_t character)
{
	return character >= ' ' && character <= '~';
}

wchar_t text_next_safe(const char **text, int *width)
{
	if (is_plain(**text)) {
		*width = 1;
		return *(*text)++;
	}

	uint32_t code = text_next(text);
	bool reorders = code == 0x61c || code == 0x200e || code == 0x200f ||
			(code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);

	*width = wcwidth((wchar_t)code);
	if (*width >= 0 && !reorders && code != REPLACEMENT)
		return (wchar_t)code;
	*width = code == PLUS_MINUS ? 2 : 1;
	return code == PLUS_MINUS ? PLUS_MINUS : code == TIMES ? L'x' : L'?';
}

int text_width(const char *text)
{
	int total = 0, width;

	for (; *text; total += width)
		text_next_safe(&text, &width);
	return total;
}

/*
 * Copies what fits both the width and the buffer, and moves `text` past that. Returns the columns
 * used.
 */
static int fit(char *out, size_t size, const char **text, int width)
{
	mbstate_t state = { 0 };
	size_t length = 0;
	int used = 0, step;

	for (const char *next = *text; *next && length + MB_LEN_MAX < size; *text = next) {
		wchar_t character = text_next_safe(&next, &step);

		if (used + step > width)
			break;
		if (is_plain(character)) {
			out[length++] = (char)character;
			used++;
			continue;
		}
		/* A combining mark at the start would alter the neighbour's last character. */
		if (!step && !used)
			continue;

		size_t bytes = character == PLUS_MINUS && step == 2
				       ? (size_t)sprintf(out + length, "+-")
				       : wcrtomb(out + length, character, &state);

		if (bytes == (size_t)-1)
			break;
		length += bytes;
		used += step;
	}
	out[length] = 0;
	return used;
}

int text_fit(char *out, size_t size, const char *text, int width)
{
	return fit(out, size, &text, width);
}

bool text_has_unicode(void)
{
	return !strcmp(nl_langinfo(CODESET), "UTF-8");
}

/* One column wide. In ASCII it is the one that top uses. */
static const char *cut_mark(void)
{
	return text_has_unicode() ? "…" : "+";
}

int text_fit_marked(char *out, size_t size, const char *text, int width)
{
	const char *rest = text;
	int used = fit(out, size, &rest, width);

	if (!rest[strspn(rest, " ")] || width < 1)
		return used;
	used = text_fit(out, size - strlen(cut_mark()), text, width - 1);
	text_append(out, size, "%s", cut_mark());
	return used + 1;
}

/* A word that is longer than WORD_MAX is a path or the like, of which the start is worth having. */
int text_fit_words(char *out, size_t size, const char *text, int width)
{
	const char *rest = text;
	int used = fit(out, size, &rest, width);

	if (!rest[strspn(rest, " ")] || width < 1)
		return used;
	rest = text;
	fit(out, size, &rest, width - 1);

	const char *end = rest, *first = text + strspn(text, " ");

	while (end > first && *end != ' ' && rest - end < WORD_MAX)
		end--;
	if (end <= first || *end != ' ')
		return text_fit_marked(out, size, text, width);
	return text_fit_marked(out, size, text, text_width(text) - text_width(end) + 1);
}

int text_fit_end(char *out, size_t size, const char *text, int width)
{
	int left = text_width(text), step;
	size_t marked = strlen(cut_mark());

	if (left <= width || width < 1)
		return text_fit_marked(out, size, text, width);
	for (; left >= width; left -= step)
		text_next_safe(&text, &step);
	text_copy(out, size, cut_mark());
	return 1 + text_fit_marked(out + marked, size - marked, text, width - 1);
}

const char *text_wrap(char *out, size_t size, const char *text, int width, bool at_space)
{
	const char *end = text, *space = NULL;

	for (int used = 0, step; *end && used < MAX(width, 8); used += step) {
		text_next_safe(&end, &step);
		space = *end == ' ' ? end : space;
	}
	end = *end && space && at_space ? space : end;
	text_copy(out, MIN(size, (size_t)(end - text) + 1), text);
	return text_skip_space(end);
}

/* Formats unless `value` is NaN. */
static PRINTF_LIKE(2) struct brief brief(double value, const char *format, ...)
{
	struct brief out = { "-" };
	va_list args;

	va_start(args, format);
	if (!isnan(value))
		vsnprintf(out.s, sizeof(out.s), format, args);
	va_end(args);
	return out;
}

/* A rate above zero never shows as 0. */
struct brief brief_count(double value)
{
	const char *unit = "kMGTPE";

	if (value > 0 && value < 0.95)
		return brief(value, "%.1f", fmax(value, 0.1));
	if (!(value >= 9999.5))
		return brief(value, "%.0f", value);
	for (value /= 1000; value >= 999.5 && unit[1]; unit++)
		value /= 1000;
	return brief(value, "%.*f%c", value < 99.95, value, *unit);
}

struct brief brief_percent(double value)
{
	return brief(value, "%.*f", value < 99.95, value);
}

struct brief brief_duration(double ns)
{
	static const char *const units[] = { "ns", "us", "ms", "s" };
	int unit = 0;

	for (; ns >= 999.5 && unit < 3; unit++)
		ns /= 1000;
	return brief(ns, "%.*f%s", !unit || ns >= 99.95 ? 0 : ns >= 9.995 ? 1 : 2, ns, units[unit]);
}

struct brief brief_size(uint64_t bytes)
{
	static const char *const units[] = { "", "k", "M", "G" };
	int unit = 0;

	for (; bytes && bytes % 1024 == 0 && unit < 3; unit++)
		bytes /= 1024;
	return brief(0, "%llu%s", (unsigned long long)bytes, units[unit]);
}

struct brief brief_bytes(double bytes)
{
	const char *unit = "KMGTPE";

	if (!(bytes >= 999.5))
		return brief(bytes, "%.0f", bytes);
	for (bytes /= 1024; bytes >= 999.5 && unit[1]; unit++)
		bytes /= 1024;
	return brief(bytes, "%.*f%c", bytes < 99.95, bytes, *unit);
}

struct brief brief_byte_change(double bytes)
{
	return brief(bytes, "%s%.24s",
		     bytes >= 0.5    ? "+"
		     : bytes <= -0.5 ? "-"
				     : "",
		     brief_bytes(fabs(bytes)).s);
}

struct brief brief_id(long id)
{
	return brief(0, "%ld", id);
}
