/* The instrument of --why. It measures nothing itself, and turns its aids on and off. */
#pragma once

#include "collect/collection.h"

/* What the user asks for, with the aids that go with it on this kernel. */
struct settings why_settings(const struct collection *collection, struct settings asked);
