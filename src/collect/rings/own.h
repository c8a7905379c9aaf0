/* The consumer's side of the event ring. */
#pragma once

#include "collect/reading.h"
#include "feed/feed.h"

#define STREAM_DRAIN_NS (10 * NS_PER_MS)

/* The rings exist from stream_open() to stream_close(); one serves CPUS_PER_RING CPUs. */
struct stream *stream_open(struct kernel *kernel, uint64_t size, struct error *error);
/* Swaps in rings of another size, and sends all that the old ones held. Nothing is lost. */
bool stream_resize(struct stream *stream, uint64_t size, struct sink *sink, uint64_t origin,
		   struct error *error);
void stream_close(struct stream *stream);

/*
 * Sends up to one batch from each ring, of events no later than `epoch`. Instants count from
 * `origin`. Returns whether more could be sent. `regardless` is of the room that the sink has.
 */
bool stream_drain(struct stream *stream, struct sink *sink, uint64_t origin, uint32_t epoch,
		  bool regardless);
/* Adds the ring's row to the frame, and sends the gaps that no later event has revealed. */
void stream_read(struct stream *stream, struct sink *sink, struct reading *reading);
