/* The table of instruments for input and output, in the order of their fields in a frame. */
#include "io/section.h"

extern const struct io_section samples_io, tasks_io, details_io, ipis_io, events_io, rings_io,
	losses_io, spans_io, stacks_io, waits_io, noise_io, disks_io, network_io, memory_use_io,
	pressure_io;

const struct io_section *const io_sections[] = {
	&samples_io,	/* cost, system, cpus */
	&tasks_io,	/* tasks, filtered, unattributed, exits */
	&details_io,	/* none: it has lines of its own */
	&ipis_io,	/* ipi */
	&events_io,	/* none: the stream has lines of its own */
	&rings_io,	/* rings */
	&losses_io,	/* loss */
	&spans_io,	/* spans */
	&stacks_io,	/* stacks */
	&waits_io,	/* waits, waits_rest, walls, wake_delays, longest_runnable */
	&noise_io,	/* noise, noise_rest, noise_victims, noise_worst */
	&disks_io,	/* disks, files, files_rest */
	&network_io,	/* connections, connections_rest, listeners, network */
	&memory_use_io, /* growers, memory_stalls, oom_kills */
	&pressure_io,	/* pressure, throttled */
	NULL,
};
