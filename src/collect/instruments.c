/* The collector's table of instruments. One may use what those above it have put into the frame. */
#include "collect/instrument.h"

const struct instrument *const instruments[] = {
	&samples_instrument, /* first: the others need its CPU rows, and it must follow the flip at
				once */
	&tasks_instrument,	 &ipis_instrument,  &details_instrument,
	&own_ring_instrument, /* before the others, as its row is the first of a frame's rings */
	&other_rings_instrument, &spans_instrument, NULL,
};
