#include "base/ini_file.h"

#include <ctype.h>
#include <errno.h>
#include <ini.h>

#include "base/memory.h"
#include "base/owner.h"
#include "base/text.h"

/* Text that is pasted from a web page or a chat has these in the place of spaces. */
#define NO_BREAK_SPACE "\xc2\xa0"

/* inih knows only that a line failed, so the reason and the line's number are kept here. */
struct parsing {
	const char *rest;
	ini_file_handler *handler;
	void *context;
	int line;
	char text[INI_LINE_MAX + 1]; /* of that line, of which inih may have only the start */
	bool failed;
	struct error why;
};

bool ini_file_read(const char *path, char *text, struct error *error)
{
	owner_act(true);

	FILE *file = fopen(path, "re");
	size_t length = file ? fread(text, 1, INI_FILE_MAX, file) : 0;
	int code = !file || ferror(file) ? errno : 0;

	owner_act(false);
	if (file)
		fclose(file);
	if (code)
		fail_usage(error, "cannot read %.200s: %s; check its name and its mode", path,
			   strerror(code));
	else if (memchr(text, 0, length))
		fail_usage(error, "%.200s is UTF-16, or no text; save it as UTF-8", path);
	else if (length == INI_FILE_MAX)
		fail_usage(error, "%.200s is over the limit of 64 kB; is it the right file?", path);
	else
		return !(text[length] = 0);
	errno = code;
	return false;
}

/* The length in bytes of the blanks at the start of `text`. */
static size_t blanks(const char *text)
{
	size_t length = strspn(text, " \t\f\v");

	while (!strncmp(text + length, NO_BREAK_SPACE, 2))
		length += 2 + strspn(text + length + 2, " \t\f\v");
	return length;
}

/* The length of a line without its comment and the blanks at its end. */
static size_t content_length(const char *line)
{
	size_t used = 0, next = 0;

	while (line[next] && !strchr("\r\n", line[next])) {
		if (strchr("#;", line[next]) && (!next || next > used))
			break;
		used = next + 1;
		next = used + blanks(line + used);
	}
	return used;
}

const char *ini_file_comment(const char *line)
{
	const char *rest = line + content_length(line);

	return rest[blanks(rest)] ? rest : "";
}

/* inih knows only ASCII's spaces. Those inside a value stay as they are, as it may be a path. */
static void plain_spaces_before_value(char *line)
{
	char *value = line + strcspn(line, "=:");

	if (*value)
		value += 1 + blanks(value + 1);
	for (char *at = line; (at = strstr(at, NO_BREAK_SPACE)) && at < value;)
		memset(at, ' ', 2);
}

/*
 * Gives inih each line without what it would misread: it joins an indented line to the one before,
 * splits a long one, keeps a # comment as a part of the value, and knows no lone CR. Only Debian's
 * inih can be told otherwise at run time.
 */
static char *next_line(char *out, int size, void *stream)
{
	struct parsing *p = stream;
	const char *line = p->rest + (strncmp(p->rest, "\xef\xbb\xbf", 3) ? 0 : 3);

	if (p->failed || !*line)
		return NULL;
	line += blanks(line);

	size_t length = strcspn(line, "\r\n"), used = content_length(line);

	p->rest = line + length + (strncmp(line + length, "\r\n", 2) ? !!line[length] : 2);
	p->line++;
	if (used > INI_LINE_MAX)
		p->failed =
			!fail(&p->why, "the line is over the limit of %d characters", INI_LINE_MAX);
	text_copy(p->text, p->failed ? 1 : used + 1, line);
	plain_spaces_before_value(p->text);
	text_copy(out, (size_t)size - 2, p->text);
	return out;
}

static char *normal(char *out, size_t size, const char *name)
{
	text_trim(out, size, name + strspn(name, "-"));
	for (char *at = out; *at; at++)
		*at = (char)(*at == '_' || *at == ' ' ? '-' : tolower((unsigned char)*at));
	return out;
}

/* Returns what inih wants: 0 for a fault. Quotes around the whole value are taken off. */
static int take_entry(void *context, const char *section, const char *name, const char *start)
{
	struct parsing *p = context;
	const char *value = text_skip_space(p->text + strcspn(p->text, "=:") + 1);
	char part[64], key[64], bare[sizeof(p->text)];
	size_t length = strlen(value);
	bool quoted = length > 1 && strchr("\"'", *value) &&
		      strchr(value + 1, *value) == value + length - 1;

	text_copy(bare, MIN(sizeof(bare), quoted ? length - 1 : length + 1), value + quoted);
	if (strcmp(normal(key, sizeof(key), name), "format") != 0)
		p->failed = !p->handler(p->context, normal(part, sizeof(part), section), key, bare,
					&p->why);
	else if (!isdigit((unsigned char)*bare))
		p->failed = !fail(&p->why, "'%.20s' is no format; write format = 1", bare);
	else if (strcmp(bare, "1") != 0)
		p->failed = !fail(
			&p->why,
			"it has format %.20s, and this release reads format 1; upgrade sampletop",
			bare);
	if (p->failed && strstr(bare, NO_BREAK_SPACE)) {
		struct error why = p->why;

		fail(&p->why, "the value has a no-break space, which is not a plain one; %s",
		     why.text);
	}
	return !p->failed;
}

bool ini_file_parse(const char *path, const char *text, ini_file_handler *handler, void *context,
		    struct error *error)
{
	struct parsing p = { text, handler, context };
	int line = ini_parse_stream(next_line, &p, take_entry, &p);

	if (line && !(p.failed && line == p.line))
		return fail_usage(
			error, "%.200s, line %d: write it as name = value, [section] or # comment",
			path, line);
	return !p.failed || fail_usage(error, "%.200s, line %d: %s", path, p.line, p.why.text);
}

bool ini_file_place(const char *name, char path[PATH_MAX])
{
	const char *xdg = getenv("XDG_CONFIG_HOME");
	bool own = xdg && xdg[0] == '/';
	const char *top = own ? xdg : owner_home();

	path[0] = 0;
	if (top)
		text_append(path, PATH_MAX, "%s%s/sampletop/%s", top, own ? "" : "/.config", name);
	return top;
}
