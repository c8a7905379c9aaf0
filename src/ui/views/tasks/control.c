#include "ui/views/tasks/control.h"

#include <errno.h>
#include <sys/resource.h>

#include "base/parse.h"
#include "ui/requests.h"

#define REAL_TIME_BELOW 100 /* of the kernel's priorities */

/* Why the key is off for that row, or NULL. */
static const char *obstacle(const struct ui *ui, const struct marked_task *task, bool signals)
{
	if (ui->show.origin == ORIGIN_REPLAY)
		return "This is a recording, so its tasks cannot be signalled or reniced";
	if (ui->show.origin == ORIGIN_SSH)
		return "Over --ssh sampletop only watches; log in there to signal or renice a task";
	if (ui->show.readonly)
		return "With --readonly no task is signalled or reniced";
	if (task->target.tid == NONE)
		return task->subject.group.kind ? "That row is a group; Enter lists its processes, "
						  "to choose one from"
						: "That row is no living task of ours, so there is "
						  "nothing to change";
	if (signals && task->kthread)
		return "That is a kernel thread, which takes no signals";
	if (!signals && task->prio < REAL_TIME_BELOW)
		return "That task runs in real time, where nice has no effect; chrt changes that";
	return NULL;
}

/* A signal is for the whole process, whichever of its threads is marked. */
static struct line target_in_words(const struct task_control *control)
{
	const struct marked_task *task = &control->task;
	struct line line = { "" };

	if (task->target.whole_process ||
	    (control->op == OP_SIGNAL && task->target.tid == task->target.pid))
		say(line, "%s (%d)", task->comm, task->target.pid);
	else if (control->op == OP_SIGNAL)
		say(line, "process %d, of %s", task->target.pid, task->comm);
	else
		say(line, "thread %s (%d)", task->comm, task->target.tid);
	return line;
}

static bool accept_answer(void *self, struct ui *ui, const char *answer, struct error *error)
{
	struct task_control *control = self;

	if (*answer)
		requests_send(ui,
			      (struct request){ .op = control->op,
						.target = control->task.target,
						.amount = control->amount },
			      control->done.s);
	else
		ui_note(ui, ROLE_NOTICE, "Nothing was done to %s; only y goes ahead",
			target_in_words(control).s);
	return true;
}

static void confirm(struct task_control *control, struct ui *ui)
{
	prompt_open(&ui->prompt,
		    (struct question){ .label = control->confirming.s,
				       .accept = accept_answer,
				       .self = control,
				       .repeats = control->op == OP_RENICE,
				       .confirms = true },
		    NULL);
}

static bool accept_signal(void *self, struct ui *ui, const char *text, struct error *error)
{
	struct task_control *control = self;
	struct line name = { "" };

	if (!parse_signal(*text_skip_space(text) ? text : "TERM", &control->amount, error))
		return false;
	error->text[0] = control->confirming.s[0] = control->done.s[0] = 0;
	if (sigabbrev_np(control->amount))
		say(name, "SIG%s", sigabbrev_np(control->amount));
	else
		say(name, "signal %d", control->amount);
	say(control->confirming, "Send %s to %s", name.s, target_in_words(control).s);
	say(control->done, "%s was sent to %s", name.s, target_in_words(control).s);
	confirm(control, ui);
	return true;
}

/* Each further F7 or F8 is one more step, which the one answer confirms too. */
static void ask_nice(struct task_control *control, struct ui *ui, int step)
{
	int nice = CLAMP(control->nice_before + control->amount + step, PRIO_MIN, PRIO_MAX - 1);
	bool has_others = control->task.target.whole_process && control->task.threads > 1;

	control->amount = nice - control->nice_before;
	control->confirming.s[0] = control->done.s[0] = 0;
	say(control->confirming, "Renice %s from %d to %d%s", target_in_words(control).s,
	    control->nice_before, nice, has_others ? ", all threads alike" : "");
	say(control->done, "%s now has nice %d%s", target_in_words(control).s, nice,
	    has_others ? "; its other threads moved as much" : "");
	confirm(control, ui);
}

/* The frame's priority can be older than the last renicing. */
static void begin_nice(struct task_control *control, struct ui *ui, int step)
{
	errno = 0;
	control->nice_before = getpriority(PRIO_PROCESS, (id_t)control->task.target.tid);
	if (errno)
		ui_note(ui, ROLE_NOTICE, "%s has exited", target_in_words(control).s);
	else
		ask_nice(control, ui, step);
}

/* The task is the one that was marked when the key came, however the rows move afterwards. */
bool tasks_view_control(struct tasks_state *state, struct ui *ui, enum action_id action)
{
	struct task_control *control = &state->control;
	int step = action == DO_NICE_LESS ? -1 : action == DO_NICE_MORE;

	if (action != DO_SIGNAL && !step)
		return false;
	if (prompt_is_open(&ui->prompt)) {
		if (ui->prompt.question.self == control)
			ask_nice(control, ui, step);
		return true;
	}

	const char *why = obstacle(ui, &state->marked, !step);

	if (why) {
		ui_note(ui, ROLE_NOTICE, "%s", why);
		return true;
	}
	*control =
		(struct task_control){ .task = state->marked, .op = step ? OP_RENICE : OP_SIGNAL };
	tasks_view_pick(state, ui);
	if (step) {
		begin_nice(control, ui, step);
		return true;
	}
	say(control->asking, "Signal for %s (empty for TERM)", target_in_words(control).s);
	prompt_open(&ui->prompt,
		    (struct question){
			    .label = control->asking.s, .accept = accept_signal, .self = control },
		    NULL);
	return true;
}
