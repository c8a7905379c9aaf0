#include "io/triggers/trigger_command.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <spawn.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"

#define WAITING_MAX 16
#define SNAPSHOT_PATIENCE_NS NS_PER_SEC /* a trace must be stopped also if the storage stalls */
#define LAST_PATIENCE_NS (5 * NS_PER_SEC)
#define LOOK_MS 20

typedef LIST(char *) variable_list;

static void add_variable(variable_list *variables, const char *name, const char *value,
			 struct arena *arena)
{
	size_t size = strlen(name) + strlen(value) + 2;

	snprintf(*list_add(arena, variables) = arena_alloc(arena, size), size, "%s=%s", name,
		 value);
}

/* Ours, with what the command learns in the place of any variables of those names. */
static char **environment_for(const struct firing *firing, struct arena *arena)
{
	const char *const learnt[][2] = {
		{ "SAMPLETOP_TRIGGER", firing->condition },
		{ "SAMPLETOP_SNAPSHOT", firing->snapshot ? firing->snapshot : "" },
		{ "SAMPLETOP_VALUE",
		  isnan(firing->value) ? "" : arena_printf(arena, "%.9g", firing->value) },
		{ "SAMPLETOP_SEEN", firing->seen },
	};
	variable_list variables = { 0 };

	for (char **variable = environ; *variable; variable++) {
		bool replaced = false;

		for (size_t i = 0; i < COUNT_OF(learnt); i++)
			replaced |= !strncmp(*variable, learnt[i][0], strlen(learnt[i][0])) &&
				    (*variable)[strlen(learnt[i][0])] == '=';
		if (!replaced)
			*list_add(arena, &variables) = *variable;
	}
	for (size_t i = 0; i < COUNT_OF(learnt); i++)
		add_variable(&variables, learnt[i][0], learnt[i][1], arena);
	*list_add(arena, &variables) = NULL;
	return variables.v;
}

/* On Linux these change the calling thread alone, and so what it starts. */
static void take_normal_priority(void)
{
	sched_setscheduler(0, SCHED_OTHER, &(struct sched_param){ 0 });
	if (getpriority(PRIO_PROCESS, 0) < 0)
		setpriority(PRIO_PROCESS, 0, 0);
}

/*
 * It has a session of its own, so that it cannot take the keys and Ctrl-C does not cut it short.
 * Its output stays out of ours. Returns 0 or an errno.
 */
static int spawn(const struct trigger_command *trigger_command, const struct firing *firing,
		 pid_t *pid)
{
	const char *words[] = { "/bin/sh", "-c", trigger_command->command, NULL };
	posix_spawn_file_actions_t files;
	posix_spawnattr_t attributes;
	struct arena arena = { 0 };
	sigset_t none;

	sigemptyset(&none);
	posix_spawnattr_init(&attributes);
	posix_spawnattr_setsigmask(&attributes, &none);
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSID);
	posix_spawn_file_actions_init(&files);
	posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDWR, 0);
	if (trigger_command->muted)
		posix_spawn_file_actions_adddup2(&files, STDIN_FILENO, STDERR_FILENO);
	posix_spawn_file_actions_adddup2(&files, STDERR_FILENO, STDOUT_FILENO);

	int code = posix_spawn(pid, words[0], &files, &attributes, (char *const *)words,
			       environment_for(firing, &arena));

	posix_spawn_file_actions_destroy(&files);
	posix_spawnattr_destroy(&attributes);
	arena_free(&arena);
	return code;
}

/* Returns a note, unless it has ended well. */
static struct message *await(const struct trigger_command *trigger_command, pid_t pid)
{
	int status = 0;

	while (!waitpid(pid, &status, WNOHANG)) {
		if (trigger_command->leaving)
			return message_note(true,
					    "the command of --on-trigger has not ended, and is "
					    "left running as pid %d",
					    pid);
		poll(NULL, 0, LOOK_MS);
	}
	if (WIFSIGNALED(status))
		return message_note(true, "the command of --on-trigger was ended by signal %d",
				    WTERMSIG(status));
	return status ? message_note(true, "the command of --on-trigger failed with status %d",
				     WEXITSTATUS(status))
		      : NULL;
}

/* On the spool's thread. */
static void run(void *self, const struct chunk *chunk)
{
	struct trigger_command *trigger_command = self;
	pid_t pid;

	if (trigger_command->leaving)
		return;
	spool_wait(trigger_command->files, clock_now() + SNAPSHOT_PATIENCE_NS);
	take_normal_priority();

	int code = spawn(trigger_command, &chunk->message->firing, &pid);
	struct message *note =
		code ? message_note(true,
				    "cannot run the command of --on-trigger: %s; check ulimit -u",
				    strerror(code))
		     : await(trigger_command, pid);

	if (note)
		queue_push(trigger_command->news, note);
	trigger_command->waiting--;
}

void trigger_command_init(struct trigger_command *trigger_command, const char *command, bool muted,
			  struct spool *files, struct queue *news)
{
	*trigger_command = (struct trigger_command){
		.command = command, .muted = muted, .files = files, .news = news
	};
	spool_init(&trigger_command->spool, run, trigger_command);
}

void trigger_command_start(struct trigger_command *trigger_command, struct message *firing)
{
	if (!trigger_command->command)
		return;
	if (trigger_command->waiting < WAITING_MAX) {
		trigger_command->waiting++;
		spool_post(&trigger_command->spool, 0, firing);
	} else if (!trigger_command->skipped++) {
		queue_push(trigger_command->news,
			   message_note(true,
					"%d firings wait for the command of --on-trigger, so "
					"further ones go without it",
					WAITING_MAX));
	}
}

void trigger_command_finish(struct trigger_command *trigger_command)
{
	spool_wait(&trigger_command->spool, clock_now() + LAST_PATIENCE_NS);
	trigger_command->leaving = true;
	spool_wait(&trigger_command->spool, NEVER);
	spool_free(&trigger_command->spool);
	trigger_command->skipped += trigger_command->waiting;
	if (trigger_command->skipped)
		queue_push(trigger_command->news,
			   message_note(true,
					"the command of --on-trigger did not run for %llu of the "
					"firings, as it was still running for an earlier one",
					(unsigned long long)trigger_command->skipped));
}
