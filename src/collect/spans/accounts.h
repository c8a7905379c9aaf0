/* Makes the accounts of a span's calls, from its bank and from what the waits know of threads. */
#pragma once

#include "collect/spans/probe.h"
#include "collect/waits/account.h"

/* Also empties that part of the quiet bank. `span` must have its count. */
void accounts_read(const struct probe *probe, struct account *waits, struct span *span,
		   struct reading *reading);
