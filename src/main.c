/*
 * The start of the process: what must be settled before the options are read, and the exit status.
 */
#include <errno.h>
#include <fcntl.h>
#include <locale.h>
#include <unistd.h>

#include "base/file.h"
#include "collect/symbols/symbolizer.h"
#include "cli/command.h"
#include "comparison.h"
#include "io/text.h"
#include "monitor.h"

/* Characters only: numbers are read and written the same way in every locale. */
static void choose_characters(void)
{
	static const char *const variables[] = { "LC_ALL", "LC_CTYPE", "LANG" };
	const char *name = NULL;

	for (size_t i = 0; i < COUNT_OF(variables) && !(name && *name); i++)
		name = getenv(variables[i]);
	/* ssh passes on the name of a locale that this machine may not have. */
	if (!setlocale(LC_CTYPE, "") && name &&
	    (strcasestr(name, "UTF-8") || strcasestr(name, "utf8")))
		setlocale(LC_CTYPE, "C.UTF-8");
}

/*
 * The number of a closed one would go to the next file that we open. Its stand-in fails each read
 * or write as it would have, and is closed again for a COMMAND.
 */
static void hold_standard_descriptors(void)
{
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		if (fcntl(fd, F_GETFD) < 0)
			open("/dev/null", (fd == STDIN_FILENO ? O_WRONLY : O_RDONLY) | O_CLOEXEC);
}

static int run(struct options *options, int argc, char **argv, struct error *error)
{
	bool fired = false;

	/* File capabilities are fine. With setuid, a COMMAND would be a root shell for anyone. */
	if (getuid() != geteuid() || getgid() != getegid()) {
		fail(error,
		     "it does not run setuid or setgid; take that bit off, and use sudo or setcap");
		return 1;
	}
	if (argc == 1 && !strcmp(argv[0], SYMBOLIZER_NAME))
		return symbolizer_main();
	if (!options_parse(options, argc, argv, error))
		return 2;
	if (options->ascii)
		setlocale(LC_CTYPE, "C");
	if (options->help)
		flags_print_help();
	else if (options->version)
		puts(PACKAGE_STRING);
	else if (options->command)
		return command_run(options, error);
	else if (!(options->check  ? monitor_check(options, error)
		   : options->diff ? comparison_run(options, error)
				   : monitor_run(options, &fired, error)))
		return error->usage ? 2 : 1;
	return fired && options->fail_on_trigger ? EXIT_TRIGGERED : 0;
}

int main(int argc, char **argv)
{
	struct options options = { 0 };
	struct error error = { "", false };

	hold_standard_descriptors();
	choose_characters();

	int status = run(&options, argc, argv, &error);

	if ((!status || status == EXIT_TRIGGERED) && !options.command && fflush(stdout) &&
	    errno != EPIPE)
		status = !fail(&error, "cannot write the output: %s; %s", strerror(errno),
			       file_remedy(errno));
	if (status && error.text[0])
		text_write_error(error.text);
	arena_free(&options.arena);
	return status;
}
