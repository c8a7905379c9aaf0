/* Draws the Noise view, and tells the keys what it shows. */
#pragma once

#include "ui/views/noise/state.h"

void noise_view_draw(void *self, struct ui *ui, struct box box);
/* The picture is in the scratch arena, so it lasts until the next drawing is done. */
const struct noise_picture *noise_view_picture(const struct noise_state *state, struct ui *ui);
/* NULL if there are no causes. */
const struct noise_row *noise_view_selected_row(struct noise_state *state,
						const struct noise_picture *picture);
