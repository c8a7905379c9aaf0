/* Holds our count of IPI entries against /proc/interrupts. */
#pragma once
#include <stdio.h>

#include "model/frame.h"

struct audit *audit_new(int cpu_limit);
void audit_free(struct audit *audit);
/* Call just before the flip, so that the kernel's counts lie inside ours. */
void audit_read(struct audit *audit);
void audit_parse(struct audit *audit, FILE *interrupts);
/* Call after it. Returns the entries that two readings in a row have now found us to lack. */
uint64_t audit_frame(struct audit *audit, const struct frame *frame);
