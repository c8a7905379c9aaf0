/* The keys of the Tasks view that say what a row is, and that go into a group and out again. */
#pragma once

#include "ui/views/tasks/state.h"

bool tasks_view_group(struct tasks_state *state, struct ui *ui, enum action_id action);
