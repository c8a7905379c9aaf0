/* The stream's events, one line each. */
#pragma once

#include "report/sheet.h"

extern const struct report events_report;

struct line report_event(const struct event *event);
