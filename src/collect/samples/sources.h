/* Which sources of samples this kernel allows, and which of them to start with. */
#pragma once

#include "collect/collection.h"

void sources_check(struct kernel *kernel); /* sets their features */
/* That of the setup, or else the next best, with a notice for the header. */
struct source sources_first(struct collection *collection);
