/* The feed from another machine. */
#pragma once

#include "feed/feed.h"
#include "io/ssh/ssh.h"

/*
 * Returns once the header has come, so ssh has the terminal until then. If it is `lasting`, a link
 * that drops leaves it stale, not finished.
 */
struct feed *remote_open(const struct ssh_target *target, const struct setup *setup, bool lasting,
			 struct sink *sink, struct error *error);
