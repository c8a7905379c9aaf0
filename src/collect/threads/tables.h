/*
 * The tables that spans, waits and stacks have in common: the threads' logs, their events, and the
 * open files. Those instruments open in any order, so the first makes them, and they go with the
 * last.
 */
#pragma once

#include "collect/bpf/object.h"

/* Before the load of an object that has any of them. */
void thread_tables_share(struct object *object);
