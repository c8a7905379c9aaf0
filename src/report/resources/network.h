/* The table and sentences of the connections. */
#pragma once

#include "report/resources/rows.h"

struct table network_report_table(const struct frame *frame);
/* The listener that has dropped most connections; NULL if none has. */
const char *network_report_overflows(const struct frame *frame, struct arena *arena);
