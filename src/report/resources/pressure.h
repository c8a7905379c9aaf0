/* Pressure, iowait and throttling in a few words. */
#pragma once

#include "report/table.h"

/*
 * "pressure cpu 12% io 30%  iowait 25%  /batch throttled 80%", of those that reach 1%; or nothing.
 */
struct line pressure_report_brief(const struct frame *frame);
