/* The keys that change what is measured. Each becomes a request. */
#pragma once

#include "ui/keymap.h"
#include "ui/state.h"

bool measuring_act(struct ui *ui, enum action_id action); /* false if it is none of them */
/* The rate that Y would allow and the source that s would skip lapse at any key that no view takes.
 */
void measuring_forget_offers(struct ui *ui);
