/* Frames as the series of Prometheus. docs/fleet.md lists the metrics. */
#pragma once

#include "feed/message.h"

struct metrics *metrics_new(void);
void metrics_free(struct metrics *metrics);
void metrics_take(struct metrics *metrics, struct message *message);
/* All of them as they now stand, in the text format. The caller frees it. */
char *metrics_text(const struct metrics *metrics, size_t *size);
