/* Other programs' rings: perf's, ftrace's and BPF's. Nothing of theirs is held between scans. */
#pragma once

#include "collect/reading.h"

/* Sets the features of the three kinds. It fails only for want of descriptors. */
struct rings *rings_open(struct kernel *kernel, bool watch_writes, struct error *error);
void rings_close(struct rings *rings);
/* Scans if the last scan is over a second old. Returns when to call again. */
uint64_t rings_step(struct rings *rings);
void rings_read(struct rings *rings, struct reading *reading);
