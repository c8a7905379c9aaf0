/* The model's table of instruments: the sections that a frame is made of, in any order. */
#include "model/section.h"

const struct section *const sections[] = {
	&samples_section, &tasks_section,  &ipis_section, &rings_section,
	&spans_section,	  &losses_section, NULL,
};
