/* The perf events behind the sources: opening one, and what the kernel allows. */
#pragma once

#include "collect/bpf/kernel.h"

int events_open(int source, int hz, int cpu);		       /* not yet enabled; -1 with errno */
int events_explain(int source, int code, struct error *error); /* returns the feature's state */
/* Finds out which perf sources this kernel allows, and sets their features. */
void events_probe(struct kernel *kernel);
int events_rate_limit(int source);
bool events_check_rate(struct source source, struct error *error);
void events_tell_throttle(struct kernel *kernel);
