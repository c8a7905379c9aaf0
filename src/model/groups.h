/* Who belongs to a group of tasks, such as a user's or a branch of the tree. */
#pragma once

#include "base/map.h"
#include "model/filter.h"

#define TREE_DEPTH_MAX 64 /* which also ends a circle of parents, as a reused pid can make */

extern const char *const group_kind_names[];

/* Each process's parent, as far as a frame's rows tell. map_clear() frees it. */
struct map parents_of(const struct frame *frame);
/* The process above a row: its parent, or if that has no row, its ancestor. It may be NONE. */
int parents_above(const struct map *parents, const struct task *task);
int parents_next(const struct map *parents, int pid); /* NONE at the top */

struct task_group group_make(int kind, uint64_t id, const char *name);
/* The group of that kind that has the task; the kind is a name, a user or a cgroup. */
struct task_group group_of_task(int kind, const struct task *task);
uint64_t group_id_of_task(int kind, const struct task *task); /* its id alone */
/* `parents` is needed only for a branch of processes. */
bool group_has_task(const struct task_group *group, const struct map *parents,
		    const struct task *task);

/* The sum of a task's threads, or of a group's. False if the frame has none. */
bool subject_sum(struct subject subject, const struct frame *frame, struct task *sum);

/*
 * A group as stacks and waits can know it, since they say nothing of a thread but its ids and its
 * name. Zeroed, it has nobody.
 */
struct members {
	struct map processes; /* by pid, whether each belongs */
	struct map
		names; /* of short-lived tasks, which have no ids in a frame: where each was seen */
	char shared_name[COMM_SIZE]; /* one that was seen both inside and outside, or empty */
};

/* Adds what the frame's rows say, which wins over earlier ones. Others than `filter` keeps have no
 * stacks or waits. */
void members_add(struct members *members, const struct task_group *group,
		 const struct task_filter *filter, const struct frame *frame);
/* Before the next frame is added: forgets all but the members that live on. */
void members_age(struct members *members);
bool members_have(const struct members *members, int pid, const char *comm);
/* It may belong, but short-lived tasks of its name were outside the group too. */
bool members_doubt(const struct members *members, int pid, const char *comm);
void members_free(struct members *members);
