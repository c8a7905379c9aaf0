/* Draws the Tasks view: the CPUs, a few lines on the machine, and then the tasks. */
#pragma once

#include "ui/views/tasks/state.h"

void tasks_view_draw(void *self, struct ui *ui, struct box box);
bool tasks_view_has_match(struct ui *ui, const char *search); /* in a name, or as a whole id */
