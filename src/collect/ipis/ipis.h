/* The IPI figures of a frame: for each CPU row, and the flows and senders behind them. */
#pragma once

#include "collect/reading.h"

void ipis_read(struct reading *reading);
