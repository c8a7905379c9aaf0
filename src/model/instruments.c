/* The model's table of instruments: the sections that a frame is made of, in any order. */
#include "model/section.h"

extern const struct section samples_section, tasks_section, ipis_section, rings_section,
	spans_section, stacks_section, functions_section, waits_section, noise_section,
	disks_section, network_section, memory_use_section, pressure_section, losses_section,
	lifetimes_section;

const struct section *const sections[] = {
	&samples_section,    /* the source and the CPU rows */
	&tasks_section,	     /* the task rows, and the samples that have none */
	&ipis_section,	     /* flows, senders and handlers */
	&rings_section,	     /* our own ring and the others alike */
	&spans_section,	     /* calls that are timed or counted */
	&stacks_section,     /* call stacks */
	&functions_section,  /* where a COMMAND's samples fell */
	&waits_section,	     /* where wall time went */
	&noise_section,	     /* what took the CPUs from their tasks */
	&disks_section,	     /* and their files */
	&network_section,    /* connections and listeners */
	&memory_use_section, /* growth, stalls and kills */
	&pressure_section,   /* PSI and throttling */
	&lifetimes_section,  /* a COMMAND's processes */
	&losses_section,     /* to which all instruments add */
	NULL,
};
