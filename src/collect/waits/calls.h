/* The names of the system calls in which tasks wait. Each function returns NULL for one unknown. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

const char *calls_name(uint32_t number);
const char *calls_compat_name(uint32_t number); /* of a 32-bit program */
/*
 * The call that restart_syscall goes on with after a stop, by the kernel function that does so.
 * `has_clock` says that its first argument is a clock, and no pointer.
 */
const char *calls_restarted_name(const char *function, bool has_clock);
bool calls_take_descriptor(const char *name); /* as their first argument; false for NULL */
