/* The table of instruments for input and output, in the order of their fields in a frame. */
#include "io/json/sections.h"

const struct io_section *const io_sections[] = {
	&samples_io, &tasks_io,	 &details_io, &ipis_io, &events_io,
	&rings_io,   &losses_io, &spans_io,   NULL,
};
