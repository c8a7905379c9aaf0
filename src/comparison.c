#include "comparison.h"

#include <errno.h>
#include <signal.h>
#include <unistd.h>

#include "base/file.h"
#include "base/output.h"
#include "cli/files.h"
#include "io/html/diff_page.h"
#include "io/json/diff.h"
#include "io/json/json.h"
#include "io/profiles.h"
#include "report/diff/diff.h"
#include "stats/diff/renaming.h"
#include "ui/diff/screen.h"
#include "ui/ui.h"

static void write_json(const struct diff *diff)
{
	size_t size;
	char *line;
	FILE *out = xmemstream(&line, &size);

	json_write_diff(out, diff);
	fclose(out);
	if (isatty(STDOUT_FILENO))
		json_write_for_terminal(stdout, line);
	else
		fputs(line, stdout);
	free(line);
}

static bool show(const struct diff *diff, const struct options *options, struct error *error)
{
	struct sheet sheet = { .out = stdout };

	if (!options->json && !options->batch && ui_possible(false))
		return diff_screen_run(diff, &options->presentation, error);
	signal(SIGPIPE, SIG_IGN); /* a reader that has left is no error */
	if (options->json)
		write_json(diff);
	else
		diff_report_write(&sheet, diff);
	arena_free(&sheet.arena);
	return (!fflush(stdout) && !ferror(stdout)) || errno == EPIPE ||
	       fail(error, "cannot write the output: %s; %s", strerror(errno), file_remedy(errno));
}

static bool write_report(const struct diff *diff, const struct options *options,
			 struct error *error)
{
	size_t size;
	char *text = diff_page_text(diff, &size);
	bool ok = output_write_whole(options->report,
				     (struct output_rules){ .replaces = options->overwrite }, text,
				     size, error);

	free(text);
	return ok;
}

bool comparison_run(struct options *options, struct error *error)
{
	profile_list sides[SIDES] = { 0 };
	struct diff diff = { 0 };
	bool ok = (!options->report || files_check(options, error)) &&
		  profiles_read(&sides[SIDE_A], options->sides[SIDE_A], &options->arena, error) &&
		  profiles_read(&sides[SIDE_B], options->sides[SIDE_B], &options->arena, error);

	if (ok) {
		renaming_join_programs(sides);
		diff_make(&diff, sides);
		ok = !options->report || write_report(&diff, options, error);
		ok = ok && (options->quiet || show(&diff, options, error));
	}
	arena_free(&diff.arena);
	for (int side = 0; side < SIDES; side++)
		profiles_free(&sides[side]);
	return ok;
}
