#include "io/ssh/ssh.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/text.h"
#include "feed/settings.h"
#include "model/names.h"

#define ALPHANUMERIC "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"
#define OUR_PREFIX "sampletop: "

enum { SAID_LAST, SAID_OURS };

/* ssh puts the name into ProxyCommand and Match exec, which a shell runs. */
bool ssh_check_host(const char *host, struct error *error)
{
	return (*host && *host != '-' && !host[strspn(host, ALPHANUMERIC ".-_@:/[]%+")]) ||
	       fail_usage(error,
			  "'%.60s' is no host; write it like lab7 or user@lab7, and put options in "
			  "--ssh-command",
			  host);
}

/* Outside quotes, a backslash means the same to every shell. No name of ours has a control. */
static void write_word(FILE *out, const char *start, const char *word)
{
	fputs(start, out);
	for (; *word; word++) {
		if (isascii(*word) && !strchr(ALPHANUMERIC ".,-_/:+=", *word))
			fputc('\\', out);
		fputc(iscntrl((unsigned char)*word) ? ' ' : *word, out);
	}
}

/* Nothing if the value is NULL. */
static void write_option(FILE *out, const char *name, const char *value)
{
	if (!value)
		return;
	fprintf(out, " --%s", name);
	write_word(out, "=", value);
}

static void write_settings(FILE *out, const struct settings *settings)
{
	struct arena arena = { 0 };

	settings_each(setting) {
		const char *option = setting_as_option(setting, settings, &arena);

		if (option)
			write_word(out, " --", option);
	}
	arena_free(&arena);
}

static void write_number(FILE *out, const char *name, bool given, long number)
{
	write_option(out, name, given ? brief_id(number).s : NULL);
}

bool ssh_is_restricted(const struct ssh_target *target, const struct setup *setup)
{
	list_each(span, &setup->spans)
		if (span_spec_probes_file(*span))
			return false;
	return target->sudo && !setup->force && !setup->rt_priority;
}

/* For the remote user's shell, be it sh, csh or fish. The caller frees it. */
static char *remote_command(const struct ssh_target *target, const struct setup *setup)
{
	const struct task_filter *filter = &setup->filter;
	bool at_home = !strncmp(target->path, "~/", 2);
	size_t size;
	char *text;
	FILE *out = xmemstream(&text, &size);

	fputs(target->sudo ? "sudo -n -- " : "", out);
	write_word(out, at_home ? "~/" : "", target->path + (at_home ? 2 : 0));
	fputs(ssh_is_restricted(target, setup) ? " --serve=restricted"
	      : setup->check		       ? ""
					       : " --serve",
	      out);
	fputs(setup->check ? " --check --json --no-config" : "", out);
	write_option(out, "source", setup->source_named ? source_names[setup->source.name] : NULL);
	write_number(out, "freq", setup->rate_named || setup->source.hz != DEFAULT_HZ,
		     setup->source.hz);
	write_settings(out, &setup->settings);
	if (setup->first_delay > 0)
		fprintf(out, " --first-delay=%.3f", setup->first_delay);
	write_number(out, "iterations", setup->frames, (long)setup->frames);
	write_number(out, "max-tasks", setup->max_tasks, setup->max_tasks);
	write_number(out, "rt", setup->rt_priority, setup->rt_priority);
	write_number(out, "user", filter->uid != NONE, filter->uid);
	write_option(out, "user", filter->user[0] ? filter->user : NULL);
	write_option(out, "cgroup", filter->cgroup);
	list_each(pid, &filter->pids)
		write_number(out, "pid", true, *pid);
	fputs(filter->children ? " --children" : "", out);
	list_each(span, &setup->spans)
		write_option(out, "span", *span);
	list_each(counter, &setup->counters)
		write_option(out, "counter", *counter);
	fputs(setup->force ? " --force" : "", out);
	fputs(setup->watch_bpf_rings ? " --watch-bpf-rings" : "", out);
	fclose(out);
	return text;
}

/* The terminal's signals are for us: we end it by closing its input, and get the last frame. */
static void become_ssh(char *const *argv, int pipes[3][2], bool terminal, const struct login *login)
{
	sigset_t none;

	/* First, since a change of user clears the signal that the next line sets. */
	if (login && !login_become(login))
		_exit(126);
	prctl(PR_SET_PDEATHSIG, SIGTERM);
	if (!terminal)
		setsid();
	signal(SIGINT, SIG_IGN);
	signal(SIGQUIT, SIG_IGN);
	signal(SIGTSTP, SIG_IGN);
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
	for (int fd = 0; fd < 3; fd++)
		dup2(pipes[fd][fd != STDIN_FILENO], fd);
	execv(argv[0], argv);
	_exit(127);
}

/*
 * The user's ssh command is run by a shell. The host and the remote command are its arguments, so
 * no shell here reads them.
 */
