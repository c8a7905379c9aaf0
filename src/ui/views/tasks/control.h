/* The keys of the Tasks view that change a task: a signal, or its nice value. */
#pragma once

#include "ui/views/tasks/state.h"

bool tasks_view_control(struct tasks_state *state, struct ui *ui, enum action_id action);
