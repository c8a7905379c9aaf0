/* From the programs' rows of connections to a frame's, in which the short ones are summed. */
#pragma once

#include "collect/bpf/kernel.h"
#include "model/sum.h"

#include "bpf/network/network.h"

/* Zeroed, it is empty. */
struct connection_rows {
	struct map pending; /* a struct connection_row for each id, until it is known to be short */
	struct frame_sum sum;
};

void connection_rows_add(struct connection_rows *rows, const struct connection_row *row);
bool connection_rows_are_many(const struct connection_rows *rows);
/* Moves those that are pending to the sum. `since` is the start of the frame. */
void connection_rows_settle(struct connection_rows *rows, uint64_t since);
void connection_rows_clear(struct connection_rows *rows);
