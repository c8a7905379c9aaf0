/*
 * libpfm4, which knows the events of every CPU. Its tables take a megabyte as they are relocated,
 * so it is loaded only when an event is asked for. The static build has its own libpfm_load().
 */
#pragma once

#include <linux/perf_event.h>

#include <perfmon/pfmlib_perf_event.h>

#include "base/error.h"

struct libpfm {
	typeof(pfm_initialize) *initialize;
	typeof(pfm_get_os_event_encoding) *encode;
};

bool libpfm_load(struct libpfm *libpfm, struct error *error);
