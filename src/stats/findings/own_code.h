/* Tells what a program's authors have written from what it only calls. */
#pragma once

#include "model/stacks/functions.h"

bool function_is_own_code(const struct function *function);
