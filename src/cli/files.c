#include "cli/files.h"

#include <unistd.h>

#include "io/textfile.h"

const struct output_rules summary_rules = { .replaces = true, .through_link = true };

enum use {
	USE_READ,
	USE_WRITE,
	USE_INHERITED, /* standard output or error, which a stream may well be */
};

struct used_file {
	const char *role; /* as a message names it */
	enum use use;
	bool rotates; /* it goes on in NAME.0001 and so on, and may replace those */
	struct file_identity identity;
};

struct used_files {
	LIST(struct used_file) list;
	struct arena arena;
};

static struct used_file *add(struct used_files *files, const char *role, enum use use)
{
	struct used_file *file = list_add(&files->arena, &files->list);

	*file = (struct used_file){ role, use };
	return file;
}

/* One that is missing is left to its reader, who has the better message. */
static void add_input(struct used_files *files, const char *role, const char *path)
{
	char real[PATH_MAX];

	if (!path || !realpath(path, real))
		return;

	struct file_identity *identity = &add(files, role, USE_READ)->identity;
	char *name = strrchr(real, '/') + 1;

	stat(real, &identity->file);
	text_copy(identity->name, sizeof(identity->name), name);
	*name = 0;
	stat(real, &identity->folder);
}

static void add_descriptor(struct used_files *files, const char *role, enum use use, int fd)
{
	fstat(fd, &add(files, role, use)->identity.file);
}

static bool add_output(struct used_files *files, const char *role, const char *path,
		       struct output_rules rules, struct error *error)
{
	return !path || output_check(path, rules, &add(files, role, USE_WRITE)->identity, error);
}

static bool add_recording(struct used_files *files, const struct options *options, bool overwrite,
			  struct error *error)
{
	if (!options->record)
		return true;

	struct used_file *file = add(files, "--record", USE_WRITE);

	file->rotates = options->record_max;
	return output_check(options->record, (struct output_rules){ .replaces = overwrite },
			    &file->identity, error) &&
	       (!file->rotates || !file->identity.is_stream ||
		fail_usage(error, "--record-max needs a file, and %.200s is none",
			   options->record));
}

static bool is_same(const struct stat *a, const struct stat *b)
{
	return a->st_mode && b->st_mode && a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

/* Whether `file` has that name now, or will give it to one of its later parts. */
static bool takes_name(const struct used_file *file, const char *name)
{
	size_t length = strlen(file->identity.name);
	const char *rest = name + length;

	if (strncmp(name, file->identity.name, length) != 0)
		return false;
	return !*rest || (file->rotates && *rest == '.' && strlen(rest + 1) >= 4 &&
			  !rest[1 + strspn(rest + 1, "0123456789")]);
}

/* Whether writing the first would harm the second. A terminal or /dev/null can be shared. */
static bool harms(const struct used_file *written, const struct used_file *other)
{
	const struct file_identity *a = &written->identity, *b = &other->identity;

	if (written->use == USE_READ || S_ISCHR(a->file.st_mode))
		return false;
	if (written->use == USE_INHERITED)
		return other->use == USE_READ && S_ISREG(a->file.st_mode) &&
		       is_same(&a->file, &b->file);
	if (other->use == USE_INHERITED && a->is_stream)
		return false;
	return is_same(&a->file, &b->file) ||
	       (is_same(&a->folder, &b->folder) && takes_name(written, b->name));
}

static bool are_apart(const struct used_files *files, struct error *error)
{
	list_each(written, &files->list)
		list_each(other, &files->list)
			if (written != other && harms(written, other))
				return fail_usage(error,
						  "%s and %s are the same file; give each its own",
						  written->role, other->role);
	return true;
}

/* A side may also be one file whose name has a comma. */
static void add_side(struct used_files *files, const char *side)
{
	add_input(files, "a recording of --diff", side);
	for (char *rest = arena_strdup(&files->arena, side); rest;)
		add_input(files, "a recording of --diff", strsep(&rest, ","));
}

static void add_inputs(struct used_files *files, const struct options *options)
{
	const char *theme = options->presentation.theme;

	if (options->replay && !strcmp(options->replay, "-"))
		add_descriptor(files, "the input of --replay", USE_READ, STDIN_FILENO);
	else
		add_input(files, "--replay", options->replay);
	for (size_t side = 0; side < COUNT_OF(options->sides); side++)
		add_side(files, options->sides[side]);
	add_input(files, "the config", options->config_read);
	add_input(files, "the theme", strpbrk(theme, "./") ? theme : NULL);
	if (options->command) {
		add_input(files, "the command",
			  strchr(options->command[0], '/') ? options->command[0] : NULL);
		add_descriptor(files, "the command's input", USE_READ, STDIN_FILENO);
	}
}

static bool check(const struct options *options, bool overwrite, struct error *error)
{
	struct output_rules export_rules = { .replaces = overwrite };
	struct used_files files = { 0 };

	add_inputs(&files, options);
	add_descriptor(&files, "standard output", USE_INHERITED, STDOUT_FILENO);
	add_descriptor(&files, "standard error", USE_INHERITED, STDERR_FILENO);

	bool ok = add_recording(&files, options, overwrite, error) &&
		  add_output(&files, "--folded", options->folded, export_rules, error) &&
		  add_output(&files, "--pprof", options->pprof, export_rules, error) &&
		  add_output(&files, "--report", options->report, export_rules, error) &&
		  add_output(&files, "--prometheus", options->prometheus, textfile_rules, error) &&
		  add_output(&files, "--summary", options->summary_path, summary_rules, error) &&
		  are_apart(&files, error);

	arena_free(&files.arena);
	return ok;
}

/* A clash is looked for first, so that no message advises --overwrite for one of the inputs. */
bool files_check(const struct options *options, struct error *error)
{
	return check(options, true, error) && (options->overwrite || check(options, false, error));
}
