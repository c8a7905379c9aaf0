/* The feed that measures this machine. */
#pragma once

#include "feed/feed.h"
#include "feed/setup.h"

/* Attaches everything, or fails having sent nothing. Counting begins with the first step. */
struct feed *live_open(const struct setup *setup, struct sink *sink, struct error *error);
/* The header alone, with every feature tried. NULL if nothing can work. */
struct message *live_check(const struct setup *setup, struct error *error);
