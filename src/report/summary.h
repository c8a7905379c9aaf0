/* The summary of a COMMAND, as plain text. */
#pragma once

#include "model/summary.h"
#include "report/sheet.h"

void report_summary(struct sheet *sheet, const struct summary *summary);
