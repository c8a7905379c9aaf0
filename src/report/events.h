/* The stream's events, one line each. */
#pragma once

#include "report/sheet.h"

struct line report_event(const struct event *event);
