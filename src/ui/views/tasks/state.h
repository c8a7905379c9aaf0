/* What the parts of the Tasks view share. */
#pragma once

#include "report/tasks/tasks.h"
#include "ui/view.h"

/* The task of the marked row, as it was last drawn. */
struct marked_task {
	struct subject subject;	   /* NO_SUBJECT for a row that is no living task or group */
	struct task_target target; /* its tid is NONE unless the row is one task that lives */
	char comm[COMM_SIZE];
	int prio, threads;
	bool kthread;
	bool has_branch; /* in a tree, whatever the row is */
};

/* A signal or a new priority, from the key to the reply. */
struct task_control {
	struct marked_task task;
	enum op op;
	int amount, nice_before;
	struct line asking, confirming, done;
};

enum seeking { SEEK_NOTHING, SEEK_FROM_TOP, SEEK_NEXT };

struct tasks_state {
	struct scroll scroll;
	bool picks;	   /* the next drawing makes the marked row the subject */
	bool had_total;	   /* as the first row */
	struct map closed; /* the ids of the branches that show as one row */
	struct marked_task marked;
	struct task_control control;

	char search[64];
	enum seeking seeking; /* at the next drawing */
};

/* The top row is marked from the start, but nobody has picked it, and the mark stays on top. */
static inline bool tasks_view_follows(const struct tasks_state *state, const struct ui *ui)
{
	return state->picks || subject_is_tasks(ui->subject);
}

/* Makes the marked row the subject, with which the mark then stays. */
static inline void tasks_view_pick(struct tasks_state *state, struct ui *ui)
{
	ui->subject = state->marked.subject;
	state->picks = true;
}
