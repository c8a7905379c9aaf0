/*
 * When a second thread calls exec, the leader exits and that thread lives on under the leader's id.
 * So it is the thread's former id that has ended. The programs mark that id with a row whose start
 * is START_RENUMBERED.
 */
#pragma once

#include "collect/tasks/rows.h"

/* By each kernel tid that an exec has ended: its pid. */
#define RENUMBERED_MARKS MAP_OF(uint64_t, int)

/* Adds the marks of those execs that have replaced their leaders, and are not over yet. */
void renumbered_mark_unfinished(struct map *marks, const candidate_list *rows,
				const struct map *known_tasks);
/* Moves each replaced leader's exit to the row of the id that has ended. */
void renumbered_end(const struct map *marks, candidate_list *rows);
