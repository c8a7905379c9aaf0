#include "collect/spans/catalog.h"

#include <limits.h>
#include <stdio.h>
#include <sys/utsname.h>

#include "base/file.h"
#include "base/parse.h"
#include "base/text.h"
#include "collect/symbols/modules.h"

/* Our tracefs is mounted nowhere, so its files are reached through its descriptor. */
static FILE *open_traced(const struct catalog *catalog, const char *path)
{
	char full[PATH_MAX];

	snprintf(full, sizeof(full), "/proc/self/fd/%d/%s", catalog->tracefs, path);
	return fopen(full, "re");
}

static bool next_line(FILE *file, char *line, int size)
{
	if (!file || !fgets(line, size, file))
		return false;
	line[strcspn(line, "\n")] = 0;
	return true;
}

static void close_file(FILE *file)
{
	if (file)
		fclose(file);
}

void catalog_open(struct catalog *catalog, int tracefs)
{
	char line[2 * SPAN_NAME_SIZE];

	*catalog = (struct catalog){ .tracefs = tracefs };

	FILE *events = open_traced(catalog, "available_events");

	while (next_line(events, line, sizeof(line)))
		*list_add(&catalog->arena, &catalog->tracepoints) =
			arena_strdup(&catalog->arena, line);
	close_file(events);
}

void catalog_close(struct catalog *catalog)
{
	arena_free(&catalog->arena);
}

/* Whether it is installed, loaded or not. */
static bool module_exists(const char *module)
{
	char line[4096], wanted[SPAN_NAME_SIZE + 8];
	struct utsname names;
	bool found = false;

	uname(&names);
	snprintf(line, sizeof(line), "/lib/modules/%s/modules.dep", names.release);
	snprintf(wanted, sizeof(wanted), "/%s.ko", module);

	FILE *file = fopen(line, "re");

	while (!found && next_line(file, line, sizeof(line)))
		found = strstr(line, wanted);
	close_file(file);
	return found;
}

/*
 * A tracepoint's group is often its module's name, which makes for a better remedy than a near
 * name.
 */
const char *catalog_tracepoint(struct catalog *catalog, const char *name, struct error *error)
{
	const char *found = span_spec_find(&catalog->tracepoints, name);
	size_t length = strcspn(name, strchr(name, ':') ? ":" : "_");
	char group[SPAN_NAME_SIZE];
	bool loaded = false;

	/* Without tracefs a raw tracepoint can still be attached, by its name alone. */
	if (found || catalog->tracefs < 0)
		return found ? found : name;
	text_copy(group, MIN(length + 1, sizeof(group)), name);
	list_each(known, &catalog->tracepoints)
		loaded |= !strncasecmp(*known, group, length) && (*known)[length] == ':';
	if (!loaded && module_exists(group)) {
		fail(error,
		     "there is no tracepoint %s, as the module %s is not loaded; use: modprobe %s",
		     name, group, group);
		return NULL;
	}
	fail_usage(error, "there is no tracepoint %s", name);
	if (!loaded && name[length] == ':')
		text_append(error->text, sizeof(error->text),
			    " (if %s is a module, load it with modprobe)", group);
	span_spec_suggest(&catalog->tracepoints, name, error);
	return NULL;
}

static FILE *open_event(const struct catalog *catalog, const char *tracepoint, const char *file)
{
	char path[3 * SPAN_NAME_SIZE];

	snprintf(path, sizeof(path), "events/%.*s/%s/%s", (int)strcspn(tracepoint, ":"), tracepoint,
		 span_spec_bare(tracepoint), file);
	return open_traced(catalog, path);
}

long catalog_tracepoint_id(const struct catalog *catalog, const char *tracepoint)
{
	FILE *file = open_event(catalog, tracepoint, "id");
	char line[32];
	long id = next_line(file, line, sizeof(line)) ? strtol(line, NULL, 10) : -1;

	close_file(file);
	return id;
}

/* The number after a label such as "size:". */
static unsigned attribute(const char *line, const char *label)
{
	const char *at = strstr(line, label);

	return at ? (unsigned)strtoul(at + strlen(label), NULL, 10) : 0;
}

/* field:unsigned int nr_sector;	offset:24;	size:4;	signed:0; */
bool catalog_field(const struct catalog *catalog, const char *tracepoint, const char *field,
		   unsigned *offset, unsigned *size, bool *is_signed, struct sentence *choices)
{
	FILE *format = open_event(catalog, tracepoint, "format");
	char line[512], *end, *name;
	bool found = false;

	while (!found && next_line(format, line, sizeof(line))) {
		if (!strstr(line, "\tfield:") || !(end = strchr(line, ';')))
			continue;
		*end = 0;
		name = strrchr(line, ' ');
		/* The common fields are overwritten by the time that a program sees the record. */
		if (!name++ || strchr(line, '[') || !strncmp(name, "common_", 7) ||
		    attribute(end + 1, "size:") > 8)
			continue;
		found = !strcasecmp(name, field);
		if (found) {
			*offset = attribute(end + 1, "offset:");
			*size = attribute(end + 1, "size:");
			*is_signed = attribute(end + 1, "signed:");
		}
		text_append(choices->text, sizeof(choices->text), " %s", name);
	}
	close_file(format);
	return found;
}

long catalog_syscall(struct catalog *catalog, const char *name, struct error *error)
{
	name_list names = { 0 };
	long number;

	if (parse_integer(name, 0, 9999, &number, error))
		return number;
	for (const struct syscall_name *call = syscall_names; call->name; call++) {
		if (!strcasecmp(call->name, name))
			return call->number;
		*list_add(&catalog->arena, &names) = call->name;
	}
	fail_usage(error, "there is no system call %s", name);
	span_spec_suggest(&names, name, error);
	return -1;
}

bool catalog_function(struct catalog *catalog, const char *name, struct error *error)
{
	FILE *symbols = fopen("/proc/kallsyms", "re");
	const char *function, *module;
	name_list names = { 0 };
	bool found = false;
	char line[1024];

	while (!found && next_line(symbols, line, sizeof(line))) {
		if (!modules_parse_symbol(line, &function, &module))
			continue;
		found = !strcmp(function, name);
		*list_add(&catalog->arena, &names) = arena_strdup(&catalog->arena, function);
	}
	close_file(symbols);
	if (found)
		return true;
	fail_usage(error, "there is no kernel function %s", name);
	return span_spec_suggest(&names, name, error);
}
