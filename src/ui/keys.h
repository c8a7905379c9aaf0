/* Who gets each key and click: the prompt, the view in front, or what works in every view. */
#pragma once

#include "ui/state.h"

void keys_take(struct ui *ui, int key); /* as getch() gives it */
