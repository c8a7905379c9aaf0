/* Draws the Stacks view: how many are whole, the graph or a table, and the selection's figures. */
#pragma once

#include "ui/views/stacks/state.h"

void stacks_view_draw(void *self, struct ui *ui, struct box box);
