/* The feed that plays a recording. */
#pragma once

#include "feed/feed.h"
#include "feed/triggers/condition.h"

/*
 * `path` is "-" for standard input. Of `setup` it takes the IPI filters and the number of frames.
 * Unless it is `paced`, for a screen, it goes as fast as the sink takes it and ends with the file.
 * A screen opens where one of the `conditions` holds.
 */
struct feed *replay_open(const char *path, const struct setup *setup,
			 const condition_list *conditions, bool paced, struct sink *sink,
			 struct error *error);