bool ssh_start(struct ssh *ssh, const struct ssh_target *target, const struct setup *setup,
	       bool terminal, struct error *error)
{
	int pipes[3][2] = { { -1, -1 }, { -1, -1 }, { -1, -1 } };
	char *remote = remote_command(target, setup), script[4096];
	const char *argv[] = {
		"/bin/sh", "-c", script, "--ssh-command", target->host, remote, NULL
	};
	bool ok = true;

	snprintf(script, sizeof(script), "exec %s \"$@\"", target->command);
	for (int fd = 0; fd < 3; fd++)
		ok = ok && !pipe2(pipes[fd], O_CLOEXEC);

	pid_t pid = ok ? fork() : -1;

	if (!pid)
		become_ssh((char *const *)argv, pipes, terminal, target->login);
	if (pid < 0)
		fail(error, "cannot start ssh: %s; raise ulimit -n and ulimit -u", strerror(errno));
	free(remote);
	for (int fd = 0; fd < 3; fd++) {
		close(pipes[fd][fd != STDIN_FILENO]);
		if (pid < 0)
			close(pipes[fd][fd == STDIN_FILENO]);
	}
	if (pid < 0)
		return false;
	signal(SIGCHLD, SIG_DFL); /* if it were ignored, there would be no status to wait for */
	fcntl(pipes[0][1], F_SETFL, O_NONBLOCK);
	*ssh = (struct ssh){ .pid = pid,
			     .requests = pipes[0][1],
			     .messages = pipes[1][0],
			     .errors = lines_open(pipes[2][0], 4096),
			     .echo = terminal };
	return true;
}

/*
 * Our own program's lines are kept for ssh_explain(). The others are shown while they may be
 * questions.
 */
void ssh_listen(struct ssh *ssh)
{
	struct text_line line;
	char text[512], safe[1024];

	for (;;) {
		enum lines_result result = lines_next(&ssh->errors, &line);

		if (result == LINES_LATER || result == LINES_END)
			return;
		text_copy(text, MIN(sizeof(text), line.length + 1), line.text);

		bool ours = !strncmp(text, OUR_PREFIX, strlen(OUR_PREFIX));

		text_copy(ssh->said[ours], sizeof(ssh->said[0]),
			  text + (ours ? strlen(OUR_PREFIX) : 0));
		text_fit(safe, sizeof(safe), text, INT32_MAX);
		if (ssh->echo && !ours)
			fprintf(stderr, "%s\n", safe);
	}
}

int ssh_stop(struct ssh *ssh, int patience_ms)
{
	int status = 0;

	close(ssh->requests);
	close(ssh->messages);
	for (int waited = 0; !waitpid(ssh->pid, &status, WNOHANG); waited += 10) {
		if (waited >= patience_ms)
			kill(ssh->pid, waited < patience_ms + 200 ? SIGTERM : SIGKILL);
		poll(NULL, 0, 10);
	}
	ssh_listen(ssh);
	ssh_listen(ssh);
	close(ssh->errors.input.fd);
	lines_free(&ssh->errors);
	ssh->pid = 0;
	return WIFEXITED(status) ? WEXITSTATUS(status) : 255;
}

/* Whether it failed for want of a terminal, on which to ask for a password or about a host key. */
bool ssh_wanted_to_ask(const struct ssh *ssh)
{
	return strstr(ssh->said[SAID_LAST], "Permission denied") ||
	       strstr(ssh->said[SAID_LAST], "Host key verification") ||
	       strstr(ssh->said[SAID_LAST], "authentication failures");
}

/* ssh ends with 255 for a failure of its own, and otherwise with the remote command's status. */
void ssh_explain(const struct ssh *ssh, const struct ssh_target *target, int status,
		 bool was_connected, struct error *error)
{
	const char *host = target->host, *last = ssh->said[SAID_LAST], *ours = ssh->said[SAID_OURS];
	bool about_sudo = target->sudo && strstr(last, "sudo");
	bool missing = status == 127 || strcasestr(last, "command not found");

	if (*ours && status != 255)
		(status == 2 ? fail_usage
			     : fail)(error, "on %.60s: %s%s", host, ours,
				     status == 1 && !target->sudo && strstr(ours, "root")
					     ? " (--ssh-sudo does that)"
					     : "");
	else if (was_connected)
		fail(error, "the link to %.60s dropped%s%s", host, *last ? ": " : "", last);
	else if (!strncmp(last, "--ssh-command:", 14))
		fail(error,
		     "cannot run '%.100s' here; install openssh-client, or correct --ssh-command",
		     target->command);
	else if (missing && !(about_sudo && status == 127))
		fail(error,
		     "%.100s was not found on %.60s; install it or copy a static build there, and "
		     "name it with --ssh-path",
		     target->path, host);
	else if (about_sudo)
		fail(error,
		     "sudo on %.60s refused: %s; give root a copy of sampletop there, and allow in "
		     "sudoers only 'NOPASSWD: %.100s --serve=restricted *'; for --force, --rt "
		     "or a span in a program, log in as root",
		     host, last, *target->path == '/' ? target->path : "/usr/bin/sampletop");
	else if (status == 255)
		fail(error, "ssh cannot connect to %.60s%s%s; try 'ssh %.60s' by itself", host,
		     *last ? ": " : "", last, host);
	else
		fail(error,
		     "%.100s on %.60s ended with status %d and no header%s%s; check --ssh-path, "
		     "and that it is built for that machine",
		     target->path, host, status, *last ? ": " : "", last);
}
