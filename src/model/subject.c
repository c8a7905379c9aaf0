#include "model/subject.h"

#include "model/tasks.h"

bool subject_equal(struct subject a, struct subject b)
{
	return a.pid == b.pid && a.tid == b.tid && a.cpu == b.cpu;
}

bool subject_has_task(struct subject subject, const struct task *task)
{
	if (subject.tid != NONE)
		return task->tid == subject.tid;
	return subject.pid != NONE &&
	       (task->pid == subject.pid || (task->threads && task->ppid == subject.pid));
}
