/* The collector's table of instruments. Each may use what those above it put into the frame. */
#include "collect/instrument.h"

extern const struct instrument samples_instrument, tasks_instrument, ipis_instrument,
	stacks_instrument, waits_instrument, noise_instrument, details_instrument,
	own_ring_instrument, other_rings_instrument, spans_instrument, control_instrument,
	processes_instrument, sample_stacks_instrument, raise_stacks_instrument,
	wait_stacks_instrument, stack_sets_instrument, disks_instrument, disk_stacks_instrument,
	network_instrument, memory_instrument, held_pages_instrument, pressure_instrument,
	why_instrument;

const struct instrument *const instruments[] = {
	&samples_instrument, /* first, to be read straight after the flip; it makes the CPU rows */
	&control_instrument, /* signals and priorities */
	&tasks_instrument,   /* the task rows */
	&ipis_instrument,    /* raises, entries and exits; none above it has hooks to attach */
	&raise_stacks_instrument, /* these four open after what they need below */
	&wait_stacks_instrument,
	&sample_stacks_instrument,
	&disk_stacks_instrument,
	&processes_instrument, /* the longest of a COMMAND's */
	&stacks_instrument,    /* the unwinder, and the functions of a COMMAND */
	&waits_instrument,    /* where wall time went; it gives the stacks of waits their weights */
	&noise_instrument,    /* what took the CPUs from their tasks */
	&disks_instrument,    /* and their files; it names the disks of the waits */
	&network_instrument,  /* connections and listeners */
	&memory_instrument,   /* growth, stalls and kills */
	&pressure_instrument, /* PSI and throttling */
	&held_pages_instrument,	 /* the stacks of memory, once the unwinder has named them */
	&stack_sets_instrument,	 /* the stacks, once all above have given them weights */
	&details_instrument,	 /* the functions of one task, group or CPU */
	&own_ring_instrument,	 /* the stream; its row must be the first of the rings */
	&other_rings_instrument, /* perf's, ftrace's and BPF's */
	&spans_instrument,	 /* calls that are timed or counted */
	&why_instrument,	 /* last, as it judges the whole frame */
	NULL,
};
