#include "cli/config.h"

#include <errno.h>
#include <sys/stat.h>

#include "base/ini_file.h"
#include "base/output.h"
#include "base/owner.h"
#include "model/names.h"
#include "report/tasks/columns.h"

struct loading {
	config_handler *handler;
	void *context;
};

static bool take_entry(void *context, const char *section, const char *name, const char *value,
		       struct error *error)
{
	const struct loading *loading = context;
	struct error why;

	for (const struct flag *flag = flags_all(); flag->name; flag++) {
		if (strcmp(flag->name, name) != 0)
			continue;
		if (flag->traits & FLAG_ONCE)
			return fail(error, "%s is for one run; give it as --%s", name, name);
		return loading->handler(loading->context, flag, value, &why) ||
		       fail(error, "%s: %s", name, why.text);
	}
	fail(error, "there is no setting '%.40s'; choose from", name);
	for (const struct flag *flag = flags_all(); flag->name; flag++)
		if (!(flag->traits & FLAG_ONCE))
			text_append(error->text, sizeof(error->text), "%s %s",
				    flag == flags_all() ? "" : ",", flag->name);
	return false;
}

bool config_load(const char *path, char place[PATH_MAX], config_handler *handler, void *context,
		 struct error *error)
{
	char text[INI_FILE_MAX];
	struct error why;

	if (path)
		text_copy(place, PATH_MAX, path);
	else if (!ini_file_place("config", place))
		return true;
	if (ini_file_read(place, text, &why))
		return ini_file_parse(place, text, take_entry,
				      &(struct loading){ handler, context }, error);
	/* A home that is not ours to enter, as after su, has no config of ours. */
	if (!path && (errno == ENOENT || errno == ENOTDIR ||
		      (errno == EACCES && stat(place, &(struct stat){ 0 }))))
		return true;
	*error = why;
	return false;
}

/* A setting that is to be saved. */
struct entry {
	const char *name, *value;
	bool written;
};

struct saving {
	LIST(struct entry) entries;
	struct entry *found;
	struct arena arena;
};

static void set(struct saving *saving, int key, const char *value)
{
	*list_add(&saving->arena, &saving->entries) =
		(struct entry){ flag_by_key(key)->name, arena_strdup(&saving->arena, value) };
}

/* A replay measures nothing, so its source and rate are not the user's choice. */
static void gather(struct saving *saving, const struct presentation *presentation, int source,
		   const struct settings *settings)
{
	const struct listing *listing = &presentation->listing;
	int grouping = listing->within.kind ? listing->outer_grouping : listing->grouping;
	char theme[PATH_MAX];

	if (presentation->origin != ORIGIN_REPLAY && source != NONE) {
		set(saving, 'S', source_names[source]);
		set(saving, 'F', brief_id(settings->hz).s);
		set(saving, 'd', arena_printf(&saving->arena, "%g", settings->delay));
		set(saving, OPT_RING_SIZE, brief_size(settings->ring_size).s);
	}
	set(saving, 'H', grouping == BY_THREAD ? "yes" : "no");
	set(saving, OPT_GROUP, grouping_names[grouping]);
	set(saving, OPT_ALL, listing->all ? "yes" : "no");
	set(saving, OPT_HIDE_KTHREADS, listing->hide_kthreads ? "yes" : "no");
	set(saving, 'c', listing->command_line ? "yes" : "no");
	set(saving, OPT_COLUMNS, column_format_list(listing).s);
	set(saving, 'o', task_columns[listing->sort].name);
	set(saving, OPT_REVERSE, listing->reverse ? "yes" : "no");
	set(saving, OPT_THEME,
	    strpbrk(presentation->theme, "./") && realpath(presentation->theme, theme)
		    ? theme
		    : presentation->theme);
}

static bool find_entry(void *context, const char *section, const char *name, const char *value,
		       struct error *error)
{
	struct saving *saving = context;

	list_each(entry, &saving->entries)
		if (!strcmp(entry->name, name))
			saving->found = entry;
	return true;
}

/* A setting that the file has twice is written once, unless the second has a comment to keep. */
static void write_entry(FILE *out, struct entry *entry, const char *comment)
{
	if (!entry->written || *comment)
		fprintf(out, "%s =%s%s%s\n", entry->name, *entry->value ? " " : "", entry->value,
			comment);
	entry->written = true;
}

/*
 * Copies the old file line by line, with new values in the place of old. What it lacked goes at the
 * end.
 */
static void merge(FILE *out, struct saving *saving, char *old)
{
	struct error ignored;

	if (!*old)
		fputs("# Defaults for sampletop's long options; see sampletop(8).\nformat = 1\n",
		      out);
	while (*old) {
		char *line = old, *end = old + strcspn(old, "\r\n");

		old = end + (strncmp(end, "\r\n", 2) ? !!*end : 2);
		*end = 0;
		saving->found = NULL;
		ini_file_parse("", line, find_entry, saving, &ignored);
		if (saving->found)
			write_entry(out, saving->found, ini_file_comment(line));
		else
			fprintf(out, "%s\n", line);
	}
	list_each(entry, &saving->entries)
		write_entry(out, entry, "");
}

/* A config that is a link, as among dotfiles, stays one. */
static bool write_file(char *path, const char *text, size_t size, struct error *error)
{
	struct stat old = { .st_mode = 0644 };

	/* One that cannot be written is a fault only if it is the last, as the write tells. */
	for (char *slash = path; (slash = strchr(slash + 1, '/')); *slash = '/') {
		*slash = 0;
		output_make_folder(path, (struct output_rules){ 0 }, error);
	}
	stat(path, &old);
	return output_write_whole(path,
				  (struct output_rules){ .replaces = true,
							 .through_link = true,
							 .no_stream = true,
							 .durable = true,
							 .mode = old.st_mode & 0777 },
				  text, size, error);
}

bool config_save(const char *path, const struct presentation *presentation, int source,
		 const struct settings *settings, char place[PATH_MAX], struct error *error)
{
	char old[INI_FILE_MAX] = "", *text;
	struct saving saving = { 0 };
	struct error why;
	size_t size;

	if (path)
		text_copy(place, PATH_MAX, path);
	else if (!ini_file_place("config", place))
		return fail(error,
			    "There is no home to save in; set HOME, or start with --config FILE");
	if (!ini_file_read(place, old, error) && errno != ENOENT)
		return false;

	FILE *out = xmemstream(&text, &size);

	gather(&saving, presentation, source, settings);
	merge(out, &saving, old);
	fclose(out);
	owner_act(true);

	bool ok = write_file(place, text, size, &why);

	if (!ok)
		fail(error, "Cannot save: %.600s. --config FILE names another place", why.text);
	owner_act(false);
	arena_free(&saving.arena);
	free(text);
	return ok;
}
