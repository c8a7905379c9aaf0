/* The I/O view as plain text, and its part of a COMMAND's summary. */
#pragma once

#include "model/summary.h"
#include "report/resources/disks.h"
#include "report/resources/network.h"

/* What has no row, and why; or nothing. `whole` is the frame before any narrowing. */
struct line io_report_losses(const struct frame *whole);
void io_report_summary(struct sheet *sheet, const struct summary *summary);
